"""Setting trained networks beside their data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from infocut.data import Array, Floats, Ints
from infocut.models import TensorTree
from infocut.networks._born.baselines import baseline_nlls
from infocut.networks._born.fitting import FittedNetworks
from infocut.networks._born.structures import LOOPED
from infocut.networks._levels import MISSING
from infocut.networks._results import Member, Training
from infocut.networks._sites import Sites
from infocut.runtime import Note, remark, warning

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
) -> Training:
    """The held-out rows come first in `codes`. `within` is each row's ln p(values | their bins)."""
    encoding, state, mixture = fit.sites.encoding, fit.runs[0].state, fit.mixture
    is_tree = fit.plans[0].name not in LOOPED
    trained = slice(n_held_out, n_held_out + (_MOST_SCORED if is_tree and codes.min() >= 0 else _MOST_SCORED_SLOWLY))
    judged = slice(n_held_out or None)

    def nll(model: Any, rows: slice) -> float:
        return -float((model.log_probabilities(codes[:, rows]) + within[rows]).mean())

    offset = -float(within[judged].mean())
    independent, chow_liu = (offset + own for own in baseline_nlls(fit.sites, codes[:, judged]))
    bonds = _tree_bonds(state, fit.plans[0].sizes, fit.sites, generator) if is_tree else _looped_bonds(state)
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
    notes = [*encoding.notes, *_bond_notes(bonds, settings), *_training_notes(fit, codes, n_held_out)]
    if n_held_out and judged_nll > chow_liu + max(0.02 * (independent - chow_liu), 10 * len(codes) ** 0.5 / n_held_out):
        cause = f"A Chow-Liu tree does better, with a held-out NLL of {chow_liu:.4g}."
        notes.append(warning("beaten", cause, *_remedies(settings)))
    examples = mixture.completed(np.full((len(codes), _N_EXAMPLES), MISSING, np.int16), generator).T.astype(np.int64)
    words = [encoding._spelled(j, own, generator) for j, own in enumerate(examples.T) if encoding._has_words]
    return Training(
        **bonds,
        n_parameters=sum(member.n_parameters for member in members),
        training_nll=nll(mixture, trained) if n_held_out else judged_nll,
        held_out_nll=judged_nll if n_held_out else None,
        independent_nll=independent,
        chow_liu_nll=chow_liu,
        history=members[0].history,
        members=members if len(members) > 1 else (),
        examples=examples,
        example_rows=tuple(zip(*words, strict=True)),
        shape=encoding.shape,
        names=encoding.names,
        n_samples=codes.shape[1],
        notes=tuple(notes),
        settings=settings,
    )


def _tree_bonds(state: TensorTree, allowed: Ints, sites: Sites, generator: np.random.Generator) -> dict[str, Any]:
    tree, links = state.tree, sites.links
    demand, least, entanglement = (
        links.demand(tree),
        links.counted(tree, sites.grouped, generator),
        state.entanglement(),
    )
    nats = np.maximum(demand.nats, least)
    least_bonds = tree.usable(2**31, links.levels).clip(max=2)
    is_limited = np.log(allowed) < np.maximum(demand.enough, np.log(least_bonds)) - 1e-9
    is_full = is_limited & (np.maximum(nats, entanglement / 0.95) > np.log(allowed) + 0.01)
    return {
        "merges": tree.children,
        "bonds": state.sizes,
        "allowed_bonds": allowed,
        "nats": nats,
        "least_nats": least,
        "entanglement": entanglement,
        "too_small": np.flatnonzero(is_full),
        "unused": np.flatnonzero((entanglement < 0.9 * least - 0.05) & ~is_full),
    }


def _looped_bonds(state: Any) -> dict[str, Any]:
    return {
        **dict.fromkeys(("merges", "too_small", "unused"), np.zeros(0, np.int64)),
        **dict.fromkeys(("bonds", "allowed_bonds"), state.sizes),
        **dict.fromkeys(("nats", "least_nats", "entanglement"), np.full(len(state.sizes), np.nan)),
        "contraction": state.contraction,
    }


def _remedies(settings: Mapping[str, Any]) -> tuple[str, str]:
    """Ways to a stronger model that have not been taken yet."""
    ways = [("Raise max_bond", "Raise --max-bond")]
    if settings["structure"] in ("mps", "tree", "custom", "peps", "mera"):
        ways.append(('give structure="design"', "give --structure design"))
    elif settings["n_components"] == 1:
        ways.append(("give n_components=4", "give --components 4"))
    in_python, as_flags = (", or ".join(words) + "." for words in zip(*ways, strict=True))
    return in_python, as_flags


def _bond_notes(bonds: Mapping[str, Any], settings: Mapping[str, Any]) -> list[Note]:
    notes, n_bonds = [], len(bonds["bonds"])
    if n_small := len(bonds["too_small"]):
        cause = f"{n_small:,} of {n_bonds:,} bonds are too small for the data's MI across them."
        notes.append(warning("small-bonds", cause, *_remedies(settings)))
    if n_unused := len(bonds["unused"]):
        cause = (
            f"{n_unused:,} of {n_bonds:,} bonds have room, yet carry less than the data share. Unless a "
            "small bond nearby holds them back, training is stuck or short of samples."
        )
        notes.append(warning("unused-bonds", cause, "Try another seed."))
    return notes


def _training_notes(fit: FittedNetworks, codes: Array, n_held_out: int) -> list[Note]:
    notes = []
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
