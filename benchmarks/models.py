"""The default scan: its models, its bands, and what they cost."""

import multiprocessing
import resource
import runpy
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy.special import digamma, gammaln

import infocut
from benchmarks.common import IMAGE_SETS, PICTURES, SHARED, curve_error, header, images, row, shared_arrays, timed
from infocut import cuts, fields
from infocut.estimators import Classifier


def _oracle():
    return runpy.run_path(str(SHARED / "twins.py"))


def mnist_bits():
    return _oracle()["sampled_bits"](shared_arrays("mnist.npz")["images"])


def _student(dof=5):
    """Its MI is the Gaussian's, and what the entropies of standard Student-t vectors leave."""

    def entropy(d):
        half = (dof + d) / 2
        return gammaln(dof / 2) - gammaln(half) + half * (digamma(half) - digamma(dof / 2))

    field, family = fields.preset("neighbor-strong"), cuts.squares((28, 28))
    contrast = np.sqrt(dof / np.random.default_rng(0).chisquare(dof, (70_000, 1, 1)))
    truth = field.curve(family) + entropy(family.volumes) + entropy(784 - family.volumes) - entropy(784)
    return field.sample(70_000) * contrast, family.sizes, truth


def _with_truth(samples, truth):
    family = cuts.squares(samples.shape[1:], range(2, samples.shape[1] - 1, 3))
    return samples, family.sizes, np.array([truth(cut.mask.ravel()) for cut in family])


def _gray_forest():
    mnist = shared_arrays("mnist.npz")
    return _with_truth(
        *_oracle()["gray_forest_twin"](mnist["images"][:, 4:24, 4:24], mnist["labels"], 12, 60, 60_000, 3)
    )


def _markov_forest(n_bands=24, seed=11):
    """Fashion-MNIST in bands of uneven width, with no hidden states: each of six clusters has a Markov tree of bands.

    A value is then drawn within its band as the images' own are, which leaves the MI as it is.
    """
    from sklearn.cluster import KMeans

    oracle, generator = _oracle(), np.random.default_rng(seed)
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
    drawn, truth = oracle["_mixed"](trees, 50_000, seed, 3000)
    counts = np.bincount(pixels.ravel(), minlength=256)
    # The shares within each band sum to 1, so band b spans (b, b + 1) of their running sum.
    running = np.cumsum(counts / np.bincount(band_of, counts)[band_of])
    samples = running[:-1].searchsorted(drawn + generator.random(drawn.shape)).astype(np.uint8)
    return _with_truth(samples.reshape(-1, 18, 18), truth)


def _twins():
    oracle, bits = _oracle(), mnist_bits()
    samples, *rest = _with_truth(*oracle["hidden_tree_twin"](bits, states=24, steps=300, n=70_000, seed=0))
    yield "Hidden tree of MNIST", (samples, *rest)
    yield "The same, 7,000 samples", (samples[:7000], *rest)
    crops = shared_arrays("cifar10-gray28.npz")["images"][:, 4:24, 4:24]
    yield "Gaussian mixture of CIFAR-10", _with_truth(*oracle["gaussian_mixture_twin"](crops, 12, n=60_000, seed=0))
    labels = shared_arrays("mnist.npz")["labels"]
    yield "Forest of MNIST", _with_truth(*oracle["forest_twin"](bits[:, 4:24, 4:24], labels, 8, 120, n=60_000, seed=3))
    yield "Student-t field", _student()
    yield "8-bit forest of MNIST", _gray_forest()
    yield "8-bit Markov forest of Fashion-MNIST", _markov_forest()


def _against_truth(cases, **options):
    header("Data", "Peak (nats)", "Best model", "Curve error", "Cuts in the band", "Half-width", "Law", "Seconds")
    held, widths = [], []
    for name, (data, sizes, truth) in cases:
        curve, seconds = timed(infocut.scan, data, sizes=sizes, **options)
        truth = curve.exact_nats if truth is None else truth
        held.append((curve.low <= truth) & (truth <= curve.high))
        widths.append((curve.high - curve.low) / 2 / np.abs(curve.nats))
        errors = f"{curve_error(curve.nats, truth):.1%}", f"{held[-1].mean():.0%}", f"{np.median(widths[-1]):.1%}"
        row(name, f"{truth.max():.2f}", curve.models[0].name, *errors, curve.law.name, f"{seconds:.0f}")
    print(f"\nIn the band: {np.hstack(held).mean():.0%}. Median half-width: {np.median(np.hstack(widths)):.1%}.")


def twins():
    _against_truth(_twins())


def thorough_twin():
    _against_truth([("8-bit forest of MNIST", _gray_forest())], effort="thorough")


def built_in_fields():
    cases = {name: fields.preset(name).stream(70_000) for name in fields.PRESETS}
    _against_truth((name, (data, None, None)) for name, data in cases.items())


def _models(curve):
    return ", ".join(f"{model.name} {model.held_out_nll:.1f}" for model in curve.models)


def likelihoods(cases=((2000, "standard"), (70_000, "standard"))):
    header("Samples", "Effort", "Held-out NLL", "Peak (nats)", "Seconds")
    bits = mnist_bits()
    for n_samples, effort in cases:
        curve, seconds = timed(infocut.scan, bits[:n_samples], effort=effort)
        row(f"{n_samples:,}", effort, _models(curve), _peak(curve), f"{seconds:.0f}")


def _peak(curve):
    at = curve.nats.argmax()
    return f"{curve.nats[at]:.1f} ({curve.low[at]:.1f} to {curve.high[at]:.1f}) at {curve.sizes[at]}"


