"""Questions to a trained network with loops. Codes have shape (features, samples), with -1 for unknown."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from infocut import graphs
from infocut.data import Array, Floats, Ints
from infocut.models._looped.gauge import balancing_gauges
from infocut.models._looped.layout import bond_sizes, tensor_shapes
from infocut.runtime import InputError, progress_bar, repeatable_fit, require_extra, require_memory

if TYPE_CHECKING:
    from infocut.models._looped.choice import Contraction
    from infocut.models._looped.layers import Layers

# The boundary bond doubles until doubling it moves a log-probability by less than this.
_TOLERATED_NATS = 0.01
_N_PROBES = 8
# What a unit of `Exact.work` takes on one core, roughly.
SECONDS_A_WORK = 1e-10
_MOST_QUERY_HOURS = 2


@contextmanager
def contracting() -> Iterator[None]:
    require_extra("torch", "neural", "A network with loops needs PyTorch")
    require_extra("cotengra", "quimb", "A network with loops needs cotengra")
    with repeatable_fit():
        yield


class LoopedState:
    """p(x) = psi(x)^2 / Z, where psi(x) contracts any graph of tensors with row x[j] of `bases[j]` at each site j.

    The bases have orthonormal columns, and the tensors have `tensor_shapes`. Contraction is exact where that is cheap,
    and else by boundary MPS. Giving `boundary_bond` forces those on a PEPS in a plane.
    See Vieijra, Vanderstraeten and Verstraete, arXiv:2202.08177.
    """

    def __init__(
        self,
        graph: graphs.Network,
        grid: Sequence[int],
        bases: Sequence[Floats],
        tensors: Sequence[Floats],
        boundary_bond: int | None = None,
    ) -> None:
        self.graph, self.grid, self._forced_bond = graph, tuple(grid), boundary_bond
        self.bases, self.tensors = ([np.array(each, np.float64) for each in arrays] for arrays in (bases, tensors))
        self.sizes = bond_sizes(graph, self.tensors)
        shapes = tensor_shapes(graph, self.sizes, [basis.shape[1] for basis in self.bases])
        if len(bases) != graph.n_sites or shapes != [tensor.shape for tensor in self.tensors]:
            raise InputError("The tensors do not fit the graph and the bases. Give them the shapes of tensor_shapes.")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_settled"}

    @property
    def contraction(self) -> str:
        layers = self._settled[0]
        if layers.double.bond is None:
            return "exact"
        return f"boundary MPS of bond {layers.double.bond}" + ", with exact amplitudes" * (layers.single.bond is None)

    @property
    def truncation_nats(self) -> float:
        """How far ln Z and the mean ln psi(x)^2 of a few samples move, when the boundary bond doubles. Not a bound."""
        return self._settled[2]

    @property
    def ways(self) -> tuple["Contraction", "Contraction"]:
        """How one layer and two are contracted."""
        return self._settled[0].single, self._settled[0].double

    def log_probabilities(self, codes: Array) -> Floats:
        """Of what is known, with the rest summed out."""
        logs = np.zeros(codes.shape[1])
        for layers, rows, _ in self._groups(codes, "Scoring", 1):
            with contracting():
                logs[rows] = layers.log_weights(codes[:, rows]).numpy() - self._settled[1]
        return logs

    def rough_nll(self, codes: Array, single: "Contraction") -> float:
        """With amplitudes contracted in that way."""
        layers = copy.copy(self._settled[0])
        layers.single = single
        return self._settled[1] - float(layers.log_weights(codes).mean())

    def completed(self, codes: Array, generator: np.random.Generator) -> Array:
        """With what is unknown drawn from its distribution, given what is known."""
        drawn, gapped = codes.copy(), np.flatnonzero((codes < 0).any(axis=0))
        for layers, rows, completions in self._groups(codes[:, gapped], "Drawing", 4):
            with contracting():
                part = codes[:, gapped[rows]]
                drawn[:, gapped[rows]] = layers.completed(part, completions, generator)
        return drawn

    def conditionals(self, codes: Array) -> Iterator[tuple[int, Floats]]:
        """Each site that is unknown in some row, and its levels' probabilities there, of shape (samples, levels)."""
        sites, gapped = (np.flatnonzero((codes < 0).any(axis=axis)) for axis in (1, 0))
        n_values = float(codes.shape[1]) * sum(len(self.bases[site]) for site in sites)
        require_memory(8 * n_values, f"Filling {codes.shape[1]:,} samples", "Fill fewer at once.")
        by_site = {site: np.zeros((codes.shape[1], len(self.bases[site]))) for site in sites.tolist()}
        for layers, rows, completions in self._groups(codes[:, gapped], "Filling", 4):
            with contracting():
                for site, probabilities in layers.conditionals(codes[:, gapped[rows]], completions).items():
                    by_site[site][gapped[rows]] = probabilities
        return iter(by_site.items())

    def seconds(self, codes: Array) -> Floats:
        """About how many seconds `log_probabilities` takes for each row, by a count that does not vary."""
        return SECONDS_A_WORK * self._settled[0].work(codes)

    def to_quimb(self) -> Any:
        """The normalised amplitudes, with index ``k{j}`` for site j."""
        require_extra("quimb", "quimb", "The export needs quimb")
        import quimb.tensor as qtn

        layers, log_norm, _ = self._settled
        share, parts = math.exp(-log_norm / 2 / self.graph.n_tensors), []
        for index, (table, legs) in enumerate(zip(layers.tables, graphs.legs_of(self.graph), strict=True)):
            array, names = share * table.numpy().reshape(-1, *self.sizes[legs]), [f"b{leg}" for leg in legs]
            is_site = index < self.graph.n_sites
            parts.append(
                qtn.Tensor(array, [f"k{index}", *names], f"I{index}") if is_site else qtn.Tensor(array[0], names)
            )
        network = qtn.TensorNetwork(parts)
        network.mangle_inner_()
        return network

    def _groups(self, codes: Array, job: str, n_passes: int) -> Iterator[tuple["Layers", Ints, Array | None]]:
        layers = self._settled[0]
        work = n_passes * layers.work(codes)
        if (hours := SECONDS_A_WORK * work.sum() / 3600) > _MOST_QUERY_HOURS:
            raise InputError(
                f"{job} {len(work):,} samples of this network would take about {hours:,.0f} hours. "
                "Take fewer at once, or use an MPS or a tree."
            )
        with progress_bar(job, work.sum()) as advance:
            for rows, completions in layers.groups(codes):
                yield layers, rows, completions
                advance(work[rows].sum())

    @cached_property
    def _settled(self) -> tuple["Layers", float, float]:
        """The layers at the least boundary bond that will do, ln Z, and the truncation error."""
        with contracting():
            from infocut.models._looped.choice import MOST_WORK, contractions
            from infocut.models._looped.layers import Layers

            ways = contractions(self.graph, self.grid, self.sizes, self._forced_bond)
            layers = Layers(self.graph, self.sizes, self.bases, self.tensors, ways)
            if layers.double.bond is None:
                return layers, float(layers.log_norm), 0.0
            layers.double.gauges = balancing_gauges(self.graph, self.tensors)
            probes = np.full((self.graph.n_sites, _N_PROBES), -1, np.int16)
            if layers.single.bond is not None:
                probes = layers.draw(probes, probes < 0, np.random.default_rng(0))
            while True:
                nats = layers.distance(finer := layers.finer(), probes)
                if nats <= _TOLERATED_NATS or self._forced_bond or finer.double.work > MOST_WORK:
                    return layers, float(layers.log_norm), nats
                layers = finer
