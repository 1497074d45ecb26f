"""CSV in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from infocut.runtime import FORMULA_START, without_controls

# A number, or a dash for a gap, can start as a formula does and is none.
_HARMLESS = re.compile(r"-{1,2}|[-+][$€£]?[\d.,]+([eE][-+]?\d+)? ?[%$€£]?")


def csv_text(columns: Sequence[str], rows: Iterable[Sequence[Any]], separator: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(map(_as_text, row) for row in (columns, *rows))
    return without_controls(text.getvalue())


def as_csv(result: Any) -> str:
    """A comparison gives every curve's values, each beside its data set's own."""
    from infocut.scaling import Comparison

    frame = result.to_frame()
    if isinstance(result, Comparison):
        import polars as pl

        parts = (frame[i].join(curve.to_frame(), how="cross") for i, curve in enumerate(result.curves))
        frame = pl.concat(parts, how="diagonal_relaxed")
    return csv_text(frame.columns, frame.iter_rows())


def _as_text(cell: Any) -> Any:
    # An apostrophe keeps a spreadsheet from running a cell as a formula.
    is_formula = isinstance(cell, str) and re.match(FORMULA_START, cell)
    return "'" + cell if is_formula and not _HARMLESS.fullmatch(cell.strip()) else cell
