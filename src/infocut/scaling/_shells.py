"""How far the MI of a region reaches: I(A; all else) = I(A; shell) + I(A; beyond | shell).

The last term falls with the shell's width w as exp(-w / xi), where xi is the Markov length (Sang and Hsieh, arXiv
2404.07251).
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from infocut.data import Bools, Floats, Ints, spell_shape
from infocut.runtime import BLUE, Estimate, InputError, Note, Result, as_frame, new_axes, whole_number

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

_WIDTHS = (0, 1, 2, 3, 4, 6, 8)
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

    @classmethod
    def _of(cls, widths: list[int], estimates: Sequence[Estimate], region: Bools, settings: dict[str, Any]) -> "Shells":
        """The widths rise from 0."""
        nats, low, high = np.array([(each.nats, each.low, each.high) for each in estimates], float).T
        reliable = np.array([each.reliable for each in estimates])
        limits, verdict = _markov_length(np.array(widths), nats, low, high, reliable, max(region.shape))
        length, least, most = limits or (None, None, None)
        return cls(
            widths=np.array(widths),
            nats=nats,
            low=low,
            high=high,
            reliable=reliable,
            markov_length=length,
            markov_low=least,
            markov_high=most,
            verdict=verdict,
            region=region,
            n_samples=estimates[0].n_samples,
            notes=tuple({note.kind or note: note for each in estimates[::-1] for note in each.notes}.values()),
            settings=settings,
        )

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


def shells_of(region: Bools, periodic: Sequence[bool], widths: Iterable[int] | None) -> dict[int, Bools]:
    """Each width's shell, from 0. By default they stop halfway to the farthest site, since the edge ends any MI."""
    modes = ["wrap" if flag else "constant" for flag in periodic or [False] * region.ndim]
    distances, reached = np.zeros(region.shape, int), region
    while not reached.all():
        distances += ~reached
        reached = scipy.ndimage.maximum_filter(reached, 3, mode=modes)
    farthest = int(distances.max())
    if widths is None:
        widths = [width for width in _WIDTHS if width <= max(farthest // 2, min(2, farthest - 1))]
    listed = sorted({0, *(whole_number(width, "Each width", minimum=0) for width in widths)})
    if listed[-1] >= farthest:
        raise InputError(
            f"A shell of width {listed[-1]} leaves no site beyond it. The widest that does is {farthest - 1}."
        )
    return {width: (distances > 0) & (distances <= width) for width in listed}


def _markov_length(
    widths: Ints, nats: Floats, low: Floats, high: Floats, reliable: Bools, span: int
) -> tuple[tuple[float, float, float] | None, str]:
    """With its limits, and in words. A line is fitted to the logs of the values that stand clear of 0."""
    if len(widths) < 2 or not reliable[:2].all():
        return None, "No Markov length is named: there is no reliable value beyond the cut's own."
    if low[0] <= 0:
        return None, "No Markov length is named: the cut's MI does not stand clear of 0."
    n_clear = int(np.logical_and.accumulate(reliable & (low > 0)).sum())
    if n_clear == 1:
        if high[1] > _SCREENED_SHARE * low[0]:
            return None, "No Markov length is named: the limits are too wide to show how the MI falls."
        most = widths[1] / math.log(low[0] / max(high[1], 1e-12))
        return (
            0.0,
            0.0,
            most,
        ), f"A shell of width {widths[1]} screens the region: the Markov length is under {most:.2g}."
    # The cut itself also holds what only nearest neighbours share.
    used = slice(int(n_clear > 3), n_clear)
    errors = np.hypot((high - low)[used] / (4 * nats[used]), _LEAST_RELATIVE_ERROR)
    pulls = -np.polyfit(widths[used], np.eye(len(errors)), 1, w=1 / errors)[0]
    steepest, flattest = (np.where(pulls > 0, *ends) for ends in ((high[used], low[used]), (low[used], high[used])))
    rates = [float(pulls @ np.log(own)) for own in (nats[used], steepest, flattest)]
    length, least, most = (1 / rate if rate > 0 else math.inf for rate in rates)
    if length > _LONGEST_SHARE * span:
        return None, "No Markov length is named: the MI reaches over a fifth of the system, whose size then limits it."
    return (length, least, most), f"The Markov length is {length:.3g} sites ({least:.2g} to {most:.2g})."
