"""Figures 2 to 10 of the paper, drawn from our run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from infocut.data import Floats
from infocut.report._study import METHODS, TITLES
from infocut.runtime import BLUE, whole_file
from infocut.study import paper
from infocut.study.results import Reproduction, Run, Subject

_COLOURS = {"paper": "#c0392b", "classifier": BLUE, "gaussian": "#2a9d5c", "chain": "#8e44ad", "eq34": "#c0392b"}
_MARKERS = dict(zip(paper.TRIALS, "os^", strict=True))
_THEIRS = "#d9730d"


def numbered_figures(result: Reproduction) -> Iterator[tuple[int, str, Figure]]:
    """Each figure's number in the paper, its caption, and the figure."""
    images = [each for each in result.subjects if each.name in paper.IMAGES]
    fields = [each for each in result.subjects if each.name in paper.PEAKS]
    for number, kind in enumerate(("neighbor", "uniform", "shuffled"), 2):
        if pair := [each for each in fields if each.name.startswith(kind)]:
            yield number, f"MI of the {kind} field", _curves(result, pair, ("gaussian", "classifier", "paper"))
    if images:
        yield 5, "MI of the images, by trained models", _curves(result, images, ("chain", "classifier", "paper"))
        yield 6, "MI of Gaussians fitted to the images", _curves(result, images, ("eq34", "gaussian"))
        yield 7, "Samples of the images", _gallery(images, [each.examples for each in images])
    if fields:
        yield 8, "Covariance of each pixel of the fields with the centre", _covariances(fields)
        yield 9, "Samples of the fields", _gallery(fields, [each.examples for each in fields])
    if images:
        drawn = [each.fitted_examples for each in images if each.fitted_examples is not None]
        caption = "Gaussians fitted to the images: covariance with the centre, and samples"
        yield 10, caption, _gallery(images, drawn, True)


def figure_paths(folder: Path) -> dict[int, Path]:
    return {number: folder / f"figure-{number:02}.png" for number in range(2, 11)}


def write_figures(result: Reproduction, folder: Path) -> None:
    for number, _, figure in numbered_figures(result):
        with whole_file(figure_paths(folder)[number]) as stream:
            figure.savefig(stream, format="png", dpi=110)


def _curves(result: Reproduction, subjects: Sequence[Subject], methods: tuple[str, ...]) -> Figure:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    for ax, subject in zip(figure.subplots(1, len(subjects), squeeze=False)[0], subjects, strict=True):
        runs = [run for method in methods for run in result.runs if (run.subject, run.method) == (subject.name, method)]
        for run in runs:
            _draw_run(ax, run, is_field=subject.exact_nats is not None)
        if subject.exact_nats is not None:
            ax.plot(paper.SIZES, subject.exact_nats, "--", color="black", linewidth=1, label="Exact")
            theirs = {f"Paper, {n:,}": (paper.values(subject.name, n), _MARKERS[n]) for n in paper.TRIALS}
        elif "eq34" in methods:
            values = dict(zip(paper.IMAGE_SIZES, paper.EQ_34[subject.name], strict=True))
            theirs = {"Eq. 34, computed apart": (values, "o")}
        else:
            theirs = {"Paper (Tiny Images for CIFAR-10)": (paper.values(subject.name, 0), "o")}
        for label, (values, marker) in theirs.items():
            ax.plot([*values], [*values.values()], marker, color=_THEIRS, fillstyle="none", markersize=9, label=label)
        _mark_failures(ax, runs)
        ax.set(title=TITLES.get(subject.name, subject.name), xlabel="Side of the inner patch", ylabel="MI (nats)")
        ax.spines[["top", "right"]].set_visible(False)
    labelled = {label: line for ax in figure.axes for line, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    labels = sorted(labelled, key=lambda label: (label.split(",")[0], len(label)))
    lines = [labelled[label] for label in labels]
    figure.legend(lines, labels, loc="outside lower center", ncols=4, frameon=False, fontsize="small")
    return figure


def _draw_run(ax: Axes, run: Run, *, is_field: bool) -> None:
    colour, label = _COLOURS[run.method], METHODS[run.method] + (f", {run.n_samples:,}" if is_field else "")
    marker = _MARKERS.get(run.n_samples, "o") if is_field else "o"
    size = 3 if len(run.sizes) > 9 else 5
    ax.plot(run.sizes, run.nats, f"{marker}-", color=colour, markersize=size, linewidth=1, label=label)
    ax.fill_between(run.sizes, run.nats - run.spread, run.nats + run.spread, color=colour, alpha=0.2, linewidth=0)


def _mark_failures(ax: Axes, runs: Sequence[Run]) -> None:
    """A fit that failed far below 0 would squash the curves, so it is written at the foot of the axis."""
    top = ax.dataLim.y1
    if top > 0 and ax.dataLim.y0 < -0.2 * top:
        ax.set_ylim(-0.1 * top, 1.05 * top)
        for run in runs:
            for size, nats in zip(run.sizes[run.nats < -0.1 * top], run.nats[run.nats < -0.1 * top], strict=True):
                ax.text(size, -0.09 * top, f"↓ {nats:.1f}", color=_COLOURS[run.method], ha="center", va="bottom")


def _covariances(subjects: Sequence[Subject]) -> Figure:
    n_rows = min(2, len(subjects))
    figure = Figure(figsize=(9, 2.6 * n_rows), layout="constrained")
    axes = figure.subplots(n_rows, -(-len(subjects) // n_rows), squeeze=False).T.ravel()
    for ax in axes[len(subjects) :]:
        ax.set_axis_off()
    for ax, subject in zip(axes, subjects, strict=False):
        _draw_covariance(ax, subject.covariance)
        ax.set_title(subject.name, fontsize="medium")
        figure.colorbar(ax.images[0], ax=ax)
    return figure


def _draw_covariance(ax: Axes, covariance: Floats) -> None:
    others, centre = covariance.copy(), paper.SIDE // 2
    # The centre's own variance would wash out the rest of the colour scale.
    others[centre, centre] = np.nan
    limit = np.nanmax(np.abs(others)) or 1.0
    ax.imshow(others, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="none")
    ax.plot(centre, centre, "k+", markersize=4)
    ax.set(xticks=[], yticks=[])


def _gallery(subjects: Sequence[Subject], examples: Sequence[Floats], with_covariance: bool = False) -> Figure:
    n_columns = len(examples[0]) + with_covariance
    figure = Figure(figsize=(9, 8.7 / n_columns * len(subjects)), layout="constrained")
    for axes, subject, own in zip(
        figure.subplots(len(subjects), n_columns, squeeze=False), subjects, examples, strict=True
    ):
        if with_covariance:
            _draw_covariance(axes[0], subject.covariance)
        for ax, example in zip(axes[int(with_covariance) :], own, strict=True):
            ax.imshow(example, cmap="gray", vmin=own.min(), vmax=own.max(), interpolation="none")
            ax.set(xticks=[], yticks=[])
        axes[0].set_ylabel(TITLES.get(subject.name, subject.name))
    return figure
