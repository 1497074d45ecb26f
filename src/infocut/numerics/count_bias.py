"""The bias of an entropy from counts, read from the counts themselves."""

import math

from infocut.data import Ints


def count_bias(counts: Ints) -> float:
    """How far the sum of c ln c lies above that of the true means. It is a plain loop, so that kernels can compile it.

    c digamma(c) is unbiased but for the cells that stay empty, and those seen once and twice tell how many these are
    (Chao, Wang and Jost, Methods Ecol. Evol. 4, 1091, 2013).
    """
    total, n_once, n_twice = 0.0, 0, 0
    for count in counts:
        if count:
            total += 0.5 + 1 / (12 * count) - 1 / (160 * float(count) ** 3)
            n_once, n_twice = n_once + (count == 1), n_twice + (count == 2)
    mean = 2 * (n_twice + 1) / max(n_once, 1)
    # The logarithm is within 2% of exp(mean) E1(mean).
    return total + n_once * math.log1p((0.5615 + 0.4385 * mean / (mean + 0.65)) / mean)
