"""Whether the samples conserve their sum, and what a model that keeps it says of those that break it."""

import numpy as np

from infocut.data import Array, Bools, Columns
from infocut.models import Total
from infocut.networks._cells import cells_of
from infocut.networks._encoding import Encoding
from infocut.runtime import Note, first_few, remark, warning

_WIDEST_RANGE = 2**12


def conserved_sum(columns: Columns, encoding: Encoding, codes: Array) -> int | None:
    """The sum that all samples of whole numbers have, if chance cannot explain it."""
    features = encoding.features
    if codes.min() < 0 or any(each.categories or each.is_ignored or each.is_date or each.origin for each in features):
        return None
    sums = np.zeros(columns.n_rows)
    for values, _, _ in cells_of(columns):
        if values.dtype.kind == "f" and (values % 1).any():
            return None
        sums += values
    if np.ptp(sums) or columns.n_rows < 2:
        return None
    total = total_of(encoding, round(sums[0]))
    # Values that are too many to have a level each would hardly share a sum by chance.
    return round(sums[0]) if total is None or total.is_evident(codes) else None


def total_of(encoding: Encoding, conserved: int) -> Total | None:
    """None unless the values are small, and each has a level of its own."""
    features = encoding.features
    if any(each.is_binned or each.spread is not None or np.ptp(each.values) > _WIDEST_RANGE for each in features):
        return None
    return Total.of([each.values for each in features], conserved)


def total_note(conserved: int, is_kept: bool) -> Note:
    cause = f"Every sample adds up to {conserved:,}"
    if is_kept:
        cause += ", so the model keeps that total exactly. Each partial sum takes room in a bond, beyond its limit."
        return remark("total", cause)
    cause += (
        ", and the model's samples may not. Only an MPS or a tree keeps a total, and only if it has few partial sums."
    )
    return warning("total-not-kept", cause)


def broken_note(conserved: int, is_broken: Bools, outcome: str) -> Note:
    rows = first_few(np.flatnonzero(is_broken).tolist())
    cause = f"{is_broken.sum():,} of {len(is_broken):,} samples cannot add up to the model's total of {conserved:,}"
    return warning("broken-total", f"{cause} (rows {rows}, counted from 0). {outcome}")
