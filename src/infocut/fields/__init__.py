"""Distributions on a grid whose true MI across any cut is known.

>>> from infocut import cuts
>>> field = preset("neighbor-strong")
>>> field.sample(5, rng=0).shape
(5, 28, 28)
>>> round(field.mutual_information(cuts.squares((28, 28), [10])[0]), 4)
2.1227
"""

from infocut.fields._gaussian import GaussianField
from infocut.fields._paper import PRESETS, neighbor, preset, shuffled, uniform

__all__ = ["PRESETS", "GaussianField", "neighbor", "preset", "shuffled", "uniform"]
