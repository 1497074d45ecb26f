import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

import infocut
from infocut import InputError, fields, networks
from infocut.networks import BornMachine

STRUCTURES = {
    "mps": "mps",
    "tree": "tree",
    "order": [3, 0, 4, 1, 2],
    "lopsided": networks.tree([[[4, 0], 2], [3, 1]]),
}
EVERY_ROW = np.array(list(itertools.product(range(3), repeat=5)))


@pytest.fixture(scope="module", params=STRUCTURES)
def model(request):
    return BornMachine(STRUCTURES[request.param], 4).fit(fields.markov_tree(5, 3, 0.4).sample(3000))


def probabilities(model):
    return np.exp(model.score_samples(EVERY_ROW)).reshape((3,) * 5)


def fit_pvalue(rows, chances):
    counts = np.bincount(np.ravel_multi_index(rows.T.astype(int), chances.shape), minlength=chances.size)
    return stats.chisquare(counts, len(rows) * chances.ravel() / chances.sum()).pvalue


@pytest.mark.usefixtures("uncompiled_quimb")
def test_probabilities_sum_to_one_and_are_quimbs_squared_amplitudes(model):
    amplitudes = model.to_quimb().contract(output_inds=[f"k{j}" for j in range(5)]).data
    assert probabilities(model).sum() == pytest.approx(1)
    np.testing.assert_allclose(probabilities(model), amplitudes**2, atol=1e-12)


@pytest.mark.usefixtures("uncompiled_quimb")
def test_entanglement_is_that_of_the_whole_tensor(model):
    amplitudes = model.to_quimb().contract(output_inds=[f"k{j}" for j in range(5)]).data
    expected = [
        networks.entanglement_entropy(amplitudes, np.flatnonzero(side)) for side in model.training_.tree.sides()
    ]
    np.testing.assert_allclose(model.entanglement(), expected, atol=1e-9)
    assert (model.entanglement() <= np.log(model.training_.bonds) + 1e-9).all()


def test_sample_frequencies_match(model):
    assert fit_pvalue(model.sample(60_000), probabilities(model)) > 1e-3


def test_gaps_are_summed_out_and_filled_from_the_conditional(model):
    row, given = [np.nan, 2, np.nan, np.nan, 0], probabilities(model)[:, 2, :, :, 0]
    assert model.score_samples([row, [0] * 5])[0] == pytest.approx(np.log(given.sum()))
    filled = model.fill([row, [1, np.nan, 0, 0, np.nan]] * 20_000)[::2]
    assert (filled[:, [1, 4]] == [2, 0]).all()
    assert fit_pvalue(filled[:, [0, 2, 3]], given) > 1e-3


def test_means_and_modes_are_those_of_the_conditional(model):
    rows, given = [[np.nan, 2, np.nan, np.nan, 0], [1, np.nan, 0, 0, 2]], probabilities(model)[:, 2, :, :, 0]
    chances = np.array([np.moveaxis(given, axis, 0).sum(axis=(1, 2)) for axis in range(3)]) / given.sum()
    np.testing.assert_allclose(model.fill(rows, how="mean")[0, [0, 2, 3]], chances @ np.arange(3), atol=1e-9)
    assert model.fill(rows, how="mode")[0, [0, 2, 3]].tolist() == chances.argmax(axis=1).tolist()
    with pytest.raises(InputError, match="how must be"):
        model.fill(rows, how="median")


@pytest.mark.parametrize("structure", ["mps", "tree"])
def test_training_sums_gaps_out_where_dropping_their_rows_would_mislead(structure):
    data = fields.markov_tree(6, flip=0.1).sample(12_000).astype(float)
    # Only rows that start with a 1 have gaps, and nearly all of them do.
    gaps = (np.random.default_rng(0).random(data.shape) < 0.45) & (data[:, :1] == 1) & (np.arange(6) > 0)
    model = BornMachine(structure).fit(np.where(gaps, np.nan, data))
    assert -model.score(data) == pytest.approx(np.log(2) + 5 * stats.entropy([0.1, 0.9]), abs=0.03)
    assert model.training_.n_samples == 12_000


