"""Filling the page's templates, and saving its main figure alone."""

from collections.abc import Sequence
from pathlib import Path

from infocut.measures import IndependenceTest, LagSearch, TransferEntropy
from infocut.networks import Design, SupervisedTraining, Training
from infocut.report import _advice, _comparisons, _features, _measures, _networks, _sequences, _study, _words
from infocut.runtime import Estimate, InputError, PathLike, whole_file, without_controls, write_whole
from infocut.scaling import Comparison, ScalingCurve, Shells, spell_sizes
from infocut.selection import LagGraph, Ranking, Selection
from infocut.study.results import Reproduction

_Measure = Estimate | IndependenceTest | TransferEntropy | LagSearch
_Network = Design | Training | SupervisedTraining
Reportable = ScalingCurve | Comparison | Shells | LagGraph | Ranking | Selection | Reproduction | _Network | _Measure
_TEMPLATES = {
    Estimate: "estimate.html",
    IndependenceTest: "estimate.html",
    TransferEntropy: "lags.html",
    LagSearch: "lags.html",
    LagGraph: "graph.html",
    ScalingCurve: "scan.html",
    Comparison: "comparison.html",
    Shells: "shells.html",
    Ranking: "features.html",
    Selection: "features.html",
    Design: "network.html",
    Training: "network.html",
    SupervisedTraining: "network.html",
    Reproduction: "study.html",
}


def write_report(results: Reportable | Sequence[Reportable], path: PathLike) -> None:
    """Write a result, or several, as one self-contained HTML file."""
    import jinja2

    from infocut.report import figures, network_drawings, network_figures, study_figures

    listed = list(results) if isinstance(results, Sequence) else [results]
    if not listed or not all(isinstance(result, Reportable) for result in listed):
        raise InputError(
            "A report needs a scan, a comparison, a measure, a ranking, a selection, a design or a model's training_."
        )
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("infocut.report", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    sections = [
        ("sequence.html" if getattr(result, "sequence", None) else _TEMPLATES[type(result)], result)
        for result in listed
    ]
    helpers = {"words": _words, "features": _features, "study": _study, "networks": _networks, "figures": figures}
    helpers |= {"study_figures": study_figures, "network_figures": network_figures, "sequences": _sequences}
    helpers |= {"network_drawings": network_drawings, "comparisons": _comparisons, "measures": _measures}
    helpers |= {"advice": _advice}
    page = templates.get_template("page.html").render(sections=sections, spell_sizes=spell_sizes, **helpers)
    write_whole(path, without_controls(page))


def figure_format(path: PathLike) -> str:
    if (kind := Path(path).suffix.lower()[1:]) not in ("pdf", "svg", "png"):
        raise InputError(f"A figure's name must end in .pdf, .svg or .png, and {path} does not.")
    return kind


def write_figure(result: ScalingCurve | Comparison | Shells, path: PathLike) -> None:
    """Write the main figure of a scan, a comparison or shells as PDF, SVG or PNG, by the name's ending."""
    from infocut.report.figures import main_figure, rendered

    if not isinstance(result, ScalingCurve | Comparison | Shells):
        raise InputError("Only a scan, a comparison and shells have a figure of their own.")
    kind = figure_format(path)
    with whole_file(path) as stream:
        stream.write(rendered(main_figure(result), kind))
