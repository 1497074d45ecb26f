"""`infocut.transfer_entropy`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from infocut.data import (
    Floats,
    Ints,
    Observations,
    persistence,
)
from infocut.estimators import Estimator, find_estimator
from infocut.measures._auto import Auto
from infocut.measures._information import run
from infocut.measures._moments import moment_test
from infocut.measures._windows import Series
from infocut.runtime import (
    BLUE,
    VERSION,
    Estimate,
    InputError,
    Note,
    Result,
    Seed,
    as_frame,
    as_seed,
    new_axes,
    progress_bar,
    warning,
    whole_number,
)

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

MOST_LAGS = 1000
_TREND_NOTE = warning(
    "trend",
    "Both series have a trend, or wander like a random walk, so the p-values are rough.",
    "Try their differences.",
)
_HISTORY_NOTE = warning(
    "short-history",
    "The target's earlier past says more of it than its last values do. A source that merely echoes that past, or "
    "shares its cycle, then looks like a cause.",
    "Raise history.",
    "Raise --history.",
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TransferEntropy(Result):
    """What a source's past says of a target's next value, beyond the target's own past.

    Attributes
    ----------
    lags : int array
    nats, stderr : float arrays
        At each lag. The error is NaN where the estimator gives none.
    pvalues : float array
        Each allows for the search over all the lags, so the least is the p-value of the whole search.
    source, target, estimator : str
    history, n_samples : int
    reliable : bool
    notes : tuple of str
    settings : mapping
    """

    lags: Ints
    nats: Floats
    stderr: Floats
    pvalues: Floats
    source: str
    target: str
    estimator: str
    history: int
    n_samples: int
    reliable: bool
    notes: tuple[Note, ...]
    settings: Mapping[str, Any]

    @property
    def bits(self) -> Floats:
        return self.nats / math.log(2)

    @property
    def best_lag(self) -> int:
        """The lag with the most nats, among those that are significant at 5% if any is."""
        return int(self.lags[np.lexsort([self.nats, self.pvalues <= 0.05])[-1]])

    def __repr__(self) -> str:
        best = self.lags.tolist().index(self.best_lag)
        return self._with_notes(
            f"TransferEntropy({self.source!r} to {self.target!r}: {self.nats[best]:.4g} +/- {self.stderr[best]:.2g} "
            f"nats at lag {self.best_lag}, p = {self.pvalues[best]:.3g}, {self.estimator}, {self.n_samples:,} steps)"
        )

    def to_frame(self) -> "pl.DataFrame":
        """A polars frame with a row for each lag."""
        return as_frame({"lag": self.lags, "nats": self.nats, "stderr": self.stderr, "pvalue": self.pvalues})

    def plot(self, ax: "Axes | None" = None, *, color: str = BLUE) -> "Axes":
        """Draw each lag with its 95% interval. A filled point is significant at 5%."""
        ax, is_clear = ax or new_axes(), self.pvalues <= 0.05
        margins = 1.96 * np.nan_to_num(self.stderr)
        ax.axhline(0, color="0.7", linewidth=0.8)
        ax.errorbar(self.lags, self.nats, margins, fmt="o-", color=color, mfc="white", linewidth=1.2)
        ax.plot(self.lags[is_clear], self.nats[is_clear], "o", color=color, zorder=3)
        ax.set(xlabel="Lag (steps)", ylabel="Transfer entropy (nats)")
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        return ax


def transfer_entropy(
    source: Any,
    target: Any,
    *,
    lags: int | Sequence[int] = 1,
    history: int = 1,
    given: Any = None,
    groups: Any = None,
    estimator: str | Estimator = "auto",
    discrete: Any = "auto",
    method: Literal["block", "shift"] = "block",
    n_resamples: int = 999,
    rng: Seed = 0,
) -> TransferEntropy:
    """Estimate I(target now; source `lag` steps ago | the target's last `history` values) (Schreiber, 2000).

    Parameters
    ----------
    source, target : array, list, series or data frame
        One row for each time step, evenly spaced, the earliest first. Mark a missing step with NaN.
    lags : int or list of int
        A number searches every lag from 1 up to it.
    history : int
    given : optional
        Other series, such as a common cause. Their present and their last ``max(lags) + history`` values are given.
    groups : array, optional
        For several series in one table: which each row belongs to. No lag reaches across two.
    estimator : str or estimator
        One serves all lags. "auto" chooses it at the lag that stands out most.
    discrete : "auto", bool, or a tuple with one for each of source, target and given
    method, n_resamples
        As in `independence_test`.
    rng : int, Generator or None

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    >>> flow = transfer_entropy(x, np.roll(x, 2) + noise, lags=3)
    >>> flow.best_lag, float(flow.pvalues.min())
    (2, 0.001)
    """
    chosen, seed = find_estimator(estimator, auto=Auto()), as_seed(rng)
    searched, history, n_resamples = (
        searched_lags(lags),
        whole_number(history, "history"),
        whole_number(n_resamples, "n_resamples"),
    )
    if method not in ("block", "shift"):
        raise InputError(f"method must be 'block' or 'shift', not {method!r}.")
    series = Series.read({"source": source, "target": target, "given": given}, groups, discrete)
    observed = series.windows(searched, history)
    test = moment_test(
        observed,
        n_resamples,
        seed,
        method=method if observed.groups is None else "permutation",
        n_searched=len(searched),
    )
    at_lags = [replace(observed, x=part, notes=()) for part in observed.x.split(len(searched))]
    estimates = _estimates(chosen, at_lags, int(test.strengths.argmax()), seed)
    best = max(estimates, key=lambda each: each.nats)
    # The rows are a series by design, and a shared trend has its own note.
    notes = [note for note in best.notes if note.kind not in ("serial", "row-order")]
    if min(persistence(at_lags[0].x), persistence(observed.y)) > 1 - 12 / len(observed) and observed.groups is None:
        notes.append(_TREND_NOTE)
    if test.pvalues.min() <= 0.05 and _remembers_more(series, history, int(searched.max()), seed):
        notes.append(_HISTORY_NOTE)
    return TransferEntropy(
        lags=searched,
        nats=np.array([each.nats for each in estimates]),
        stderr=np.array([math.nan if each.stderr is None else each.stderr for each in estimates]),
        pvalues=test.pvalues,
        source=_name(source, "source"),
        target=_name(target, "target"),
        estimator=best.estimator,
        history=history,
        n_samples=len(observed),
        reliable=best.reliable,
        notes=(*observed.notes, *test.notes, *notes),
        settings={"method": method, "n_resamples": n_resamples, "rng": seed, "version": VERSION},
    )


def _name(series: Any, role: str) -> str:
    return role if getattr(series, "name", None) in (None, "") else str(series.name)


def searched_lags(lags: Any) -> Ints:
    if isinstance(lags, str) or not (isinstance(lags, Integral) or np.iterable(lags)):
        raise InputError(f"lags must be a whole number or a list of them, not {lags!r}.")
    listed = range(1, whole_number(lags, "lags") + 1) if isinstance(lags, Integral) else list(lags)
    if not 0 < len(listed) <= MOST_LAGS:
        raise InputError(f"From 1 to {MOST_LAGS:,} lags can be searched, not {len(listed):,}.")
    return np.array(sorted({min(whole_number(lag, "A lag"), 2**40) for lag in listed}), np.int64)


def _estimates(chosen: Any, at_lags: list[Observations], strongest: int, seed: int) -> list[Estimate]:
    """A change of estimator between lags would look like a change in the flow."""
    if isinstance(chosen, Auto):
        first = run(chosen, at_lags[strongest], seed)
        if len(at_lags) == 1:
            return [first]
        chosen = Auto(first.estimator)
    estimates = []
    with progress_bar("Measuring lags", len(at_lags)) as advance:
        for observed in at_lags:
            estimates.append(run(chosen, observed, seed))
            advance(1)
    return estimates


def _remembers_more(series: Series, history: int, longest_lag: int, seed: int) -> bool:
    """Whether the target's earlier past still matters once the source's is known."""
    earlier = series.earlier_past(history, min(longest_lag, 10))
    return earlier is not None and moment_test(earlier, 199, seed, method="block").pvalues[0] <= 0.005
