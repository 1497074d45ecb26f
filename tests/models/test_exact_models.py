"""The models with exact marginals, against enumeration, SciPy's densities and known MI."""

import itertools

import numpy as np
import pytest
from scipy import integrate, special, stats

from infocut import InputError, cuts, fields
from infocut.models import EllipticalMixture, HiddenTree
from infocut.models._elliptical.scatters import FullScatter, LowRankScatter
from infocut.models._elliptical.search import Component
from infocut.runtime.progress import reporting_to


def every_row(levels, d):
    return np.array(list(itertools.product(levels, repeat=d)))


def curve(model, training, held_out, masks):
    every_mask = np.vstack([np.ones_like(masks[0]), masks, ~masks])
    logs = sum(model.log_marginals(rows, every_mask).mean(axis=1) for rows in (training, held_out)) / 2
    return logs[0] - logs[1 : len(masks) + 1] - logs[len(masks) + 1 :]


def square_masks(shape):
    return np.array([cut.mask.ravel() for cut in cuts.squares(shape)])


def correlated(n, d, seed=0):
    generator = np.random.default_rng(seed)
    return generator.standard_normal((n, 2)) @ generator.standard_normal((2, d)) + generator.standard_normal((n, d))


@pytest.mark.parametrize(("n_levels", "d", "labels"), [(2, 7, None), (3, 4, True), (60, 2, False)])
def test_tree_marginals_and_samples_match_enumeration(n_levels, d, labels):
    levels = 3.0 * np.arange(n_levels)
    samples = levels[(special.ndtr(correlated(3000, d) / 2) * n_levels).astype(int)]
    model = HiddenTree(effort=0.05, labels=labels).fit(samples, rng=0)
    rows, masks = every_row(levels, d), every_row([True, False], d)
    chances = np.exp(model.log_marginals(rows, masks)).reshape(len(masks), *[n_levels] * d)
    assert chances[0].sum() == pytest.approx(1, abs=1e-5)
    for mask, marginal in zip(masks, chances, strict=True):
        summed = chances[0].sum(axis=tuple(np.flatnonzero(~mask)), keepdims=True)
        np.testing.assert_allclose(marginal, np.broadcast_to(summed, marginal.shape), rtol=1e-4)
    draws = (model.sample(200_000, rng=1) / 3).astype(int)
    counts = np.bincount(np.ravel_multi_index(tuple(draws.T), chances[0].shape), minlength=len(rows))
    assert stats.chisquare(counts, chances[0].ravel() / chances[0].sum() * len(draws)).pvalue > 1e-3


@pytest.mark.parametrize("kind", [HiddenTree, EllipticalMixture])
def test_a_density_is_in_the_datas_units_and_matches_its_samples(kind):
    model = kind(effort=0.05).fit(500 + 40 * correlated(3000, 3) ** 3 / 50, rng=0)
    points = 500 + np.sinh(np.linspace(-12, 12, 20_001))
    density = np.exp(model.log_marginals(points[:, None].repeat(3, axis=1), np.array([[False, True, False]]))[0])
    below = integrate.cumulative_trapezoid(density, points, initial=0)
    assert below[-1] == pytest.approx(1, abs=0.01)
    assert stats.kstest(model.sample(5000, rng=1)[:, 1], lambda x: np.interp(x, points, below)).pvalue > 1e-3


@pytest.mark.parametrize(("bias", "information"), [(0.0, 0.0), (0.4, np.log(2))])
def test_tree_finds_the_bit_that_two_classes_share(bias, information):
    generator = np.random.default_rng(0)
    chances = 0.5 + bias * generator.choice([-1, 1], (6000, 1)) * generator.choice([-1, 1], 36)
    bits = generator.random(chances.shape) < chances
    model = HiddenTree(effort=0.1).fit(bits[:4000], rng=0)
    masks = np.arange(36) < np.array([[12], [18], [24]])
    assert curve(model, bits[:4000], bits[4000:], masks) == pytest.approx(information, abs=0.02)


def test_tree_recovers_a_markov_tree():
    field = fields.preset("tree-shuffled", (6, 6))
    samples = field.sample(12_000)
    model = HiddenTree(effort=0.1).fit(samples[:8000], rng=0)
    estimate = curve(model, samples[:8000], samples[8000:], square_masks((6, 6)))
    assert estimate == pytest.approx(field.curve(cuts.squares((6, 6))), rel=0.04)


def test_tree_refuses_too_many_features():
    with pytest.raises(InputError, match="at most 4,096 features"):
        HiddenTree().fit(np.zeros((10, 65, 65)), rng=0)


