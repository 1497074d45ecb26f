"""The map from real values to scores, on which a Gaussian is a Gaussian copula."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from infocut.data import Array, Floats

if TYPE_CHECKING:
    from infocut.models._shared_network.coding import Coding


@dataclass(frozen=True)
class NormalScores:
    """The scores that the network's `Coding` gives to real values. They rise with the values, so they keep the MI."""

    coding: "Coding"

    @classmethod
    def fit(cls, samples: Array) -> "NormalScores | None":
        from infocut.models._shared_network.coding import Coding

        return cls.of(Coding(samples, labels=None, may_reorder=False))

    @classmethod
    def of(cls, coding: "Coding") -> "NormalScores | None":
        """None unless every value is real, and keeps its order."""
        is_real = coding.is_density and (coding.is_real | coding.is_constant).all() and not coding.n_reordered
        return cls(coding) if is_real else None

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
