"""A mixture of Born machines over the same levels. Codes have shape (features, samples), with -1 for unknown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import logsumexp, softmax

from infocut.data import Array, Bools, Floats, distinct_rows
from infocut.models._born.sites import Bases, draw_levels

# Each weight is pulled towards an equal share by this many samples.
_PRIOR_ROWS, _N_EM_STEPS = 20, 100


class BornState(Protocol):
    """What a network of any shape answers."""

    @property
    def bases(self) -> Bases: ...

    @property
    def tensors(self) -> list[Floats]: ...

    def log_probabilities(self, codes: Array) -> Floats: ...

    def completed(self, codes: Array, generator: np.random.Generator) -> Array: ...

    def conditionals(self, codes: Array) -> Iterator[tuple[int, Floats]]: ...


@dataclass(frozen=True)
class BornMixture:
    """p(x) = sum over k of w_k psi_k(x)^2. Its marginals are exact where those of its states are."""

    states: Sequence[BornState]
    weights: Floats

    @classmethod
    def fit(cls, states: Sequence[BornState], held_out: Array) -> "BornMixture":
        """With the weights that EM finds on samples that no state was trained on."""
        weights = np.full(len(states), 1 / len(states))
        if len(states) > 1 and held_out.size:
            logs = np.column_stack([state.log_probabilities(held_out) for state in states])
            for _ in range(_N_EM_STEPS):
                counts = softmax(logs + np.log(weights), axis=1).sum(axis=0) + _PRIOR_ROWS
                weights = counts / counts.sum()
        return cls(states, weights)

    def log_probabilities(self, codes: Array) -> Floats:
        """Of what is known, with the rest summed out."""
        return logsumexp(self._joint_logs(codes), axis=1)

    def log_marginals(self, codes: Array, masks: Bools) -> Floats:
        """Of each mask's features. Rows that agree on those are worked out once."""
        logs = np.empty((len(masks), codes.shape[1]))
        for own, mask in zip(logs, masks, strict=True):
            firsts, patterns = distinct_rows(codes[mask].T)
            own[:] = self.log_probabilities(np.where(mask[:, None], codes[:, firsts], -1))[patterns]
        return logs

    def completed(self, codes: Array, generator: np.random.Generator) -> Array:
        """With what is unknown drawn, given what is known."""
        if len(self.states) == 1:
            return self.states[0].completed(codes, generator)
        chosen, drawn = draw_levels(self._shares(codes), generator), codes.copy()
        for k in np.unique(chosen):
            drawn[:, chosen == k] = self.states[k].completed(codes[:, chosen == k], generator)
        return drawn

    def conditionals(self, codes: Array) -> dict[int, Floats]:
        """For each site that has a gap: shape (samples, levels), right in the rows where it is unknown."""
        chances: dict[int, Floats] = {}
        for state, share in zip(self.states, self._shares(codes).T, strict=True):
            for site, own in state.conditionals(codes):
                chances[site] = chances.get(site, 0) + share[:, None] * own
        return chances

    def _joint_logs(self, codes: Array) -> Floats:
        return np.column_stack([state.log_probabilities(codes) for state in self.states]) + np.log(self.weights)

    def _shares(self, codes: Array) -> Floats:
        return softmax(self._joint_logs(codes), axis=1) if len(self.states) > 1 else np.ones((codes.shape[1], 1))
