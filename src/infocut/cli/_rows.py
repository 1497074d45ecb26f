"""Writing what a model makes: samples, scores, filled rows and predictions."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from infocut.cli._options import OUTPUT_FILE
from infocut.cli._output import together
from infocut.io import unnamed
from infocut.report import csv_text
from infocut.runtime import STANDARD_OUTPUT, InputError, for_json, printable, whole_file, write_whole

if TYPE_CHECKING:
    import polars as pl

_SUFFIXES = (".csv", ".tsv", ".parquet", ".npy", ".png")
_MOST_DRAWN = 400

rows_options = together(
    click.option(
        "--output",
        "-o",
        type=OUTPUT_FILE,
        help="A .csv, .tsv, .parquet, .npy or, for images, .png file. By default CSV is printed.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print the rows as JSON."),
)


def check_rows_output(output: Path | None) -> None:
    if output and output is not STANDARD_OUTPUT and output.suffix.lower() not in _SUFFIXES:
        raise InputError(f"--output must end in {', '.join(_SUFFIXES[:-1])} or .png, and {output} does not.")


def write_rows(rows: Any, output: Path | None, as_json: bool, separator: str | None = None) -> None:
    """`rows` is an array of samples, or a frame. `separator` is that of the file that they came from."""
    is_array, suffix = isinstance(rows, np.ndarray), output and output.suffix.lower()
    if output and suffix in ("", ".csv", ".tsv"):
        write_whole(output, _as_csv(rows, "\t" if suffix == ".tsv" else separator))
    elif output:
        with whole_file(output) as stream:
            if suffix == ".parquet":
                _as_frame(rows).write_parquet(stream)
            elif suffix == ".npy":
                np.save(stream, _as_numbers(rows))
            else:
                _as_picture(rows).savefig(stream, format="png")
    if as_json:
        click.echo(json.dumps(for_json(rows.tolist() if is_array else rows.fill_nan(None).to_dicts()), default=str))
    elif not output:
        lines = _as_csv(rows, None if separator == "\t" else separator).removesuffix("\r\n").split("\r\n")
        # A pipe gets what a file would, so that it reads back.
        click.echo("\n".join(map(printable, lines) if sys.stdout.isatty() else lines))


def _as_frame(rows: Any) -> "pl.DataFrame":
    import polars as pl

    if not isinstance(rows, np.ndarray):
        return rows
    return pl.DataFrame({f"x{j}": column.tolist() for j, column in enumerate(rows.reshape(len(rows), -1).T)})


def _as_csv(rows: Any, separator: str | None) -> str:
    import polars as pl

    frame = _as_frame(rows)
    times = {own.name: unnamed(own) for own in frame if own.dtype == pl.Datetime}
    days = [own.dt.date().alias(name) for name, own in times.items() if (own.dt.truncate("1d") == own).all()]
    return csv_text(frame.columns, frame.with_columns(days).iter_rows(), separator or ",")


def _as_numbers(rows: Any) -> Any:
    if (numbers := np.asarray(rows)).dtype.kind not in "iubf":
        raise InputError("An .npy file cannot hold a table's text or dates. Write .csv or .parquet.")
    return numbers


def _as_picture(rows: Any) -> Any:
    from infocut.report.network_figures import samples_figure

    if not isinstance(rows, np.ndarray) or rows.ndim < 3 or rows.dtype.kind not in "iubf" or len(rows) > _MOST_DRAWN:
        raise InputError(f"A .png file takes up to {_MOST_DRAWN} samples of a model of images. Write .npy or .csv.")
    return samples_figure(rows)
