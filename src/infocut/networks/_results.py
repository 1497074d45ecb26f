"""What designing and training a network report."""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from infocut import graphs
from infocut.data import Floats, Ints
from infocut.runtime import Note, Record, Result, ShownTable


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Sized(Record):
    merges: Ints
    bonds: Ints
    nats: Floats
    n_parameters: int

    def __post_init__(self) -> None:
        super().__post_init__()
        n_bonds = len(self.tree.children) - 1 if self.kind in ("mps", "tree") else len(self.bonds)
        if not n_bonds == len(self.bonds) == len(self.nats) or (self.bonds < 1).any():
            raise ValueError("a network needs one size and one value for each bond")

    @property
    def tree(self) -> graphs.Tree:
        return graphs.from_merges(self.merges)

    @property
    def kind(self) -> str:
        """Either "mps" or "tree"."""
        return "mps" if self.tree.is_mps else "tree"

    @property
    def order(self) -> Ints:
        """The features, by their place in a flattened sample, along the MPS or the tree's leaves."""
        return self.tree.order


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Candidate(_Sized):
    """A network for the data. Pass it to `BornMachine` as its `structure`.

    Attributes
    ----------
    name : str
        "searched-mps", "searched-tree", "given" (raster order, on a grid), "snake", "hilbert" or "grid-tree".
    bonds : array
        The size of each bond. ``tree.sides()`` has the features that each one parts.
    nats : array
        The estimated MI of the encoded data across each bond.
    n_parameters : int
    predicted_loss : float
        The nats a sample that it should lose to an ideal network. It guides the search, and is too rough for more.
    trial_nlls : tuple of float
        The held-out NLL after a short training run at an equal number of parameters, and for the leaders after a
        longer one at their own sizes.
    """

    name: str
    predicted_loss: float
    # What the design was made for.
    names: tuple[str, ...]
    levels: int | None
    density: bool = False
    trial_nlls: tuple[float, ...] = ()

    def __repr__(self) -> str:
        trials = "".join(f", NLL {nll:.4g} in round {index}" for index, nll in enumerate(self.trial_nlls, 1))
        return f"Candidate({self.name}, {self.n_parameters:,} parameters{trials})"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Design(Result):
    """What `infocut.design` found.

    Attributes
    ----------
    candidates : tuple of Candidate
        The recommended one first, and then the rest as they came out of the race.
    is_decisive : bool
        False means "cannot tell": nothing is clearly better than the given order, which is then `best`.
    verdict : str
    notes : tuple of str
    """

    candidates: tuple[Candidate, ...]
    is_decisive: bool
    verdict: str
    shape: tuple[int, ...]
    names: tuple[str, ...]
    n_samples: int
    notes: tuple[Note, ...]
    settings: Mapping[str, Any]

    @property
    def best(self) -> Candidate:
        return self.candidates[0]

    def __repr__(self) -> str:
        return self._with_notes(f"Design: {self.verdict}", *map(repr, self.candidates))

    def _shown_table(self) -> ShownTable:
        return ("Network", "Largest bond", "Parameters", "NLL, first round", "NLL, final"), (
            (each.name, each.bonds.max(initial=1), each.n_parameters, *[*each.trial_nlls, None, None][:2])
            for each in self.candidates
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Member(Record):
    """One network of a mixture."""

    name: str
    merges: Ints
    bonds: Ints
    n_parameters: int
    weight: float
    # Held-out, if any samples were.
    nll: float
    history: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Training(_Sized, Result):
    """How a `BornMachine` came out. `infocut.report.write_report` draws it.

    For a mixture, the NLLs and `n_parameters` are those of the whole, and the rest is of its first network. A PEPS or
    a MERA has no `tree`, and no single bond of it parts the features, so its values for each bond are NaN.

    Attributes
    ----------
    training_nll, held_out_nll : float
        In nats a sample. The held-out samples chose when to stop, so their value is a little hopeful.
    independent_nll, chow_liu_nll : float
        Of independent features and of a Chow-Liu tree, on the samples that `history` is of.
    history : array
        The held-out NLL after each sweep, or the training NLL if none were held out. The bonds of early sweeps
        may then be larger than those allowed.
    bonds, allowed_bonds : array
        Each bond's size, and the most that it could have had.
    nats, least_nats : array
        The MI of the encoded data across each bond, and a counted floor under it. The first takes as long as a scan,
        so it is measured when a report, `nats`, `too_small` or `unused` is first asked for. In a model that was saved
        before that, or has over 4,096 features, it is NaN.
    entanglement : array
        The model's, across each bond.
    too_small, unused : array
        The bonds whose limit is under what the data's MI needs; and those with room that carry less than it.
    members : tuple
        A mixture's networks, each with its `name`, `weight`, `n_parameters`, `nll` and `history`.
    contraction : str
        "exact", or the approximation that a PEPS needed.
    total : int or None
        The sum that every sample has, if the model keeps one.
    basis_nats : mapping of str to array
        For a state from shots in several bases, or from quimb: the MI across each bond of its shots in all-"X", all-"Y"
        and all-"Z". `nats` is then the largest of the three.
    notes : tuple of str
    """

    # It holds rows of the data, so it is no field, and no copy or file gets it.
    __slots__ = ("_measure",)

    allowed_bonds: Ints
    least_nats: Floats
    entanglement: Floats
    too_small: Ints
    unused: Ints
    training_nll: float
    held_out_nll: float | None
    history: Floats
    # A few samples from the model: their levels, and for a table or a sequence their values.
    examples: Ints
    example_rows: tuple[tuple[str, ...], ...]
    shape: tuple[int, ...]
    names: tuple[str, ...]
    n_samples: int
    notes: tuple[Note, ...]
    settings: Mapping[str, Any]
    independent_nll: float = math.nan
    chow_liu_nll: float = math.nan
    members: tuple[Member, ...] = ()
    contraction: str = "exact"
    total: int | None = None
    basis_nats: Mapping[str, Floats] = field(default_factory=dict)

    def _awaiting(self, measure: "Callable[[Training], Training] | None") -> "Training":
        object.__setattr__(self, "_measure", measure)
        return self

    def _measured(self) -> "Training":
        if measure := getattr(self, "_measure", None):
            vars(self).update(vars(measure(copy.copy(self))))
        return self._awaiting(None)

    def __getattribute__(self, name: str) -> Any:
        return super(Training, self._measured() if name in ("nats", "too_small", "unused") else self).__getattribute__(
            name
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def to_json(self) -> str:
        """The saved format, as text."""
        return super(Training, self._measured()).to_json()

    @property
    def kind(self) -> str:
        """One of "mps", "tree", "peps" and "mera"."""
        return super().kind if self.merges.size else self.settings["structure"]

    def __repr__(self) -> str:
        held_out = "" if self.held_out_nll is None else f", held-out {self.held_out_nll:.4f}"
        nll = f"NLL {self.training_nll:.4f}{held_out}"
        return self._with_notes(f"Training({self.kind}, {self.n_parameters:,} parameters, {nll})")
