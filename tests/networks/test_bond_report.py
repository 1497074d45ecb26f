"""The data's MI across each bond of a trained network."""

import json
import pickle

import numpy as np
import pytest

import infocut
from benchmarks.quantum import Code, FermionChain
from infocut.networks import BornMachine


@pytest.mark.parametrize("structure", ["mps", "tree"])
def test_a_codes_bonds_read_its_ranks_and_are_called_too_small(structure):
    code = Code.toric(6)
    training = BornMachine(structure, 4, max_sweeps=2).fit(code.sample(2000)).training_
    truth = code.truth(training.tree.sides())
    assert training.nats == pytest.approx(truth, abs=0.02)
    assert set(np.flatnonzero(truth > np.log(training.allowed_bonds) + 0.1)) <= set(training.too_small)
    assert "small-bonds" in {note.kind for note in training.notes}


def test_a_standard_report_reads_a_critical_chain():
    chain = FermionChain(12)
    training = BornMachine().fit(samples := chain.sample(5000)).training_
    assert training.nats == pytest.approx(chain.truth(samples)[training.tree.sides().sum(axis=1) - 1], rel=0.1)


def test_only_a_report_pays_for_the_mi_and_no_copy_holds_the_rows(monkeypatch, tmp_path):
    monkeypatch.setattr("infocut.estimators.best_fit.best_fit", None)
    model = BornMachine(max_bond=2).fit(Code.random(3, (6,)).sample(20_000))
    model.save(tmp_path / "model.npz")
    assert repr(model.training_)
    assert len(pickle.dumps(model)) < 20_000
    stored = infocut.load(tmp_path / "model.npz").training_
    assert np.isnan(stored.nats).all()
    infocut.report.write_report(stored, tmp_path / "page.html")
    assert "was not measured" in (tmp_path / "page.html").read_text()


def test_the_command_measures_when_asked_and_the_model_keeps_it(run, tmp_path):
    code = Code.random(3, (6,))
    np.save(tmp_path / "shots.npy", code.sample(2000))
    assert "not measured" in " ".join(run("train", tmp_path / "shots.npy")[1].split())
    printed = json.loads(run("train", tmp_path / "shots.npy", "--json", "-o", tmp_path / "model.npz")[1])
    stored = infocut.load(tmp_path / "model.npz").training_
    assert printed["nats"] == stored.nats.tolist() == pytest.approx(code.truth(stored.tree.sides()), abs=0.02)
