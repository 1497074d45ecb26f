"""What a window's own past says of its next symbol: things that came up lately, and seasons, come again."""

from dataclasses import dataclass, field

import numpy as np
import scipy

from infocut.data import Array, Floats, Ints

# The nats that a handful of settings must gain on held-out symbols. Chance gives this much about once in 300 tries.
LEAST_GAIN = 8.0
_MOST_LAG, _N_MATCH_LENGTHS, _MOST_SEASONS = 1024, 7, 4
# Votes fade as (1 + lag / 8) to minus one of these powers.
_FADINGS = (0.0, 0.5, 1.5)


@dataclass(frozen=True)
class Repeats:
    """A cache model (Kuhn and De Mori, 1990): p = (p_counts + votes for the symbol) / (1 + all votes).

    Each earlier place votes for its own symbol, with a weight that depends on its lag and on how far its context
    matches the present one. Each symbol shown so far has a vote, in part by its share of the training symbols. So does
    the place at each lag in `seasons`. Without weights, p is unchanged.
    """

    shares: Floats
    fading: float = 0.0
    seasons: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    weights: Array | None = None

    @classmethod
    def fitted(cls, shares: Floats, windows: Array, chances: Floats) -> "Repeats":
        """`chances` are what the counts give each symbol of these held-out windows."""
        seasons, best, best_gain = _find_seasons(windows, chances), cls(shares), LEAST_GAIN
        for fading in _FADINGS:
            weights, gain = _fit_weights(
                *cls(shares, fading, seasons)._tally(windows), chances.ravel().astype(np.float32)
            )
            if gain > best_gain:
                best, best_gain = cls(shares, fading, seasons, weights), gain
        return best

    def over(self, chances: Floats, windows: Array) -> Floats:
        if self.weights is None:
            return chances
        votes, hits = ((each @ self.weights).reshape(windows.shape) for each in self._tally(windows))
        return (chances + hits) / (1 + votes)

    def _tally(self, windows: Array) -> tuple[Array, Array]:
        """All votes and the right ones, of shape (symbols, kinds of vote)."""
        from infocut.models.sequences._kernels import tally_matches, tally_vocabulary

        votes, hits = np.zeros((2, *windows.shape, _N_MATCH_LENGTHS + len(self.seasons) + 2), np.float32)
        lag_weights = (1 + np.arange(min(windows.shape[1], _MOST_LAG + 1)) / 8) ** -self.fading
        windows = np.ascontiguousarray(windows, np.int32)
        tally_matches(windows, lag_weights, _N_MATCH_LENGTHS - 1, votes, hits)
        tally_vocabulary(windows, self.shares, votes[:, :, -2:], hits[:, :, -2:])
        for column, lag in enumerate(self.seasons, _N_MATCH_LENGTHS):
            votes[:, lag:, column], hits[:, lag:, column] = 1, windows[:, lag:] == windows[:, :-lag]
        return votes.reshape(windows.size, -1), hits.reshape(windows.size, -1)


def _find_seasons(windows: Array, chances: Floats) -> Ints:
    """The lags at which symbols repeat more than the counts expect, and than at other lags, by a score test."""
    lags, surprises = np.arange(1, min(windows.shape[1], _MOST_LAG + 1)), np.minimum(1 / chances, 1e3)
    if not len(lags):
        return lags
    means, errors = np.zeros((2, len(lags)))
    for i, lag in enumerate(lags):
        later = surprises[:, lag:]
        repeated = later[windows[:, lag:] == windows[:, :-lag]]
        means[i], errors[i] = repeated.sum() / later.size, np.sqrt(repeated @ repeated + 1) / later.size
    scores = (means - max(1.0, float(np.median(means)))) / errors
    strongest = np.argsort(-scores, kind="stable")[:_MOST_SEASONS]
    return lags[strongest[scores[strongest] > np.sqrt(2 * LEAST_GAIN)]]


def _fit_weights(votes: Array, hits: Array, chances: Array) -> tuple[Array, float]:
    def loss(logs: Floats) -> tuple[float, Floats]:
        weights = np.exp(logs).astype(np.float32)
        right, whole = chances + hits @ weights, 1 + votes @ weights
        gain = np.log(right / (whole * chances)).sum(dtype=np.float64)
        return -gain, (weights * ((1 / whole) @ votes - (1 / right) @ hits)).astype(np.float64)

    # Each kind starts with a few hundredths of a vote where it has any.
    start = np.log(0.02 * (np.count_nonzero(votes, axis=0) + 1) / (votes.sum(axis=0, dtype=np.float64) + 1))
    optimum = scipy.optimize.minimize(
        loss, start, jac=True, bounds=[(-20, 8)] * len(start), options={"ftol": 1e-4, "maxfun": 60}
    )
    return np.exp(optimum.x).astype(np.float32), -float(optimum.fun)
