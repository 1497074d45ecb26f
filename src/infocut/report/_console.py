"""Lines and tables on the terminal."""

import sys
from typing import Any

from infocut.runtime import printable

_TEXT_COLUMNS = ("Network", "Column", "Reading", "Data", "Model", "Hardest cut", "Term", "Label", "Source", "Target")


def _shown(text: str) -> str:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return printable(text).replace("±", "+/-").encode(encoding, "backslashreplace").decode(encoding)


def _console() -> Any:
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False)


def say(text: str = "", style: str = "", *, is_one_line: bool = False) -> None:
    console = _console()
    console.print(_shown(text), style=style, soft_wrap=is_one_line or not console.is_terminal)


def tabulate(columns: list[str], rows: list[list[str]]) -> None:
    from rich import box
    from rich.cells import cell_len
    from rich.table import Table

    rows = [[_shown(cell) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for j, column in enumerate(columns):
        # A narrow window may wrap a heading, but must never shorten a number or a name.
        width = max(map(cell_len, (*(row[j] for row in rows), *_shown(column).split())))
        table.add_column(_shown(column), justify="left" if column in _TEXT_COLUMNS else "right", min_width=width)
    for row in rows:
        table.add_row(*row)
    _console().print(table, crop=False)
