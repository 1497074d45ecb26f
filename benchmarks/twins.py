"""Samples that look like real images and whose MI is known. Each maker gives samples, sizes and the true curve."""

import runpy

import numpy as np
from scipy.special import digamma, gammaln, logsumexp
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans

from benchmarks.common import SHARED, images, shared_arrays
from infocut import cuts, fields

_N_TRUTH = 20_000


def oracles():
    return runpy.run_path(str(SHARED / "twins.py"))


def mnist_bits():
    return oracles()["sampled_bits"](shared_arrays("mnist.npz")["images"])


def student(n, seed, dof=5):
    """Its MI is the Gaussian's, and what the entropies of standard Student-t vectors leave."""

    def entropy(d):
        half = (dof + d) / 2
        return gammaln(dof / 2) - gammaln(half) + half * (digamma(half) - digamma(dof / 2))

    field, family = fields.preset("neighbor-strong"), cuts.squares((28, 28))
    contrast = np.sqrt(dof / np.random.default_rng(seed).chisquare(dof, (n, 1, 1)))
    truth = field.curve(family) + entropy(family.volumes) + entropy(784 - family.volumes) - entropy(784)
    return field.sample(n, rng=seed) * contrast, family.sizes, truth


def _with_truth(samples, truth):
    family = cuts.squares(samples.shape[1:], range(2, samples.shape[1] - 1, 3))
    return samples, family.sizes, np.array([truth(cut.mask.ravel()) for cut in family])


def markov_forest(n, seed, n_bands=24):
    """Fashion-MNIST in bands of uneven width, with no hidden states: each of six clusters has a Markov tree of bands.

    A value is then drawn within its band as the images' own are, which leaves the MI as it is.
    """
    oracle, generator = oracles(), np.random.default_rng(seed)
    pixels = images("Fashion-MNIST").to_array()[:, 5:23, 5:23].reshape(-1, 18 * 18)
    firsts = np.r_[0, 1, np.sort(generator.choice(np.arange(2, 256), n_bands - 2, replace=False))]
    band_of = firsts.searchsorted(np.arange(256), "right") - 1
    bands = band_of[pixels]
    clusters = KMeans(6, n_init=1, random_state=seed).fit_predict(pixels[:, ::3].astype(np.float32))
    trees = []
    for cluster in range(6):
        own = bands[clusters == cluster]
        trees.append(tree := oracle["GrayTree"](own, n_bands, n_bands, seed))
        pairs = n_bands * own[:, tree.parent.clip(min=0)] + own
        counts = np.array([np.bincount(each, minlength=n_bands**2) for each in pairs.T]).reshape(-1, n_bands, n_bands)
        tree.step = tree._rows(counts + 100 * tree._rows(counts.sum(axis=0) + 1))
        tree.emit = np.tile(np.eye(n_bands, dtype=np.float32), (len(counts), 1, 1))
        tree.prior = tree._rows(np.bincount(own[:, tree.order[0]], minlength=n_bands) + 1)
    drawn, truth = oracle["_mixed"](trees, n, seed, _N_TRUTH)
    counts = np.bincount(pixels.ravel(), minlength=256)
    # The shares within each band sum to 1, so band b spans (b, b + 1) of their running sum.
    running = np.cumsum(counts / np.bincount(band_of, counts)[band_of])
    samples = running[:-1].searchsorted(drawn + generator.random(drawn.shape)).astype(np.uint8)
    return _with_truth(samples.reshape(-1, 18, 18), truth)


def _crops(name):
    return shared_arrays(name)["images"][:, 4:24, 4:24]


def hidden_tree(n, seed):
    return _with_truth(*oracles()["hidden_tree_twin"](mnist_bits(), 24, 300, n, seed, _N_TRUTH))


def gaussian_mixture(n, seed):
    return _with_truth(*oracles()["gaussian_mixture_twin"](_crops("cifar10-gray28.npz"), 12, n, seed, _N_TRUTH))


