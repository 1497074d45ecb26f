"""One measured value."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any

from infocut.runtime.errors import InputError
from infocut.runtime.notes import Note
from infocut.runtime.saving import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Result):
    """An estimate of mutual information or entropy.

    Attributes
    ----------
    nats : float
        The value. It may be negative by chance, and is not clipped.
    stderr : float or None
        Its standard error in nats, or None when that is unknown.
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

    @property
    def bits(self) -> float:
        return self.nats / math.log(2)

    def interval(self, confidence: float = 0.95) -> tuple[float, float] | None:
        """A normal interval in nats, or None when the error is unknown or the estimate is not reliable."""
        if not 0 < confidence < 1:
            raise InputError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence!r}.")
        if self.stderr is None or not self.reliable:
            return None
        margin = NormalDist().inv_cdf((1 + confidence) / 2) * self.stderr
        return self.nats - margin, self.nats + margin

    def _noting(self, *notes: Note) -> "Estimate":
        """With more notes, of which a failure makes it unreliable."""
        has_failed = any(note.severity == "failure" for note in notes)
        return replace(self, notes=(*self.notes, *notes), reliable=self.reliable and not has_failed)

    def __repr__(self) -> str:
        error = "" if self.stderr is None else f" +/- {self.stderr:.2g}"
        return self._with_notes(f"Estimate({self.nats:.4g}{error} nats, {self.estimator}, {self.n_samples:,} samples)")
