import numpy as np
import pytest

import infocut
from benchmarks.tomography import as_quimb, as_vector, measure, random_mps
from infocut import InputError, fields
from infocut.networks import BornMachine

pytestmark = pytest.mark.usefixtures("uncompiled_quimb")


@pytest.mark.parametrize(("dtype", "levels"), [("complex128", 2), ("float32", 3)])
def test_an_imported_mps_has_quimbs_probabilities_and_is_a_field(dtype, levels, tmp_path):
    import quimb.tensor as qtn

    state = 3 * qtn.MPS_rand_state(6, 5, phys_dim=levels, dtype=dtype, seed=0)
    chances = np.abs(state.to_dense().ravel().astype(complex)) ** 2
    chances /= chances.sum()
    BornMachine.from_quimb(state).save(tmp_path / "model.npz")
    model = infocut.load(tmp_path / "model.npz")
    every = np.indices([levels] * 6).reshape(6, -1).T
    assert np.exp(model.score_samples(every)) == pytest.approx(chances, abs=1e-7)
    assert model.entanglement()[2] == pytest.approx(np.log(2) * (state / 3).entropy(3), abs=1e-4)
    exact = infocut.exact.mutual_information(chances.reshape(levels**3, -1))
    assert fields.from_model(model).mutual_information(np.arange(6) < 3) == pytest.approx(exact, abs=0.01)
    infocut.report.write_report(model.training_, tmp_path / "report.html")
    assert "An imported MPS" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="periodic"):
        BornMachine.from_quimb(qtn.MPS_rand_state(5, 2, cyclic=True))


def test_an_imported_state_is_refined_and_keeps_its_phases():
    cores = random_mps(6, 2, seed=5)
    rough = [core + 0.12 * noise for core, noise in zip(cores, random_mps(6, 2, seed=6), strict=True)]
    model = BornMachine.from_quimb(as_quimb(rough))

    def fidelity():
        return abs(np.vdot(model.to_quimb().to_dense().ravel(), as_vector(cores))) ** 2

    assert fidelity() < 0.98
    shots, bases = measure(cores, 8000)
    model.fit(shots, bases=bases)
    assert fidelity() > 0.99
    model.fit(measure(cores, 8000, letters="Z")[0])
    assert fidelity() > 0.97


@pytest.mark.parametrize("structure", ["mps", "design"])
def test_a_warm_start_goes_on_where_the_last_fit_stopped(structure):
    data = fields.bars_and_stripes((4, 4)).sample(1000)
    model = BornMachine(structure, warm_start=True, validation_fraction=0).fit(data)
    before = model.score(data)
    assert model.set_params(max_sweeps=1).fit(data).score(data) > before - 1e-3
    assert model.set_params(max_bond=2).fit(data).training_.bonds.max() == 2
    with pytest.raises(InputError, match="structure must stay"):
        model.set_params(structure="tree").fit(data)


def test_weights_equal_repeated_rows():
    rng = np.random.default_rng(0)
    data, counts = fields.markov_tree(9).sample(150), rng.integers(0, 6, 150)
    model = BornMachine(max_bond=4, validation_fraction=0)
    repeated = model.fit(data.repeat(counts, axis=0)).score_samples(data)
    assert model.fit(data, sample_weight=counts).score_samples(data).tolist() == repeated.tolist()
    scaled = model.fit(data, sample_weight=counts * 1e-3).score_samples(data)
    assert np.average(scaled - repeated, weights=counts) == pytest.approx(0, abs=0.03)


def test_any_weights_are_learnt_as_probabilities():
    every = np.indices([2] * 5).reshape(5, -1).T
    chances = np.random.default_rng(1).dirichlet(np.ones(32))
    for weights in (chances, np.round(1e12 * chances)):
        model = BornMachine(validation_fraction=0).fit(every, sample_weight=weights)
        assert chances @ (np.log(chances) - model.score_samples(every)) < 5e-4


def test_rounds_on_weighted_samples_find_the_best_choice_of_a_fixed_size():
    rng = np.random.default_rng(0)
    costs = rng.normal(size=20)
    rows = rng.permuted(np.tile(np.arange(20) < 6, (300, 1)), axis=1).astype(int)
    model = BornMachine(max_bond=4, warm_start=True, max_sweeps=3)
    for seed in range(8):
        rows = model.fit(rows, sample_weight=np.exp(-rows @ costs)).sample(300, rng=seed)
        assert (rows.sum(axis=1) == 6).all()
    assert (rows @ costs).min() == pytest.approx(np.sort(costs)[:6].sum())
