"""The one test of whether a model beats another."""

import math

from infocut.data import Floats


def is_clear_gain(gains: Floats, n_errors: float) -> bool:
    """Whether the mean of the gains, on independent held-out rows or blocks, passes 0 by so many standard errors."""
    return len(gains) > 1 and bool(gains.mean() > n_errors * gains.std(ddof=1) / math.sqrt(len(gains)))