def real_images(curves=None):
    """Also redraws docs/images.png."""
    from matplotlib.figure import Figure

    curves = curves or {name: infocut.scan(images(name)) for name in IMAGE_SETS}
    header("Data", "Best model", "Bits a pixel", "Peak (nats) at side", "Law", "Exponent", "Sizes fitted")
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    for (name, curve), ax in zip(curves.items(), figure.subplots(1, 3), strict=True):
        best, law = curve.models[0], curve.law
        bits, exponent = f"{best.held_out_nll / 784 / np.log(2):.2f}", f"{law.exponent:.2f} ± {law.exponent_stderr:.2f}"
        row(name, best.name, bits, _peak(curve), law.name, exponent, "{}-{}".format(*law.size_range))
        curve.plot(ax).get_legend().remove()
        ax.set_title(name)
    lines = {label: line for ax in figure.axes for line, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(PICTURES / "images.png", dpi=100)


def invariances(curves=None):
    """No function of each pixel can raise the MI, and transposing cannot change it."""
    header("Data", "Change", "Peak (nats)", "Largest move, as a share of the way to the limit", "Holds")
    for name in ("MNIST", "CIFAR-10"):
        data = images(name).to_array()
        curve = curves[name] if curves else infocut.scan(data)
        coarse, turned = infocut.scan(data >> 5), infocut.scan(data.transpose(0, 2, 1))
        up, down = curve.high - curve.nats, curve.nats - curve.low
        for change, other, share in (
            ("Five low bits dropped", coarse, (coarse.nats - curve.nats) / up),
            ("Transposed", turned, np.maximum((turned.nats - curve.nats) / up, (curve.nats - turned.nats) / down)),
        ):
            row(name, change, _peak(other), f"{share.max():.2f}", "yes" if share.max() < 1 else "no")


def _scan_alone(make_data, options):
    data = make_data()
    # A small scan first, so that loading the compiled kernels is not timed.
    infocut.scan(data[:300, 10:14, 10:14], **{**options, "sizes": [1]})
    curve, seconds = timed(infocut.scan, data, **options)
    return curve, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _in_fresh_process(make_data, **options):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(_scan_alone, make_data, options).result()


def _mnist():
    return images("MNIST").to_array()


def speed():
    header("8-bit MNIST", "Seconds", "Over one paper cut", "Peak resident memory (GB)", "From standard's curve")
    paper = _in_fresh_process(_mnist, estimator=Classifier.paper(), sizes=[10])[1]
    row("One cut of `Classifier.paper()`", f"{paper:.0f}", "1", "", "")
    runs = {effort: _in_fresh_process(_mnist, effort=effort) for effort in ("standard", "quick")}
    for effort, (curve, seconds, gigabytes) in runs.items():
        error = curve_error(curve.nats, runs["standard"][0].nats)
        row(effort, f"{seconds:.0f}", f"{seconds / paper:.2f}", f"{gigabytes:.1f}", f"{error:.1%}")
    return runs["standard"][0]


def _colour_images(n_samples=2000, side=64):
    """Each channel is a mosaic of CIFAR-10 images, and half of it is shared with the other channels."""
    tiles, n_across = shared_arrays("cifar10-gray28.npz")["images"], -(-side // 28)
    picks = np.random.default_rng(0).integers(len(tiles), size=(4, n_samples, n_across, n_across))
    planes = (tiles[picks] // 2).transpose(1, 2, 4, 3, 5, 0).reshape(n_samples, 28 * n_across, -1, 4)[:, :side, :side]
    return planes[..., :3] + planes[..., 3:]


def _largest_images():
    return _colour_images(300, 256)


def large_samples():
    header("Colour images", "Effort", "Held-out NLL", "Peak (nats)", "Seconds", "Peak resident memory (GB)")
    for name, make, effort in (
        ("2,000 of 64x64", _colour_images, "standard"),
        ("300 of 256x256", _largest_images, "quick"),
    ):
        curve, seconds, gigabytes = _in_fresh_process(make, channel_axis=-1, effort=effort)
        row(name, effort, _models(curve), _peak(curve), f"{seconds:.0f}", f"{gigabytes:.1f}")


def traps():
    generator = np.random.default_rng(0)
    header("Data", "Truth", "Least value", "Largest value", "Largest lower limit", "Warnings")

    def scan(name, truth, data):
        curve = infocut.scan(data)
        kinds = ", ".join(note.kind for note in curve.notes if note.severity != "remark")
        row(name, truth, *(f"{value:.3f}" for value in (curve.nats.min(), curve.nats.max(), curve.low.max())), kinds)

    for length in (16, 17, 18, 20):
        bits = generator.integers(2, size=(20_000, length))
        bits[:, -1] = bits[:, :-1].sum(axis=1) % 2
        scan(f"Parity of {length} bits, 20,000 samples", "0.693", bits)
    signs, shape = generator.choice([-1, 1], (20_000, 1, 1)), (20_000, 12, 12)
    for gap in (0.15, 0.5):
        scan(f"Two classes of normals, means ±{gap}", "≤ 0.693", generator.normal(gap * signs, size=shape))
    scan("Two classes of bits", "≤ 0.693", generator.random(shape) < 0.5 + 0.2 * signs)
    twice = generator.normal(size=(10_000, 12, 12)).repeat(2, axis=0) + generator.normal(0, 0.05, shape)
    scan("Noise with every sample twice, slightly altered", "0", generator.permutation(twice))
