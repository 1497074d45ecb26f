"""What the commands that read samples share."""

import glob
import os
import shlex
import textwrap
from typing import Any

import click

from infocut import fields
from infocut.cli import _tables
from infocut.cli._options import parse_shape
from infocut.cli._output import together
from infocut.data import spell_shape
from infocut.io import Samples, read_samples
from infocut.runtime import InputError

_FIELD_PREFIX = "field:"
FIELD_SAMPLES = 70_000
_FILE_OPTIONS = ("key", "crop", "color", "channel_axis", "sample_axis", "drop", "window", "encoding")


def _expand_patterns(_context: click.Context, _option: click.Parameter, names: tuple[str, ...]) -> tuple[str, ...]:
    """Windows' shells pass *.png on as it is. A file of that very name comes first."""
    paths: list[str] = []
    for name in names:
        pattern = os.path.expanduser(name)  # noqa: PTH111
        matches = [] if os.path.lexists(pattern) else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
        paths += matches or [name]
    return tuple(paths)


FIELDS_HELP = "\b\nFields:\n" + textwrap.fill(", ".join(fields.PRESETS), 72, break_on_hyphens=False)
data_options = together(
    click.argument("data", nargs=-1, required=True, callback=_expand_patterns),
    click.option("--shape", callback=parse_shape, help="The grid of a field or of flat rows, such as 28x28."),
    click.option("--crop", callback=parse_shape, help="Keep each sample's centre, such as 28x28."),
    click.option(
        "--color/--gray", " /--grey", default=None, help="Keep channels together, or take luminance (default)."
    ),
    click.option("--channel-axis", help="An array's axis of channels (0 holds the samples), auto or none."),
    click.option("--sample-axis", type=int, help="The axis of a stored array that holds the samples: 0, 1, ... or -1."),
    click.option("--key", multiple=True, help="The array to read from a file of several. Repeat it to join some."),
    click.option(
        "--window", type=click.IntRange(min=2), help="Cut text, or one long array, into samples of this length."
    ),
    click.option("--tokens", is_flag=True, help="The values are labels without an order."),
    click.option(
        "--samples",
        type=click.IntRange(min=1),
        help=f"How many to pick at random from files, or to draw from a field (default {FIELD_SAMPLES}).",
    ),
    click.option("--coupling", type=float, help="A field's coupling q, in place of the preset's."),
    _tables.drop_option,
    _tables.format_options,
)
_DATA_ONLY = click.command()(data_options(lambda: None))


def is_field(data: tuple[str, ...]) -> bool:
    return data[0].lower().startswith(_FIELD_PREFIX)


def open_data(data: tuple[str, ...], options: dict[str, Any]) -> Samples:
    return _open_field(data, options) if is_field(data) else read_samples(data, **file_settings(options))


def _open_field(data: tuple[str, ...], options: dict[str, Any]) -> Samples:
    if len(data) > 1:
        raise InputError(f"{data[0]} cannot be joined with other data. Scan one field at a time.")
    for name in _FILE_OPTIONS:
        if options[name]:
            raise InputError(f"--{name.replace('_', '-')} is for files. A field takes --shape and --coupling.")
    field = fields.preset(data[0][len(_FIELD_PREFIX) :], options["shape"], options["coupling"])
    return field.stream(options["samples"] or FIELD_SAMPLES, rng=options["seed"])


def file_settings(options: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `read_samples` and `read_groups` that the flags stand for."""
    if options["coupling"] is not None:
        raise InputError("--coupling is for a built-in field, such as field:neighbor-strong.")
    axis = (options["channel_axis"] or "auto").lower()
    if axis not in ("auto", "none") and not axis.removeprefix("-").isdecimal():
        raise InputError(f"--channel-axis must be a number such as -1, auto or none, not {axis!r}.")
    return {
        "key": options["key"],
        "shape": options["shape"],
        "channel_axis": "auto" if axis == "auto" else None if axis == "none" else int(axis),
        "crop": options["crop"],
        "color": bool(options["color"]),
        "n_samples": options["samples"],
        "rng": options["seed"],
        **text_settings(options),
        "window": options["window"],
        "tokens": options["tokens"],
        "sample_axis": options["sample_axis"],
    }


def text_settings(options: dict[str, Any]) -> dict[str, Any]:
    """An encoding is for any text. The other settings say that the file is a table."""
    settings = _tables.format_settings(options)
    return {"encoding": settings.pop("encoding", None), "table_options": settings or None}


def data_arguments(data: tuple[str, ...], options: dict[str, Any]) -> str:
    """The part of this command that names the data, for another command to take."""
    words = list(data)
    for option in _DATA_ONLY.params[1:]:
        value = options[str(option.name)]
        if isinstance(value, bool):
            words += option.opts if value else []
        elif option.name in ("shape", "crop"):
            words += [option.opts[0], spell_shape(value)] if value else []
        elif value is not None:
            words += [f"{option.opts[0]}={each}" for each in (value if option.multiple else [value])]
    return shlex.join(words)
