"""The best model is tested against the data, and its limits and its reliability follow from that."""

import numpy as np
import pytest
from scipy.signal import lfilter

import infocut
from benchmarks.quantum import Code, cluster_state, parity_bits
from infocut import fields


def holds(curve, truth):
    return ((curve.low <= truth) & (truth <= curve.high)).all()


def test_a_model_of_the_wrong_family_is_not_trusted():
    curve = infocut.scan(fields.parity((6, 6)).stream(5000), models="hidden-tree", effort="quick")
    is_wrong = curve.nats < curve.exact_nats - 0.3
    assert is_wrong.any()
    assert not curve.reliable[is_wrong].any()
    assert "misfit" in {note.kind for note in curve.notes}


def test_a_model_of_the_right_family_keeps_narrow_limits():
    curve = infocut.scan(fields.markov_tree((6, 6)).stream(20_000), models="hidden-tree", effort="quick")
    assert curve.reliable.all()
    assert holds(curve, curve.exact_nats)
    assert np.median((curve.high - curve.low) / curve.nats) < 0.12


@pytest.mark.long
def test_a_centre_from_another_image_shares_nothing(shared_data):
    own, other = np.split(np.load(shared_data / "mnist.npz")["images"][:6000, 8:20, 8:20].copy(), 2)
    own[:, 3:9, 3:9] = other[:, 3:9, 3:9]
    curve = infocut.scan(own, sizes=[3, 6, 9], effort="quick")
    assert curve.low[1] < 0 < curve.high[1] < 1 < curve.low[2]
    assert curve.reliable[1]


def test_a_few_hundred_shots_are_trusted_within_wide_limits():
    curve = infocut.scan(fields.ising((8, 8)).stream(500), "rows", sizes=[4], effort="quick")
    assert curve.reliable.all()
    assert holds(curve, curve.exact_nats)


def test_finding_nothing_in_few_samples_leaves_room_for_what_could_hide():
    bits, truth = parity_bits(300, 64, noise=0.25)
    curve = infocut.scan(bits, sizes=[32], effort="quick")
    assert curve.law.name == "none"
    assert holds(curve, truth)
    assert not infocut.scan(bits, sizes=[32], estimator="chain").reliable.any()


@pytest.mark.parametrize("n_samples", [60, 3000])
def test_no_limit_passes_the_entropy_of_a_side(n_samples):
    curve = infocut.scan(fields.ising((4, 4), 2.0).sample(n_samples), "prefixes", sizes=[1, 8], effort="quick")
    assert curve.high[0] <= np.log(2) + 1e-8
    assert holds(curve, np.log(2))


def test_samples_that_hardly_vary_share_nothing():
    rows = np.zeros((1000, 5), int)
    rows[-10:, -1] = 1
    assert infocut.scan(rows).nats == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("state", "basis"),
    [(cluster_state(8), "x"), (cluster_state(8), "xzxzxzxz"), (np.eye(256)[[0, -1]].sum(axis=0), "z")],
)
def test_a_state_that_fills_its_bond_is_asked_for_no_more(state, basis):
    assert infocut.scan(fields.shots(state, basis).sample(3000), effort="quick").bonds[0].dimension <= 2


def walkers(n_walkers, n_steps, shape, seed=0):
    steps = np.random.default_rng(seed).normal(size=(n_steps + 100, n_walkers, *shape))
    return lfilter([1], [1, -0.95], steps, axis=0)[100:].reshape(-1, *shape)


@pytest.mark.parametrize(
    ("n_walkers", "n_steps", "coding"), [(32, 250, np.asarray), (5, 2000, np.exp), (100, 100, np.sign)]
)
def test_walkers_that_take_turns_are_no_dependence(n_walkers, n_steps, coding):
    curve = infocut.scan(coding(walkers(n_walkers, n_steps, (6, 6))), effort="quick")
    assert curve.autocorrelation.stride == n_walkers
    assert curve.law.name == "none"
    assert (curve.low < 0.05).all()


def test_two_wild_rows_make_no_stride():
    rows = np.random.default_rng(0).normal(size=(3000, 5, 5))
    rows[[100, 140]] = 50 * rows[100]
    assert infocut.scan(rows, estimator="gaussian").autocorrelation is None


def test_a_comparison_without_a_reliable_cut_says_so(capsys):
    options = {"models": "hidden-tree", "effort": "quick"}
    infocut.report.print_result(infocut.compare({"code": Code.toric(6).sample(2000)}, "rows", **options))
    assert "No cut is reliable" in " ".join(capsys.readouterr().out.split())
