"""Shots with the Pauli bases in which they were measured."""

import json
import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from infocut.data import Array
from infocut.io._arrays.counts import count_arrays
from infocut.io._dataset import join, read_samples
from infocut.io._paths import input_paths
from infocut.io._sequences.telling import format_of
from infocut.io._streams import naming
from infocut.io._text import COMMENT_MARKS, read_text
from infocut.runtime import InputError, PathLike

_BASIS = re.compile("[XYZ]+", re.IGNORECASE)
# An I is read, so that training can name it as the fault.
_LETTERS = re.compile(r"\b[IXYZ]+\b", re.IGNORECASE)


def read_shots(paths: Sequence[PathLike], bases: str, settings: dict[str, Any]) -> tuple[Any, Array]:
    """The shots, and the bases of each. `settings` are those of `read_samples`.

    `bases` is a file with one for each shot, each set of counts or each data file. Or it names an array beside the
    shots, or a field beside each set of counts, or is "keys" where each set is listed under its bases.
    """
    given = input_paths(paths)
    sets = [each for path in given for each in _sets(path, settings)]
    shots = join([own for own, _, _ in sets])
    lengths = [len(own) for own, _, _ in sets]
    if not Path(bases).is_file() or any(Path(bases).samefile(path) for path in given):
        named = [np.atleast_1d(_beside(path, trail, bases)) for _, path, trail in sets]
        return shots, np.concatenate(
            [_for_each(own, length, bases) for own, length in zip(named, lengths, strict=True)]
        )
    listed = _read_bases(Path(bases), settings["encoding"])
    if len(listed) == len(sets):
        return shots, listed.repeat(lengths, axis=0)
    if len(listed) > 1 and any(trail and _is_tally(trail[-1][1]) for _, _, trail in sets):
        raise InputError(
            f"{bases} has {len(listed):,} bases for {len(sets):,} sets of counts. Counts keep no order of shots, so "
            "give one for each set."
        )
    return shots, _for_each(listed, len(shots), bases)


def _read_bases(path: Path, encoding: str | None) -> Array:
    """From an .npy file, a JSON list, or the lines of a text that have such letters."""
    with naming(str(path)):
        if format_of(path, encoding) == "npy":
            return np.atleast_1d(np.load(path, allow_pickle=False))
        text = read_text(path, encoding, [])
        if text.lstrip().startswith("["):
            return np.array(json.loads(text), str)
    lines = (line for line in text.splitlines() if not line.lstrip().startswith(COMMENT_MARKS))
    if not (rows := list(filter(None, ("".join(_LETTERS.findall(line)) for line in lines)))):
        raise InputError(f"{path} holds no bases. Give a line of X, Y and Z for each shot.")
    return np.array(rows)


def _sets(path: Path, settings: dict[str, Any]) -> list[tuple[Any, Path, list[tuple[str, Any]]]]:
    """Each set of shots in a file, with the names and values that lead to it in JSON."""
    if not path.is_file() or format_of(path, settings["encoding"]) != "counts":
        return [(read_samples(path, **settings), path, [])]
    shape = settings["shape"]
    arrays = count_arrays(path, settings["rng"], int(np.prod(shape)) if shape else None, settings["encoding"])
    whole = json.loads(read_text(path, settings["encoding"], []))
    sets = []
    for place, array in arrays.items():
        if settings["key"] and place not in settings["key"]:
            continue
        trail = [("", whole)]
        for name in place.split("/"):
            trail.append((name, _member(trail[-1][1], name)))
        sets.append((replace(array.samples(0), source=str(path)), path, trail))
    if not sets:
        raise InputError(f"{path} holds no such set of counts.")
    return sets


def _member(holder: Any, name: str) -> Any:
    """A set that is the whole file has a name that it does not hold."""
    holder = holder.get("__value__", holder) if isinstance(holder, dict) else holder
    if isinstance(holder, dict):
        return holder.get(name, holder)
    return holder[int(name)] if name.isdecimal() else holder


def _is_tally(value: Any) -> bool:
    return isinstance(value, dict) and "__type__" not in value


def _beside(path: Path, trail: list[tuple[str, Any]], name: str) -> Any:
    """The bases that a file holds beside one set of its shots."""
    for key, value in trail[::-1]:
        holders = [value, value.get("metadata"), value.get("header")] if isinstance(value, dict) else []
        for holder in holders:
            if isinstance(holder, dict) and name in holder:
                return holder[name]
        if _BASIS.fullmatch(key) and (name == "keys" or Path(name).is_file()):
            return key
    if zipfile.is_zipfile(path):
        with naming(str(path)), np.load(path, allow_pickle=False) as archive:
            if name in archive:
                return archive[name]
    raise InputError(
        f"There is no file {name}, and {path} has no bases of that name. Give --bases a file, a column, an array of an "
        '.npz file, a field beside each set of counts, or "keys".'
    )


def _for_each(listed: Array, n_shots: int, name: str) -> Array:
    if len(listed) not in (1, n_shots):
        raise InputError(f"{name} has {len(listed):,} bases for {n_shots:,} shots. Give one for each.")
    return listed.repeat(n_shots // len(listed), axis=0)
