"""The result that `infocut lags` saved before it drew a graph. Such files still open, and still have a report."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from infocut.data import Floats
from infocut.measures._transfer import TransferEntropy
from infocut.runtime import Note, Result, as_frame

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LagSearch(Result):
    """Each column's transfer entropy to a target and from it, the strongest first.

    Attributes
    ----------
    target : str
    to_target, from_target : tuples of TransferEntropy
    notes : tuple of str
    settings : mapping
    """

    target: str
    to_target: tuple[TransferEntropy, ...]
    from_target: tuple[TransferEntropy, ...]
    notes: tuple[Note, ...]
    settings: Mapping[str, Any]

    @property
    def qvalues(self) -> Floats:
        """Shape (2, columns): to the target and from it. They allow for the search over lags and columns."""
        from scipy.stats import false_discovery_control

        return false_discovery_control([each.pvalues.min() for each in (*self.to_target, *self.from_target)]).reshape(
            2, -1
        )

    def __repr__(self) -> str:
        return self._with_notes(f"LagSearch({len(self.to_target):,} columns against {self.target!r})")

    def to_frame(self) -> "pl.DataFrame":
        """A polars frame with a row for each direction and lag."""
        flows = [flow for pair in zip(self.to_target, self.from_target, strict=True) for flow in pair]
        names = {end: [getattr(flow, end) for flow in flows for _ in flow.lags] for end in ("source", "target")}
        fields = {"lag": "lags", "nats": "nats", "stderr": "stderr", "pvalue": "pvalues"}
        return as_frame(names | {title: np.hstack([getattr(f, name) for f in flows]) for title, name in fields.items()})
