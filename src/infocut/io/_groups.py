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
from infocut.io._table import read_table, table_samples
from infocut.io._tables.table import unnamed
from infocut.runtime import InputError, PathLike, remark

Label = int | float | str
MAX_GROUPS = 256


def read_groups(paths: PathLike | Sequence[PathLike], by: str, **arguments: Any) -> dict[Label, Samples]:
    """The samples of each label, in their stored order. Numbers are sorted, and other labels come as they first appear.

    `by` names a table's column, or an array beside the samples. That holds a label for each sample, one for the whole
    file, or distinct ones along the first axis of an array shaped (labels, samples, *grid). The other arguments are
    those of `read_samples`, and `n_samples` applies to each group.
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
            labelled = _split_archive(path, ARCHIVES[kind](path), by, options)
        else:
            raise InputError(f"{path} is not a table, or an .npz, HDF5, .mat or PyTorch file, so it has no {by!r}.")
        for label, part in labelled:
            parts.setdefault(label, []).append(arrange(part, options))
        _require_few(len(parts), repr(by))
    call = f"read_groups({[str(path) for path in given]}, {by!r}, {options.spelled()})"
    groups = {}
    for label in parts if any(isinstance(label, str) for label in parts) else sorted(parts):
        group = join(parts[label])
        source = f"{group.source}, {by} = {label}"
        if (chosen := choose_samples(len(group), options.n_samples, options.rng, source)) is not None:
            group = subset(group, chosen)
        groups[label] = replace(group, source=source, _call=f"{call}[{label!r}]", _is_text=options.tokens)
    return groups


def _split_table(path: Path, by: str, options: Mapping[str, Any]) -> Iterator[tuple[Label, Samples]]:
    table = read_table(path, **{**options, "keep_cells": True})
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
    path: Path, arrays: dict[str, StoredArray], by: str, options: SampleOptions
) -> Iterator[tuple[Label, Samples]]:
    stored, sample_axis = arrays.pop(find_key(path, arrays, by)), options.sample_axis
    require_holdable(math.prod(stored.shape), stored.name, "Name an array of labels.")
    with stored.open() as take:
        if sum(length > 1 for length in stored.shape) > 1 or stored.dtype.kind not in NUMERIC_KINDS + "SU":
            raise InputError(f"{stored.name} is {spell_shape(stored.shape)} {stored.dtype}, not a list of labels.")
        labels = np.ravel(take(()))
    members = _members(labels, stored.name)
    for array in choose_arrays(path, arrays, options.key):
        axis, last = array.sample_axis(sample_axis, options.n_sites), len(array.shape) - 1
        ends = [axis, 0, last] if array.custom == "either end" else [0]
        matching = [end for end in ends if end in (0, last) and array.shape[end : end + 1] == (len(labels),)]
        # Were distinct labels those of samples, each group would hold one.
        stacked = [end for end in matching if sample_axis is None or end != axis]
        if stacked and len(members) == len(labels) and last >= 2:
            inner = (0 if stacked[0] == 0 else last - 1) if sample_axis is None else axis - (axis > stacked[0])
            cause = f"{array.name} is {spell_shape(array.shape)}, and was read as a set of samples for each {by!r}."
            for label, (position,) in members.items():
                part = array.entry(stacked[0], int(position)).samples(inner)
                yield label, replace(part, notes=(*part.notes, remark("stacked", cause)))
            continue
        samples = array.samples(matching[0] if matching and sample_axis is None else axis)
        if len(labels) == 1:
            yield next(iter(members)), array.samples(axis, is_guess=sample_axis is None)
        elif len(labels) == len(samples):
            yield from ((label, subset(head(samples, places[-1] + 1), places)) for label, places in members.items())
        else:
            raise InputError(
                f"{stored.name} has {len(labels):,} labels, but {array.name} is {spell_shape(array.shape)}. "
                "It needs one for each sample, or for each entry of the first axis. Check --key and --sample-axis."
            )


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
