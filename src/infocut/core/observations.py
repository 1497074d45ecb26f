"""x, y and what is given, checked and lined up, as every estimator receives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from infocut.core.arrays import Bools, Floats, Ints, as_numeric
from infocut.core.columns import Columns, join_columns, read_columns
from infocut.core.errors import InputError
from infocut.core.variables import Variable


@dataclass(frozen=True)
class Observations:
    x: Variable
    y: Variable
    # It has no columns when nothing is given.
    z: Variable
    weights: Floats | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.x.values)

    @property
    def variables(self) -> tuple[Variable, Variable, Variable]:
        return self.x, self.y, self.z

    @property
    def is_conditional(self) -> bool:
        return self.z.n_columns > 0

    @property
    def is_discrete(self) -> bool:
        return all(variable.is_discrete.all() for variable in self.variables)

    @property
    def n_continuous(self) -> int:
        return sum(int((~v.is_discrete[v.informative_columns()]).sum()) for v in self.variables)

    def subset(self, kept: Bools, note: str | None) -> "Observations":
        x, y, z = (variable.subset(kept) for variable in self.variables)
        weights = None if self.weights is None else self.weights[kept]
        return Observations(x, y, z, weights, (*self.notes, note) if note else self.notes)

    def in_canonical_order(self, seed: int) -> "Observations":
        """Shuffle the rows by a hash of their ranks, so that random choices do not depend on their first order."""
        columns = [ranks.astype(np.uint64) for variable in self.variables for ranks in variable.ranks]
        salt = np.random.default_rng(seed).integers(2**63, size=len(columns) + 1, dtype=np.uint64)
        # A sum ignores the order of the columns too. The second key only separates rows that the first cannot.
        key = sum(_mix(column + salt[-1]) for column in columns)
        tiebreak = sum(_mix(column + salt[j]) for j, column in enumerate(columns))
        order = np.argsort((key >> np.uint64(16) << np.uint64(16)) | (tiebreak >> np.uint64(48)))
        x, y, z = (variable.permuted(order) for variable in self.variables)
        return replace(self, x=x, y=y, z=z, weights=None if self.weights is None else self.weights[order])


def _mix(bits: Any) -> Any:
    for multiplier in (0x9E3779B97F4A7C15, 0xD1B54A32D192ED03):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(multiplier)
    return bits ^ (bits >> np.uint64(29))


def observe(
    data: Mapping[str, Any], *, discrete: Any = "auto", missing: str = "drop", weights: Any = None
) -> Observations:
    """Read the variables "x", and "y" and "given" where `data` has them. One that it lacks has no columns."""
    if missing not in ("drop", "raise"):
        raise InputError(f"missing must be 'drop' or 'raise', not {missing!r}.")
    tables = {"x": read_columns(data["x"], "x")}
    n_rows = len(tables["x"].values)
    tables |= {name: read_beside(values, name, n_rows) for name, values in data.items() if name != "x"}
    for name, table in tables.items():
        if len(table.values) != n_rows:
            raise InputError(f"x has {n_rows:,} samples and {name} has {len(table.values):,}. They must match.")
        if missing == "raise" and table.is_missing.any():
            raise InputError(f"{name} has no value in row {table.is_missing.argmax()}. Fill it, or use missing='drop'.")
    choices = _discrete_choices(discrete, list(tables))
    nothing = Columns(np.empty((n_rows, 0)), np.zeros(0, dtype=bool), np.zeros(n_rows, dtype=bool))
    x, y, z = (_variable(name, tables.get(name, nothing), choices.get(name, "auto")) for name in ("x", "y", "given"))
    found = Observations(x, y, z, None if weights is None else _weights(weights, n_rows))

    is_missing = np.any([table.is_missing for table in tables.values()], axis=0)
    kept = ~is_missing if found.weights is None else ~is_missing & (found.weights > 0)
    if kept.sum() < 2:
        raise InputError(f"An estimate needs at least 2 complete samples, and there are {kept.sum()} of {n_rows:,}.")
    if kept.all():
        return found
    note = f"Dropped {is_missing.sum():,} of {n_rows:,} rows for a missing value."
    if is_missing.mean() > 0.05:
        note += " If the gaps are not random, the rows that remain may mislead."
    return found.subset(kept, note if is_missing.any() else None)


def read_beside(values: Any, name: str, n_rows: int) -> Columns:
    """Read a variable, which may also be a list of whole columns, such as ``given=[age, sex]``."""
    is_list = isinstance(values, list | tuple) and 0 < len(values) != n_rows
    if is_list and all(hasattr(item, "shape") and item.shape[:1] == (n_rows,) for item in values):
        return join_columns([read_columns(item, f"Item {j} of {name}") for j, item in enumerate(values)], name)
    return read_columns(values, name)


def _discrete_choices(discrete: Any, names: list[str]) -> Mapping[str, Any]:
    if isinstance(discrete, str | bool | np.bool_):
        return dict.fromkeys(names, discrete)
    if isinstance(discrete, Mapping) and set(discrete) <= set(names):
        return discrete
    if isinstance(discrete, Sequence) and 0 < len(discrete) <= len(names):
        return dict(zip(names, discrete, strict=False))
    raise InputError(f"discrete must be 'auto', True, False, or one of those for each of {', '.join(names)}.")


def _variable(name: str, table: Columns, choice: Any) -> Variable:
    n_columns = table.values.shape[1]
    declared: Ints = np.full(n_columns, -1)
    if not (isinstance(choice, str) and choice == "auto"):
        mask = np.asarray(choice)
        if mask.dtype != bool or mask.shape not in ((), (n_columns,)):
            raise InputError(
                f"discrete for {name} must be 'auto', True, False or {n_columns} booleans, not {choice!r}."
            )
        declared[:] = mask
    if (table.is_label & (declared == 0)).any():
        raise InputError(f"{name} holds text or categories, which cannot be continuous. Convert them to numbers.")
    return Variable(name, table.values, table.is_label, declared)


def _weights(weights: Any, n_rows: int) -> Floats:
    values = as_numeric(weights, "weights").astype(np.float64)
    if values.shape != (n_rows,) or not np.isfinite(values).all() or (values < 0).any():
        raise InputError(f"weights must be {n_rows:,} finite numbers, one for each sample and none negative.")
    return values
