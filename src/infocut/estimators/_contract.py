"""What an estimator must offer."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, runtime_checkable

from infocut.runtime import Estimate, Seed


@runtime_checkable
class Estimator(Protocol):
    def estimate(self, x: Any, y: Any, *, rng: Seed) -> Estimate: ...


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What an estimator can do. One without a `capabilities` attribute is judged by the methods that it has.

    Attributes
    ----------
    weights : bool
        Its methods take ``weights=``.
    conditions : bool
        It has ``estimate_conditional(x, y, given, *, rng)``.
    families : bool
        It has ``estimate_cuts(data, cuts, *, rng)``, where one fit answers a whole family of cuts.
    streams : bool
        That method takes `Samples` too large to hold. Without `families`, it has
        ``estimate_stream(samples, mask, *, rng)`` for those.
    is_random : bool
        The seed matters, so repeats differ.
    is_learned_bound : bool
        It is a lower bound, read on a few held-out samples. Repeats then add evidence, and a scan sets a Gaussian fit
        beside it.
    """

    weights: bool = False
    conditions: bool = True
    families: bool = False
    streams: bool = False
    is_random: bool = True
    is_learned_bound: bool = False
    # It takes a Markov chain whole, and uses its symmetries.
    _holds_out_blocks: bool = field(default=False, repr=False)


def capabilities_of(estimator: Estimator) -> Capabilities:
    if isinstance(declared := getattr(estimator, "capabilities", None), Capabilities):
        return declared
    has = partial(hasattr, estimator)
    return Capabilities(conditions=has("estimate_conditional"), families=has("estimate_cuts"))
