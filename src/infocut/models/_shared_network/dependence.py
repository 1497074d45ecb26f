"""Which features depend on which, as far as pairs of them show. Scores have a row for each feature."""

import math

import numpy as np

from infocut.data import Array, Floats, Ints

# Tuned on the built-in fields (benchmark chain-accuracy).
MOST_ROWS, _MOST_VALUES = 12_000, 2**24
_N_CANDIDATES, _MOST_LINEAR, _MOST_CURVED = 24, 7, 2
_MOST_CORRELATED = 1024


def _unit(rows: Array, least: float) -> Array:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows * np.where(lengths > least, 1 / np.maximum(lengths, least), 0).astype(np.float32)


def _standardised(scores: Array) -> Array:
    """Some of the rows, centred and of unit length."""
    some = scores[:, : min(MOST_ROWS, _MOST_VALUES // len(scores))]
    return _unit(some - some.mean(axis=1, keepdims=True), 1e-3)


def linearity(scores: Array) -> float:
    """The total correlation of a Gaussian fit, which is greatest where dependence is most nearly linear."""
    rows = _standardised(scores[:_MOST_CORRELATED])
    n_features, n_rows = rows.shape
    ridge = 1e-5 + (n_features / n_rows) ** 2
    gram = (rows @ rows.T).astype(np.float64) / (1 + ridge)
    np.fill_diagonal(gram, 1)
    return -np.linalg.slogdet(gram)[1] / 2 - n_features**2 / (4 * n_rows * (1 + ridge) ** 2)


class Dependence:
    """Correlations among three orthonormal functions of each feature: its score, and two waves in it."""

    def __init__(self, scores: Array) -> None:
        self._bases = [_standardised(scores)]
        self._n_rows = self._bases[0].shape[1]
        scores = self._bases[0] * np.float32(math.sqrt(self._n_rows))
        for wave in (np.cos(1.5 * scores + 0.3), np.sin(2.5 * scores + 0.3)):
            wave -= wave.mean(axis=1, keepdims=True)
            for earlier in self._bases:
                wave -= earlier * np.einsum("ij,ij->i", wave, earlier)[:, None]
            if (wave := _unit(wave, 1e-3 * math.sqrt(self._n_rows))).any():
                self._bases.append(wave)

    def of(self, features: Ints) -> tuple[Array, Array]:
        """Of `features` with each other feature: the squared correlation, and the sum of those that involve a wave.

        Both are 0 unless they stand clear of chance, and the second is net of what a Gaussian pair would show.
        """
        linear, *waves = ((one[features] @ other.T) ** 2 for one in self._bases for other in self._bases)
        curved = sum(waves) - linear**2 - linear**3
        chance = (4 * math.log(linear.shape[1]) + 8) / self._n_rows
        is_other = features[:, None] != np.arange(linear.shape[1])
        return linear * (is_other & (linear > chance)), curved * (is_other & (curved > chance + 20 / self._n_rows))

    def predictors(self, features: Ints, orders: Ints) -> tuple[Ints, Floats]:
        """For each order and feature, the earlier features that predict it best, and the nats that each one adds.

        Both have shape (orders, features, picks). A pick that adds nothing clear gains 0.
        """
        linear, curved = self.of(features)
        picks = np.zeros((len(orders), len(features), _MOST_LINEAR + _MOST_CURVED), np.int64)
        gains = np.zeros(picks.shape)
        for k, ranks in enumerate(np.argsort(orders, axis=1)):
            for i, feature in enumerate(features):
                is_earlier = ranks < ranks[feature]
                found = self._forward_selection(feature, _largest(linear[i] * is_earlier, _N_CANDIDATES))
                for other in _largest(curved[i] * is_earlier, _MOST_CURVED):
                    found[other] = found.get(other, 0) + curved[i, other] / 2
                picks[k, i, : len(found)] = list(found)
                gains[k, i, : len(found)] = list(found.values())
        return picks, gains

    def _forward_selection(self, feature: int, candidates: Ints) -> dict[int, float]:
        """Greedy regression, while picks beat chance. One with partial correlation r gains -ln(1 - r ** 2) / 2."""
        rows = self._bases[0][np.r_[candidates, feature]]
        covariance = (rows @ rows.T).astype(np.float64)
        found = {}
        for _ in range(min(_MOST_LINEAR, len(candidates))):
            variances = covariance.diagonal().clip(min=1e-4)
            shares = covariance[-1, :-1] ** 2 / variances[:-1] / variances[-1]
            best = shares.argmax()
            if shares[best] * self._n_rows < 2 * math.log(len(self._bases[0])) + 4:
                break
            found[candidates[best]] = -math.log(max(1 - shares[best], 1e-4)) / 2
            covariance = covariance - np.outer(covariance[best], covariance[best]) / variances[best]
        return found


def _largest(values: Array, most: int) -> Ints:
    positive = np.flatnonzero(values > 0)
    return positive[np.argsort(-values[positive], kind="stable")[:most]]
