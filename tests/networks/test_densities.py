import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score

import infocut
from infocut.networks import BornMachine
from infocut.networks._spread import Spread

COVARIANCE = np.array([[1, 0.8, 0.4], [0.8, 1, 0.5], [0.4, 0.5, 1]])
NORMAL = stats.multivariate_normal(cov=COVARIANCE)


def spread_of(values, step=0.0):
    return Spread.fit(*np.unique(values, return_counts=True), step)


@pytest.mark.parametrize(
    "law", [stats.norm(5e6, 1e-3), stats.lognorm(2), stats.cauchy(), stats.uniform(), stats.dgamma(6)]
)
def test_a_feature_alone_is_close_to_its_law_and_its_draws_follow_its_density(law):
    train, test = law.rvs((2, 3000), random_state=0)
    spread = spread_of(train)
    assert abs(np.mean(law.logpdf(test) - spread.log_density(test))) < 0.04
    points = spread.value_at(np.linspace(-6, 6, 200_001))
    below = np.r_[0, (np.exp(spread.log_density((points[1:] + points[:-1]) / 2)) * np.diff(points)).cumsum()]
    np.testing.assert_allclose(below, stats.norm.cdf(np.linspace(-6, 6, 200_001)), atol=2e-3)


def test_whole_numbers_get_probabilities_that_sum_to_one():
    spread = spread_of(np.random.default_rng(0).poisson(60, 2000).astype(float), step=1.0)
    assert np.exp(spread.log_density(np.arange(-5000.0, 5000))).sum() == pytest.approx(1)
    assert np.isfinite(spread.log_density(np.array([-1e12, 1e12]))).all()


@pytest.fixture(scope="module")
def normal_model():
    return BornMachine(density=True, max_bond=8).fit(NORMAL.rvs(6000, random_state=0))


def test_a_normal_density_is_learned_and_reported_on_its_own_scale(normal_model):
    test = NORMAL.rvs(5000, random_state=1)
    assert -0.01 < NORMAL.logpdf(test).mean() - normal_model.score(test) < 0.07
    training = normal_model.training_
    assert training.training_nll == pytest.approx(-normal_model.score(NORMAL.rvs(6000, random_state=0)), abs=0.03)
    assert training.independent_nll - training.held_out_nll == pytest.approx(
        -np.log(np.linalg.det(COVARIANCE)) / 2, abs=0.1
    )
    np.testing.assert_allclose(np.cov(normal_model.sample(20_000).T), COVARIANCE, atol=0.07)


def test_a_gap_is_the_integral_over_its_values_and_fills_with_their_mean_or_mode(normal_model):
    line = np.linspace(-12, 12, 48_001)
    densities = np.exp(normal_model.score_samples(np.column_stack([line, 1 + 0 * line, 0 * line])))
    row = [[np.nan, 1, 0]]
    assert np.log(integrate.trapezoid(densities, line)) == pytest.approx(normal_model.score(row), abs=2e-3)
    mean, mode = (normal_model.fill(row, how=how)[0, 0] for how in ("mean", "mode"))
    assert mean == pytest.approx(np.average(line, weights=densities), abs=5e-3)
    assert (mean, mode) == pytest.approx((0.8, 0.8), abs=0.25)
    assert normal_model.fill(row * 4000)[:, 0].std() == pytest.approx(0.6, abs=0.06)


def test_scores_keep_falling_far_outside_the_range(normal_model):
    assert (np.diff(normal_model.score_samples([[far, 0, 0] for far in (5, 10, 1e3, 1e9, 1e200)])) < 0).all()


def test_bins_say_when_a_value_is_outside_their_range():
    model = BornMachine(levels=2).fit(NORMAL.rvs(300, random_state=0))
    with pytest.warns(UserWarning, match="1 of 2 samples hold a value outside.*density=True"):
        model.score_samples([[0, 0, 0], [0, 50, 0]])


def test_marginals_read_the_mi_of_the_values(normal_model):
    test = NORMAL.rvs(5000, random_state=2)
    first, rest, whole = normal_model.log_marginals(test, [[1, 0, 0], [0, 1, 1], [1, 1, 1]])
    np.testing.assert_allclose(whole, normal_model.score_samples(test))
    assert np.mean(whole - first - rest) == pytest.approx(-np.log(1 - 0.8**2) / 2, abs=0.05)


@pytest.mark.parametrize("scale", [1, 255])
def test_8_bit_probabilities_sum_to_one(scale):
    shades = (128 + 60 * NORMAL.rvs(3000, random_state=0)[:, :2]).clip(0, 255).astype(np.uint8).reshape(-1, 1, 2)
    model = BornMachine(density=True).fit(shades if scale == 1 else shades / scale)
    assert np.exp(model.score_samples(np.indices((256, 256)).reshape(2, -1).T / scale)).sum() == pytest.approx(1)
    assert np.corrcoef(model.sample(3000).reshape(-1, 2).T)[0, 1] == pytest.approx(0.8, abs=0.06)


def test_a_mixed_table_keeps_its_kinds_of_value_and_survives_saving(tmp_path):
    generator = np.random.default_rng(0)
    is_card = generator.random(600) < 0.6
    table = pd.DataFrame(
        {
            "paid": np.where(is_card, "Card", "Cash"),
            "tip": is_card * generator.gamma(4, size=600),
            "miles": generator.poisson(np.where(is_card, 90, 50)),
            "day": np.datetime64("2024-01-01") + generator.integers(300, size=600),
        }
    )
    model = BornMachine(density=True, max_bond=4).fit(table.mask(generator.random(table.shape) < 0.05))
    drawn = model.sample(2000)
    assert ((drawn["tip"] == 0) == (drawn["paid"] == "Cash")).mean() > 0.93
    assert drawn["miles"].dtype.is_integer()
    assert drawn["day"].dt.hour().max() == 0
    assert model.fill(table[:20].assign(paid=None), how="mean")["paid"].to_list() == table["paid"][:20].tolist()
    model.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(infocut.load(tmp_path / "model.npz").score_samples(table), model.score_samples(table))


def test_a_small_table_is_blurred_and_comes_close_to_its_truth():
    law = stats.multivariate_normal(cov=0.7 + 0.3 * np.eye(6))
    model, test = BornMachine(density=True, max_bond=6).fit(law.rvs(200, random_state=0)), law.rvs(3000, random_state=1)
    assert "blurred" in [note.kind for note in model.notes]
    assert law.logpdf(test).mean() - model.score(test) < 0.5


def test_malignant_rows_score_low():
    X, is_benign = load_breast_cancer(return_X_y=True)
    train = np.flatnonzero(is_benign)[:250]
    scores = BornMachine(density=True, max_bond=3).fit(X[train]).score_samples(np.delete(X, train, axis=0))
    assert roc_auc_score(np.delete(is_benign, train), scores) > 0.93
