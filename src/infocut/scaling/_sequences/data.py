"""The part of the data that a scan uses: its lengths, its blocks, and what to say of what was left out."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from infocut.data import Corpus, Ints
from infocut.runtime import InputError, Note, failure, remark, warning, whole_number
from infocut.scaling._sequences.blocks import LEAST_BLOCKS, Blocks
from infocut.scaling._sequences.units import Symbols
from infocut.scaling._two_point import TwoPoint, two_point

MOST_LENGTH, _MOST_LENGTHS, _USUAL_LONGEST = 2**14, 128, 256
# The data must hold this many of the longest windows. By default, they hold the second number.
_LEAST_WINDOWS, _USUAL_WINDOWS = 20, 100
_TWO_POINT_SYMBOLS = 2**20
# Copies are sought as runs of this many nats at the symbols' own frequencies, which no phrase or motif comes near.
_COPY_NATS, _MOST_COPIED, _N_SOUGHT = 400, 0.1, 64
# Of a series' variance, the share that may lie between its blocks.
_MOST_DRIFT = 0.3


def checked_lengths(lengths: Any) -> Ints:
    if isinstance(lengths, str) or not isinstance(lengths, Iterable):
        raise InputError(f"lengths must be a list such as [2, 4, 8, 16], not {lengths!r}.")
    chosen = set[int]()
    for length in lengths:
        if whole_number(length, "Each length", minimum=2) % 2:
            raise InputError(f"Each length is that of two equal halves, so it must be even, and {length} is not.")
        chosen.add(int(length))
        if length > MOST_LENGTH or len(chosen) > _MOST_LENGTHS:
            raise InputError(f"The limit is {_MOST_LENGTHS} lengths, of up to {MOST_LENGTH:,} each.")
    if not chosen:
        raise InputError("The list of lengths is empty.")
    return np.array(sorted(chosen), dtype=np.int64)


def usual_lengths(corpus: Corpus, context: float, *, doubles: bool) -> Ints:
    """2, 4, 6, 8, 12 and so on, or only doublings, as far as half of the data allow."""
    powers = 2 ** np.arange(1, _USUAL_LONGEST.bit_length())
    ladder, stretches = powers if doubles else np.union1d(powers, 3 * powers), np.sort(corpus.lengths)
    median = stretches[np.searchsorted(np.cumsum(stretches), len(corpus) / 2)]
    return ladder[ladder <= max(min(median, len(corpus) / _USUAL_WINDOWS, context, _USUAL_LONGEST), 2)]


@dataclass(frozen=True)
class SequenceData:
    symbols: Symbols
    blocks: Blocks
    pairs: TwoPoint | None
    notes: list[Note]

    @classmethod
    def of(cls, symbols: Symbols, lengths: Ints, source: str, seed: int) -> "SequenceData":
        """Every length is measured on the stretches that hold the longest, so that all describe the same data."""
        whole, longest, unit = symbols.corpus, int(lengths[-1]), symbols.unit
        corpus = whole.take(whole.lengths >= longest)
        blocks = Blocks.of(corpus, longest, seed) if (corpus.lengths // longest).sum() >= _LEAST_WINDOWS else None
        if blocks is None or len(blocks) < LEAST_BLOCKS:
            hint = " A str is the text itself: open a file with infocut.io.read_sequence." * (source == "text")
            raise InputError(
                f"{source} holds {len(whole):,} {unit}, and its longest unbroken stretch {whole.lengths.max():,}. That "
                f"is too few for {_LEAST_WINDOWS} separate windows of length {longest:,}. "
                + (f"Give more data.{hint}" if longest == 2 else "Choose shorter lengths, or give more data.")
            )
        notes = [*symbols.notes, *_copies(corpus), *_drift(corpus, blocks)]
        if (lost := 1 - len(corpus) / len(whole)) > 0.01:
            cause = f"Documents or stretches shorter than {longest:,} were left out, with {lost:.0%} of the {unit}."
            notes.append((warning if lost > 0.2 else remark)("short-documents", cause, "Shorter lengths keep more."))
        rows = corpus.sample(longest, _TWO_POINT_SYMBOLS)
        return cls(symbols, blocks, two_point(rows, are_labels=corpus.n_labels > 0, seeks_peaks=True), notes)


def _copies(corpus: Corpus) -> list[Note]:
    """Long runs that occur twice are in the training blocks and the held-out ones alike."""
    if not corpus.n_labels:
        return []
    symbols = corpus.flattened()[0]
    shares = np.bincount(symbols) / len(symbols)
    entropy = -float(shares @ np.log(shares + 1e-300))
    width = int(min(math.ceil(_COPY_NATS / max(entropy, 1e-3)), corpus.lengths.min()))
    if width * entropy < _COPY_NATS / 4:
        return []
    narrow = replace(corpus, symbols=corpus.symbols.astype(np.min_scalar_type(corpus.n_labels)))
    content = symbols.astype(narrow.symbols.dtype).tobytes()
    runs = [run.tobytes() for run in narrow.sample(width, _N_SOUGHT * width)]
    if (share := np.mean([content.count(run) > 1 for run in runs])) <= _MOST_COPIED:
        return []
    cause = (
        f"About {share:.0%} of the runs of {width:,} symbols occur more than once. If they are copies, the models "
        "learn them by heart, and the MI reads too high."
    )
    return [warning("copies", cause, "If so, remove them.")]


def _drift(unsplit: Corpus, blocks: Blocks) -> list[Note]:
    corpus = blocks.corpus
    # Documents that are each held out whole may differ in level.
    if corpus.n_labels or len(corpus.starts) < 2 * len(unsplit.starts):
        return []
    running = np.r_[0, np.cumsum(corpus.symbols, dtype=np.float64)]
    sums, counts = (
        np.bincount(blocks.of_stretch, each) for each in (running[corpus.ends] - running[corpus.starts], corpus.lengths)
    )
    if (share := float(np.sum(sums**2 / counts) / len(corpus))) <= _MOST_DRIFT:
        return []
    cause = (
        f"{share:.0%} of the series' variance lies between long blocks, as with a trend or a random walk. Such a "
        "series is not stationary, and its MI depends on how long it was recorded."
    )
    return [failure("drift", cause, "Scan its differences, or remove the trend.")]
