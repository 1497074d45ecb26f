import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from infocut import InputError, cuts, fields
from infocut.data.samples import Samples
from infocut.estimators import Gaussian
from infocut.models._gaussian.moments import measure_moments


def eq_34(rows, inner):
    covariance = np.cov(rows.T)
    a, b, whole = (np.linalg.slogdet(covariance[np.ix_(m, m)])[1] for m in (inner, ~inner, inner | ~inner))
    return (a + b - whole) / 2


def values(estimates):
    return np.array([each.nats for each in estimates]), np.array([each.stderr for each in estimates])


@given(st.integers(0, 10**6))
def test_uncorrected_form_is_eq_34_for_any_masks(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(60, 9)) @ rng.normal(size=(9, 9))
    masks = np.array([rng.permutation(9) < rng.integers(1, 9) for _ in range(5)])
    nats, _ = values(Gaussian(bias_correction=False).estimate_cuts(rows, cuts.from_masks(masks)))
    assert nats == pytest.approx([eq_34(rows, mask) for mask in masks], abs=1e-7)


@given(
    st.sampled_from(["uint8", "int8", "bool", "uint16", "int64", "float32", ">f8"]),
    st.sampled_from(["dense", "sparse", "sparse at first"]),
    st.integers(1, 2500),
)
def test_streamed_moments_are_numpys(dtype, pattern, first_rows):
    rng = np.random.default_rng(first_rows)
    rows = rng.integers(-128, 256, size=(3000, 12))
    if pattern != "dense":
        blank = rng.random((3000, 6)) > 0.01
        blank[first_rows:] &= pattern == "sparse"
        rows[:, ::2][blank] = 0
    rows[:, 0], rows[:, 1] = 0, 77
    rows = rows.astype(dtype)
    moments = measure_moments(Samples(lambda: iter(np.split(rows, [first_rows])), 3000, (12,), "rows"))
    np.testing.assert_allclose(moments.mean, rows.astype(float).mean(axis=0), atol=1e-9)
    np.testing.assert_allclose(moments.scatter, 2999 * np.cov(rows.astype(float).T), rtol=1e-9, atol=1e-4)
    assert not moments.scatter[:2].any()


@pytest.mark.parametrize(("coupling", "n_samples"), [(0.0, 300), (-0.1, 2000), (-0.24, 100), (-0.24, 2000)])
@pytest.mark.long
def test_is_unbiased_and_its_intervals_cover(coupling, n_samples):
    field, family = fields.neighbor((6, 6), coupling), cuts.squares((6, 6))
    draws = np.array([values(Gaussian().estimate_cuts(field.stream(n_samples, rng=s), family)) for s in range(300)])
    misses = (draws[:, 0] - field.curve(family)) / draws[:, 1]
    assert abs(np.mean(draws[:, 0] - field.curve(family))) < 0.15 * draws[:, 1].mean()
    assert 0.92 < np.mean(np.abs(misses) < 1.96) < 0.98


def test_errors_widen_to_cover_heavy_tailed_data():
    field, family = fields.neighbor((5, 5), -0.2), cuts.squares((5, 5))
    covered = []
    for seed in range(100):
        # A shared random scale leaves the correlations, and so the Gaussian fit's true value, as they are.
        scale = np.exp(0.5 * np.random.default_rng(seed + 1000).normal(size=(2000, 1, 1)))
        nats, stderr = values(Gaussian().estimate_cuts(field.sample(2000, rng=seed) * scale, family))
        covered.append(np.abs(nats - field.curve(family)) < 1.96 * stderr)
    assert np.mean(covered) > 0.9


def test_constant_and_duplicate_columns_change_nothing(pair):
    x, y = pair
    result = Gaussian().estimate(np.c_[x, np.full(1000, 0.3), 1e-9 * x], np.c_[y, 2 * y + 1])
    assert result.nats == pytest.approx(Gaussian().estimate(x, y).nats, abs=1e-9)
    assert result.reliable
    assert any("1 feature that is constant" in note for note in result.notes)
    assert any("2 features, each a duplicate" in note for note in result.notes)


