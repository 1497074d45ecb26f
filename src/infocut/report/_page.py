"""Filling the page's templates."""

from collections.abc import Sequence

from infocut.core.errors import InputError
from infocut.core.files import PathLike, write_whole
from infocut.report import _features, _study, _words
from infocut.scaling import ScalingCurve
from infocut.scaling._scan import spell_sizes
from infocut.selection import Ranking, Selection
from infocut.study.results import Reproduction

Reportable = ScalingCurve | Ranking | Selection | Reproduction
_TEMPLATES = {
    ScalingCurve: "scan.html",
    Ranking: "features.html",
    Selection: "features.html",
    Reproduction: "study.html",
}


def write_report(results: Reportable | Sequence[Reportable], path: PathLike) -> None:
    """Write a scan, ranking or selection, or several in turn, as one HTML file that needs nothing else to open."""
    import jinja2

    from infocut.report import _figures, _study_figures

    listed = list(results) if isinstance(results, Sequence) else [results]
    if not listed or not all(isinstance(result, Reportable) for result in listed):
        raise InputError("A report needs a scan, a ranking or a selection.")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("infocut.report", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    sections = [(_TEMPLATES[type(result)], result) for result in listed]
    helpers = {"words": _words, "figures": _figures, "features": _features, "spell_sizes": spell_sizes}
    helpers |= {"study": _study, "study_figures": _study_figures}
    write_whole(path, templates.get_template("page.html").render(sections=sections, **helpers))
