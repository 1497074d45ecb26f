import json

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit, qasm2
from qiskit.primitives import StatevectorSampler
from qiskit.quantum_info import Statevector

import infocut
from benchmarks.tomography import as_vector, cluster_mps, ghz_mps, half_entropy, measure, random_mps
from infocut import InputError, fields
from infocut.networks import BornMachine

pytestmark = pytest.mark.usefixtures("uncompiled_quimb")


def fidelity(model, vector):
    own = model.to_quimb().to_dense([f"k{j}" for j in range(model.n_features_in_)]).ravel()
    return abs(np.vdot(own, vector)) ** 2


def kinds(model):
    return {note.kind for note in model.notes}


@pytest.fixture(scope="module")
def learnt():
    cores = random_mps(6, 3, seed=1)
    shots, bases = measure(cores, 12_000)
    return as_vector(cores), BornMachine().fit(shots, bases=bases)


@pytest.mark.parametrize(
    ("cores", "structure"),
    [(ghz_mps(6, 2.2), "mps"), (cluster_mps(7), "tree"), (random_mps(5, 4, seed=3), [4, 3, 2, 1, 0])],
)
def test_shots_in_random_bases_give_the_state(cores, structure):
    shots, bases = measure(cores, 12_000, seed=4)
    model = BornMachine(structure).fit(shots, bases=bases)
    assert fidelity(model, as_vector(cores)) > 0.99
    assert "phases" not in kinds(model)
    if structure == "mps":
        assert model.entanglement()[2] == pytest.approx(half_entropy(cores), rel=0.03)


def test_scores_samples_and_the_report_follow_the_bases(learnt, tmp_path):
    _, model = learnt
    own = model.to_quimb().to_dense().ravel()
    every = np.arange(64)[:, None] >> np.arange(6)[::-1] & 1
    table = fields.shots(own, "xyzzyx")._table
    assert np.exp(model.score_samples(every, bases="xyzzyx")) == pytest.approx(table, abs=1e-12)
    draws = model.sample(bases=["XYZZYX", "ZZZZZZ"] * 20_000) @ 2 ** np.arange(6)[::-1]
    for start, chances in enumerate((table, abs(own) ** 2)):
        assert np.bincount(draws[start::2], minlength=64) / 20_000 == pytest.approx(chances, abs=0.008)
    gapped = np.where(np.arange(6) == 2, np.nan, every[:8])
    pairs = table.reshape(4, 2, 8).sum(axis=1)[0]
    assert np.exp(model.score_samples(gapped, bases="XYZZYX")) == pytest.approx(pairs, abs=1e-12)
    for letter, nats in model.training_.basis_nats.items():
        assert nats == pytest.approx(fields.shots(own, letter).curve(infocut.cuts.prefixes(6)), abs=0.02)

    model.save(tmp_path / "state.npz")
    loaded = infocut.load(tmp_path / "state.npz")
    assert loaded.score_samples(every, bases="Y").tolist() == model.score_samples(every, bases="Y").tolist()
    infocut.report.write_report(loaded.training_, tmp_path / "report.html")
    assert "MI in Y" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("cores", "letters"), [(random_mps(4, 2), "XZ"), (random_mps(4, 2), "Z"), (ghz_mps(22, 1.0), "XYZ")]
)
def test_phases_that_the_bases_cannot_fix_get_a_warning(cores, letters):
    shots, bases = measure(cores, 2000, letters=letters)
    assert "phases" in kinds(BornMachine(max_bond=2, max_sweeps=10).fit(shots, bases=bases))


def test_a_real_state_needs_no_y():
    shots, bases = measure(cores := cluster_mps(4), 6000, letters="XZ")
    model = BornMachine().fit(shots, bases=bases)
    assert (fidelity(model, as_vector(cores)) > 0.98, "phases" in kinds(model)) == (True, False)


def test_noisy_shots_are_not_taken_for_a_pure_state(learnt):
    shots, bases = measure(ghz_mps(5, 0), 5000)
    noisy = shots ^ (np.random.default_rng(0).random(shots.shape) < 0.08)
    assert "not-the-state" in kinds(BornMachine(max_bond=2).fit(noisy, bases=bases)) - kinds(learnt[1])


