"""One measured value."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any

from infocut.runtime.errors import InputError
from infocut.runtime.notes import Note, failure
from infocut.runtime.saving import Result

Z_95 = 1.96
CEILING_NOTE = failure(
    "ceiling",
    "The estimate is at its ceiling: x and y are so closely tied that it shows only the number of samples or the "
    "estimator's resolution. The true MI is higher, and may be infinite.",
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Result):
    """An estimate of mutual information or entropy.

    Attributes
    ----------
    nats : float
        The value. It may be negative by chance, and is not clipped.
    stderr : float or None
        Its standard error in nats, or None when that is unknown.
    low, high : float or None
        The 95% limits. Those from a fitted density may be lopsided, and `stderr` is then their distance over 3.92.
    n_samples : int
    estimator : str
        The name of the estimator that made it.
    notes : tuple of str
        When to distrust the number, and what to do instead, the gravest first. Each also has a `kind`, a `severity`
        ("failure", "warning" or "remark"), a `remedy` and a `command_line_remedy`.
    reliable : bool
        False when the estimator is known to have failed here, by more than `stderr` shows.
    details : mapping of str to float
        Other values from the same fit, such as the classifier's ``direct_nats`` and ``dv_nats``.
    settings : mapping
        From the command line: the file, the columns and the command.
    """

    nats: float
    stderr: float | None
    n_samples: int
    estimator: str
    notes: tuple[Note, ...] = ()
    reliable: bool = True
    details: Mapping[str, float] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    # For a report: the labels of a few bins of x and of y, and how many rows each pair of them holds.
    _counts: Mapping[str, Any] | None = None
    # In a family of cuts, what each batch of samples adds to the error. It shows how the cuts' errors go together.
    _batch_errors: tuple[float, ...] = ()
    # The limits lie 1 - skew and 1 + skew times as far from the value as a normal error's would.
    _skew: float = 0.0
    # What chance is known to add to the value.
    _bias: float = 0.0
    # The model behind the value, if there is one.
    _model: str = ""
    _held_out_nll: float | None = None

    @property
    def low(self) -> float | None:
        return self._limit(-Z_95)

    @property
    def high(self) -> float | None:
        return self._limit(Z_95)

    def _limit(self, z: float) -> Any:
        return None if self.stderr is None else self.nats + (z + abs(z) * self._skew) * self.stderr

    @property
    def bits(self) -> float:
        return self.nats / math.log(2)

    def interval(self, confidence: float = 0.95) -> tuple[float, float] | None:
        """The limits in nats, or None when the error is unknown or the estimate is not reliable."""
        if not 0 < confidence < 1:
            raise InputError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence!r}.")
        if self.stderr is None or not self.reliable:
            return None
        z = NormalDist().inv_cdf((1 + confidence) / 2)
        return self._limit(-z), self._limit(z)

    def _widened(self, factor: float) -> "Estimate":
        return replace(self, stderr=self.stderr and factor * self.stderr)

    def _noting(self, *notes: Note) -> "Estimate":
        """With more notes, of which a failure makes it unreliable."""
        has_failed = any(note.severity == "failure" for note in notes)
        return replace(self, notes=(*self.notes, *notes), reliable=self.reliable and not has_failed)

    def __repr__(self) -> str:
        error = "" if self.stderr is None else f" +/- {self.stderr:.2g}"
        return self._with_notes(f"Estimate({self.nats:.4g}{error} nats, {self.estimator}, {self.n_samples:,} samples)")
