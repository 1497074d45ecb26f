"""Born machines on graphs with loops. Times are CPU seconds."""

import time

import numpy as np
from PIL import Image

import infocut
from benchmarks.common import PICTURES, header, row, shared_arrays
from benchmarks.ising import CRITICAL, Ising
from infocut import graphs, networks
from infocut.report._advice import next_step

_GRAPHS = {
    "mps": lambda grid: graphs.mps(int(np.prod(grid))),
    "tree": graphs.grid_tree,
    "peps": graphs.peps,
    "mera": graphs.mera,
}
_COLUMNS = ("Network", "Parameters", "Test NLL", "Contraction", "Seconds")


def _compared(structure, bond, train, test, entropy=None):
    start = time.process_time()
    model = networks.BornMachine(structure, bond).fit(train)
    seconds, nll, training = time.process_time() - start, -model.score(test), model.training_
    row(
        f"{structure}, bond {bond}",
        f"{training.n_parameters:,}",
        f"{nll:.2f}" + (f" ({nll / entropy - 1:+.2%})" if entropy else ""),
        training.contraction,
        f"{seconds:.0f}",
    )
    return model


def _nearest_bond(structure, grid, n_parameters):
    graph = _GRAPHS[structure](grid)
    return min(range(2, 33), key=lambda bond: abs(np.log(graph.n_parameters(bond) / n_parameters)))


def _ising(beta):
    """Training and test samples, and the true NLL of the second."""
    model = Ising((8, 8), beta)
    train, test = np.split(model.sample(30_000), [20_000])
    return train, test, -model.log_probabilities(test).mean()


def ising():
    train, test, entropy = _ising(CRITICAL)
    print(f"True NLL of the test samples: {entropy:.2f}\n")
    header(*_COLUMNS)
    for structure, bond in (("peps", 2), ("mps", 9), ("mps", 16), ("tree", 16)):
        _compared(structure, bond, train, test, entropy)


def mnist():
    pooled = shared_arrays("mnist.npz")["images"].reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4))
    train, test = np.split((pooled > 127).astype(np.uint8), [60_000])
    header(*_COLUMNS)
    models = [_compared(structure, bond, train, test) for structure, bond in (("peps", 2), ("mps", 4), ("tree", 4))]
    # Two lines each of data, the PEPS, the MPS and the tree.
    tiles = np.concatenate([test[:32], *(model.sample(32) for model in models)])
    tiles = np.pad(255 * tiles, [(0, 0), (1, 1), (1, 1)], constant_values=96).astype(np.uint8)
    sheet = np.block([list(line) for line in tiles.reshape(-1, 16, 16, 16)])
    Image.fromarray(sheet.repeat(4, axis=0).repeat(4, axis=1)).save(PICTURES / "peps-samples.png")


def chain():
    """The middle line of a critical Ising strip has correlations at many lengths."""
    train, test = np.split(Ising((32, 9)).sample(30_000)[:, :, 4], [20_000])
    header(*_COLUMNS)
    for structure, bond in (("mera", 2), ("mps", 3), ("tree", 3)):
        _compared(structure, bond, train, test)


def thesis():
    """Each network has the bond that brings it nearest to the parameters of a PEPS of bond 2."""
    warm, order = _ising(0.3), np.random.default_rng(0).permutation(64)
    shuffled = (*(bits.reshape(-1, 64)[:, order].reshape(bits.shape) for bits in warm[:2]), warm[2])
    bonds = {name: _nearest_bond(name, (8, 8), graphs.peps((8, 8)).n_parameters(2)) for name in _GRAPHS}
    for name, (train, test, entropy) in {
        "Ising at beta 0.3": warm,
        "Critical Ising": _ising(CRITICAL),
        "Ising at beta 0.3, sites shuffled": shuffled,
    }.items():
        curve = infocut.scan(train, effort="quick")
        least = ", ".join(f"{bound.network} {bound.dimension}" for bound in curve.bonds)
        print(f"\n{name}. True NLL: {entropy:.2f}. Law: {curve.law.name}. Least bonds: {least}.")
        print(" ".join(next_step(curve)), end="\n\n")
        header(*_COLUMNS)
        for structure, bond in bonds.items():
            try:
                _compared(structure, bond, train, test, entropy)
            except infocut.InputError:
                row(f"{structure}, bond {bond}", "", "Refused as too costly", "", "")
