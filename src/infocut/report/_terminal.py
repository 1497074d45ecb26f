"""Results on the terminal."""

from typing import Any

from infocut.measures import IndependenceTest
from infocut.report._console import say
from infocut.runtime import Estimate


def print_result(result: Any, *, is_quiet: bool = False) -> None:
    """The result and its notes. `is_quiet` leaves out the remarks, and the advice on what to run next."""
    is_measure = isinstance(result, Estimate | IndependenceTest)
    if is_measure:
        _print_estimate(getattr(result, "estimate", result))
    else:
        # This imports every job, which takes longer than a small measurement.
        from infocut.report import _summaries

        _summaries.print_summary(result)
    if isinstance(result, IndependenceTest):
        say(f"p = {result.pvalue:.3g}, from {result.n_resamples:,} resamples by {result.method}")
    for note in result.notes:
        if not (is_quiet and note.severity == "remark"):
            say()
            say(f"Note: {note}", "" if note.severity == "remark" else "yellow")
    if not (is_measure or is_quiet):
        _summaries.print_next_step(result)


def _print_estimate(estimate: Estimate) -> None:
    error = "" if estimate.stderr is None else f" ± {estimate.stderr:.4f}"
    say(f"MI = {estimate.nats:z.4f}{error} nats ({estimate.bits:z.4f} bits)", "bold")
    say(f"From {estimate.n_samples:,} rows, with the {estimate.estimator} estimator.")
