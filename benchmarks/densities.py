"""Born machines of real values and of whole images: likelihoods, anomalies and filling."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine, make_friedman1
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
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


def _bits(bond=28, max_sweeps=10):
    model = BornMachine("tree", bond, max_sweeps=max_sweeps)
    return _fit_images(f"Drawn as bits, bond {bond}, {max_sweeps} sweeps", mnist_bits(), model)


def _bytes():
    return _fit_images(
        "8-bit", shared_arrays("mnist.npz")["images"], BornMachine("tree", 12, density=True, max_sweeps=8)
    )


def mnist():
    """Also redraws docs/samples.png."""
    header("MNIST", "Test NLL", "Bits a pixel", "Chow-Liu", "Error of completion", "Seconds", "Peak memory (GB)")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        fresh.submit(_bits, 18, 6).result()
        draw(np.concatenate([fresh.submit(case).result() for case in (_bits, _bytes)]))


def draw(pictures):
    from PIL import Image

    sheet = pictures.reshape(-1, 16, 28, 28).swapaxes(1, 2).reshape(-1, 16 * 28).repeat(2, axis=0).repeat(2, axis=1)
    Image.fromarray((255 * sheet).astype(np.uint8)).save(PICTURES / "samples.png")


def anomalies(seeds=range(5)):
    header("Seed", "AUC, Born machine", "AUC, Gaussian")
    X, is_benign = load_breast_cancer(return_X_y=True)
    for seed in seeds:
        train = np.random.default_rng(seed).permutation(np.flatnonzero(is_benign))[:250]
        test, truth = np.delete(X, train, axis=0), np.delete(is_benign, train)
        offsets = test - X[train].mean(axis=0)
        gaussian = -(offsets * np.linalg.solve(np.cov(X[train].T), offsets.T).T).sum(axis=1)
        ours = BornMachine().fit(X[train]).score_samples(test)
        row(seed, *(f"{roc_auc_score(truth, scores):.3f}" for scores in (ours, gaussian)))


def filling(seeds=range(5)):
    """R² over the cells that were removed, with each column in its own standard deviations."""
    header("Table", "Born machine", "`IterativeImputer`")
    for name, X in {
        "Wine": load_wine().data,
        "Diabetes": load_diabetes().data,
        "Breast cancer": load_breast_cancer().data,
        "Iris": load_iris().data,
        "Friedman 1 with its target, 2,000 rows": np.column_stack(make_friedman1(2000, 5, random_state=0)),
    }.items():
        scores = []
        for seed in seeds:
            gaps = np.random.default_rng(seed).random(X.shape) < 0.2
            blanked = np.where(gaps, np.nan, X)
            fills = BornMachine().fit(blanked).fill(blanked, how="mean"), IterativeImputer().fit_transform(blanked)
            *errors, spread = (np.square((own - X) / X.std(axis=0))[gaps].mean() for own in (*fills, X.mean(axis=0)))
            scores.append(1 - np.array(errors) / spread)
        row(name, *(f"{score:.3f}" for score in np.mean(scores, axis=0)))
