"""What the commands that read a table share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import click

from infocut.cli._output import inform, together
from infocut.io import Table, read_table, unnamed
from infocut.runtime import MAX_JOBS, InputError, first_few

T = TypeVar("T")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_MOST_NAMES_LISTED = 30

drop_option = click.option("--drop", multiple=True, metavar="COLUMN", help="Leave a table's column out. Repeatable.")
format_options = together(
    click.option("--separator", help="One character, or tab or space. By default it is found from the file."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option(
        "--missing", multiple=True, metavar="TEXT", help="Another spelling of a gap, such as -999. Repeatable."
    ),
    click.option("--header-row", type=click.IntRange(min=0), help="The header's row, from 1, or 0 for none."),
    click.option("--encoding", help="Such as cp1251. By default UTF-8, UTF-16 or Windows-1252, whichever fits."),
    click.option("--sheet", help="A workbook's sheet. By default, the largest."),
)
date_option = click.option("--date-order", type=click.Choice(["day-first", "month-first"], case_sensitive=False))
type_options = together(
    click.option("--type", "types", multiple=True, metavar="COLUMN=TYPE", help="number, category or date. Repeatable."),
    date_option,
)
table_options = together(format_options, type_options)
target_option = click.option(
    "--target", "-t", required=True, multiple=True, metavar="COLUMN", help="The column to predict. Repeatable."
)
weight_option = click.option("--weight", metavar="COLUMN", help="Each row's weight. Whole numbers count repeats.")
row_options = together(
    click.option("--group", metavar="COLUMN", help="Rows with the same value here, such as a patient, are alike."),
    weight_option,
    click.option(
        "--keep-gaps/--drop-gaps",
        default=None,
        help="Count a gap as a value, as rank and select do by default, or drop its row, as mi does.",
    ),
)
given_option = click.option("--given", multiple=True, metavar="COLUMN", help="Condition on a column. Repeatable.")
seed_option = click.option("--seed", type=click.IntRange(min=0), default=0, help="For all that is random (default 0).")
jobs_option = click.option(
    "--jobs", type=click.IntRange(max=MAX_JOBS), default=-1, help="How much to run at once (default: one a core)."
)


def format_settings(options: dict[str, Any]) -> dict[str, Any]:
    separator = _SEPARATOR_NAMES.get((options["separator"] or "").lower(), options["separator"])
    chosen = {name: options.get(name) for name in ("decimal", "missing", "header_row", "sheet", "drop", "encoding")}
    return {name: value for name, value in {**chosen, "separator": separator}.items() if value not in (None, ())}


def open_table(
    path: str, options: dict[str, Any], columns: Sequence[str] | None = None, *, keep_cells: bool = False
) -> Table:
    """Read the table, and say how each column was typed: on standard error if standard output is for JSON."""
    table = read_table(
        path,
        types=_types(options),
        columns=columns,
        keep_cells=keep_cells or columns is not None,
        date_order=options["date_order"],
        **format_settings(options),
    )
    lines = [f"{table.source}: {table.frame.height:,} rows"]
    gaps = dict(zip(table.frame.columns, table.frame.null_count().row(0), strict=True))
    for kind in ("number", "category", "date"):
        names = [f"{n} ({gaps[n]:,} missing)" if gaps[n] else n for n, own in table.kinds.items() if own == kind]
        if names:
            lines.append(f"  {kind}: {first_few(names, _MOST_NAMES_LISTED)}")
    inform(*lines, "")
    return table


def declared_numbers(table: Table, options: dict[str, Any]) -> dict[str, bool]:
    """Columns that the user calls numbers are continuous, even if they look like IDs."""
    return {table.find(name): False for name, kind in _types(options).items() if kind == "number"}


def columns_named(table: Table, names: Sequence[str | None]) -> list[str]:
    return list(dict.fromkeys(table.find(name) for name in names if name))


def row_arguments(table: Table, options: dict[str, Any]) -> dict[str, Any]:
    """What `row_options` ask for."""
    groups = unnamed(table.frame[table.find(options["group"])]) if options["group"] else None
    gaps = {} if options["keep_gaps"] is None else {"missing": "keep" if options["keep_gaps"] else "drop"}
    return {"groups": groups, "weights": weights_of(table, options), **gaps}


def weights_of(table: Table, options: dict[str, Any]) -> Any:
    if not options["weight"]:
        return None
    weights = unnamed(table.frame[table.find(options["weight"])])
    if not weights.dtype.is_numeric() or weights.null_count() or (weights < 0).any():
        raise InputError(f"The weights in {options['weight']!r} must be numbers, with none missing or negative.")
    return weights


def split_target(table: Table, options: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    """The features, the targets, and the arguments that ranking and selection share."""
    targets, others = (
        columns_named(table, options["target"]),
        columns_named(table, [*options.get("given", ()), options["group"], options["weight"]]),
    )
    # Indexing takes names as they are, where polars' select and drop would read some as patterns.
    names = [name for name in table.frame.columns if name not in (*targets, *others)]
    if not names or set(targets) & set(others):
        raise InputError(f"{table.source} needs a column to measure beside the target and what is given.")
    declared = declared_numbers(table, options)
    arguments = row_arguments(table, options) | {"n_jobs": options["jobs"]}
    arguments["discrete_target"] = False if set(targets) <= set(declared) else "auto"
    arguments["discrete"] = {name: False for name in names if name in declared}
    return table.frame[names], table.frame[targets[0]] if len(targets) == 1 else table.frame[targets], arguments


def about_table(result: T, table: Table, **settings: Any) -> T:
    """Add the reader's notes to a result, and the file's name where it has settings."""
    changes: dict[str, Any] = {"notes": (*table.notes, *result.notes)}  # type: ignore[attr-defined]
    if hasattr(result, "settings"):
        changes["settings"] = {**settings, **result.settings, "source": table.source}
    return replace(result, **changes)  # type: ignore[type-var]


def _types(options: dict[str, Any]) -> dict[str, str]:
    pairs = [text.rpartition("=") for text in options["types"]]
    if not all(name for name, _, _ in pairs):
        raise InputError("--type takes COLUMN=number, COLUMN=category or COLUMN=date.")
    return {name: kind.strip().lower() for name, _, kind in pairs}
