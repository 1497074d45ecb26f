"""Rows that are not independent: time series, conditions and groups."""

import importlib.util

import numpy as np
from joblib import Parallel, delayed
from scipy import signal

import infocut
from benchmarks.common import header, row
from infocut.data import observe
from infocut.measures._auto import Auto
from infocut.measures._independence import _compare
from infocut.selection import MISelector, select_features

# a, b, c and L of x(t) = a x(t-1) + e(t), y(t) = b y(t-1) + c x(t-L) + n(t), and the exact transfer entropy.
_LINEAR = ((0, 0.5, 1, 1, 0.346574), (0.5, 0.5, 0.5, 1, 0.134832), (0.8, 0.8, 0.5, 3, 0.198895))


def _linear(rng, a, b, c, lag, n):
    x = signal.lfilter([1], [1, -a], rng.normal(size=n + 300))
    y = signal.lfilter([1], [1, -b], rng.normal(size=n + 300) + c * np.roll(x, lag))
    return x[300:], y[300:]


def _logistic(rng, coupling, lag, n=1000):
    x, y = rng.random((2, n + 100))
    for t in range(lag, n + 100):
        mixed = (1 - coupling) * y[t - 1] + coupling * x[t - lag]
        x[t], y[t] = 4 * x[t - 1] * (1 - x[t - 1]), 4 * mixed * (1 - mixed)
    return x[100:], y[100:]


def transfer():
    header("Series", "Exact", "Mean estimate", "Right lag, of 10", "Found, of 10", "Found backwards, of 10")
    cases = [(f"Linear, {p[:4]}", p[3], p[4], lambda rng, p=p: _linear(rng, *p[:4], 5000)) for p in _LINEAR]
    for coupling, lag in ((0.05, 1), (0.2, 2), (0.3, 4)):
        for noise in (0, 0.05):

            def draw(rng, coupling=coupling, lag=lag, noise=noise):
                return _logistic(rng, coupling, lag) + noise * rng.normal(size=(2, 1000))

            cases.append((f"Logistic, coupling {coupling}, lag {lag}, noise {noise}", lag, None, draw))
    for name, lag, exact, draw in cases:
        pairs = [draw(np.random.default_rng(seed)) for seed in range(10)]
        flows = [infocut.transfer_entropy(x, y, lags=5) for x, y in pairs]
        backwards = [infocut.transfer_entropy(y, x, lags=5) for x, y in pairs]
        found = [sum(flow.pvalues.min() <= 0.05 for flow in each) for each in (flows, backwards)]
        mean = np.mean([flow.nats[lag - 1] for flow in flows])
        row(name, f"{exact:.4f}" if exact else "", f"{mean:.4f}", sum(flow.best_lag == lag for flow in flows), *found)


def _confounded(n_given, shape, noise):
    def draw(rng, effect):
        z, (a, b) = rng.normal(size=(200, n_given)), rng.normal(size=(2, 200))
        common = shape(z, rng.uniform(0.5, 1.5, n_given))
        return common + noise(z) * a, common + noise(z) * (b + 0.25 * effect * a), {"given": z}

    return draw


def _codes(rng, effect):
    z, (a, b) = rng.integers(30, size=300), rng.normal(size=(2, 300))
    level = 2 * rng.normal(size=30)[z]
    return level + a, level + b + 0.25 * effect * a, {"given": z}


def _grouped(between, within, own_noise=1):
    def draw(rng, effect):
        groups = np.repeat(np.arange(40), 50)
        (u, v), (a, b) = rng.normal(size=(2, 40))[:, groups], rng.normal(size=(2, 2000))
        return u + own_noise * a, v + b + effect * (between * u + within * a), {"groups": groups}

    return draw


def _series(rng, effect):
    return *_linear(rng, 0.95, 0.95, 0.06 * effect, 2, 500), {"lags": 5}


def _series_given_past(rng, effect):
    x, y = _linear(rng, 0.95, 0.95, 0.06 * effect, 1, 501)
    return x[:-1], y[1:], {"given": y[:-1]}


