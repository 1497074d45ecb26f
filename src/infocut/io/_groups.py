"""One data set, split by a label such as the temperature."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from infocut.data import NUMERIC_KINDS, Array, Samples, as_samples, head, spell_shape, subset
from infocut.io._arrays.stored import StoredArray
from infocut.io._containers import ARCHIVES, choose_arrays, find_key
from infocut.io._dataset import arrange, choose_samples, join
from infocut.io._formats import TABLE_FORMATS, storage_of
from infocut.io._named import named_set
from infocut.io._options import SampleOptions
from infocut.io._paths import input_paths
from infocut.io._streams import require_holdable
from infocut.io._table import read_numbers, table_samples
from infocut.io._tables.table import unnamed
from infocut.runtime import InputError, PathLike, remark

Label = int | float | str
MAX_GROUPS = 256
# So many samples in the usual place are taken for them, even beside a longer axis.
_MANY_SAMPLES = 100
_SWEEP_REMEDY = "If not, give --by-axis and --sample-axis."


def read_groups(
    paths: PathLike | Sequence[PathLike], by: str, *, by_axis: int | None = None, **arguments: Any
) -> dict[Label, Samples]:
    """The samples of each label, in their stored order. Numbers are sorted, and other labels come as they first appear.

    `by` names a table's column, or an array beside the samples. That holds a label for each sample, one for the whole
    file, or distinct ones along any axis of an array that holds a whole sweep. `by_axis` names that axis where several
    fit. The other arguments are those of `read_samples`, and `n_samples` applies to each group.
    """
    given, options = input_paths(paths), SampleOptions(**arguments)
    kinds = [named_set(path) or storage_of(path) for path in given]
    if options.window is not None:
        raise InputError("Windows have no labels to be split by. Leave out --window.")
    options.require_fit(given, kinds)
    parts: dict[Label, list[Samples]] = {}
    for path, kind in zip(given, kinds, strict=True):
        if kind in TABLE_FORMATS:
            labelled = _split_table(path, by, options.for_tables)
        elif kind in ARCHIVES:
            labelled = _split_archive(path, ARCHIVES[kind](path), by, by_axis, options)
        else:
            raise InputError(
                f"{path} is not a table, or an .npz, HDF5, NetCDF, .mat or PyTorch file, so it has no {by!r}."
            )
        for label, part in labelled:
            parts.setdefault(label, []).append(arrange(part, options))
        _require_few(len(parts), repr(by))
    call = f"read_groups({[str(path) for path in given]}, {by!r}, {by_axis=}, {options.spelled()})"
    groups = {}
    for label in parts if any(isinstance(label, str) for label in parts) else sorted(parts):
        group = join(parts[label])
        source = f"{group.source}, {by} = {label}"
        if (chosen := choose_samples(len(group), options.n_samples, options.rng, source)) is not None:
            group = subset(group, chosen)
        groups[label] = replace(group, source=source, _call=f"{call}[{label!r}]", _is_text=options.tokens)
    return groups


def _split_table(path: Path, by: str, options: Mapping[str, Any]) -> Iterator[tuple[Label, Samples]]:
    table = read_numbers(path, {**options, "keep_cells": True})
    name = table.find(by)
    column, stored = (unnamed(own[name]) for own in (table.frame, table.frame if table.cells is None else table.cells))
    if column.has_nulls():
        raise InputError(f"{path}: column {name!r} has no label in data row {column.is_null().arg_true()[0] + 1}.")
    if table.kinds[name] != "number":
        labels = (stored if table.kinds[name] == "date" else column).cast(str).str.strip_chars().to_numpy()
    elif stored.dtype.is_float():
        labels = stored.to_numpy()
    else:
        # Text such as 16 is read as 16.0.
        wholes = stored.cast(str).str.strip_chars().cast(int, strict=False)
        labels = (column if wholes.has_nulls() else wholes).to_numpy()
    members = _members(labels, f"{path}: column {name!r}")
    samples = table_samples(replace(table, frame=table.frame[[each for each in table.frame.columns if each != name]]))
    rows = samples.to_array()
    for label, places in members.items():
        yield label, replace(as_samples(rows[places]), source=samples.source, notes=samples.notes)


def _split_archive(
    path: Path, arrays: dict[str, StoredArray], by: str, by_axis: int | None, options: SampleOptions
) -> Iterator[tuple[Label, Samples]]:
    stored, sample_axis = arrays.pop(find_key(path, arrays, by)), options.sample_axis
    require_holdable(math.prod(stored.shape), stored.name, "Name an array of labels.")
    with stored.open() as take:
        if sum(length > 1 for length in stored.shape) > 1 or stored.dtype.kind not in NUMERIC_KINDS + "SU":
            raise InputError(f"{stored.name} is {spell_shape(stored.shape)} {stored.dtype}, not a list of labels.")
        labels = np.ravel(take(()))
    members = _members(labels, stored.name)
    for array in choose_arrays(path, arrays, options.key):
        axis = array.sample_axis(sample_axis, options.n_sites)
        matching = [k for k, length in enumerate(array.shape) if length == len(labels)]
        # Were distinct labels those of samples, each group would hold one.
        stacked = [k for k in matching if sample_axis is None or k != axis]
        if stacked and len(members) == len(labels) and len(array.shape) > 2:
            outer, inner = _sweep_axes(array, stacked, by_axis, None if sample_axis is None else axis, options.n_sites)
            cause = (
                f"{array.name} is {spell_shape(array.shape)}. Counted from 0, axis {outer} was taken to hold the "
                f"values of {by!r}, and axis {inner} the samples."
            )
            note = remark("stacked", cause, "If not, pass by_axis and sample_axis.", _SWEEP_REMEDY)
            for label, (position,) in members.items():
                part = array.entry(outer, int(position)).samples(inner - (inner > outer), shape=options.shape)
                yield label, replace(part, notes=(*part.notes, note))
        elif len(labels) == 1:
            yield next(iter(members)), array.samples(axis, is_guess=sample_axis is None, shape=options.shape)
        elif axis in matching or (matching and sample_axis is None):
            samples = array.samples(axis if axis in matching else matching[0], shape=options.shape)
            if len(samples) < len(labels):
                raise InputError(f"Part of {array.name} was never written, so its samples do not match their labels.")
            yield from ((label, subset(head(samples, places[-1] + 1), places)) for label, places in members.items())
        else:
            raise InputError(
                f"{stored.name} has {len(labels):,} labels, but {array.name} is {spell_shape(array.shape)}. "
                "It needs one for each sample, or for each entry of an axis. Check --key and --sample-axis."
            )


def _sweep_axes(
    array: StoredArray, fitting: list[int], by_axis: int | None, sample_axis: int | None, n_sites: int | None
) -> tuple[int, int]:
    """The axis of labels, among those `fitting`, and that of samples. Each sign narrows the choice if it can."""
    shape, last = array.shape, len(array.shape) - 1
    outers = fitting if by_axis is None else [k for k in fitting if by_axis in (k, k - len(shape))]
    if not outers:
        raise InputError(f"--by-axis {by_axis} does not fit: {array.name} is {spell_shape(shape)}.")
    pairs = [(i, j) for i in outers for j in range(len(shape)) if i != j and sample_axis in (None, j)]
    usual = [(0, 1), (last, last - 1)] if array.custom == "either end" else [(0, 1)]

    def signs(pair: tuple[int, int]) -> tuple[bool, ...]:
        axes = [k for k in range(len(shape)) if k not in pair]
        grid, n_samples = [shape[k] for k in axes], shape[pair[1]]
        return (
            math.prod(grid) == n_sites,
            len(grid) > 1 and len(set(grid)) == 1,
            axes[-1] - axes[0] < len(axes),
            pair in usual and n_samples >= min(_MANY_SAMPLES, max(grid)),
            n_samples >= 2 * max(grid),
        )

    best, *ties = (pair for pair in pairs if signs(pair) == max(map(signs, pairs)))
    if ties:
        flags = [
            flag for k, flag in enumerate(("--by-axis", "--sample-axis")) if any(own[k] != best[k] for own in ties)
        ]
        raise InputError(
            f"{array.name} is {spell_shape(shape)}, and its axes can be read in several ways. Give "
            f"{' and '.join(flags)}, counted from 0."
        )
    return best


def _members(labels: Array, name: str) -> dict[Label, Array]:
    """Where each label occurs, in order of first appearance."""
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise InputError(f"{name} has a missing or non-finite label at index {np.isfinite(labels).argmin()}.")
    distinct, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    _require_few(len(distinct), name)
    return {_as_label(distinct[code]): np.flatnonzero(codes == code) for code in firsts.argsort()}


def _as_label(value: Any) -> Label:
    if isinstance(value, np.floating):
        # The shortest spelling in its own precision: widening a float32 2.2 would give 2.200000047683716.
        return float(str(value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value) if isinstance(value, str) else value.item()


def _require_few(n_groups: int, name: str) -> None:
    if n_groups > MAX_GROUPS:
        raise InputError(
            f"{name} has {n_groups:,} different values, past the limit of {MAX_GROUPS} groups. Round or bin them."
        )
