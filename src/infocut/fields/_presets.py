"""Fields by name."""

from collections.abc import Callable

import numpy as np

from infocut.data import as_grid, long_axes
from infocut.fields._base import Field, Shape
from infocut.fields._derived import mapped, mixture
from infocut.fields._gaussian import GaussianField
from infocut.fields._markov import hidden_markov, markov_tree
from infocut.fields._paper import PAPER_COUPLINGS, neighbor, shuffled, uniform
from infocut.fields._patterns import bars_and_stripes, parity
from infocut.runtime import InputError

_GAUSSIAN = {"neighbor": neighbor, "uniform": uniform, "shuffled": shuffled}


def _neighbor_at(shape: Shape, strength: float = 1.0) -> GaussianField:
    """The strong neighbour field, or the one as near to critical on a line or in a volume."""
    return neighbor(shape, strength * PAPER_COUPLINGS["neighbor-strong"] * 2 / len(long_axes(as_grid(shape))))


def _four_classes(shape: Shape) -> Field:
    means = 0.3 * np.random.default_rng(0).standard_normal((4, *as_grid(shape)))
    return mixture([_neighbor_at(shape, strength) for strength in (0.25, 0.5, 0.75, 1.0)], means)


_OTHERS: dict[str, Callable[[Shape], Field]] = {
    "tree": markov_tree,
    "tree-shuffled": lambda shape: markov_tree(shape, shuffle=True),
    "parity": parity,
    "mixture": _four_classes,
    "monotone": lambda shape: mapped(_neighbor_at(shape)),
    "non-monotone": lambda shape: mapped(_neighbor_at(shape), n_pieces=4),
    "bars-and-stripes": bars_and_stripes,
    "hidden-markov": hidden_markov,
}
PRESETS = (*PAPER_COUPLINGS, *_OTHERS)


def _key(name: str) -> str:
    return str(name).strip().lower().replace("_", "-").replace("neighbour", "neighbor")


def usual_shape(name: str) -> tuple[int, ...]:
    return (60,) if _key(name) == "hidden-markov" else (28, 28)


def preset(name: str, shape: Shape | None = None, coupling: float | None = None) -> Field:
    """One of `PRESETS`, such as "neighbor-strong", or a bare "neighbor" with a `coupling`.

    The grid is 28x28 by default, and a sequence of 60 for "hidden-markov".
    """
    key, shape = _key(name), usual_shape(name) if shape is None else shape
    if key in _OTHERS:
        if coupling is not None:
            raise InputError(f"The {key} field takes no coupling. That is for {', '.join(_GAUSSIAN)}.")
        return _OTHERS[key](shape)
    if key not in PAPER_COUPLINGS and (key not in _GAUSSIAN or coupling is None):
        raise InputError(
            f"There is no preset field {name!r}. Choose from {', '.join(PRESETS)}, or give a coupling "
            "with neighbor, uniform or shuffled."
        )
    return _GAUSSIAN[key.partition("-")[0]](shape, PAPER_COUPLINGS[key] if coupling is None else coupling)
