"""Designing and training tensor networks."""

import numpy as np
from scipy import sparse, stats
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import entr

import infocut
from benchmarks.common import header, row, shared_arrays, timed
from infocut import fields, networks

_HAN = {10: 95.19, 50: 55.06, 100: 39.86}


def published():
    header("Bond", "Han et al.", "Training NLL", "Floor", "Sweeps", "Seconds")
    data = shared_arrays("mnist-binary-1000.npz")["train"]
    networks.BornMachine(max_bond=2).fit(data[:50, :4])
    for bond, theirs in _HAN.items():
        model, seconds = timed(networks.BornMachine(max_bond=bond, validation_fraction=0).fit, data)
        floor = networks.nll_floor(data, max_bond=bond)
        row(bond, theirs, f"{-model.score(data):.2f}", f"{floor:.1f}", len(model.training_.history), f"{seconds:.0f}")


def recovery():
    header("100 shuffled sites", "Recommended", "Largest bond", "Entropy", "Held-out NLL", "In the given order")
    for name, shape, n_states, flip in (
        ("Markov chain", 100, 2, 0.15),
        ("Markov chain, 4 states", 100, 4, 0.3),
        ("Markov tree", (10, 10), 2, 0.15),
        ("Markov tree, 3 states", (10, 10), 3, 0.2),
    ):
        data = fields.markov_tree(shape, n_states, flip, shuffle=True).sample(40_000).reshape(-1, 100)
        entropy = np.log(n_states) + 99 * (entr([flip, 1 - flip]).sum() + flip * np.log(n_states - 1))
        best = infocut.design(data[:20_000], levels=n_states).best
        nlls = [-networks.BornMachine(each).fit(data[:20_000]).score(data[20_000:]) for each in (best, "mps")]
        row(
            name,
            best.name,
            best.bonds.max(),
            f"{entropy:.2f}",
            *(f"{nll:.2f} ({nll / entropy - 1:+.1%})" for nll in nlls),
        )


def _chow_liu(train, test):
    """For bits, with one count added to each cell."""
    sides = [train == 0, train == 1]
    counts = 1 + np.array([[a.T.astype(np.float32) @ b for b in sides] for a in sides], dtype=np.float64)
    joint = counts / counts.sum(axis=(0, 1))
    information = (joint * np.log(joint / joint.sum(axis=0) / joint.sum(axis=1)[:, None])).sum(axis=(0, 1))
    order, parents = breadth_first_order(minimum_spanning_tree(sparse.csr_array(-1 - information)), 0, directed=False)
    given = np.log(joint / joint.sum(axis=1)[:, None])
    logs = np.log(joint.sum(axis=1)[test[:, 0], 0, 0])
    return -(logs + sum(given[test[:, parents[j]], test[:, j], parents[j], j] for j in order[1:])).mean()


def _binary_mnist():
    return np.split((shared_arrays("mnist.npz")["images"] > 127).astype(np.uint8), [60_000])


def _advice(train, test, bond):
    """Every candidate, with as many parameters as an MPS whose bonds are all `bond`."""
    budget = networks.mps(train[0].size).n_parameters(bond)
    flat = [each.reshape(len(each), -1).astype(np.intp) for each in (train, test)]
    found, seconds = timed(infocut.design, train, max_bond=32, max_parameters=budget)
    print(f"{found.verdict} ({seconds:.0f} s). Chow-Liu: {_chow_liu(*flat):.2f}\n")
    header("Structure", "Parameters allowed", "Predicted loss", "Held-out NLL", "Seconds")
    trained = []
    for each in found.candidates:
        model, seconds = timed(networks.BornMachine(each).fit, train)
        trained.append(-model.score(test))
        row(each.name, f"{each.n_parameters:,}", f"{each.predicted_loss:.3g}", f"{trained[-1]:.3f}", f"{seconds:.0f}")
    n_sites = flat[0].shape[1]
    for name, order in (("given", np.arange(n_sites)), ("random", np.random.default_rng(1).permutation(n_sites))):
        model, seconds = timed(networks.BornMachine(order, bond).fit, train)
        row(f"{name}, all bonds {bond}", f"{budget:,}", "", f"{-model.score(test):.3f}", f"{seconds:.0f}")
    agreement = stats.spearmanr([each.predicted_loss for each in found.candidates], trained).statistic
    print(f"\nSpearman correlation of the predicted and trained rankings: {agreement:.2f}")


def mnist_advice():
    _advice(*_binary_mnist(), 8)


def shuffled_advice():
    order = np.random.default_rng(0).permutation(784)
    _advice(*(each.reshape(-1, 784)[:, order].reshape(each.shape) for each in _binary_mnist()), 8)


def nltcs_advice():
    data = shared_arrays("nltcs.npz")
    _advice(data["train"], data["test"], 5)


def classifier():
    header("Feature map", "Test accuracy", "Seconds")
    data = shared_arrays("mnist.npz")
    (train, test), (labels, answers) = (np.split(data[key], [60_000]) for key in ("images", "labels"))
    for feature_map in ("cos-sin", "linear"):
        model, seconds = timed(networks.MPSClassifier(feature_map=feature_map, pool=2).fit, train, labels)
        row(feature_map, f"{model.score(test, answers):.2%}", f"{seconds:.0f}")
