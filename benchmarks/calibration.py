"""Whether 95% intervals cover the truth, and whether tests keep their level."""

import math

import numpy as np
from joblib import Parallel, delayed
from scipy import integrate, signal, stats

import infocut
from benchmarks.common import header, row


def _gaussian_mi(correlation):
    return -math.log(1 - correlation**2) / 2


def _pair(rng, shape, correlation):
    x, noise = rng.normal(size=(2, *np.atleast_1d(shape)))
    return x, correlation * x + math.sqrt(1 - correlation**2) * noise


def _table(rng, n):
    p = rng.dirichlet(np.ones(20)).reshape(4, 5)
    return *np.divmod(rng.choice(20, n, p=p.ravel()), 5), None, infocut.exact.mutual_information(p)


def _classes(rng, n):
    def surprise(value):
        density = (stats.norm.pdf(value) + stats.norm.pdf(value - 2)) / 2
        return -density * math.log(density)

    label = rng.integers(2, size=n)
    return label, 2 * label + rng.normal(size=n), None, integrate.quad(surprise, -8, 10)[0] - stats.norm.entropy()


def _point_mass(rng, n):
    is_on = rng.random(n) < 0.7
    return *(part * is_on for part in _pair(rng, n, 0.6)), None, stats.entropy([0.3, 0.7]) + 0.7 * _gaussian_mi(0.6)


def _student(rng, n):
    draws = stats.multivariate_t(np.zeros(4), df=3).rvs(n, random_state=rng)
    half, whole = (stats.multivariate_t(np.zeros(d), df=3).entropy() for d in (2, 4))
    return draws[:, :2], draws[:, 2:], None, 2 * half - whole


def _confounded(rng, n, shape):
    z = rng.normal(size=n)
    x, y = _pair(rng, n, 0.5)
    return x + shape(z), y + z, z, _gaussian_mi(0.5)


def _folded(rng, n):
    x, y = _pair(rng, n, 0.7)
    return np.abs(x + 5) ** 0.5 * rng.choice([-1, 1], n), y, None, _gaussian_mi(0.7)


# Each gives x, y, what is given, and the true MI.
KNOWN = {
    "independent": lambda rng, n: (rng.normal(size=n), rng.exponential(size=n), None, 0.0),
    "correlation 0.8": lambda rng, n: (*_pair(rng, n, 0.8), None, _gaussian_mi(0.8)),
    "log-normal, correlation 0.95": lambda rng, n: (*np.exp(_pair(rng, n, 0.95)), None, _gaussian_mi(0.95)),
    "two branches": _folded,
    "4x5 table": _table,
    "class and value": _classes,
    "shared point mass": _point_mass,
    "5 + 5 normal": lambda rng, n: (*_pair(rng, (n, 5), 0.5), None, 5 * _gaussian_mi(0.5)),
    "2 + 2 Student-t": _student,
    "given, linear": lambda rng, n: _confounded(rng, n, lambda z: z),
    "given, curved": lambda rng, n: _confounded(rng, n, np.square),
}


def _error_and_stderr(name, seed):
    x, y, given, truth = KNOWN[name](np.random.default_rng(seed), (500, 1000, 3000)[seed % 3])
    estimate = infocut.mutual_information(x, y, given=given, rng=seed)
    return estimate.nats - truth, estimate.stderr


def coverage(n_draws=102):
    header("Distribution", "Mean error", "Mean standard error", "Coverage")
    covered = []
    for name in KNOWN:
        errors, stderrs = np.transpose(Parallel(-1)(delayed(_error_and_stderr)(name, s) for s in range(n_draws)))
        covered.append(np.mean(np.abs(errors) < 1.96 * stderrs))
        row(name, f"{errors.mean():+.3f}", f"{stderrs.mean():.3f}", f"{covered[-1]:.0%}")
    row(f"All {n_draws * len(KNOWN):,} draws", "", "", f"{np.mean(covered):.1%}")


def _null(name, rng, n=300):
    z, w, a, b = rng.normal(size=(4, n))
    series = signal.lfilter([1], [1, -0.95], rng.normal(size=(2, 3 * n)))
    return {
        "continuous": ((a, np.exp(b)), {}),
        "discrete": ((a.round(), b.round()), {}),
        "class and value": ((a > 0, b), {}),
        "given a class": ((z.round() + a, z.round() + b), {"given": z.round()}),
        "given a value": ((z + 0.5 * a, z + 0.5 * b), {"given": z}),
        "given a value, curved": ((z**2 + 0.5 * a, np.cos(2 * z) + 0.5 * b), {"given": z}),
        "classes given a value": ((z + a > 0, z + b > 0), {"given": z}),
        "given two values": ((z + w + a, z + w + b), {"given": np.c_[z, w]}),
        "series, shift": (series, {"method": "shift"}),
        "series, block": (series, {"method": "block"}),
    }.get(name)


NULLS = (
    *("continuous", "discrete", "class and value", "given a class", "given a value", "given a value, curved"),
    *("classes given a value", "given two values", "series, shift", "series, block"),
)


def _rejects(name, seed):
    variables, options = _null(name, np.random.default_rng([seed, NULLS.index(name)]))
    return infocut.independence_test(*variables, **options, n_resamples=39, rng=seed).pvalue <= 0.05


def level(n_draws=200):
    header("True null", "Rejected at 5%")
    rates = []
    for name in NULLS:
        rates.append(np.mean(Parallel(-1)(delayed(_rejects)(name, seed) for seed in range(n_draws))))
        row(name, f"{rates[-1]:.1%}")
    row(f"All {n_draws * len(NULLS):,} draws", f"{np.mean(rates):.1%}")
