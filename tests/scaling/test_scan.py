import dataclasses
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch

import infocut
from infocut import Estimate, InputError, cuts, fields
from infocut.estimators import Gaussian


@pytest.fixture(scope="module")
def images():
    return fields.neighbor((8, 8), -0.22).sample(3000)


def test_a_fields_stream_brings_its_exact_curve(curve):
    assert (np.abs(curve.nats - curve.exact_nats) < 4 * curve.stderr).all()
    assert (curve.estimator, curve.cuts, curve.notes) == ("gaussian", "squares", ())


@pytest.mark.parametrize(
    "convert",
    [np.ndarray.tolist, pd.DataFrame, pl.DataFrame, np.asfortranarray, lambda a: torch.tensor(a).requires_grad_()],
)
def test_any_container_gives_the_same_curve(convert):
    rows = fields.neighbor(10, -0.4).sample(500)
    assert infocut.scan(convert(rows)).nats == pytest.approx(infocut.scan(rows).nats, abs=1e-12)


def test_channels_stay_with_their_site(images):
    other = fields.neighbor((8, 8), -0.15).sample(3000, rng=1)
    mixed = np.stack([images + other, images - 2 * other], axis=-1)
    last = infocut.scan(mixed, channel_axis=-1)
    apart = infocut.scan(images).nats + infocut.scan(other).nats
    assert (np.abs(last.nats - apart) < 2 * last.stderr).all()
    assert infocut.scan(np.moveaxis(mixed, -1, 1), channel_axis=1).nats == pytest.approx(last.nats)


def test_axes_of_length_1_change_nothing(images):
    assert infocut.scan(images[:, None]).nats == pytest.approx(infocut.scan(images).nats)


def test_sizes_choose_from_a_family(images):
    whole = infocut.scan(images)
    for family in ("auto", cuts.squares((8, 8))):
        assert infocut.scan(images, family, sizes=[2, 5]).nats == pytest.approx(whole.nats[[1, 4]])


def test_preview_is_the_centres_covariance(images):
    preview = infocut.scan(images + 1e6).preview
    assert preview.covariance.ravel() == pytest.approx(np.cov(images.reshape(-1, 64).T)[4 * 8 + 4], abs=1e-6)


@pytest.mark.long
def test_memory_does_not_grow_with_the_samples():
    field, peaks = fields.neighbor((10, 10), -0.2), []
    for n_samples in (40_000, 400_000):
        tracemalloc.start()
        infocut.scan(field.stream(n_samples))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


@pytest.mark.long
def test_classifier_gives_the_same_numbers_for_any_jobs_and_other_cuts(images):
    options = {"estimator": infocut.estimators.Classifier.paper(), "n_repeats": 2}
    one = infocut.scan(images[:600], sizes=[2, 4], **options)
    two = infocut.scan(images[:600], sizes=[4], n_jobs=2, **options)
    assert (one.nats[1], one.stderr[1]) == (two.nats[0], two.stderr[0])
    assert (one.details["spread_nats"] > 0).all()


@pytest.mark.usefixtures("brief_training")
def test_a_classifier_that_misses_the_signal_is_not_believed():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(1500, 100))
    rows = np.c_[hidden, 0.5 * hidden @ np.linalg.qr(rng.normal(size=(100, 100))).Q + rng.normal(size=(1500, 100))]
    curve = infocut.scan(rows, estimator="classifier", sizes=[100])
    assert not curve.reliable.any()
    assert curve.law.name == "inconclusive"
    assert any("Gaussian fit finds" in note for note in curve.notes)


def test_an_estimator_of_ones_own_and_notes_on_some_cuts(images):
    class CountsFeatures:
        def estimate(self, x, y, *, rng):
            notes = ("Large.",) if x.shape[1] > 5 else ()
            return Estimate(nats=x.shape[1] ** 0.5, stderr=None, n_samples=len(x), estimator="mine", notes=notes)

    curve = infocut.scan(images, estimator=CountsFeatures())
    assert (curve.nats.tolist(), curve.stderr, curve.law.name) == ([1, 2, 3, 4, 5, 6], None, "boundary")
    assert curve.notes == ("At sizes 3-6: Large.",)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: data[np.random.default_rng(0).integers(1000, size=3000)], "repeat another"),
        (lambda data: np.tile(data[:1000], (3, 1, 1)), "the one 1,000 before it"),
        (lambda data: data.cumsum(axis=0), "resembles the one before"),
        (lambda data: data.reshape(-1, 64), "flattened 8x8"),
        (lambda data: data.reshape(1000, 8, 8, 3), "channel_axis"),
    ],
)
def test_notes_on_samples_that_mislead(images, change, words):
    assert any(words in note for note in infocut.scan(change(images), estimator="gaussian").notes)


def test_rows_that_repeat_by_chance_get_no_note(images):
    assert not any("repeat" in note for note in infocut.scan(images[:, 0] > 0, estimator="gaussian").notes)


def test_result_is_frozen_and_converts(curve):
    with pytest.raises(dataclasses.FrozenInstanceError):
        curve.nats = None
    with pytest.raises(ValueError, match="read-only"):
        curve.nats[0] = 0
    assert curve.to_frame()["nats"].to_list() == curve.nats.tolist()
    drawn = {line.get_label(): line.get_ydata().__array__().tolist() for line in curve.plot().lines[:3]}
    assert drawn["Exact"] == curve.exact_nats.tolist()
    assert drawn["Fitted boundary law"] == curve.law.fitted_nats.tolist()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.zeros((0, 4, 4)), {}, "empty"),
        (np.zeros(100), {}, "first axis"),
        ([[1, 2], [3]], {}, "ragged"),
        (np.full((50, 4), np.inf), {}, r"non-finite value \(inf\) at index \[0, 0\]"),
        (np.zeros((50, 4), dtype=complex), {}, "real numbers"),
        (np.zeros((50, 4)), {"estimator": "magic"}, "gaussian"),
        (np.zeros((50, 4)), {"estimator": Gaussian}, "not an estimator"),
        (np.zeros((50, 4)), {"cuts": "circles"}, "squares"),
        (np.zeros((50, 4)), {"cuts": 3}, "masks"),
        (np.zeros((50, 4)), {"cuts": cuts.prefixes(5)}, "the data's grid"),
        (np.zeros((50, 4)), {"cuts": cuts.prefixes(4), "sizes": [9]}, "1-3"),
        (np.zeros((50, 4, 3)), {"channel_axis": 0}, "Axis 0"),
        (np.zeros((50, 4)), {"n_repeats": 0}, "n_repeats"),
        (np.zeros((50, 4)), {"n_jobs": 0}, "n_jobs"),
        (np.zeros((50, 4)), {"rng": -1}, "rng"),
        ("mnist.npz", {}, "read_samples"),
        (fields.neighbor(4, 0.1), {}, "stream"),
    ],
)
def test_wrong_input(data, options, message):
    with pytest.raises(InputError, match=message):
        infocut.scan(data, **options)
