"""Variables as points: a label for what is discrete, and coordinates for what is continuous."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from infocut.data import Bools, Floats, Ints, Observations, Variable, dense_ranks, heavy_count, joint_codes, untied

# With fewer samples to a stratum, ordered values do better as coordinates than as labels.
_LEAST_STRATUM = 10
_GAPS_EACH_SIDE = 8


@dataclass(frozen=True, eq=False)
class Space:
    """Points with different labels are infinitely far apart. A point mass is a label, with coordinate 0."""

    labels: Ints
    coordinates: list[Floats]
    # How many coordinates are in use at each point. It is the same for all points of one label.
    n_active: Ints
    # The sum over those coordinates of the log of what they were divided by.
    log_scale: Floats | float = 0.0

    @cached_property
    def stratum_sizes(self) -> Ints:
        return np.bincount(self.labels)[self.labels]

    @cached_property
    def line(self) -> tuple[Ints, Floats, Ints]:
        """For one coordinate: the order by label and value, the values in it, and where each label starts."""
        order = np.argsort(self.coordinates[0])
        sizes = np.bincount(self.labels)
        if len(sizes) > 1:
            # A stable sort of small integers is a radix sort.
            order = order[np.argsort(self.labels.astype(np.min_scalar_type(len(sizes)))[order], kind="stable")]
        return order, self.coordinates[0][order], np.concatenate([[0], np.cumsum(sizes)])

    def columns(self, gap: float) -> list[Floats]:
        """The coordinates, and one more that sets labels `gap` apart."""
        return [*self.coordinates, self.labels.astype(np.float64) * gap] if self.labels.any() else self.coordinates

    def __mul__(self, other: "Space") -> "Space":
        if not other.coordinates and not other.labels.any():
            return self
        return Space(
            joint_codes([self.labels, other.labels], len(self.labels)),
            self.coordinates + other.coordinates,
            self.n_active + other.n_active,
            self.log_scale + other.log_scale,
        )


def embed(observed: Observations, seed: int, *, use_ranks: bool) -> list[Space]:
    """The spaces of x, y and z, with rows in one order that need not be that of `observed`."""
    n_samples = len(observed)
    if any((variable.n_distinct[~variable.is_nominal] < n_samples).any() for variable in observed.variables):
        observed = observed.in_canonical_order(seed) if not _ties_are_all_labels(observed) else observed
    masses = [{j: _point_masses(v, j) for j in v.informative_columns()} for v in observed.variables]
    labels = [
        _labels(variable.ranks[j], is_mass)
        for variable, columns in zip(observed.variables, masses, strict=True)
        for j, is_mass in columns.items()
        if is_mass.any()
    ]
    is_shattered = bool(joint_codes(labels, n_samples).max() + 1 > max(4, n_samples / _LEAST_STRATUM))
    if is_shattered:
        observed = observed.in_canonical_order(seed)
        masses = [
            {j: is_mass & variable.is_nominal[j] for j, is_mass in columns.items()}
            for variable, columns in zip(observed.variables, masses, strict=True)
        ]
    generator = np.random.default_rng(seed)
    # Sorted random normals, not evenly spaced scores: the estimator's digammas expect a random sample.
    scores = np.sort(generator.standard_normal(n_samples)) if use_ranks else None
    return [_space(v, columns, scores, generator) for v, columns in zip(observed.variables, masses, strict=True)]


def _ties_are_all_labels(observed: Observations) -> bool:
    return all((v.is_discrete | (v.n_distinct == len(observed))).all() for v in observed.variables)


def _point_masses(variable: Variable, j: int) -> Bools:
    """For each distinct value of a column, whether it is a label."""
    if variable.is_discrete[j] or variable.n_distinct[j] == len(variable.values):
        return np.full(variable.n_distinct[j], variable.is_discrete[j])
    counts = np.bincount(variable.ranks[j])
    # Rounding makes many values common, but a point mass stands out from the value next to it.
    beside = np.pad(counts, 1, mode="reflect")
    return (counts >= heavy_count(len(variable.values))) & (counts > 3 * np.minimum(beside[:-2], beside[2:]))


def _labels(ranks: Ints, is_mass: Bools) -> Ints:
    return ranks if is_mass.all() else dense_ranks((np.cumsum(is_mass) * is_mass)[ranks])


def _space(
    variable: Variable, masses: dict[int, Bools], scores: Floats | None, generator: np.random.Generator
) -> Space:
    n_samples = len(variable.values)
    labels, coordinates = [], []
    n_active = np.zeros(n_samples, dtype=np.int64)
    log_scale: Floats | float = 0.0
    for j, is_mass in masses.items():
        ranks = variable.ranks[j]
        if is_mass.any():
            labels.append(_labels(ranks, is_mass))
        if is_mass.all():
            continue
        is_free = ~is_mass[ranks] if is_mass.any() else True
        if scores is None:
            values = _spread_ties(variable.values[:, j].astype(np.float64), ranks, generator)
            values -= np.median(values)
            largest = np.abs(values).max()
            scale = largest * (values / largest).std()
            coordinates.append(values / scale * is_free)
            log_scale = log_scale + np.log(scale) * is_free
        else:
            coordinates.append(scores[untied(ranks, generator)] * is_free)
        n_active += is_free
    return Space(joint_codes(labels, n_samples), coordinates, n_active, log_scale)


def _spread_ties(values: Floats, ranks: Ints, generator: np.random.Generator) -> Floats:
    """Spread each rounded value evenly over one step of its rounding: the least gap among the values around it."""
    counts = np.bincount(ranks)
    if len(counts) == len(values):
        return values
    levels = np.empty(len(counts))
    levels[ranks] = values - values.min()
    steps = sliding_window_view(np.pad(np.diff(levels), _GAPS_EACH_SIDE, mode="edge"), 2 * _GAPS_EACH_SIDE).min(axis=1)
    return levels[ranks] + (generator.random(len(values)) - 0.5) * steps[ranks]
