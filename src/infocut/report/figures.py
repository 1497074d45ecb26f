"""The pictures of a scan, a comparison or a search over lags."""

import base64
import io
import warnings

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from infocut.data import Array, Bools, long_axes
from infocut.measures import LagSearch, TransferEntropy
from infocut.report._comparisons import fitted_terms
from infocut.runtime import BLUE, printable
from infocut.scaling import Comparison, ScalingCurve, SequenceSummary, Shells, TwoPoint
from infocut.selection import LagGraph

_CUT_COLOUR = "#f5821f"
MOST_PANELS = 12


def main_figure(result: ScalingCurve | Comparison | Shells) -> Figure:
    if not isinstance(result, Comparison):
        figure = Figure(figsize=(8, 4.4), layout="constrained")
        result.plot(figure.subplots())
        return figure
    panels = ["half", *["reach"] * any(curve.shells for curve in result.curves), *fitted_terms(result)]
    n_rows = (len(panels) + 1) // 2
    figure = Figure(figsize=(8, 3.8 + 2.9 * n_rows), layout="constrained")
    parts = figure.add_gridspec(2, height_ratios=[3.8, 2.9 * n_rows])
    above, below = figure.add_subfigure(parts[0]), figure.add_subfigure(parts[1])
    result.plot(above.subplots())
    for place, what in enumerate(panels, 1):
        result.plot(below.add_subplot(n_rows, 2, place), what)
    return figure


def graph_figure(graph: LagGraph) -> str:
    figure = Figure(figsize=(7, 5.2), layout="constrained")
    graph.plot(figure.subplots())
    return data_uri(figure)


