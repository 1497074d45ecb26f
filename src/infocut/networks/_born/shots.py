"""Shots in Pauli bases. An outcome and its basis together are one of the six levels of `PAULI`."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from infocut.data import Array, Columns, Floats, Ints
from infocut.models import PAULI, BornMixture, TensorTree
from infocut.networks._encoding import Encoding
from infocut.numerics.gains import is_clear_gain
from infocut.runtime import InputError, Note, first_few, warning

LETTERS = "XYZ"
SIGNS_NOTE = warning(
    "signs",
    "The model learnt from one basis, which fixes no phases, so others hold only if all amplitudes are positive.",
    "Fit it to shots with their bases.",
    "Train it with --bases.",
)
_STARTS_NOTE = warning(
    "phases",
    "Training found another state from each start, so these shots may not fix the phases.",
    "Use more shots, or more bases.",
)
_PAULI_MATRICES = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
_N_DRAWN, _DRAWING_WORK = (1000, 20_000), 2e7
# A change is tried on a few shots first, and on more only while it is not clearly worse.
_TRIED_SHOTS = (500, 4000, 200_000)
SAME_FIDELITY = 0.9


def read_bases(bases: Any, n_sites: int, n_shots: int | None) -> Ints:
    """Shape (sites, shots): 0 for X, 1 for Y and 2 for Z. One string serves all shots, and one letter all sites."""
    rows = np.atleast_1d(np.asarray(bases))
    if not len(rows) or rows.dtype.kind not in "USO":
        raise InputError('bases needs a string of X, Y and Z for each shot, such as "XZZY".')
    if n_shots is not None and len(rows) not in (1, n_shots):
        raise InputError(f"There are {n_shots:,} shots and {len(rows):,} bases. Give one for each shot.")
    texts = ["".join(row).strip().upper() for row in rows.astype(str).reshape(len(rows), -1).tolist()]
    texts = [text * n_sites if len(text) == 1 else text for text in texts]
    pattern = re.compile(f"[{LETTERS}]{{{n_sites}}}")
    for place, text in enumerate(texts):
        if not pattern.fullmatch(text):
            raise InputError(
                f"Basis {place:,}, counted from 0, is {text[:50]!r}. It needs X, Y or Z for each of {n_sites:,} qubits."
            )
    letters = np.frombuffer("".join(texts).encode(), np.uint8).reshape(-1, n_sites).T.astype(np.int16) - ord("X")
    return np.broadcast_to(letters, (n_sites, n_shots or len(rows)))


def are_bases(labels: Any, n_sites: int) -> bool:
    """A class may well be named X, so one letter a row is not enough."""
    first = "".join(map(str, np.atleast_1d(np.asarray(labels))[:1].astype(str).ravel())).strip().upper()
    return bool(first) and set(first) <= set(LETTERS) and (len(first) == n_sites or isinstance(labels, str))


def require_qubits(encoding: Encoding) -> None:
    if any(feature.values.tolist() != [0, 1] for feature in encoding.features):
        raise InputError("bases are for a model of qubits, whose features are all 0 or 1.")


def require_tomography(encoding: Encoding, settings: Mapping[str, Any]) -> None:
    require_qubits(encoding)
    if settings["structure"] in ("design", "peps", "mera") or settings["n_components"] > 1:
        raise InputError("With bases, the model is one state: an MPS in any order, or a tree. Give such a structure.")


def qubit_encoding(columns: Columns) -> Encoding:
    encoding = Encoding._of_levels(columns.shape, columns.names, [2] * len(columns))
    try:
        encoding._codes(columns)
    except InputError as error:
        cause = str(error).removesuffix(", which was never seen in fitting.").removesuffix(".")
        raise InputError(
            f"{cause}. With bases, each qubit needs a column of 0 and 1, where 0 is the eigenvalue +1. Turn "
            "eigenvalues s into (1 - s) / 2."
        ) from None
    return encoding


def measured(codes: Array, letters: Ints) -> tuple[Array, Floats]:
    """The levels, and what each shot's log-probability gains from its bases being given."""
    return np.where(codes < 0, codes, 2 * letters + codes), math.log(3) * np.count_nonzero(codes >= 0, axis=0)


def in_pauli_bases(mixture: BornMixture) -> BornMixture:
    return _with_basis(mixture, PAULI)


def in_plain_bases(mixture: BornMixture) -> BornMixture:
    return _with_basis(mixture, np.eye(2))


