"""A tree of hidden states, one behind each feature, whose marginals are exact."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csgraph

from infocut.data import Array, Bools, Floats, Ints, as_samples, split_off
from infocut.models._born.sites import draw_levels
from infocut.models._hidden_tree.bins import SharedBins
from infocut.numerics.nesting import group_nested
from infocut.runtime import InputError, Seed, as_seed, progress_bar

MOST_TREE_FEATURES = 4096

# Tuned on the hidden-tree twin of MNIST, at 5,600 and 56,000 rows, and on 8-bit MNIST.
# Work at effort 1. A row of EM costs `features * states * (states + _STATE_WORK + bins / 5)`.
_WORK, _STATE_WORK = 5.0e11, 60
# Work for pairwise MI, whose rows cost `(features * groups) ** 2`. Bins are merged into groups for it.
_PAIR_WORK, _MOST_GROUPS = 6e11, 4
# The states are at most the scale times the cube root of effort over features.
_MOST_STATES, _STATES_SCALE = 64, 330
_BATCH, _FIRST_RATE, _LAST_RATE = 256, 0.8, 0.03
# Each number of states is tried for this share of the steps that the largest could take.
_TRIAL_SHARE = 0.12
# Rows imagined for each parent state's transitions, and for each state's emissions.
_TRANSITION_PRIOR, _EMISSION_PRIOR = 1.0, 0.5
# The first odds that a child keeps its parent's state. Information then travels far from the first step.
_STICKINESS = 16
# A state starts on this share of the ordered bins.
_FIRST_WIDTH = 0.1


@dataclass(kw_only=True)
class HiddenTree:
    """A hidden Chow-Liu tree (Liu and Van den Broeck, 2021).

    Feature j has a hidden state z_j, and the states form the tree that has most pairwise MI between the features::

        p(x) = sum over z of the product over j of  p(z_j | z_parent(j)) p(bin(x_j) | z_j) p(x_j | bin(x_j))

    Each label has a bin of its own. Ordered and continuous values share coarse bins, whose inner distribution is the
    same for all features. Stepwise EM (Liang and Klein, 2009) fits the rest, and the number of states doubles for as
    long as rows that were set aside gain by it.

    Parameters
    ----------
    effort : float
        The amount of work: 1 is standard, and time is in proportion to it.
    labels : bool, optional
        Whether the values are unordered labels. By default that is found from the data.

    Attributes
    ----------
    n_states : int
        The number of hidden states that `fit` chose.
    """

    effort: float = 1.0
    labels: bool | None = None

    def fit(self, samples: Any, *, rng: Seed = 0) -> Self:
        with progress_bar("Fitting", 1) as advance:
            return self._fit(as_samples(samples).to_array(), np.random.default_rng(as_seed(rng)), advance)

    def _fit(self, samples: Array, generator: np.random.Generator, advance: Callable[[float], None]) -> Self:
        n, d = len(samples), samples[0].size
        if d > MOST_TREE_FEATURES:
            raise InputError(f"A hidden tree takes at most {MOST_TREE_FEATURES:,} features, not {d:,}. Crop them.")
        self._shape, self._bins = samples.shape[1:], SharedBins(samples, self.labels)
        work = self.effort * _WORK / (d * _BATCH)
        # Small problems converge long before the work is spent.
        most_steps = math.sqrt(self.effort) * min(2000, 400 + n / 16)

        def step_share(n_states: int) -> float:
            return max(n_states * (n_states + _STATE_WORK + self._bins.count / 5) / work, 1 / most_steps)

        most_states = int(np.clip(_STATES_SCALE * (self.effort / d) ** (1 / 3), 2, _MOST_STATES))
        chosen_rows = generator.permutation(n)[: _BATCH + int(_BATCH / step_share(most_states))]
        parts = np.array_split(chosen_rows, 1 + len(chosen_rows) * d // 2**22)
        bins = np.vstack([self._bins.read(samples[part])[0] for part in parts])
        self._order, self._first_child = _chow_liu_tree(bins, self._bins.count, self.effort)
        bins = bins.take(self._order, axis=1)

        aside, rest = split_off(bins, 0.1, 1000)
        best, share_left = -math.inf, 1.0
        trial_steps = math.ceil(_TRIAL_SHARE / step_share(most_states))
        for n_states in sorted({max(2, most_states >> halvings) for halvings in range(6)}):
            counts = self._first_counts(rest, n_states, generator)
            self._train(counts, rest, trial_steps, generator, lambda: None)
            likelihood = self._log_marginals(aside, np.ones((1, d), bool)).mean()
            share = min(trial_steps * step_share(n_states), share_left / 4)
            advance(share)
            share_left -= share
            if likelihood <= best:
                break
            best, best_counts, self.n_states = likelihood, counts, n_states
        n_steps = math.ceil(share_left / step_share(self.n_states))
        self._train(best_counts, bins, n_steps, generator, lambda: advance(share_left / n_steps))
        return self

    def log_marginals(self, samples: Array, masks: Bools) -> Floats:
        """The log-probability of each mask's features in each row, of shape (masks, n)."""
        bins, within = self._bins.read(samples)
        # Within a nest, each mask differs little from the one before.
        turns = np.concatenate([nest.members for nest in group_nested(masks)])
        logs = self._log_marginals(bins[:, self._order], masks[turns][:, self._order])
        return logs[np.argsort(turns)] + masks.astype(float) @ within.T

    def sample(self, n_samples: int, *, rng: Seed = 0) -> Array:
        """New samples, in the shape and the values of those that were fitted."""
        generator = np.random.default_rng(as_seed(rng))
        states, bins = np.empty((2, len(self._order), n_samples), np.int16)
        # The root's parent is a state drawn evenly, which its own then replaces.
        states[0] = generator.integers(self.n_states, size=n_samples)
        parents = np.r_[0, np.repeat(np.arange(len(states)), np.diff(self._first_child))]
        for node, feature in enumerate(self._order):
            states[node] = draw_levels(self._transitions[node][states[parents[node]]], generator)
            bins[feature] = draw_levels(self._emissions[node][states[node]], generator)
        return self._bins.draw(bins.T, generator).reshape(n_samples, *self._shape)

    def _log_marginals(self, bins: Array, masks: Bools) -> Floats:
        from infocut.models._hidden_tree import kernels

        arrays = self._transitions, self._emissions, np.ascontiguousarray(bins.T), np.ascontiguousarray(masks)
        return kernels.log_marginals(self._first_child, *arrays)

    def _first_counts(self, bins: Array, n_states: int, generator: np.random.Generator) -> list[Array]:
        d = bins.shape[1]
        noise = generator.standard_normal((d, n_states, n_states))
        transitions = np.exp(noise / 2) + _STICKINESS * n_states * np.eye(n_states)
        tilts = generator.standard_normal((d, n_states, self._bins.count))
        if self._bins.scale.is_ordered:
            gaps = np.subtract.outer(np.linspace(0, 1, n_states), np.linspace(0, 1, self._bins.count))
            tilts = tilts / 4 - np.abs(gaps) / _FIRST_WIDTH
        emissions = _frequencies(bins, self._bins.count) * np.exp(tilts)
        return [_normalised(each) / n_states for each in (transitions, emissions)]

    def _train(
        self, counts: list[Array], bins: Array, n_steps: int, generator: np.random.Generator, tick: Callable[[], None]
    ) -> None:
        """Move `counts`, each transition's and each emission's share of the rows, towards each batch's."""
        from infocut.models._hidden_tree import kernels

        n, batch = len(bins), min(_BATCH, len(bins))
        priors = _TRANSITION_PRIOR / n / counts[0].shape[1], _EMISSION_PRIOR / n * _frequencies(bins, self._bins.count)
        self._transitions, self._emissions = map(_normalised, counts)
        for step, rate in enumerate(np.geomspace(_FIRST_RATE, _LAST_RATE, n_steps).tolist()):
            if (place := step % (n // batch)) == 0:
                turns = generator.permutation(n)
            rows = np.ascontiguousarray(bins[turns[place * batch : (place + 1) * batch]].T)
            expected = np.zeros_like(self._transitions), np.zeros_like(self._emissions)
            kernels.expected_counts(self._first_child, self._transitions, self._emissions, rows, *expected)
            for running, new, prior in zip(counts, expected, priors, strict=True):
                running += rate * (new / batch + prior - running)
            self._transitions, self._emissions = map(_normalised, counts)
            tick()


def _chow_liu_tree(bins: Array, n_bins: int, effort: float) -> tuple[Ints, Ints]:
    """The features in breadth-first order, and the place in that order where each one's children start."""
    from infocut.models._hidden_tree import kernels

    d, n_groups = bins.shape[1], min(n_bins, _MOST_GROUPS)
    n = min(len(bins), 1024 + int(effort * _PAIR_WORK / (d * n_groups) ** 2))
    groups = np.full((d, 64 * math.ceil(n / 64)), -1, np.int8)
    groups[:, :n] = (bins[:n] * n_groups // n_bins).astype(np.int8).T
    indicators = np.stack([np.packbits(groups == group, axis=1) for group in range(n_groups)], axis=1)
    information = kernels.pairwise_information(indicators.view(np.uint64), n)
    # Every length must be positive, since SciPy takes 0 for no edge.
    tree = csgraph.minimum_spanning_tree(np.tril(information.max() + 1 - information, -1))
    order, parents = csgraph.breadth_first_order(tree, information.sum(axis=1).argmax(), directed=False)
    return order, 1 + np.searchsorted(np.argsort(order)[parents[order[1:]]], np.arange(d + 1))


def _frequencies(bins: Array, n_bins: int) -> Array:
    """Of shape (features, 1, bins), from a few thousand rows, and never 0."""
    counts = np.array([np.bincount(column, minlength=n_bins) for column in bins[:4096].T])
    return _normalised(counts[:, None] + 1 / n_bins)


def _normalised(counts: Array) -> Array:
    return (counts / np.einsum("...i->...", counts)[..., None]).astype(np.float32, copy=False)
