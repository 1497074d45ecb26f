"""Embeddings and images against a label, or against each other."""

import math

import numpy as np
import pytest
from sklearn.decomposition import PCA

from infocut import mutual_information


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
