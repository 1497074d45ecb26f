"""`infocut.scan`."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, Literal

import numpy as np

from infocut import cuts as families
from infocut.cuts import Cut, Cuts
from infocut.data import (
    Documents,
    Periodic,
    Samples,
    Symmetries,
    as_periodic,
    as_samples,
    fingerprint,
    long_axes,
    with_channels_last,
)
from infocut.estimators import KSG, BuiltIn, Estimator, find_estimator
from infocut.fields import Field
from infocut.numerics.neighbours import require_quick_search
from infocut.runtime import VERSION, Checkpoint, Estimate, Identity, Note, PathLike, active_client, find_device, remark
from infocut.runtime.errors import InputError
from infocut.runtime.limits import MAX_FEATURES, MAX_REPEATS, at_most, require_few_features
from infocut.runtime.parallel import require_job_count
from infocut.runtime.seeds import Seed, as_seed, child_seed
from infocut.scaling._asymmetry import checked
from infocut.scaling._auto import measure_auto
from infocut.scaling._bonds import bond_bounds
from infocut.scaling._checks import SampleChecks
from infocut.scaling._control import heed_control, shuffle_sites
from infocut.scaling._curve import Overlay, ScalingCurve, name_apart, prefixed
from infocut.scaling._heat import effort_level
from infocut.scaling._law import judge, within_limits, without_bias
from infocut.scaling._measure import Measured, ScanRunner
from infocut.scaling._terms import fit_terms

CUT_FAMILIES: dict[str, Callable[..., Cuts]] = {
    "squares": families.squares,
    "cubes": families.squares,
    "rows": families.rows,
    "columns": families.columns,
    "prefixes": families.prefixes,
}
_ROWS_COMPARED = 10_000
_BIAS_NOTE = remark("unbiased-law", "The law and the bonds come from the values less their bias, not from those shown.")


def scan(
    data: Any,
    cuts: str | Cuts | Any = "auto",
    *,
    estimator: str | Estimator | Sequence[str | Estimator] = "auto",
    sizes: Iterable[int] | None = None,
    channel_axis: int | None = None,
    n_repeats: int = 1,
    rng: Seed = 0,
    n_jobs: int | None = None,
    control: bool = False,
    checkpoint: PathLike | None = None,
    effort: Literal["quick", "standard", "thorough"] = "standard",
    periodic: Periodic = False,
    symmetries: str | Iterable[str] = (),
    device: str = "cpu",
) -> ScalingCurve:
    """Measure how MI grows across cuts of the data, and name the law that it follows.

    Each cut parts the grid into A and B, and gets I(A; B) = H(A) + H(B) - H(A, B). Equation numbers here and elsewhere
    are those of Convy, Huggins, Liao and Whaley, Mach. Learn.: Sci. Technol. 3, 015017 (2022).

    Parameters
    ----------
    data : array of shape (n_samples, *grid)
        An array, memory map, list, data frame or CPU tensor on a 1-D, 2-D or 3-D grid; or the
        samples that `infocut.io.read_samples` or a field's `stream` returns.
    cuts : str, Cuts or masks
        "squares", "rows", "columns", "prefixes", a family from `infocut.cuts`, or a list of masks.
        "auto" is centred squares or cubes, and prefixes on a 1-D grid.
    estimator : str, estimator, or a list of them
        "gaussian", "chain", "classifier", or a configured object from `infocut.estimators`. "auto" is the Gaussian
        estimator if the data look Gaussian, and otherwise the best of several models by held-out likelihood.
        Of a list, the first gives the curve, and the
        others its `overlays`.
    sizes : iterable of int, optional
        Which cuts of the family to scan.
    channel_axis : int, optional
        An axis of `data` that is no part of the grid, such as -1 for colour images.
    n_repeats : int
        Fits of each cut, for an estimator that is random.
    rng : int, Generator or None
        The same data and seed give the same curve, whatever `n_jobs` is.
    n_jobs : int, optional
        Processes for estimators that fit each cut apart, as in joblib: -1 is one a core. Under joblib's Dask back
        end, fits go to the cluster.
    control : bool
        Also scan the data with each site shuffled on its own, where the estimator must read 0.
    checkpoint : folder, optional
        Where each finished fit is stored. The same call then resumes, and any other is refused, as is an
        estimator of your own that cannot be shown to be the same.
    effort : {"quick", "standard", "thorough"}
        How much work "auto" spends on its models: an eighth of the standard, or four times it. It is no time limit, so
        results repeat.
    periodic : bool, or one for each axis of the grid
        The axes that wrap around.
    symmetries : any of "translation", "reflection", "rotation" and "flip"
        Moves that leave the distribution as it is. Models learn from every sample's images under them, and each cut is
        averaged over its own. A flip negates signed values, and swaps 0 with 1. Those that the data lack get a note.
    device : str
        Where the networks of "auto", and of estimators given by name, are trained: "cpu", or a PyTorch device such as
        "cuda".

    Examples
    --------
    >>> from infocut import fields
    >>> curve = scan(fields.neighbor((12, 12), -0.2).sample(20_000, rng=0))
    >>> curve.law.name
    'boundary'
    """
    methods = _choose_estimators(estimator, str(device))
    n_repeats, seed = at_most(n_repeats, "n_repeats", MAX_REPEATS), as_seed(rng)
    require_job_count(n_jobs)
    level = effort_level(effort)
    samples = open_samples(data, channel_axis)
    family = choose_cuts(cuts, samples, sizes, periodic)
    if any(isinstance(method, KSG) for method in methods):
        _require_searchable(samples)
    group, symmetry_notes = None, list[Note]()
    if symmetries:
        group = Symmetries.declared(symmetries, family.shape, family.periodic, next(samples.batches()))
        group, symmetry_notes = checked(group, samples)
    samples = replace(samples, _symmetries=group)

    checks = SampleChecks(samples, family)
    identity = Identity(methods if checkpoint is not None else None)
    settings = {
        "data": "" if checkpoint is None else fingerprint(checks.samples),
        "cuts": Identity([family.sizes, np.array([cut.mask for cut in family])]).text,
        "estimator": identity.text,
        "estimator contents": identity.digest,
        "repeats": str(n_repeats),
        "seed": str(seed),
        "effort": "" if level == "standard" else level,
        "periodic axes": str(family.periodic or ""),
        "symmetries": ", ".join(group.names) if group else "",
    }
    store = Checkpoint(checkpoint, settings, assumed=() if identity.is_partial else ["estimator contents"])
    with store.resumable():
        runner = ScanRunner(samples, checks.samples, family, n_repeats, seed, n_jobs, store, "estimator", checks)
        first, *others = [_measure(runner, each, slot, level, str(device)) for slot, each in enumerate(methods)]
        estimates = first.estimates
        controls: Sequence[Estimate] = ()
        if control:
            shuffled = shuffle_sites(samples, family.shape, child_seed(seed, 2**20))
            runner = replace(runner, samples=shuffled, checked_samples=shuffled, label="control", checks=None)
            controls = _measure(runner, first.estimator, 0, level, str(device)).estimates
            estimates = heed_control(estimates, controls)

    main, *overlays = name_apart(
        [_as_curve(each, family, checks) for each in (estimates, *(o.estimates for o in others))]
    )
    biases = main.nats - np.array([without_bias(estimate) for estimate in estimates], dtype=np.float64)
    assured = np.fmax((main.nats if main.low is None else main.low) - biases, 0)
    shared_details = [name for name in estimates[0].details if all(name in each.details for each in estimates)]
    shared_details = [name for name in shared_details if name not in ("low_nats", "high_nats")]
    other_notes = (prefixed(f"The {each.estimator} curve", note) for each in overlays for note in each.notes)
    names = ["auto" if each.estimator is None else repr(each.estimator) for each in (first, *others)]
    return ScalingCurve(
        sizes=family.sizes,
        volumes=family.volumes,
        boundaries=family.boundaries,
        nats=main.nats,
        stderr=main.stderr,
        low=main.low,
        high=main.high,
        reliable=main.reliable,
        exact_nats=None if samples._truth is None or samples._has_channels else samples._truth(family),
        details={name: np.array([each.details[name] for each in estimates]) for name in shared_details},
        law=main.law,
        fit=None if main.law.name == "volume" else fit_terms(family, estimates, main.nats - biases, main.reliable),
        autocorrelation=checks.autocorrelation,
        bonds=bond_bounds(family, assured, first.on_own_cuts, is_empty=main.law.name == "none"),
        models=first.models,
        notes=(*symmetry_notes, *main.notes, *samples.notes, *checks.notes(), *other_notes, *store.notes()),
        estimator=main.estimator,
        cuts=family.kind,
        shape=family.shape,
        n_samples=samples.n_samples,
        settings={
            "source": samples.source,
            "data": samples._call,
            "estimator": names[0],
            "effort": level if first.estimator is None else None,
            "device": None if device == "cpu" else str(device),
            "overlays": ", ".join(names[1:]) or None,
            "channel_axis": None if channel_axis is None else int(channel_axis),
            "periodic": list(family.periodic) or None,
            "symmetries": settings["symmetries"] or None,
            "values": math.prod(samples.shape),
            "n_repeats": n_repeats,
            "rng": seed,
            "version": VERSION,
        },
        preview=checks.preview(family),
        overlays=tuple(overlays),
        control=_as_curve(controls, family, checks) if control else None,
        two_point=checks.two_point(),
    )


def open_samples(data: Any, channel_axis: int | None) -> Samples:
    if isinstance(data, str | os.PathLike):
        raise InputError("data must be samples, not a path. Open files with infocut.io.read_samples.")
    if isinstance(data, Documents):
        raise InputError("data must be samples, not a sequence. Pass it to infocut.scan_sequence.")
    if isinstance(data, Field):
        raise InputError("data must be samples, not a field. Pass field.stream(70_000), for example.")
    samples = as_samples(data)
    if channel_axis is not None:
        samples = with_channels_last(samples, channel_axis)
    require_few_features(math.prod(samples.shape), samples.source, MAX_FEATURES)
    return samples


def _measure(runner: ScanRunner, estimator: Estimator | None, slot: int, effort: str, device: str) -> Measured:
    if estimator is None:
        return measure_auto(runner, slot, effort, device, judges_networks=slot == 0 and runner.label == "estimator")
    return runner.measure(estimator, slot)


def _choose_estimators(estimator: Any, device: str) -> list[Estimator | None]:
    """None stands for "auto"."""
    listed = estimator if isinstance(estimator, list | tuple) else [estimator]
    if not listed:
        raise InputError("The list of estimators is empty.")
    methods = [find_estimator(each, auto=None) for each in listed]
    if device != "cpu":
        movable = [i for i, each in enumerate(listed) if isinstance(each, str) and hasattr(methods[i], "device")]
        if not movable and None not in methods:
            raise InputError(
                'device is for "auto", and for estimators with a network that are given by name. Leave it out, or set '
                'it on the estimator, as in Chain(device="cuda").'
            )
        for i in movable:
            methods[i] = replace(methods[i], device=device)  # type: ignore[type-var]
    # A cluster's workers may have a library or a device that this machine lacks.
    if not active_client():
        if device != "cpu":
            find_device(device)
        for method in methods:
            if isinstance(method, BuiltIn):
                method._require_runtime()
    return methods


def _require_searchable(samples: Samples) -> None:
    """KSG's own refusal would come only after every sample was read and ranked."""
    rows = next(samples.batches())[:_ROWS_COMPARED]
    # Samples that repeat may be labels, which need no search.
    if len({row.tobytes() for row in rows}) == len(rows):
        require_quick_search(len(samples), int((rows != rows[0]).any(axis=0).sum()))