@pytest.mark.parametrize("dof", [np.inf, 4.0])
@pytest.mark.parametrize("is_full", [True, False])
def test_component_marginals_match_scipy(is_full, dof):
    generator = np.random.default_rng(0)
    noise, loadings, mean = generator.uniform(0.5, 2, 6), generator.standard_normal((6, 2)), generator.random(6)
    matrix = np.diag(noise) + loadings @ loadings.T
    component = Component(1.0, mean, FullScatter(matrix, 0) if is_full else LowRankScatter(noise, loadings), dof)
    rows, order, lengths = correlated(20, 6), generator.permutation(6), np.array([1, 4, 4, 6])
    for length, logs in zip(lengths, component.log_joint(rows[:, order], order, lengths)[0], strict=True):
        kept = order[:length]
        exact = stats.multivariate_t(mean[kept], matrix[np.ix_(kept, kept)], df=dof).logpdf(rows[:, kept])
        np.testing.assert_allclose(logs, exact, atol=1e-4)
    np.testing.assert_allclose(np.cov(component.scatter.draw(100_000, generator).T), matrix, atol=0.08)


@pytest.mark.parametrize(("name", "n_components"), [("neighbor-strong", 1), ("mixture", 4)])
def test_mixture_recovers_a_field(name, n_components):
    field = fields.preset(name, (12, 12))
    samples = field.sample(20_000)
    model = EllipticalMixture(effort=0.12).fit(samples[:12_000], rng=0)
    assert [each.dof for each in model.components] == [np.inf] * n_components
    estimate = curve(model, samples[:12_000], samples[12_000:], square_masks((12, 12)))
    assert estimate == pytest.approx(field.curve(cuts.squares((12, 12))), rel=0.03, abs=0.02)


def test_mixture_finds_heavy_tails():
    samples = correlated(8000, 30) * np.sqrt(5 / np.random.default_rng(1).chisquare(5, (8000, 1)))
    (component,) = EllipticalMixture(effort=0.12).fit(samples, rng=0).components
    assert component.dof == pytest.approx(5, rel=0.1)


def test_mixture_takes_low_rank_for_more_features_than_rows():
    samples = correlated(400, 600)
    model = EllipticalMixture(effort=0.12).fit(samples[:200], rng=0)
    (component,) = model.components
    assert component.scatter.loadings.shape == (600, 2)
    held_out = model.log_marginals(samples[200:], np.ones((1, 600), bool)).mean()
    # The noise's entropy, two factors each pinned down by 600 features, and four parameters for each feature.
    assert -held_out == pytest.approx(600 * stats.norm.entropy() + np.log(600) + 4 * 600 / 400, rel=0.005)


def test_mixture_bounds_the_entropy_of_levels_even_if_rows_repeat():
    generator = np.random.default_rng(0)
    samples = (generator.integers(40, size=(6000, 2)) * (generator.random((6000, 1)) < 0.5)).astype(np.uint8)
    model = EllipticalMixture(effort=0.12).fit(samples[:4000], rng=0)
    entropy = stats.entropy(np.r_[1601, np.ones(1599)])
    assert entropy - 0.1 < -model.log_marginals(samples[4000:], np.ones((1, 2), bool)).mean() < entropy + 0.5
    assert set(model.sample(1000, rng=0).ravel()) <= set(range(40))


@pytest.mark.parametrize("has_levels", [False, True])
def test_constant_features_share_nothing_in_a_mixture(has_levels):
    samples = np.rint(8 * correlated(1000, 5)) if has_levels else correlated(1000, 5)
    samples[:, :2] = 3
    model = EllipticalMixture(effort=0.05).fit(samples, rng=0)
    assert curve(model, samples, samples + 1, np.array([np.arange(5) < 2])) == pytest.approx(0, abs=1e-6)
    assert (model.sample(10, rng=0)[:, :2] == 3).all()


@pytest.mark.parametrize("kind", [HiddenTree, EllipticalMixture])
@pytest.mark.parametrize("shape", [(3, 1), (4, 3, 3), (30, 8, 8), (400, 2, 2, 3)])
@pytest.mark.parametrize("step", [0, 1])
def test_small_fits_repeat_and_report_all_their_progress(kind, shape, step):
    samples, shares = step * correlated(shape[0], np.prod(shape[1:])).reshape(shape), []
    with reporting_to(lambda description, share: shares.append(share * (description == "Fitting"))):
        first = kind(effort=0.01).fit(samples, rng=3)
    second = kind(effort=0.01).fit(samples, rng=3)
    masks = np.ones((1, samples[0].size), bool)
    assert np.isfinite(logs := first.log_marginals(samples, masks)).all()
    assert np.array_equal(logs, second.log_marginals(samples, masks))
    assert first.sample(2, rng=0).shape == (2, *shape[1:])
    assert sum(shares) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(3))
def test_a_mixture_parts_classes_that_differ_mostly_in_their_couplings(seed):
    samples = fields.preset("mixture", (8, 8)).sample(12_000, rng=seed)
    assert len(EllipticalMixture(effort=1 / 8).fit(samples, rng=seed).components) > 1