def forest(n, seed):
    labels = shared_arrays("mnist.npz")["labels"]
    return _with_truth(*oracles()["forest_twin"](mnist_bits()[:, 4:24, 4:24], labels, 8, 120, n, seed, _N_TRUTH))


def gray_forest(n, seed):
    labels = shared_arrays("mnist.npz")["labels"]
    return _with_truth(*oracles()["gray_forest_twin"](_crops("mnist.npz"), labels, 12, 60, n, seed, _N_TRUTH))


def _clusters(values, count, seed):
    rows = values.reshape(len(values), -1).astype(np.float32)
    return KMeans(count, n_init=1, max_iter=20, random_state=seed).fit(rows[:10_000]).predict(rows)


def _table(given, outcomes):
    """The chances of each outcome, in a row for each given value."""
    counts = np.full((given.max() + 1, outcomes.max() + 1), 0.01)
    np.add.at(counts, (given, outcomes), 1)
    return counts / counts.sum(axis=1, keepdims=True)


def _draw(chances, generator):
    return (chances.cumsum(axis=1)[:, :-1] < generator.random((len(chances), 1))).sum(axis=1)


def switching_rows(n, seed, n_states=12, side=16):
    """CIFAR-10 as a hidden Markov chain down the rows. Given its state, a row is Gaussian with a full covariance."""
    generator = np.random.default_rng(seed)
    pixels = _crops("cifar10-gray28.npz")[:, :side, :side] / 255
    states = _clusters(pixels.reshape(-1, side), n_states, seed).reshape(-1, side)
    steps = _table(states[:, :-1].ravel(), states[:, 1:].ravel())
    normals = [(pixels[states == k].mean(axis=0), np.cov(pixels[states == k].T)) for k in range(n_states)]
    samples = np.empty((n, side, side))
    drawn = generator.integers(n_states, size=n)
    for row in range(side):
        drawn = _draw(steps[drawn], generator)
        for k, normal in enumerate(normals):
            samples[drawn == k, row] = generator.multivariate_normal(*normal, np.count_nonzero(drawn == k))

    def log_marginal(rows, mask):
        logs = np.zeros((len(rows), n_states))
        for values, seen in zip(rows.reshape(-1, side, side).swapaxes(0, 1), mask.reshape(side, side), strict=True):
            top = logs.max(axis=1, keepdims=True)
            logs = top + np.log(np.exp(logs - top) @ steps)
            for k, (mean, covariance) in enumerate(normals * bool(seen.any())):
                logs[:, k] += multivariate_normal(mean[seen], covariance[seen][:, seen]).logpdf(values[:, seen])
        return logsumexp(logs, axis=1) - np.log(n_states)

    return _with_truth(samples, oracles()["exact_truth"](log_marginal, samples[:_N_TRUTH].reshape(-1, side**2)))


