"""Filling the page's templates."""

from collections.abc import Sequence

from infocut.core.errors import InputError
from infocut.core.files import PathLike, write_whole
from infocut.report import _features, _words
from infocut.scaling import ScalingCurve
from infocut.scaling._scan import spell_sizes
from infocut.selection import Ranking, Selection

Reportable = ScalingCurve | Ranking | Selection


def write_report(results: Reportable | Sequence[Reportable], path: PathLike) -> None:
    """Write a scan, ranking or selection, or several in turn, as one HTML file that needs nothing else to open."""
    import jinja2

    from infocut.report import _figures

    listed = list(results) if isinstance(results, Sequence) else [results]
    if not listed or not all(isinstance(result, Reportable) for result in listed):
        raise InputError("A report needs a scan, a ranking or a selection.")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("infocut.report", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    sections = [("scan.html" if isinstance(result, ScalingCurve) else "features.html", result) for result in listed]
    helpers = {"words": _words, "figures": _figures, "features": _features, "spell_sizes": spell_sizes}
    write_whole(path, templates.get_template("page.html").render(sections=sections, **helpers))
