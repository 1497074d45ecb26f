"""Ranking and selection: speed beside peers, growth, and the accuracy of what is chosen."""

import os
import subprocess
import sys
import tempfile

import numpy as np
from sklearn import datasets, feature_selection
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import infocut
from benchmarks.common import IMAGE_SETS, SHARED, header, images, peak_megabytes, row, shared_arrays, timed
from infocut.selection import CRITERIA, MISelector, MRMRSelector, select_features


def _mnist():
    return images("MNIST").to_array().reshape(-1, 784) // 16, np.load(IMAGE_SETS["MNIST"][0])["labels"]


def _table(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    return X, X[:, 0] + X[:, 1] ** 2 + rng.normal(size=n_rows)


def _compare(name, peer_name, peer, ours):
    seconds = np.median([timed(ours)[1] for _ in range(4)][1:])
    theirs = timed(peer)[1]
    row(name, peer_name, f"{theirs:.1f}", f"{seconds:.2f}", f"{theirs / seconds:.0f}")


def speed():
    header("Job", "Peer", "Peer (s)", "infocut (s)", "Speed-up")
    X, y = _table(100_000, 100)
    pixels, digits = _mnist()
    regression, classif = feature_selection.mutual_info_regression, feature_selection.mutual_info_classif
    classes = np.digitize(y, [0, 1.5])
    for name, peer, data, options in (
        ("100,000 x 100, continuous target", regression, (X, y), {}),
        ("100,000 x 100, three classes", classif, (X, classes), {}),
        ("16-level MNIST", classif, (pixels, digits), {"discrete_features": True}),
    ):
        _compare(
            f"Rank {name}",
            f"`{peer.__name__}`",
            lambda peer=peer, data=data, options=options: peer(*data, n_jobs=2, **options),
            lambda data=data: infocut.rank_features(*data, n_jobs=2),
        )
    seconds = timed(select_features, pixels, digits, k=50)[1]
    row("Choose 50 of its pixels by `cmi`", "", "", f"{seconds:.0f}", "")
    try:
        from fast_select import mRMR
    except ImportError:
        print("\nInstall fast-select to compare mRMR.")
        return
    mRMR(2, backend="cpu").fit(pixels[:100], digits[:100])
    _compare(
        "Choose 50 of its pixels by mRMR",
        "fast-select",
        lambda: mRMR(50, backend="cpu").fit(pixels, digits),
        lambda: select_features(pixels, digits, k=50, criterion="mrmr", n_jobs=2),
    )


def growth():
    header("Table", "Seconds", "Peak memory beyond the data (MB)")
    for shape in ((100_000, 100), (1_000_000, 100), (1000, 50_000)):
        X, y = _table(*shape)
        infocut.rank_features(X[:100, :2], y[:100])
        seconds = min(timed(infocut.rank_features, X, y)[1] for _ in range(2))
        row("{:,} x {:,}".format(*shape), f"{seconds:.1f}", peak_megabytes(infocut.rank_features, X, y))


def _redundant_and_interacting(rng):
    causes, noise = rng.normal(size=(2000, 4)), rng.normal(size=(2000, 30))
    total = causes.sum(axis=1)
    yield (
        "4 causes, 30 proxies of their sum",
        np.c_[causes, total[:, None] + 2 * noise],
        total + rng.normal(size=2000),
        4,
    )
    copies = causes.repeat(8, axis=1) + 0.3 * rng.normal(size=(2000, 32))
    yield "4 causes, 8 noisy copies of each", copies, causes @ [2, 1, 0.7, 0.5] + rng.normal(size=2000) > 0, 4
    yield "XOR pair and a weak cause", noise, np.sign(noise[:, 0] * noise[:, 1]) + noise[:, 2] / 2 + causes[:, 0] > 0, 3
    yield "Products of pairs", noise, noise[:, 0] * (1 + noise[:, 1]) + noise[:, 2] * noise[:, 3] + causes[:, 0] / 2, 4


def _problems():
    """Each gives X, y and k. A binary table's target is its most evenly split column."""
    pixels, digits = _mnist()
    cifar = shared_arrays("cifar10-gray28.npz")
    yield "MNIST, first 6,000", pixels[:6000], digits[:6000], 30
    yield "CIFAR-10, first 6,000", cifar["images"][:6000].reshape(6000, -1), cifar["labels"][:6000], 30
    for name, k in (("digits", 10), ("breast_cancer", 5), ("wine", 3), ("diabetes", 4)):
        yield name.replace("_", " "), *getattr(datasets, f"load_{name}")(return_X_y=True), k
    yield (
        "`make_classification`",
        *datasets.make_classification(2000, 60, n_informative=8, n_redundant=12, random_state=42),
        8,
    )
    yield "`make_friedman1`", *datasets.make_friedman1(2000, 30, noise=1, random_state=0), 5
    yield from _redundant_and_interacting(np.random.default_rng(11))
    for path in sorted((SHARED / "data" / "twenty").glob("*.npz")):
        table = np.load(path)["train"][:4000]
        target = np.abs(table.mean(axis=0) - 0.5).argmin()
        yield path.stem, np.delete(table, target, axis=1), table[:, target], min(8, table.shape[1] // 4)


def _held_out_scores(X, y, k, selector):
    """Of extra trees and of a linear model, on the same columns."""
    is_regression = len(np.unique(y)) > 20
    trees = (ExtraTreesRegressor if is_regression else ExtraTreesClassifier)(50, min_samples_leaf=3, random_state=0)
    linear = make_pipeline(StandardScaler(), Ridge() if is_regression else RidgeClassifier())
    scores = []
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        chosen = selector.set_params(k=k).fit(X[train], y[train]).transform(X)
        scores.append([model.fit(chosen[train], y[train]).score(chosen[test], y[test]) for model in (trees, linear)])
    return np.mean(scores, axis=0)


def accuracy():
    selectors = [MISelector(), *(MRMRSelector(criterion=criterion) for criterion in CRITERIA)]
    header("Data", "k", "`MISelector`", *CRITERIA)
    table = []
    for name, X, y, k in _problems():
        table.append([_held_out_scores(X, y, k, selector) for selector in selectors])
        row(name, k, *("{:.3f} / {:.3f}".format(*scores) for scores in table[-1]))
    table = np.array(table)
    shortfalls = (table.max(axis=1, keepdims=True) - table).mean(axis=0)
    row("Mean shortfall from the best", "", *("{:.3f} / {:.3f}".format(*each) for each in shortfalls))
    n_level = (table > table.max(axis=1, keepdims=True) - 0.005).sum(axis=0)
    row(f"Within 0.005 of the best, of {len(table)}", "", *("{} / {}".format(*each) for each in n_level))


def stopping(n_seeds=10, n_null_seeds=100):
    """What `k="auto"` keeps."""

    def proxies(rng, noise):
        z = rng.normal(size=(4000, 2))
        return np.c_[z, z.sum(axis=1)[:, None] + noise * rng.normal(size=(4000, 60))], z.sum(axis=1) + rng.normal(
            size=4000
        ) / 2

    def xor(rng, n_columns):
        X = rng.normal(size=(3000, n_columns))
        return X, (X[:, 0] * X[:, 1] > 0) ^ (rng.random(3000) < 0.1)

    def noise(rng, n_columns):
        return rng.normal(size=(3000, n_columns)), rng.normal(size=3000)

    header("Table", "Seeds", "Both causes kept", "Any other kept", "Most others", "Seconds")
    for name, make, size, count in (
        ("2 causes, 60 proxies with noise 1.5", proxies, 1.5, n_seeds),
        ("2 causes, 60 proxies with noise 0.5", proxies, 0.5, n_seeds),
        ("XOR pair among 100 columns", xor, 100, n_seeds),
        ("XOR pair among 2,000 columns", xor, 2000, 2),
        ("100 columns of noise", noise, 100, n_null_seeds),
    ):
        runs = [timed(select_features, *make(np.random.default_rng(500 + seed), size)) for seed in range(count)]
        causes = set() if make is noise else {0, 1}
        others = [len(set(each.columns) - causes) for each, _ in runs]
        n_whole = sum(causes <= set(each.columns) for each, _ in runs) if causes else ""
        row(name, count, n_whole, np.count_nonzero(others), max(others), f"{np.median([own for _, own in runs]):.1f}")


_FIRST_CALL = """
import time, numpy as np, infocut, numba
from infocut import rank_features
X = np.random.default_rng(0).normal(size=(2000, 5))
X[:, 0] = X[:, 0].round()
y = {target}
for _ in range(2):
    start = time.perf_counter()
    infocut.{call}
    print(time.perf_counter() - start)
"""


def first_call():
    header("Call", "With an empty compile cache (s)", "Again (s)")
    for name, target, call in (
        ("Rank, continuous target", "X.sum(axis=1)", "rank_features(X, y)"),
        ("Rank, class target", "X.sum(axis=1) > 0", "rank_features(X, y)"),
        ("Select", "X.sum(axis=1) > 0", "selection.select_features(X, y, k=3)"),
    ):
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-c", _FIRST_CALL.format(target=target, call=call)]
            output = subprocess.check_output(command, env={**os.environ, "NUMBA_CACHE_DIR": cache})
        row(name, *(f"{float(seconds):.2f}" for seconds in output.split()))
