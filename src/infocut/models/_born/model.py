"""`BornChain`."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from infocut.data import Array, Bools, Floats, split_off
from infocut.graphs import mps
from infocut.models._born.mixture import BornMixture
from infocut.models._born.sites import plain_bases
from infocut.models._born.training import train_tree
from infocut.models._scale import Scale
from infocut.runtime import Seed

# The largest bond, and the sweeps, at effort 1.
_BOND, _SWEEPS = 8, 12
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 10_000


@dataclass(kw_only=True)
class BornChain:
    """A Born machine as a bare `MarginalModel`: an MPS in raster order, for features that share a few levels."""

    effort: float = 1.0

    def fit(self, samples: Array, *, rng: Seed = 0) -> Self:
        generator, self._scale, self._shape = np.random.default_rng(rng), Scale.of(samples, True), samples.shape[1:]
        codes = self._scale.codes(generator.permutation(samples)).T.copy()
        held_out, training = split_off(codes, _HELD_OUT_SHARE, _MOST_HELD_OUT, axis=1)
        tree, levels = mps(len(codes)), np.full(len(codes), max(2, len(self._scale.levels)))
        sizes = tree.usable(round(_BOND * self.effort ** (1 / 3)), levels)
        trained = train_tree(tree, plain_bases(levels), sizes, training, held_out, _SWEEPS, generator)
        self._state = BornMixture([trained.state], np.ones(1))
        return self

    def log_marginals(self, samples: Array, masks: Bools) -> Floats:
        """One sweep each way gives all prefixes and suffixes, which a scan asks for."""
        codes = self._scale.codes(samples).T
        tensors = self._state.states[0].tensors
        lengths = masks.sum(axis=1)
        logs = np.empty((len(masks), len(samples)))
        is_left = np.ones(len(masks), bool)
        for step, cores in ((1, tensors), (-1, [tensor.T for tensor in tensors[::-1]])):
            is_end = (masks[:, ::step] == (np.arange(len(codes)) < lengths[:, None])).all(axis=1)
            if is_end.any():
                logs[is_end] = _log_prefixes(cores, codes[::step])[lengths[is_end]]
            is_left &= ~is_end
        if is_left.any():
            logs[is_left] = self._state.log_marginals(codes, masks[is_left])
        return logs

    def sample(self, n_samples: int, *, rng: Seed = 0) -> Array:
        unknown = np.full((math.prod(self._shape), n_samples), -1, np.int16)
        codes = self._state.completed(unknown, np.random.default_rng(rng))
        return self._scale.values(codes.T).reshape(-1, *self._shape)


def _log_prefixes(cores: list[Floats], codes: Array) -> Floats:
    """ln v' R v for each length from 0, with v the product of a prefix's cores, and R the rest summed out."""
    rests = [np.ones((1, 1))]
    for core in cores[:0:-1]:
        rests.append(np.einsum("alb,bc,dlc->ad", core, rests[-1], core))
    rows = np.arange(codes.shape[1])
    vectors = np.ones((len(rows), 1))
    logs = [np.zeros(len(rows))]
    for core, own, rest in zip(cores, codes, rests[::-1], strict=True):
        vectors = np.tensordot(vectors, core, 1)[rows, own]
        weights = np.einsum("na,na->n", vectors @ rest, vectors) + 1e-300
        vectors /= np.sqrt(weights)[:, None]
        logs.append(logs[-1] + np.log(weights))
    return np.array(logs)
