"""What `infocut.lag_graph` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from infocut.data import Floats
from infocut.runtime import BLUE, Note, Record, Result, as_frame, new_axes, printable

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

_MOST_SHOWN, _MOST_DRAWN = 10, 60
_BEND = 0.15


@dataclass(frozen=True, eq=False, kw_only=True)
class Link(Record):
    """The test of whether `source`, `lag` steps before, says more of `target`. At lag 0 it has no direction."""

    source: str
    target: str
    lag: int
    nats: float
    pvalue: float
    qvalue: float
    n_samples: int


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LagGraph(Result):
    """The direct links among some series, the strongest first.

    Attributes
    ----------
    links : tuple of (source, target, lag)
        Those with a q-value of at most `alpha`, a series' links with its own past among them.
    nats, qvalues : float arrays
        For each link. The MI is given the other causes, and is that of Gaussians with the same partial correlations.
    same_step : tuple of (name, name)
        Pairs that go together within one step, beyond their causes. Timing gives those no direction.
    tested : tuple
        Every link that was tested, with its `source`, `target`, `lag`, `nats`, `pvalue`, `qvalue` and `n_samples`.
    names : tuple of str
    alpha : float
    notes : tuple of str
    settings : mapping
    """

    links: tuple[tuple[str, str, int], ...]
    nats: Floats
    qvalues: Floats
    same_step: tuple[tuple[str, str], ...]
    names: tuple[str, ...]
    tested: tuple[Link, ...]
    alpha: float
    notes: tuple[Note, ...]
    settings: Mapping[str, Any]

    @property
    def _found(self) -> list[Link]:
        return [link for link in self.tested if link.qvalue <= self.alpha]

    @classmethod
    def _of(cls, tested: list[Link], alpha: float, **rest: Any) -> "LagGraph":
        tested = sorted(tested, key=lambda link: -link.nats)
        lagged = [link for link in tested if link.qvalue <= alpha and link.lag]
        return cls(
            links=tuple((link.source, link.target, link.lag) for link in lagged),
            nats=np.array([link.nats for link in lagged], np.float64),
            qvalues=np.array([link.qvalue for link in lagged], np.float64),
            same_step=tuple((link.source, link.target) for link in tested if link.qvalue <= alpha and not link.lag),
            tested=tuple(tested),
            alpha=alpha,
            **rest,
        )

    def __repr__(self) -> str:
        between = [link for link in self._found if link.lag and link.source != link.target]
        lines = [f"{each.nats:8.4f}  {each.source!r} to {each.target!r} at lag {each.lag}" for each in between]
        more = [f"and {len(lines) - _MOST_SHOWN:,} more"] * (len(lines) > _MOST_SHOWN)
        head = f"LagGraph({len(self.names):,} series, {len(between):,} links between them)"
        return self._with_notes(head, *lines[:_MOST_SHOWN], *more)

    def to_frame(self) -> "pl.DataFrame":
        """A polars frame with a row for each link that was found. Those within one step have lag 0."""
        every = as_frame({own.name: [getattr(link, own.name) for link in self.tested] for own in fields(Link)})
        return every.filter(every["qvalue"] <= self.alpha)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the 60 strongest links between series as arrows with their lags, and those within a step as dashes."""
        ax = ax or new_axes()
        edges: dict[tuple[str, str, bool], list[Link]] = {}
        for link in [link for link in self._found if link.source != link.target][:_MOST_DRAWN]:
            edges.setdefault((link.source, link.target, link.lag > 0), []).append(link)
        linked = {name for edge in edges for name in edge[:2]}
        names = [name for name in self.names if name in linked or len(self.names) <= 2 * _MOST_SHOWN]
        places = dict(zip(names, 1j * np.exp(-2j * np.pi * np.arange(len(names)) / max(len(names), 1)), strict=True))
        strongest = max((own[0].nats for own in edges.values()), default=0)
        for (source, target, _), own in edges.items():
            _draw_edge(ax, places[source], places[target], own, np.sqrt(max(own[0].nats, 0) / max(strongest, 1e-9)))
        for name, place in places.items():
            ax.plot(place.real, place.imag, "o", color="0.25", markersize=9)
            side = "center" if abs(place.real) < 0.05 else "left" if place.real > 0 else "right"
            ax.text(1.12 * place.real, 1.12 * place.imag, printable(name)[:24], ha=side, va="center", parse_math=False)
        ax.set(xlim=(-1.7, 1.7), ylim=(-1.25, 1.25), aspect="equal")
        ax.set_axis_off()
        return ax


def _draw_edge(ax: "Axes", start: complex, end: complex, links: list[Link], strength: float) -> None:
    style = {"linewidth": 0.8 + 2.7 * strength, "shrinkA": 8, "shrinkB": 8}
    if links[0].lag:
        arrow = {"arrowstyle": "-|>", "color": BLUE, "connectionstyle": f"arc3,rad={_BEND}", "mutation_scale": 16}
        middle = (start + end) / 2 - 0.5j * _BEND * (end - start)
        label = ", ".join(map(str, sorted(link.lag for link in links[:4]))) + ", ..." * (len(links) > 4)
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        ax.text(middle.real, middle.imag, label, ha="center", va="center", color=BLUE, bbox=box, zorder=4)
    else:
        arrow = {"arrowstyle": "-", "color": "0.6", "linestyle": "--"}
    ax.annotate("", (end.real, end.imag), (start.real, start.imag), arrowprops=style | arrow)