def test_singular_data_give_the_same_curve_in_any_units():
    rows = fields.neighbor(40, -0.4).sample(2000)
    rows[:, 30] = rows[:, 20]
    units = np.geomspace(1e-12, 1e12, 40)
    plain, scaled = (Gaussian().estimate_cuts(data, cuts.prefixes(40)) for data in (rows, rows * units))
    assert values(scaled)[0] == pytest.approx(values(plain)[0], abs=1e-8)
    noted = [any("infinite" in note for note in each.notes) for each in plain]
    assert np.flatnonzero(noted).tolist() == list(range(20, 30))


def test_low_rank_data_are_marked_unreliable():
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(500, 3)) @ rng.normal(size=(3, 20))).astype(np.float32)
    assert not any(each.reliable for each in Gaussian().estimate_cuts(rows, cuts.prefixes(20)))


def test_copula_is_eq_34_on_normal_scores_with_ties():
    rows = np.round(fields.neighbor(6, -0.4).sample(800) * 2)
    scores = stats.norm.ppf(stats.rankdata(rows, axis=0) / 801)
    estimator = Gaussian(copula=True, bias_correction=False)
    result = estimator.estimate(np.exp(rows[:, :2]), rows[:, 2:] ** 3)
    assert result.nats == pytest.approx(eq_34(scores, np.arange(6) < 2), abs=1e-10)


def test_copula_stays_accurate_past_the_rows_that_it_ranks_exactly():
    x, noise = np.random.default_rng(0).normal(size=(2, 300_000))
    assert Gaussian(copula=True).estimate(np.exp(3 * x), 0.8 * x + 0.6 * noise).nats == pytest.approx(0.511, abs=0.005)


@pytest.mark.parametrize(
    ("distort", "is_noted"),
    [
        (lambda rows: rows, False),
        (lambda rows: np.round(20 * rows), False),
        (lambda rows: rows > 0, True),
        (np.exp, True),
        (stats.norm.cdf, True),
        (lambda rows: rows * np.exp(0.12 * np.random.default_rng(1).normal(size=(len(rows), 1))), True),
    ],
)
def test_notes_plainly_non_gaussian_data(distort, is_noted):
    (result,) = Gaussian().estimate_cuts(distort(fields.neighbor(60, -0.2).sample(5000)), cuts.prefixes(60, [30]))
    assert any("not Gaussian" in note for note in result.notes) == is_noted


def test_two_nearly_equal_bits_are_marked_as_impossibly_high():
    rng = np.random.default_rng(0)
    bits = rng.random(20_000) < 0.5
    result = Gaussian().estimate(bits, bits ^ (rng.random(20_000) < 0.001))
    assert np.log(2) < result.nats < np.inf
    assert not result.reliable
    assert "certainly too high" in result.notes[0]


def test_conditional_mi_is_that_of_the_partial_correlation():
    rows = fields.neighbor(5, -0.4).sample(200)
    precision = np.linalg.inv(np.cov(rows.T))
    expected = -np.log(1 - precision[0, 1] ** 2 / (precision[0, 0] * precision[1, 1])) / 2
    given = np.c_[rows[:, 2:], rows[:, 2]]
    assert Gaussian(bias_correction=False).estimate_conditional(*rows.T[:2], given).nats == pytest.approx(expected)
    assert Gaussian().estimate_conditional(rows[:, 2] - rows[:, 3], rows[:, 1], given).nats == 0


def test_too_few_samples_says_how_many_are_needed():
    with pytest.raises(InputError, match="at least 62 samples"):
        Gaussian().estimate(*np.random.default_rng(0).normal(size=(2, 50, 30)))


def test_values_too_large_to_square_read_as_in_any_unit(pair):
    assert Gaussian().estimate(pair[0] * 1e200, pair[1]).nats == pytest.approx(Gaussian().estimate(*pair).nats)
