"""`infocut select`."""

from typing import Any

import click

from infocut.cli import _tables
from infocut.cli._output import csv_option, deliver, output_options, report_option
from infocut.selection import CRITERIA, select_features


@click.command()
@click.argument("path", metavar="TABLE")
@_tables.target_option
@click.option(
    "-k", "count", default="auto", help="How many to choose, or auto (the default) to stop when no more help."
)
@click.option(
    "--criterion",
    type=click.Choice(CRITERIA, case_sensitive=False),
    default="cmi",
    help="Default: cmi, what a column adds to all those chosen. The others are quicker on large tables.",
)
@click.option("--include", multiple=True, metavar="COLUMN", help="Take a column first. Repeatable.")
@_tables.row_options
@_tables.drop_option
@_tables.jobs_option
@_tables.table_options
@report_option
@csv_option
@output_options
def select(path: str, count: str, **options: Any) -> None:
    """Choose a few columns of a CSV, TSV, Parquet or XLSX file that say much about a target and little of the same."""
    if count.lower() != "auto" and not count.isdecimal():
        raise click.BadParameter(f"{count!r} is neither a number nor auto.", param_hint="-k")
    table = _tables.open_table(path, options)
    features, target, arguments = _tables.split_target(table, options)
    chosen = select_features(
        features,
        target,
        k=int(count) if count.isdecimal() else "auto",
        criterion=options["criterion"],
        include=options["include"],
        **arguments,
    )
    deliver(_tables.about_table(chosen, table), options)
