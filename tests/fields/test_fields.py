import re

import numpy as np
import pytest

from infocut import InputError, cuts, fields
from infocut.fields._paper import PAPER_COUPLINGS

# At L = 1, 5, 10, 15, 20 and 26.
REFERENCE = {
    "neighbor-weak": [0.0322, 0.1642, 0.3290, 0.4937, 0.6585, 0.8405],
    "neighbor-strong": [0.1943, 1.0499, 2.1227, 3.1952, 4.2594, 4.6680],
    "uniform-weak": [0.0092, 0.1864, 0.4833, 0.6925, 0.7692, 0.5037],
    "uniform-strong": [2.2260, 3.8143, 4.4552, 4.7598, 4.8597, 4.4878],
    "shuffled-weak": [0.0031, 0.0934, 0.3539, 0.6127, 0.7583, 0.3757],
    "shuffled-strong": [0.0194, 0.6002, 2.2695, 3.9334, 4.8660, 2.4147],
}


@pytest.mark.parametrize("name", PAPER_COUPLINGS)
def test_exact_curves_match_the_reference(name):
    family = cuts.squares((28, 28), [1, 5, 10, 15, 20, 26])
    assert fields.preset(name).curve(family) == pytest.approx(REFERENCE[name], abs=1e-4)


@pytest.mark.parametrize("make", [fields.neighbor, fields.uniform, fields.shuffled])
@pytest.mark.parametrize("shape", [(9,), (3, 5), (2, 3, 4)])
def test_exact_mi_is_eq_34_for_any_masks(make, shape):
    field = make(shape, 0.15)
    masks = np.random.default_rng(0).random((8, *shape)) < 0.5
    masks.reshape(8, -1)[:, :2] = [True, False]
    covariance = np.linalg.inv(field.precision)

    def log_det(keep):
        return np.linalg.slogdet(covariance[np.ix_(keep, keep)])[1]

    expected = [(log_det(m) + log_det(~m) - log_det(m | ~m)) / 2 for m in masks.reshape(8, -1)]
    assert field.curve(cuts.from_masks(masks)) == pytest.approx(expected, abs=1e-10)
    assert field.mutual_information(masks[0]) == pytest.approx(expected[0], abs=1e-10)


def test_samples_have_the_fields_covariance():
    field = fields.shuffled((3, 4), -0.25)
    rows = field.sample(200_000, rng=1).reshape(-1, 12)
    assert np.cov(rows.T) == pytest.approx(np.linalg.inv(field.precision), abs=0.025)


def test_a_seed_fixes_the_draws_however_they_are_batched():
    field = fields.preset("neighbor-weak")
    whole, batches = field.sample(3000, rng=5), list(field.stream(3000, rng=5).batches())
    assert len(batches) > 1
    np.testing.assert_array_equal(np.concatenate(batches), whole)
    np.testing.assert_allclose(field.sample(10, rng=5), whole[:10], atol=1e-12)
    assert not np.allclose(field.sample(10, rng=6), whole[:10])


@pytest.mark.parametrize("make", [fields.neighbor, fields.uniform, fields.shuffled])
@pytest.mark.parametrize("shape", [(6,), (4, 7), (3, 3, 2)])
def test_the_range_in_a_refusal_is_exactly_the_positive_definite_one(make, shape):
    with pytest.raises(InputError, match="not positive definite") as refusal:
        make(shape, -5)
    for limit in map(float, re.search(r"between (\S+) and (\S+)\.$", str(refusal.value)).groups()):
        assert 0 < np.linalg.eigvalsh(make(shape, limit * (1 - 1e-6)).precision)[0] < 1e-5
        with pytest.raises(InputError):
            make(shape, limit * (1 + 1e-6))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fields.preset("neighbor"), "neighbor-strong"),
        (lambda: fields.neighbor((4, 4), float("nan")), "not positive definite"),
        (lambda: fields.GaussianField([[1, 2], [2, 1]], 2), "not positive definite"),
        (lambda: fields.GaussianField([[1, 0.5], [0, 1]], 2), "symmetric"),
        (lambda: fields.neighbor((4, 4), 0.1).curve(cuts.rows((2, 8))), "2x8"),
        (lambda: fields.neighbor((4, 4), 0.1).sample(10**10), "held at once"),
    ],
)
def test_wrong_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
