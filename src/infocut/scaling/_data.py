"""A scan's samples, in the form that each kind of estimator needs."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from infocut.data import Array, Samples, as_samples, subset
from infocut.runtime import LEAST_SAMPLES, Note, remark
from infocut.scaling._checks import SampleChecks
from infocut.scaling._serial import LEAST_EFFECTIVE

# Data sets of more values than this are streamed to the estimators that can take a stream.
MOST_VALUES_HELD = 2**27
_LEAST_ROWS_A_FEATURE = 4


@dataclass
class ScanData:
    samples: Samples
    # None where the samples are known to be independent.
    checks: SampleChecks | None = None
    # For samples that were thinned: what errors must still be multiplied by.
    widening: float = 1.0
    notes: tuple[Note, ...] = ()

    @property
    def checked(self) -> Samples:
        """For a whole pass in this process, on which the checks listen in. A held array is faster to read."""
        if "array" in vars(self):
            return replace(self.samples, _read=as_samples(self.array)._read)
        return self.checks.samples if self.checks else self.samples

    @cached_property
    def array(self) -> Array:
        return self.checked.to_array()

    @property
    def is_large(self) -> bool:
        return self.samples.n_values > MOST_VALUES_HELD

    @cached_property
    def for_models(self) -> Samples:
        """A chain's come in blocks, and without near copies, by which a model would fail to see itself overfit."""
        samples = self.samples if self.is_large else replace(self.samples, _read=as_samples(self.array)._read)
        if not (chain := self.checks and self.checks.autocorrelation):
            return samples
        step = 1 if chain.n_effective < LEAST_EFFECTIVE else int(min(*chain.times.values(), len(samples) / 1000))
        rows = chain.rows(len(samples), max(step, 1))
        block = chain.block(len(rows), max(step, 1))
        if chain.stride == 1 or len(rows) * math.prod(samples.shape) > MOST_VALUES_HELD:
            # Chains that are too large to put in order are held out by stretches of time.
            block = chain.block(len(rows), max(step, 1) / chain.stride)
            return replace(subset(samples, np.sort(rows)) if step > 1 else samples, _block=block)
        held = subset(samples, np.sort(rows)).to_array()[np.argsort(np.argsort(rows))]
        return replace(samples, _read=as_samples(held)._read, n_samples=len(held), _block=block)

    def thinned(self) -> "ScanData":
        """With samples far enough apart to be independent, if that leaves enough."""
        chain = self.checks and self.checks.autocorrelation
        # Sorted rows look like a chain that never forgets, and thinning would only lose them.
        if not chain or chain.n_effective < LEAST_EFFECTIVE:
            return self
        fewest = max(LEAST_SAMPLES, _LEAST_ROWS_A_FEATURE * math.prod(self.samples.shape))
        step = max(1, min(math.ceil(2 * chain.time), len(self.samples) // fewest))
        samples = subset(self.samples, np.sort(chain.rows(len(self.samples), step)))
        note = remark(
            "thinned", f"This estimator needs independent samples, so it got {len(samples):,}, evenly spaced."
        )
        return ScanData(samples, None, math.sqrt(max(1, 2 * chain.time / step)), (note,))