_SHAPES = {
    "linear": (lambda z, w: z @ w, lambda z: 0.5),
    "curved": (lambda z, w: np.cos(1.5 * z) @ w + np.abs(z[:, 0]), lambda z: 0.5),
    "saturating, with uneven noise": (lambda z, w: 2 * np.tanh(z @ w / 2), lambda z: np.exp(0.3 * z[:, 0])),
}
SETTINGS = {
    "AR(0.95), 500 steps, five lags": _series,
    "AR(0.95), given the target's past": _series_given_past,
    **{f"{n} conditions, {name}": _confounded(n, *shape) for n in (2, 5) for name, shape in _SHAPES.items()},
    "30 groups as whole numbers": _codes,
    "40 groups of 50, effect between groups": _grouped(0.5, 0),
    "40 groups of 50, effect within groups": _grouped(0, 0.1),
    "40 groups of 50, x constant in each": _grouped(0.5, 0, own_noise=0),
}


def _ours(x, y, options, seed):
    """The p-value alone: the estimate beside it would take most of the time."""
    if "lags" in options:
        return infocut.transfer_entropy(x, y, **options, estimator="gaussian", n_resamples=199, rng=seed).pvalues.min()
    observed = observe(x, y=y, **options)
    return _compare(observed, Auto(), "permutation", None, 199, seed, 1, description=None)[0]


def _tigramite(x, y, options, seed):
    from tigramite.independence_tests.cmiknn import CMIknn

    test = CMIknn(sig_samples=39, workers=1, seed=seed)
    if "lags" in options:
        # At the true lag alone, which spares it the search.
        x, y, options = x[:-2], y[2:], {"given": y[1:-1]}
    return test.run_test_raw(x[:, None], y[:, None], options["given"].reshape(len(x), -1) * 1.0)[1]


def _rejects(test, name, effect, seed):
    return test(*SETTINGS[name](np.random.default_rng([seed, list(SETTINGS).index(name)]), effect), seed) <= 0.05


def _rate(test, name, effect, n_trials):
    return f"{np.mean(Parallel(-1)(delayed(_rejects)(test, name, effect, seed) for seed in range(n_trials))):.1%}"


def level(n_trials=400, n_peer_trials=50):
    header("Setting", "False alarms", "Power", "CMIknn: false alarms", "CMIknn: power")
    for name in SETTINGS:
        applies = importlib.util.find_spec("tigramite") and not name.startswith("40 groups")
        peer = [_rate(_tigramite, name, effect, n_peer_trials) if applies else "" for effect in (0, 1)]
        row(name, _rate(_ours, name, 0, n_trials), _rate(_ours, name, 1, n_trials // 4), *peer)


def grouped_selection(n_tables=10):
    """40 groups of 50 rows: 30 columns of noise with a level for each group, and 3 that matter."""
    header("Target", "Selector", "`groups=`", "Noise kept, mean", "Noise kept, most", "Real kept, of 3")
    for kind in ("number", "class"):
        kept = {}
        for seed in range(n_tables):
            rng, groups = np.random.default_rng(seed), np.repeat(np.arange(40), 50)
            levels, rows = rng.normal(size=(40, 32))[groups], rng.normal(size=(2000, 33))
            noise = levels[:, :30] + rows[:, :30] * np.tile([0, 0.5], 15)
            real = np.c_[rows[:, 30:32], levels[:, 30]]
            y = real @ [0.7, 0.7, 1.2] + levels[:, 31] + rows[:, 32]
            X, y = np.c_[real, noise], y if kind == "number" else y > 0
            for told in (None, groups):
                by_test = MISelector("auto").fit(X, y, groups=told).get_support(indices=True)
                for name, columns in (
                    ("`MISelector`", by_test),
                    ("`select_features`", select_features(X, y, groups=told).columns),
                ):
                    kept.setdefault((name, told is not None), []).append([(columns >= 3).sum(), (columns < 3).sum()])
        for (name, is_told), counts in sorted(kept.items()):
            noise, real = np.transpose(counts)
            row(kind, name, "yes" if is_told else "no", f"{noise.mean():.1f}", noise.max(), f"{real.mean():.1f}")
