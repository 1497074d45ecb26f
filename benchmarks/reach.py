"""Conditional MI between regions, and Markov lengths, beside exact values."""

import numpy as np

import infocut
from benchmarks.common import header, row, shared_arrays, timed
from benchmarks.quantum import Code, FermionChain
from benchmarks.twins import mnist_bits, oracles
from infocut import cuts, fields


def noisy_ar(n_samples, length, seed, coefficient=0.95, noise=4.0):
    """Samples, and their exact I(the first sites; the rest | a gap)."""
    covariance = coefficient ** np.abs(np.subtract.outer(*[np.arange(length)] * 2)) + noise * np.eye(length)

    def truth(size, width):
        spans = ((0, size + width), (size, length), (size, size + width), (0, length))
        return np.array([1, 1, -1, -1]) @ [np.linalg.slogdet(covariance[i:j, i:j])[1] / 2 for i, j in spans]

    return np.random.default_rng(seed).multivariate_normal(np.zeros(length), covariance, n_samples), truth


def hidden_chain(n_samples, length, seed, flip=0.05, noise=0.2):
    """The same for a hidden Markov chain of bits, by the forward algorithm on other samples."""
    field = fields.hidden_markov(length, 2, flip, noise)
    chances, entropies = np.full(200_000, 0.5), [0.0]
    for seen in field.sample(len(chances), rng=10**6).T:
        on, off = chances * np.where(seen, 1 - noise, noise), (1 - chances) * np.where(seen, noise, 1 - noise)
        entropies.append(entropies[-1] - np.log(on + off).mean())
        chances = flip + (1 - 2 * flip) * on / (on + off)
    # The chain is stationary, so an entropy depends on the length alone. Later steps are averaged, to cut the noise.
    steps = np.diff(entropies)
    steps[15:] = steps[15:].mean()
    entropies = np.r_[0, steps.cumsum()]

    def truth(size, width):
        return entropies[size + width] + entropies[length - size] - entropies[width] - entropies[length]

    return field.sample(n_samples, rng=seed), truth


def _row(name, estimates, truths, seconds, more=""):
    nats, low, high = estimates
    spelled = (", ".join(f"{each:z.3f}" for each in own) for own in (truths, nats))
    row(name, *spelled, f"{np.sum((low <= truths) & (truths <= high))} of {len(nats)}", more, f"{seconds:.0f}")


def _values(estimates):
    return np.array([(each.nats, each.low, each.high) for each in estimates]).T


def reach(seed=0):
    header("Data", "Exact", "Measured", "In the limits", "Markov length", "Seconds to fit")
    density, seconds = timed(infocut.fit_density, FermionChain(24).sample(50_000, seed), rng=seed)
    ends = [density.mutual_information(range(12 - k), given=range(12 - k, 12 + k)) for k in (1, 2, 4, 6)]
    _row(
        "XX chain of 24",
        _values(ends),
        np.array([0.54, 0.41, 0.29, 0.19]),
        seconds,
        density.shells(range(12)).markov_length,
    )

    density, seconds = timed(infocut.fit_density, Code.toric(12).sample(20_000, seed), rng=seed)
    top, bottom, sides = np.zeros((3, 12, 12), bool)
    top[2:4, 2:10] = bottom[8:10, 2:10] = sides[4:8, 2:4] = sides[4:8, 8:10] = True
    _row("Toric code, annulus", _values([density.mutual_information(top, bottom, given=sides)]), np.log([2]), seconds)

    for name, make, size in (("Hidden Markov chain", hidden_chain, 15), ("AR(1) with noise", noisy_ar, 15)):
        samples, truth = make(50_000, 40, seed)
        density, seconds = timed(infocut.fit_density, samples, rng=seed)
        shells = density.shells(range(size), widths=range(5))
        exact = np.array([truth(size, width) for width in shells.widths])
        length = -1 / np.polyfit(shells.widths, np.log(exact), 1)[0]
        _row(name, (shells.nats, shells.low, shells.high), exact, seconds, f"{shells.verdict} Exact: {length:.2f}")

    square = cuts.squares((8, 8), [2])[0]
    for beta in (0.3, 0.44, 0.55):
        field = fields.ising((8, 8), beta)
        density, seconds = timed(infocut.fit_density, field.sample(20_000, rng=seed), rng=seed)
        shells = density.shells(square)
        values = (shells.nats[1:], shells.low[1:], shells.high[1:])
        _row(f"Ising, beta {beta}, cut of {shells.nats[0]:.2f}", values, 0 * values[0], seconds, shells.verdict)


def shares():
    header("Forest of MNIST, round a square of 7", "Width 1", "Width 2", "Width 4")
    labels = shared_arrays("mnist.npz")["labels"]
    samples, truth = oracles()["forest_twin"](mnist_bits()[:, 4:24, 4:24], labels, 8, 120, 20_000, 7, 20_000)
    a, *grown = (cut.mask.ravel() for cut in cuts.squares((20, 20), [7, 9, 11, 15]))
    row("True share", *(f"{truth(a, each & ~a) / truth(a):.0%}" for each in grown))
    frame = infocut.fit_density(samples).shells(a, widths=[1, 2, 4]).to_frame()
    row("Measured", *("{:.0%} ({:.0%} to {:.0%})".format(*each) for each in frame[1:, 4:7].iter_rows()))
