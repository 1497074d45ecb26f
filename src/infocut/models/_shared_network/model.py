"""`SharedNetwork`."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from infocut.data import Array, Floats, Ints, Periodic, Samples, Symmetries, as_periodic, as_samples, head
from infocut.models._constraints.search import Constraints
from infocut.models._shared_network.scores import NormalScores
from infocut.runtime import Note, Seed, as_seed, failure, progress_bar, warning

if TYPE_CHECKING:
    from infocut.models._shared_network.coding import Coding
    from infocut.models._shared_network.fitted import FittedNetwork

_MOST_MERGED = 0.2
# The held-out values on which two codings are compared.
_CHECKED_VALUES = 2**20
# A real value whose level has a smaller entropy than this is all but fixed.
_LEAST_ENTROPY = 2.3


@dataclass(kw_only=True)
class SharedNetwork:
    """An `AutoregressiveModel` for grids and tables, whose one network serves all features and orders.

    With e(x) a few numbers that stand for a value, and P(j) the patch of predecessors that feature j reads::

        h_j = relu(b_j + sum over i in P(j) of (W_(i - j) + W_ji) e(x_i) + sum over i < j of E_i e(x_i))
        g_j = relu(A h_j + a_j) * (C h_j + c_j)

    The running sum over i < j is that of NADE (Larochelle and Murray, 2011). A few units of h_j are a softmax in place
    of relu. The patch is the nearest predecessors on the grid, or those that the data show to matter more.
    For labels that obey parities or conserve a total, it also holds what those say of the feature.

    A linear map of the patch, h_j and g_j gives the weights w, means m and scales s of a mixture::

        p(x_j) = w_bin p(x_j | its bin) + sum over nearest i of w_i [x_j = x_i] + sum over k of w_k F_k(x_j; m_k, s_k)

    A bin is a label, or a coarse range whose edges follow the data. F_k is a logistic's or a normal's mass on the
    value's level (Salimans, Karpathy, Chen and Kingma, 2017). Real values are rounded to 2,048 levels.

    All features and orders share W_(i - j), A, C and part of the last map. The other weights belong to one feature in
    one order, or on a large grid to a block of them, and stay near 0 where they do not help. Time and memory grow in
    proportion to the features, and samples that do not fit in memory are read a part at a time.

    Parameters
    ----------
    effort : float
        The amount of work: 1 is standard, and time is in proportion to it. It stops sooner if more cannot help.
    labels : bool, or one for each feature, optional
        Whether the values are unordered labels. By default that is found from the data.
    periodic : bool or sequence of bool
        The axes that wrap around, so that patches do too.
    n_epochs : int, optional
        Passes over the samples, in place of those that `effort` pays for.
    device : str
        "cpu" runs compiled loops, and needs no PyTorch. Any other PyTorch device, such as "cuda", runs the same network
        in PyTorch. "cpu:0" does that on the CPU.
    """

    streams: ClassVar[bool] = True
    stops_early: ClassVar[bool] = True
    learns_new_orders: ClassVar[bool] = True
    effort: float = 1.0
    labels: Any = None
    periodic: Periodic = False
    n_epochs: int | None = None
    device: str = "cpu"
    # A scan sets these, and every batch is then moved afresh.
    symmetries: Symmetries | None = field(default=None, init=False, repr=False)
    # A scan finds these once for all its models. Otherwise `fit` looks for them.
    constraints: Constraints | Literal["sought"] | None = field(default="sought", init=False, repr=False)

    def fit(self, samples: Any, orders: Ints, *, rng: Seed = 0, held_out: Any = None) -> Self:
        from infocut.models._shared_network.coding import Coding

        samples = as_samples(samples)
        n_checked = 1 + _CHECKED_VALUES // math.prod(samples.shape)
        checked = head(as_samples(samples if held_out is None else held_out), n_checked).to_array()
        self._shape = samples.shape
        self._constraints = Constraints.find(samples) if isinstance(self.constraints, str) else self.constraints
        labels = samples._is_text or None if self.labels is None else self.labels

        def train(may_reorder: bool) -> tuple["FittedNetwork", int]:
            return self._train(samples, orders, rng, partial(Coding, labels=labels, may_reorder=may_reorder))

        fits = [train(True)]
        if fits[0][0].network.coding.n_reordered:
            # Folding a scale also makes a shared spread look linear, and only the likelihood shows that it loses.
            fits = sorted([*fits, train(False)], key=lambda fit: -fit[0].log_conditionals(checked, self.device).sum())
        self._fitted, n_coded = fits[0]
        self._find_limits(n_coded, checked)
        return self

    def in_new_orders(self, samples: Any, orders: Ints, *, share: float, rng: Seed = 0) -> Self:
        """A copy that learns other orders from these weights, in a `share` of the steps that `fit` took."""
        other = copy.copy(self)
        other._fitted = self._train(as_samples(samples), orders, rng, lambda _: self._fitted.network.coding, share)[0]
        return other

    def log_conditionals(self, samples: Any) -> Array:
        return self._fitted.log_conditionals(np.asarray(samples), self.device)

    def sample(self, n_samples: int, *, rng: Seed = 0) -> Floats:
        """Independent draws, in the first order."""
        from infocut.models._shared_network.sampling import draw_codes

        generator = np.random.default_rng(as_seed(rng))
        codes = draw_codes(self._fitted, n_samples, generator)
        return self._fitted.network.coding.values(codes, generator).reshape(n_samples, *self._shape)

    def _train(
        self, samples: Samples, orders: Ints, rng: Seed, code: Callable[[Array], "Coding"], share: float = 0
    ) -> tuple["FittedNetwork", int]:
        """With a `share`, it goes on from the last fit. Also returns the number of rows that `code` was given."""
        from infocut.models._shared_network.architecture import Architecture
        from infocut.models._shared_network.engines import running_on
        from infocut.models._shared_network.rows import TrainingRows
        from infocut.models._shared_network.training import TrainingRun

        generator = np.random.default_rng(as_seed(rng))
        start = self._fitted if share else None
        grid, periodic = _grid(samples.shape, self.periodic)
        with running_on(self.device) as (engine, each):
            rows = TrainingRows(samples, code, self.symmetries, generator)
            with progress_bar("Fitting", 1) as advance:
                shape = np.array(orders, np.int64), grid, periodic, self.effort
                network = Architecture(
                    rows.coding,
                    rows.first_codes,
                    *shape,
                    each,
                    self._constraints,
                    start.network.bins if start else None,
                )
                training = TrainingRun(network, rows, engine, each, generator)
                n_steps = (
                    math.ceil(share * start.n_steps) if start else training.count_steps(self.effort, self.n_epochs)
                )
                return training.run(n_steps, advance, start), len(rows.first_codes)

    def _find_limits(self, n_coded: int, checked: Array) -> None:
        """Declare what the coding costs, as `Abilities` has it."""
        from infocut.models._shared_network.coding import MOST_SCALES
        from infocut.models._shared_network.unscramble import n_bins_for

        coding = self._fitted.network.coding
        bins = self._fitted.network.bins
        self.gives_probabilities = coding.has_levels
        self.gives_densities = coding.is_density
        units = coding.log_widths.take(coding.levels(coding.codes(checked))[:-1]).mean(axis=1) + coding.log_spreads
        self.least_nll: Floats = np.where(coding.is_real & ~coding.has_atoms, units + _LEAST_ENTROPY, -np.inf)
        self.notes: list[Note] = []
        if bins.merged_share > 0.01:
            cause = (
                f"The values were taken as labels, and all but the {bins.count - 1} commonest were merged: up to "
                f"{bins.merged_share:.0%} of a feature's samples. What the rare labels hold is missed."
            )
            self.notes.append((failure if bins.merged_share > _MOST_MERGED else warning)("labels-merged", cause))
        # A bin that straddles a jump of the map loses its samples' information.
        self.lost_share = 6 / n_bins_for(n_coded) if coding.n_reordered else 0.0
        if coding.n_reordered:
            cause = (
                f"The values of {coding.n_reordered:,} features were reordered in bins, since their dependence is not "
                "monotone. Dependence finer than the bins is missed, so the MI reads a little low."
            )
            self.notes.append(warning("reordered", cause))
        self.normal_scores = NormalScores.of(coding) if len(units) <= min(MOST_SCALES, n_coded / 1.6) else None


def _grid(shape: tuple[int, ...], periodic: Periodic) -> tuple[tuple[int, ...], Sequence[bool]]:
    """The axes of the grid, and those that wrap around. A short last axis holds channels, unless it wraps."""
    flags = periodic if isinstance(periodic, Sequence) else [periodic] * len(shape)
    has_channels = len(shape) > 1 and 1 < shape[-1] <= 4 and not (len(flags) == len(shape) and flags[-1])
    grid = shape[:-1] if has_channels else shape
    return grid, as_periodic(flags[: len(grid)], grid)
