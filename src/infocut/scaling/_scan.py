"""`infocut.scan`."""

import os
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from infocut import cuts as families
from infocut.core.errors import InputError, whole_number
from infocut.core.estimate import Estimate
from infocut.core.grids import long_axes
from infocut.core.parallel import require_job_count
from infocut.core.samples import as_samples, with_channels_last
from infocut.core.seeds import Seed, as_seed
from infocut.core.version import VERSION
from infocut.cuts import Cut, Cuts
from infocut.estimators import Gaussian
from infocut.estimators._contract import Estimator
from infocut.estimators._names import find_estimator
from infocut.fields import GaussianField
from infocut.scaling._bonds import bond_bounds
from infocut.scaling._curve import ScalingCurve
from infocut.scaling._law import judge
from infocut.scaling._measure import measure
from infocut.scaling._survey import Survey

CUT_FAMILIES: dict[str, Callable[[tuple[int, ...], Iterable[int] | None], Cuts]] = {
    "squares": families.squares,
    "cubes": families.squares,
    "rows": families.rows,
    "columns": families.columns,
    "prefixes": families.prefixes,
}
_BIAS_NOTE = "The law and the bond dimensions come from the values less their bias, not from the values shown."


def scan(
    data: Any,
    cuts: str | Cuts | Any = "auto",
    *,
    estimator: str | Estimator = "auto",
    sizes: Iterable[int] | None = None,
    channel_axis: int | None = None,
    n_repeats: int = 1,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> ScalingCurve:
    """Measure how MI grows across cuts of the data, and name the law that it follows.

    Parameters
    ----------
    data : array of shape (n_samples, *grid)
        An array, memory map, list, data frame or CPU tensor on a 1-D, 2-D or 3-D grid; or the
        samples that `infocut.io.read_samples` or a field's `stream` returns.
    cuts : str, Cuts or masks
        "squares", "rows", "columns", "prefixes", a family from `infocut.cuts`, or a list of masks.
        "auto" is centred squares or cubes, and prefixes on a 1-D grid.
    estimator : str or estimator
        "gaussian", "classifier", or a configured object from `infocut.estimators`.
        What "auto" picks may change between releases; the result names it.
    sizes : iterable of int, optional
        Which cuts of the family to scan.
    channel_axis : int, optional
        An axis of `data` that is no part of the grid, such as -1 for colour images.
    n_repeats : int
        Fits of each cut, for an estimator that is random.
    rng : int, Generator or None
        The same data and seed give the same curve, whatever `n_jobs` is.
    n_jobs : int, optional
        Processes for estimators that fit each cut apart, as in joblib: -1 is one a core.

    Examples
    --------
    >>> from infocut import fields
    >>> curve = scan(fields.neighbor((12, 12), -0.2).sample(20_000, rng=0))
    >>> curve.law.name
    'boundary'
    """
    method = find_estimator(estimator, auto=Gaussian())
    n_repeats, seed = whole_number(n_repeats, "n_repeats"), as_seed(rng)
    require_job_count(n_jobs)
    if isinstance(data, str | os.PathLike):
        raise InputError("data must be samples, not a path. Open files with infocut.io.read_samples.")
    if isinstance(data, GaussianField):
        raise InputError("data must be samples, not a field. Pass field.stream(70_000), for example.")
    samples = as_samples(data)
    if channel_axis is not None:
        samples = with_channels_last(samples, channel_axis)
    family = _choose_cuts(cuts, samples.shape[:-1] if samples._has_channels else samples.shape, sizes)

    survey = Survey(samples, family.shape)
    estimates = measure(method, survey.samples, family, n_repeats=n_repeats, seed=seed, n_jobs=n_jobs)
    nats = np.array([estimate.nats for estimate in estimates], dtype=np.float64)
    errors = [estimate.stderr for estimate in estimates]
    stderr = None if None in errors else np.array(errors, dtype=np.float64)
    reliable = np.array([estimate.reliable for estimate in estimates]) & np.isfinite(nats)
    # Chance grows with the volume, so an uncorrected curve of pure noise would follow a volume law.
    unbiased = np.array([_without_bias(estimate) for estimate in estimates], dtype=np.float64)
    law = judge(family, unbiased, stderr, reliable, is_uneven=survey.is_uneven())
    assured = np.fmax(unbiased if stderr is None else unbiased - 2 * stderr, 0) * (law.name != "none")
    shared_details = [name for name in estimates[0].details if all(name in each.details for each in estimates)]
    bias_notes = [] if np.allclose(unbiased, nats, equal_nan=True) else [_BIAS_NOTE]
    return ScalingCurve(
        sizes=family.sizes,
        volumes=family.volumes,
        boundaries=family.boundaries,
        nats=nats,
        stderr=stderr,
        reliable=reliable,
        exact_nats=None if samples._truth is None or samples._has_channels else samples._truth(family),
        details={name: np.array([each.details[name] for each in estimates]) for name in shared_details},
        law=law,
        bonds=bond_bounds(family, assured),
        notes=(*samples.notes, *survey.notes(), *_gather_notes(estimates, family), *bias_notes),
        estimator=estimates[0].estimator,
        cuts=family.kind,
        shape=family.shape,
        n_samples=samples.n_samples,
        settings={
            "source": samples.source,
            "data": samples._call,
            "estimator": repr(method),
            "channel_axis": None if channel_axis is None else int(channel_axis),
            "n_repeats": n_repeats,
            "rng": seed,
            "version": VERSION,
        },
        preview=survey.preview(family),
    )


def _choose_cuts(cuts: Any, grid: tuple[int, ...], sizes: Iterable[int] | None) -> Cuts:
    if isinstance(cuts, str):
        name = cuts.strip().lower()
        if name == "auto":
            name = "prefixes" if len(long_axes(grid)) == 1 else "squares"
        if name not in CUT_FAMILIES:
            raise InputError(f"There are no cuts named {cuts!r}. Choose from auto, {', '.join(CUT_FAMILIES)}.")
        return CUT_FAMILIES[name](long_axes(grid) or grid, sizes)
    if isinstance(cuts, list | tuple):
        cuts = [cut.mask if isinstance(cut, Cut) else cut for cut in cuts]
    family = cuts if isinstance(cuts, Cuts) else families.from_masks(cuts)
    if long_axes(family.shape) != long_axes(grid):
        raise InputError(
            f"The cuts are of a grid of shape {family.shape}, but the data's grid is {grid}. "
            "If an axis holds channels, name it as the channel axis."
        )
    wanted = set(family.sizes.tolist() if sizes is None else sizes)
    if not wanted or not wanted <= set(family.sizes.tolist()):
        raise InputError(f"sizes must be among those of the cuts given: {spell_sizes(family.sizes.tolist())}.")
    return Cuts(family.kind, family.shape, tuple(cut for cut in family if cut.size in wanted))


def _without_bias(estimate: Estimate) -> float:
    details = estimate.details
    return details["uncorrected_nats"] - details["bias_nats"] if "bias_nats" in details else estimate.nats


def _gather_notes(estimates: Sequence[Estimate], cuts: Cuts) -> list[str]:
    """Each note once, with the sizes that it is about unless that is all of them."""
    sizes_of: dict[str, list[int]] = {}
    for estimate, cut in zip(estimates, cuts, strict=True):
        for note in estimate.notes:
            sizes_of.setdefault(note, []).append(cut.size)
    return [
        note if len(sizes) == len(cuts) else f"At size{'s' * (len(sizes) > 1)} {spell_sizes(sizes)}: {note}"
        for note, sizes in sizes_of.items()
    ]


def spell_sizes(sizes: Iterable[int]) -> str:
    """Runs of sizes, such as "1-3, 8"."""
    runs = ([size for _, size in run] for _, run in groupby(enumerate(sorted(set(sizes))), lambda p: p[1] - p[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
