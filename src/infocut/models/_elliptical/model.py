"""A mixture of Gaussian or Student-t components over a whole grid, whose marginals have closed forms."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from infocut.data import Array, Bools, Floats, as_samples, split_off
from infocut.models._elliptical.scatters import FullScatter, LowRankScatter, earlier_neighbours
from infocut.models._elliptical.search import ScatterFitter, SplitSearch
from infocut.models._scale import Scale
from infocut.numerics.nesting import group_nested
from infocut.runtime import Seed, as_seed, progress_bar

# Tuned on the mixture twin of CIFAR-10 and the built-in mixture of fields.
# Floating-point operations at effort 1. Rows are left out until these pay for `_PASSES` over the rest,
# or for `_LEAST_PASSES` if that would leave under four rows for each feature.
_WORK, _PASSES, _LEAST_PASSES = 3.7e12, 70, 12
# At effort 1, the most rows on which a split is tried.
_SPLIT_ROWS = 16_000
_MOST_FULL_FEATURES, _MOST_RANK = 3072, 256
# Limits on memory, in values: the training rows, a chunk of rows, and one component's loadings.
_MOST_VALUES, _CHUNK_VALUES, _MOST_LOADINGS = 2**26, 2**23, 2**23
# For a feature that is constant in training: the chance of another value.
_SURPRISE = 1e-4
_NOISE_STARTS = 2**20


@dataclass(kw_only=True)
class EllipticalMixture:
    """A mixture of Gaussian or Student-t components (Peel and McLachlan, 2000).

    The marginal on features A keeps the weights and the degrees of freedom, which are infinite for a Gaussian::

        p(x_A) = sum over k of  w_k t(x_A; mean_k[A], scatter_k[A, A], dof_k)

    Components are split for as long as rows that were set aside gain by it. Each scatter matrix is full, and shrunk
    towards a fit of each feature to its neighbours on the grid. With over 3,072 features it is diagonal plus low rank,
    and with more features than rows it is whichever does better.

    Discrete levels are spread by uniform noise, so the mean log-density is a lower bound on the mean log-probability
    of the levels (Theis, van den Oord and Bethge, 2016). Features that never vary in training are independent.

    Parameters
    ----------
    effort : float
        The amount of work: 1 is standard, and time is in proportion to it.
    """

    effort: float = 1.0

    def fit(self, samples: Any, *, rng: Seed = 0) -> Self:
        with progress_bar("Fitting", 1) as advance:
            return self._fit(as_samples(samples).to_array(), np.random.default_rng(as_seed(rng)), advance)

    def _fit(self, samples: Array, generator: np.random.Generator, advance: Callable[[float], None]) -> Self:
        d = samples[0].size
        self._shape, self._scale = samples.shape[1:], Scale.of(samples)
        most_rank = min(_MOST_RANK, 1 + _MOST_LOADINGS // d)
        # Scoring one row under one component: the product with its matrix, and overheads.
        row_work = d * (d if d <= _MOST_FULL_FEATURES else 12 * most_rank) + 250 * d + 20_000
        budget = self.effort * _WORK / row_work
        n = min(max(budget // _PASSES, min(budget // _LEAST_PASSES, 4 * d), 100), _MOST_VALUES // d)
        rows = self._standardise(samples[generator.permutation(len(samples))[: int(n)]])

        low_rank: ScatterFitter = partial(LowRankScatter.fit, most_rank=most_rank, generator=generator)
        search = SplitSearch(low_rank, 4 * len(rows), generator, budget, advance)
        if d <= _MOST_FULL_FEATURES:
            neighbours = earlier_neighbours(np.argwhere(self._varies.reshape(self._shape)))
            full = replace(search, fit_scatter=partial(FullScatter.fit, neighbours=neighbours), refit_work=12 * d)
            search = max(full, search, key=partial(_pilot, rows=rows)) if 5 <= len(rows) < rows.shape[1] else full
        self.components = search.run(rows, int(_SPLIT_ROWS * math.sqrt(self.effort)))
        return self

    def log_marginals(self, samples: Array, masks: Bools) -> Floats:
        """The log-density of each mask's features in each row, of shape (masks, n)."""
        logs = np.full((len(masks), len(samples)), -np.inf)
        nests = group_nested(masks[:, self._varies])
        for span, offsets in self._offsets(samples):
            rows = (offsets.compress(self._varies, axis=1) / self._spreads).astype(np.float32)
            for nest in nests:
                order = nest.order[: max(1, nest.lengths[-1])]
                ordered = rows.take(order, axis=1)
                for component in self.components:
                    joint = component.log_joint(ordered, order, nest.lengths)[0]
                    logs[nest.members, span] = np.logaddexp(logs[nest.members, span], joint)
            logs[:, span] += masks[:, ~self._varies] @ self._log_constant(offsets[:, ~self._varies]).T
        return logs - (masks[:, self._varies] @ np.log(self._spreads))[:, None]

    def sample(self, n_samples: int, *, rng: Seed = 0) -> Array:
        """New samples, in the shape and the values of those that were fitted."""
        generator, levels = np.random.default_rng(as_seed(rng)), self._scale.levels
        owners = generator.choice(len(self.components), n_samples, p=[each.share for each in self.components])
        values = np.tile(self._centre, (n_samples, 1))
        for index, component in enumerate(self.components):
            members = np.flatnonzero(owners == index)
            draws = component.scatter.draw(len(members), generator)
            if math.isfinite(dof := component.dof):
                draws *= np.sqrt(dof / generator.chisquare(dof, (len(members), 1)))
            values[np.ix_(members, self._varies)] += (component.mean + draws) * self._spreads
        if levels.size:
            values = self._scale.values(np.rint(values).clip(0, len(levels) - 1).astype(np.int16))
        return values.reshape(n_samples, *self._shape)

    def _standardise(self, samples: Array) -> Array:
        """Set the centre and the spreads, and return the features that vary in those units."""
        flat = samples.reshape(len(samples), -1)
        self._varies = flat.min(axis=0) < flat.max(axis=0)
        # A mixture needs a feature, even if all are constant.
        self._varies[0] |= not self._varies.any()
        some = self._scale.codes(flat[:101]) if self._scale.levels.size else flat[:101]
        self._centre = np.median(some.astype(float), axis=0)
        rows = np.empty((len(flat), self._varies.sum()), np.float32)
        for span, offsets in self._offsets(flat):
            rows[span] = offsets.compress(self._varies, axis=1)
        self._spreads = np.abs(rows).mean(axis=0, dtype=np.float64) + 1e-30
        rows /= self._spreads.astype(np.float32)
        return rows

    def _offsets(self, samples: Array) -> Iterator[tuple[slice, Floats]]:
        """Chunks of flat rows less the centre. Levels are replaced by their codes plus noise."""
        d = len(self._centre)
        noise = sliding_window_view(np.random.default_rng(0).random(_NOISE_STARTS + d, np.float32) - 0.5, d)
        repeats: Counter[int] = Counter()
        for start in range(0, len(samples), step := 1 + _CHUNK_VALUES // d):
            values = samples[start : start + step].reshape(-1, d)
            if self._scale.levels.size:
                # A row's content picks its noise, so that a training row is scored as it was fitted. Its repeats
                # take other noise, or a component could collapse on them.
                codes, starts = self._scale.codes(values), []
                for key in map(zlib.crc32, np.ascontiguousarray(codes)):
                    starts.append((key + 104_729 * repeats[key]) % _NOISE_STARTS)
                    repeats[key] += 1
                values = codes + noise[starts]
            yield slice(start, start + step), values - self._centre

    def _log_constant(self, offsets: Floats) -> Floats:
        if n_levels := self._scale.levels.size:
            return np.log(np.where(np.abs(offsets) <= 0.5, 1 - _SURPRISE, _SURPRISE / max(n_levels - 1, 1)))
        # Its one value has a probability and no density. Cauchy's tails keep a new one from deciding a comparison.
        width = np.median(self._spreads)
        return np.log(np.where(offsets == 0, 1 - _SURPRISE, _SURPRISE * width / np.pi / (width**2 + offsets**2)))


def _pilot(search: SplitSearch, rows: Array) -> float:
    """The likelihood that one component of this kind gives to a fifth of the rows, if fitted to the others."""
    held_out, rest = split_off(rows)
    search = replace(search, advance=lambda share: None)
    return search.expect(held_out, search.fit_one(rest).components)[0].mean()
