"""Distributions on a grid whose true MI across any cut is known.

>>> from infocut import cuts
>>> field = preset("neighbor-strong")
>>> field.sample(5, rng=0).shape
(5, 28, 28)
>>> round(field.mutual_information(cuts.squares((28, 28), [10])[0]), 4)
2.1227
"""

from infocut.fields._base import Field
from infocut.fields._derived import mapped, mixture
from infocut.fields._fitted import from_model
from infocut.fields._gaussian import GaussianField
from infocut.fields._ising import ising
from infocut.fields._markov import hidden_markov, markov_tree
from infocut.fields._paper import neighbor, shuffled, uniform
from infocut.fields._patterns import bars_and_stripes, parity
from infocut.fields._presets import PRESETS, preset, usual_shape
from infocut.fields._shots import ghz, shots, transverse_ising

__all__ = [
    "PRESETS",
    "Field",
    "GaussianField",
    "bars_and_stripes",
    "from_model",
    "ghz",
    "hidden_markov",
    "ising",
    "mapped",
    "markov_tree",
    "mixture",
    "neighbor",
    "parity",
    "preset",
    "shots",
    "shuffled",
    "transverse_ising",
    "uniform",
]
