"""The shuffled control: the same values with no dependence left, on which an estimator must read 0."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from infocut.data import Array, Samples, batch_rows, shuffled_pools
from infocut.runtime import Estimate, failure, warning
from infocut.scaling._data import MOST_VALUES_HELD
from infocut.scaling._law import detection_threshold, without_bias

# The error assumed of an estimator that gives none, and the share of a value from which a bias spoils it.
_TYPICAL_ERROR, _LARGE_SHARE = 0.005, 0.2


def shuffle_sites(samples: Samples, grid: tuple[int, ...], seed: int) -> Samples:
    """Each site's values in an order of their own. A site's channels stay together."""

    def read() -> Iterator[Array]:
        generator, step = np.random.default_rng(seed), batch_rows(samples.shape)
        for pool in shuffled_pools(samples, MOST_VALUES_HELD, seed):
            for site in pool.reshape(len(pool), math.prod(grid), -1).swapaxes(0, 1):
                site[:] = site[generator.permutation(len(pool))]
            yield from np.split(pool.reshape(-1, *samples.shape), range(step, len(pool), step))

    return replace(samples, _read=read, _truth=None)


def heed_control(estimates: Sequence[Estimate], controls: Sequence[Estimate]) -> list[Estimate]:
    """Note where the control does not read 0, and distrust the cuts where that is much of the value."""
    threshold = detection_threshold(len(controls))
    fails = [not abs(each.nats) <= threshold * (each.stderr or _TYPICAL_ERROR) for each in controls]
    worst = max((each.nats for each, failed in zip(controls, fails, strict=True) if failed), key=abs, default=0.0)
    cause = f"The shuffled control must read 0, and reads up to {worst:.2g} nats: the estimator is biased here."
    heeded = list(estimates)
    for i in np.flatnonzero(fails).tolist():
        is_minor = abs(without_bias(controls[i])) < _LARGE_SHARE * abs(without_bias(heeded[i]))
        note = (warning if is_minor else failure)("control", cause, "Use more samples or another estimator.")
        heeded[i] = heeded[i]._noting(note)
    return heeded
