"""Compiled loops for counting."""

import numpy as np

from infocut.data import Array
from infocut.runtime.jit import kernel

_SCATTER = np.uint64(0x9E3779B97F4A7C15)


@kernel()
def find_keys(wanted: Array, slots: Array, keys: Array, n_keys: int, may_add: bool, places: Array) -> int:
    """Fill `places` with the index in `keys` of each wanted key, or -1, and return the number of keys.

    `slots` is a hash table of those indices, whose length is a power of 2. Negative keys are never found or added.
    """
    last = np.uint64(len(slots) - 1)
    for i in range(len(wanted)):
        key, place = wanted[i], -1
        if key >= 0:
            slot = (np.uint64(key) * _SCATTER >> np.uint64(32)) & last
            while slots[slot] >= 0 and keys[slots[slot]] != key:
                slot = (slot + np.uint64(1)) & last
            if slots[slot] < 0 and may_add:
                slots[slot], keys[n_keys] = n_keys, key
                n_keys += 1
            place = slots[slot]
        places[i] = place
    return n_keys


@kernel()
def tally_matches(windows: Array, lag_weights: Array, longest: int, votes: Array, hits: Array) -> None:
    """Each earlier place in a window votes for its own symbol, with the weight of its lag.

    Entry [i, k, j] of `votes` sums over the places whose context matches that of symbol k for just j symbols, or for
    more if j is `longest`. `hits` sums over those of them that vote for the symbol that comes.
    """
    runs = np.zeros(len(lag_weights), np.int64)
    for i in range(len(windows)):
        window = windows[i]
        runs[:] = 0
        for k in range(len(window)):
            unmatched = 0.0
            for lag in range(1, min(k + 1, len(lag_weights))):
                run, weight = runs[lag], lag_weights[lag]
                if run:
                    votes[i, k, run] += weight
                else:
                    unmatched += weight
                if window[k - lag] == window[k]:
                    hits[i, k, run] += weight
                    runs[lag] = min(run + 1, longest)
                else:
                    runs[lag] = 0
            votes[i, k, 0] = unmatched


@kernel()
def tally_vocabulary(windows: Array, shares: Array, votes: Array, hits: Array) -> None:
    """Each symbol that a window has shown votes once: with 1 in the first column, and its share in the second."""
    shown_by = np.full(len(shares), -1, np.int32)
    for i in range(len(windows)):
        n_shown, mass = 0, 0.0
        for k, symbol in enumerate(windows[i]):
            votes[i, k, 0], votes[i, k, 1] = n_shown, mass
            if shown_by[symbol] == i:
                hits[i, k, 0], hits[i, k, 1] = 1, shares[symbol]
            else:
                shown_by[symbol] = i
                n_shown, mass = n_shown + 1, mass + shares[symbol]
