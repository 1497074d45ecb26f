"""Ranking and selection: speed beside peers, growth, and the accuracy of what is chosen."""

import os
import subprocess
import sys
import tempfile

import numpy as np
from sklearn import datasets, feature_selection
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import infocut
from benchmarks.common import IMAGE_SETS, header, images, peak_megabytes, row, timed
from infocut.selection import MISelector, MRMRSelector, select_features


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
        lambda: select_features(pixels, digits, k=50, n_jobs=2),
    )


def growth():
    header("Table", "Seconds", "Peak memory beyond the data (MB)")
    for shape in ((100_000, 100), (1_000_000, 100), (1000, 50_000)):
        X, y = _table(*shape)
        infocut.rank_features(X[:100, :2], y[:100])
        seconds = timed(infocut.rank_features, X, y)[1]
        row("{:,} x {:,}".format(*shape), f"{seconds:.1f}", peak_megabytes(infocut.rank_features, X, y))


def accuracy():
    pixels, digits = _mnist()
    synthetic = datasets.make_classification(1000, 20, n_informative=5, n_redundant=3, flip_y=0.05, random_state=42)
    problems = {
        "MNIST, first 15,000": (pixels[:15_000], digits[:15_000], 50),
        "digits": (*datasets.load_digits(return_X_y=True), 10),
        "breast cancer": (*datasets.load_breast_cancer(return_X_y=True), 5),
        "wine": (*datasets.load_wine(return_X_y=True), 3),
        "iris": (*datasets.load_iris(return_X_y=True), 2),
        "diabetes (R²)": (*datasets.load_diabetes(return_X_y=True), 4),
        "`make_classification`": (*synthetic, 5),
    }
    criteria = ("mrmr", "mrmr-quotient", "jmi", "cmim")
    header("Data", "k", "`SelectKBest`", "`MISelector`", *criteria)
    for name, (X, y, k) in problems.items():
        is_regression = "R²" in name
        score = feature_selection.mutual_info_regression if is_regression else feature_selection.mutual_info_classif
        options = {"random_state": 0, "discrete_features": name.startswith(("MNIST", "digits"))}
        peer = feature_selection.SelectKBest(lambda X, y, f=score, options=options: f(X, y, **options), k=k)
        model = (ExtraTreesRegressor if is_regression else ExtraTreesClassifier)(random_state=0, n_jobs=-1)
        selectors = [peer, MISelector(k), *(MRMRSelector(k, criterion=criterion) for criterion in criteria)]
        folds = KFold(5, shuffle=True, random_state=0)
        row(name, k, *(f"{cross_val_score(make_pipeline(s, model), X, y, cv=folds).mean():.3f}" for s in selectors))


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
