"""Results on the terminal."""

from typing import Any

from infocut.measures import IndependenceTest, LagSearch, TransferEntropy
from infocut.report import _measures
from infocut.report._console import say, tabulate
from infocut.runtime import Estimate


def print_result(result: Any, *, is_quiet: bool = False) -> None:
    """The result and its notes. `is_quiet` leaves out the remarks, and the advice on what to run next."""
    is_measure = isinstance(result, Estimate | IndependenceTest | TransferEntropy | LagSearch)
    if isinstance(result, TransferEntropy | LagSearch):
        say(_measures.headline(result), "bold")
        tabulate(*_measures.table(result))
    elif is_measure:
        estimate = getattr(result, "estimate", result)
        say(_measures.value(estimate), "bold")
        say(_measures.basis(estimate))
    else:
        # This imports every job, which takes longer than a small measurement.
        from infocut.report import _summaries

        _summaries.print_summary(result, is_quiet)
    if isinstance(result, IndependenceTest):
        say(_measures.outcome(result))
    for note in result.notes:
        if not (is_quiet and note.severity == "remark"):
            say()
            say(f"Note: {note}", "" if note.severity == "remark" else "yellow")
    if not (is_measure or is_quiet):
        _summaries.print_closing(result)
