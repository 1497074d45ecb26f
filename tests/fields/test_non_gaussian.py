"""Each truth against brute force on a tiny grid."""

import itertools

import numpy as np
import pytest
from scipy import stats

from infocut import InputError, cuts, exact, fields

SHAPE = (2, 3)
MASKS = [np.reshape(bits, SHAPE) for bits in itertools.product([0, 1], repeat=6) if 0 < sum(bits) < 6][::5]
MASKS += [cut.mask for cut in cuts.prefixes(SHAPE)]


def channel(n_states, flip):
    return np.where(np.eye(n_states), 1 - flip, flip / (n_states - 1))


def table_of(weight, n_states, n_sites=6):
    weights = np.array([weight(np.array(x)) for x in itertools.product(range(n_states), repeat=n_sites)], float)
    return (weights / weights.sum()).reshape((n_states,) * n_sites)


def tree(n_states, shuffle):
    field, step = fields.markov_tree(SHAPE, n_states, 0.2, shuffle=shuffle, rng=3), channel(n_states, 0.2)
    return field, table_of(lambda x: step[x[1:], x[field._parents[1:]]].prod(), n_states)


def hidden_chain():
    table = table_of(lambda x: channel(3, 0.1)[x[1:], x[:-1]].prod(), 3)
    for _ in range(6):
        table = np.tensordot(table, channel(3, 0.15), (0, 0))
    return fields.hidden_markov(SHAPE, 3, 0.1, 0.15), table


def is_bars_or_stripes(x):
    image = x.reshape(SHAPE)
    return (image == image[0]).all() or (image.T[0] == image.T).all()


DISCRETE = {
    "tree": lambda: tree(2, False),
    "shuffled tree of 3 states": lambda: tree(3, True),
    "hidden chain": hidden_chain,
    "parity": lambda: (fields.parity(SHAPE), table_of(lambda x: 0.1 if x[[0, 1, 3, 4]].sum() % 2 else 0.9, 2)),
    "bars and stripes": lambda: (fields.bars_and_stripes(SHAPE), table_of(is_bars_or_stripes, 2)),
}


@pytest.mark.parametrize("name", DISCRETE)
def test_truth_and_samples_follow_the_whole_table(name):
    field, table = DISCRETE[name]()
    for mask, nats, stderr in zip(MASKS, *field.curve_with_stderr(cuts.from_masks(MASKS)), strict=True):
        inner_first = table.transpose(np.argsort(mask.ravel() == 0))
        truth = exact.mutual_information(inner_first.reshape(len(table) ** mask.sum(), -1))
        assert nats == pytest.approx(truth, abs=4 * stderr + 1e-12)
        assert stderr <= 0.005 * nats
    counts = np.bincount(np.ravel_multi_index(field.sample(200_000).reshape(-1, 6).T, table.shape), None, table.size)
    possible = table.ravel() > 0
    assert stats.chisquare(counts[possible], 200_000 * table.ravel()[possible]).pvalue > 1e-3


def test_the_mixtures_truth_is_the_mean_log_ratio_of_its_densities():
    parts = [fields.neighbor(SHAPE, -0.35), fields.uniform(SHAPE, 0.3), fields.neighbor(SHAPE, 0.1)]
    means = np.random.default_rng(0).normal(size=(3, 6))
    field = fields.mixture(parts, means.reshape(3, *SHAPE))
    draws = field.sample(100_000).reshape(-1, 6)

    def log_density(sites):
        covariances = (np.linalg.inv(part.precision)[np.ix_(sites, sites)] for part in parts)
        densities = map(stats.multivariate_normal.pdf, [draws[:, sites]] * 3, means[:, sites], covariances)
        return np.log(sum(densities) / 3)

    for mask, nats, stderr in zip(MASKS, *field.curve_with_stderr(cuts.from_masks(MASKS)), strict=True):
        inner = mask.ravel() == 1
        ratios = log_density(inner | True) - log_density(inner) - log_density(~inner)
        assert nats == pytest.approx(ratios.mean(), abs=4 * np.hypot(stderr, stats.sem(ratios)))
        assert stderr <= 0.005 * nats


@pytest.mark.parametrize("n_pieces", [1, 4])
def test_a_map_keeps_the_mi_of_a_fine_histogram(n_pieces):
    field = fields.mapped(fields.neighbor(2, -0.8), n_pieces)
    draws = field.sample(400_000)
    table = np.histogram2d(*stats.rankdata(draws, axis=0).T, bins=64)[0]
    assert field.mutual_information([1, 0]) == pytest.approx(exact.mutual_information(table), abs=0.012)
    assert (stats.spearmanr(draws).statistic > 0.78) == (n_pieces == 1)
    assert stats.normaltest(draws[:1000, 0]).pvalue < 1e-9


@pytest.mark.parametrize("name", fields.PRESETS[6:])
def test_presets_are_seeded_and_take_a_shape(name):
    field = fields.preset(name, (4, 6))
    assert field.sample(9, rng=1).shape == (9, 4, 6)
    assert np.array_equal(field.sample(9, rng=1), fields.preset(name, (4, 6)).sample(9, rng=1))
    assert not np.array_equal(field.sample(9, rng=1), field.sample(9, rng=2))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fields.markov_tree(5, flip=1.5), "chance from 0 to 1"),
        (lambda: fields.markov_tree(5, n_states=1), "at least 2"),
        (lambda: fields.parity((2, 8), block=3), "No block"),
        (lambda: fields.bars_and_stripes(9), "2-D"),
        (lambda: fields.mixture([fields.neighbor(3, 0.1), fields.neighbor(4, 0.1)]), "same grid"),
        (lambda: fields.mixture([fields.neighbor(3, 0.1)], [1, 2]), "broadcast"),
        (lambda: fields.preset("tree", coupling=0.1), "no coupling"),
    ],
)
def test_wrong_input(make, message):
    with pytest.raises(InputError, match=message):
        make()
