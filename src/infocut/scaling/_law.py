"""The verdict on a curve."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from infocut.data import Floats, Ints
from infocut.runtime import Estimate, Record

LAWS = ("boundary", "volume", "logarithmic")
_FALSE_ALARM_RATE = 0.001


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Law(Record):
    """The verdict on a curve.

    Attributes
    ----------
    name : {"boundary", "volume", "logarithmic", "power", "none", "inconclusive"}
        Only `scan_sequence` names a power law. Its boundary law is a plateau.
    evidence : str
        Why, in plain sentences.
    exponent, exponent_stderr : float or None
        The slope of ln MI against ln size over `size_range`.
    exponent_interval : (float, float) or None
        From `scan_sequence`, the 95% limits of the exponent over resamples of long blocks or documents.
    prefactor : float or None
        That power law is ``prefactor * size ** exponent``.
    size_range : (int, int) or None
        The least and greatest size used, before finite-size bending.
    fitted_sizes, fitted_nats : arrays
        The named law's fit. They are empty when no law is named.
    misfits : mapping of str to float
        For each law, its root-mean-square miss as a share of the curve's.
    """

    name: str
    evidence: str
    exponent: float | None = None
    exponent_stderr: float | None = None
    exponent_interval: tuple[float, ...] | None = None
    prefactor: float | None = None
    size_range: tuple[int, ...] | None = None
    fitted_sizes: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    fitted_nats: Floats = field(default_factory=lambda: np.zeros(0))
    misfits: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name not in (*LAWS, "power", "none", "inconclusive"):
            raise ValueError(f"there is no law named {self.name!r}")

    def __repr__(self) -> str:
        return f"Law({self.name!r}: {self.evidence})"


def detection_threshold(n_cuts: int) -> float:
    """Standard errors above 0 at which MI counts as real, allowing for the number of cuts tried."""
    return float(-ndtri(_FALSE_ALARM_RATE / n_cuts))


def without_bias(estimate: Estimate) -> float:
    """Chance grows with the volume, so an uncorrected curve of pure noise would follow a volume law."""
    return estimate.nats - estimate._bias
