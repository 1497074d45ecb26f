"""The Gaussian estimator: accuracy, honesty of its errors, speed and memory."""

import time
from functools import partial

import numpy as np

import infocut
from benchmarks.common import IMAGE_SETS, curve_error, header, images, peak_megabytes, row, timed
from infocut import cuts, fields
from infocut.fields._paper import PAPER_COUPLINGS

_scan = partial(infocut.scan, estimator="gaussian")


def accuracy(n_seeds=20):
    header("Field", "Curve error, seeds 0-4", f"Curve error, {n_seeds} seeds", "Uncorrected", "95% coverage", "Laws")
    covered = []
    for name in PAPER_COUPLINGS:
        field = fields.preset(name)
        curves = [_scan(field.stream(70_000, rng=seed)) for seed in range(n_seeds)]
        truth = curves[0].exact_nats
        errors = [curve_error(curve.nats, truth) for curve in curves]
        raw = np.mean([curve_error(curve.details["uncorrected_nats"], truth) for curve in curves])
        covered.append(np.mean([np.abs(curve.nats - truth) < 1.96 * curve.stderr for curve in curves]))
        laws = ", ".join(sorted({curve.law.name for curve in curves}))
        row(name, f"{np.mean(errors[:5]):.2%}", f"{np.mean(errors):.2%}", f"{raw:.0%}", f"{covered[-1]:.1%}", laws)
    noise = [_scan(fields.neighbor((28, 28), 0).stream(70_000, rng=seed)) for seed in range(n_seeds)]
    noise_covered = np.mean([np.abs(curve.nats) < 1.96 * curve.stderr for curve in noise])
    row("independent noise", "", "", "", f"{noise_covered:.1%}", ", ".join({curve.law.name for curve in noise}))
    print(f"\nCoverage over the six fields: {np.mean(covered):.1%}")


def _numpy_scan(data):
    covariance = np.cov(data.reshape(len(data), -1), rowvar=False)
    for cut in cuts.squares(data.shape[1:]):
        inner = cut.mask.ravel()
        for block in (covariance[np.ix_(inner, inner)], covariance[np.ix_(~inner, ~inner)], covariance):
            np.linalg.slogdet(block)


def speed(n_runs=9):
    header("Data", "NumPy (s)", "`scan` (s)", "Ratio of medians", "Ratio of best times")
    mnist = images("MNIST").to_array()
    for name, data in {
        "MNIST as stored (uint8)": mnist,
        "MNIST as float32": (mnist / 255).astype(np.float32),
        "CIFAR-10 as stored (uint8)": images("CIFAR-10").to_array(),
    }.items():
        seconds = np.empty((n_runs, 2))
        for run, side in np.ndindex(seconds.shape):
            # NumPy's and SciPy's BLAS threads each spin for a moment after their last call.
            time.sleep(0.3)
            seconds[run, side] = timed((_numpy_scan, _scan)[side], data)[1]
        (peer, ours), best = np.median(seconds, axis=0), seconds.min(axis=0)
        row(name, f"{peer:.2f}", f"{ours:.2f}", f"{ours / peer:.2f}", f"{best[1] / best[0]:.2f}")


def memory():
    header("MNIST samples", "NumPy (MB)", "`scan` (MB)")
    mnist = images("MNIST").to_array()
    for data in (mnist[:7000], mnist, np.tile(mnist, (4, 1, 1))):
        row(f"{len(data):,}", peak_megabytes(_numpy_scan, data), peak_megabytes(_scan, data))


def real_error_bars(n_parts=6):
    """Disjoint parts of a real data set should differ from the whole by about their standard errors."""
    header("Data", "Parts' 95% intervals that hold the whole set's value")
    for name in IMAGE_SETS:
        data = images(name).to_array()
        whole = _scan(data)
        order = np.random.default_rng(0).permutation(len(data))
        parts = [_scan(data[rows]) for rows in np.array_split(order, n_parts)]
        row(name, f"{np.mean([np.abs(part.nats - whole.nats) < 1.96 * part.stderr for part in parts]):.0%}")
