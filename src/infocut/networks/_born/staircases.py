"""A shallow circuit for an MPS of qubits. A layer is a staircase: a gate on qubits 0 and 1, then on 1 and 2, and so on.

Each new layer prepares, cut to bond 2, what the others leave of the state (Ran, Phys. Rev. A 101, 032310, 2020). Sweeps
then set each gate to the best one, given all the others (Rudolph, Chen, Miller, Acharya and Perdomo-Ortiz, 2022).
Cores have legs (left, qubit, right), and a gate's first qubit is its higher bit.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.linalg import null_space

from infocut.data import Array
from infocut.models import TensorTree
from infocut.runtime import InputError, progress_bar

_MOST_BOND, _MOST_REMAINING_BOND, _NEGLIGIBLE = 512, 64, 1e-10
# Sweeps stop once one gains less than this share of -ln fidelity.
_MOST_SWEEPS, _TOLERANCE = 500, 3e-4


def chain_of(state: TensorTree) -> list[Array]:
    """The cores of the state as an MPS, in the order of its tree's leaves."""
    if state.tree.is_mps:
        return list(state.tensors)
    n_sites = state.tree.n_sites
    pending = [(n_sites + len(state.tensors) - 1, np.ones((1, 1, 1)))]
    cores = []
    while pending:
        item, core = pending.pop()
        if item < n_sites:
            cores.append(core)
            continue
        left, right = _split(np.einsum("acb,lrc->alrb", core, state.tensors[item - n_sites], optimize=True))
        if len(right) > _MOST_BOND:
            raise InputError("This tree is too entangled along a line for a shallow circuit. Train an MPS.")
        pending += zip(state.tree.children[item - n_sites, ::-1].tolist(), (right, left), strict=True)
    return cores


def staircases(cores: list[Array], max_layers: int) -> tuple[list[list[Array]], float]:
    """The layers of gates, from the first to act, and the fidelity of what they prepare."""
    layers: list[list[Array]] = []
    fidelity = 0.0
    with progress_bar("Fitting gates", max_layers) as advance:
        while len(layers) < max_layers and fidelity < 1 - 1e-9:
            remaining = cores
            for layer in layers[::-1]:
                remaining = _compressed(remaining, _MOST_REMAINING_BOND, [gate.conj().T for gate in layer])
            layers.insert(0, _layer_for(_compressed(remaining, 2)))
            before = fidelity = 1e-300
            for _ in range(_MOST_SWEEPS):
                before, fidelity = fidelity, max(_sweep(cores, layers), 1e-300)
                if math.log(fidelity / before) < 1e-10 - _TOLERANCE * math.log(fidelity):
                    break
            advance(1)
    return layers, min(fidelity, 1.0)


def completed(columns: Array, width: int) -> Array:
    """Orthonormal columns, with more beside them."""
    return np.hstack([columns, null_space(columns.conj().T)])[:, :width]


def _split(pair: Array, bond: int | None = None) -> tuple[Array, Array]:
    """Two cores, of which the right one is an isometry from its left leg."""
    left, values, right = np.linalg.svd(pair.reshape(math.prod(pair.shape[:2]), -1), full_matrices=False)
    kept = int(np.count_nonzero(values[:bond] > _NEGLIGIBLE * values[0]))
    return (left * values)[:, :kept].reshape(*pair.shape[:2], kept), right[:kept].reshape(kept, *pair.shape[2:])


def _compressed(cores: list[Array], bond: int, gates: list[Array] | None = None) -> list[Array]:
    """After any `gates`, from the last to the first; and with every core an isometry from its left leg."""
    cores = list(cores)
    for site in range(len(cores) - 1):
        isometry, rest = np.linalg.qr(cores[site].reshape(-1, cores[site].shape[2]))
        cores[site] = isometry.reshape(len(cores[site]), 2, -1)
        cores[site + 1] = np.tensordot(rest, cores[site + 1], 1)
    for site in reversed(range(len(cores) - 1)):
        pair = np.tensordot(cores[site], cores[site + 1], 1)
        if gates:
            pair = (gates[site] @ pair.reshape(len(pair), 4, -1)).reshape(pair.shape)
        cores[site], cores[site + 1] = _split(pair, bond)
        cores[site] /= np.linalg.norm(cores[site])
    return cores


def _layer_for(cores: list[Array]) -> list[Array]:
    """Each gate takes the bond on its first qubit and 0 on its second, and passes the next bond on."""
    gates = []
    for core in (*cores[:-2], np.tensordot(cores[-2], cores[-1][..., 0], 1)):
        columns = np.pad(core, [(0, 0), (0, 0), (0, 2 - core.shape[2])]).reshape(-1, 4).T
        gates.append(completed(columns, 4)[:, [0, 2, 1, 3]].astype(complex))
    return gates


def _steps(n_qubits: int, n_layers: int) -> Iterator[tuple[str, int, int]]:
    """An order of the gates in which few qubits are live: each is opened at 0, and closed against the state."""
    yield "open", 0, 0
    for front in range(n_qubits + n_layers - 2):
        if front < n_qubits - 1:
            yield "open", 0, 0
        for layer in range(max(front + 2 - n_qubits, 0), min(front + 1, n_layers)):
            yield "gate", layer, front - layer
        if front + 1 >= n_layers:
            yield "close", 0, front + 1 - n_layers
    yield "close", 0, n_qubits - 1


def _sweep(cores: list[Array], layers: list[list[Array]]) -> float:
    """Improve each gate in place, and return the fidelity. Partial overlaps have axes (bond, live qubits)."""
    steps = list(_steps(len(cores), len(layers)))
    after = np.ones((1, 1))
    n_closed = len(cores)
    futures = []
    for kind, layer, site in steps[::-1]:
        if kind == "open":
            after = after[:, ::2]
        elif kind == "close":
            after = (cores[site].conj() @ after).reshape(len(cores[site]), -1)
            n_closed -= 1
        else:
            futures.append(after.reshape(len(after) << site - n_closed, 4, -1))
            after = (layers[layer][site].T @ futures[-1]).reshape(after.shape)
    before = np.ones((1, 1))
    for kind, layer, site in steps:
        if kind == "open":
            before = np.stack([before, 0 * before], axis=2).reshape(len(before), -1)
        elif kind == "close":
            before = np.tensordot(cores[site].conj(), before.reshape(len(before), 2, -1), ([0, 1], [0, 1]))
        else:
            future = futures.pop()
            past = before.reshape(future.shape)
            left, _, right = np.linalg.svd(np.tensordot(future, past, ([0, 2], [0, 2])))
            layers[layer][site] = (left @ right).conj()
            before = (layers[layer][site] @ past).reshape(before.shape)
    return abs(before.item()) ** 2
