"""The shared network against enumeration, PyTorch's gradients and known entropies."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from scipy import stats

from infocut import fields
from infocut.models import SharedNetwork
from infocut.models._shared_network import engines
from infocut.models._shared_network.arrays import Weights
from infocut.models._shared_network.bins import _informative_bins
from infocut.models._shared_network.kernels import count_below
from infocut.numerics.adam import Adam


def draw(shape, n_levels, n=300):
    """Rows whose features share a factor. Without levels they are continuous."""
    generator = np.random.default_rng(0)
    values = generator.normal(size=(n, *shape)) + generator.normal(size=(n, *[1] * len(shape)))
    return np.clip((values + 2) * n_levels / 4, 0, n_levels - 1).astype(int) if n_levels else 3 * values + 10


def mixed_table(n=600):
    """A bit, a label, a count, a skewed value with an atom, a constant, and a value in other units."""
    values = draw((6,), 0, n) / 3 - 3
    columns = (
        values[:, 0] > 0,
        values[:, 1].round() % 4,
        (12 * values[:, 2]).round(),
        np.expm1(values[:, 3]).clip(min=0),
    )
    return np.column_stack([*columns, np.full(n, 7.0), 1e-9 * values[:, 5]])


def nll(network, samples):
    return -network.log_conditionals(samples).sum(axis=2).mean()


def fit(samples, labels=None, effort=1e-4):
    order = np.random.default_rng(1).permutation(samples[0].size)
    orders = [order, order[::-1]]
    return SharedNetwork(effort=effort, labels=labels).fit(samples, orders, rng=0), orders


@pytest.mark.parametrize(
    ("shape", "n_levels", "labels"),
    [((3, 3), 2, None), ((2, 2), 5, None), ((2,), 20, None), ((2,), 100, None), ((1, 2, 3), 4, False)],
)
def test_probabilities_sum_to_one(shape, n_levels, labels):
    samples = draw(shape, n_levels)
    network, _ = fit(samples, labels)
    grids = np.array(list(itertools.product(range(n_levels), repeat=samples[0].size))).reshape(-1, *shape)
    for logs in network.log_conditionals(grids):
        assert np.exp(logs.sum(axis=1)).sum() == pytest.approx(1, abs=1e-4)


def test_density_integrates_to_one_in_the_units_of_the_data():
    network, orders = fit(draw((2,), 0, n=1000))
    # The tails reach far, and the density has a step at each level.
    edges = 10 + 5 * np.sinh(np.linspace(-9, 9, 40_001))
    for k, (first, second) in enumerate(orders):
        for feature, given in ((first, 0), (second, 3), (second, 40)):
            points = np.full((len(edges) - 1, 2), float(given))
            points[:, feature] = (edges[1:] + edges[:-1]) / 2
            density = np.exp(network.log_conditionals(points)[k, :, feature])
            assert density @ np.diff(edges) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("shape", "n_levels"), [((6, 6), 2), ((40,), 5), ((4, 4, 3), 256), ((2, 3, 5), 0)])
def test_later_features_change_no_earlier_conditional(shape, n_levels):
    samples = draw(shape, n_levels)
    network, orders = fit(samples)
    rows = samples[:8].reshape(8, -1)
    for k, order in enumerate(orders):
        logs = network.log_conditionals(samples[:8])[k]
        for place in range(0, len(order) - 1, 3):
            changed = rows.copy()
            changed[:, order[place]] = samples[8:16].reshape(8, -1)[:, order[place]]
            is_same = (network.log_conditionals(changed.reshape(8, *shape))[k] == logs).all(axis=0)
            assert is_same[order[:place]].all()
            assert not is_same[order[-1]]


KINDS = {
    "bits": draw((5, 5), 2),
    "labels": draw((5, 5), 5),
    "colours": draw((3, 3, 3), 100),
    "values": draw((5, 5), 0),
    "table": mixed_table(),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("most_weights", [5000, 10**7], ids=["blocks", "features"])
def test_the_kernels_equal_pytorch(kind, most_weights, monkeypatch):
    monkeypatch.setattr("infocut.models._shared_network.architecture._MOST_OWN_WEIGHTS", most_weights)
    monkeypatch.setattr("infocut.models._shared_network.wiring._FAR_SHARE", 1)
    fitted, _ = fit(KINDS[kind])
    network = fitted._fitted.network
    batch = network.readers[0].batch(network.coding.codes(KINDS[kind][:37]))
    # Some features are not visited, as on a large grid.
    visits = np.arange(2, len(network.unrest))[np.arange(len(network.unrest) - 2) % 3 != 1]
    results = []
    for device in ("cpu", "cpu:0"):
        # A tensor that is made without naming the device is then on another one, and fails as it would on a GPU.
        with engines.running_on(device) as (engine, _), torch.device("meta"):
            loaded = engine.load(batch)
            layout, weights, gradient = map(
                engine.load, (network.layouts[0], fitted._fitted.weights[0], network.zeros())
            )
            engine.add_gradient(loaded, layout, weights, gradient, visits)
            results.append((engine.score(loaded, layout, weights), Weights(*map(engine.unload, gradient))))
    (ours, slopes), (oracle, true_slopes) = results
    assert abs(ours - oracle).max() < 1e-4
    for name, slope, true_slope in zip(Weights._fields, slopes, true_slopes, strict=True):
        assert abs(slope - true_slope).max() < 1e-4 * abs(true_slope).max(), name


def test_a_step_of_the_kernels_equals_pytorchs():
    generator = np.random.default_rng(0)
    start = generator.random((4, 5, 3, 7), np.float32)
    rates, factors = generator.random((2, 3), np.float32)
    results = []
    for device in ("cpu", "cpu:0"):
        with engines.running_on(device) as (engine, _), torch.device("meta"):
            state = engine.load(Adam(*start.copy()))
            slopes = engine.descend(state, np.array([1, 4]), rates, factors, 0.3, 1e-3)
            results.append(np.r_[slopes, np.ravel(list(map(engine.unload, state)))])
    assert results[0] == pytest.approx(results[1], abs=1e-5)
    assert results[0][:3] == pytest.approx((start[0] * start[1])[[1, 4]].sum(axis=(0, 2)), rel=1e-5)


@pytest.mark.parametrize("n_thresholds", [0, 1, 2, 7, 255, 2047])
def test_codes_equal_numpys_search(n_thresholds):
    generator = np.random.default_rng(n_thresholds)
    thresholds = np.sort(generator.normal(size=n_thresholds).round(2))
    values = 2 * generator.normal(size=700).round(2)
    assert (count_below(thresholds, values) == thresholds.searchsorted(values)).all()


def test_a_mixed_table_sums_and_integrates_to_one():
    table = mixed_table()[:, [0, 1, 4, 3]]
    network, _ = fit(table)
    # The last column has an atom at 0, and a density above it that ends in a tail.
    edges = np.r_[0, np.geomspace(1e-3, 1e4, 8000)]
    values, widths = np.r_[0, (edges[1:] + edges[:-1]) / 2], np.r_[1, np.diff(edges)]
    rows = np.array(list(itertools.product([0, 1], range(4), [7], values)))
    for logs in network.log_conditionals(rows):
        assert np.exp(logs.sum(axis=1)).reshape(8, -1).sum(axis=0) @ widths == pytest.approx(1, abs=0.01)


def test_a_label_that_was_never_seen_is_very_unlikely():
    network, _ = fit(2 * draw((4,), 5))
    seen, unseen = network.log_conditionals(np.array([[4, 4, 4, 4], [4, 5, 4, 4]]))[0].sum(axis=1)
    assert unseen == pytest.approx(seen + np.log(1e-5), abs=1e-3)


def test_bins_end_where_the_dependence_steps():
    generator = np.random.default_rng(0)
    edges = np.array([0, 3, 40, 41, 150, 190, 200, 256])
    bands = fields.markov_tree(2, 7, 0.3).sample(100_000)
    codes, partners = generator.integers(edges[bands], edges[bands + 1]).T
    assert (_informative_bins(codes, [partners], 256, 19) == np.repeat(range(7), np.diff(edges))).all()


@pytest.mark.parametrize("is_real", [False, True])
def test_spikes_steps_and_modes_cost_little(is_real):
    """Each state of a tree is spread evenly over a band of its own, so the entropy is the tree's plus the bands'."""
    generator = np.random.default_rng(1)
    lows, widths = np.array([200, 0, 90, 30]), np.array([50, 1, 2, 25])
    states = fields.markov_tree((4, 4), 4, 0.2).sample(12_000)
    offsets = widths[states] * generator.random(states.shape)
    samples = lows[states] + (offsets if is_real else offsets.astype(int))
    entropy = np.log(4) + 15 * stats.entropy([0.8, *[0.2 / 3] * 3]) + np.log(widths[states[9000:]]).mean() * 16
    network = SharedNetwork(effort=0.06).fit(samples[:9000], [np.arange(16)], rng=0)
    assert nll(network, samples[9000:]) == pytest.approx(entropy, abs=16 * 0.1)


def test_neighbours_come_from_the_data_where_the_grid_does_not_help():
    """Each of 20 features far from its parent is a function of it that no line shows."""
    generator = np.random.default_rng(0)
    parents = generator.normal(size=(3000, 20))
    children = parents**2 + 0.1 * generator.normal(size=parents.shape)
    samples = np.hstack([parents, generator.normal(size=(3000, 30)), children])
    network = SharedNetwork(effort=1e-4).fit(samples, [np.arange(70)], rng=0)
    assert network._fitted.network.layouts[0].sources[50:, 1].tolist() == list(range(20))


def test_an_image_keeps_its_grid():
    samples = fields.neighbor((20, 20), -0.24).sample(3000)
    network = SharedNetwork(effort=1e-4).fit(samples, [np.arange(400)], rng=0)
    assert set(network._fitted.network.layouts[0].sources[210, 1:5]) == {209, 190, 189, 191}


def test_many_features_in_their_own_units_share_a_standardised_scale(monkeypatch):
    monkeypatch.setattr("infocut.models._shared_network.coding.MOST_SCALES", 4)
    units = 10.0 ** np.arange(-3, 3)
    samples = (np.random.default_rng(0).normal(size=(3000, 6)) + 50) * units
    network = SharedNetwork(effort=0.02).fit(samples[:2000], [np.arange(6)], rng=0)
    assert len(network._fitted.network.coding.scales) == 1
    assert nll(network, samples[2000:]) == pytest.approx(stats.norm(0, units).entropy().sum(), abs=0.2)


def test_a_copy_far_beyond_the_patch_is_learnt():
    bits = np.random.default_rng(0).integers(2, size=(5000, 40))
    bits[:, -1] = bits[:, 0]
    order = np.arange(40)
    network = SharedNetwork(effort=0.05).fit(bits[:4000], [order], rng=0)
    assert -network.log_conditionals(bits[4000:])[0].sum(axis=1).mean() == pytest.approx(39 * np.log(2), abs=0.3)


def test_few_rows_of_noise_are_not_learnt_by_heart():
    bits = np.random.default_rng(0).integers(2, size=(1500, 6, 6))
    order = np.arange(36)
    network = SharedNetwork().fit(bits[:500], [order], rng=0)
    assert -network.log_conditionals(bits[500:])[0].sum(axis=1).mean() == pytest.approx(36 * np.log(2), abs=0.3)


def test_threads_do_not_change_the_result(monkeypatch):
    samples = draw((4, 4), 100)
    network, _ = fit(samples)
    monkeypatch.setattr(engines, "ThreadPoolExecutor", lambda _: ThreadPoolExecutor(1))
    assert (fit(samples)[0].log_conditionals(samples) == network.log_conditionals(samples)).all()


def test_pairs_of_given_features_leave_a_distribution_that_draws_and_pytorch_follow():
    model = SharedNetwork(effort=0.05).fit(draw((6,), 2, 2000), [[0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 5, 4]])
    every = np.array(list(itertools.product([0, 1], repeat=6)))
    logs = model.log_conditionals(every)
    assert np.exp(logs.sum(axis=2)).sum(axis=1) == pytest.approx(1, abs=1e-4)
    counts = np.bincount(model.sample(40_000).astype(int) @ 2 ** np.arange(6)[::-1], minlength=64)
    assert counts / 40_000 == pytest.approx(np.exp(logs[0].sum(axis=1)), abs=0.006)
    model.device = "cpu:0"
    assert model.log_conditionals(every) == pytest.approx(logs, abs=1e-4)
