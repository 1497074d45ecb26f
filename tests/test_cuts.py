import itertools

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from infocut import InputError, cuts


def test_default_squares_are_the_papers():
    family = cuts.squares((28, 28))
    assert family.sizes.tolist() == list(range(1, 27))
    for cut in family:
        start = 14 - cut.size // 2
        assert cut.mask[start : start + cut.size, start : start + cut.size].all()
        assert (cut.volume, cut.boundary) == (cut.size**2, 4 * cut.size)


@pytest.mark.parametrize(
    ("make", "shape", "size", "volume", "boundary"),
    [
        (cuts.squares, (9, 9, 9), 3, 27, 54),
        (cuts.squares, (6, 20), 6, 36, 12),
        (cuts.squares, 11, 3, 3, 2),
        (cuts.squares, (1, 8, 8), 2, 4, 8),
        (cuts.rows, (5, 7), 2, 14, 7),
        (cuts.rows, (4, 5, 6), 1, 30, 30),
        (cuts.columns, (5, 7), 2, 10, 5),
        (cuts.prefixes, 10, 4, 4, 1),
        (cuts.prefixes, (5, 7), 9, 9, 8),
    ],
)
def test_volume_and_boundary(make, shape, size, volume, boundary):
    (cut,) = make(shape, [size])
    assert (cut.size, cut.volume, cut.boundary) == (size, volume, boundary)


@given(arrays(bool, array_shapes(min_dims=1, max_dims=3, min_side=2, max_side=4), fill=st.nothing()))
def test_boundary_counts_parted_neighbours(mask):
    assume(mask.any() and not mask.all())
    sites = list(np.ndindex(mask.shape))
    parted = sum(
        mask[a] != mask[b] for a, b in itertools.combinations(sites, 2) if np.abs(np.subtract(a, b)).sum() == 1
    )
    (cut,) = cuts.from_masks([mask])
    assert (cut.volume, cut.boundary) == (mask.sum(), parted)


def test_long_sequences_get_a_thinned_default_that_spans_them():
    sizes = cuts.prefixes(5000).sizes
    assert (len(set(sizes)), sizes[0], sizes[-1]) == (128, 1, 4999)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cuts.squares((8, 8), [8]), "run from 1 to 7"),
        (lambda: cuts.squares((8, 8), range(1, 10**12)), "run from 1 to 7"),
        (lambda: cuts.squares((8, 8), [0]), "at least 1"),
        (lambda: cuts.squares((8, 8), [2.5]), "whole number"),
        (lambda: cuts.squares((8, 8), []), "empty"),
        (lambda: cuts.squares((3, 3, 3, 3)), "1 to 3 axes"),
        (lambda: cuts.squares((10**6, 10**6)), "limit"),
        (lambda: cuts.rows((1, 8)), "too few rows"),
        (lambda: cuts.from_masks([[1, 1]]), "one side"),
        (lambda: cuts.from_masks([[0, 2]]), "only True and False"),
        (lambda: cuts.from_masks([[0, 1], [0, 1, 1]]), "ragged"),
        (lambda: cuts.from_masks([[0, 1]], sizes=[1, 2]), "one size a mask"),
    ],
)
def test_wrong_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
