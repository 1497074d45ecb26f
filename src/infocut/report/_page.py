"""Filling the page's template."""

from collections.abc import Sequence

from infocut.core.errors import InputError
from infocut.core.files import PathLike, write_whole
from infocut.report import _words
from infocut.scaling import ScalingCurve
from infocut.scaling._scan import spell_sizes


def write_report(curves: ScalingCurve | Sequence[ScalingCurve], path: PathLike) -> None:
    """Write one scan, or several in turn, as one HTML file that needs nothing else to open."""
    import jinja2

    from infocut.report import _figures

    scans = list(curves) if isinstance(curves, Sequence) else [curves]
    if not scans or not all(isinstance(scan, ScalingCurve) for scan in scans):
        raise InputError("A report needs the result of a scan.")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("infocut.report", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("scan.html")
    write_whole(path, page.render(curves=scans, words=_words, figures=_figures, spell_sizes=spell_sizes))
