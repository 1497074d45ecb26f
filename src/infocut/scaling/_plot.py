"""A curve on a matplotlib axis."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from infocut.core.plots import BLUE

if TYPE_CHECKING:
    from infocut.scaling._curve import ScalingCurve

_SIZE_LABELS = {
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


def draw_curve(curve: "ScalingCurve", ax: Axes) -> None:
    order = np.argsort(curve.sizes, kind="stable")
    sizes, nats, failed = curve.sizes[order], curve.nats[order], ~curve.reliable[order]
    label = curve.estimator.capitalize().replace("$", r"\$")
    if curve.stderr is not None:
        margin = 1.96 * curve.stderr[order]
        label += " estimate, with 95% band"
        if len(sizes) > 1:
            ax.fill_between(sizes, nats - margin, nats + margin, color=BLUE, alpha=0.2, linewidth=0)
        else:
            ax.errorbar(sizes, nats, margin, color=BLUE, capsize=4)
    ax.plot(sizes, nats, "o-", color=BLUE, markersize=4 if len(sizes) <= 40 else 2, label=label)
    if failed.any():
        ax.plot(sizes[failed], nats[failed], "o", color=BLUE, markerfacecolor="white", label="Not reliable")
    for name, (title, style) in _OTHER_CURVES.items():
        if name in curve.details and not np.array_equal(curve.details[name], curve.nats):
            ax.plot(sizes, curve.details[name][order], style, color=_GREY, linewidth=1, markersize=4, label=title)
    if curve.exact_nats is not None:
        ax.plot(sizes, curve.exact_nats[order], "_-", color="black", linewidth=1, label="Exact")
    law = curve.law
    if len(law.fitted_sizes):
        fitted = np.argsort(law.fitted_sizes, kind="stable")
        title = f"Fitted {law.name} law"
        ax.plot(law.fitted_sizes[fitted], law.fitted_nats[fitted], "--", color=_ORANGE, linewidth=2, label=title)
    if law.size_range is not None:
        ax.axvspan(*law.size_range[:2], color=_ORANGE, alpha=0.08, linewidth=0, label="Sizes used for the law")
    ax.axhline(0, color=_GREY, linewidth=0.6)
    ax.set(xlabel=_SIZE_LABELS.get(curve.cuts, "Size of the mask"), ylabel="Mutual information (nats)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize="small")
