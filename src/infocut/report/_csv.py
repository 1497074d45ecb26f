"""CSV in which text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any


def csv_text(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in (columns, *rows))
    return text.getvalue()


def _as_text(cell: Any) -> Any:
    # An apostrophe keeps a spreadsheet from running a cell as a formula.
    return "'" + cell if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
