"""`infocut compare`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from infocut import scaling
from infocut.cli._data import FIELDS_HELP, file_settings, is_field, open_data
from infocut.cli._help import GroupedCommand
from infocut.cli._output import deliver
from infocut.cli._scan import require_scannable, scan_options, scan_settings
from infocut.io import Samples, read_groups
from infocut.runtime import InputError, on_cluster

# A dash is a minus only at the start or after a sign that parts a name from its value.
_NUMBER = re.compile(r"((?:(?<![^=_])-)?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)")


@click.command(cls=GroupedCommand, epilog=FIELDS_HELP)
@click.option("--labels", multiple=True, help="One for each file, with commas. By default, what tells the names apart.")
@click.option("--by", metavar="NAME", help="Split the data by this column or array, such as temperature or class.")
@click.option("--by-axis", type=int, help="The axis along which --by varies, in one array of a whole sweep.")
@scan_options
def compare(data: tuple[str, ...], family: str, labels: tuple[str, ...], by: str | None, **options: Any) -> None:
    """Scan each of DATA with the same settings, and set their curves and coefficients side by side.

    Each is whatever `infocut scan` takes as samples. Labels that are numbers become the horizontal axis.
    """
    if options["by_axis"] is not None and not by:
        raise InputError("--by-axis needs --by.")
    require_scannable(data, options)
    sets = _split(data, by, labels, options) if by else _one_a_file(data, labels, options)
    settings = scan_settings(next(iter(sets.values())), family, options)
    with on_cluster(options["scheduler"]):
        comparison = scaling.compare(sets, **settings)
    deliver(replace(comparison, settings={**comparison.settings, "by": by}), options)


def _split(data: tuple[str, ...], by: str, labels: tuple[str, ...], options: dict[str, Any]) -> dict[Any, Samples]:
    if labels or is_field(data):
        raise InputError("--by takes the labels from a file, so it goes with neither --labels nor a field.")
    return read_groups(data, by, by_axis=options["by_axis"], **file_settings(options))


def _one_a_file(data: tuple[str, ...], given: tuple[str, ...], options: dict[str, Any]) -> dict[Any, Samples]:
    labels = [label.strip() for listed in given for label in listed.split(",")] or _telling_apart(data)
    if len(data) < 2 or len(labels) != len(data):
        raise InputError(
            f"There are {len(data)} data sets and {len(labels)} labels. Give two or more files with a label each, as "
            "in --labels 2.0,2.5, or split one with --by."
        )
    if len(set(labels)) < len(labels):
        raise InputError("Two data sets have the same label. Give each its own with --labels.")
    return {label: open_data((path,), options) for label, path in zip(labels, data, strict=True)}


def _telling_apart(paths: tuple[str, ...]) -> list[str]:
    """The number in which names such as L16_T2.25.npy differ, or else the names."""
    pieces = [_NUMBER.split(path) for path in paths]
    if len(set(map(len, pieces))) == 1:
        differing = [i for i, column in enumerate(zip(*pieces, strict=True)) if len(set(column)) > 1]
        if len(differing) == 1 and differing[0] % 2:
            return [own[differing[0]] for own in pieces]
    stems = [Path(path).stem for path in paths]
    return stems if len(set(stems)) == len(stems) else list(paths)
