"""Parities and totals, against ranks and enumeration."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

import infocut
from benchmarks.quantum import Code, parity_bits
from infocut import cuts, fields
from infocut.data import as_samples
from infocut.models import ConstrainedSites, Constraints, SharedNetwork


def find(samples):
    return Constraints.find(as_samples(samples))


def fitted(samples):
    return ConstrainedSites(find(samples)).fit(samples)


def with_total(chances, total, n, seed=0):
    generator = np.random.default_rng(seed)
    draws = np.column_stack([generator.choice(len(own), 30 * n, p=own) for own in chances])
    return draws[draws.sum(axis=1) == total][:n]


def noisy_code(n=4000):
    """Two checks that share a faulty bit, one that is exact, and a free bit that is biased."""
    generator = np.random.default_rng(0)
    a, b, c, d = generator.integers(2, size=(4, n))
    return np.column_stack(
        [a ^ (generator.random(n) < 0.08), b, c, d, a ^ b, a ^ c, b ^ c ^ d, generator.random(n) < 0.2]
    )


CONSTRAINED = {
    "noisy code": noisy_code(),
    "bosons": with_total(np.random.default_rng(1).dirichlet([4, 4, 4], 5), 4, 4000),
    "one-hot beside a parity": np.c_[np.eye(4, dtype=int)[np.arange(4000) % 7 % 4], parity_bits(4000, 4)[0]],
    "spins": 2 * with_total([[0.3, 0.7], [0.6, 0.4]] * 3, 3, 4000) - 1,
}


@given(st.integers(1, 14), st.integers(0, 99))
def test_the_marginals_of_any_code_are_its_ranks(n_free, seed):
    code = Code.random(n_free, (16,), seed)
    samples = code.sample(400, seed) ^ np.random.default_rng(seed).integers(2, size=16)
    masks = np.random.default_rng(seed).random((4, 16)) < 0.5
    if find(samples):
        logs = fitted(samples).log_marginals(samples, np.vstack([masks, ~masks, np.ones((1, 16), bool)])).mean(axis=1)
        assert logs[-1] - logs[:4] - logs[4:8] == pytest.approx(code.truth(masks), abs=0.03)
    else:
        assert not code.truth(masks).any()


@pytest.mark.parametrize("name", CONSTRAINED)
def test_marginals_are_sums_of_a_joint_that_fits_and_that_draws_follow(name):
    samples = CONSTRAINED[name]
    model = fitted(samples)
    rows = np.array(list(itertools.product(np.unique(samples), repeat=samples.shape[1])))
    masks = np.vstack([np.ones(rows.shape[1], bool), np.random.default_rng(0).random((6, rows.shape[1])) < 0.6])
    joint, *marginals = model.log_marginals(rows, masks)
    for mask, logs in zip(masks[1:], marginals, strict=True):
        patterns = np.unique(rows * mask, axis=0, return_inverse=True)[1]
        assert np.exp(logs) == pytest.approx(np.bincount(patterns, np.exp(joint))[patterns], abs=1e-3)
    for drawn in (samples, model.sample(4000, rng=1)):
        shares = (drawn[:, None] == rows).all(axis=2).mean(axis=0)
        assert np.abs(shares - np.exp(joint)).sum() < 0.15


@pytest.mark.parametrize("name", CONSTRAINED)
@pytest.mark.parametrize("device", ["cpu", "cpu:0"])
def test_the_networks_hints_do_not_look_ahead(name, device):
    samples = CONSTRAINED[name]
    order = np.random.default_rng(0).permutation(samples.shape[1])
    network = SharedNetwork(effort=0.004, device=device).fit(samples, [order, order[::-1]])
    rows = np.array(list(itertools.product(np.unique(samples), repeat=len(order))))
    assert logsumexp(network.log_conditionals(rows).sum(axis=2), axis=1) == pytest.approx([0, 0], abs=1e-3)


@pytest.mark.parametrize(("length", "noise"), [(300, 0), (32, 0.15), (64, 0.1), (144, 0.03)])
def test_parities_are_found_up_to_the_stated_noise(length, noise):
    found = find(parity_bits(3000, length, noise, seed=5)[0])
    assert found.checks.tolist() == [[1] * length]
    assert found.failures[0] == pytest.approx(noise, abs=0.02)


def test_each_plaquette_of_a_noisy_toric_code_is_found():
    shots = Code.toric(10).sample(2000)
    found = find(shots ^ (np.random.default_rng(1).random(shots.shape) < 0.025))
    assert found.checks.sum(axis=1).tolist() == [4] * 49


@pytest.mark.parametrize(
    "samples",
    [
        np.random.default_rng(0).integers(2, size=(100, 200)),
        np.random.default_rng(0).random((2000, 300)) < 0.002,
        np.random.default_rng(0).normal(size=(500, 5)),
        fields.ising((6, 6)).sample(400),
        np.zeros((50, 4)),
    ],
    ids=["fewer rows than bits", "rare bits", "real values", "neighbours that are alike", "constants"],
)
def test_chance_makes_no_constraint(samples):
    assert find(samples) is None


@pytest.mark.parametrize("code", [Code.toric(8), Code.random(32, (8, 8))], ids=["toric", "random"])
def test_a_scan_reads_a_codes_ranks_and_passes_no_entropy(code):
    family = cuts.squares(code.shape)
    truth = code.truth([cut.mask for cut in family])
    curve = infocut.scan(code.sample(2000), effort="quick")
    assert curve.nats == pytest.approx(truth, rel=0.003)
    assert ((curve.low <= truth) & (truth <= curve.high)).all()
    assert curve.high[0] == pytest.approx(np.log(2))
    exact = code.truth(infocut.networks.mps(64).sides()).max()
    assert np.exp(0.95 * exact) < curve.bonds[0].dimension <= round(np.exp(exact))


def test_a_scan_reads_a_long_noisy_parity():
    bits, truth = parity_bits(10_000, 32, 0.05)
    assert infocut.scan(bits, sizes=[1, 9, 16], effort="quick").nats == pytest.approx(truth, rel=0.05)


def test_the_network_learns_what_lies_beside_a_parity():
    field = fields.markov_tree(39, flip=0.2)
    bits = field.sample(10_000)
    samples = np.c_[bits, bits.sum(axis=1) % 2]
    density = infocut.fit_density(samples, sizes=[20], effort="quick")
    assert density.models[0].name == "shared-network"
    truth = field.mutual_information(np.arange(39) < 20) + np.log(2)
    assert density.curve(sizes=[20]).nats[0] == pytest.approx(truth, rel=0.05)
    assert np.mean(density.sample(500).sum(axis=1) % 2) < 0.05
