"""`infocut mi`."""

from typing import Any

import click

from infocut import report
from infocut.cli import _tables
from infocut.cli._options import scheduler_option
from infocut.cli._output import check_outputs, deliver, output_options, report_option
from infocut.estimators import BY_NAME
from infocut.measures import independence_test, mutual_information
from infocut.runtime import on_cluster


@click.command()
@click.argument("path", metavar="TABLE")
@click.argument("x")
@click.argument("y")
@_tables.given_option
@_tables.row_options
@click.option("--estimator", type=click.Choice(["auto", *BY_NAME], case_sensitive=False), default="auto")
@click.option(
    "--test",
    type=click.Choice(["permutation", "shift", "block"], case_sensitive=False),
    help="Add a p-value. For time series, use shift or block.",
)
@_tables.seed_option
@scheduler_option
@_tables.table_options
@report_option
@output_options
def mi(path: str, x: str, y: str, given: tuple[str, ...], **options: Any) -> None:
    """Measure the MI between columns X and Y of a CSV, TSV, Parquet or XLSX file."""
    check_outputs(options, [path])
    table = _tables.open_table(
        path, options, [name for name in (x, y, *given, options["group"], options["weight"]) if name]
    )
    x, y, conditions = table.find(x), table.find(y), _tables.columns_named(table, given)
    pair = table.frame[[x]], table.frame[[y]]
    arguments = _tables.row_arguments(table, options) | {"estimator": options["estimator"], "rng": options["seed"]}
    arguments["given"] = table.frame[conditions] if conditions else None
    result: Any
    if options["test"]:
        with on_cluster(options["scheduler"]):
            result = independence_test(*pair, method=options["test"], **arguments)
    else:
        result = mutual_information(*pair, **arguments)
    if options["report"]:
        result = report.with_counts(result, *pair)
    deliver(_tables.about_table(result, table, x=x, y=y, given=", ".join(conditions) or None), options)
