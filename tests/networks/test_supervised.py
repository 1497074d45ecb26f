import itertools
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import log_softmax
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_digits
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import infocut
from infocut import InputError, networks
from infocut.networks import MPSClassifier, MPSRegressor
from infocut.networks._files import split_weights
from infocut.networks._supervised.network import Contraction, TensorLayout
from infocut.networks._supervised.sites import shifted
from infocut.networks._supervised.tasks import ClassificationTask, RegressionTask
from infocut.runtime import has_kind

FIXTURES = Path(__file__).parents[1] / "fixtures"
LEVELS = np.array([2, 3, 2, 4, 2])
TREES = {"mps": networks.mps([3, 0, 4, 1, 2]), "tree": networks.tree([[0, [3, 1]], [4, 2]])}


@pytest.fixture
def generator():
    return np.random.default_rng(0)


@pytest.fixture
def briefly(monkeypatch):
    monkeypatch.setattr("infocut.networks._supervised.training._LEAST_STEPS", 5)


def mixed_table(n_rows, generator):
    """With a target that needs a category and a number together, and a date."""
    colour, size, days = generator.choice(["red", "green", "blue"], n_rows), *generator.normal(size=(2, n_rows))
    day = np.datetime64("2020-01-01", "ms") + (100 * days).astype("m8[D]")
    return pd.DataFrame({"colour": colour, "size": size, "day": day}), np.where(colour == "green", -size, size) + days


@parametrize_with_checks([MPSClassifier(4, n_epochs=2), MPSRegressor(4, n_epochs=2, structure="tree")])
def test_follows_scikit_learn(estimator, check, briefly):
    check(estimator)


def dense_outputs(wiring, weights, inputs):
    """Eq. 4 as it is written: each side of the root is one whole tensor, times the product of its sites' vectors."""
    *tensors, root = split_weights(weights, wiring.shapes)
    wholes = {site: (np.eye(size), [site]) for site, size in enumerate(LEVELS)} | {-1: (np.ones((1, 1)), [])}
    for item, (tensor, pair) in enumerate(zip(tensors, wiring.children, strict=False), len(LEVELS)):
        (left, first), (right, second) = (wholes[child] for child in pair)
        wholes[item] = np.einsum("url,la,rb->uab", tensor, left, right).reshape(len(tensor), -1), first + second
    outputs = []
    for sample in inputs.T:
        phi = [np.r_[1, terms] for terms in np.split(sample, (LEVELS - 1).cumsum()[:-1])]
        sides = [whole @ reduce(np.kron, [phi[j] for j in own]) for whole, own in map(wholes.get, wiring.children[-1])]
        left, right = (side / np.linalg.norm(side) if wiring.is_normalised else side for side in sides)
        outputs.append(root @ left @ right)
    return np.transpose(outputs)


