"""`infocut regions` and `infocut shells`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from infocut import cuts, scaling
from infocut.cli._data import FIELDS_HELP, data_options, open_data
from infocut.cli._limits import require_sizes
from infocut.cli._options import parse_sizes
from infocut.cli._output import csv_option, deliver, figure_option, output_options, report_option, together
from infocut.cli._scan import density_options, fit_options, fit_settings, load_density, unused_fit_flags
from infocut.data import Bools, long_axes, spell_shape
from infocut.io import Samples
from infocut.runtime import MAX_FEATURES, InputError, on_cluster

_REGIONS_HELP = (
    "A REGION is a range for each axis, such as 2:5,0:7, counted from 0 and with both ends. On one axis it may be a "
    "list, such as 0:3,8. It may also be an .npy file of a mask. Repeat a flag to join regions.\n\n"
)
_shared_options = together(density_options, fit_options, data_options, report_option, output_options)


@click.command(epilog=_REGIONS_HELP + FIELDS_HELP)
@click.option("--a", "a", multiple=True, required=True, metavar="REGION", help="One region.")
@click.option("--b", "b", multiple=True, metavar="REGION", help="The other. By default, all that is not given.")
@click.option("--given", multiple=True, metavar="REGION", help="The sites to condition on.")
@_shared_options
def regions(data: tuple[str, ...], **options: Any) -> None:
    """Measure the MI between two regions of DATA's grid, given a third."""
    samples, grid = _open(data, options)
    a, b, given = (_joined(options[name], grid) for name in ("a", "b", "given"))
    if (np.sum([a, b, given], axis=0) > 1).any():
        raise InputError("--a, --b and --given overlap. A site can be in only one of them.")
    density, others = _density(samples, options)
    estimate = density.mutual_information(a, b if options["b"] else None, given=given, samples=others)
    x, y, known = (" and ".join(options[name]) for name in ("a", "b", "given"))
    named = {"source": samples.source, "x": x, "y": y or "the rest", "given": known or None}
    _deliver(replace(estimate, settings=named), density, options)


@click.command(epilog=_REGIONS_HELP + FIELDS_HELP)
@click.option("--a", "a", multiple=True, metavar="REGION", help="By default the centre, or half of a chain.")
@click.option("--widths", callback=parse_sizes, help="Such as 1,2,4 or 1:6. By default, up to 8.")
@_shared_options
@figure_option
@csv_option
def shells(data: tuple[str, ...], **options: Any) -> None:
    """Measure how far a region's MI reaches: what it shares with the sites beyond a shell, given that shell."""
    samples, grid = _open(data, options)
    a = _joined(options["a"], grid) if options["a"] else _middle(grid)
    density, others = _density(samples, options)
    _deliver(density.shells(a, widths=options["widths"], samples=others), density, options)


def _open(data: tuple[str, ...], options: dict[str, Any]) -> tuple[Samples, tuple[int, ...]]:
    require_sizes(data, options, MAX_FEATURES, is_held=False)
    samples = open_data(data, options)
    grid = samples.shape[: len(samples.shape) - samples._has_channels]
    return samples, long_axes(grid) or grid


def _density(samples: Samples, options: dict[str, Any]) -> tuple[scaling.Density, Samples | None]:
    """And the samples to ask it about, if it does not hold them."""
    if options["density"]:
        return load_density(options["density"]), samples
    with on_cluster(options["scheduler"]):
        return scaling.fit_density(samples, **fit_settings(samples, options)), None


def _deliver(result: Any, density: scaling.Density, options: dict[str, Any]) -> None:
    deliver(replace(result, notes=(*result.notes, *unused_fit_flags(options))), options, save_density=density.save)


def _middle(grid: tuple[int, ...]) -> Bools:
    """The cut whose shells a scan measures."""
    family = cuts.prefixes(grid) if len(grid) == 1 else cuts.squares(grid)
    return family[len(family) // 2].mask


def _joined(texts: tuple[str, ...], grid: tuple[int, ...]) -> Bools:
    mask = np.zeros(grid, bool)
    for text in texts:
        mask |= _from_file(text, grid) if Path(text).is_file() else _from_ranges(text, grid)
    return mask


def _from_file(path: str, grid: tuple[int, ...]) -> Bools:
    try:
        values = np.asarray(np.load(path, allow_pickle=False))
    except (EOFError, OSError, ValueError):
        raise InputError(f"{path} is not an .npy file of a mask.") from None
    if long_axes(values.shape) != grid or not np.isin(values, (0, 1)).all():
        raise InputError(f"{path} is no mask of the {spell_shape(grid)} grid. It needs a 0 or a 1 for each site.")
    return values.reshape(grid).astype(bool)


def _from_ranges(text: str, grid: tuple[int, ...]) -> Bools:
    matches = [re.fullmatch(r"(\d{1,9})(?:(?::|-|\.\.)(\d{1,9}))?", part.strip()) for part in text.split(",")]
    spans = [(int(match[1]), int(match[2] or match[1])) for match in matches if match]
    lengths = grid * len(matches) if len(grid) == 1 else grid
    if not len(spans) == len(matches) == len(lengths) or any(
        not first <= last < length for (first, last), length in zip(spans, lengths, strict=True)
    ):
        whole = ",".join(f"0:{length - 1}" for length in grid)
        raise InputError(f"{text!r} is neither a file nor a region of the {spell_shape(grid)} grid, which is {whole}.")
    mask, slices = np.zeros(grid, bool), [slice(first, last + 1) for first, last in spans]
    for box in zip(slices) if len(grid) == 1 else [tuple(slices)]:
        mask[box] = True
    return mask
