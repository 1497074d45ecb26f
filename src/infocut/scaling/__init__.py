"""How MI grows across cuts: the scan, its law and its demands on a tensor network."""

from infocut.fitting import EFFORTS, ModelFit
from infocut.scaling._bonds import BondBound, least_dimension
from infocut.scaling._compare import Comparison, compare
from infocut.scaling._curve import Overlay, ScalingCurve
from infocut.scaling._density import Density, fit_density, load_density
from infocut.scaling._inputs import CUT_FAMILIES, spell_sizes
from infocut.scaling._law import Law
from infocut.scaling._scan import scan
from infocut.scaling._sequences.data import checked_lengths
from infocut.scaling._sequences.scan import scan_sequence
from infocut.scaling._sequences.units import UNITS
from infocut.scaling._serial import Autocorrelation
from infocut.scaling._shells import Shells
from infocut.scaling._summary import SequenceSummary
from infocut.scaling._terms import TERMS, Term, TermFit
from infocut.scaling._two_point import TwoPoint

__all__ = [
    "Autocorrelation",
    "BondBound",
    "Comparison",
    "Density",
    "Law",
    "ModelFit",
    "Overlay",
    "ScalingCurve",
    "SequenceSummary",
    "Shells",
    "Term",
    "TermFit",
    "TwoPoint",
    "compare",
    "fit_density",
    "scan",
    "scan_sequence",
]
