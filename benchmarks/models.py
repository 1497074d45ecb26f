"""The default scan: its models, its bands, and what they cost."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import infocut
from benchmarks.common import IMAGE_SETS, PICTURES, curve_error, header, images, row, shared_arrays, timed
from benchmarks.twins import TWINS, gray_forest, mnist_bits
from infocut import fields
from infocut.estimators import Classifier


def _against_truth(cases, **options):
    """Each case has a name, several draws of the samples, the sizes to scan, and the truth unless the draws know it."""
    header("Data", "Peak (nats)", "Best model", "Curve error", "Cuts in the limits", "Half-width")
    held, widths = [], []
    for name, draws, sizes, truth in cases:
        curves = [infocut.scan(data, sizes=sizes, rng=seed, **options) for seed, data in enumerate(draws)]
        truth = curves[0].exact_nats if truth is None else truth
        held.append(np.hstack([(each.low <= truth) & (truth <= each.high) for each in curves]))
        widths.append(np.hstack([(each.high - each.low) / 2 / np.abs(each.nats) for each in curves]))
        error = np.mean([curve_error(each.nats, truth) for each in curves])
        figures = f"{error:.1%}", f"{held[-1].mean():.0%}", f"{np.median(widths[-1]):.1%}"
        row(name, f"{truth.max():.2f}", curves[0].models[0].name, *figures)
    print(f"\nIn the limits: {np.hstack(held).mean():.0%}. Median half-width: {np.median(np.hstack(widths)):.1%}.")


def _thrice(name, make):
    samples, sizes, truth = make(60_000, seed=7)
    return name, np.split(samples, 3), sizes, truth


def twins():
    _against_truth(_thrice(*each) for each in TWINS.items())


def built_in_fields():
    draws = {name: [fields.preset(name).stream(20_000, rng=seed) for seed in range(3)] for name in fields.PRESETS}
    _against_truth((name, own, None, None) for name, own in draws.items())


def misfits():
    """A model of the wrong family, and a cut across which nothing is shared."""
    samples, sizes, truth = gray_forest(20_000, seed=7)
    curve = infocut.scan(samples, sizes=sizes, models="hidden-tree")
    header("Hidden tree alone: curve error", "Cuts in the limits", "Reliable cuts")
    held = (curve.low <= truth) & (truth <= curve.high)
    row(*(f"{each:.0%}" for each in (curve_error(curve.nats, truth), held.mean(), curve.reliable.mean())))
    print()
    header("Centre of another image", "Value", "Low", "High")
    for name in ("MNIST", "CIFAR-10"):
        own, other = np.split(images(name).to_array()[:40_000].copy(), 2)
        own[:, 7:21, 7:21] = other[:, 7:21, 7:21]
        curve = infocut.scan(own)
        row(name, *(f"{each[13]:.2f}" for each in (curve.nats, curve.low, curve.high)))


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

    signs, shape = generator.choice([-1, 1], (20_000, 1, 1)), (20_000, 12, 12)
    for gap in (0.15, 0.5):
        scan(f"Two classes of normals, means ±{gap}", "≤ 0.693", generator.normal(gap * signs, size=shape))
    scan("Two classes of bits", "≤ 0.693", generator.random(shape) < 0.5 + 0.2 * signs)
    twice = generator.normal(size=(10_000, 12, 12)).repeat(2, axis=0) + generator.normal(0, 0.05, shape)
    scan("Noise with every sample twice, slightly altered", "0", generator.permutation(twice))
