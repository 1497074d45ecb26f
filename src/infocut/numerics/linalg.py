"""Eq. 34 for every prefix of an ordering, from two Cholesky factors."""

import numpy as np
import scipy

from infocut.data import Floats, Ints


def ordered_cholesky(matrix: Floats, order: Ints) -> Floats:
    """The lower factor of a positive definite matrix whose rows and columns are put in `order`."""
    # The transpose is the same matrix in Fortran order, which LAPACK factors in place.
    reordered = matrix.take(order, axis=0).take(order, axis=1).T
    return scipy.linalg.cholesky(reordered, lower=True, overwrite_a=True, check_finite=False)


def prefix_sums(values: Floats) -> Floats:
    """Sums of the first 0, 1, ..., n entries along the last axis."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    return sums


def prefix_information(forward: Floats, backward: Floats) -> Floats:
    """Gaussian MI between the first k variables and the rest, for k = 0, ..., d.

    The arguments are the factors in an order and in its reverse. They may be of the covariance or
    of the precision matrix: eq. 34 has the same value for both.
    """
    return prefix_sums(np.log(np.diag(forward) / np.diag(backward)[::-1]))