@pytest.mark.parametrize("shape", TREES)
@pytest.mark.parametrize("classifies", [True, False])
def test_outputs_and_gradient_match_a_dense_contraction(shape, classifies, generator):
    rows = np.arange(6)
    task = ClassificationTask(rows % 3, 3) if classifies else RegressionTask(generator.normal(size=6), 1.0)
    wiring = TensorLayout.of(TREES[shape], LEVELS, 3, task.n_outputs, classifies)
    weights, inputs = generator.normal(0, 0.5, wiring.n_parameters), generator.normal(size=((LEVELS - 1).sum(), 6))
    single, gradient = weights.astype(np.float32), np.zeros(len(weights), np.float32)
    np.testing.assert_allclose(wiring.outputs(single, inputs), dense_outputs(wiring, weights, inputs), atol=1e-4)

    def loss(step):
        outputs = dense_outputs(wiring, weights + step, inputs)
        return (
            -log_softmax(outputs, 0)[task.targets, rows].sum()
            if classifies
            else np.sum((outputs - task.targets) ** 2) / 2
        )

    contraction = Contraction(wiring, 6)
    contraction.backward(single, task.errors(contraction.forward(single, inputs), rows)[1], gradient)
    slopes = [(loss(step) - loss(-step)) / 2e-6 for step in 1e-6 * np.eye(len(weights))]
    np.testing.assert_allclose(gradient, slopes, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("shape", TREES)
@pytest.mark.parametrize("bond", [3, 9])
def test_training_starts_from_the_linear_model(shape, bond, generator):
    slopes, intercepts = generator.normal(size=(8, 2)) @ generator.normal(size=(2, 3)), generator.normal(size=3)
    wiring, inputs = TensorLayout.of(TREES[shape], LEVELS, bond, 3, False), generator.normal(size=(8, 20))
    outputs = wiring.outputs(wiring.linear_weights(slopes, intercepts, generator), inputs)
    np.testing.assert_allclose(outputs.T, inputs.T @ slopes + intercepts, atol=1e-4)


def test_the_bonds_reported_are_those_of_the_tree():
    assert TensorLayout.of(TREES["mps"], LEVELS, 7, 1, False).bonds(TREES["mps"]).tolist() == [4, 7, 6, 2]
    assert TensorLayout.of(TREES["tree"], LEVELS, 13, 1, False).bonds(TREES["tree"]).tolist() == [12, 13, 4]


@pytest.mark.parametrize("options", [{"feature_map": "linear", "pool": 2}, {"structure": "TREE", "shift": 1}])
def test_digits_and_saving(options, tmp_path):
    images, labels = load_digits().images, load_digits().target.astype(str)
    model = MPSClassifier(10, validation_fraction=0, **options).fit(images[::2], labels[::2])
    assert model.score(images[1::2].reshape(-1, 64), labels[1::2]) > 0.88
    assert model.training_.shape == ((4, 4) if "pool" in options else (8, 8))
    assert model.training_.kind == ("mps" if "pool" in options else "tree")
    assert has_kind(model.training_.notes, "nothing-held-out")
    model.save(tmp_path / "model.npz")
    loaded = infocut.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict_proba(images), model.predict_proba(images))
    for attribute in ("training_", "loss_curve_", "n_features_in_"):
        assert getattr(loaded, attribute) == getattr(model, attribute)
    assert (loaded.get_params(), loaded.classes_.tolist()) == (model.get_params(), model.classes_.tolist())


def test_a_shift_moves_each_image_every_way(generator):
    images = np.zeros((200, 5, 6))
    images[:, 2, 3] = 1
    places = np.argwhere(shifted(images.reshape(200, -1), (5, 6, 1), 1, generator).reshape(images.shape))
    assert places[:, 0].tolist() == list(range(200))
    assert set(map(tuple, places[:, 1:])) == set(itertools.product([1, 2, 3], [2, 3, 4]))


def test_pooling_averages_the_pixels_that_are_there(generator, briefly):
    images = generator.random((300, 3, 2)).repeat(2, axis=1).repeat(2, axis=2)
    images[0, 0, 0] = 1e9
    model = MPSRegressor(4, pool=2).fit(images[:250], images[:250, 5, 3])
    damaged = np.ma.array(images[250:], mask=np.broadcast_to(np.eye(6, 4), (50, 6, 4)))
    np.testing.assert_allclose(model.predict(damaged), images[250:, 5, 3], atol=0.05)


def test_a_mixed_table_with_gaps(generator, tmp_path):
    table, target = mixed_table(1000, generator)
    damaged = table[:800].mask(generator.random((800, 3)) < 0.05)
    MPSRegressor(5, structure=[1, 0, 2]).fit(damaged, target[:800]).save(tmp_path / "model.npz")
    model, test = infocut.load(tmp_path / "model.npz"), table[800:]
    assert model.score(test, target[800:]) > 0.97 > 0.7 > model.training_.linear_score
    assert (model.training_.names, model.structure.order.tolist()) == (("colour", "size", "day"), [1, 0, 2])
    other = pl.DataFrame({"unused": target[800:], **{name: test[name].to_list() for name in reversed(test.columns)}})
    np.testing.assert_array_equal(model.predict(other), model.predict(test))
    with pytest.warns(UserWarning, match="'colour' holds 'pink'"):
        np.testing.assert_array_equal(
            model.predict(test.assign(colour="pink")), model.predict(test.assign(colour=None))
        )
    with pytest.raises(InputError, match="'size' holds text"):
        model.predict(test.assign(size="large"))