def test_the_baselines_of_a_markov_chain_are_its_entropies():
    training = BornMachine().fit(fields.markov_tree(8, flip=0.1).sample(30_000)).training_
    assert training.independent_nll == pytest.approx(8 * np.log(2), abs=0.01)
    assert training.chow_liu_nll == pytest.approx(np.log(2) + 7 * stats.entropy([0.1, 0.9]), abs=0.1)
    assert training.chow_liu_nll == pytest.approx(training.held_out_nll, abs=0.01)


def test_advice_leaves_out_what_was_done():
    copies = np.tile(np.random.default_rng(0).integers(3, size=(1000, 2)), 3)
    plain, designed = (BornMachine(structure, 1).fit(copies).notes[0] for structure in ("mps", "design"))
    assert "design" in plain
    assert "too small" in designed
    assert "design" not in designed


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_scikit_learn_estimator():
    check_estimator(BornMachine(max_sweeps=2))


def test_a_saved_model_is_the_same_model(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = infocut.load(tmp_path / "model")
    np.testing.assert_array_equal(probabilities(loaded), probabilities(model))
    assert loaded.training_ == model.training_
    refitted = clone(loaded).fit(fields.markov_tree(5, 3, 0.4).sample(3000))
    np.testing.assert_allclose(probabilities(refitted), probabilities(model))


@pytest.mark.usefixtures("uncompiled_quimb")
def test_an_mps_in_the_given_order_exports_as_quimbs_own_class():
    model = BornMachine().fit(fields.markov_tree(6).sample(2000))
    exported = model.to_quimb()
    assert not exported.cyclic
    assert exported.entropy(3) * np.log(2) == pytest.approx(model.entanglement()[2])


@pytest.fixture(scope="module")
def bars_and_stripes():
    bars = np.array(list(itertools.product([0, 1], repeat=4)))[:, None].repeat(4, axis=1)
    return np.unique(np.concatenate([bars, bars.swapaxes(1, 2)]), axis=0)


@pytest.mark.parametrize("seed", range(3))
def test_bars_and_stripes_reaches_its_entropy(bars_and_stripes, seed):
    model = BornMachine(max_bond=16, validation_fraction=0, random_state=seed).fit(bars_and_stripes)
    assert -model.score(bars_and_stripes) == pytest.approx(np.log(30), abs=0.01)


@pytest.mark.parametrize("structure", ["mps", "tree"])
@pytest.mark.parametrize("bond", [1, 2, 5])
def test_no_model_goes_below_the_floor(bars_and_stripes, structure, bond):
    floor = networks.nll_floor(bars_and_stripes, structure=structure, max_bond=bond)
    nll = -BornMachine(structure, bond, validation_fraction=0).fit(bars_and_stripes).score(bars_and_stripes)
    assert np.log(30) - 1e-9 <= floor <= nll + 1e-9
    assert bond > 1 or floor == pytest.approx(nll, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_the_floor_is_the_best_over_all_blocks(seed):
    data = np.random.default_rng(seed).integers(2, size=(12, 7))

    def bound(cuts):
        blocks = np.split(data, np.flatnonzero(cuts) + 1, axis=1)
        return sum(stats.entropy(np.unique(each, axis=0, return_counts=True)[1]) for each in blocks) - sum(
            cuts
        ) * np.log(2)

    assert networks.nll_floor(data, max_bond=2) == pytest.approx(max(map(bound, itertools.product([0, 1], repeat=6))))


@pytest.mark.parametrize(("bond", "published"), [(10, 62.6), (50, 33.3), (100, 23.4)])
def test_floors_of_mnist(shared_data, bond, published):
    data = np.load(shared_data / "mnist-binary-1000.npz")["train"]
    assert networks.nll_floor(data, max_bond=bond) == pytest.approx(published, abs=0.1)


@pytest.mark.long
def test_a_tree_is_stable_on_784_pixels_as_samples_are_added(shared_data):
    train, test = np.split(np.load(shared_data / "mnist.npz")["images"][:9000], [8000])
    model = BornMachine("tree", 4, max_sweeps=3).fit(train)
    assert (np.diff(model.training_.history) < 0).all()
    # A Chow-Liu tree gets 120.5.
    assert -model.score(test) < 120


def test_a_small_bond_is_told_from_a_sufficient_one():
    copies = np.tile(np.random.default_rng(0).integers(2, size=(2000, 3)), 2)
    small, enough = (BornMachine(max_bond=bond).fit(copies).training_ for bond in (4, 8))
    assert small.too_small.tolist() == [2]
    assert "too small" in small.notes[0]
    assert not enough.notes
    np.testing.assert_allclose(enough.nats, np.log(2) * np.array([1, 2, 3, 2, 1]), atol=0.02)


def test_training_cut_short_shows_unused_room(monkeypatch):
    monkeypatch.setattr("infocut.models._born.sweeps.Sweeper.sweep", lambda *_, **__: None)
    training = BornMachine().fit(fields.markov_tree(6, flip=0.05).sample(2000)).training_
    assert len(training.unused) == 5
    assert not len(training.too_small)


def test_tables_keep_their_names_categories_and_known_values():
    generator = np.random.default_rng(0)
    kind = generator.choice(["cat", "dog", "eel"], 2000)
    table = pd.DataFrame({"kind": kind, "weight": generator.random(2000) + 10 * (kind == "dog"), "wet": kind == "eel"})
    model = BornMachine(levels=3).fit(table)
    drawn = model.sample(500)
    assert ((drawn["kind"] == "eel") == (drawn["wet"] == 1)).mean() > 0.98
    filled = model.fill(pd.DataFrame({"wet": [False], "weight": [10.25], "kind": [None]}))
    assert filled.iloc[0].tolist() == [False, 10.25, "dog"]
    np.testing.assert_array_equal(model.score_samples(table.iloc[:, ::-1]), model.score_samples(table))


def test_text_is_scored_by_its_characters_whatever_its_own_alphabet(tmp_path):
    (tmp_path / "all.txt").write_text("abab" * 300 + "cdcd" * 100)
    (tmp_path / "some.txt").write_text("cdcd" * 2)
    model = BornMachine().fit(infocut.io.read_samples(tmp_path / "all.txt", window=4))
    assert model.score(infocut.io.read_samples(tmp_path / "some.txt", window=4)) == pytest.approx(np.log(0.25), abs=0.1)
    assert {"".join(row) for row in model.sample(20)} == {"abab", "cdcd"}


def test_a_model_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="GB of memory"):
        BornMachine("tree", 10_000).fit(np.random.default_rng(0).integers(2, size=(20, 784)))


@pytest.mark.parametrize(
    ("options", "data", "cause"),
    [
        ({"n_components": 0}, [[0, 1]] * 4, "n_components"),
        ({"structure": "ring"}, [[0, 1]] * 4, "structure must be"),
        ({"structure": [0, 1, 2]}, [[0, 1]] * 4, "3 sites"),
        ({"max_bond": 0}, [[0, 1]] * 4, "max_bond"),
        ({"validation_fraction": 1}, [[0, 1]] * 4, "validation_fraction"),
        ({}, [[0, np.nan], [1, np.nan]], "has no values"),
    ],
)
def test_bad_input(options, data, cause):
    with pytest.raises(InputError, match=cause):
        BornMachine(**options).fit(data)


def test_dates_come_back_as_dates_and_read_alike_in_any_unit():
    days = np.datetime64("2020-01-01") + np.arange(400) % 100
    frame = pd.DataFrame({"day": days, "is_late": days > np.datetime64("2020-02-19")})
    model = BornMachine(levels=2).fit(frame)
    assert {str(day) for day in model.sample(50)["day"]} == {"2020-01-25 00:00:00", "2020-03-15 00:00:00"}
    for spelled in (days.astype("M8[ns]"), days.tolist(), pd.Series(days).dt.tz_localize("UTC")):
        assert model.score(frame.assign(day=spelled)) == pytest.approx(-np.log(2), abs=0.01)
    filled = model.fill(frame.assign(day=frame["day"].mask(frame.index == 99)))["day"]
    assert [str(day)[:10] for day in filled[98:100]] == ["2020-04-08", "2020-03-15"]
    with pytest.raises(InputError, match="must hold dates"):
        model.score(frame.assign(day=1))
