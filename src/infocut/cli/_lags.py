"""`infocut lags`."""

from typing import Any

import click

from infocut.cli import _tables
from infocut.cli._output import csv_option, deliver, output_options, report_option
from infocut.measures import MOST_LAGS
from infocut.runtime import InputError
from infocut.selection import find_links

_STEPS = click.IntRange(1, MOST_LAGS)
_RATE = click.FloatRange(0, 1, min_open=True, max_open=True)


@click.command()
@click.argument("path", metavar="TABLE")
@click.option("--target", "-t", metavar="COLUMN", help="Test only the links to and from this series.")
@click.option("--time", metavar="COLUMN", help="Dates or numbers. By default the only date column, or the rows' order.")
@click.option("--lags", type=_STEPS, default=5, metavar="N", help="Search lags of 1 to N steps (default 5).")
@click.option("--alpha", type=_RATE, default=0.05, metavar="RATE", help="The false-discovery rate (default 0.05).")
@click.option(
    "--history", type=_STEPS, default=1, metavar="N", help="A series' own past steps to allow for (at least lags + 12)."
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
    """Find which columns of a time series directly drive which, and after how many steps."""
    table = _tables.open_table(path, options)
    target, time, group = (options[flag] and table.find(options[flag]) for flag in ("target", "time", "group"))
    given = _tables.columns_named(table, options["given"])
    if not time and sum(kind == "date" for name, kind in table.kinds.items() if name != group) > 1:
        raise InputError(f"{table.source} has several columns of dates. Name the one that orders the rows with --time.")
    if target and target in (time, group, *given):
        raise InputError(f"The target {target!r} cannot also be the time, the group or given.")
    graph = find_links(
        table.frame,
        options["lags"],
        time,
        group,
        alpha=options["alpha"],
        n_jobs=options["jobs"],
        target=target,
        given=given,
        numbers=list(_tables.declared_numbers(table, options)),
        history=options["history"],
        seed=options["seed"],
    )
    deliver(_tables.about_table(graph, table, group=group, given=", ".join(given) or None), options)
