"""What ranking, selection and the matrix return."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from infocut.data import Floats, Ints
from infocut.runtime import BLUE, Note, Result, as_frame, new_axes, printable

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

_MOST_SHOWN, _MOST_DRAWN = 10, 30
# By the kind of note.
_FLAGS = {
    "gives-away": "gives target away",
    "follows-target": "follows from target",
    "gaps-give-away": "gaps give target away",
    "gaps-tell": "gaps tell",
    "few-rows": "few rows",
    "mostly-missing": "mostly gaps",
    "copy": "copy",
    "trend": "trend",
    "row-number": "ID",
    "id": "ID",
}


def _leaders(names: tuple[str, ...], values: Floats) -> list[str]:
    lines = [f"{value:8.4f}  {name!r}" for name, value in zip(names[:_MOST_SHOWN], values, strict=False)]
    return [*lines, f"and {len(names) - _MOST_SHOWN:,} more"] if len(names) > _MOST_SHOWN else lines


def _bars(ax: "Axes | None", names: tuple[str, ...], values: Floats, errors: Floats | None, label: str) -> "Axes":
    ax, shown = ax or new_axes(), min(len(names), _MOST_DRAWN)
    margins = None if errors is None else np.nan_to_num(1.96 * errors[:shown], posinf=0)
    ax.barh(range(shown), values[:shown], xerr=margins, color=BLUE)
    ax.set_yticks(range(shown), list(map(printable, names[:shown])), parse_math=False)
    ax.set(xlabel=label, ylim=(shown - 0.4, -0.6))
    return ax


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MIMatrix(Result):
    """MI in nats between every two of the columns `names`.

    Keeping the pairs whose `qvalues` are at most 0.05 holds false discoveries to 5%. Those are None in a matrix saved
    by release 0.1.0. The diagonal is a column's entropy in bins, or the most that it shares if that is more.
    """

    names: tuple[str, ...]
    nats: Floats
    qvalues: Floats | None = None
    estimator: str
    notes: tuple[Note, ...]

    def __repr__(self) -> str:
        return self._with_notes(f"MIMatrix({len(self.names):,} columns)")

    def to_frame(self) -> "pl.DataFrame":
        """A polars frame with a row for each pair of different columns."""
        first, second = np.triu_indices(len(self.names), 1)
        names = np.array(self.names)
        pairs = {"first": names[first], "second": names[second], "nats": self.nats[first, second]}
        return as_frame(pairs | {"qvalue": None if self.qvalues is None else self.qvalues[first, second]})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a heat map. The diagonal, which would wash out the rest, is left blank."""
        ax = ax or new_axes()
        image = ax.imshow(np.where(np.eye(len(self.names)), np.nan, self.nats), cmap="Blues", vmin=0)
        if len(self.names) <= 2 * _MOST_DRAWN:
            ax.set_xticks(range(len(self.names)), list(map(printable, self.names)), rotation=90, parse_math=False)
            ax.set_yticks(range(len(self.names)), list(map(printable, self.names)), parse_math=False)
        ax.figure.colorbar(image, ax=ax, label="Mutual information (nats)")
        return ax


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(Result):
    """Columns by their MI with a target, best first.

    Attributes
    ----------
    names : tuple of str
    columns : int array
        Their positions in X.
    nats, stderr : float arrays
        Scores near 0 may be negative. The error is infinite for a column that could not be measured.
    correlation : float array
        Pearson's, with nothing given. It is NaN for more than two text labels, and for a constant.
    n_samples : int array
        The rows used for each column.
    estimators : tuple of str
    pvalues, qvalues : float arrays or None
        Keeping the columns with q <= 0.05 holds the false-discovery rate to 5%.
    shares : float array or None
        Each score over the target's entropy. A continuous target has none, so there it is 1 - exp(-2 nats), the
        R squared of a Gaussian with that MI. None in a ranking saved by release 0.1.0.
    target : str
    matrix : MIMatrix or None
        The best columns against each other, when the command line was asked for it.
    notes : tuple of str
    settings : mapping
    """

    names: tuple[str, ...]
    columns: Ints
    nats: Floats
    stderr: Floats
    correlation: Floats
    n_samples: Ints
    estimators: tuple[str, ...]
    pvalues: Floats | None
    qvalues: Floats | None
    shares: Floats | None = None
    target: str
    matrix: MIMatrix | None = None
    notes: tuple[Note, ...]
    settings: Mapping[str, Any]

    @property
    def bits(self) -> Floats:
        return self.nats / math.log(2)

    @property
    def flags(self) -> tuple[str, ...]:
        """For each column, a few words on why to distrust it, or an empty string. The notes say more."""
        words: dict[str, list[str]] = {}
        for note in self.notes:
            for name in note.columns if note.kind in _FLAGS else ():
                words.setdefault(name, []).append(_FLAGS[note.kind])
        return tuple(", ".join(words.get(name, ())) for name in self.names)

    def __repr__(self) -> str:
        head = f"Ranking({len(self.names):,} columns by nats shared with {self.target!r})"
        return self._with_notes(head, *_leaders(self.names, self.nats))

    def to_frame(self) -> "pl.DataFrame":
        """A polars frame with a row for each column."""
        columns = {"name": self.names, "nats": self.nats, "stderr": self.stderr, "correlation": self.correlation}
        tests = {"pvalue": self.pvalues, "qvalue": self.qvalues}
        rest = {"n_samples": self.n_samples, "estimator": self.estimators, "share": self.shares, "flags": self.flags}
        return as_frame(columns | tests | rest)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the best 30 as bars, with 95% intervals."""
        return _bars(ax, self.names, self.nats, self.stderr, "Mutual information with the target (nats)")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Selection(Result):
    """Columns in the order in which they were chosen.

    Attributes
    ----------
    names : tuple of str
    columns : int array
        Their positions in X.
    relevance_nats : float array
        Each one's MI with the target, in a few bins.
    redundancy_nats : float array
        For mRMR, its mean MI with those chosen before. For the other criteria, the relevance less the score, which is
        negative where columns say more together than apart.
    scores : float array
        The criterion at its step: in nats, or a ratio for "mrmr-quotient" after the first step.
    criterion, estimator, target : str
    n_samples : int
    notes : tuple of str
    settings : mapping
    """

    names: tuple[str, ...]
    columns: Ints
    relevance_nats: Floats
    redundancy_nats: Floats
    scores: Floats
    criterion: str
    estimator: str
    target: str
    n_samples: int
    notes: tuple[Note, ...]
    settings: Mapping[str, Any]

    def __repr__(self) -> str:
        head = f"Selection({len(self.names):,} columns for {self.target!r}, by their {self.criterion} scores)"
        return self._with_notes(head, *_leaders(self.names, self.scores))

    def to_frame(self) -> "pl.DataFrame":
        """A polars frame with a row for each step."""
        terms = {"relevance_nats": self.relevance_nats, "redundancy_nats": self.redundancy_nats, "score": self.scores}
        return as_frame({"name": self.names, **terms})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the first 30 steps' scores as bars."""
        return _bars(ax, self.names, self.scores, None, f"Score by {self.criterion}")