def lags_figure(result: TransferEntropy | LagSearch) -> str:
    if isinstance(result, TransferEntropy):
        figure = Figure(figsize=(8, 3.4), layout="constrained")
        result.plot(figure.subplots())
        return data_uri(figure)
    pairs = list(zip(result.to_target, result.from_target, strict=True))[:MOST_PANELS]
    n_columns = min(len(pairs), 2 if len(pairs) == 4 else 3)
    n_rows = -(-len(pairs) // n_columns)
    figure = Figure(figsize=(8, 0.8 + 2.2 * n_rows), layout="constrained")
    axes = figure.subplots(n_rows, n_columns, sharey=True, squeeze=False).ravel()
    for ax, (inward, outward) in zip(axes, pairs, strict=False):
        outward.plot(ax, color=_CUT_COLOUR)
        inward.plot(ax).set(xlabel="", ylabel="")
        ax.set_title(printable(inward.source)[:30], fontsize=10, parse_math=False)
        ax.spines[["top", "right"]].set_visible(False)
    for ax in axes[len(pairs) :]:
        ax.set_axis_off()
    figure.legend(
        axes[0].containers[::-1],
        ["To the target", "From the target"],
        loc="outside upper center",
        ncols=2,
        frameon=False,
    )
    figure.supxlabel("Lag (steps)", fontsize=10)
    figure.supylabel("Transfer entropy (nats)", fontsize=10)
    return data_uri(figure)


def sequence_figure(curve: ScalingCurve) -> str:
    """On log-log axes, where a power law is straight: the curve, and the MI of two sites."""
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    across, between = figure.subplots(1, 2)
    law, pairs = curve.law, curve.two_point
    _draw_logs(across, curve.sizes, curve.nats, curve.stderr, "Size of the cut", "MI across the cut (nats)")
    if law.size_range and law.prefactor and law.exponent is not None:
        ends = np.array(law.size_range)
        fitted = law.prefactor * ends**law.exponent
        across.plot(ends, fitted, "--", color=_CUT_COLOUR, label=f"Power {law.exponent:z.2f}")
        across.legend(frameon=False)
    if pairs is not None:
        _draw_two_point(between, pairs, "sites")
    return data_uri(figure)


def context_figure(curve: ScalingCurve, summary: SequenceSummary) -> str:
    """The entropy of a symbol against the length of its context, and the MI of two symbols."""
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    falling, between = figure.subplots(1, 2)
    falling.plot(summary.contexts, summary.entropies_nats, "o-", color=BLUE, markersize=3, linewidth=1)
    falling.axhline(summary.entropy_rate_nats, linestyle="--", color=_CUT_COLOUR, label="Entropy rate, at most")
    falling.set_xscale("symlog", base=2, linthresh=1, linscale=0.5)
    falling.set(xlabel=f"Context ({summary.unit})", ylabel="Entropy of the next one (nats)", xlim=(-0.2, None))
    falling.xaxis.set_major_formatter("{x:.0f}")
    falling.spines[["top", "right"]].set_visible(False)
    falling.legend(frameon=False)
    if curve.two_point is None:
        between.set_axis_off()
    else:
        _draw_two_point(between, curve.two_point, summary.unit)
    return data_uri(figure)


def _draw_two_point(ax: Axes, pairs: TwoPoint, unit: str) -> None:
    _draw_logs(ax, pairs.distances, pairs.nats, pairs.stderr, "Distance", f"MI of two {unit} (nats)")
    if pairs.period:
        peaks = (pairs.distances % pairs.period == 0) & (pairs.nats > 3 * pairs.stderr)
        ax.plot(
            pairs.distances[peaks],
            pairs.nats[peaks],
            "o",
            color=_CUT_COLOUR,
            markersize=4,
            zorder=3,
            label=f"Multiples of {pairs.period}",
        )
        ax.legend(frameon=False)
    elif len(fitted := pairs.fitted_nats):
        label = f"Decay length {pairs.decay_length:.3g}" if pairs.decay_length else f"Power {pairs.exponent:z.2f}"
        ax.plot(pairs.distances[: len(fitted)], fitted, "--", color=_CUT_COLOUR, label=label)
        ax.legend(frameon=False)


def _draw_logs(ax: Axes, sizes: Array, nats: Array, stderr: Array | None, xlabel: str, ylabel: str) -> None:
    margin = np.zeros(len(nats)) if stderr is None else 1.96 * stderr
    clear = (nats > 1.2 * margin) & np.isfinite(nats)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    if clear.any():
        ax.errorbar(sizes[clear], nats[clear], margin[clear], fmt="o", color=BLUE, markersize=3, linewidth=0.8)
        ax.set(xscale="log", yscale="log")
        # Over less than a decade, the minor ticks' labels would run together.
        ax.tick_params(axis="x", which="minor", labelbottom=False)
    else:
        ax.text(0.5, 0.5, "Nothing stands clear of 0", ha="center", transform=ax.transAxes)
        ax.set(xticks=[], yticks=[])


def cuts_figure(curve: ScalingCurve) -> str:
    preview = curve.preview
    assert preview is not None
    n_cuts, is_line = len(preview.cut_sizes), len(long_axes(curve.shape)) == 1
    mean = np.zeros(preview.covariance.shape) if preview.mean is None else np.ma.masked_invalid(preview.mean)
    if is_line:
        figure = Figure(figsize=(8, 0.4 + 0.55 * n_cuts), layout="constrained")
        axes = figure.subplots(n_cuts, 1, sharex=True, squeeze=False).ravel()
    else:
        figure = Figure(figsize=(8, 1.7), layout="constrained")
        axes = figure.subplots(1, n_cuts, squeeze=False).ravel()
    for ax, size, mask in zip(axes, preview.cut_sizes, preview.cut_masks, strict=True):
        if is_line:
            _draw_line_cut(ax, mean.ravel(), mask.ravel())
            ax.set_ylabel(f"size {size}", rotation=0, ha="right", va="center")
        else:
            _draw_plane_cut(ax, _plane(mean), _plane(mask))
            ax.set_title(f"size {size}", fontsize="medium")
    return data_uri(figure)


def covariance_figure(curve: ScalingCurve) -> str:
    assert curve.preview is not None
    covariance = np.nan_to_num(curve.preview.covariance, posinf=0, neginf=0)
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    ax = figure.subplots()
    if len(long_axes(curve.shape)) == 1:
        ax.plot(covariance.ravel(), ".-", color=BLUE)
        ax.axhline(0, color="#777777", linewidth=0.6)
        ax.set(xlabel="Site", ylabel="Covariance with the centre site")
        ax.spines[["top", "right"]].set_visible(False)
        return data_uri(figure)
    figure.set_figwidth(4.8)
    plane = _plane(covariance).copy()
    centre = (plane.shape[0] // 2, plane.shape[1] // 2)
    # The centre's own variance would wash out the rest of the colour scale.
    plane[centre] = np.nan
    limit = np.nanmax(np.abs(plane)) or 1.0
    image = ax.imshow(plane, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="none")
    ax.plot(centre[1], centre[0], "k+", markersize=5)
    ax.locator_params(integer=True)
    figure.colorbar(image, ax=ax, label="Covariance with the centre site")
    return data_uri(figure)


def _plane(grid: Array) -> Array:
    """A 2-D grid as it is, and a 3-D one's slice through the centre. The slice keeps rows and columns cuts."""
    grid = grid.squeeze()
    return grid[:, grid.shape[1] // 2] if grid.ndim == 3 else grid


def _draw_line_cut(ax: Axes, mean: Array, mask: Bools) -> None:
    ax.plot(mean, color="#444444", linewidth=0.8)
    steps = np.flatnonzero(np.diff(mask, prepend=False, append=False)) - 0.5
    for start, stop in steps.reshape(-1, 2):
        ax.axvspan(start, stop, color=_CUT_COLOUR, alpha=0.35, linewidth=0)
    ax.set(yticks=[], xlim=(-0.5, len(mask) - 0.5))


def _draw_plane_cut(ax: Axes, mean: Array, mask: Bools) -> None:
    ax.imshow(mean, cmap="gray", alpha=0.7, interpolation="none")
    ax.imshow(np.where(mask[..., None], matplotlib.colors.to_rgba(_CUT_COLOUR, 0.25), 0), interpolation="none")
    across = [[(x - 0.5, y + 0.5), (x + 0.5, y + 0.5)] for y, x in np.argwhere(np.diff(mask, axis=0))]
    down = [[(x + 0.5, y - 0.5), (x + 0.5, y + 0.5)] for y, x in np.argwhere(np.diff(mask, axis=1))]
    ax.add_collection(LineCollection(across + down, colors=_CUT_COLOUR, linewidths=1.4, capstyle="projecting"))
    ax.set_axis_off()


def data_uri(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(rendered(figure, "svg")).decode()


def rendered(figure: Figure, kind: str) -> bytes:
    stream = io.BytesIO()
    # A fixed salt and no date make the same result give the same file. Journals refuse the default Type 3 fonts.
    with matplotlib.rc_context({"svg.hashsalt": "infocut", "pdf.fonttype": 42}), warnings.catch_warnings():
        # The page's text has every name, whatever the font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        dates = {"CreationDate" if kind == "pdf" else "Date": None}
        figure.savefig(stream, format=kind, dpi=200 if kind == "png" else "figure", metadata=dates)
    return stream.getvalue()
