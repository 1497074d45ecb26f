"""Each bond of a trained tree beside the data's MI across it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from infocut.data import Array, Bools, Floats, Ints, as_samples
from infocut.models import MOST_TREE_FEATURES, TensorTree, dimensions
from infocut.networks._born.shots import basis_nats
from infocut.networks._results import Training
from infocut.networks._sites import Sites
from infocut.runtime import Checkpoint, Note, warning

_EFFORT, _LEAST_ROWS = "standard", 20
_OWN_NOTES = ("small-bonds", "unused-bonds")


def judge_bonds(state: TensorTree, allowed: Ints, sites: Sites, generator: np.random.Generator) -> dict[str, Any]:
    """The fields of a `Training`, from what costs next to nothing: links between a few features at a time."""
    tree = state.tree
    links = sites.links
    demand = links.demand(tree)
    least = links.counted(tree, sites.grouped, generator)
    entanglement = state.entanglement()
    least_bonds = tree.usable(2**31, links.levels).clip(max=2)
    is_limited = np.log(allowed) < np.maximum(demand.enough, np.log(least_bonds)) - 1e-9
    is_full = is_limited & _overflows(np.max([demand.nats, least, entanglement / 0.95], axis=0), allowed)
    return {
        "merges": tree.children,
        "bonds": state.sizes,
        "allowed_bonds": allowed,
        "nats": np.full(len(least), np.nan),
        "least_nats": least,
        "entanglement": entanglement,
        "too_small": np.flatnonzero(is_full),
        "unused": np.flatnonzero(_falls_short(entanglement, least) & ~is_full),
    }


def judge_state(state: TensorTree, allowed: Ints, generator: np.random.Generator) -> dict[str, Any]:
    """The same fields for a state with phases, whose own shots stand in for data. Only qubits have Pauli bases."""
    levels = dimensions(state.bases)
    entanglement = state.entanglement()
    by_basis = basis_nats(state, entanglement, generator) if (levels == 2).all() else {}
    nats = np.max([np.zeros(len(allowed)), *by_basis.values()], axis=0)
    is_limited = (state.sizes >= allowed) & (allowed < state.tree.usable(2**31, levels))
    return {
        "merges": state.tree.children,
        "bonds": state.sizes,
        "allowed_bonds": allowed,
        "nats": nats if by_basis else np.full(len(nats), np.nan),
        "least_nats": nats,
        "basis_nats": by_basis,
        "entanglement": entanglement,
        "too_small": np.flatnonzero(is_limited & _overflows(entanglement / 0.95, allowed)),
        "unused": np.zeros(0, np.int64),
    }


@dataclass(frozen=True)
class BondMeasure:
    """Measures the MI across the bonds as a scan would. `codes` have shape (features, samples)."""

    codes: Array
    seed: int
    checkpoint: Checkpoint

    def __call__(self, training: Training) -> Training:
        from infocut.estimators.best_fit import best_fit
        from infocut.fitting import CANDIDATES, FitSettings, Fitter, Question

        n_features, n_samples = self.codes.shape
        if n_features > MOST_TREE_FEATURES or n_samples < _LEAST_ROWS or not len(training.bonds):
            return training
        tree = training.tree
        # A tree's bonds do not nest, and the neural network would have to learn orders for each.
        models = () if tree.is_mps else tuple(name for name, each in CANDIDATES.items() if each.is_exact)
        settings = FitSettings(_EFFORT, self.seed, models=models, is_label=np.ones(n_features, bool))
        samples = as_samples(self.codes.T.reshape(-1, *training.shape))
        fit = best_fit(Fitter(samples, Question.across(tree.sides()), settings), self.checkpoint, "bonds")
        nats, low = np.array([(each.nats, each.low) for each in fit.estimates]).T
        # One bond of many would pass its 95% limit.
        assured = np.maximum(2 * low - nats, training.least_nats)
        too_small = np.union1d(training.too_small, np.flatnonzero(_overflows(assured, training.allowed_bonds)))
        unused = np.setdiff1d(np.flatnonzero(_falls_short(training.entanglement, assured)), too_small)
        notes = bond_notes(too_small, unused, len(nats), training.settings)
        notes += [note for note in training.notes if note.kind not in _OWN_NOTES]
        if n_failed := sum(not each.reliable for each in fit.estimates):
            notes.append(warning("bond-mi", f"The data's MI across {n_failed:,} bonds may be far above what is shown."))
        nats = np.maximum(nats, training.least_nats)
        return replace(training, nats=nats, too_small=too_small, unused=unused, notes=tuple(notes))


def _overflows(nats: Floats, bonds: Ints) -> Bools:
    return nats > np.log(bonds) + 0.01


def _falls_short(entanglement: Floats, nats: Floats) -> Bools:
    return entanglement < 0.9 * nats - 0.05


def bond_notes(too_small: Ints, unused: Ints, n_bonds: int, settings: Mapping[str, Any]) -> list[Note]:
    notes = []
    if len(too_small):
        cause = f"{len(too_small):,} of {n_bonds:,} bonds are too small for the data's MI across them."
        notes.append(warning("small-bonds", cause, *stronger_models(settings)))
    if len(unused):
        cause = (
            f"{len(unused):,} of {n_bonds:,} bonds have room, yet carry less than the data share. Unless a "
            "small bond nearby holds them back, training is stuck or short of samples."
        )
        notes.append(warning("unused-bonds", cause, "Try another seed."))
    return notes


def stronger_models(settings: Mapping[str, Any]) -> tuple[str, str]:
    """The ways to one that have not been taken yet, in Python and as flags."""
    if settings.get("has_phases"):
        return "Raise max_bond.", "Raise --max-bond."
    ways = [("Raise max_bond", "Raise --max-bond")]
    if settings["structure"] in ("mps", "tree", "custom", "peps", "mera"):
        ways.append(('give structure="design"', "give --structure design"))
    elif settings["n_components"] == 1:
        ways.append(("give n_components=4", "give --components 4"))
    in_python, as_flags = (", or ".join(words) + "." for words in zip(*ways, strict=True))
    return in_python, as_flags
