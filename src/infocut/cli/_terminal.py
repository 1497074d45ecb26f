"""Results on the terminal."""

import sys

from infocut.report import _words
from infocut.scaling import ScalingCurve


def printable(text: str) -> str:
    """Spell out control characters, so that a file's name can neither move the cursor nor add a line."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def print_curve(curve: ScalingCurve) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, emoji=False, highlight=False)

    def say(text: str, style: str = "") -> None:
        encoding = sys.stdout.encoding or "utf-8"
        shown = printable(text).replace("±", "+/-").encode(encoding, "backslashreplace").decode(encoding)
        console.print(shown, style=style, soft_wrap=not console.is_terminal)

    def tabulate(columns: list[str], rows: list[list[str]]) -> None:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
            # A narrow window may wrap a heading, but must never shorten a number.
            width = max(map(len, (*cells, *column.split())))
            table.add_column(column, justify="left" if column == "Network" else "right", min_width=width)
        for row in rows:
            table.add_row(*row)
        console.print(table, crop=False)

    say(_words.subject(curve))
    tabulate(*_words.cut_table(curve))
    say(f"Law: {curve.law.name}", "bold")
    say(_words.meaning(curve))
    say(f"{curve.law.evidence} {_words.exponent(curve) or ''}".strip())
    tabulate(*_words.bond_table(curve))
    say(_words.bond_advice(curve))
    for note in curve.notes:
        console.print()
        say(f"Note: {note}", "yellow")
