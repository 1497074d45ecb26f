"""`lag_graph` on random systems, beside tigramite's PCMCI."""

import importlib.util

import numpy as np
from scipy.stats import false_discovery_control

import infocut
from benchmarks.common import header, row, timed

_SHAPES = (
    np.tanh,
    np.abs,
    lambda x: np.sin(2 * x),
    lambda x: np.minimum(x**2, 9) / 2,
    lambda x: x + 5 * x**2 * np.exp(-(x**2) / 20) / 4,
)


def random_system(rng, is_linear, n_series=10, n_steps=2000, longest_lag=3):
    """Series that remember their last step, with 1.5 links a series between them. Returns them, and every link."""
    while True:
        pairs = [(i, j) for i in range(n_series) for j in range(n_series) if i != j]
        links = {
            (*pairs[place], int(rng.integers(1, longest_lag + 1))): (
                rng.choice([-1, 1]) * rng.uniform(0.05, 0.5),
                (lambda x: x) if is_linear else _SHAPES[rng.integers(len(_SHAPES))],
            )
            for place in rng.choice(len(pairs), 3 * n_series // 2, replace=False)
        }
        memory = rng.uniform(0.2, 0.9, n_series)
        values = rng.normal(size=(n_steps + 200, n_series))
        for t in range(longest_lag, len(values)):
            values[t] += memory * values[t - 1]
            for (i, j, lag), (strength, shape) in links.items():
                values[t, j] += strength * shape(values[t - lag, i])
            if np.abs(values[t]).max() > 100:
                break
        else:
            return values[200:], {*links, *((j, j, 1) for j in range(n_series))}


def _ours(values, lags):
    return {
        (int(source[1:]), int(target[1:]), lag) for source, target, lag in infocut.lag_graph(values, lags=lags).links
    }


def _pcmci(values, lags):
    """With false discoveries held as `lag_graph` holds them: among links between series, and among own ones."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    found = PCMCI(DataFrame(values), ParCorr(), verbosity=0).run_pcmci(tau_min=1, tau_max=lags, pc_alpha=0.05)
    pvalues = found["p_matrix"][:, :, 1:]
    is_own = np.broadcast_to(np.eye(values.shape[1], dtype=bool)[:, :, None], pvalues.shape)
    qvalues = np.empty(pvalues.shape)
    for kind in (is_own, ~is_own):
        qvalues[kind] = false_discovery_control(pvalues[kind])
    return {(i, j, lag + 1) for i, j, lag in np.argwhere(qvalues <= 0.05).tolist()}


def links(n_systems=25, lags=3, first_seed=1000):
    header("Systems", "Method", "False discoveries", "Between series", "True links found between series", "Seconds")
    methods = {"`lag_graph`": _ours} | ({"PCMCI, ParCorr": _pcmci} if importlib.util.find_spec("tigramite") else {})
    for is_linear in (True, False):
        outcomes = {name: [] for name in methods}
        for seed in range(first_seed, first_seed + n_systems):
            values, truth = random_system(np.random.default_rng([seed, is_linear]), is_linear, longest_lag=lags)
            for name, method in methods.items():
                found, seconds = timed(method, values, lags)
                between, real = ({link for link in each if link[0] != link[1]} for each in (found, truth))
                false_shares = (len(each - truth) / max(len(each), 1) for each in (found, between))
                outcomes[name].append([*false_shares, len(between & real) / len(real), seconds])
        for name, own in outcomes.items():
            *shares, seconds = np.mean(own, axis=0)
            row("Linear" if is_linear else "Non-linear", name, *(f"{share:.1%}" for share in shares), f"{seconds:.1f}")
