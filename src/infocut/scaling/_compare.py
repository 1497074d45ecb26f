"""`infocut.compare`."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from infocut import cuts as families
from infocut.cuts import Cuts, feature_masks
from infocut.data import Bools, Floats, long_axes
from infocut.fitting import Question
from infocut.runtime import Checkpoint, Estimate, InputError, Note, PathLike, Result, Seed, as_seed, new_axes
from infocut.runtime.notes import first_few
from infocut.scaling._curve import ScalingCurve, prefixed
from infocut.scaling._inputs import choose_cuts, open_samples
from infocut.scaling._scan import Scan
from infocut.scaling._terms import TERMS, Term

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

_DECIMAL, _LONGEST_NUMBER = re.compile(r"-?\d+\.\d+(e[-+]\d+)?"), 10


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """Scans of several data sets with one set of settings. ``comparison[label]`` is a `ScalingCurve`.

    Attributes
    ----------
    labels : tuple of str
    curves : tuple of ScalingCurve
    half_nats, half_low, half_high : float arrays
        The MI between the two halves of the grid's first axis, and its 95% limits, or NaN where those are unknown.
    half_reliable : bool array
    notes : tuple of str
        Those of all the scans, once for each cause.
    settings : mapping
    """

    labels: tuple[str, ...]
    curves: tuple[ScalingCurve, ...]
    half_nats: Floats
    half_low: Floats
    half_high: Floats
    half_reliable: Bools
    notes: tuple[Note, ...]
    settings: Mapping[str, Any]

    def __post_init__(self) -> None:
        super().__post_init__()
        columns = (self.curves, self.half_nats, self.half_low, self.half_high, self.half_reliable)
        if not self.labels or any(len(column) != len(self.labels) for column in columns):
            raise ValueError("a comparison needs one value of each kind for each label")

    def __getitem__(self, label: Any) -> ScalingCurve:
        return dict(zip(self.labels, self.curves, strict=True))[str(label)]

    @property
    def values(self) -> Floats | None:
        """The labels as numbers, if they all are."""
        with suppress(ValueError):
            if np.isfinite(values := np.array([float(label) for label in self.labels])).all():
                return values
        return None

    @property
    def _short_labels(self) -> tuple[str, ...]:
        return _shortened(self.labels)

    @property
    def keeps_logarithm(self) -> bool:
        """Coefficients compare only within one formula. It has the logarithm if most of the curves do."""
        return 2 * sum(each.fit is not None and each.fit.has_logarithm for each in self.curves) > len(self.curves)

    def _terms(self, name: str) -> list[Term | None]:
        keeps_logarithm = self.keeps_logarithm
        return [each.fit.terms(keeps_logarithm).get(name) if each.fit else None for each in self.curves]

    def _of_shells(self, name: str) -> Floats:
        return np.array([getattr(each.shells, name, None) for each in self.curves], float)

    def coefficients(self, name: str) -> tuple[Floats, Floats]:
        """Each curve's "boundary", "logarithm" or "constant" and its standard error, or NaN where it has none."""
        if name not in TERMS:
            raise InputError(f"There is no term named {name!r}. Choose from {', '.join(TERMS)}.")
        terms = self._terms(name)
        values, errors = np.array([(term.value, term.stderr) if term else (math.nan, math.nan) for term in terms]).T
        return values, errors

    def to_frame(self) -> "pl.DataFrame":
        """A polars frame with a row for each data set."""
        import polars as pl

        columns: dict[str, Any] = {
            "label": self.labels if self.values is None else self.values,
            "n_samples": [each.n_samples for each in self.curves],
            "n_effective": [
                float(each.autocorrelation.n_effective if each.autocorrelation else each.n_samples)
                for each in self.curves
            ],
            "law": [each.law.name for each in self.curves],
        }
        columns |= {name: getattr(self, name) for name in ("half_nats", "half_low", "half_high", "half_reliable")}
        for name in TERMS:
            columns[name], columns[f"{name}_stderr"] = self.coefficients(name)
        for name in ("markov_length", "markov_low", "markov_high"):
            columns[name] = self._of_shells(name)
        return pl.DataFrame(columns).fill_nan(None)

    def plot(self, ax: "Axes | None" = None, what: str = "curves") -> "Axes":
        """Draw the "curves" overlaid, or one thing against the label.

        That is the "half" cut's MI, one of the `coefficients`, the "markov_length", or the "reach": the MI that each
        shell leaves.
        """
        from infocut.scaling._comparison_plot import draw_against_label, draw_curves, draw_reach

        ax = ax or new_axes()
        if what == "curves":
            draw_curves(self, ax)
        elif what == "reach":
            draw_reach(self, ax)
        else:
            draw_against_label(self, ax, what)
        return ax

    def __repr__(self) -> str:
        rows = zip(self._short_labels, self.half_nats, self.curves, strict=True)
        lines = (f"{label}: {nats:.4g} nats between the halves, law {each.law.name}" for label, nats, each in rows)
        return self._with_notes(f"Comparison({len(self.labels)} data sets)", *lines)


