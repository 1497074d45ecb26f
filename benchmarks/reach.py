"""Conditional MI between regions, and Markov lengths, beside exact values."""

import tempfile
from functools import partial
from unittest import mock

import numpy as np

import infocut
from benchmarks.common import IMAGE_SETS, PICTURES, SHARED, header, images, row, shared_arrays, timed
from benchmarks.ising import Ising
from benchmarks.quantum import Code, FermionChain
from benchmarks.twins import mnist_bits, oracles
from infocut import cuts, fields
from infocut.cli import main
from infocut.networks import BornMachine
from infocut.report._advice import next_step
from infocut.scaling import _auto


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


def _values(estimates):
    return np.array([(each.nats, each.low, each.high) for each in estimates]).T


def _cases(seed):
    """Each one's name, its values with their limits, the exact values, and a remark."""
    density = infocut.fit_density(FermionChain(24).sample(50_000, seed), rng=seed)
    ends = [density.mutual_information(range(12 - k), given=range(12 - k, 12 + k)) for k in (1, 2, 4, 6)]
    yield "XX chain of 24", _values(ends), np.array([0.54, 0.41, 0.29, 0.19]), density.shells(range(12)).verdict

    density = infocut.fit_density(Code.toric(12).sample(10_000, seed), rng=seed)
    top, bottom, sides = np.zeros((3, 12, 12), bool)
    top[2:4, 2:10] = bottom[8:10, 2:10] = sides[4:8, 2:4] = sides[4:8, 8:10] = True
    yield "Toric code, annulus", _values([density.mutual_information(top, bottom, given=sides)]), np.log([2]), ""

    for name, make in (("Hidden Markov chain", hidden_chain), ("AR(1) with noise", noisy_ar)):
        samples, truth = make(50_000, 40, seed)
        shells = infocut.fit_density(samples, rng=seed).shells(range(15), widths=range(5))
        exact = np.array([truth(15, width) for width in shells.widths])
        length = -1 / np.polyfit(shells.widths, np.log(exact), 1)[0]
        yield name, (shells.nats, shells.low, shells.high), exact, f"{shells.verdict} Exact: {length:.2f}"

    for beta in (0.3, 0.44, 0.55):
        density = infocut.fit_density(fields.ising((8, 8), beta).sample(20_000, rng=seed), rng=seed)
        shells = density.shells(cuts.squares((8, 8), [2])[0])
        values = shells.nats[1:], shells.low[1:], shells.high[1:]
        yield f"Ising, beta {beta}, cut of {shells.nats[0]:.2f}", values, 0 * values[0], shells.verdict


def reach(seeds=range(5)):
    header("Seed", "Data", "Exact", "Measured", "In the limits", "Markov length")
    for seed in seeds:
        for name, (nats, low, high), exact, remark in _cases(seed):
            spelled = (", ".join(f"{each:z.3f}" for each in own) for own in (exact, nats))
            row(seed, name, *spelled, f"{np.sum((low <= exact) & (exact <= high))} of {len(nats)}", remark)


def _carried(shells):
    frame = shells.to_frame()[1:].select("share", "share_low", "share_high")
    return ["{:.0%} ({:.0%} to {:.0%})".format(*each) for each in frame.iter_rows()]


def shares(names=("Forest", "8-bit forest")):
    header("Round a square of 7", "Width 1", "Width 2", "Width 4")
    mnist = shared_arrays("mnist.npz")
    makers = {
        "Forest": partial(oracles()["forest_twin"], mnist_bits()[:, 4:24, 4:24], mnist["labels"], 8, 120),
        "8-bit forest": partial(oracles()["gray_forest_twin"], mnist["images"][:, 4:24, 4:24], mnist["labels"], 12, 60),
    }
    a, *grown = (cut.mask.ravel() for cut in cuts.squares((20, 20), [7, 9, 11, 15]))
    for name in names:
        samples, truth = makers[name](60_000, 21, 6000)
        row(f"{name}, truth", *(f"{truth(a, each & ~a) / truth(a):.0%}" for each in grown))
        row(f"{name}, measured", *_carried(infocut.fit_density(samples).shells(a, widths=[1, 2, 4])))


def timed_scan(data, **options):
    """The curve, the seconds that it took, and those of its shells."""
    measure, seconds = _auto._middle_shells, []

    def timing(*arguments):
        shells, taken = timed(measure, *arguments)
        seconds.append(taken)
        return shells

    with mock.patch.object(_auto, "_middle_shells", timing):
        return *timed(infocut.scan, data, **options), sum(seconds)


def real_images():
    """Returns the curves."""
    header("Data", "Width 1", "Width 2", "Width 4", "Reach", "Seconds", "Added by the shells")
    curves = {}
    for name in IMAGE_SETS:
        curves[name], seconds, added = timed_scan(images(name))
        shells = curves[name].shells
        row(name, *_carried(shells), shells.verdict, f"{seconds:.0f}", f"{added / (seconds - added):.0%}")
    return curves


def advice():
    """The advised network beside the others, at the bond that each would be given by default."""
    header("Field", "Reach", "Advice", "Its excess NLL", "MPS", "Tree", "Design")
    model = Ising((8, 10), 0.35)
    local = model.sample(30_000)
    entropy = -model.log_probabilities(local[20_000:]).mean()
    shuffled = np.random.default_rng(0).permutation(local.reshape(-1, 80), axis=1).reshape(local.shape)
    for name, data in (("Local", local), ("Shuffled", shuffled)):
        train, test = np.split(data, [20_000])
        curve = infocut.scan(train)
        words = next_step(curve)[1].split()
        advised = words[words.index("--structure") + 1], int(words[words.index("--max-bond") + 1])
        networks = (advised, ("mps", 16), ("tree", 16), ("design", 16))
        nlls = {own: -BornMachine(*own).fit(train).score(test) for own in dict.fromkeys(networks)}
        row(name, curve.shells.reach, "{} {}".format(*advised), *(f"{nlls[own] / entropy - 1:.2%}" for own in networks))


def rydberg():
    """Also redraws docs/rydberg.png, as the tutorial does."""
    from matplotlib.figure import Figure

    command = ["compare", str(SHARED / "data" / "rydberg-16x16.npz"), "--by", "params", "--quiet"]
    flags = ["--cuts", "rows", "--symmetries", "reflection,rotation", "--effort", "quick"]
    with tempfile.TemporaryDirectory() as folder:
        print(f"The tutorial's: {timed(main, [*command, *flags, '-o', f'{folder}/sweep.json'])[1]:.0f} seconds")
        sweep = infocut.load(f"{folder}/sweep.json")
    draw_rydberg(sweep, Figure(figsize=(8, 3.2), layout="constrained"))
    print(f"With default settings: {timed(main, command)[1]:.0f} seconds")


def draw_rydberg(sweep, figure):
    half, reach = figure.subplots(1, 2)
    sweep.plot(half, "half").set(xlabel="Detuning Δ/Ω", ylim=(-0.2, 2.8))
    sweep.plot(reach, "reach").set(xlabel="Detuning Δ/Ω", ylim=(-0.6, 0.9))
    figure.savefig(PICTURES / "rydberg.png", dpi=150)