def quadtree(n, seed, n_states=16, side=16):
    """Fashion-MNIST as a quadtree. Each square's hidden state is a cluster of its pixels, or a band of gray."""
    generator = np.random.default_rng(seed)
    pixels = images("Fashion-MNIST").to_array()[:30_000, 6 : 6 + side, 6 : 6 + side]
    bands = np.empty((n, side, side), np.uint8)

    def grow(top, left, size, above, drawn_above):
        square = pixels[:, top : top + size, left : left + size]
        states = _clusters(square, n_states, seed) if size > 1 else square[:, 0, 0] // 16
        table = _table(above, states)
        drawn = _draw(table[drawn_above], generator)
        if size == 1:
            bands[:, top, left] = drawn
        corners = [(top + i, left + j) for i in (0, size // 2) for j in (0, size // 2) if size > 1]
        return top * side + left, table, [grow(*corner, size // 2, states, drawn) for corner in corners]

    root = grow(0, 0, side, np.zeros(len(pixels), int), np.zeros(n, int))

    def log_marginal(rows, mask, node=root):
        """For each state above the node."""
        site, table, children = node
        if not children:
            return np.log(table.T)[rows[:, site]] if mask[site] else np.zeros((1, len(table)))
        logs = sum(log_marginal(rows, mask, child) for child in children)
        top = logs.max(axis=1, keepdims=True)
        return top + np.log(np.exp(logs - top) @ table.T)

    truth = oracles()["exact_truth"](log_marginal, bands[:_N_TRUTH].reshape(-1, side**2))
    return _with_truth(16 * bands + generator.integers(16, size=bands.shape, dtype=np.uint8), truth)


def snake(n, seed, n_states=24, side=16, tile=4):
    """Sampled MNIST as a hidden Markov chain along a snake of tiles. Given its state, a tile's bits are independent."""
    generator = np.random.default_rng(seed)
    bits = mnist_bits()[:40_000, 6 : 6 + side, 6 : 6 + side].reshape(-1, side**2)
    tiles = np.arange(side**2).reshape(side // tile, tile, -1, tile).swapaxes(1, 2).reshape(side // tile, -1, tile**2)
    samples, chain = np.empty((n, side**2), np.uint8), []
    before, drawn = np.zeros(len(bits), int), np.zeros(n, int)
    for sites in (sites for i, line in enumerate(tiles) for sites in line[:: (-1) ** i]):
        states = _clusters(bits[:, sites], n_states, seed)
        chances = np.array([bits[states == k][:, sites].mean(axis=0) for k in range(n_states)]).clip(0.01, 0.99)
        chain.append((sites, table := _table(before, states), chances))
        before, drawn = states, _draw(table[drawn], generator)
        samples[:, sites] = generator.random((n, len(sites))) < chances[drawn]

    def log_marginal(rows, mask):
        logs = np.zeros((len(rows), 1))
        for sites, table, chances in chain:
            top = logs.max(axis=1, keepdims=True)
            seen, own = rows[:, sites[mask[sites]]], chances[:, mask[sites]].T
            logs = top + np.log(np.exp(logs - top) @ table) + seen @ np.log(own) + (1 - seen) @ np.log1p(-own)
        return logsumexp(logs, axis=1)

    return _with_truth(samples.reshape(-1, side, side), oracles()["exact_truth"](log_marginal, samples[:_N_TRUTH]))


def warped_mixture(n, seed, n_classes=6, side=14):
    """Fashion-MNIST at half size, as Gaussians seen through a curve. That hides them, and leaves the MI as it is."""
    generator = np.random.default_rng(seed)
    pixels = (
        images("Fashion-MNIST").to_array().reshape(-1, side, 2, side, 2).mean(axis=(2, 4)).reshape(-1, side**2) / 255
    )
    classes = _clusters(pixels, n_classes, seed)
    parts = (pixels[classes == k] for k in range(n_classes))
    normals = [(own.mean(axis=0), np.cov(own.T) + 0.003 * np.eye(side**2)) for own in parts]
    plain = generator.permutation(np.vstack([generator.multivariate_normal(*own, n) for own in normals]))[:n]

    def log_marginal(rows, mask):
        logs = [multivariate_normal(mean[mask], cov[mask][:, mask]).logpdf(rows[:, mask]) for mean, cov in normals]
        return logsumexp(logs, axis=0) - np.log(n_classes)

    truth = oracles()["exact_truth"](log_marginal, plain[:_N_TRUTH])
    return _with_truth(np.exp(2 * plain).reshape(-1, side, side), truth)


TWINS = {
    "Hidden tree of MNIST": hidden_tree,
    "Gaussian mixture of CIFAR-10": gaussian_mixture,
    "Forest of MNIST": forest,
    "Student-t field": student,
    "8-bit forest of MNIST": gray_forest,
    "8-bit Markov forest of Fashion-MNIST": markov_forest,
    "Switching rows of CIFAR-10": switching_rows,
    "8-bit quadtree of Fashion-MNIST": quadtree,
    "Snake of MNIST": snake,
    "Warped mixture of Fashion-MNIST": warped_mixture,
}
