"""The result of a scan."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from infocut.data import Bools, Floats, Ints, spell_shape
from infocut.fitting import ModelFit
from infocut.runtime import Note, Record, Result, ShownTable, as_frame, new_axes
from infocut.scaling._bonds import BOND_CAVEAT, BondBound
from infocut.scaling._checks import Preview
from infocut.scaling._law import Law
from infocut.scaling._serial import Autocorrelation
from infocut.scaling._shells import Shells
from infocut.scaling._summary import SequenceSummary
from infocut.scaling._terms import TermFit
from infocut.scaling._two_point import TwoPoint

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Overlay(Record):
    """Another curve across the same cuts. Its attributes mean what a `ScalingCurve`'s do."""

    estimator: str
    nats: Floats
    stderr: Floats | None
    reliable: Bools
    law: Law
    notes: tuple[Note, ...]
    low: Floats | None = None
    high: Floats | None = None

    def __post_init__(self) -> None:
        _fill_limits(self)
        super().__post_init__()

    def __repr__(self) -> str:
        return f"Overlay({self.estimator}, peak {self.nats.max():.4g} nats, law {self.law.name})"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScalingCurve(Result):
    """MI across a family of cuts, the law that it follows, and what it asks of a tensor network.

    Attributes
    ----------
    sizes, volumes, boundaries : int arrays with an entry for each cut
    nats : float array
        The MI, as the mean over repeats. It may be negative by chance, and is not clipped.
    stderr : float array or None
    low, high : float arrays or None
        The 95% limits. Under "auto" they may be lopsided, and `stderr` is their distance over 3.92.
    reliable : bool array
        False where the estimator is known to have failed. The law leaves those cuts out.
    exact_nats : float array or None
        The true MI, when the samples came from a field's `stream`.
    details : mapping of str to float array
        Other values at each cut: ``spread_nats`` (the standard deviation over repeats), and the
        estimator's own, such as ``direct_nats`` (eq. 29) and ``dv_nats`` (eq. 30).
    models : tuple of ModelFit
        Each model that was fitted. The first gave the curve, and the rest follow by held-out likelihood.
    law : Law
    fit : TermFit or None
        The boundary coefficient, the logarithmic term and the constant. A volume law has none.
    shells : Shells or None
        From "auto": how far the middle cut's MI reaches, by a rougher fit than that of `Density.shells`.
    autocorrelation : Autocorrelation or None
        If the samples come from a Markov chain, how many independent ones they are worth.
    bonds : tuple of BondBound
        The least bond dimension of an MPS, a tree and a PEPS. `bond_caveat` says when it is a bound.
    notes : tuple of str
        When to distrust the curve, and what to do instead.
    estimator, cuts : str
        The estimator's name, and the kind of cuts.
    shape : tuple of int
        The grid.
    n_samples : int
    settings : mapping
        What is needed to repeat the scan.
    preview : Preview or None
    overlays : tuple of Overlay
        The curves of any estimators after the first.
    control : Overlay or None
        The first estimator's curve once each site is shuffled on its own, which must read 0.
    two_point : TwoPoint or None
        For sequences, the MI of two sites against their distance.
    sequence : SequenceSummary or None
        From `scan_sequence`: the unit, the entropy rate and the models' reach. Its `details` have ``state_bits``, and
        for text ``characters``, the mean length of each size.
    """

    sizes: Ints
    volumes: Ints
    boundaries: Ints
    nats: Floats
    stderr: Floats | None
    reliable: Bools
    exact_nats: Floats | None
    details: Mapping[str, Floats]
    law: Law
    bonds: tuple[BondBound, ...]
    bond_caveat: str = BOND_CAVEAT
    notes: tuple[Note, ...]
    estimator: str
    cuts: str
    shape: tuple[int, ...]
    n_samples: int
    settings: Mapping[str, Any]
    preview: Preview | None
    overlays: tuple[Overlay, ...] = ()
    control: Overlay | None = None
    two_point: TwoPoint | None = None
    low: Floats | None = None
    high: Floats | None = None
    models: tuple[ModelFit, ...] = ()
    sequence: SequenceSummary | None = None
    fit: TermFit | None = None
    autocorrelation: Autocorrelation | None = None
    shells: Shells | None = None

    def __post_init__(self) -> None:
        _fill_limits(self)
        super().__post_init__()
        columns = (
            self.volumes,
            self.boundaries,
            self.nats,
            self.stderr,
            self.reliable,
            self.exact_nats,
            self.low,
            self.high,
        )
        for column in (*columns, *self._other_curves().values(), *self.details.values()):
            if column is not None and column.shape != (len(self.sizes),):
                raise ValueError("a curve needs one value of each kind for each cut")

    def _other_curves(self) -> dict[str, Floats]:
        others = {overlay.estimator: overlay.nats for overlay in self.overlays}
        return others if self.control is None else {**others, "control": self.control.nats}

    @property
    def bits(self) -> Floats:
        return self.nats / math.log(2)

    def _heading(self) -> str:
        return f"{super()._heading()}. Law: {self.law.name}"

    def _shown_table(self) -> ShownTable:
        columns = {"size": self.sizes, "nats": self.nats, "low": self.low, "high": self.high, "reliable": self.reliable}
        frame = as_frame(columns)
        return frame.columns, frame.iter_rows()

    def __repr__(self) -> str:
        peak = int(self.nats.argmax())
        dimensions = ", ".join(f"{bound.network} {bound.dimension:,}" for bound in self.bonds)
        if (summary := self.sequence) is not None:
            return self._with_notes(
                f"ScalingCurve({len(self.sizes)} lengths in {summary.n_symbols:,} {summary.unit}, {self.estimator})",
                f"At length {self.sizes[-1]}: {self.nats[-1]:.4g} nats",
                f"Law: {self.law.name}. {self.law.evidence}",
                f"Entropy rate: at most {summary.entropy_rate_nats:.4g} nats a symbol",
            )
        return self._with_notes(
            f"ScalingCurve({len(self.sizes)} {self.cuts} of a {spell_shape(self.shape)} grid, {self.estimator}, "
            f"{self.n_samples:,} samples)",
            f"Peak: {self.nats[peak]:.4g} nats at size {self.sizes[peak]}",
            f"Law: {self.law.name}. {self.law.evidence}",
            *([f"Reach: {self.shells.reach}. {self.shells.verdict}"] if self.shells else []),
            f"Least bond dimension (a bound for encoded data, otherwise a guide): {dimensions}",
        )

    def to_frame(self) -> "pl.DataFrame":
        """A polars frame with a row for each cut."""
        import polars as pl

        columns = {
            "size": self.sizes,
            "volume": self.volumes,
            "boundary": self.boundaries,
            "nats": self.nats,
            "stderr": self.stderr,
            "reliable": self.reliable,
            "exact_nats": self.exact_nats,
            **self.details,
            **{f"{name}_nats": nats for name, nats in self._other_curves().items()},
            "low": self.low,
            "high": self.high,
        }
        return pl.DataFrame({name: values for name, values in columns.items() if values is not None})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the curve with its 95% band, the exact curve where known, and the fitted law."""
        from infocut.scaling._plot import draw_curve

        ax = ax or new_axes()
        draw_curve(self, ax)
        return ax


def _fill_limits(curve: Overlay | ScalingCurve) -> None:
    """A curve without limits of its own has those of a normal error."""
    if curve.low is None and curve.stderr is not None:
        vars(curve).update(low=curve.nats - 1.96 * curve.stderr, high=curve.nats + 1.96 * curve.stderr)


def name_apart(curves: list[Overlay]) -> list[Overlay]:
    """One estimator may come twice, with different settings."""
    names = [curve.estimator for curve in curves]
    counts = [names[: index + 1].count(name) for index, name in enumerate(names)]
    return [replace(c, estimator=f"{c.estimator} {n}") if n > 1 else c for c, n in zip(curves, counts, strict=True)]


def prefixed(place: str, note: Note) -> Note:
    about = ", ".join(map(repr, note.columns))
    return note.changed(cause=": ".join(filter(None, (place, about, note.cause))), columns=(), is_example=False)
