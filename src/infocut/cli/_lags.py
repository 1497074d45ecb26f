"""`infocut lags`."""

from dataclasses import replace
from typing import Any

import click
import numpy as np

from infocut.cli import _tables
from infocut.cli._output import check_outputs, csv_option, deliver, output_options, report_option
from infocut.data import Columns, group_numbers, is_row_number
from infocut.io import Table
from infocut.measures import MOST_LAGS, even_steps, search_lags
from infocut.runtime import InputError, remark

_STEPS = click.IntRange(1, MOST_LAGS)


@click.command()
@click.argument("path", metavar="TABLE")
@click.option("--target", "-t", required=True, metavar="COLUMN", help="The series to explain.")
@click.option("--time", metavar="COLUMN", help="Dates or numbers. By default the only date column, or the rows' order.")
@click.option("--lags", type=_STEPS, default=5, metavar="N", help="Search lags of 1 to N steps (default 5).")
@click.option(
    "--history", type=_STEPS, default=1, metavar="N", help="A series' own past steps to allow for (default 1)."
)
@_tables.given_option
@click.option("--group", metavar="COLUMN", help="For a table of several series: which each row belongs to.")
@_tables.drop_option
@_tables.seed_option
@_tables.jobs_option
@_tables.table_options
@report_option
@csv_option
@output_options
def lags(path: str, **options: Any) -> None:
    """Find which columns of a time series lead a target, which follow it, and by how many steps."""
    check_outputs(options, [path])
    table = _tables.open_table(path, options)
    target, given = table.find(options["target"]), _tables.columns_named(table, options["given"])
    group = table.find(options["group"]) if options["group"] else None
    dates = [name for name, kind in table.kinds.items() if kind == "date" and name not in (target, group, *given)]
    time = table.find(options["time"]) if options["time"] else dates[0] if len(dates) == 1 else None
    if time is None and dates:
        raise InputError(f"{table.source} has several columns of dates. Name the one that orders the rows with --time.")
    if target in (time, group, *given):
        raise InputError(f"The target {target!r} cannot also be the time, the group or given.")
    names = [name for name in table.frame.columns if name not in (target, time, group, *given, *dates)]
    declared = _tables.declared_numbers(table, options)
    counters = [name for name in names if name not in declared and _counts_steps(table, name)]
    if not (names := [name for name in names if name not in counters]):
        raise InputError(f"{table.source} needs a series to measure beside the target, the time and what is given.")
    table = replace(
        table, notes=(*table.notes, *map(remark("counter", "It only counts steps, and was left out.").about, counters))
    )
    if time is not None:
        table = _in_steps(table, time, group, options["lags"] + options["history"])
    search = search_lags(
        [table.frame[name] for name in names],
        table.frame[target],
        list(declared),
        options["jobs"],
        lags=options["lags"],
        history=options["history"],
        given=table.frame[given] if given else None,
        groups=table.frame[group] if group else None,
        rng=options["seed"],
    )
    deliver(_tables.about_table(search, table, time=time, group=group, given=", ".join(given) or None), options)


def _counts_steps(table: Table, name: str) -> bool:
    return table.kinds[name] == "number" and is_row_number(table.frame[name].drop_nulls().to_numpy())


def _in_steps(table: Table, time: str, group: str | None, longest_gap: int) -> Table:
    import polars as pl

    frame = table.frame
    groups = group_numbers(frame[group], frame.height)[0] if group else np.zeros(frame.height, np.int64)
    rows, notes = even_steps(next(iter(Columns(frame[[time]]))), groups, longest_gap)
    places = pl.Series(rows).replace(-1, None)
    # A missing step stays in its series.
    columns = [
        own.gather(places.fill_null(strategy="forward") if own.name == group else places) for own in frame.get_columns()
    ]
    return replace(table, frame=pl.DataFrame(columns), notes=(*table.notes, *notes))
