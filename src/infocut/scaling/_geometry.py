"""What the geometry of the cuts says: which to fit, and how their errors go together."""

import math

import numpy as np

from infocut.cuts import Cuts
from infocut.data import Bools, Floats, Ints, long_axes

MIN_CUTS = 4
SWEEPS = ("rows", "columns", "prefixes")
# Tuned on the built-in Gaussian fields at many shapes and couplings (benchmark laws).
# Squares start to bend at about these shares of the peak's side, and of the grid's shortest axis.
_BEFORE_PEAK, _BEFORE_EDGE = 0.85, 0.72


def is_ring(cuts: Cuts) -> bool:
    return any(cuts.periodic) and len(long_axes(cuts.shape)) == 1


def chord(length: Floats, circumference: int) -> Floats:
    """What stands for a length on a ring, in a conformal theory (Calabrese and Cardy, 2004)."""
    return circumference / np.pi * np.sin(np.pi * length / circumference)


def chords(cuts: Cuts) -> Floats | None:
    """Of cuts that sweep along an axis or round a ring. Between open ends a chord is twice as long."""
    if cuts.kind not in SWEEPS and not (is_ring(cuts) and cuts.kind == "squares"):
        return None
    axis = {"rows": 0, "columns": -1}.get(cuts.kind, int(np.argmax(cuts.shape)))
    span = math.prod(cuts.shape) if cuts.kind == "prefixes" else cuts.shape[axis]
    return (chord(cuts.sizes.astype(float), span) * (1 if cuts.periodic and cuts.periodic[axis] else 2)).round(9)


def before_bending(cuts: Cuts, nats: Floats, errors: Floats, reliable: Bools) -> Ints:
    """Indices, by rising volume, of the sound cuts that the edge of the data has not yet reached."""
    sound = np.flatnonzero(reliable)
    sound = sound[np.argsort(cuts.volumes[sound], kind="stable")]
    if cuts.kind != "squares" or is_ring(cuts) or len(sound) == 0:
        # A chord allows for the bend, and nothing says that the user's masks form one growing family.
        return sound
    early = cuts.volumes[sound] <= math.prod(cuts.shape) / 2
    # On a long, narrow grid the nearest edge comes well before half the sites.
    clear_of_edge = early & (cuts.sizes[sound] <= _BEFORE_EDGE * min(long_axes(cuts.shape)))
    early = clear_of_edge if clear_of_edge.sum() > MIN_CUTS + 1 else early
    # Images with a blank border, such as MNIST, turn over before half the grid.
    peak = sound[np.argmax(nats[sound] - errors[sound])]
    has_fallen = nats[sound] < 0.95 * nats[peak] - 2 * np.hypot(errors[sound], errors[peak])
    if (has_fallen & (cuts.sizes[sound] > cuts.sizes[peak])).any():
        before_peak = early & (cuts.sizes[sound] <= _BEFORE_PEAK * cuts.sizes[peak])
        early = before_peak if before_peak.sum() > MIN_CUTS else early & (cuts.sizes[sound] <= cuts.sizes[peak])
    return sound[early]


def error_correlation(masks: Bools) -> Floats:
    """Cuts of the same samples err together, in proportion to the pairs of sites that both part."""
    inner = masks.astype(np.float64)
    volumes = inner.sum(axis=1)
    both = inner @ inner.T
    only = volumes[:, None] - both
    shared_pairs = both * (masks.shape[1] - volumes[:, None] - only.T) + only * only.T
    scale = np.sqrt(shared_pairs.diagonal())
    return shared_pairs / np.outer(scale, scale)