def compare(
    data: Mapping[Any, Any],
    cuts: str | Cuts | Any = "auto",
    *,
    rng: Seed = 0,
    checkpoint: PathLike | None = None,
    **options: Any,
) -> Comparison:
    """Scan several data sets with one set of settings, such as a sweep of temperatures, sizes or bases.

    Parameters
    ----------
    data : mapping from label to samples
        If the labels are numbers, results are drawn against them.
    cuts, rng, checkpoint, options
        Those of `infocut.scan`. Cuts that lack the one between the grid's halves take one more question for it.

    Examples
    --------
    >>> from infocut import fields
    >>> sweep = {q: fields.neighbor((8, 8), q).sample(5000) for q in (-0.15, -0.2)}
    >>> compare(sweep, estimator="gaussian").coefficients("boundary")[0].round(2).tolist()
    [0.01, 0.03]
    """
    if not isinstance(data, Mapping) or not data:
        raise InputError("data must map each label to its samples, such as {2.0: cold, 3.0: warm}.")
    labels, seed = tuple(map(str, data)), as_seed(rng)
    if len(set(labels)) < len(labels):
        raise InputError("Two of the labels read the same. Give each data set its own.")
    channel_axis, sizes = options.pop("channel_axis", None), options.pop("sizes", None)
    sizes, opened = list(sizes) if isinstance(sizes, Iterable) else sizes, []
    # A fault in the last data set must not wait for the others' scans.
    for label, each in zip(labels, data.values(), strict=True):
        with _naming(label):
            samples = open_samples(each, channel_axis)
            opened.append((samples, choose_cuts(cuts, samples, sizes, options.get("periodic", False))))
    folder = Checkpoint(checkpoint, {"labels": repr(labels)}).folder

    control = options.pop("control", False)

    def scan_of(index: int, family: Cuts, suffix: str = "") -> Scan:
        store = folder and folder / f"{index}{suffix}"
        return Scan(opened[index][0], family, None, rng=seed, checkpoint=store, **options)

    curves, halves, notes = [], [], []
    for index, (samples, family) in enumerate(opened):
        halving = _halving(family)
        with _naming(labels[index]):
            work = scan_of(index, family)
            curve, fit = work.curve(control)
            # A scan leaves out the cuts that part only missing sites.
            places = [i for i, cut in enumerate(work.runner.cuts) if np.array_equal(cut.mask, halving[0].mask)]
            half: Estimate | SimpleNamespace
            if places:
                half = _at(curve, places[0])
            elif fit:
                half = work.ask(fit, Question.across(feature_masks(halving, samples.shape)))
            else:
                half = _at(scan_of(index, halving, "-half").curve(control)[0], 0)
        curves.append(curve)
        limits = (math.nan if limit is None else limit for limit in (half.low, half.high))
        halves.append((half.nats, *limits, half.reliable))
        notes.append((*curve.notes, *half.notes))
    nats, low, high, reliable = np.array(halves).T
    shared = {name: own for name, own in curves[0].settings.items() if all(own == c.settings[name] for c in curves)}
    return Comparison(
        labels=labels,
        curves=tuple(curves),
        half_nats=nats,
        half_low=low,
        half_high=high,
        half_reliable=reliable.astype(bool),
        notes=tuple(_gathered(_shortened(labels), notes)),
        settings={**shared, "source": f"{len(labels)} data sets", "cuts": curves[0].cuts},
    )


def _shortened(labels: tuple[str, ...]) -> tuple[str, ...]:
    """For show: long decimals get the fewest digits that tell the labels apart."""
    for n_digits in range(3, 17) if max(map(len, labels)) > _LONGEST_NUMBER else ():
        short = tuple(f"{float(each):.{n_digits}g}" if _DECIMAL.fullmatch(each) else each for each in labels)
        if len(set(short)) == len(labels):
            return short
    return labels


def _at(curve: ScalingCurve, place: int) -> SimpleNamespace:
    """One cut, with the attributes of an `Estimate`."""
    columns = {name: getattr(curve, name) for name in ("nats", "low", "high", "reliable")}
    return SimpleNamespace(
        **{name: own if own is None else own[place] for name, own in columns.items()}, notes=curve.notes
    )


@contextmanager
def _naming(label: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{label}: {error}") from None


def _halving(family: Cuts) -> Cuts:
    length = long_axes(family.shape)[0]
    mask = np.arange(math.prod(family.shape)) < math.prod(family.shape) // length * (length // 2)
    return families.from_masks([mask.reshape(family.shape)], periodic=family.periodic or False)


def _gathered(labels: tuple[str, ...], notes: list[tuple[Note, ...]]) -> Iterator[Note]:
    groups: dict[tuple[str, str], dict[str, Note]] = {}
    for label, own in zip(labels, notes, strict=True):
        for note in own:
            groups.setdefault((note.kind or note, note.severity), {}).setdefault(label, note)
    for group in groups.values():
        first, *others = dict.fromkeys(group.values())
        place = f"For {first_few(list(group), 12)}" + (f" (figures are for {next(iter(group))})" if others else "")
        yield prefixed(place, first) if others or len(group) < len(labels) else first
