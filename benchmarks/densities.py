"""Born machines of real values and of whole images: likelihoods, anomalies and filling."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.metrics import roc_auc_score

from benchmarks.common import PICTURES, header, row, shared_arrays, timed
from benchmarks.twins import mnist_bits
from infocut.networks import BornMachine

_N_COMPLETED = 1000


def _fit_images(name, images, model):
    train, test = np.split(images, [60_000])
    seconds = timed(model.fit, train)[1]
    nll, whole = -model.score(test), test[:_N_COMPLETED].astype(float)
    halves = np.where(np.arange(28)[:, None] < 14, whole, np.nan)
    filled = model.fill(halves, how="mean")
    error = np.square(filled - whole)[:, 14:].mean() / np.square(train.mean(axis=0) - whole)[:, 14:].mean()
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    simple = f"{model.training_.chow_liu_nll:.1f}"
    row(
        name, f"{nll:.1f}", f"{nll / 784 / np.log(2):.3f}", simple, f"{error:.2f}", f"{seconds:.0f}", f"{gigabytes:.1f}"
    )
    return np.concatenate([model.sample(16), filled[:16]]) / images.max()


def _bits():
    return _fit_images("Drawn as bits", mnist_bits(), BornMachine("tree", 14, max_sweeps=10))


def _bytes():
    return _fit_images(
        "8-bit", shared_arrays("mnist.npz")["images"], BornMachine("tree", 12, density=True, max_sweeps=8)
    )


def mnist():
    """Also redraws docs/samples.png."""
    header("MNIST", "Test NLL", "Bits a pixel", "Chow-Liu", "Error of completion", "Seconds", "Peak memory (GB)")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        draw(np.concatenate([fresh.submit(case).result() for case in (_bits, _bytes)]))


def draw(pictures):
    from PIL import Image

    sheet = pictures.reshape(-1, 16, 28, 28).swapaxes(1, 2).reshape(-1, 16 * 28).repeat(2, axis=0).repeat(2, axis=1)
    Image.fromarray((255 * sheet).astype(np.uint8)).save(PICTURES / "samples.png")


def anomalies(seeds=range(5)):
    header("Seed", "AUC, density", "AUC, Gaussian")
    X, is_benign = load_breast_cancer(return_X_y=True)
    for seed in seeds:
        train = np.random.default_rng(seed).permutation(np.flatnonzero(is_benign))[:250]
        test, truth = np.delete(X, train, axis=0), np.delete(is_benign, train)
        offsets = test - X[train].mean(axis=0)
        gaussian = -(offsets * np.linalg.solve(np.cov(X[train].T), offsets.T).T).sum(axis=1)
        ours = BornMachine(density=True).fit(X[train]).score_samples(test)
        row(seed, *(f"{roc_auc_score(truth, scores):.3f}" for scores in (ours, gaussian)))


def _gaussian_fill(X):
    """Conditional means under the Gaussian that EM fits."""
    filled = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    covariance = np.cov(filled.T)
    for _ in range(30):
        mean, unexplained = filled.mean(axis=0), np.zeros_like(covariance)
        for values, gaps in zip(filled, np.isnan(X), strict=True):
            slopes = np.linalg.solve(covariance[~gaps][:, ~gaps], covariance[~gaps][:, gaps]).T
            values[gaps] = mean[gaps] + slopes @ (values - mean)[~gaps]
            unexplained[np.ix_(gaps, gaps)] += covariance[gaps][:, gaps] - slopes @ covariance[~gaps][:, gaps]
        covariance = np.cov(filled.T, bias=True) + unexplained / len(X)
    return filled


def filling(seeds=range(5)):
    header("Seed", "Rows used", "Error", "Gaussian's", "Ratio")
    X = load_diabetes().data / load_diabetes().data.std(axis=0)
    for seed in seeds:
        gaps = np.random.default_rng(seed).random(X.shape) < 0.05
        model = BornMachine(density=True).fit(blanked := np.where(gaps, np.nan, X))
        fills = model.fill(blanked, how="mean"), _gaussian_fill(blanked)
        ours, theirs = (np.sqrt(np.square(filled - X)[gaps].mean()) for filled in fills)
        row(seed, model.training_.n_samples, f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.3f}")
