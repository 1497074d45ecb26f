"""What `train` and `score` share to read shots with their bases."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from infocut.cli import _tables
from infocut.cli._data import file_settings, is_field
from infocut.io import TABLE_FORMATS, Table, format_of, read_shots, unnamed
from infocut.runtime import InputError

bases_option = click.option(
    "--bases",
    metavar="FILE|NAME",
    help="The shots' Pauli bases: a file with a line such as XZZY for each shot or set of counts; a column, an array "
    'or a field beside them; or "keys", for counts that are listed under their bases.',
)


def open_shots(data: tuple[str, ...], options: dict[str, Any]) -> tuple[Any, Any, Table | None]:
    """The shots, their bases, and the table if those are one of its columns."""
    name = options["bases"]
    if is_field(data) or options["samples"]:
        raise InputError("--bases goes with neither a field nor --samples, since shots and bases must stay in step.")
    path = Path(data[0])
    if Path(name).is_file() or len(data) > 1 or not path.is_file() or format_of(path) not in TABLE_FORMATS:
        return *read_shots(data, name, file_settings(options)), None
    table = _tables.open_table(data[0], options, keep_cells=True)
    column = table.find(name)
    bases = np.array(unnamed(table.frame[column]).cast(str).fill_null("").to_list())
    weight = options.get("weight") and table.find(options["weight"])
    names = [each for each in table.frame.columns if each not in (column, weight)]
    if len(names) != 1 or table.cells is None:
        return table.frame[names], bases, table
    # A spreadsheet drops a bit string's leading zeros.
    width = max(map(len, bases))
    strings = [str(cell).strip("' ").replace(" ", "").zfill(width) for cell in table.cells[names[0]]]
    if bad := [text for text in strings if len(text) != width or text.strip("01")]:
        raise InputError(f"Column {names[0]!r} holds {bad[0]!r}, which is no string of {width} bits.")
    return np.array([list(text) for text in strings]).astype(np.uint8), bases, table
