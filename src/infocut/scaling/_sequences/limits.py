"""From a reading to a curve with limits, a law, and the length from which it is not to be trusted."""

import numpy as np

from infocut.data import Bools, Floats, Ints
from infocut.runtime import Note, failure, warning
from infocut.scaling._curve import Overlay
from infocut.scaling._sequences.growth import judge_growth
from infocut.scaling._sequences.validation import COUNTS, SequenceReading
from infocut.scaling._two_point import TwoPoint

_Z = 1.96
# Tuned on Markov and hidden Markov chains with too few symbols, and on the Python standard library's source. What the
# models still miss is taken to be up to this many times what four times the data brought.
_MOST_RISES = 1.5
# A length is past the models' reach once that rise is clearly over this share of its value, and these many nats.
_NOTABLE_SHARE, _NOTABLE_NATS = 0.1, 0.002


def as_curve(
    name: str,
    sizes: Ints,
    reading: SequenceReading,
    pairs: TwoPoint | None,
    remedies: tuple[str, str],
    *,
    is_pretrained: bool,
) -> Overlay:
    """`remedies` say what would reach further, in Python and on the command line."""
    nats, noise = reading.nats[0], reading.nats[1:].std(axis=0)
    rises, rise_noise = reading.rises[0], reading.rises[1:].std(axis=0)
    # What a model lacks at one length of context, it also lacks in every longer window.
    upward, downward = (
        np.maximum.accumulate(np.maximum(each, 0)) for each in (rises + rise_noise, -rises - rise_noise)
    )
    low = nats - np.hypot(_Z * noise, downward)
    high = nats + np.hypot(_Z * noise, _MOST_RISES * upward)

    notable = _NOTABLE_SHARE * np.abs(nats) + _NOTABLE_NATS
    is_crude = reading.from_repeats[0] - 2 * reading.from_repeats[1:].std(axis=0) > notable
    for other in reading.models:
        is_crude &= (other.name == COUNTS) | (np.abs(other.nats - nats) > notable)
    doubts = {
        "the models are still learning: with a quarter of the data they read over a tenth less": rises - 2 * rise_noise
        > notable,
        "much of it comes from a crude count of repeats within each window, and no other model agrees": is_crude,
        "the curve falls, which a true one never does": _has_fallen(reading.nats, notable),
        "two single symbols share more than the models found in whole halves": high + notable < _floor(sizes, pairs),
    }
    reliable, notes = np.ones(len(sizes), bool), list[Note]()
    # A language model leaves only the shortest contexts to counts. What they lack soon stops mattering.
    is_early = np.zeros(len(sizes), bool)
    for reason, is_doubted in doubts.items():
        if is_pretrained and not is_doubted[-1]:
            is_early |= np.logical_or.accumulate(is_doubted[::-1])[::-1]
        elif (is_doubted & reliable).any():
            reliable &= ~np.logical_or.accumulate(is_doubted)
            cause = (
                f"From length {sizes[is_doubted][0]} on, the curve shows the models' reach and not the data's, since "
                f"{reason}. The true MI may be far outside the band, and most often above it."
            )
            notes = [failure("reach", cause, *remedies)]
    if is_early.any():
        reliable &= ~is_early
        cause = f"Up to length {sizes[is_early][-1]}, the curve rests on counts with too few data, and is not reliable."
        notes.append(warning("short-lengths", f"{cause} The band allows for that at the longer lengths."))
    if (is_inflated := reliable & (-rises - 2 * rise_noise > notable)).any():
        cause = f"From length {sizes[is_inflated][0]} on, more data lower the curve, so it may still read too high."
        notes.append(warning("still-falling", cause, "The band allows for that. More data would narrow it."))
    return Overlay(
        estimator=name,
        nats=nats,
        stderr=(high - low) / (2 * _Z),
        low=low,
        high=high,
        reliable=reliable,
        law=judge_growth(sizes, reading.nats, reliable),
        notes=tuple(notes),
    )


def _has_fallen(resampled: Floats, notable: Floats) -> Bools:
    """Clearly below 0, or below a shorter length."""
    padded = np.pad(resampled, ((0, 0), (1, 0)))
    peaks = [int(np.argmax(padded[0, : j + 1])) for j in range(resampled.shape[1])]
    falls = padded[:, peaks] - resampled
    return falls[0] - 3 * falls[1:].std(axis=0) > notable / 2


def _floor(sizes: Ints, pairs: TwoPoint | None) -> Floats:
    """Halves share at least what any symbol of one shares with any of the other."""
    if pairs is None:
        return np.full(len(sizes), -np.inf)
    assured = pairs.nats - 4 * pairs.stderr
    return np.array([assured[pairs.distances < size].max() for size in sizes])
