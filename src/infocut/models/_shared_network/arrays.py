"""The arrays that state the network, which the compiled kernels and PyTorch both read."""

from typing import NamedTuple

from infocut.data import Array
from infocut.models._constraints.hints import N_HINTS

# The channels of `Batch.numbers`, which `Reader` defines. Channels after these are rows of `OrderLayout.basis`.
SCORE, PREDICTION, PRECISION, LOG_SCALE, RESIDUAL, SIZE = range(N_NUMBERS := 6)
# Labels have no such numbers, so these channels can hold their `Hints`.
HINTS = range(PREDICTION, PREDICTION + N_HINTS)
# These come last in `Batch.numbers`, if at all: a score times that of each of its first sources.
PAIRS = range(-4, 0)
# The components with a smooth shape have the distribution function sigmoid(t + c t ** 3), for each c here. With 0 it is
# the logistic, and with the last within 0.0002 of a normal's.
CUBICS = (0.0, 0.0, 0.0173)
LEAST_LOG_SCALE, MOST_LOG_SCALE = -7.0, 5.0
# In scales: of a level from a component's mean, and of a source's score from the prediction.
MOST_DISTANCE, MOST_CONTRAST = 25.0, 8.0
# The leading fields of `Weights`, which all slots and orders share.
N_SHARED = 3
# The first hidden units are a softmax, times the size, and can hold the chances of hidden classes.
N_CLASSES, CLASS_SIZE = 16, 4.0


class Batch(NamedTuple):
    """The last two axes of each array are (features + 1, rows)."""

    levels: Array
    bins: Array  # as columns of `OrderLayout.basis`
    within: Array  # the level's probability given its bin
    numbers: Array  # one for each channel, or none for labels without hints
    stretches: Array  # the level's lower end, upper end and width, from its prediction and in units of its scale


class OrderLayout(NamedTuple):
    """How the network reads one order. The first five arrays have a row for each place in it."""

    order: Array
    sources: Array  # the feature itself, and then the predecessors in its patch
    keys: Array  # for each source, an index of `key_rows`
    patterns: Array  # indices of `Weights.readout`
    slots: Array  # indices of the `own_` weights
    reads: Array  # (inputs, 2): a column of `sources`, and a channel
    key_rows: Array  # (keys, channels): rows of `Weights.patch`
    basis: Array  # (waves, bins): the numbers that stand for each bin
    summed: Array  # the channels that enter the running sum
    centres: Array  # (summed, features): their means
    gains: Array  # (summed,)
    starts: Array  # (slots, outputs), added to the outputs
    n_bins: int
    n_copies: int


class Weights(NamedTuple):
    patch: Array  # (key rows, width)
    gates: Array  # (1 + width, 2 * products), the first row a bias
    readout: Array  # (patterns, units, outputs)
    own_patch: Array  # (slots, 1 + first inputs, width), the first row a bias
    own_gates: Array  # (slots, 1, 2 * products)
    own_readout: Array  # (slots, units, outputs)
    own_embedding: Array  # (slots, summed, width)
