"""The density that both kinds of mixture are made of."""

import math

import numpy as np
from scipy.special import gammaln

from infocut.data import Array, Floats


def log_student(distances: Floats, n_dimensions: Array | int, dof: float) -> Floats:
    """ln of a Student-t's density at these squared Mahalanobis distances, if its scale matrix has determinant 1.

    With infinite degrees of freedom it is a Gaussian's.
    """
    half = n_dimensions / 2
    if math.isinf(dof):
        return -distances / 2 - half * math.log(2 * math.pi)
    constant = gammaln(dof / 2 + half) - gammaln(dof / 2) + dof / 2 * math.log(dof) - half * math.log(math.pi)
    return constant - (dof / 2 + half) * np.log(distances + dof)
