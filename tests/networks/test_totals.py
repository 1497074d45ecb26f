import itertools

import numpy as np
import pandas as pd
import pytest

import infocut
from benchmarks.quantum import FermionChain
from infocut.networks import BornMachine


def shuffled(row, n, seed=0):
    return np.random.default_rng(seed).permuted(np.tile(row, (n, 1)), axis=1)


@pytest.mark.parametrize("options", [{}, {"structure": "tree", "max_bond": 4}, {"n_components": 2, "max_bond": 3}])
@pytest.mark.parametrize(
    "data", [FermionChain(10).sample(1500), shuffled([-1, -1, 1, 1, 1, 1, 1], 300), shuffled([0, 0, 1, 3, 3], 40)]
)
def test_all_that_keeps_the_total_is_possible_and_nothing_else_is(data, options, tmp_path):
    BornMachine(**options).fit(data).save(tmp_path / "model.npz")
    model = infocut.load(tmp_path / "model.npz")
    assert model.training_.total == data[0].sum()
    assert "total" in {note.kind for note in model.notes}
    assert (model.sample(5000).sum(axis=1) == data[0].sum()).all()
    every = np.array(list(itertools.product(np.unique(data), repeat=data.shape[1])))
    keeps = every.sum(axis=1) == data[0].sum()
    # These are the tensors' own, with no check of the total.
    logs = model.log_marginals(every, [np.ones(data.shape[1], bool)])[0]
    assert np.exp(logs[keeps]).sum() == pytest.approx(1, abs=1e-12)
    assert logs[keeps].min() > -100
    with pytest.warns(UserWarning, match="probability is 0"):
        assert (np.isneginf(model.score_samples(every)) == ~keeps).all()


def test_keeping_the_total_costs_no_likelihood(monkeypatch):
    train, test = np.split(FermionChain(16).sample(12_000), [8000])
    kept = BornMachine().fit(train).score(test)
    monkeypatch.setattr("infocut.networks._born.machine.conserved_sum", lambda *_: None)
    assert kept > BornMachine().fit(train).score(test)


def test_a_sum_that_chance_explains_is_not_kept():
    assert BornMachine().fit([[0, 1, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]]).training_.total is None
    assert BornMachine().fit(np.tile([0, 1, 1], (500, 1))).training_.total is None
    nearly = shuffled([0, 0, 1, 1], 500)
    nearly[400] = 1
    assert BornMachine().fit(nearly).training_.total is None


def test_a_total_of_too_many_values_gets_a_warning():
    model = BornMachine(levels=3).fit(np.random.default_rng(0).multinomial(5000, [0.2, 0.3, 0.5], 300))
    assert (model.training_.total, "total-not-kept" in {note.kind for note in model.notes}) == (None, True)


def test_fill_keeps_the_total_and_names_the_rows_that_cannot(run, tmp_path):
    names = list("abcde")
    model = BornMachine().fit(pd.DataFrame(shuffled([0, 0, 0, 1, 1], 600), columns=names))
    rows = np.array([[1, 1, np.nan, np.nan, 0], [1, 1, 1, np.nan, 0], [0, 0, 0, np.nan, np.nan], [0, 0, 0, 0, np.nan]])
    expected = np.array([[1, 1, 0, 0, 0], rows[1], [0, 0, 0, 1, 1], rows[3]])
    for given in (rows, pd.DataFrame(rows, columns=names)):
        with pytest.warns(UserWarning, match=r"rows 1, 3"):
            assert np.array_equal(np.asarray(model.fill(given), float), expected, equal_nan=True)
    model.save(tmp_path / "model.npz")
    pd.DataFrame(rows, columns=names).astype("Int64").to_csv(tmp_path / "rows.csv", index=False)
    status, out, err = run("fill", tmp_path / "model.npz", tmp_path / "rows.csv")
    assert (status, out.split()[1:], "rows 1, 3" in err) == (
        0,
        ["1,1,0,0,0", "1,1,1,,0", "0,0,0,1,1", "0,0,0,0,"],
        True,
    )
