"""`infocut rank`."""

from dataclasses import replace
from typing import Any

import click

from infocut.cli import _tables
from infocut.cli._options import scheduler_option
from infocut.cli._output import csv_option, deliver, output_options, report_option
from infocut.runtime import on_cluster, remark
from infocut.selection import MOST_MATRIX_COLUMNS, mutual_information_matrix, rank_features

_MATRIX_IN_REPORT = 12


@click.command()
@click.argument("path", metavar="TABLE")
@_tables.target_option
@_tables.given_option
@_tables.row_options
@_tables.drop_option
@click.option("--pvalues", is_flag=True, help="Add p-values, and q-values for false-discovery control.")
@click.option(
    "--matrix",
    type=click.IntRange(0, MOST_MATRIX_COLUMNS),
    metavar="N",
    help=f"Also measure the best N columns against each other (with --report, {_MATRIX_IN_REPORT} by default).",
)
@_tables.seed_option
@_tables.jobs_option
@scheduler_option
@_tables.table_options
@report_option
@csv_option
@output_options
def rank(path: str, **options: Any) -> None:
    """Rank the columns of a CSV, TSV, Parquet or XLSX file by their MI with a target."""
    table = _tables.open_table(path, options)
    features, target, arguments = _tables.split_target(table, options)
    given = _tables.columns_named(table, options["given"])
    with on_cluster(options["scheduler"]):
        ranking = rank_features(
            features,
            target,
            given=table.frame[given] if given else None,
            pvalues=options["pvalues"],
            rng=options["seed"],
            **arguments,
        )
    n_compared = _MATRIX_IN_REPORT * bool(options["report"]) if options["matrix"] is None else options["matrix"]
    if len(best := list(ranking.names[:n_compared])) > 1:
        declared = {name: False for name in best if name in arguments["discrete"]}
        matrix = mutual_information_matrix(features[best], discrete=declared, missing=ranking.settings["missing"])
        if options["group"] or options["weight"]:
            matrix = replace(matrix, notes=(*matrix.notes, remark("plain-rows", "It allows for no groups or weights.")))
        ranking = replace(ranking, matrix=matrix)
    deliver(_tables.about_table(ranking, table, given=", ".join(given) or None), options)
