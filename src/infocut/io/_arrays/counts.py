"""How often each bit string was measured, in JSON, as quantum toolkits save it."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from infocut.data import Array
from infocut.io._arrays.stored import Index, StoredArray, Take, refused_array
from infocut.io._streams import require_holdable
from infocut.io._text import ABOVE_JSON, read_text
from infocut.runtime import InputError, remark

MAX_SHOTS = 2**27
_OUTCOME = re.compile(r"0x[0-9a-fA-F]+|0b[01]+|[01][01 ]+")
_COUNTS = re.compile(rf"""\{{\s*["']({_OUTCOME.pattern})["']\s*:\s*([-\d"]|null|NaN|Infinity)""")
_WIDTH_FIELDS = ("memory_slots", "num_bits", "num_clbits", "num_qubits", "n_qubits", "width")
_NOTE = remark(
    "counts",
    "Counts were expanded to shots in a random order. Site 0 is the leftmost bit of each string: Qiskit's "
    "highest-numbered bit, and Braket's first qubit.",
)


def is_counts(opening: str) -> bool:
    opening = ABOVE_JSON.sub("", opening, count=1)
    if not opening.startswith(("{", "[")):
        return False
    # JSON lines may hold such an object beside their text.
    is_records = re.match(r'\{.*(\}\s*\n\s*\{|"text"\s*:)', opening)
    return bool(_COUNTS.match(opening) if is_records else _COUNTS.search(opening))


def count_arrays(path: Path, seed: int, n_sites: int | None, encoding: str | None) -> dict[str, StoredArray]:
    """The shots of each set of counts, named by its place. `n_sites` is the width where the file states none."""
    text = read_text(path, encoding, [])
    try:
        tallies = list(_tallies(json.loads(text), (), n_sites))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not one whole JSON value ({error}). Save the counts with json.dump.") from None
    arrays = {key: _shots(f"{path}[{key}]" if key else str(path), tally, width, seed) for key, tally, width in tallies}
    # Toolkits save probabilities beside the counts.
    named = {key: array for key, array in arrays.items() if key.lower().endswith("counts")}
    return named or {key or "counts": array for key, array in arrays.items()}


def _tallies(value: Any, place: tuple[str, ...], width: int | None) -> Iterator[tuple[str, dict[str, Any], int | None]]:
    if isinstance(value, dict):
        if any(_OUTCOME.fullmatch(key) and not isinstance(count, dict | list) for key, count in value.items()):
            yield "/".join(place), value, width
            return
        headers = [each for each in (value, value.get("header"), value.get("metadata")) if isinstance(each, dict)]
        stated = (header.get(field) for field in _WIDTH_FIELDS for header in headers)
        width = next((each for each in stated if type(each) is int), width)
    for part, member in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(member, dict | list):
            yield from _tallies(member, (*place, str(part)), width)


def _shots(name: str, tally: dict[str, Any], width: int | None, seed: int) -> StoredArray:
    for outcome, count in tally.items():
        if not _OUTCOME.fullmatch(outcome):
            return refused_array(name, f"has the key {outcome[:40]!r}, which is not a bit string. Remove it.")
        if type(count) not in (int, float) or not count >= 0 or count % 1:
            return refused_array(name, f"gives {outcome[:40]!r} the count {count!r:.40}. Save whole numbers of shots.")
    spelled = [(f"{int(key, 0):b}" if key[1] in "xb" else key.replace(" ", ""), int(n)) for key, n in tally.items()]
    lengths = {len(bits) for bits, _ in spelled}
    if not any(key[1] in "xb" for key in tally):
        if len(lengths) > 1:
            return refused_array(name, f"has strings of {min(lengths)} and {max(lengths)} bits. Keep leading zeros.")
        width = max(lengths)
    elif width is None:
        return refused_array(name, "has keys such as '0x5', but no memory_slots. Give the number of bits with --shape.")
    elif max(lengths) > width:
        return refused_array(name, f"has a key of {max(lengths)} bits, more than its stated {width}.")
    n_shots, n_bits = sum(count for _, count in spelled), width

    @cache
    def expand() -> tuple[Array, Array]:
        """Left until a shot is read, so that a limit on the shape is met first."""
        # Sorting makes the shots the same however the keys were ordered or spelled.
        seen = sorted((bits.zfill(n_bits), count) for bits, count in spelled if count)
        rows = np.frombuffer("".join(bits for bits, _ in seen).encode(), np.uint8).reshape(-1, n_bits) - ord("0")
        order = np.arange(len(seen), dtype=np.min_scalar_type(len(seen))).repeat([count for _, count in seen])
        np.random.default_rng(seed).shuffle(order)
        return rows, order

    def take(index: Index) -> Array:
        rows, order = expand()
        return rows[order[index]]

    @contextmanager
    def open_shots() -> Iterator[Take]:
        if n_shots > MAX_SHOTS:
            raise InputError(f"{name} counts more shots than the limit of {MAX_SHOTS:,}. Scale the counts down.")
        require_holdable(n_shots * n_bits, name, "Scale the counts down.")
        yield take

    if not n_shots:
        return refused_array(name, "counts no shots.")
    return StoredArray(name, (n_shots, n_bits), np.dtype(np.uint8), open_shots, notes=(_NOTE,))
