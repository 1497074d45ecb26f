"""The report's pictures, each as a data URI."""

import base64
import io

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from infocut.core.arrays import Array, Bools
from infocut.core.grids import long_axes
from infocut.scaling import ScalingCurve

_CUT_COLOUR = "#f5821f"


def curve_figure(curve: ScalingCurve) -> str:
    figure = Figure(figsize=(8, 4.4), layout="constrained")
    curve.plot(figure.subplots())
    return _data_uri(figure)


def cuts_figure(curve: ScalingCurve) -> str:
    preview = curve.preview
    n_cuts, is_line = len(preview.cut_sizes), len(long_axes(curve.shape)) == 1
    if is_line:
        figure = Figure(figsize=(8, 0.4 + 0.55 * n_cuts), layout="constrained")
        axes = figure.subplots(n_cuts, 1, sharex=True, squeeze=False).ravel()
    else:
        figure = Figure(figsize=(8, 1.7), layout="constrained")
        axes = figure.subplots(1, n_cuts, squeeze=False).ravel()
    for ax, size, mask in zip(axes, preview.cut_sizes, preview.cut_masks, strict=True):
        if is_line:
            _draw_line_cut(ax, preview.example.ravel(), mask.ravel())
            ax.set_ylabel(f"size {size}", rotation=0, ha="right", va="center")
        else:
            _draw_plane_cut(ax, _plane(preview.example), _plane(mask))
            ax.set_title(f"size {size}", fontsize="medium")
    return _data_uri(figure)


def covariance_figure(curve: ScalingCurve) -> str:
    covariance = np.nan_to_num(curve.preview.covariance, posinf=0, neginf=0)
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    ax = figure.subplots()
    if len(long_axes(curve.shape)) == 1:
        ax.plot(covariance.ravel(), ".-", color="#1f5fa8")
        ax.axhline(0, color="#777777", linewidth=0.6)
        ax.set(xlabel="Site", ylabel="Covariance with the centre site")
        ax.spines[["top", "right"]].set_visible(False)
        return _data_uri(figure)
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
    return _data_uri(figure)


def _plane(grid: Array) -> Array:
    """A 2-D grid as it is, and a 3-D one's slice through the centre. The slice keeps rows and columns cuts."""
    grid = grid.squeeze()
    return grid[:, grid.shape[1] // 2] if grid.ndim == 3 else grid


def _draw_line_cut(ax: Axes, example: Array, mask: Bools) -> None:
    ax.plot(example, color="#444444", linewidth=0.8)
    steps = np.flatnonzero(np.diff(mask, prepend=False, append=False)) - 0.5
    for start, stop in steps.reshape(-1, 2):
        ax.axvspan(start, stop, color=_CUT_COLOUR, alpha=0.35, linewidth=0)
    ax.set(yticks=[], xlim=(-0.5, len(mask) - 0.5))


def _draw_plane_cut(ax: Axes, example: Array, mask: Bools) -> None:
    ax.imshow(example, cmap="gray", interpolation="none")
    ax.imshow(np.where(mask[..., None], matplotlib.colors.to_rgba(_CUT_COLOUR, 0.25), 0), interpolation="none")
    across = [[(x - 0.5, y + 0.5), (x + 0.5, y + 0.5)] for y, x in np.argwhere(np.diff(mask, axis=0))]
    down = [[(x + 0.5, y - 0.5), (x + 0.5, y + 0.5)] for y, x in np.argwhere(np.diff(mask, axis=1))]
    ax.add_collection(LineCollection(across + down, colors=_CUT_COLOUR, linewidths=1.4, capstyle="projecting"))
    ax.set_axis_off()


def _data_uri(figure: Figure) -> str:
    svg = io.BytesIO()
    # A fixed salt and no date make the same result give the same page.
    with matplotlib.rc_context({"svg.hashsalt": "infocut"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
