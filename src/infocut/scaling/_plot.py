"""A curve on a matplotlib axis."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from infocut.data import Ints
from infocut.runtime import BLUE, printable

SIZE_LABELS = {
    "squares": "Side of the inner patch",
    "rows": "Rows in the inner part",
    "columns": "Columns in the inner part",
    "prefixes": "Length of the prefix",
}
_OTHER_CURVES = {
    "direct_nats": ("Direct value (eq. 29)", ".:"),
    "dv_nats": ("Donsker-Varadhan value (eq. 30)", ".:"),
    "gaussian_nats": ("Gaussian fit", "x-."),
}
_ORANGE, _GREY = "#d9730d", "#777777"
_OVERLAY_COLOURS = ("#2a9d5c", "#8e44ad", "#c0392b", "#0f9aa8", "#8c6d31")


def as_text(label: str) -> str:
    """Neither a formula to matplotlib, nor a control character in its SVG."""
    return printable(label).replace("$", r"\$")


def draw_band(ax: Axes, sizes: Ints, curve: Any, colour: str, label: str) -> None:
    """A curve with its 95% band, and hollow marks where it is not reliable."""
    order = np.argsort(sizes, kind="stable")
    sizes, nats, failed = sizes[order], curve.nats[order], ~curve.reliable[order]
    if curve.stderr is not None:
        low, high = curve.low[order], curve.high[order]
        if len(sizes) > 1:
            ax.fill_between(sizes, low, high, color=colour, alpha=0.2, linewidth=0)
        else:
            ax.errorbar(sizes, nats, [nats - low, high - nats], color=colour, capsize=4)
    ax.plot(sizes, nats, "o-", color=colour, markersize=4 if len(sizes) <= 40 else 2, label=as_text(label))
    if failed.any():
        ax.plot(sizes[failed], nats[failed], "o", color=colour, markerfacecolor="white")


def _scale_lengths(curve: Any, ax: Axes) -> None:
    """A logarithm is straight on these axes, and for a power law both are logarithmic, so that it is."""
    unit = curve.sequence.unit
    ax.set_xscale("log", base=2)
    ax.set_xlabel(f"Length of both halves together ({unit})")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    if curve.law.name == "power" and all((each.low > 0).all() for each in (curve, *curve.overlays)):
        ax.set_yscale("log", base=2)
        ax.yaxis.set_major_formatter("{x:g}")
    if "characters" in curve.details and unit != "characters":
        ratio = curve.details["characters"][0] / curve.sizes[0]
        ax.xaxis.set_major_formatter(lambda size, _: f"{size:,.0f}\n{size * ratio:,.0f}")
        ax.set_xlabel(f"Length of both halves together ({unit}, and below them characters)")


def draw_curve(curve: Any, ax: Axes) -> None:
    """Draw a `ScalingCurve`, whose module imports this one."""
    order = np.argsort(curve.sizes, kind="stable")
    sizes = curve.sizes[order]
    if curve.sequence is not None:
        name = curve.estimator
    elif curve.settings.get("effort"):
        name = f"Best model ({curve.models[0].name})"
    else:
        name = f"{curve.estimator.capitalize()} estimate"
    label = name if curve.stderr is None else f"{name}, with 95% band"
    draw_band(ax, curve.sizes, curve, BLUE, label)
    for overlay, colour in zip(curve.overlays, cycle(_OVERLAY_COLOURS)):
        draw_band(
            ax, curve.sizes, overlay, colour, overlay.estimator if curve.sequence else overlay.estimator.capitalize()
        )
    if curve.control is not None:
        draw_band(ax, curve.sizes, curve.control, "#9aa1a9", "Shuffled control")
    if not (curve.reliable.all() and all(overlay.reliable.all() for overlay in curve.overlays)):
        ax.plot([], [], "o", color=_GREY, markerfacecolor="white", label="Not reliable")
    for name, (title, style) in _OTHER_CURVES.items():
        drawn = (curve.nats, *(overlay.nats for overlay in curve.overlays))
        if name in curve.details and not any(np.array_equal(curve.details[name], nats) for nats in drawn):
            ax.plot(sizes, curve.details[name][order], style, color=_GREY, linewidth=1, markersize=4, label=title)
    if curve.exact_nats is not None:
        ax.plot(sizes, curve.exact_nats[order], "_-", color="black", linewidth=1, label="Exact")
    law = curve.law
    if len(law.fitted_sizes):
        fitted = np.argsort(law.fitted_sizes, kind="stable")
        title = f"Fitted {law.name} law"
        ax.plot(law.fitted_sizes[fitted], law.fitted_nats[fitted], "--", color=_ORANGE, linewidth=2, label=title)
    if law.size_range is not None and curve.sequence is None:
        ax.axvspan(*law.size_range[:2], color=_ORANGE, alpha=0.08, linewidth=0, label="Sizes used for the law")
    ax.axhline(0, color=_GREY, linewidth=0.6)
    ax.set(xlabel=SIZE_LABELS.get(curve.cuts, "Size of the mask"), ylabel="Mutual information (nats)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if curve.sequence is not None:
        _scale_lengths(curve, ax)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize="small")
