"""Pictures of a network's training, its bonds and its samples."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from infocut.data import Array, long_axes
from infocut.networks import Design, Training
from infocut.report._networks import bond_nats
from infocut.runtime import BLUE

_ORANGE, _RED = "#d9730d", "#c0392b"
_CURVE_COLOURS = (BLUE, _ORANGE, "#2e8b57", "#8e44ad", _RED, "#8fb8e6")


def history_figure(result: Any) -> Figure:
    """The loss as training went on, beside the simple models'."""
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    ax = figure.subplots()
    if isinstance(result, Training):
        curves = {f"Network {k}": each.history for k, each in enumerate(result.members[:6], 1)} or {
            "After each sweep": result.history
        }
        final = result.training_nll if result.held_out_nll is None else result.held_out_nll
        levels = {"Independent features": result.independent_nll, "Chow-Liu tree": result.chow_liu_nll}
        levels["Mixture" if result.members else "Model kept"] = final
        ax.set(xlabel="Sweep", ylabel=f"{'Training' if result.held_out_nll is None else 'Held-out'} NLL (nats)")
    else:
        curves = {"Held-out": result.held_out_history, "Training": result.history}
        levels = {
            "Constant": result.constant_loss,
            "Linear model": result.linear_loss,
            "Model kept": result.held_out_loss,
        }
        ax.set(xlabel="Epoch", ylabel=result.loss_name.capitalize(), yscale="log")
    for (label, values), colour in zip(curves.items(), _CURVE_COLOURS, strict=False):
        if len(values):
            ax.plot(1 + np.arange(len(values)), values, ".-", color=colour, linewidth=1, label=label)
    for (label, level), style in zip(levels.items(), (":", "--", "-"), strict=True):
        if level is not None and math.isfinite(level):
            ax.axhline(level, color="black", linestyle=style, linewidth=1, label=f"{label}: {level:.4g}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    return figure


def bonds_figure(result: Design | Training) -> Figure:
    network = result.best if isinstance(result, Design) else result
    figure = Figure(figsize=(8, 4), layout="constrained")
    ax, is_mps = figure.subplots(), network.tree.is_mps
    nats = network.nats if isinstance(result, Design) else bond_nats(result)[1]
    order = np.arange(len(nats)) if is_mps else np.argsort(-nats, kind="stable")

    def draw(values: Array, label: str, colour: str, *, is_smooth: bool = False) -> None:
        style = "." if not (is_mps or is_smooth) else ".-" if len(order) < 60 else "-"
        ax.plot(values[order], style, color=colour, linewidth=1, markersize=5 if len(order) < 60 else 2, label=label)

    by_basis = getattr(result, "basis_nats", {})
    for (letter, own), colour in zip(by_basis.items(), (BLUE, "#2e8b57", "#8fb8e6"), strict=False):
        draw(own, f"MI of shots in all-{letter}", colour)
    if nats is network.nats and not by_basis:
        draw(nats, "Data's MI, estimated", BLUE, is_smooth=True)
    draw(np.log(network.bonds), "ln m", "black")
    if isinstance(result, Training):
        if not by_basis:
            draw(result.least_nats, "Data's MI, counted floor", "#8fb8e6")
        draw(result.entanglement, "Model's entanglement", _ORANGE)
        for bonds, label, colour in ((result.too_small, "Too small", _RED), (result.unused, "Unused room", "#8e44ad")):
            if len(bonds):
                places = np.flatnonzero(np.isin(order, bonds))
                heights = np.full(len(places), 0.015)
                ax.plot(places, heights, "|", color=colour, transform=ax.get_xaxis_transform(), label=label)
    ax.set(xlabel="Bond, along the MPS" if is_mps else "Bond, from the most MI to the least", ylabel="Nats")
    ax.set_ylim(bottom=-0.05 * ax.get_ylim()[1])
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize="small")
    return figure


def samples_figure(samples: Array) -> Figure:
    """Samples of shape (n, *grid): sequences as the rows of one picture, and anything else side by side."""
    shades = (samples - samples.min()) / (np.ptp(samples) or 1)
    if len(long_axes(samples.shape[1:])) < 2:
        figure = Figure(figsize=(8, 2.6), layout="constrained")
        ax = figure.subplots()
        ax.imshow(shades.reshape(len(shades), -1), cmap="gray", aspect="auto", interpolation="none")
        ax.set(xlabel="Feature", ylabel="Sample", yticks=[])
        return figure
    n_columns = min(len(samples), max(8, math.isqrt(len(samples))))
    n_rows = math.ceil(len(samples) / n_columns)
    figure = Figure(figsize=(n_columns, n_rows), layout="constrained")
    for index, image in enumerate(shades, 1):
        ax, image = figure.add_subplot(n_rows, n_columns, index), image.squeeze()
        plane = image if image.shape[2:] in ((), (3,)) else image.reshape(len(image), -1)
        ax.imshow(plane, cmap="gray", vmin=0, vmax=1, interpolation="none")
        ax.set(xticks=[], yticks=[])
    return figure
