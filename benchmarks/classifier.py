"""The classifier against the paper's values, which are read from its figures by eye."""

import numpy as np

import infocut
from benchmarks.common import header, images, row, timed
from infocut import fields
from infocut.estimators import Classifier

# The side at which each field peaks, and the paper's eq. 30 there from 70,000 samples.
_PAPER = {
    "neighbor-weak": (26, 0.03),
    "neighbor-strong": (24, 1.96),
    "uniform-weak": (20, 0.71),
    "uniform-strong": (20, 4.25),
    "shuffled-weak": (21, 0.00),
    "shuffled-strong": (21, 0.87),
}


def _three_repeats(data, estimator, side):
    curve, seconds = timed(infocut.scan, data, estimator=estimator, sizes=[side], n_repeats=3)
    return curve, f"{curve.nats[0]:.2f} ± {curve.details['spread_nats'][0]:.2f}", seconds / 3


def paper_recipe():
    header("Cut", "Paper", "`Classifier.paper()`", "Seconds a fit", "Default", "Seconds a fit", "Speed-up")
    # The first fit of a process also pays for loading PyTorch.
    Classifier().estimate(*np.random.default_rng(0).normal(size=(2, 200)))
    for name, data, side, readout, published in (
        ("neighbor-strong, L=24, eq. 30", fields.preset("neighbor-strong").sample(70_000), 24, "dv", 1.96),
        ("MNIST, L=10, eq. 29", images("MNIST").to_array(), 10, "direct", 4.5),
    ):
        curve, theirs, slow = _three_repeats(data, Classifier.paper(readout=readout), side)
        _, ours, fast = _three_repeats(data, Classifier(readout=readout), side)
        theirs += f" ({curve.nats[0] / published - 1:+.0%})"
        row(name, published, theirs, f"{slow:.0f}", ours, f"{fast:.1f}", f"{slow / fast:.1f}")


def default_on_fields():
    header("Field", "L", "Truth", "Paper", "Default")
    for name, (side, published) in _PAPER.items():
        curve, ours, _ = _three_repeats(fields.preset(name).stream(70_000), Classifier(), side)
        row(name, side, f"{curve.exact_nats[0]:.2f}", f"{published:.2f}", ours)
