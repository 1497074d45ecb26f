import json

import numpy as np
import pytest
from qiskit import qasm2
from qiskit.quantum_info import Statevector

from benchmarks.tomography import as_quimb, as_vector, cluster_mps, ghz_mps, random_mps
from infocut import InputError, fields
from infocut.networks import BornMachine

pytestmark = pytest.mark.usefixtures("uncompiled_quimb")


def amplitudes(model):
    return model.to_quimb().to_dense([f"k{j}" for j in range(model.n_features_in_)]).ravel()


def simulated(circuit, vector):
    return abs(np.vdot(Statevector(circuit).data, vector)) ** 2


@pytest.mark.parametrize("cores", [random_mps(2, 2), random_mps(7, 3), random_mps(8, 8), ghz_mps(5, 1), cluster_mps(6)])
def test_the_exact_circuit_and_its_qasm_prepare_an_mps(cores, run, tmp_path):
    model = BornMachine.from_quimb(as_quimb(cores))
    assert simulated(model.to_circuit(), as_vector(cores)) == pytest.approx(1, abs=1e-9)
    model.save(tmp_path / "model.npz")
    assert simulated(qasm2.loads(run("export", tmp_path / "model.npz")[1]), as_vector(cores)) > 1 - 1e-8


@pytest.mark.parametrize("structure", ["tree", [3, 0, 6, 1, 5, 2, 4]])
def test_a_tree_and_another_order_have_exact_and_shallow_circuits(structure):
    data = fields.shots(as_vector(random_mps(7, 3))).sample(4000)
    model = BornMachine(structure, 5).fit(data)
    assert simulated(model.to_circuit(), amplitudes(model)) == pytest.approx(1, abs=1e-9)
    shallow = model.to_circuit(2)
    assert simulated(shallow, amplitudes(model)) == pytest.approx(shallow.metadata["fidelity"], abs=1e-9)


def test_layers_join_neighbours_and_their_fidelity_is_the_simulated_one(run, tmp_path):
    model = BornMachine.from_quimb(as_quimb(cores := random_mps(8, 4, seed=2)))
    circuits = [model.to_circuit(n_layers) for n_layers in (1, 2, 4)]
    stated = [each.metadata["fidelity"] for each in circuits]
    assert stated == pytest.approx([simulated(each, as_vector(cores)) for each in circuits], abs=1e-9)
    assert stated[0] < stated[1] < stated[2]
    assert stated[2] > 0.95
    assert [[circuits[2].find_bit(own).index for own in gate.qubits] for gate in circuits[2]] == 4 * [
        [qubit, qubit + 1] for qubit in reversed(range(7))
    ]
    model.save(tmp_path / "model.npz")
    printed = json.loads(run("export", tmp_path / "model.npz", "--max-layers", "2", "--json")[1])
    assert simulated(qasm2.loads(printed["qasm"]), as_vector(cores)) == pytest.approx(printed["fidelity"], abs=1e-8)


def test_a_state_of_bond_2_takes_one_layer():
    circuit = BornMachine.from_quimb(as_quimb(ghz_mps(30, 0.4))).to_circuit(5)
    assert (len(circuit), circuit.metadata["fidelity"]) == (29, pytest.approx(1))


def test_what_no_circuit_prepares_is_refused():
    data = np.random.default_rng(0).integers(3, size=(200, 4))
    with pytest.raises(InputError, match="two levels"):
        BornMachine().fit(data).to_circuit()
    with pytest.raises(InputError, match="not a mixture"):
        BornMachine(n_components=2).fit(data % 2).to_circuit()
