"""Setting trained networks beside their data."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from infocut.data import Array, Floats
from infocut.models import BornMixture, TensorTree
from infocut.networks._born.baselines import baseline_nlls
from infocut.networks._born.bonds import BondMeasure, bond_notes, judge_bonds, judge_state, stronger_models
from infocut.networks._born.fitting import FittedNetworks
from infocut.networks._born.shots import in_plain_bases, shot_notes
from infocut.networks._born.structures import LOOPED
from infocut.networks._born.totals import total_note
from infocut.networks._encoding import Encoding
from infocut.networks._levels import MISSING
from infocut.networks._results import Member, Training
from infocut.runtime import Checkpoint, Note, remark, warning

_N_EXAMPLES, _MOST_SCORED = 16, 20_000
# Rows with gaps, and networks with loops, cost far more to score.
_MOST_SCORED_SLOWLY = 3000
_NOTABLE_TRUNCATION = 0.01


def summarise(
    fit: FittedNetworks,
    codes: Array,
    within: Floats,
    n_held_out: int,
    generator: np.random.Generator,
    settings: Mapping[str, Any],
    checkpoint: Checkpoint,
) -> Training:
    """The held-out rows come first in `codes`. `within` is each row's ln p(values | their bins)."""
    encoding, state, mixture = fit.sites.encoding, fit.runs[0].state, fit.mixture
    is_tree = fit.plans[0].name not in LOOPED
    trained = slice(n_held_out, n_held_out + (_MOST_SCORED if is_tree and codes.min() >= 0 else _MOST_SCORED_SLOWLY))
    judged = slice(n_held_out or None)

    def nll(model: Any, rows: slice) -> float:
        return -float((model.log_probabilities(codes[:, rows]) + within[rows]).mean())

    offset = -float(within[judged].mean())
    is_measured = fit.recipe.is_measured
    if is_measured:
        independent = chow_liu = math.nan
        bonds = judge_state(state, fit.plans[0].sizes, generator)
    else:
        independent, chow_liu = (offset + own for own in baseline_nlls(fit.sites, codes[:, judged]))
        bonds = judge_bonds(state, fit.plans[0].sizes, fit.sites, generator) if is_tree else _looped_bonds(state)
    members = tuple(
        Member(
            name=plan.name,
            merges=plan.graph.children if is_tree else bonds["merges"],
            bonds=run.state.sizes,
            n_parameters=sum(tensor.size for tensor in run.state.tensors),
            weight=float(weight),
            nll=nll(run.state, judged if n_held_out else trained),
            history=offset + np.array(run.history),
        )
        for plan, run, weight in zip(fit.plans, fit.runs, mixture.weights, strict=True)
    )
    judged_nll = members[0].nll if len(members) == 1 else nll(mixture, judged if n_held_out else trained)
    on_bonds = bond_notes(bonds["too_small"], bonds["unused"], len(state.sizes), settings)
    notes = [*encoding.notes, *on_bonds, *_training_notes(fit, codes, n_held_out), *checkpoint.notes()]
    notes += shot_notes(state, codes, generator, fit.is_confirmed) if is_measured else []
    if n_held_out and judged_nll > chow_liu + max(0.02 * (independent - chow_liu), 10 * len(codes) ** 0.5 / n_held_out):
        cause = f"A Chow-Liu tree does better, with a held-out NLL of {chow_liu:.4g}."
        notes.append(warning("beaten", cause, *stronger_models(settings)))
    training = Training(
        **bonds,
        n_parameters=sum(member.n_parameters for member in members),
        training_nll=nll(mixture, trained) if n_held_out else judged_nll,
        held_out_nll=judged_nll if n_held_out else None,
        independent_nll=independent,
        chow_liu_nll=chow_liu,
        history=members[0].history,
        members=members if len(members) > 1 else (),
        total=fit.recipe.conserved if fit.keeps_total else None,
        **_examples(in_plain_bases(mixture) if is_measured else mixture, encoding, generator),
        n_samples=codes.shape[1],
        notes=tuple(notes),
        settings=settings,
    )
    if is_measured or not is_tree:
        return training
    return training._awaiting(BondMeasure(fit.sites.grouped, fit.sites.seed, checkpoint))


def describe(state: TensorTree, encoding: Encoding, settings: Mapping[str, Any]) -> Training:
    """Of a state that was not trained here."""
    generator = np.random.default_rng(0)
    bonds = judge_state(state, state.sizes, generator)
    bonds["too_small"] = bonds["too_small"][:0]
    return Training(
        **bonds,
        n_parameters=sum(tensor.size for tensor in state.tensors),
        training_nll=math.nan,
        held_out_nll=None,
        history=np.zeros(0),
        **_examples(BornMixture([state], np.ones(1)), encoding, generator),
        n_samples=0,
        notes=(),
        settings=settings,
    )


def _examples(mixture: BornMixture, encoding: Encoding, generator: np.random.Generator) -> dict[str, Any]:
    unknown = np.full((len(encoding.features), _N_EXAMPLES), MISSING, np.int16)
    examples = mixture.completed(unknown, generator).T.astype(np.int64)
    words = [encoding._spelled(j, own, generator) for j, own in enumerate(examples.T) if encoding._has_words]
    rows = tuple(zip(*words, strict=True))
    return {"examples": examples, "example_rows": rows, "shape": encoding.shape, "names": encoding.names}


def _looped_bonds(state: Any) -> dict[str, Any]:
    return {
        **dict.fromkeys(("merges", "too_small", "unused"), np.zeros(0, np.int64)),
        **dict.fromkeys(("bonds", "allowed_bonds"), state.sizes),
        **dict.fromkeys(("nats", "least_nats", "entanglement"), np.full(len(state.sizes), np.nan)),
        "contraction": state.contraction,
    }


def _training_notes(fit: FittedNetworks, codes: Array, n_held_out: int) -> list[Note]:
    notes = []
    if fit.recipe.conserved is not None:
        notes.append(total_note(fit.recipe.conserved, fit.keeps_total))
    if unfinished := [run for run in fit.runs if not run.has_converged]:
        cause = f"The NLL was still falling after {len(unfinished[0].history)} sweeps."
        notes.append(warning("not-converged", cause, "Raise max_sweeps.", "Raise --max-sweeps."))
    if not n_held_out:
        notes.append(warning("nothing-held-out", "No samples were held out, so the NLL says nothing of new ones."))
    if (error := max(run.state.truncation_nats for run in fit.runs)) > _NOTABLE_TRUNCATION:
        notes.append(warning("truncated", f"The contraction is not exact, and may move the NLL by {error:.2g} nats."))
    if n_partial := np.count_nonzero((codes < 0).any(axis=0)):
        cause = (
            f"{n_partial:,} rows have gaps, which are summed out. That takes a gap to tell nothing of its own value."
        )
        notes.append(remark("gaps", cause))
    if fit.blur:
        cause = f"The rows are few, so it trained on blurred copies: by {fit.blur:.2f}, where 1 is a Gaussian copula."
        notes.append(remark("blurred", cause))
    return notes
