"""Drawings of a network's shape that stay readable at a thousand sites."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from infocut import graphs
from infocut.data import Array, Floats, Ints, long_axes, neighbour_pairs
from infocut.graphs import Tree
from infocut.networks import Design
from infocut.runtime import BLUE, printable

_INK = "#333333"
_MOST_LABELS, _LONGEST_LABEL = 40, 18
# A large tree is drawn down to this many branches. A long MPS wraps after this many sites.
_N_BRANCHES, _SITES_A_LINE = 16, 25
_BRANCH_COLOURS = np.array(colormaps["tab20"](np.r_[0:14, 16:18]))


def shapes_figure(result: Any) -> Figure:
    """A trained network; or every candidate of a design on its grid, and without a grid the best."""
    grid, network = long_axes(result.shape), result.best if isinstance(result, Design) else result
    figure = Figure(figsize=(8, 4), layout="constrained")
    if network.kind in ("peps", "mera"):
        _draw_looped(figure.subplots(), network.kind, grid if len(grid) <= 3 else (math.prod(grid),))
    elif len(grid) < 2 and network.kind == "mps":
        _draw_chain(figure.subplots(), network, result.names)
    elif len(grid) < 2:
        _draw_branches(figure.subplots(), network, result.names, has_colour=False)
    elif isinstance(result, Design):
        figure.set_figheight(2.8 * (n_rows := math.ceil(len(result.candidates) / 3)))
        for index, candidate in enumerate(result.candidates, 1):
            _draw_on_grid(ax := figure.add_subplot(n_rows, 3, index), candidate.tree, grid)
            ax.set_title(candidate.name, fontsize="medium")
    elif network.kind == "mps":
        picture = _draw_on_grid(ax := figure.subplots(), network.tree, grid)
        figure.colorbar(picture, ax=ax, label="Place along the MPS", shrink=0.8)
    else:
        left, right = figure.subplots(1, 2, width_ratios=(4, 5))
        _draw_on_grid(left, network.tree, grid)
        _draw_branches(right, network, (), has_colour=True)
    return figure


def _branches(tree: Tree, count: int) -> list[int]:
    """The items, from left to right, that are left when the largest is split again and again."""
    items, sizes = [len(tree.spans) - 1], np.diff(tree.spans)[:, 0]
    while len(items) < min(count, tree.n_sites):
        place = int(np.argmax(sizes[items]))
        items[place : place + 1] = tree.children[items[place] - tree.n_sites].tolist()
    return items


def _draw_on_grid(ax: Axes, tree: Tree, grid: tuple[int, ...]) -> Any:
    """An MPS as a path, and a tree as regions. A third axis, such as colour, lies side by side."""
    sites = np.arange(tree.n_sites).reshape(*grid[:2], -1).swapaxes(1, 2).reshape(grid[0], -1)
    places = np.column_stack(np.divmod(np.argsort(sites, axis=None), sites.shape[1])[::-1])
    ax.set_axis_off()
    if tree.is_mps:
        steps = places[tree.bonds]
        # Long jumps would hide the path, and the colours show where it goes on.
        is_short = np.abs(np.diff(steps, axis=1)).max(axis=(1, 2)) <= (2 if tree.n_sites > 64 else tree.n_sites)
        ax.add_collection(LineCollection(list(steps[is_short]), colors=_INK, linewidths=0.7))
        return ax.imshow(tree.spans[sites, 0], cmap="Spectral")
    starts = tree.spans[_branches(tree, _N_BRANCHES), 0]
    pairs = sites.ravel()[neighbour_pairs(sites.shape)]
    middles, across = places[pairs].mean(axis=1), np.diff(places[pairs], axis=1)[:, 0, ::-1] / 2
    widths = 2 * np.sqrt(_joined_sizes(tree, pairs) / tree.n_sites)
    walls = np.stack([middles - across, middles + across], axis=1)
    ax.add_collection(LineCollection(list(walls), colors=_INK, linewidths=widths * (widths > 0.3) / 1.5))
    return ax.imshow(_BRANCH_COLOURS[np.searchsorted(starts, tree.spans[sites, 0], "right") - 1])


def _joined_sizes(tree: Tree, pairs: Ints) -> Ints:
    """The sites in the smallest branch that holds both of each pair."""
    items, others = pairs[:, 0].copy(), tree.spans[pairs[:, 1], 0]
    while (is_apart := (others < tree.spans[items, 0]) | (others >= tree.spans[items, 1])).any():
        items[is_apart] = tree.n_sites + tree.parents[items[is_apart]]
    return np.diff(tree.spans[items])[:, 0]


def _label(site: int, names: tuple[str, ...]) -> str:
    return (printable(names[site]) if names else str(site))[:_LONGEST_LABEL]


def _draw_branches(ax: Axes, network: Any, names: tuple[str, ...], *, has_colour: bool) -> None:
    """The top of a tree, with its root on the left and each bond's size on its line."""
    tree, order = network.tree, network.tree.order
    items = _branches(tree, _N_BRANCHES if has_colour or tree.n_sites > _MOST_LABELS else _MOST_LABELS)
    places = {item: (0.0, -float(row)) for row, item in enumerate(items)}
    for item, pair in enumerate(tree.children.tolist(), tree.n_sites):
        if pair[0] in places:
            x = min(places[child][0] for child in pair) - 1
            places[item] = (x, (places[pair[0]][1] + places[pair[1]][1]) / 2)
            for child in pair:
                end, y = places[child]
                ax.plot([x, x, end], [places[item][1], y, y], color=_INK, linewidth=1)
                if child >= tree.n_sites:
                    size = str(network.bonds[child - tree.n_sites])
                    ax.annotate(size, (x, y), (3, 2), textcoords="offset points", fontsize="x-small")
    labels = []
    for start, end in tree.spans[items].tolist():
        listed = ", ".join(_label(site, names) for site in order[start:end][:2])
        listed += f" and {end - start - 2:,} more" if end - start > 2 else ""
        labels.append(f"{end - start:,} site{'s' if end - start > 1 else ''}" if has_colour else listed)
    rows = -np.arange(len(items))
    area, colour = (90, _BRANCH_COLOURS[-rows]) if has_colour else (12, _INK)
    ax.scatter(0 * rows, rows, area, colour, marker="s", zorder=3)
    ax.set_yticks(rows, labels, parse_math=False, fontsize="small")
    ax.tick_params(left=False, labelleft=False, labelright=True, bottom=False, labelbottom=False)
    ax.spines[:].set_visible(False)
    ax.figure.set_figheight(max(4 if has_colour else 1.5, 0.24 * len(items)))  # type: ignore[union-attr]


