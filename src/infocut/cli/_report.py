"""`infocut report`."""

from pathlib import Path

import click

from infocut.cli._options import OUTPUT_FILE, require_writable
from infocut.cli._terminal import print_curve
from infocut.core.errors import InputError
from infocut.io._results import load
from infocut.report import write_report
from infocut.scaling import ScalingCurve


@click.command()
@click.argument("results", nargs=-1, required=True, metavar="RESULT.json...")
@click.option("--output", "-o", "--report", type=OUTPUT_FILE, help="Write one HTML report of them all.")
@click.option("--json", "as_json", is_flag=True, help="Print each result in the saved format, one to a line.")
def report(results: tuple[str, ...], output: Path | None, as_json: bool) -> None:
    """Show saved scans again, in the terminal or as an HTML report."""
    require_writable([output], results)
    curves = [load(path) for path in results]
    for path, curve in zip(results, curves, strict=True):
        if not isinstance(curve, ScalingCurve):
            raise InputError(f"{path} holds a single value, and a report needs the result of a scan.")
    for curve in curves:
        if as_json:
            click.echo(curve.to_json())
        else:
            print_curve(curve)
    if output:
        write_report(curves, output)