def _with_basis(mixture: BornMixture, basis: Array) -> BornMixture:
    if not isinstance(state := mixture.states[0], TensorTree) or len(mixture.states) > 1:
        raise InputError("bases are for one MPS or one tree.")
    return replace(mixture, states=[replace(state, bases=[basis] * len(state.bases))])


def basis_nats(state: TensorTree, entanglement: Floats, generator: np.random.Generator) -> dict[str, Floats]:
    """The MI across each bond of shots in all-X, all-Y and all-Z. None can pass the entanglement (eq. 22)."""
    state = replace(state, bases=[PAULI] * len(state.bases))
    # Each draw costs about its parameters.
    n_drawn = int(np.clip(_DRAWING_WORK / sum(tensor.size for tensor in state.tensors), *_N_DRAWN))
    nats = {}
    for place, letter in enumerate(LETTERS):
        draws = state.completed(np.full((len(state.bases), n_drawn), -2 - place, np.int16), generator)
        parts = np.array_split(draws, 1 + draws.size // 2**18, axis=1)
        nats[letter] = np.mean([state.bond_information(part) for part in parts], axis=0).clip(0, entanglement)
    return nats


def shot_notes(state: TensorTree, codes: Array, generator: np.random.Generator, is_confirmed: bool) -> list[Note]:
    """What casts doubt on a state that was learnt from these shots."""
    return _misfit_notes(state, codes, generator) + (_phase_notes(state, codes) or [_STARTS_NOTE] * (not is_confirmed))


def _misfit_notes(state: TensorTree, codes: Array, generator: np.random.Generator) -> list[Note]:
    """If the state is right, the shots are as likely as its own in the same bases."""
    shots = codes[:, : _N_DRAWN[1]]
    own = np.where(shots < 0, shots, state.completed(np.where(shots < 0, shots, -2 - shots // 2), generator))
    excess = state.log_probabilities(own) - state.log_probabilities(shots)
    if not is_clear_gain(excess, 4):
        return []
    cause = (
        f"The shots are {excess.mean():.2g} nats less likely than the model's own, so it is not their state. They "
        "may be noisy, which no pure state describes, or out of step with their bases, or training may be stuck."
    )
    return [
        warning(
            "not-the-state",
            cause,
            "Check the order of qubits, or raise max_bond.",
            "Check the order of qubits, or raise --max-bond.",
        )
    ]


def _phase_notes(state: TensorTree, codes: Array) -> list[Note]:
    """A warning if another state explains the shots as well.

    The others tried are the state with a Pauli matrix on one qubit, and its mirror images, which reverse one axis of
    every qubit. Each only flips some outcomes, so its likelihood is the state's own on those flipped shots.
    """
    letters = np.where(codes < 0, -1, codes // 2)
    logs = state.log_probabilities(codes[:, : _TRIED_SHOTS[-1]])

    def ties(other: TensorTree, sites: slice, flipped: list[int]) -> bool:
        if state.fidelity(other) > SAME_FIDELITY:
            return False
        for n_shots in _TRIED_SHOTS:
            changed = codes[:, :n_shots].copy()
            changed[sites] ^= np.isin(letters[sites, :n_shots], flipped)
            if is_clear_gain(logs[:n_shots] - state.log_probabilities(changed), 3):
                return False
        return True

    loose = [
        site
        for site in range(len(codes))
        if any(
            ties(state.with_matrices({site: matrix}), slice(site, site + 1), [k for k in range(3) if k != axis])
            for axis, matrix in enumerate(_PAULI_MATRICES)
        )
    ]
    # Conjugation reverses Y, and a Pauli matrix then the two axes that are not its own.
    conjugate = replace(state, tensors=[tensor.conj() for tensor in state.tensors])
    turns = _PAULI_MATRICES[2], np.eye(2), _PAULI_MATRICES[0]
    mirrors = (conjugate.with_matrices(dict.fromkeys(range(len(codes)), turn)) for turn in turns)
    if loose:
        rival = f"the state with a Pauli matrix on one qubit ({first_few(loose)})"
    elif any(ties(mirror, slice(None), [axis]) for axis, mirror in enumerate(mirrors)):
        rival = "the state's mirror image, such as its complex conjugate"
    else:
        return []
    cause = f"These bases cannot fix the phases: the shots fit {rival} as well. What other bases would show is unknown."
    return [warning("phases", cause, "Measure each qubit in X, Y and Z, and add bases in which such phases interfere.")]
