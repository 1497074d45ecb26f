"""Values for the gaps, given each row's other cells."""

from dataclasses import dataclass

import numpy as np

from infocut.data import Array, Bools, Columns, Floats
from infocut.models import BornMixture
from infocut.networks._born.linear import LinearFill
from infocut.networks._encoding import Encoding

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Filler:
    mixture: BornMixture
    encoding: Encoding
    linear: LinearFill | None = None

    def fills(
        self, columns: Columns, codes: Array, gaps: Bools, how: str, generator: np.random.Generator
    ) -> dict[int, Array]:
        """For each feature with a gap: a value for every row, of which those in the gaps count."""
        features, rows = self.encoding.features, np.flatnonzero(gaps.any(axis=0))
        if not len(rows):
            return {}
        wanted = np.flatnonzero(gaps.any(axis=1)).tolist()
        parts = [
            self._part(own, wanted, how, generator)
            for own in np.hsplit(codes[:, rows], range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
        ]
        values = {j: np.concatenate([part[j] for part in parts]) for j in wanted}
        if how == "mean":
            means = {j: own for j, own in values.items() if not features[j].categories}
            means = self.linear.corrected(means, self.encoding, columns, codes, rows) if self.linear else means
            values |= {j: features[j].typed(own) for j, own in means.items()}
        places = (gaps.any(axis=0).cumsum() - 1).clip(min=0)
        return {j: own[places] for j, own in values.items()}

    def means(self, codes: Array) -> dict[int, Floats]:
        """The network's own, for each feature of numbers."""
        features = self.encoding.features
        return self._part(codes, [j for j, each in enumerate(features) if not each.categories], "mean", None)

    def _part(
        self, codes: Array, wanted: list[int], how: str, generator: np.random.Generator | None
    ) -> dict[int, Array]:
        encoding = self.encoding
        if how == "draw" and generator:
            drawn = self.mixture.completed(codes, generator)
            return {j: encoding._values(j, drawn[j], generator) for j in wanted}
        chances, values = self.mixture.conditionals(codes), {}
        for j in wanted:
            feature = encoding.features[j]
            # A feature with no gap among these rows may have one among others.
            own = chances[j] if j in chances else np.ones((codes.shape[1], len(feature)))
            values[j] = own @ feature.values if how == "mean" and not feature.categories else encoding._mode(j, own)
        return values
