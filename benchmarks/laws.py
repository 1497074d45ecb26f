"""The verdict on real images, and on fields of other shapes and couplings."""

import math
from collections import Counter

import infocut
from benchmarks.common import IMAGE_SETS, header, images, row
from infocut import fields

_NAMES = ("boundary", "volume", "logarithmic", "none", "inconclusive")
_SHAPES = [(64,), (150,), (12, 12), (20, 20), (14, 26), (17, 11), (7, 7, 7), (6, 8, 9)]
# As shares of the strongest coupling that is still positive definite.
_STRENGTHS = (0.3, 0.5, 0.7, 0.9, 0.97)


def real_data():
    header("Data", "Law", "Exponent", "Sizes used", "Peak (nats)")
    for name in IMAGE_SETS:
        curve = infocut.scan(images(name), estimator="gaussian")
        law = curve.law
        exponent = f"{law.exponent:.2f} ± {law.exponent_stderr:.2f}"
        row(name, law.name, exponent, "{}-{}".format(*law.size_range), f"{curve.nats.max():.1f}")


def other_fields():
    header("Field", *_NAMES)
    for make in (fields.neighbor, fields.shuffled, fields.uniform):
        verdicts = Counter()
        for seed, shape in enumerate(_SHAPES):
            if make is fields.uniform:
                couplings = [-share / (math.prod(shape) - 1) for share in (0.7, 0.9, 0.97, 0.995, 0.9999)] + [0.05]
            else:
                limit = 1 / sum(2 * math.cos(math.pi / (length + 1)) for length in shape)
                couplings = [-share * limit for share in _STRENGTHS] + [0.6 * limit]
            verdicts.update(infocut.scan(make(shape, q).stream(70_000, rng=seed)).law.name for q in couplings)
        row(make.__name__, *(verdicts[name] for name in _NAMES))
