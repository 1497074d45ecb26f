"""What reading a table returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from infocut.data import find_column
from infocut.runtime import InputError, Note

if TYPE_CHECKING:
    import polars as pl


def find_heading(wanted: str, names: Sequence[str], place: str) -> int:
    """The first heading also answers to its name without the # that `numpy.savetxt` puts before it."""
    try:
        return find_column(wanted, names, place)
    except InputError:
        return find_column(wanted, [names[0].lstrip("#% "), *names[1:]] if names else [], place)


def unnamed(column: "pl.Series") -> "pl.Series":
    """Most of polars' methods would take a name such as ^a.*$ for a pattern."""
    return column.alias("")


@dataclass(frozen=True)
class Table:
    """A table as it was read.

    Attributes
    ----------
    frame : polars.DataFrame
        Numbers, dates, and categories as text, with gaps as nulls.
    kinds : mapping of str to str
        "number", "category" or "date" for each column.
    notes : tuple of str
        What was passed over or assumed.
    cells : polars.DataFrame or None
        With `keep_cells`: every column as the file holds it.
    separator : str or None
        That of a text file.
    """

    frame: "pl.DataFrame"
    kinds: Mapping[str, str]
    notes: tuple[Note, ...]
    source: str
    cells: "pl.DataFrame | None" = None
    separator: str | None = None

    def filled(self, fills: "Mapping[str, pl.Series]") -> "pl.DataFrame":
        """`cells`, with these values in each column's gaps, spelled as that column's other cells are."""
        from infocut.io._tables.spelling import with_gaps_filled

        if self.cells is None:
            raise InputError("Read the table with keep_cells=True to fill it.")
        columns = [
            with_gaps_filled(*map(unnamed, (self.cells[name], self.frame[name], own))).alias(name)
            for name, own in fills.items()
        ]
        return self.cells.with_columns(columns)

    def find(self, name: str) -> str:
        """The column meant, whatever the case and spaces in `name`."""
        return self.frame.columns[find_heading(name, self.frame.columns, self.source)]
