"""`mutual_information` on the `benchmark-mi` tasks, and its speed beside peers."""

import os
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

import infocut
from benchmarks.common import header, peak_megabytes, row, shared_arrays, timed
from infocut.estimators import KSG, Gaussian
from infocut.estimators._names import BY_NAME


def _task(path, estimator):
    task = np.load(path)
    estimate, seconds = timed(infocut.mutual_information, task["x"], task["y"], estimator=estimator)
    error = abs(estimate.nats - task["nats"])
    is_close = error <= max(0.05, 0.1 * task["nats"])
    return error, is_close, not is_close and not estimate.notes, seconds


def tasks():
    """BMI_TASKS names the folder that export_bmi_tasks.py wrote."""
    paths = sorted(Path(os.environ.get("BMI_TASKS", "build/bmi")).glob("*.npz"))
    if not paths:
        raise FileNotFoundError("The output of benchmarks/export_bmi_tasks.py")
    header("Estimator", f"Close, of {len(paths)}", "Missed with no note", "Mean absolute error", "Median seconds")
    estimators = {"auto": "auto", **{name: name for name in BY_NAME}}
    estimators |= {"KSG(k=10, ranks=True)": KSG(k=10, ranks=True), "Gaussian(copula=True)": Gaussian(copula=True)}
    for name, estimator in estimators.items():
        errors, close, silent, seconds = np.transpose(Parallel(-1)(delayed(_task)(path, estimator) for path in paths))
        row(f"`{name}`", int(close.sum()), int(silent.sum()), f"{errors.mean():.3f}", f"{np.median(seconds):.2f}")


def _brute_force_distances(x, y):
    for start in range(0, len(x), 500):
        in_x, in_y = (cdist(part[start : start + 500], part, "chebyshev") for part in (x, y))
        radii = np.partition(np.maximum(in_x, in_y), 3)[:, 3:4]
        (in_x < radii).sum(axis=1), (in_y < radii).sum(axis=1)


def speed():
    header("Job", "Peer", "Peer (s)", "infocut (s)", "Speed-up")
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 1_000_000))
    y = 0.8 * x + 0.6 * noise
    classes = np.digitize(y, [-0.5, 0.5])
    jobs = [
        ("1,000,000 pairs", "`mutual_info_regression`", lambda: mutual_info_regression(x[:, None], y), (x, y), "auto"),
        (
            "1,000,000 with a class",
            "`mutual_info_classif`",
            lambda: mutual_info_classif(x[:, None], classes),
            (x, classes),
            "auto",
        ),
    ]
    for d in (2, 5, 25):
        wide = rng.normal(size=(2, 10_000, d))
        jobs.append(
            (f"KSG, 10,000 x ({d} + {d})", "`cdist` in blocks", lambda w=wide: _brute_force_distances(*w), wide, "ksg")
        )
    for name, peer_name, peer, variables, estimator in jobs:
        ours = min(timed(infocut.mutual_information, *variables, estimator=estimator)[1] for _ in range(3))
        theirs = min(timed(peer)[1] for _ in range(2))
        row(name, peer_name, f"{theirs:.1f}", f"{ours:.2f}", f"{theirs / ours:.1f}")
    peaks = [peak_megabytes(infocut.mutual_information, x[:n], y[:n]) for n in (100_000, 1_000_000)]
    print(f"\nPeak memory for one pair: {peaks[0]} MB at 100,000 rows, and {peaks[1]} MB at 1,000,000.")


def wide():
    header("x", "y", "Rows", "Nats", "Estimator", "Seconds")
    data, rng = shared_arrays("mnist.npz"), np.random.default_rng(0)
    images, digits = data["images"], data["labels"]
    pixels = images.reshape(len(images), -1)

    def components(part, n, count):
        return PCA(count, random_state=0).fit_transform(part[:n].reshape(n, -1).astype(np.float32))

    top, bottom = components(images[:, :14], 5000, 32), components(images[:, 14:], 5000, 32)
    for x_name, y_name, x, y in (
        ("Pixels", "Digit", pixels[:10_000], digits[:10_000]),
        ("Pixels", "Digit", pixels, digits),
        ("64 components", "Digit", components(images, 500, 64), digits[:500]),
        ("Pixels", "Shuffled digit", pixels[:10_000], rng.permutation(digits[:10_000])),
        ("64 components", "Shuffled digit", components(images, 500, 64), rng.permutation(digits[:500])),
        ("Top half, 32 components", "Its bottom half", top, bottom),
        ("Top half, 32 components", "Another's bottom half", top, rng.permutation(bottom)),
        ("Top half, pixels", "Another's bottom half", images[:5000, :14], rng.permutation(images[:5000, 14:])),
    ):
        estimate, seconds = timed(infocut.mutual_information, x, y)
        value = f"{estimate.nats:z.4f} ± {estimate.stderr:.4f}"
        row(x_name, y_name, f"{len(x):,}", value, estimate.estimator, f"{seconds:.1f}")


def embeddings(rng, n_rows, width, nats, n_shared=16):
    """Two normal vectors with equally correlated directions, each side rotated."""
    x, y = rng.normal(size=(2, n_rows, width))
    correlation = np.sqrt(-np.expm1(-2 * nats / n_shared))
    y[:, :n_shared] = correlation * x[:, :n_shared] + np.sqrt(1 - correlation**2) * y[:, :n_shared]
    return [side @ np.linalg.qr(rng.normal(size=(width, width)))[0] for side in (x, y)]


def gaussian_embeddings():
    header("Rows", "Dimensions a side", "Sharing 8 nats", "Independent", "Seconds")
    rng = np.random.default_rng(1)
    for shape in ((1500, 128), (1500, 384), (10_000, 768)):
        runs = [timed(infocut.mutual_information, *embeddings(rng, *shape, nats)) for nats in (8, 0)]
        row(
            f"{shape[0]:,}",
            shape[1],
            *(f"{each.nats:z.2f} ± {each.stderr:.2f}" for each, _ in runs),
            f"{runs[0][1]:.0f}",
        )
