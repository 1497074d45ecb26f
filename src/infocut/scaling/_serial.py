"""Samples from a Markov chain: how long they take to forget, and how many independent ones they are worth.

The integrated autocorrelation time is 1/2 + the sum over t > 0 of rho(t), and n samples are worth n / (2 tau). The sum
ends where two successive terms no longer add up to more than 0 (Geyer, Statistical Science 7, 473, 1992).

Rows may take turns among several chains, as the walkers of an ensemble sampler do. The lag at which they are most alike
is then the number of chains, and t counts that many rows at a time.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import fft

from infocut.data import Array, Floats, Ints
from infocut.runtime import Note, Record, warning

# Below this, or five standard errors, errors would widen by under a quarter. Later lags are many, and need more.
_LEAST_CORRELATION, _LEAST_LATER = 0.2, 0.3
# The stride is the first lag with this share of the largest correlation.
_MOST_STRIDE, _PEAK_SHARE = 4096, 0.7
# A block spans this many autocorrelation times, unless that leaves fewer blocks than the second.
_TIMES_A_BLOCK, _LEAST_BLOCKS = 20, 40
# With fewer independent samples than this, the time itself is a guess.
LEAST_EFFECTIVE = 50
_ROUGHNESS_SITES = 1024


@dataclass(frozen=True, eq=False, kw_only=True)
class Autocorrelation(Record):
    """How each sample depends on those before it.

    Attributes
    ----------
    time : float
        The longest of `times`.
    times : mapping of str to float
        Integrated autocorrelation times, in samples, where 0.5 is independent. They are of a sample's ``mean`` (the
        magnetisation), its ``order`` (that mean's distance from the middle), its ``roughness`` (the squared steps
        between neighbours, which is an Ising energy), and single ``sites``.
    n_effective : float
        The number of samples over twice `time`.
    stride : int
        How many chains the rows take turns among. Times are in steps of one chain.
    """

    time: float
    times: Mapping[str, float]
    n_effective: float
    stride: int = 1

    def rows(self, n_samples: int, step: int) -> Ints:
        """Those at every `step` along each chain, one chain after another."""
        chain_by_chain = np.argsort(np.arange(n_samples) % self.stride, kind="stable")
        return chain_by_chain[::step]

    def block(self, n_samples: int, step: float = 1) -> int:
        """How many samples to keep together, of `n_samples` that are `step` apart."""
        return max(2, min(math.ceil(_TIMES_A_BLOCK * self.time / step), n_samples // _LEAST_BLOCKS))

    def note(self) -> Note:
        cause = "Each sample resembles the one before it, as in a Markov chain."
        if self.stride > 1:
            cause = f"Each sample resembles the one {self.stride:,} before it, as if so many chains took turns."
        if self.n_effective < LEAST_EFFECTIVE:
            return warning(
                "serial",
                f"{cause} They are worth only about {self.n_effective:.0f} independent ones, too few to measure even "
                "that. A chain that has not seen every phase reads low, and no error shows it.",
                "Run the chain for longer. If the rows are merely sorted, shuffle them.",
            )
        return warning(
            "serial",
            f"{cause} The autocorrelation time is {self.time:.3g} steps, so they are worth about "
            f"{self.n_effective:,.0f} independent ones. The errors allow for that.",
        )


def observables(sites: Array) -> Floats:
    """The mean and the roughness of each row of sites."""
    start = max(0, (sites.shape[1] - _ROUGHNESS_SITES) // 2)
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.diff(sites[:, start : start + _ROUGHNESS_SITES].astype(np.float32), axis=1)
        return np.column_stack([sites.mean(axis=1, dtype=np.float64), np.einsum("ij,ij->i", steps, steps)])


def autocorrelation(observed: Floats, sites: Array, n_samples: int, *, flips: bool) -> Autocorrelation | None:
    """From `observables` and a few sites, or None if they look independent. A declared flip removes what it negates."""
    means, roughness = observed.T
    series = {"order": np.abs(means - (means.min() + means.max()) / 2), "roughness": roughness}
    series = series if flips else {"mean": means, **series, "sites": sites}
    standard = {name: _standardised(values) for name, values in series.items()}
    standard = {name: own for name, own in standard.items() if own.size}
    correlations = {name: _lagged_means(own) for name, own in standard.items()}
    peaks = [_peak(correlations[name], own) for name, own in standard.items()]
    height, stride = max(peaks, default=(0, 0))
    if not height:
        return None
    times = {name: _integrated_time(own[::stride]) for name, own in correlations.items()}
    time = max(times.values())
    return Autocorrelation(time=time, times=times, n_effective=n_samples / (2 * time), stride=stride)


def _peak(correlations: Floats, columns: Floats) -> tuple[float, int]:
    """The largest correlation that is clear, or 0, and its lag.

    The error at each lag comes from the sizes of the rows that meet there, so a few wild rows make no peak.
    """
    lags = slice(1, 2 + min(len(columns) // 3, _MOST_STRIDE))
    variances = _lagged_means(np.square(columns).mean(axis=1, keepdims=True))[lags] / len(columns)
    own = correlations[lags]
    least = np.where(np.arange(len(own)), _LEAST_LATER, _LEAST_CORRELATION)
    height = float(own.max(initial=0, where=own > np.maximum(least, 5 * np.sqrt(variances.clip(min=0)))))
    return height, 1 + int(np.argmax(np.r_[own, height] >= _PEAK_SHARE * height))


def _standardised(values: Array) -> Floats:
    """Shape (samples, the series that vary by more than rounding)."""
    columns = values.reshape(len(values), -1).astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        spreads = columns.std(axis=0)
        varies = np.isfinite(spreads) & (spreads > 1e-6 * np.abs(columns).max(axis=0))
    return (columns[:, varies] - columns[:, varies].mean(axis=0)) / spreads[varies]


def _lagged_means(columns: Floats) -> Floats:
    """Of the products of rows at each lag."""
    padded = fft.next_fast_len(2 * len(columns), real=True)
    powers = np.square(np.abs(fft.rfft(columns, padded, axis=0))).mean(axis=1)
    return fft.irfft(powers, padded)[: len(columns)] / len(columns)


def _integrated_time(correlations: Floats) -> float:
    pairs = correlations[:-1:2] + correlations[1::2]
    return max(0.5, float(pairs[: np.argmin(np.r_[pairs > 0, False])].sum()) - 0.5)