def test_a_gap_gives_the_mean_prediction_over_the_training_values(generator):
    table, target = mixed_table(200, generator)
    model = MPSRegressor(4, validation_fraction=0).fit(table, target)
    for name in table:
        every_value = table.iloc[[0] * 200].assign(**{name: table[name].to_numpy()})
        assert model.predict(table[:1].assign(**{name: None})) == pytest.approx(
            model.predict(every_value).mean(), abs=1e-4
        )


def test_a_gap_can_tell_of_the_target(generator, briefly):
    X, labels = generator.normal(size=(200, 3)), np.arange(200) % 2
    X[labels == 1, 0], X[:, 2] = np.nan, np.nan
    model = MPSClassifier(3).fit(X[:100], labels[:100])
    assert model.score(X[100:], labels[100:]) == 1
    assert [note.columns for note in model.training_.notes if note.kind == "empty-column"] == [("x2",)]


def test_skew_and_outliers_do_not_ruin_the_scaling(generator):
    hidden = generator.normal(size=(6000, 3))
    X, target = (
        np.column_stack([np.exp(4 * hidden[:, 0]), hidden[:, 1:]]),
        hidden[:, 0] * hidden[:, 1] + hidden[:, 2] ** 2,
    )
    X[:3, 1], X[3, 2] = 1e12, 30
    model = MPSRegressor(4).fit(X[:5000], target[:5000])
    assert model.score(X[5000:], target[5000:]) > 0.97
    assert [(note.kind, note.columns) for note in model.training_.notes] == [("wild-cell", ()), ("long-tail", ("x0",))]


def test_units_do_not_matter_and_the_seed_does(generator, briefly):
    X = generator.normal(size=(300, 3))
    model, target = MPSRegressor(4, validation_fraction=0), X[:, 0] * X[:, 1]
    plain, rescaled = clone(model).fit(X, target), clone(model).fit(X * [1e-9, 1, 1e6] + [0, 1e6, 0], 1e4 * target + 7)
    np.testing.assert_allclose(rescaled.predict(X * [1e-9, 1, 1e6] + [0, 1e6, 0]), 1e4 * plain.predict(X) + 7, atol=10)
    np.testing.assert_allclose(rescaled.loss_curve_, 1e8 * plain.training_.history, rtol=1e-3)
    assert model.set_params(random_state=1).fit(X, target).loss_curve_ != plain.loss_curve_


def test_a_noisy_line_is_not_overfitted(generator):
    X = generator.normal(size=(3300, 8))
    target = X[:, :4].sum(axis=1) + 2 * generator.normal(size=3300)
    model, line = MPSRegressor(6).fit(X[:300], target[:300]), LinearRegression().fit(X[:300], target[:300])
    assert model.score(X[300:], target[300:]) > line.score(X[300:], target[300:]) - 0.01
    training = model.training_
    assert (training.kept_epoch, training.n_held_out, training.notes[0].kind) == (0, 150, "kept-linear")
    assert training.held_out_loss == pytest.approx(training.linear_loss, rel=1e-4)
    assert (training.linear_loss, training.constant_loss) == pytest.approx((4, 8), rel=0.25)
    assert training.held_out_history[-1] > training.held_out_loss > training.history[-1]


@pytest.mark.parametrize("kind", [MPSRegressor, MPSClassifier])
def test_design_puts_features_that_act_together_side_by_side(kind, generator):
    X = generator.normal(size=(6000, 16))
    target = (X[:, :8] * X[:, 8:]).sum(axis=1)
    target = target if kind is MPSRegressor else target > 0
    given, designed = (kind(4, structure=each, degree=1).fit(X[:5000], target[:5000]) for each in ("mps", "Design"))
    places = np.argsort(designed.training_.order)
    assert np.abs(places[:8] - places[8:]).tolist() == [1] * 8
    assert designed.score(X[5000:], target[5000:]) > max(0.9, given.score(X[5000:], target[5000:]) + 0.15)


