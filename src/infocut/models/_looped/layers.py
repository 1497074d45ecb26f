"""A network with its sites closed. Codes have shape (features, samples), with -1 for unknown.

One layer, closed by a row's levels, is its amplitude psi(x). Two layers, joined where the row has gaps, are the sum of
psi(x)^2 over those gaps. A row's weight is either psi(x)^2 or that sum, and Z is the weight of a row of gaps.
"""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from infocut import graphs
from infocut.data import Array, Floats, Ints
from infocut.models._born.sites import draw_levels
from infocut.models._looped.choice import Contraction
from infocut.models._looped.rows import TINY
from infocut.runtime import require_memory

# Takes a site and each row's probabilities for its levels. It may write levels into the codes.
Listener = Callable[[int, Floats], None]

# Larger batches leave the cache, and smaller ones wait for Python.
_BATCH_ENTRIES, _MOST_BATCH_ROWS = 2**23, 4096
_MOST_COMPLETIONS = 4096
# In medians of its batch. Tuned with the rate; 6 did as well, and no limit was 0.3 nats worse on 7x7 digits.
_MOST_ROW_GRADIENT = 20


class Layers:
    def __init__(
        self,
        graph: graphs.Network,
        sizes: Ints,
        bases: Sequence[Floats],
        tensors: Sequence[Tensor | Floats],
        ways: tuple[Contraction, Contraction],
    ) -> None:
        self.single, self.double = ways
        self.levels = np.array([len(basis) for basis in bases])
        self._shapes = [sizes[own][sizes[own] > 1].tolist() for own in graphs.legs_of(graph)]
        dims = [basis.shape[1] for basis in bases] + [1] * (graph.n_tensors - graph.n_sites)
        self._tensors = [
            torch.as_tensor(tensor if len(tensor) else np.eye(dim)).reshape(dim, -1)
            for tensor, dim in zip(tensors, dims, strict=True)
        ]
        # For each tensor, one flat row for each level of its site.
        self.tables = [torch.tensor(basis) @ tensor for basis, tensor in zip(bases, self._tensors, strict=False)]
        self.tables += self._tensors[graph.n_sites :]

    @cached_property
    def _summed(self) -> list[Tensor]:
        """Each tensor of two layers, with its site summed out."""
        return [self._squared(*each).sum(0, keepdim=True) for each in enumerate(self._tensors)]

    @cached_property
    def _doubled(self) -> list[Tensor]:
        """The tables of two layers. The last row is that of code -1."""
        n_entries = sum(table.numel() * table.shape[1] for table in self.tables)
        require_memory(24.0 * n_entries, "Summing out gaps in this network", "Lower max_bond or levels.")
        n_sites = len(self.levels)
        sites = [torch.cat([self._squared(site, self.tables[site]), self._summed[site]]) for site in range(n_sites)]
        return sites + self._summed[n_sites:]

    def _squared(self, item: int, table: Tensor) -> Tensor:
        """Each row's outer product with itself, with the two copies of each bond side by side."""
        table = table @ torch.from_numpy(self.double.gauges[item]) if self.double.gauges else table
        ket = table.reshape(-1, *(n for size in self._shapes[item] for n in (size, 1)))
        bra = table.reshape(-1, *(n for size in self._shapes[item] for n in (1, size)))
        return (ket * bra).reshape(len(table), -1)

    @cached_property
    def log_norm(self) -> Tensor:
        return self.double.log_value(self._summed)[0]

    def finer(self) -> "Layers":
        """With twice the boundary bonds."""
        finer = copy.copy(self)
        finer.single, finer.double = self.single.finer(), self.double.finer()
        vars(finer).pop("log_norm", None)
        return finer

    def distance(self, other: "Layers", probes: Array) -> float:
        """Between the two values of ln Z, plus the mean between those of ln psi(x)^2 on complete codes."""
        nats = (self.log_norm - other.log_norm).abs()
        if self.single is not other.single:
            nats = nats + (self.log_squares(probes) - other.log_squares(probes)).abs().mean()
        return float(nats)

    def log_weights(self, codes: Array) -> Tensor:
        logs = self.tables[0].new_zeros(codes.shape[1])
        for rows, completions in self.groups(codes):
            if completions is None:
                logs[torch.from_numpy(rows)] = _log_values(self.double, self._doubled, codes[:, rows])
            else:
                logs[torch.from_numpy(rows)] = self.log_squares(completions).logsumexp(1)
        return logs

    def log_squares(self, codes: Array) -> Tensor:
        """ln psi(x)^2, for codes without gaps, of shape (features, ...)."""
        return 2 * _log_values(self.single, self.tables, codes.reshape(len(codes), -1)).reshape(codes.shape[1:])

    def work(self, codes: Array) -> Floats:
        """For each row's weight."""
        counts = self._n_completions(codes)
        return np.where(counts > 0, counts * self.single.work, self.double.work)

    def groups(self, codes: Array) -> Iterator[tuple[Ints, Array | None]]:
        """Every way to fill the gaps, of shape (features, rows, ways), or None if two layers are quicker."""
        counts = self._n_completions(codes)
        for count in np.unique(counts).tolist():
            alike = np.flatnonzero(counts == count)
            step = max(_MOST_BATCH_ROWS // count, 1) if count else _batch_rows(self.double)
            for rows in np.split(alike, range(step, len(alike), step)):
                if count == 0:
                    yield rows, None
                    continue
                known = codes[:, rows, None]
                radices = np.where(known < 0, self.levels[:, None, None], 1)
                digits = np.arange(count) // (radices.cumprod(axis=0) // radices) % radices
                yield rows, np.where(known < 0, digits, known).astype(codes.dtype)

    def completed(self, codes: Array, completions: Array | None, generator: np.random.Generator) -> Array:
        """For one of `groups`."""
        if completions is None:
            return self.draw(codes, codes < 0, generator)
        return completions[:, np.arange(codes.shape[1]), draw_levels(self._shares(completions), generator)]

    def conditionals(self, codes: Array, completions: Array | None) -> dict[int, Floats]:
        """For one of `groups`."""
        by_site: dict[int, Floats] = {}
        if completions is None:
            self._visit(codes, codes < 0, by_site.__setitem__)
            return by_site
        shares = self._shares(completions)
        for site in np.flatnonzero((codes < 0).any(axis=1)).tolist():
            by_site[site] = np.zeros((len(shares), self.levels[site]))
            np.add.at(by_site[site], (np.arange(len(shares))[:, None], completions[site]), shares)
        return by_site

    def _shares(self, completions: Array) -> Floats:
        return self.log_squares(completions).softmax(1).numpy()

    def _visit(self, codes: Array, gaps: Array, listener: Listener) -> None:
        """Tell the listener, for each site with a gap in turn, its distribution given the codes as they then stand.

        Complete codes need one layer only, and a listener that draws levels then makes a sweep of Gibbs sampling.
        """
        is_single = bool((codes >= 0).all())
        way, tables = (self.single, self.tables) if is_single else (self.double, self._doubled)

        def visitor(site: int, around: Tensor) -> Tensor:
            products = (around @ tables[site][: self.levels[site]].T).numpy()
            # A boundary MPS has either sign, and truncation can take a weight that is nearly 0 below it.
            weights = products**2 if is_single else (products * np.sign(products.sum(axis=1, keepdims=True))).clip(0)
            weights = np.broadcast_to(weights + TINY, (codes.shape[1], self.levels[site]))
            listener(site, weights / weights.sum(axis=1, keepdims=True))
            return _picked(tables[site], codes[site])

        if wanted := set(np.flatnonzero(gaps.any(axis=1)).tolist()):
            way.visit(_closed(tables, codes), wanted, visitor)

    def draw(self, codes: Array, gaps: Array, generator: np.random.Generator) -> Array:
        """The codes, with gaps drawn site by site: exactly if they hold -1, and else by a sweep of Gibbs sampling."""
        way, drawn = self.single if (codes >= 0).all() else self.double, codes.copy()
        for batch, is_gap in zip(_batches(drawn, way), _batches(gaps, way), strict=True):

            def choose(site: int, probabilities: Floats, batch: Array = batch, is_gap: Array = is_gap) -> None:
                batch[site] = np.where(is_gap[site], draw_levels(probabilities, generator), batch[site])

            self._visit(batch, is_gap, choose)
        return drawn

    def _n_completions(self, codes: Array) -> Ints:
        """Or 0, where they are too many to list."""
        most = min(max(self.double.work / self.single.work, 1), _MOST_COMPLETIONS)
        logs = np.einsum("j,jn->n", np.log(self.levels), codes < 0)
        return np.exp(np.where(logs <= math.log(most), logs, -np.inf)).round().astype(np.int64)


def _batch_rows(way: Contraction) -> int:
    return int(np.clip(_BATCH_ENTRIES // way.entries, 1, _MOST_BATCH_ROWS))


def _batches(codes: Array, way: Contraction) -> list[Array]:
    return np.hsplit(codes, range(_batch_rows(way), codes.shape[1], _batch_rows(way)))


def _log_values(way: Contraction, tables: list[Tensor], codes: Array) -> Tensor:
    return torch.cat([way.log_value(_closed(tables, batch)).expand(batch.shape[1]) for batch in _batches(codes, way)])


def _closed(tables: list[Tensor], codes: Array) -> list[Tensor]:
    return [*map(_picked, tables, codes), *tables[len(codes) :]]


def _picked(table: Tensor, codes: Array) -> Tensor:
    """Rows that agree share one tensor, and so share the work that involves only such tensors."""
    codes = codes[:1] if (codes == codes[0]).all() else codes
    picked = table.index_select(0, torch.from_numpy(codes.astype(np.int64) % len(table)))
    if picked.requires_grad and len(picked) > 1:
        picked.register_hook(_without_spikes)
    return picked


def _without_spikes(gradients: Tensor) -> Tensor:
    """A row's gradient grows as 1 / psi(x), so a row near a zero of psi would drown its batch."""
    norms = gradients.norm(dim=1, keepdim=True) + TINY
    return gradients * (_MOST_ROW_GRADIENT * norms.median() / norms).clamp(max=1)
