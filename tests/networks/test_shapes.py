"""Mixtures, PEPS and MERA, through `BornMachine`."""

import itertools

import numpy as np
import pytest
from scipy import stats

import infocut
from infocut import InputError, fields
from infocut.networks import BornMachine
from infocut.report import write_report

CASES = {
    "mixture": ({"structure": "design", "max_bond": 2, "n_components": 3}, (3, 3)),
    "peps": ({"structure": "peps", "max_sweeps": 2}, (3, 3)),
    "mera": ({"structure": "MERA", "max_sweeps": 2}, (8,)),
}


@pytest.fixture(scope="module", params=CASES)
def fitted(request):
    options, shape = CASES[request.param]
    model = BornMachine(**options).fit((fields.neighbor(shape, -0.25).sample(3000) > 0).astype(int))
    rows = np.array(list(itertools.product([0, 1], repeat=np.prod(shape))))
    return model, rows, np.exp(model.score_samples(rows))


@pytest.mark.usefixtures("uncompiled_quimb")
def test_probabilities_sum_to_one_and_samples_follow_them(fitted, tmp_path):
    model, rows, chances = fitted
    assert chances.sum() == pytest.approx(1)
    drawn = model.sample(20_000).reshape(20_000, -1) @ 2 ** np.arange(rows.shape[1])[::-1]
    assert stats.chisquare(np.bincount(drawn, minlength=len(rows)), 20_000 * chances / chances.sum()).pvalue > 1e-3
    assert model.training_.held_out_nll < model.training_.independent_nll - 0.05

    row, given = np.r_[1, 0, np.full(rows.shape[1] - 2, np.nan)], (rows[:, :2] == [1, 0]).all(axis=1)
    assert model.score([row]) == pytest.approx(np.log(chances[given].sum()))
    np.testing.assert_allclose(model.fill([row], how="mean").ravel(), np.average(rows[given], 0, chances[given]))

    weights = [member.weight for member in model.training_.members] or [1]
    states = (model.to_quimb(k).contract(output_inds=[f"k{j}" for j in range(len(row))]) for k in range(len(weights)))
    np.testing.assert_allclose(
        sum(w * state.data.ravel() ** 2 for w, state in zip(weights, states, strict=True)), chances
    )

    model.save(tmp_path / "model.npz")
    loaded = infocut.load(tmp_path / "model.npz")
    np.testing.assert_allclose(np.exp(loaded.score_samples(rows)), chances)
    assert loaded.training_ == model.training_
    write_report(loaded.training_, tmp_path / "page.html")
    assert "Chow-Liu" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_mixture_of_different_structures_beats_each_of_them():
    data = fields.neighbor((4, 4), -0.28).sample(8000)
    model = BornMachine("tree", 2, n_components=3).fit(data)
    members = model.training_.members
    assert len({member.merges.tobytes() for member in members}) == 3
    assert model.training_.held_out_nll < min(member.nll for member in members)
    with pytest.raises(InputError, match="Give component"):
        model.to_quimb()


def test_a_peps_too_large_to_contract_is_refused():
    with pytest.raises(InputError, match="bond"):
        BornMachine("peps", 12).fit(np.random.default_rng(0).integers(2, size=(50, 28, 28)))
