"""A `Comparison` on a matplotlib axis. Its module imports this one."""

from dataclasses import replace
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from infocut.data import Bools, Floats
from infocut.runtime import BLUE, InputError
from infocut.scaling._plot import SIZE_LABELS, as_text, draw_band

_TITLES = {
    "half": "MI between the halves (nats)",
    "boundary": "Boundary coefficient (nats a bond)",
    "logarithm": "Logarithmic term (nats)",
    "constant": "Constant (nats)",
    "reach": "MI beyond a shell, given it (nats)",
    "markov_length": "Markov length (sites)",
}
_MOST_NAMED, _MOST_BANDS = 16, 12
_GREY = "#777777"
_WIDTH_COLOURS = (BLUE, "#f5821f", "#2a9d6f")


def draw_curves(comparison: Any, ax: Axes) -> None:
    values, n_curves = comparison.values, len(comparison.curves)
    order = np.arange(n_curves) if values is None else np.argsort(values)
    is_graded = values is not None or n_curves > 10
    colours = (
        matplotlib.colormaps["plasma"](np.linspace(0, 0.85, n_curves))
        if is_graded
        else matplotlib.colormaps["tab10"](range(10))
    )
    labels = comparison._short_labels
    named = []
    for rank, i in enumerate(order):
        curve, n_lines = comparison.curves[i], len(ax.lines)
        # So many bands would hide the curves.
        curve = replace(curve, stderr=None, low=None, high=None) if n_curves > _MOST_BANDS else curve
        draw_band(ax, curve.sizes, curve, matplotlib.colors.to_hex(colours[rank]), comparison.labels[i])
        if rank % -(-n_curves // _MOST_NAMED) == 0:
            named.append((ax.lines[n_lines], as_text(labels[i][:40])))
    if not all(curve.reliable.all() for curve in comparison.curves):
        named.append((ax.plot([], [], "o", color=_GREY, markerfacecolor="white")[0], "Not reliable"))
    ax.set(xlabel=SIZE_LABELS.get(comparison.curves[0].cuts, "Size of the mask"), ylabel="Mutual information (nats)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.axhline(0, color=_GREY, linewidth=0.6)
    ax.spines[["top", "right"]].set_visible(False)
    title = as_text(comparison.settings.get("by") or "")
    ax.legend(
        *zip(*named, strict=True), title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small"
    )


def draw_against_label(comparison: Any, ax: Axes, what: str) -> None:
    """With 95% bars. Hollow marks are a half cut that is not reliable, or a term that is not clear of 0."""
    if what == "half":
        values, low, high = comparison.half_nats, comparison.half_low, comparison.half_high
        is_solid = comparison.half_reliable
    elif what == "markov_length":
        values, low, high = map(comparison._of_shells, (what, "markov_low", "markov_high"))
        is_solid = np.isfinite(high)
    else:
        values, errors = comparison.coefficients(what)
        low, high = values - 1.96 * errors, values + 1.96 * errors
        is_solid = np.array([bool(term and term.is_clear) for term in comparison._terms(what)])
    _draw_points(comparison, ax, what, (values, low, high), is_solid, BLUE)
    if what == "constant" and np.nanmax(values, initial=0) > np.log(2) / 2:
        ax.axhline(np.log(2), color=_GREY, linewidth=0.8, linestyle=":")
        ax.annotate("ln 2", (1, np.log(2)), xycoords=("axes fraction", "data"), ha="right", va="bottom", color=_GREY)


def draw_reach(comparison: Any, ax: Axes) -> None:
    shells = {index: curve.shells for index, curve in enumerate(comparison.curves) if curve.shells}
    if not shells:
        raise InputError('These scans have no shells. The estimator "auto" measures them, round a reliable cut.')
    widths = sorted({width for each in shells.values() for width in each.widths.tolist()} - {0})
    for width, colour in zip(widths, _WIDTH_COLOURS, strict=False):
        columns = np.full((4, len(comparison.curves)), np.nan)
        for index, each in shells.items():
            if width in each.widths:
                columns[:, index] = np.array([each.nats, each.low, each.high, each.reliable]).T[each.widths == width][0]
        _draw_points(comparison, ax, "reach", columns[:3], columns[3] == 1, colour).set_label(f"Width {width}")
    ax.legend(frameon=False, fontsize="small")


def _draw_points(comparison: Any, ax: Axes, what: str, columns: Any, is_solid: Bools, colour: str) -> Any:
    """`columns` are the values, and their lower and upper limits."""
    places: Floats = np.arange(len(is_solid), dtype=float) if comparison.values is None else comparison.values
    values, low, high = columns
    order = np.argsort(places)
    bars = np.array([values - low, np.where(np.isfinite(high), high - values, 0)])
    style = {"fmt": "o" if comparison.values is None else "o-", "markersize": 4, "linewidth": 1, "capsize": 2}
    drawn = ax.errorbar(places[order], values[order], bars[:, order], color=colour, **style)  # type: ignore[arg-type]
    ax.plot(places[~is_solid], values[~is_solid], "o", color=colour, markerfacecolor="white", markersize=4, zorder=3)
    if comparison.values is None:
        ax.set_xticks(places, [as_text(label[:20]) for label in comparison.labels], rotation=30, ha="right")
        ax.set_xlim(-0.5, len(places) - 0.5)
    ax.axhline(0, color=_GREY, linewidth=0.6)
    ax.set(xlabel=as_text(comparison.settings.get("by") or "Label"), ylabel=_TITLES[what])
    ax.spines[["top", "right"]].set_visible(False)
    return drawn
