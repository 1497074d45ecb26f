"""What every model must do. A new model is a row in one of the two tables."""

import copy
import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from infocut import fields
from infocut.models import (
    AutoregressiveModel,
    EllipticalMixture,
    HiddenTree,
    MarginalModel,
    MultivariateNormal,
    SharedNetwork,
)
from infocut.models._born.model import BornChain
from infocut.models._mixture.model import CopulaMixture
from infocut.networks import BornMachine

N = 3000
BITS = fields.markov_tree(4).sample(N)
VALUES = fields.neighbor(2, -0.6).sample(N)
RANKS = np.c_[VALUES.argsort(axis=0).argsort(axis=0), VALUES[:, 0] > 0]
STEP = 0.1
# Samples, every possible row, and the log of the volume that each stands for.
SPACES = {
    "bits": (BITS, np.array(list(itertools.product([0, 1], repeat=4))), 0),
    "values": (VALUES, np.array(list(itertools.product(np.arange(-8, 8, STEP), repeat=2))), 2 * np.log(STEP)),
    "skewed": (
        np.exp(VALUES / 2),
        np.array(list(itertools.product(np.arange(0, 9, 0.02), repeat=2))),
        2 * np.log(0.02),
    ),
    "ranks": (RANKS, np.array(list(itertools.product(range(5, N, 10), range(5, N, 10), [0, 1]))), 2 * np.log(10 / N)),
}
MARGINAL = [
    (BornMachine(), "bits"),
    (BornChain(), "bits"),
    (HiddenTree(effort=0.1), "bits"),
    (EllipticalMixture(effort=0.1), "values"),
    (MultivariateNormal(), "values"),
    (CopulaMixture(N, np.array([0, 0, 2]), 8), "ranks"),
]
AUTOREGRESSIVE = [
    (SharedNetwork(effort=0.01), "skewed"),
    (SharedNetwork(effort=0.002, device="cpu:0"), "values"),
    (SharedNetwork(effort=0.01), "bits"),
    (SharedNetwork(effort=0.01), "values"),
]


@pytest.mark.parametrize(("model", "space"), MARGINAL)
def test_marginals_are_sums_of_the_joint_and_samples_follow_it(model, space):
    assert isinstance(model, MarginalModel)
    (samples, rows, volume), model = SPACES[space], copy.deepcopy(model)
    model.fit(samples, rng=0)
    is_last = np.arange(rows.shape[1]) == rows.shape[1] - 1
    joint, last = model.log_marginals(rows, np.array([is_last | True, is_last]))
    chances = np.exp(joint + volume)
    assert chances.sum() == pytest.approx(1, abs=0.02)
    levels, first, groups = np.unique(rows[:, -1], return_index=True, return_inverse=True)
    width = STEP if space == "values" else 1
    assert np.exp(last[first]) * width == pytest.approx(
        np.bincount(groups, chances), abs=0.01 / np.sqrt(len(levels)) + 0.005
    )
    drawn = model.sample(20_000, rng=1)
    assert np.array_equal(drawn, model.sample(20_000, rng=1))
    expected, spread = np.cov(rows.T, aweights=chances, bias=True), samples.std(axis=0)
    assert abs((np.cov(drawn.T) - expected) / np.outer(spread, spread)).max() < 0.05


@pytest.mark.parametrize(("model", "space"), AUTOREGRESSIVE)
def test_conditionals_sum_to_1_and_do_not_look_ahead(model, space):
    assert isinstance(model, AutoregressiveModel)
    (samples, rows, volume), model = SPACES[space], copy.deepcopy(model)
    order = np.arange(rows.shape[1])
    model.fit(samples, np.array([order, order[::-1]]), rng=0)
    logs = model.log_conditionals(rows)
    assert logsumexp(logs.sum(axis=2) + volume, axis=1) == pytest.approx([0, 0], abs=0.02)
    changed = np.c_[samples[:, :-1], samples[::-1, -1]]
    before, after = model.log_conditionals(samples), model.log_conditionals(changed)
    assert before[0, :, :-1] == pytest.approx(after[0, :, :-1], abs=1e-3)
    assert abs(before[1, :, :-1] - after[1, :, :-1]).mean() > 0.05


def test_the_normal_model_equals_scipy():
    samples, mask = fields.neighbor((2, 3), -0.3).sample(500) * 3 + 1, np.array([1, 0, 1, 1, 0, 0], bool)
    kept = samples.reshape(500, 6)[:, mask]
    expected = stats.multivariate_normal(kept.mean(axis=0), np.cov(kept.T, bias=True)).logpdf(kept)
    assert MultivariateNormal().fit(samples).log_marginals(samples, mask[None])[0] == pytest.approx(expected)


@pytest.mark.parametrize("levels", [lambda x: x > 0, lambda x: np.clip(np.rint(9 * x), -20, 20), np.sinh])
def test_the_network_draws_what_it_scores(levels):
    """Under its own draws, the mean of q / p is 1 for any other distribution q that is near enough."""
    samples, orders = levels(fields.neighbor(3, -0.5).sample(N)), np.array([[1, 2, 0]])
    model, other = (SharedNetwork(effort=0.02).fit(samples, orders, rng=seed) for seed in (0, 1))
    drawn = model.sample(20_000, rng=2)
    ratios = np.exp((other.log_conditionals(drawn) - model.log_conditionals(drawn)).sum(axis=2))
    assert ratios.mean() == pytest.approx(1, abs=0.01)
    assert stats.spearmanr(drawn)[0] == pytest.approx(stats.spearmanr(samples)[0], abs=0.06)
    assert model.log_conditionals(drawn).mean() == pytest.approx(model.log_conditionals(samples).mean(), abs=0.04)


def test_a_born_chains_sweeps_equal_its_contraction():
    samples = fields.markov_tree(6, 3).sample(500)
    model, ends = BornChain().fit(samples), np.tri(6, dtype=bool)
    masks = np.vstack([ends, ends[:, ::-1]])
    expected = [model._state.log_probabilities(np.where(mask[:, None], samples.T.astype(int), -1)) for mask in masks]
    assert model.log_marginals(samples, masks) == pytest.approx(np.array(expected), abs=1e-6)
