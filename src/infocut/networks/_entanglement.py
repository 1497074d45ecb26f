"""Entanglement of tensors that are small enough to hold (eqs. 5-13, 19-24), in nats."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import entr

from infocut.cuts import Cut
from infocut.data import Array, Floats, as_numeric, distinct_rows, require_finite
from infocut.networks._encoding import Encoding
from infocut.runtime import Estimate, InputError, failure, whole_number

_MOST_BLOCK_SIDE = 12_000


def _as_tensor(tensor: Any) -> Array:
    array = np.asarray(tensor) if np.iscomplexobj(tensor) else as_numeric(tensor, "The tensor").astype(np.float64)
    require_finite(np.abs(np.atleast_1d(array)), "The tensor")
    if array.ndim < 2 or not array.any():
        raise InputError("The tensor needs two or more axes, and an entry that is not 0.")
    return array


def schmidt_values(tensor: Any, inner: int | Sequence[int]) -> Floats:
    """The singular values of the normalised tensor, largest first, between the axes `inner` and the rest.

    A single number stands for that many leading axes.
    """
    array = _as_tensor(tensor)
    axes = list(inner) if isinstance(inner, Sequence | np.ndarray) else list(range(whole_number(inner, "inner")))
    if not set(axes) < set(range(array.ndim)) or not 0 < len(axes) == len(set(axes)):
        raise InputError(f"inner must name some, but not all, of the tensor's axes 0 to {array.ndim - 1}.")
    matrix = np.moveaxis(array, axes, range(len(axes))).reshape(math.prod(array.shape[axis] for axis in axes), -1)
    values = linalg.svdvals(matrix / np.abs(matrix).max())
    return values / np.linalg.norm(values)


def entanglement_entropy(tensor: Any, inner: int | Sequence[int]) -> float:
    """The entropy of the squared `schmidt_values`.

    >>> round(entanglement_entropy(sqrt_state([[0.5, 0], [0, 0.5]]), 1), 4)
    0.6931
    """
    return float(entr(schmidt_values(tensor, inner) ** 2).sum())


def sqrt_state(table: Any) -> Floats:
    """The unit tensor whose squares are a table of probabilities or counts (eq. 21)."""
    array = _as_tensor(table)
    if np.iscomplexobj(array) or (array < 0).any():
        raise InputError("A table of probabilities or counts cannot have negative or complex entries.")
    return np.sqrt(array / array.sum())


def tensor_train(tensor: Any, *, max_bond: int | None = None, tolerance: float = 1e-12) -> list[Array]:
    """Cores of shape (left, site, right) whose product is the tensor, by one truncated SVD for each bond.

    The error is at most `tolerance` times the tensor's norm, unless `max_bond` forces more.
    """
    array = _as_tensor(tensor)
    most = array.size if max_bond is None else whole_number(max_bond, "max_bond")
    if not 0 <= tolerance < 1:
        raise InputError(f"tolerance must be at least 0 and under 1, not {tolerance!r}.")
    allowed = (tolerance * np.linalg.norm(array)) ** 2 / (array.ndim - 1)
    cores, rest = [], array.reshape(1, -1)
    for n_levels in array.shape[:-1]:
        left, values, right = linalg.svd(rest.reshape(len(rest) * n_levels, -1), full_matrices=False)
        size = int(np.clip(np.count_nonzero(np.cumsum(values[::-1] ** 2) > allowed), 1, most))
        cores.append(left[:, :size].reshape(-1, n_levels, size))
        rest = values[:size, None] * right[:size]
    return [*cores, rest[..., None]]


def sample_entanglement(data: Any, cut: Cut | Any, *, levels: int = 2) -> Estimate:
    """The entanglement across a `Cut` or a mask of the encoded samples' own state (eq. 23). It saturates at ln n."""
    codes = Encoding.fit(data, levels)._codes(data, whole=True)
    inner, n_rows = np.asarray(cut.mask if isinstance(cut, Cut) else cut, dtype=bool).ravel(), codes.shape[1]
    if len(inner) != len(codes) or inner.all() or not inner.any():
        raise InputError(f"The cut must part the data's {len(codes):,} features in two.")
    rows, columns = (distinct_rows(codes[side].T)[1] for side in (inner, ~inner))
    state = sparse.csr_array((np.full(n_rows, 1 / n_rows), (rows, columns))).sqrt()
    # Samples that share neither side's pattern lie in separate blocks, most of which are a single row or column.
    blocks = connected_components(sparse.block_array([[None, state], [state.T, None]]), directed=False)[1]
    of_row, of_column = np.split(blocks, [state.shape[0]])
    is_line = np.minimum(np.bincount(of_row), np.bincount(of_column)) == 1
    weights = [np.bincount(of_row[rows])[is_line] / n_rows]
    for label in np.flatnonzero(~is_line):
        block = state[np.flatnonzero(of_row == label)][:, np.flatnonzero(of_column == label)]
        if min(block.shape) > _MOST_BLOCK_SIDE:
            raise InputError(f"Over {_MOST_BLOCK_SIDE:,} patterns on each side are linked by samples. Use fewer.")
        block = block if block.shape[0] < block.shape[1] else block.T
        weights.append(linalg.eigvalsh((block @ block.T).toarray()).clip(min=0))
    nats = float(entr(np.concatenate(weights)).sum())
    details = {"ceiling_nats": math.log(n_rows)}
    estimate = Estimate(nats=nats, stderr=None, n_samples=n_rows, estimator="sample state", details=details)
    cause = (
        f"Many patterns occur only a few times, so the value is drawn towards its ceiling of ln n = "
        f"{math.log(n_rows):.2f} nats, and says little of the distribution that the samples came from."
    )
    return estimate._noting(failure("ceiling", cause)) if min(state.shape) > n_rows / 10 else estimate
