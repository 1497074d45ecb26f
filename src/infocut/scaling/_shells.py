"""How far the MI of a region reaches: I(A; all else) = I(A; shell) + I(A; beyond | shell).

The last term falls with the shell's width w as exp(-w / xi), where xi is the Markov length (Sang and Hsieh, arXiv
2404.07251).
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy

from infocut.data import Bools, Floats, Ints, spell_shape
from infocut.fitting import Question
from infocut.runtime import BLUE, Estimate, InputError, Note, Result, as_frame, new_axes, whole_number

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

WIDTHS = (1, 2, 3, 4, 6, 8)
# A length past this share of the system's is the system's own.
_LONGEST_SHARE = 0.2
# A shell screens A if it can leave at most this share of the MI. No value is trusted to better than the second.
_SCREENED_SHARE, _LEAST_RELATIVE_ERROR = 0.15, 0.05


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Shells(Result):
    """The MI between a region A and what lies beyond a shell round it, given that shell.

    Attributes
    ----------
    widths : int array
        A site's distance from A is the most that it differs along any axis. Width 0 is the plain MI of the cut.
    nats, low, high : float arrays
        The values, and their 95% limits.
    reliable : bool array
    markov_length, markov_low, markov_high : float or None
        The distance over which the values fall e-fold, and its limits. It is 0 where one layer of sites screens A.
    reach : {"short", "long", "unknown"}
        Whether that distance is under a fifth of the system.
    verdict : str
        The length in words, or why there is none.
    region : bool array
        A, with the grid's shape.
    notes : tuple of str
    """

    widths: Ints
    nats: Floats
    low: Floats
    high: Floats
    reliable: Bools
    markov_length: float | None
    markov_low: float | None
    markov_high: float | None
    reach: str = "unknown"
    verdict: str
    region: Bools
    n_samples: int
    notes: tuple[Note, ...]
    settings: Mapping[str, Any]

    def __post_init__(self) -> None:
        super().__post_init__()
        if (
            not len(self.widths)
            or len({own.shape for own in (self.widths, self.nats, self.low, self.high, self.reliable)}) > 1
        ):
            raise ValueError("shells need one value of each kind for each width")

    @property
    def shares(self) -> Floats:
        """The share of the cut's MI that each shell carries, or NaN if the cut has none."""
        return self._carried(self.nats)

    def _carried(self, left: Floats) -> Floats:
        shares = (1 - left / self.nats[0]).clip(0, 1) if self.low[0] > 0 else np.full(len(left), np.nan)
        return np.where(self.widths > 0, shares, 0)

    def to_frame(self) -> "pl.DataFrame":
        """A polars frame with a row for each width."""
        values = {"width": self.widths, "nats": self.nats, "low": self.low, "high": self.high}
        shares = {"share": self.shares, "share_low": self._carried(self.high), "share_high": self._carried(self.low)}
        return as_frame(values | shares | {"reliable": self.reliable})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw what each shell leaves, with its limits. Hollow marks are not reliable."""
        ax = ax or new_axes()
        ax.fill_between(self.widths, self.low, self.high, color=BLUE, alpha=0.2, linewidth=0)
        ax.plot(self.widths, self.nats, "o-", color=BLUE, markersize=4)
        ax.plot(self.widths[~self.reliable], self.nats[~self.reliable], "o", color=BLUE, markerfacecolor="white")
        ax.axhline(0, color="#777777", linewidth=0.6)
        ax.set(xlabel="Width of the shell (sites)", ylabel="MI beyond the shell, given it (nats)")
        ax.locator_params("x", integer=True)
        ax.spines[["top", "right"]].set_visible(False)
        return ax

    def _heading(self) -> str:
        return self.verdict

    def __repr__(self) -> str:
        values = ", ".join(f"{width}: {nats:z.3g}" for width, nats in zip(self.widths, self.nats, strict=True))
        head = f"Shells({self.region.sum():,} sites of a {spell_shape(self.region.shape)} grid)"
        return self._with_notes(head, f"Nats left at each width: {values}", self.verdict)


@dataclass(frozen=True)
class Surroundings:
    """Each site's distance from a region."""

    distances: Ints

    @classmethod
    def of(cls, region: Bools, periodic: Sequence[bool] | None) -> "Surroundings":
        margins = [
            length // 2 * wraps for length, wraps in zip(region.shape, periodic or [False] * region.ndim, strict=True)
        ]
        wrapped = np.pad(region, [(margin, margin) for margin in margins], "wrap")
        distances = scipy.ndimage.distance_transform_cdt(~wrapped, "chessboard")
        return cls(distances[tuple(map(slice, margins, np.add(margins, region.shape)))])

    @property
    def farthest(self) -> int:
        return int(self.distances.max())

    def fitting(self, widths: Iterable[int]) -> list[int]:
        """Those that stop about halfway to the farthest site, since the edge ends any MI."""
        return [width for width in widths if width <= (self.farthest + 1) // 2 and width < self.farthest]

    def shells(
        self, widths: Iterable[int], n_features: int, ask: Callable[[Question], Estimate], settings: Mapping[str, Any]
    ) -> Shells:
        listed = np.array(sorted({0, *(whole_number(width, "Each width", minimum=0) for width in widths)}))
        if listed[-1] >= self.farthest:
            raise InputError(
                f"A shell of width {listed[-1]} leaves no site beyond it. The widest that does is {self.farthest - 1}."
            )
        # A site's channels go together.
        distances = self.distances.repeat(n_features // self.distances.size)
        inner = distances == 0
        givens = (~inner & (distances <= width) for width in listed)
        estimates = [ask(Question(inner[None], ~given, given)) for given in givens]
        nats, low, high = np.array([(each.nats, each.low, each.high) for each in estimates], float).T
        reliable = np.array([each.reliable for each in estimates])
        # Round a large region, the room that is left is the system.
        span = min(max(self.distances.shape), 2 * self.farthest)
        reach = _reach(listed, nats, low, high, reliable, _LONGEST_SHARE * span)
        return Shells(
            widths=listed,
            nats=nats,
            low=low,
            high=high,
            reliable=reliable,
            **reach._asdict(),
            region=self.distances == 0,
            n_samples=estimates[0].n_samples,
            notes=tuple({note.kind or note: note for each in estimates[::-1] for note in each.notes}.values()),
            settings=settings,
        )


class _Reach(NamedTuple):
    reach: str
    verdict: str
    markov_length: float | None = None
    markov_low: float | None = None
    markov_high: float | None = None


def _reach(widths: Ints, nats: Floats, low: Floats, high: Floats, reliable: Bools, longest: float) -> _Reach:
    """A line is fitted to the logs of the values that stand clear of 0."""
    if len(widths) < 2 or not reliable[:2].all():
        return _Reach("unknown", "No Markov length is named: there is no reliable value beyond the cut's own.")
    if low[0] <= 0:
        return _Reach("unknown", "No Markov length is named: the cut's MI does not stand clear of 0.")
    n_clear = int(np.logical_and.accumulate(reliable & (low > 0)).sum())
    if n_clear == 1:
        left = max(high[1] / low[0], 1e-12)
        most = -widths[1] / math.log(left) if left < 1 else math.inf
        if left <= _SCREENED_SHARE:
            verdict = f"A shell of width {widths[1]} screens the region: the Markov length is under {most:.2g}."
            return _Reach("short", verdict, 0.0, 0.0, most)
        if most <= longest:
            return _Reach("short", f"No Markov length is named: the limits show only that it is under {most:.2g}.")
        return _Reach("unknown", "No Markov length is named: the limits are too wide to show how the MI falls.")
    # The cut itself also holds what only nearest neighbours share.
    used = slice(int(n_clear > 3), n_clear)
    errors = np.hypot((high - low)[used] / (4 * nats[used]), _LEAST_RELATIVE_ERROR)
    pulls = -np.polyfit(widths[used], np.eye(len(errors)), 1, w=1 / errors)[0]
    steepest, flattest = (np.where(pulls > 0, *ends) for ends in ((high[used], low[used]), (low[used], high[used])))
    rates = [float(pulls @ np.log(own)) for own in (nats[used], steepest, flattest)]
    length, least, most = (1 / rate if rate > 0 else math.inf for rate in rates)
    if length > longest:
        verdict = "No Markov length is named: the MI reaches over a fifth of the system, whose size then limits it."
        return _Reach("long", verdict)
    limits = f"{least:.2g} to {most:.2g}" if math.isfinite(most) else f"{least:.2g} or more"
    return _Reach("short", f"The Markov length is {length:.3g} sites ({limits}).", length, least, most)
