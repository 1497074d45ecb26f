"""`infocut report`."""

from pathlib import Path

import click

from infocut.cli._options import OUTPUT_FILE
from infocut.cli._output import csv_option, figure_option, show, write_each, writers_of
from infocut.io import load
from infocut.report import Reportable, write_report
from infocut.runtime import InputError, Result, naming_flags
from infocut.selection import MIMatrix


@click.command()
@click.argument("results", nargs=-1, required=True, metavar="RESULT.json...")
@click.option("--output", "-o", "--report", type=OUTPUT_FILE, help="Write one HTML report of them all.")
@figure_option
@csv_option
@click.option("--json", "as_json", is_flag=True, help="Print each result in the saved format, one to a line.")
def report(results: tuple[str, ...], output: Path | None, figure: Path | None, csv: Path | None, as_json: bool) -> None:
    """Show saved results or Born machines again, in the terminal or as an HTML report."""
    loaded = [naming_flags(getattr(each, "training_", each)) for each in map(load, results)]
    for path, result in zip(results, loaded, strict=True):
        if not isinstance(result, Reportable if output else Result):
            raise InputError(f"{path} holds a saved {type(result).__name__}, which has no report.")
    if (figure or csv) and (len(loaded) > 1 or not hasattr(loaded[0], "to_frame")):
        raise InputError("--figure and --csv take one saved scan, comparison or set of shells.")
    writers = {**writers_of(loaded[0]), "report": lambda path: write_report(loaded, path)}
    write_each(writers, {"report": output, "figure": figure, "csv": csv}, lambda: _show_all(loaded, as_json))


def _show_all(results: list[Result], as_json: bool) -> None:
    for result in results:
        if isinstance(result, MIMatrix) and not as_json:
            raise InputError("A matrix has no form for the terminal. Load it in Python, and call its plot method.")
        show(result)
