"""States with known amplitudes, and their shots in any Pauli bases, written apart from the product."""

from itertools import pairwise

import numpy as np
from scipy.special import entr

_ROWS = {"X": np.array([[1, 1], [1, -1]]) / 2**0.5, "Y": np.array([[1, -1j], [1, 1j]]) / 2**0.5, "Z": np.eye(2)}


def right_canonical(cores):
    """Cores have legs (left, qubit, right)."""
    cores, rest = list(cores), np.ones((1, 1))
    for site in reversed(range(len(cores))):
        q, r = np.linalg.qr((cores[site] @ rest).reshape(len(cores[site]), -1).T)
        cores[site], rest = q.T.reshape(q.shape[1], 2, -1), r.T / np.linalg.norm(r)
    return cores


def random_mps(n_qubits, bond, seed=0):
    generator = np.random.default_rng(seed)
    bonds = [min(bond, 2**site, 2 ** (n_qubits - site)) for site in range(n_qubits + 1)]
    return right_canonical([generator.normal(size=(a, 2, b, 2)) @ [1, 1j] for a, b in pairwise(bonds)])


def _chain(core, first, last, n_qubits):
    return right_canonical([(first @ core.reshape(2, -1)).reshape(1, 2, 2), *[core] * (n_qubits - 2), core @ last])


def ghz_mps(n_qubits, phase):
    copy = np.einsum("ab,bc->abc", np.eye(2), np.eye(2))
    return _chain(copy, np.array([1, np.exp(1j * phase)]), np.ones((2, 1)), n_qubits)


def cluster_mps(n_qubits):
    return _chain(np.einsum("ab,bc->abc", _ROWS["X"], np.eye(2)), np.array([1, 0]), np.ones((2, 1)), n_qubits)


def as_vector(cores):
    vector = np.ones((1, 1))
    for core in cores:
        vector = np.tensordot(vector, core, 1).reshape(-1, core.shape[2])
    return vector.ravel()


def measure(cores, n_shots, seed=0, letters="XYZ"):
    """Shots of a right-canonical MPS in random bases, and those bases."""
    generator = np.random.default_rng(seed)
    picks = generator.integers(len(letters), size=(n_shots, len(cores)))
    turns, rows = np.array([_ROWS[letter] for letter in letters]), np.arange(n_shots)
    vectors, shots = np.ones((n_shots, 1)), np.empty(picks.shape, np.uint8)
    for site, core in enumerate(cores):
        options = turns[picks[:, site]] @ np.tensordot(vectors, core, 1)
        chances = (np.abs(options) ** 2).sum(axis=2)
        shots[:, site] = generator.random(n_shots) < chances[:, 1]
        vectors = options[rows, shots[:, site]] / np.sqrt(chances[rows, shots[:, site], None])
    return shots, ["".join(row) for row in np.array(list(letters))[picks]]


def half_entropy(cores):
    density = np.ones((1, 1))
    for core in cores[: len(cores) // 2]:
        density = np.einsum("ab,asc,bsd->cd", density, core, core.conj())
    return entr(np.linalg.eigvalsh(density).clip(0)).sum()


def as_quimb(cores):
    import quimb.tensor as qtn

    first, *middle, last = (core.transpose(0, 2, 1) for core in cores)
    return qtn.MatrixProductState([first[0], *middle, last[:, 0]])
