"""Embeddings and images against a label, or against each other."""

import math

import numpy as np
import pytest
from sklearn.decomposition import PCA

from benchmarks.pairs import embeddings
from infocut import cuts, fields, independence_test, mutual_information


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def test_a_label_against_more_columns_than_rows(rng):
    label = rng.permutation(np.arange(200) % 4)
    x = rng.normal(size=(4, 300))[label] + rng.normal(size=(200, 300))
    result = mutual_information(x, label)
    assert math.log(4) - 0.05 < result.nats <= math.log(4)
    assert (result.estimator, result.notes[0].kind) == ("predictor", "lower-bound")


def test_the_bound_is_close_below_a_known_value(rng):
    x = rng.normal(size=(800, 120))
    x[:, :60] += 2 * (signal := rng.normal(size=(800, 1)))
    # The sum of the first 60 columns holds all that x knows: the signal, with a noise of variance 1 / 240.
    truth = math.log(1.25 / (0.25 + 1 / 241)) / 2
    result = mutual_information(signal[:, 0] + 0.5 * rng.normal(size=800), x)
    assert truth - 0.15 < result.nats < truth + 3 * result.stderr


@pytest.mark.parametrize("kind", ["plain", "copied", "grouped"])
def test_memorising_rows_is_not_information(rng, kind):
    rows = np.arange(200) if kind == "plain" else np.arange(200) // 5
    x, label = rng.integers(9, size=(200, 120))[rows] * 1.0, rng.integers(3, size=200)[rows]
    if kind == "grouped":
        x += 0.1 * rng.normal(size=x.shape)
    result = mutual_information(x, label, groups=rows if kind == "grouped" else None)
    assert 0 < result.stderr < 0.1
    assert abs(result.nats) < 3 * result.stderr


def test_a_collapsed_mixture_is_not_trusted(rng):
    x, label = rng.normal(size=(150, 12)), rng.integers(2, size=150)
    assert not mutual_information(x, label, estimator="mixture").reliable
    result = mutual_information(x, label)
    assert (result.reliable, result.stderr > 0, result.nats) == (True, True, pytest.approx(0, abs=0.04))


def test_digits(shared_data):
    data = np.load(shared_data / "mnist.npz")
    components = PCA(64, random_state=0).fit_transform(data["images"][:500].reshape(500, -1))
    assert 1.6 < mutual_information(components, data["labels"][:500]).nats < math.log(10)


@pytest.mark.long
def test_unpaired_halves(shared_data, rng):
    images = np.load(shared_data / "mnist.npz")["images"][:3000].reshape(3000, 2, -1)
    top, bottom = (PCA(32, random_state=0).fit_transform(images[:, half]) for half in (0, 1))
    result = mutual_information(top, rng.permutation(bottom))
    assert abs(result.nats) < 3 * result.stderr < 0.3
    assert mutual_information(top, bottom).nats > 3


@pytest.mark.long
def test_two_patches_of_a_lattice_get_the_fit_that_a_scan_makes():
    field = fields.markov_tree((4, 4))
    data, mask = field.sample(5000), cuts.rows((4, 4))[1].mask
    result = mutual_information(data[:, mask], data[:, ~mask])
    assert result.estimator in ("marginals", "chain")
    assert result.low <= field.mutual_information(mask) <= result.high < 1.2 * result.low


@pytest.mark.long
def test_labels_single_numbers_gaussians_and_tests_keep_their_quick_paths(rng, monkeypatch):
    monkeypatch.delattr("infocut.measures._auto.by_density")
    x = rng.normal(size=(1000, 8))
    label = x[:, :4].argmax(axis=1)
    others = x[:, 0] ** 2, np.eye(5, dtype=int)[label], x + rng.normal(size=x.shape)
    assert all(mutual_information(x, y).nats > 0.3 for y in others)
    assert independence_test(x > 0, x > 0.5, n_resamples=9).estimate.nats > 0.3


@pytest.mark.long
def test_a_parity_that_no_predictor_sees(rng):
    bits = rng.integers(2, size=(20_000, 16))
    bits[:, -1] = bits[:, :-1].sum(axis=1) % 2
    assert mutual_information(bits[:, :8], bits[:, 8:]).nats == pytest.approx(math.log(2), rel=0.05)


@pytest.mark.parametrize(("n_rows", "width", "nats"), [(900, 64, 8), (900, 200, 8), (900, 200, 0)])
@pytest.mark.parametrize("is_unit", [False, True])
def test_gaussian_embeddings(rng, n_rows, width, nats, is_unit):
    pair = embeddings(rng, n_rows, width, nats)
    result = mutual_information(*(each / np.linalg.norm(each, axis=1)[:, None] ** is_unit for each in pair))
    assert (result.nats, result.reliable) == (pytest.approx(nats, rel=0.15, abs=3 * result.stderr), True)


def test_many_classes_are_not_taken_for_a_gaussian(rng):
    label = rng.integers(40, size=900)
    x, y = rng.normal(size=(2, 40, 80))[:, label] + rng.normal(size=(2, 900, 80))
    assert mutual_information(x, y, estimator="gaussian").nats > 7
    assert 3 < mutual_information(x, y).nats < math.log(40) + 0.1


@pytest.mark.parametrize("width", [20, 120])
def test_a_value_at_the_predictors_ceiling_is_no_estimate(rng, width):
    x = rng.normal(size=(1500, width))
    result = mutual_information(x, np.exp((x.sum(axis=1) + 0.001 * rng.normal(size=1500)) / width**0.5))
    assert (result.reliable, result.notes[0].kind, result.nats > 2) == (False, "lower-bound", True)


def test_a_gaussian_has_no_ceiling(rng):
    x = rng.normal(size=(1500, 120))
    result = mutual_information(x, x.sum(axis=1) + 0.001 * rng.normal(size=1500))
    assert (result.nats, result.reliable) == (pytest.approx(math.log(120e6) / 2, abs=0.1), True)