def test_misplaced_or_malformed_bases_are_refused():
    shots, bases = measure(ghz_mps(3, 0), 50)
    for arguments, options, cause in (
        ((shots, bases), {}, "Pass them as bases="),
        ((shots,), {"bases": bases[1:]}, "50 shots and 49 bases"),
        ((shots,), {"bases": ["XIZ", *bases[1:]]}, "Basis 0"),
        ((shots,), {"bases": np.zeros((50, 3), int)}, "a string of X, Y and Z"),
        ((1 - 2 * shots.astype(int),), {"bases": bases}, "eigenvalue"),
    ):
        with pytest.raises(InputError, match=cause):
            BornMachine().fit(*arguments, **options)
    with pytest.raises(InputError, match="one state"):
        BornMachine(n_components=2).fit(shots, bases=bases)
    with pytest.warns(UserWarning, match="fixes no phases"):
        BornMachine().fit(shots, ["X", "Y"] * 25).sample(5, bases="X")


def qiskit_counts(preparation, bases, n_shots):
    """A Pauli label's first letter is for Qiskit's highest qubit."""
    circuits = []
    for basis in bases:
        circuits.append(circuit := preparation.copy())
        for qubit, letter in enumerate(basis[::-1]):
            for gate in {"X": [circuit.h], "Y": [circuit.sdg, circuit.h], "Z": []}[letter]:
                gate(qubit)
        circuit.measure_all()
    results = StatevectorSampler(seed=np.random.default_rng(0)).run(circuits, shots=n_shots).result()
    return [each.data.meas.get_counts() for each in results]


@pytest.mark.parametrize("form", ["keys", "field", "file", "strings", "columns", "npz"])
def test_a_lopsided_state_comes_back_from_qiskits_counts_unmirrored(form, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    preparation = QuantumCircuit(3)
    preparation.u(1.1, 0.7, 0, 0)
    preparation.cx(0, 1)
    preparation.rx(2.5, 2)
    bases = [a + b + c for a in "XYZ" for b in "XYZ" for c in "XYZ"]
    counts = qiskit_counts(preparation, bases, 300)
    rows = [(basis, *pair) for basis, own in zip(bases, counts, strict=True) for pair in own.items()]
    table = pd.DataFrame(rows, columns=["Basis", "outcome", "count"])
    shots = table.loc[table.index.repeat(table["count"])]
    bits = np.array([list(each) for each in shots["outcome"]], np.uint8)
    (tmp_path / "keys.json").write_text(json.dumps(dict(zip(bases, counts, strict=True))))
    (tmp_path / "field.json").write_text(
        json.dumps([{"pauli": b, "counts": c} for b, c in zip(bases, counts, strict=True)])
    )
    (tmp_path / "list.json").write_text(json.dumps(counts))
    (tmp_path / "bases.txt").write_text("Settings\r\n" + "\r\n".join(bases).lower() + "\r\n\r\n")
    table.to_csv("strings.csv", index=False)
    pd.DataFrame(bits).add_prefix("q").assign(basis=shots["Basis"].tolist()).to_csv("columns.csv", index=False)
    np.savez("both.npz", shots=bits, bases=shots["Basis"].to_numpy(str))
    arguments = {
        "keys": "keys.json --bases keys",
        "field": "field.json --bases pauli",
        "file": "list.json --bases bases.txt",
        "strings": "strings.csv --bases basis --weight count",
        "columns": "columns.csv --bases basis",
        "npz": "both.npz --bases bases",
    }[form].split()
    status, _, err = run("train", *arguments, "-o", "model.npz")
    assert status == 0, err
    assert run("export", "model.npz", "-o", "state.qasm")[0] == 0
    circuit = qasm2.load("state.qasm")
    assert abs(Statevector(circuit).inner(Statevector(preparation))) ** 2 > 0.99
    scores = json.loads(run("score", "model.npz", "both.npz", "--bases", "bases", "--json")[1])
    assert np.mean([each["log_likelihood"] for each in scores]) > -1.8


def test_counts_keep_no_order_so_a_basis_for_each_shot_is_refused(run, tmp_path):
    (tmp_path / "counts.json").write_text(json.dumps({"01": 2, "10": 1}))
    (tmp_path / "bases.txt").write_text("XX\nZZ\nXY\n")
    status, _, err = run("train", tmp_path / "counts.json", "--bases", tmp_path / "bases.txt")
    assert (status, "one for each set" in err) == (2, True)
