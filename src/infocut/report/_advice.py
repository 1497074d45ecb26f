"""What a scan opens with: what it found, how sure that is, and what to run next."""

import math

from infocut.data import long_axes
from infocut.report._words import headline
from infocut.runtime import MAX_PAIRED_FEATURES
from infocut.scaling import BondBound, ScalingCurve

_MOST_ADVISED_BOND = {"mps": 64, "tree": 16, "peps": 2}
_REASONS = {
    "mps": "The MPS needs the fewest parameters of the networks that are quick to train.",
    "tree": "The tree needs the fewest parameters of the networks that are quick to train.",
    "peps": "Dependence is local and weak enough for the smallest PEPS.",
}
# A larger PEPS takes half an hour or more.
_MOST_PEPS_SITES = 256


def found(curve: ScalingCurve) -> str:
    shells = curve.shells
    if not shells or shells.reach == "unknown":
        return f"{headline(curve)}."
    place = min(2, len(shells.widths) - 1)
    carried = f"a shell of width {shells.widths[place]} carries {shells.shares[place]:.0%} of the middle cut's MI"
    return f"{headline(curve)}. The reach is {shells.reach}: {carried}."


def certainty(curve: ScalingCurve) -> str:
    peak = int(curve.nats.argmax())
    limits = "with no limits"
    if curve.low is not None and curve.high is not None:
        limits = f"with 95% limits of {curve.low[peak]:z.3g} to {curve.high[peak]:z.3g}"
    n_failed = int((~curve.reliable).sum())
    soundness = f"{n_failed} of {len(curve.sizes)} cuts are not reliable" if n_failed else "Every cut is reliable"
    n_warnings = sum(note.severity != "remark" for note in curve.notes)
    warnings = f"; read the {f'{n_warnings} warnings' if n_warnings > 1 else 'warning'} below" if n_warnings else ""
    return f"The peak is {curve.nats[peak]:z.3g} nats, {limits}. {soundness}{warnings}."


def next_step(curve: ScalingCurve) -> tuple[str, str]:
    """Why, and the command that trains a network on these data."""
    structure, bond, why = _network(curve)
    data = curve.settings.get("data_arguments") or "DATA"
    if curve.settings.get("values", 0) > MAX_PAIRED_FEATURES:
        data += " --crop 64"
        why += " The samples are too large to train on whole."
    return why, f"infocut train {data} --structure {structure} --max-bond {bond} --output model.npz"


def _network(curve: ScalingCurve) -> tuple[str, int, str]:
    """The structure, its bond, and why."""
    reach = curve.shells.reach if curve.shells else "unknown"
    designed = "design", _MOST_ADVISED_BOND["tree"]
    if reach == "long":
        return *designed, "A long reach rules no network out, so let design search for one."
    is_local = reach == "short" and curve.law.name != "volume"
    is_plane = len(long_axes(curve.shape)) > 1
    trainable = [bound for bound in curve.bonds if bound.network != "peps" or _suits_peps(curve, bound, is_local)]
    best = min(trainable, key=lambda bound: (bound.network != "peps", bound.n_parameters or 0, bound.dimension))
    # An MPS in raster order parts the neighbours of a plane.
    structure = "tree" if is_local and is_plane and best.network == "mps" else best.network
    # A lower bound is seldom enough, and a tree's cost grows as the cube of its bonds.
    bond = min(max(2 * best.dimension, 4), _MOST_ADVISED_BOND[structure])
    if is_local:
        return structure, bond, "A short reach favours a network that follows the grid."
    is_unmeasured = is_plane and all(each.cut == "scanned" for each in trainable)
    if best.dimension > bond or curve.law.name == "volume" or is_unmeasured:
        why = "Let design search for a network. Training bins the values, which lowers what its bonds must carry."
        return *designed, why
    return structure, bond, _REASONS[structure]


def _suits_peps(curve: ScalingCurve, bound: BondBound, is_local: bool) -> bool:
    is_small = math.prod(curve.shape) <= _MOST_PEPS_SITES and bound.dimension <= _MOST_ADVISED_BOND["peps"]
    # The PEPS that `train` makes has open edges.
    is_open_plane = len(curve.shape) == 2 and not curve.settings.get("periodic")
    return is_small and is_open_plane and (is_local or curve.law.name == "boundary")
