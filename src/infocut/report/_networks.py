"""Designs and trained networks in words and tables."""

import math
from typing import Any

import numpy as np

from infocut.data import Floats, long_axes, spell_shape
from infocut.networks import Design, Training
from infocut.report._words import TextTable
from infocut.runtime import first_few

KINDS = {"mps": "MPS", "tree": "tree", "peps": "PEPS", "mera": "MERA"}
_MOST_NAMES, _MOST_BONDS = 60, 12


def headline(result: Any) -> str:
    if isinstance(result, Design):
        return f"Best network: {result.best.name}" if result.is_decisive else "Cannot tell: keep the given order"
    if not isinstance(result, Training):
        score = "" if result.held_out_score is None else f": held-out {result.score_name} {result.held_out_score:.3f}"
        return f"Trained {KINDS[result.kind]} for {result.task}{score}"
    if not result.n_samples:
        return "An imported MPS"
    nll, kind = (result.training_nll, "training") if result.held_out_nll is None else (result.held_out_nll, "held-out")
    name = f"mixture of {len(result.members)} networks" if result.members else KINDS[result.kind]
    return f"Trained {name}: {kind} NLL {nll:.3f} nats"


def subject(result: Any) -> str:
    return f"{result.settings['source']}: {result.n_samples:,} samples of {spell_shape(result.shape)} features"


def lead(result: Any) -> str:
    if isinstance(result, Design):
        return result.verdict
    largest = max(each.bonds.max(initial=1) for each in getattr(result, "members", ()) or [result])
    size = f"{result.n_parameters:,} parameters, in bonds of up to {largest}"
    if not isinstance(result, Training):
        kept = f"epoch {result.kept_epoch} of {len(result.history)}" if result.kept_epoch else "the linear model"
        return f"{size}. The weights kept are those of {kept}."
    if not result.n_samples:
        return f"{size}."
    sentences = [f"{size}, after {len(result.history)} sweeps.", f"The training NLL is {result.training_nll:.3f}."]
    if not result.merges.size:
        sentences.append(f"Contraction: {result.contraction}.")
    elif result.basis_nats:
        sentences.append(
            "Beside its entanglement is the MI of its shots in all-X, all-Y and all-Z, which cannot pass it."
        )
    elif np.isnan(result.nats).any():
        sentences.append("The data's MI across the bonds was not measured. Ask for a report when you train.")
    elif not len(result.too_small) + len(result.unused):
        sentences.append("Every bond has room for the MI found, though larger ones may still fit better.")
    return " ".join(sentences)


def order(result: Any) -> str:
    sites = (result.best if isinstance(result, Design) else result).order.tolist()
    names = [result.names[site] if result.names else str(site) for site in sites]
    return f"Order: {first_few(names, _MOST_NAMES)}"


def comparison(result: Any) -> TextTable:
    """A design's candidates, or a trained model beside simple ones."""
    if isinstance(result, Design):
        return ["Network", "Largest bond", "Parameters", "Most MI at a bond", "NLL, first round", "NLL, final"], [
            [
                each.name,
                str(each.bonds.max(initial=1)),
                f"{each.n_parameters:,}",
                f"{each.nats.max(initial=0):.2f}",
                *[*(f"{nll:.3f}" for nll in each.trial_nlls), "", ""][:2],
            ]
            for each in result.candidates
        ]
    if not isinstance(result, Training):
        rows = [
            (KINDS[result.kind], result.held_out_loss, result.held_out_score),
            ("Linear model", result.linear_loss, result.linear_score),
            ("Constant", result.constant_loss, None),
        ]
        return ["Model", f"Held-out {result.loss_name}", f"Held-out {result.score_name}"], [
            [name, f"{loss:.4g}", "" if score is None else f"{score:.3f}"]
            for name, loss, score in rows
            if loss is not None
        ]
    nll, kind = (result.training_nll, "Training") if result.held_out_nll is None else (result.held_out_nll, "Held-out")
    nlls = {"Mixture" if result.members else KINDS[result.kind]: nll}
    nlls |= {f"{k}. {each.name}, weight {each.weight:.2f}": each.nll for k, each in enumerate(result.members, 1)}
    nlls |= {"Chow-Liu tree": result.chow_liu_nll, "Independent features": result.independent_nll}
    bit = math.log(2) * math.prod(result.shape)
    return ["Model", f"{kind} NLL (nats)", "Bits a feature"], [
        [name, f"{nll:.3f}", f"{nll / bit:.3f}"] for name, nll in nlls.items() if math.isfinite(nll)
    ]


def has_bond_readings(result: Any) -> bool:
    return isinstance(result, Training) and result.merges.size > 0 and len(result.bonds) > 0


def bond_table(result: Training) -> TextTable:
    """The bonds across which the data share most."""
    readings = dict.fromkeys(result.too_small, "too small") | dict.fromkeys(result.unused, "unused room")
    title, nats = bond_nats(result)
    columns = {f"MI in {letter}": own for letter, own in result.basis_nats.items()} or {title: nats}
    columns |= {"Entanglement": result.entanglement, "ln m": np.log(result.bonds)}
    return ["Bond", "Size", "Limit", *columns, "Reading"], [
        [
            *map(str, (bond, result.bonds[bond], result.allowed_bonds[bond])),
            *(f"{own[bond]:.2f}" for own in columns.values()),
            readings.get(bond, ""),
        ]
        for bond in np.argsort(-(result.entanglement if result.basis_nats else nats), kind="stable")[
            :_MOST_BONDS
        ].tolist()
    ]


def bond_nats(result: Training) -> tuple[str, Floats]:
    return ("Data's MI, at least", result.least_nats) if np.isnan(result.nats).any() else ("Data's MI", result.nats)


def drawing_caption(result: Any) -> str:
    kind = result.best.kind if isinstance(result, Design) else result.kind
    first = "This is the mixture's first network. " if getattr(result, "members", ()) else ""
    if kind in ("peps", "mera"):
        return f"{first}Dots are the features, and each line is a bond."
    if len(long_axes(result.shape)) < 2:
        return first + (order(result) if kind == "mps" else "The numbers on the lines are the bonds' sizes.")
    path = "An MPS runs from red to blue, and its steps to near pixels are drawn."
    regions = (
        "A tree's main branches each have a colour, and a wall is the thicker, the later its two sides are joined."
    )
    if isinstance(result, Design):
        return f"{path} {regions}"
    return first + (path if kind == "mps" else f"{regions} The numbers on the lines are the bonds' sizes.")
