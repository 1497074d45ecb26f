import math

import numpy as np
import pytest
from scipy import signal

import infocut
from infocut import InputError, transfer_entropy


@pytest.fixture
def rng():
    return np.random.default_rng(4)


def driven(rng, a, b, c, lag, n):
    x = signal.lfilter([1], [1, -a], rng.normal(size=n + 100))
    return x[100:], signal.lfilter([1], [1, -b], rng.normal(size=n + 100) + c * np.roll(x, lag))[100:]


@pytest.mark.parametrize(
    ("settings", "truth"), [((0, 0.5, 1, 1), 0.346574), ((0.5, 0.5, 0.5, 1), 0.134832), ((0.8, 0.8, 0.5, 3), 0.198895)]
)
def test_exact_values_and_direction(rng, settings, truth):
    x, y = driven(rng, *settings, 2000)
    lag = settings[3]
    flow = transfer_entropy(x, y, lags=5, n_resamples=99)
    assert (flow.best_lag, flow.pvalues[lag - 1], flow.lags.tolist()) == (lag, 0.01, [1, 2, 3, 4, 5])
    assert abs(flow.nats[lag - 1] - truth) < 3 * flow.stderr[lag - 1] < 0.06
    assert transfer_entropy(y, x, lags=[lag], estimator="gaussian", n_resamples=99).pvalues[0] > 0.01


def test_coupled_logistic_maps(rng):
    x, y = rng.random((2, 500))
    for t in range(2, 500):
        mixed = 0.8 * y[t - 1] + 0.2 * x[t - 2]
        x[t], y[t] = 4 * x[t - 1] * (1 - x[t - 1]), 4 * mixed * (1 - mixed)
    forward, backward = transfer_entropy(x[9:], y[9:], lags=3), transfer_entropy(y[9:], x[9:], lags=3)
    assert (forward.best_lag, forward.pvalues[1] < 0.01, backward.pvalues.min(), backward.nats.max()) == (2, True, 1, 0)


def test_labels_that_act_only_with_the_past(rng):
    x = rng.integers(2, size=600)
    y = np.cumsum(np.roll(x, 2)) % 2
    flow = transfer_entropy(np.array(["down", "up"])[x], y, lags=3)
    assert flow.nats == pytest.approx([0, math.log(2), 0], abs=0.02)
    assert (flow.pvalues < 0.01).tolist() == [False, True, False]


def test_a_common_cause_that_is_given(rng):
    z, a, b = rng.normal(size=(3, 600))
    x, y, options = np.roll(z, 1) + a, np.roll(z, 3) + b, {"lags": 2, "estimator": "gaussian"}
    assert transfer_entropy(x, y, **options).pvalues[1] < 0.01 < transfer_entropy(x, y, given=z, **options).pvalues[1]


def test_too_short_a_history_is_noted(rng):
    y = signal.lfilter([1], [1, 0, -0.9], rng.normal(size=600))
    echo = np.roll(y, 1) + 2 * rng.normal(size=600)
    short, enough = (transfer_entropy(echo, y, history=each, estimator="gaussian") for each in (1, 2))
    assert (short.pvalues[0] < 0.01, "short-history" in [note.kind for note in short.notes]) == (True, True)
    assert enough.pvalues[0] > 0.01


def test_gaps_and_groups_keep_the_steps_in_line(rng, tmp_path):
    x = rng.normal(size=(3, 200))
    y = np.roll(x, 2, axis=1) + 0.5 * rng.normal(size=x.shape)
    x[0, 50] = np.nan
    # The three series are interleaved, as in a table sorted by time.
    flow = transfer_entropy(x.T.ravel(), y.T.ravel(), lags=2, groups=np.tile(list("abc"), 200), estimator="gaussian")
    assert (flow.best_lag, flow.n_samples) == (2, 3 * 198 - 2)
    assert flow.nats[1] == pytest.approx(math.log(5) / 2, abs=0.1)
    flow.save(tmp_path / "flow.json")
    assert infocut.load(tmp_path / "flow.json") == flow
    assert flow.to_frame()["nats"].to_list() == flow.plot().containers[0][0].get_ydata().tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lags": 0}, "lags"),
        ({"lags": [0, 1]}, "A lag"),
        ({"lags": 1.5}, "whole number"),
        ({"lags": 10**9}, "1,000 lags"),
        ({"lags": 90}, "needs 120"),
        ({"history": 0}, "history"),
        ({"method": "permutation"}, "'block' or 'shift'"),
        ({"given": np.zeros(7)}, "must match"),
    ],
)
def test_wrong_input(rng, options, message):
    with pytest.raises(InputError, match=message):
        transfer_entropy(*rng.normal(size=(2, 100)), **options)
