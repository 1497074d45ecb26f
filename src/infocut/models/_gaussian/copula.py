"""The map from real values to scores, on which a Gaussian is a Gaussian copula."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from infocut.data import Array, Floats


@dataclass(frozen=True)
class NormalScores:
    """The scores that the network's `Coding` gives to real values. They rise with the values, so they keep the MI."""

    coding: Any

    def scores(self, samples: Array) -> Array:
        """In flat rows."""
        return self.coding.scores.take(self.coding.levels(self.coding.codes(samples))[:-1].T)

    def log_jacobians(self, samples: Array) -> Floats:
        """Added to the log-density of a row's scores, this gives that of its values."""
        coding = self.coding
        codes = coding.codes(samples)
        # The outer levels are open, and a Gaussian's tail holds about its last density.
        widths = coding.widths.take(coding.levels(codes)[:-1].T).clip(max=1)
        return (np.log(widths) * coding.is_real - coding.log_units(samples, codes)).sum(axis=1, dtype=np.float64)

    def values(self, scores: Floats, generator: np.random.Generator) -> Floats:
        scales = (self.coding.scales[own] for own in self.coding.scale_of)
        codes = np.column_stack([scale.codes_at(column) for scale, column in zip(scales, scores.T, strict=True)])
        return self.coding.values(codes, generator)
