"""`infocut mi`."""

from dataclasses import replace
from typing import Any

import click
import numpy as np

from infocut import report
from infocut.cli import _tables
from infocut.cli._options import scheduler_option
from infocut.cli._output import deliver, output_options, report_option
from infocut.estimators import BY_NAME
from infocut.io import Table, unnamed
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
    table = _tables.open_table(
        path, options, [name for name in (x, y, *given, options["group"], options["weight"]) if name]
    )
    assert table.cells is not None
    x, y, conditions = table.find(x), table.find(y), _tables.columns_named(table, given)
    are_judged = not (options["group"] or options["weight"]) and table.cells.width > table.frame.width
    if are_judged:
        table = _without_copies(table)
    pair = table.frame[[x]], table.frame[[y]]
    arguments = _tables.row_arguments(table, options) | {"estimator": options["estimator"], "rng": options["seed"]}
    arguments["given"] = table.frame[conditions] if conditions else None
    if are_judged:
        arguments["groups"] = np.arange(table.frame.height)
    result: Any
    if options["test"]:
        with on_cluster(options["scheduler"]):
            result = independence_test(*pair, method=options["test"], **arguments)
    else:
        result = mutual_information(*pair, **arguments)
    if options["report"]:
        result = report.with_counts(result, *pair)
    deliver(_tables.about_table(result, table, x=x, y=y, given=", ".join(conditions) or None), options)


def _without_copies(table: Table) -> Table:
    """Judged by whole rows. The columns that were not asked for are never refused, so they are only read roughly."""
    import polars as pl

    from infocut.selection import original_rows

    assert table.cells is not None
    columns = table.frame.get_columns()
    for column in table.cells:
        if column.name not in table.kinds:
            text = unnamed(column).cast(pl.String).replace("", None)
            numbers = text.cast(pl.Float64, strict=False).replace([np.inf, -np.inf], None)
            columns.append((numbers if numbers.count() > text.count() / 2 else text).alias(column.name))
    kept, notes = original_rows(pl.DataFrame(columns))
    return replace(table, frame=table.frame.filter(kept), notes=(*table.notes, *notes))