def _as_curve(estimates: Sequence[Estimate], cuts: Cuts, checks: SampleChecks) -> Overlay:
    nats = np.array([estimate.nats for estimate in estimates], dtype=np.float64)
    errors = [estimate.stderr for estimate in estimates]
    stderr = None if None in errors else np.array(errors, dtype=np.float64)
    reliable = np.array([estimate.reliable for estimate in estimates]) & np.isfinite(nats)
    unbiased = np.array([without_bias(estimate) for estimate in estimates], dtype=np.float64)
    bias_notes = [] if np.allclose(unbiased, nats, equal_nan=True) else [_BIAS_NOTE]
    judged = partial(judge, cuts, reliable=reliable, is_uneven=checks.is_uneven())
    if "low_nats" in estimates[0].details:
        names = ("low_nats", "high_nats", "noise_stderr")
        low, high, noise = (np.array([each.details[name] for each in estimates]) for name in names)
        law = within_limits(judged(nats, noise), judged(low, noise), judged(high, noise))
    else:
        low, high, law = None, None, judged(unbiased, stderr)
    return Overlay(
        estimator=estimates[0].estimator,
        nats=nats,
        stderr=stderr,
        low=low,
        high=high,
        reliable=reliable,
        law=law,
        notes=(*_gather_notes(estimates, cuts), *bias_notes),
    )


