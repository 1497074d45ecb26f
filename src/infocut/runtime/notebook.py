"""How results and models show in a notebook: a heading, a small table and the notes."""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from itertools import islice
from numbers import Integral, Real
from typing import Any

from infocut.runtime.text import printable

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 30, 12, 80
ShownTable = tuple[Sequence[str], Iterable[Sequence[Any]]]


class Shown:
    def _repr_html_(self) -> str:
        return _page(self._heading(), self._shown_table(), getattr(self, "notes", ()))

    def _heading(self) -> str:
        return repr(self).partition("\n")[0]

    def _shown_table(self) -> ShownTable:
        """The frame if there is one, and otherwise the fields that are single values."""
        if hasattr(self, "to_frame"):
            frame = self.to_frame()
            return frame.columns, frame.iter_rows()
        fields = ((name, own) for name, own in vars(self).items() if isinstance(own, str | Real) and own == own)
        return ("Field", "Value"), (field for field in fields if not field[0].startswith("_"))


class ShownWhenFitted:
    """For a scikit-learn estimator, which shows as the result in its attribute `_shown` once it has one."""

    _shown: str
    get_params: Callable[..., dict[str, Any]]

    def _repr_html_(self) -> str:
        if result := getattr(self, self._shown, None):
            return f"<p><code>{_text(repr(self))}</code></p>{result._repr_html_()}"
        return _page(type(self).__name__, (("Parameter", "Value"), self.get_params(deep=False).items()), ())

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}


def _page(heading: str, table: ShownTable, notes: Iterable[str]) -> str:
    columns, rows = table
    head = list(islice(rows, _MOST_ROWS + 1))
    if len(head) > _MOST_ROWS:
        head[-1] = ["…"] * len(columns)
    lines = [_row("th", columns), *(_row("td", row) for row in head)]
    items = "".join(f"<li>{_text(note)}</li>" for note in notes)
    # Without the class, a notebook would set text between two dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{_text(heading)}</b></p>'
        f"<table>{''.join(lines)}</table>{items and f'<ul>{items}</ul>'}</div>"
    )


def _text(text: str) -> str:
    return escape(printable(" ".join(text.split())))


def _row(tag: str, cells: Sequence[Any]) -> str:
    shown = cells if len(cells) <= _MOST_COLUMNS else [*cells[: _MOST_COLUMNS - 1], "…"]
    return "<tr>" + "".join(f"<{tag}>{_text(_spelled(cell))}</{tag}>" for cell in shown) + "</tr>"


def _spelled(cell: Any) -> str:
    if isinstance(cell, Real) and not isinstance(cell, Integral):
        return f"{cell:.4g}"
    text = "" if cell is None else str(cell)
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…"