@pytest.mark.parametrize("structure", ["mps", "design"])
def test_noise_is_called_noise_and_advice_is_new(structure, generator, briefly):
    model = MPSRegressor(3, structure=structure, n_epochs=3).fit(generator.normal(size=(400, 9)), generator.random(400))
    notes = {note.kind: note for note in model.training_.notes}
    assert ("--structure design" in notes["no-signal"].command_line_remedy) == (structure == "mps")
    assert ("no-interactions" in notes) == (structure == "design")
    assert model.training_.order.tolist() == list(range(9))


def test_a_bond_too_small_for_the_linear_model_is_reported(briefly):
    note = MPSClassifier(2, n_epochs=1, pool=2).fit(*load_digits(return_X_y=True)).training_.notes[0]
    assert (note.kind, note.command_line_remedy) == ("linear-is-better", "Raise --max-bond to 10 or more.")


def test_a_design_of_the_whole_table_is_matched_by_name(generator, briefly):
    frame = pd.DataFrame(infocut.fields.markov_tree(6).sample(600), columns=list("abcdef"))
    features = frame[list("fbeac")]
    for candidate in infocut.design(frame, max_bond=2).candidates:
        training = MPSClassifier(2, structure=candidate, n_epochs=1).fit(features, frame["d"]).training_
        assert [training.names[j] for j in training.order] == ["abcdef"[j] for j in candidate.order if j != 3]
        assert (training.kind, training.settings["structure"]) == (candidate.kind, candidate.name)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_bond": 10**6}, "GB of memory"),
        ({"pool": 3}, "multiples"),
        ({"shift": 8}, "longer than shift"),
        ({"structure": "peps"}, "structure must be"),
        ({"structure": range(64), "pool": 2}, "64 sites, and the data 16"),
        ({"degree": 9}, "at most 8"),
        ({"validation_fraction": 1}, "under 1"),
        ({"learning_rate": 1e6}, "diverged"),
    ],
)
def test_wrong_settings_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        MPSRegressor(**options).fit(np.eye(64), np.arange(64) % 2)


@pytest.mark.parametrize(
    ("kind", "target", "cause"),
    [
        (MPSClassifier, np.linspace(0, 1, 442), "continuous.*MPSRegressor"),
        (MPSClassifier, load_diabetes().target, "continuous.*MPSRegressor"),
        (MPSClassifier, ["a", "b"] * 220 + [None, "a"], "no value.*row 440"),
        (MPSRegressor, pl.Series([1.0, None] * 221), "no value.*221 of its rows"),
        (MPSRegressor, np.ma.masked_equal(np.arange(442), 7), "no value.*row 7"),
        (MPSRegressor, ["a", "b"] * 221, "needs numbers"),
    ],
)
def test_wrong_targets_are_refused(kind, target, cause):
    with pytest.raises(InputError, match=cause):
        kind().fit(np.arange(442.0)[:, None], target)


def test_released_classifiers_give_the_numbers_that_they_gave(tmp_path):
    infocut.load(FIXTURES / "format1-classifier-categories.npz").save(tmp_path / "again.npz")
    model = infocut.load(tmp_path / "again.npz")
    table = pd.DataFrame({"size": [-1, 0.5, 9], "colour": ["red", "green", "blue"], "age": [3, 40, 77]})
    assert model.predict_proba(table)[:, 0] == pytest.approx([0.51678625, 0.49889654, 0.52230427], rel=1e-5)
    assert model.training_ is None
    with pytest.raises(InputError, match="Fit it again"):
        model.predict(table.assign(age=np.nan))
    chances = infocut.load(FIXTURES / "format1-classifier-pooled.npz").predict_proba(
        (np.arange(48) * 37 % 256).reshape(2, 4, 6)
    )
    assert chances[:, 1] == pytest.approx([0.14441005, 0.85959455], rel=1e-5)


def test_saved_models_give_the_numbers_that_they_gave():
    table = pd.DataFrame({"colour": ["red", None], "size": [0.5, -1], "day": np.array(["2020-03-01", "NaT"], "M8[s]")})
    regressor, classifier = (
        infocut.load(FIXTURES / f"format1-supervised-{name}.npz") for name in ("regressor", "classifier")
    )
    assert regressor.predict(table) == pytest.approx([0.862026, -0.064283], rel=1e-4)
    assert classifier.predict_proba(table)[:, 0] == pytest.approx([0.005588, 0.603129], rel=1e-4)
