"""Passes over a hidden tree, for one block of rows at a time.

Nodes are in breadth-first order, so the children of node j are ``first_child[j] : first_child[j + 1]``. Rows lie along
the last axis, which lets every inner loop be vectorised whatever the number of states. The root has a parent too,
whose states are equally likely.
"""

import numpy as np

from infocut.data import Array
from infocut.numerics.scalar_kernels import compiled

_BLOCK = 64
# Keeps products of beliefs out of the slow denormal range.
_LEAST_BELIEF = np.float32(1e-12)


@compiled
def _emit(emission: Array, bins: Array, belief: Array) -> None:
    for state in range(len(belief)):
        for row in range(len(bins)):
            belief[state, row] = emission[state, bins[row]]


@compiled
def _absorb(belief: Array, message: Array, total: Array) -> None:
    """Multiply a child's message into a belief and normalise it. `total` receives what it was divided by."""
    total.fill(0)
    for state in range(len(belief)):
        for row in range(len(total)):
            belief[state, row] *= message[state, row]
            total[row] += belief[state, row]
    for state in range(len(belief)):
        for row in range(len(total)):
            belief[state, row] = max(belief[state, row] / total[row], _LEAST_BELIEF)


@compiled
def _divide(posterior: Array, message: Array) -> None:
    for state in range(len(message)):
        for row in range(message.shape[1]):
            message[state, row] = posterior[state, row] / message[state, row]


@compiled
def expected_counts(
    first_child: Array, transitions: Array, emissions: Array, bins: Array, pairs: Array, emitted: Array
) -> None:
    """EM's first step: add up how often `bins`, of shape (nodes, rows), use each transition and each emission."""
    n_nodes, n_states, _ = transitions.shape
    outer = np.empty((n_states, n_states), np.float32)
    space = np.empty((2, n_nodes * n_states * _BLOCK), np.float32)
    for start in range(0, bins.shape[1], _BLOCK):
        block = bins[:, start : start + _BLOCK].copy()
        shape = n_nodes, n_states, block.shape[1]
        beliefs = space[0][: block.size * n_states].reshape(shape)
        messages = space[1][: block.size * n_states].reshape(shape)
        total, above = np.empty(shape[2], np.float32), np.empty(shape[1:], np.float32)
        for node in range(n_nodes - 1, -1, -1):
            _emit(emissions[node], block[node], beliefs[node])
            for child in range(first_child[node], first_child[node + 1]):
                _absorb(beliefs[node], messages[child], total)
            np.dot(transitions[node], beliefs[node], messages[node])
        # On the way down, a belief becomes a posterior, and a message becomes its parent's posterior divided by it.
        above.fill(1)
        _absorb(above, messages[0], total)
        _divide(above, messages[0])
        for node in range(n_nodes):
            belief = beliefs[node]
            np.dot(messages[node], belief.T, outer)
            np.dot(transitions[node].T, messages[node], above)
            for state in range(n_states):
                for below in range(n_states):
                    pairs[node, state, below] += outer[state, below] * transitions[node, state, below]
                for row in range(shape[2]):
                    belief[state, row] *= above[state, row]
            for row in range(shape[2]):
                for state in range(n_states):
                    emitted[node, state, block[node, row]] += belief[state, row]
            for child in range(first_child[node], first_child[node + 1]):
                _divide(belief, messages[child])


@compiled
def log_marginals(first_child: Array, transitions: Array, emissions: Array, bins: Array, masks: Array) -> Array:
    """Of shape (masks, rows). A subtree keeps its message for as long as the masks do not change within it."""
    n_nodes, n_states, _ = transitions.shape
    logs = np.empty((len(masks), bins.shape[1]))
    is_stale = np.empty(n_nodes, np.bool_)
    for start in range(0, bins.shape[1], _BLOCK):
        block = bins[:, start : start + _BLOCK].copy()
        n_rows = block.shape[1]
        messages, log_scales = np.ones((n_nodes, n_states, n_rows), np.float32), np.zeros((n_nodes, n_rows))
        belief, total = np.empty((n_states, n_rows), np.float32), np.empty(n_rows, np.float32)
        previous = np.zeros(n_nodes, np.bool_)
        for index, mask in enumerate(masks):
            for node in range(n_nodes - 1, -1, -1):
                first, last = first_child[node], first_child[node + 1]
                is_stale[node] = mask[node] != previous[node] or is_stale[first:last].any()
                if not is_stale[node]:
                    continue
                if mask[node]:
                    _emit(emissions[node], block[node], belief)
                else:
                    belief.fill(1)
                log_scales[node].fill(0)
                for child in range(first, last):
                    _absorb(belief, messages[child], total)
                    for row in range(n_rows):
                        log_scales[node, row] += log_scales[child, row] + np.log(total[row])
                np.dot(transitions[node], belief, messages[node])
            belief.fill(1 / n_states)
            _absorb(belief, messages[0], total)
            for row in range(n_rows):
                logs[index, start + row] = log_scales[0, row] + np.log(total[row])
            previous = mask
    return logs


@compiled
def _count_shared_bits(first: Array, second: Array) -> np.int64:
    count, u = np.int64(0), np.uint64
    for index in range(len(first)):
        # The compiler knows this idiom, and emits one instruction for it.
        word = first[index] & second[index]
        word -= (word >> u(1)) & u(0x5555555555555555)
        word = (word & u(0x3333333333333333)) + ((word >> u(2)) & u(0x3333333333333333))
        count += np.int64((((word + (word >> u(4))) & u(0x0F0F0F0F0F0F0F0F)) * u(0x0101010101010101)) >> u(56))
    return count


@compiled
def pairwise_information(indicators: Array, n_rows: int) -> Array:
    """Plug-in MI below the diagonal, from indicators of shape (features, groups, words) with a bit for each row."""
    n_features, n_groups, _ = indicators.shape
    information, shares = np.zeros((n_features, n_features)), np.empty((n_features, n_groups))
    for i in range(n_features):
        for a in range(n_groups):
            shares[i, a] = _count_shared_bits(indicators[i, a], indicators[i, a]) / n_rows
        for j in range(i):
            for a in range(n_groups):
                for b in range(n_groups):
                    joint = _count_shared_bits(indicators[i, a], indicators[j, b]) / n_rows
                    if joint > 0:
                        information[i, j] += joint * np.log(joint / (shares[i, a] * shares[j, b]))
    return information
