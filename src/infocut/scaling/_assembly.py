"""From the estimates of each cut to a `ScalingCurve`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from infocut.cuts import Cuts
from infocut.runtime import VERSION, Estimate, Note, remark
from infocut.scaling._bonds import assured_nats, bond_bounds
from infocut.scaling._checks import SampleChecks
from infocut.scaling._curve import Overlay, ScalingCurve, name_apart, prefixed
from infocut.scaling._inputs import spell_sizes
from infocut.scaling._judge import judge
from infocut.scaling._measure import Measured
from infocut.scaling._terms import TermFit

_BIAS_NOTE = remark("unbiased-law", "The law and the bonds come from the values less their bias, not from those shown.")


def assemble(
    measured: Sequence[Measured],
    controls: Sequence[Estimate],
    cuts: Cuts,
    checks: SampleChecks,
    notes: Sequence[Note],
    settings: Mapping[str, Any],
) -> ScalingCurve:
    """The first of `measured` gives the curve, and the others its overlays."""
    first = measured[0]
    estimates = first.estimates
    samples = checks.samples
    curves, fits = zip(*(_as_overlay(each.estimates, cuts, checks) for each in measured), strict=True)
    main, *overlays = name_apart(list(curves))
    assured = np.array(list(map(assured_nats, estimates)))
    shared_details = [name for name in estimates[0].details if all(name in each.details for each in estimates)]
    other_notes = (prefixed(f"The {each.estimator} curve", note) for each in overlays for note in each.notes)
    names = ["auto" if each.estimator is None else repr(each.estimator) for each in measured]
    return ScalingCurve(
        sizes=cuts.sizes,
        volumes=cuts.volumes,
        boundaries=cuts.boundaries,
        nats=main.nats,
        stderr=main.stderr,
        low=main.low,
        high=main.high,
        reliable=main.reliable,
        exact_nats=None if samples._truth is None or samples._has_channels else samples._truth(cuts),
        details={name: np.array([each.details[name] for each in estimates]) for name in shared_details},
        law=main.law,
        fit=fits[0],
        autocorrelation=checks.autocorrelation,
        bonds=bond_bounds(cuts, assured, first.on_own_cuts, is_empty=main.law.name == "none"),
        models=first.models,
        shells=first.shells,
        notes=(*notes, *main.notes, *samples.notes, *checks.notes(), *other_notes),
        estimator=main.estimator,
        cuts=cuts.kind,
        shape=cuts.shape,
        n_samples=samples.n_samples,
        settings={
            "source": samples.source,
            "data": samples._call,
            "estimator": names[0],
            "overlays": ", ".join(names[1:]) or None,
            "periodic": list(cuts.periodic) or None,
            "values": math.prod(samples.shape),
            **settings,
            "effort": settings["effort"] if first.estimator is None else None,
            "version": VERSION,
        },
        preview=checks.preview(cuts),
        overlays=tuple(overlays),
        control=_as_overlay(controls, cuts, checks)[0] if controls else None,
        two_point=checks.two_point(),
    )


def _as_overlay(estimates: Sequence[Estimate], cuts: Cuts, checks: SampleChecks) -> tuple[Overlay, TermFit | None]:
    values = [(each.nats, each.stderr, each.low, each.high) for each in estimates]
    nats, stderr, low, high = (
        None if None in column else np.array(column, np.float64) for column in zip(*values, strict=True)
    )
    assert nats is not None
    law, fit = judge(cuts, estimates, is_uneven=checks.is_uneven())
    return Overlay(
        estimator=estimates[0].estimator,
        nats=nats,
        stderr=stderr,
        low=low,
        high=high,
        reliable=np.array([estimate.reliable for estimate in estimates]) & np.isfinite(nats),
        law=law,
        notes=(*_gather_notes(estimates, cuts), *[_BIAS_NOTE] * any(abs(each._bias) > 1e-8 for each in estimates)),
    ), fit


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
