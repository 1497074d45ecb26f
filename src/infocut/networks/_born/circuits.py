"""Qiskit circuits that prepare a state. Site 0 is the highest qubit, so that counts read as samples do."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from infocut.data import Array
from infocut.graphs import NOTHING
from infocut.models import TensorTree
from infocut.networks._born.staircases import chain_of, completed, staircases
from infocut.runtime import InputError, at_most, require_extra

# The work of a layer doubles with each one before it, and an isometry's gates with each of its qubits.
MOST_LAYERS, _MOST_GATE_QUBITS = 12, 10


def to_circuit(state: TensorTree, max_layers: int | None) -> Any:
    require_extra("qiskit", "qiskit", "A circuit needs Qiskit")
    from qiskit import QuantumCircuit
    from qiskit.circuit.library import Isometry, UnitaryGate

    if any(basis.shape != (2, 2) for basis in state.bases):
        raise InputError("A circuit needs two levels for each feature, as a qubit has.")
    order = state.tree.order.tolist()
    if max_layers is None:
        gates, fidelity = list(_isometries(state))[::-1], 1.0
    else:
        layers, fidelity = staircases(chain_of(state), at_most(max_layers, "max_layers", MOST_LAYERS))
        gates = [(gate, order[place : place + 2]) for layer in layers for place, gate in enumerate(layer)]
    circuit = QuantumCircuit(len(order), metadata={"fidelity": fidelity})
    for matrix, sites in gates:
        gate = UnitaryGate(completed(matrix, len(matrix))) if len(sites) <= 2 else Isometry(matrix, 0, 0)
        circuit.append(gate, [len(order) - 1 - site for site in sites[::-1]])
    return circuit


def _isometries(state: TensorTree) -> Iterator[tuple[Array, list[int]]]:
    """Each tensor as a gate, from the leaves up, with its sites from the highest bit (Schön et al., 2005).

    A bond is held by the last of the qubits that hold its children, and the others start at 0.
    """
    tree = state.tree
    holders: dict[int, list[int]] = {site: [site] for site in range(tree.n_sites)} | {NOTHING: []}
    for item, (tensor, pair) in enumerate(zip(state.tensors, tree.children.tolist(), strict=True), tree.n_sites):
        left, right = map(holders.pop, pair)
        sites = left + right
        if len(sites) > _MOST_GATE_QUBITS:
            raise InputError(
                f"The exact circuit needs a gate on {len(sites)} qubits, past the limit of {_MOST_GATE_QUBITS}. Give "
                "max_layers, or train with a lower max_bond."
            )
        n_holders = (tensor.shape[2] - 1).bit_length()
        holders[item] = sites[len(sites) - n_holders :]
        if sites:
            room = [(0, 2 ** len(own) - size) for own, size in zip((left, right), tensor.shape, strict=False)]
            yield completed(np.pad(tensor, [*room, (0, 0)]).reshape(-1, tensor.shape[2]), 2**n_holders), sites
