"""x, y and what is given, checked and lined up, as every estimator receives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from infocut.data.arrays import Bools, Floats, Ints
from infocut.data.columns import Columns
from infocut.data.gaps import notes_on_gaps, telling_gaps, with_gaps_as_values
from infocut.data.sampling import MOST_REPEATED_ROWS, are_repeats, pair_share, read_weights
from infocut.data.variables import Variable, dense_ranks
from infocut.runtime import InputError, Note


@dataclass(frozen=True)
class Observations:
    x: Variable
    y: Variable
    # It has no columns when nothing is given.
    z: Variable
    weights: Floats | None = None
    notes: tuple[Note, ...] = ()
    # Dense numbers. Only rows of different groups are independent.
    groups: Ints | None = None
    # Whether rows that agree are known to be no copies, from other columns or from their groups.
    has_distinct_rows: bool = False

    def __len__(self) -> int:
        return len(self.x.values)

    @property
    def variables(self) -> tuple[Variable, Variable, Variable]:
        return self.x, self.y, self.z

    @property
    def n_columns(self) -> int:
        return sum(variable.n_columns for variable in self.variables)

    @property
    def is_conditional(self) -> bool:
        return self.z.n_columns > 0

    @property
    def is_discrete(self) -> bool:
        return all(variable.is_discrete.all() for variable in self.variables)

    @property
    def n_continuous(self) -> int:
        return sum(int((~v.is_discrete[v.informative_columns()]).sum()) for v in self.variables)

    @property
    def has_repeats(self) -> bool:
        """Whether the weights count repeats of their rows."""
        columns = (column for variable in self.variables for column in variable.values.T)
        return self.weights is not None and are_repeats(self.weights, columns)

    def repeated(self) -> "Observations":
        """With weights that count repeats written out as rows."""
        if self.weights is None or not self.has_repeats:
            return self
        if self.weights.sum() > MOST_REPEATED_ROWS:
            raise InputError(
                f"The weights count {self.weights.sum():,.0f} rows, and the limit here is {MOST_REPEATED_ROWS:,}. "
                "If they are survey weights, divide them by their mean."
            )
        return replace(self, weights=None).subset(np.repeat(np.arange(len(self)), self.weights.astype(np.int64)))

    def subset(self, kept: Bools | Ints, *notes: Note) -> "Observations":
        return self._at(kept, [variable.subset(kept) for variable in self.variables], *notes)

    def _at(self, rows: Bools | Ints, variables: list[Variable], *notes: Note) -> "Observations":
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else dense_ranks(self.groups[rows])
        x, y, z = variables
        return replace(self, x=x, y=y, z=z, weights=weights, notes=(*self.notes, *notes), groups=groups)

    def in_canonical_order(self, seed: int) -> "Observations":
        """Shuffle the rows by a hash of their ranks, so that random choices do not depend on their first order."""
        columns = [ranks.astype(np.uint64) for variable in self.variables for ranks in variable.ranks]
        salt = np.random.default_rng(seed).integers(2**63, size=len(columns) + 1, dtype=np.uint64)
        # A sum ignores the order of the columns too. The second key only separates rows that the first cannot.
        key = sum(_mix(column + salt[-1]) for column in columns)
        tiebreak = sum(_mix(column + salt[j]) for j, column in enumerate(columns))
        order = np.argsort((key >> np.uint64(16) << np.uint64(16)) | (tiebreak >> np.uint64(48)))
        return self._at(order, [variable.permuted(order) for variable in self.variables])


def _mix(bits: Any) -> Any:
    for multiplier in (0x9E3779B97F4A7C15, 0xD1B54A32D192ED03):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(multiplier)
    return bits ^ (bits >> np.uint64(29))


def observe(
    x: Any, *, discrete: Any = "auto", missing: str = "drop", weights: Any = None, groups: Any = None, **others: Any
) -> Observations:
    """Read x, and `y` and `given` where `others` has them. One that it lacks has no columns."""
    if missing not in ("drop", "raise", "keep"):
        raise InputError(f"missing must be 'drop', 'raise' or 'keep', not {missing!r}.")
    if others.get("given") is None:
        others.pop("given", None)
    read = {"x": Columns(x, "x").stacked()}
    n_rows = len(read["x"][1])
    read |= {name: read_beside(values, name, n_rows) for name, values in others.items()}
    choices = discrete_choices(discrete, list(read))
    variables = {name: declared_as(variable, choices.get(name, "auto")) for name, (variable, _) in read.items()}
    gaps = {name: np.asarray(own.any(axis=1)) for name, (_, own) in read.items()}
    if missing == "keep":
        variables |= {name: with_gaps_as_values(variables[name], read[name][1]) for name in read if gaps[name].any()}
        gaps = {name: np.zeros(n_rows, bool) for name in read}
    if groups is not None:
        groups, gaps["groups"] = group_numbers(groups, n_rows)
    for name, own in gaps.items():
        if missing == "raise" and own.any():
            raise InputError(f"{name} has no value in row {own.argmax()}. Fill it, or use missing='drop'.")
    x, y, z = (variables.get(name, variables["x"].without_columns()) for name in ("x", "y", "given"))
    observed = Observations(x, y, z, None if weights is None else read_weights(weights, n_rows), groups=groups)
    if groups is not None and not pair_share(groups):
        observed = replace(observed, groups=None, has_distinct_rows=True)

    is_missing = np.any(list(gaps.values()), axis=0)
    kept = ~is_missing if observed.weights is None else ~is_missing & (observed.weights > 0)
    if kept.sum() < 2:
        raise InputError(f"An estimate needs at least 2 complete samples, and there are {kept.sum()} of {n_rows:,}.")
    if kept.all():
        return observed
    notes = notes_on_gaps(is_missing, "for a missing value")
    for name, other in (("x", "y"), ("y", "x")) if "y" in read else ():
        has_other = ~gaps[other]
        notes += [note.about(name) for note in telling_gaps(gaps[name][has_other], variables[other].subset(has_other))]
    return observed.subset(kept, *notes)


def group_numbers(groups: Any, n_rows: int, first: str = "x") -> tuple[Ints, Bools]:
    """Dense numbers for the groups, and the rows that have none."""
    variable, gaps = read_beside(groups, "groups", n_rows, first)
    return replace(variable, values=np.where(gaps, 0, variable.values)).codes(), np.asarray(gaps.any(axis=1))


def read_beside(values: Any, name: str, n_rows: int, first: str = "x") -> tuple[Variable, Bools]:
    """A variable and its gaps. It may also be a list of whole columns, such as ``given=[age, sex]``."""
    is_list = isinstance(values, list | tuple) and 0 < len(values) != n_rows
    if is_list and all(hasattr(item, "shape") and item.shape[:1] == (n_rows,) for item in values):
        parts, gaps = zip(*(Columns(own, f"{name}[{j}]").stacked() for j, own in enumerate(values)), strict=True)
        return replace(reduce(Variable.joined, parts), name=name), np.hstack(gaps)
    if (columns := Columns(values, name)).n_rows != n_rows:
        raise InputError(f"{first} has {n_rows:,} samples and {name} has {columns.n_rows:,}. They must match.")
    return columns.stacked()


def discrete_choices(discrete: Any, names: list[str]) -> Mapping[str, Any]:
    if isinstance(discrete, str | bool | np.bool_):
        return dict.fromkeys(names, discrete)
    if isinstance(discrete, Mapping) and set(discrete) <= set(names):
        return discrete
    if isinstance(discrete, Sequence) and 0 < len(discrete) <= len(names):
        return dict(zip(names, discrete, strict=False))
    raise InputError(f"discrete must be 'auto', True, False, or one of those for each of {', '.join(names)}.")


def declared_as(variable: Variable, choice: Any) -> Variable:
    if isinstance(choice, str) and choice == "auto":
        return variable
    mask, name, n_columns = np.asarray(choice), variable.name, variable.n_columns
    if mask.dtype != bool or mask.shape not in ((), (n_columns,)):
        raise InputError(f"discrete for {name} must be 'auto', True, False or {n_columns} booleans, not {choice!r}.")
    if (variable.is_label & ~mask).any():
        raise InputError(f"{name} holds text or categories, which cannot be continuous. Convert them to numbers.")
    return replace(variable, declared=np.broadcast_to(mask, n_columns).astype(np.int64))
