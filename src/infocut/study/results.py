"""What `infocut reproduce` saves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from infocut.data import Bools, Floats, Ints
from infocut.runtime import Note, Result, ShownTable


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run(Result):
    """One method on one subject."""

    subject: str
    method: str
    n_samples: int
    n_repeats: int
    sizes: Ints
    nats: Floats
    # The standard deviation of the repeats, as the paper draws it; for one fit, the standard error.
    spread: Floats
    reliable: Bools
    law: str
    seconds: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Subject(Result):
    """A field or an image set."""

    name: str
    examples: Floats
    # Of each pixel with the centre one.
    covariance: Floats
    # A field's, at the paper's sizes.
    exact_nats: Floats | None = None
    # Draws from the Gaussian fitted to an image set.
    fitted_examples: Floats | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reproduction(Result):
    """The paper's study, run again. `infocut.report.write_report` draws it."""

    subjects: tuple[Subject, ...]
    runs: tuple[Run, ...]
    notes: tuple[Note, ...]
    settings: Mapping[str, Any]

    def __repr__(self) -> str:
        return f"Reproduction({len(self.runs)} scans of {', '.join(each.name for each in self.subjects)})"

    def _shown_table(self) -> ShownTable:
        return ("Data", "Method", "Peak (nats)"), ((run.subject, run.method, run.nats.max()) for run in self.runs)
