"""Whether the samples conserve their sum, and what a model that keeps it says of those that break it."""

import numpy as np

from infocut.data import Array, Bools
from infocut.models import Total
from infocut.networks._encoding import Encoding
from infocut.runtime import Note, first_few, remark, warning


def conserved_sum(encoding: Encoding, codes: Array) -> int | None:
    """The sum that all samples of whole numbers have, if chance cannot explain it."""
    features = encoding.features
    if codes.min() < 0 or any(
        each.categories or each.is_binned or each.is_date or each.spread is not None or each.origin for each in features
    ):
        return None
    values = np.concatenate([each.values for each in features])
    if (values % 1).any() or np.abs(values).max() > 2**16:
        return None
    sums = np.sum([each.values[own[:64]] for each, own in zip(features, codes, strict=True)], axis=0)
    total = total_of(encoding, round(sums[0]))
    if np.ptp(sums) or not total.allows(codes).all() or not total.is_evident(codes):
        return None
    return round(sums[0])


def total_of(encoding: Encoding, conserved: int) -> Total:
    return Total.of([each.values for each in encoding.features], conserved)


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