def choose_cuts(cuts: Any, samples: Samples, sizes: Iterable[int] | None, periodic: Periodic) -> Cuts:
    grid = samples.shape[:-1] if samples._has_channels else samples.shape
    periodic = [flag for flag, length in zip(as_periodic(periodic, grid), grid, strict=True) if length > 1] or False
    if isinstance(cuts, str):
        name = cuts.strip().lower()
        if name == "auto":
            name = "prefixes" if len(long_axes(grid)) == 1 else "squares"
        if name not in CUT_FAMILIES:
            raise InputError(f"There are no cuts named {cuts!r}. Choose from auto, {', '.join(CUT_FAMILIES)}.")
        return CUT_FAMILIES[name](long_axes(grid) or grid, sizes, periodic=periodic)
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
    return families.wrapped(replace(family, _members=tuple(cut for cut in family if cut.size in wanted)), periodic)


def _gather_notes(estimates: Sequence[Estimate], cuts: Cuts) -> Iterator[Note]:
    """One note for each cause, with the sizes that it is about unless that is all of them."""
    groups: dict[tuple[Any, ...], dict[int, Note]] = {}
    for index, estimate in enumerate(estimates):
        for note in estimate.notes:
            is_only_one = sum(other.kind == note.kind for other in estimate.notes) == 1
            key = (note.kind, note.severity) if note.kind and is_only_one else (note,)
            groups.setdefault(key, {})[index] = note
    for notes in groups.values():
        sizes, (first, *others) = cuts.sizes[list(notes)].tolist(), dict.fromkeys(notes.values())
        place = f"At size{'s' if len(sizes) > 1 else ''} {spell_sizes(sizes)}"
        if others:
            yield prefixed(f"{place} (figures are for size {sizes[0]})", first)
        else:
            yield first if len(sizes) == len(cuts) else prefixed(place, first)


def spell_sizes(sizes: Iterable[int]) -> str:
    """Runs of sizes, such as "1-3, 8"."""
    runs = ([size for _, size in run] for _, run in groupby(enumerate(sorted(set(sizes))), lambda p: p[1] - p[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