def _draw_chain(ax: Axes, network: Any, names: tuple[str, ...]) -> None:
    """Back and forth in lines, with each bond coloured by its size."""
    order, is_named = network.order, bool(names) and len(network.order) <= 2 * _MOST_LABELS
    length = 6 if is_named else max(_SITES_A_LINE, math.isqrt(len(order)))
    rows, columns = np.divmod(np.arange(len(order)), length)
    places = np.column_stack([np.where(rows % 2, length - 1 - columns, columns), -rows])
    bonds = np.stack([places[:-1], places[1:]], axis=1)
    lines = LineCollection(
        list(bonds), array=network.bonds, cmap="viridis_r", linewidths=3, clim=(1, network.bonds.max(initial=2))
    )
    ax.add_collection(lines)
    ax.plot(*places.T, "o", color=_INK, markerfacecolor="white", markersize=7 if is_named else 3.5)
    for site, place in zip(order.tolist(), places.tolist(), strict=True) if length <= 30 else ():
        style: dict[str, Any] = {"ha": "center", "fontsize": 8 if is_named else 6, "parse_math": False}
        style["bbox"] = {"facecolor": "white", "edgecolor": "none", "pad": 0.2}
        ax.annotate(
            _label(site, names if is_named else ()),
            place,
            (0, 6 if is_named else 4),
            textcoords="offset points",
            **style,
        )
    ax.set(ylim=(-rows[-1] - 0.5, 0.8))
    ax.set_axis_off()
    ax.figure.set_figheight(min(1.2 + (0.45 if is_named else 0.25) * (rows[-1] + 1), 9))  # type: ignore[union-attr]
    ax.figure.colorbar(lines, ax=ax, label="Bond size", shrink=0.8, ticks=MaxNLocator(4, integer=True))


def _draw_looped(ax: Axes, kind: str, grid: tuple[int, ...]) -> None:
    """A PEPS on its grid, and a MERA in layers over its sites in a row."""
    graph = getattr(graphs, kind)(grid)
    places: Floats = np.zeros((graph.n_tensors, 2))
    if kind == "peps":
        axes: Array = np.indices((*grid, 1, 1)[:3]).reshape(3, -1)
        places = np.column_stack([axes[1] + 0.3 * axes[2], -axes[0] - 0.2 * axes[2]])[:, :: 1 if len(grid) > 1 else -1]
        ax.set_aspect("equal")
    else:
        places[: graph.n_sites, 0] = np.arange(graph.n_sites)
        for tensor in range(graph.n_sites, graph.n_tensors):
            below = places[graph.bonds[graph.bonds[:, 0] == tensor, 1]]
            places[tensor] = below[:, 0].mean(), below[:, 1].max() + 1
    ax.add_collection(LineCollection(list(places[graph.bonds]), colors=_INK, linewidths=0.7))
    size = np.clip(60 / math.sqrt(graph.n_sites), 1, 6)
    ax.plot(*places[: graph.n_sites].T, "o", color=BLUE, markersize=size)
    ax.plot(*places[graph.n_sites :].T, "s", color=_INK, markersize=size)
    ax.set_axis_off()
