"""What the terminal shows of each job's result."""

from typing import Any

from infocut.networks import Design, SupervisedTraining, Training
from infocut.report import _advice, _comparisons, _features, _networks, _sequences, _study, _words
from infocut.report._console import say, tabulate
from infocut.scaling import Comparison, ScalingCurve, SequenceSummary, Shells
from infocut.selection import LagGraph, Ranking, Selection
from infocut.study.results import Reproduction

_MOST_ROWS = 100


def print_summary(result: Any, is_quiet: bool) -> None:
    if isinstance(result, ScalingCurve) and result.sequence is not None:
        _print_sequence(result, result.sequence)
    elif isinstance(result, ScalingCurve):
        _print_opening(result, is_quiet)
        _print_curve(result)
    elif isinstance(result, Shells):
        say(result.verdict, "bold")
        say(_words.shell_subject(result))
        tabulate(*_words.shell_table(result))
    elif isinstance(result, Comparison):
        say(_comparisons.headline(result), "bold")
        tabulate(*_comparisons.table(result))
        say(_comparisons.formula(result))
    elif isinstance(result, LagGraph | Ranking | Selection):
        say(_features.headline(result), "bold")
        columns, rows = _features.table(result)
        tabulate(columns, rows[:_MOST_ROWS])
        if len(rows) > _MOST_ROWS:
            say(f"{len(rows) - _MOST_ROWS:,} more rows are in the CSV, the JSON and the report.")
    elif isinstance(result, Design | Training | SupervisedTraining):
        say(_networks.subject(result))
        if isinstance(result, Training) and _networks.has_bond_readings(result):
            tabulate(*_networks.bond_table(result))
        tabulate(*_networks.comparison(result))
        say(_networks.headline(result), "bold")
        say(_networks.lead(result))
        if len(result.shape) == 1 and getattr(result, "kind", "") not in ("peps", "mera"):
            say(_networks.order(result))
    elif isinstance(result, Reproduction):
        say(_study.headline(result), "bold")
        tabulate(*_study.table(result))
        for line in (_study.LEGEND, *_study.findings(result)):
            say(line)


def _print_opening(curve: ScalingCurve, is_quiet: bool) -> None:
    say(f"Found: {_advice.found(curve)}", "bold")
    say(f"How sure: {_advice.certainty(curve)}")
    if not is_quiet:
        say(f"Next: {_advice.next_step(curve)[1]}", "bold", is_one_line=True)
    say()


def print_closing(result: Any) -> None:
    """The tables push the opening off the screen, so the command comes again, with its reason."""
    if isinstance(result, ScalingCurve) and result.sequence is None:
        why, command = _advice.next_step(result)
        say()
        say(why)
        say(command, "bold", is_one_line=True)


def _print_sequence(curve: ScalingCurve, summary: SequenceSummary) -> None:
    say(_sequences.subject(curve, summary))
    tabulate(*_sequences.length_table(curve, summary))
    say(f"Law: {curve.law.name}", "bold")
    for line in (_sequences.meaning(curve), *_sequences.findings(curve, summary)):
        say(line)
    tabulate(*_sequences.model_table(curve, summary))
    say(_sequences.demands(curve, summary), "bold")


def _print_curve(curve: ScalingCurve) -> None:
    say(_words.subject(curve))
    tabulate(*_words.cut_table(curve))
    say(f"Law: {curve.law.name}", "bold")
    say(_words.meaning(curve))
    say(f"{curve.law.evidence} {_words.exponent(curve) or ''}".strip())
    for line in _words.comparisons(curve):
        say(line)
    if curve.fit:
        say(_words.formula(curve.fit))
        tabulate(*_words.term_table(curve.fit))
    if curve.shells:
        say(_words.reach(curve.shells))
        tabulate(*_words.shell_table(curve.shells))
    if curve.settings.get("effort"):
        tabulate(*_words.model_table(curve))
    tabulate(*_words.bond_table(curve))
    say(_words.bond_advice(curve))
