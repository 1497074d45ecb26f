"""`infocut report`."""

from pathlib import Path

import click

from infocut.cli._options import OUTPUT_FILE, require_writable
from infocut.cli._terminal import print_result
from infocut.core.errors import InputError
from infocut.io._results import load
from infocut.report import write_report
from infocut.report._page import Reportable
from infocut.selection import MIMatrix


@click.command()
@click.argument("results", nargs=-1, required=True, metavar="RESULT.json...")
@click.option("--output", "-o", "--report", type=OUTPUT_FILE, help="Write one HTML report of them all.")
@click.option("--json", "as_json", is_flag=True, help="Print each result in the saved format, one to a line.")
def report(results: tuple[str, ...], output: Path | None, as_json: bool) -> None:
    """Show saved results again, in the terminal or as an HTML report."""
    require_writable([output], results)
    loaded = [load(path) for path in results]
    for path, result in zip(results, loaded, strict=True):
        if output and not isinstance(result, Reportable):
            raise InputError(f"{path} holds no scan, ranking or selection, and so has no report.")
    if output:
        write_report(loaded, output)
    for result in loaded:
        if as_json:
            click.echo(result.to_json())
        elif isinstance(result, MIMatrix):
            raise InputError("A matrix has no form for the terminal. Load it in Python, and call its plot method.")
        else:
            print_result(result)
