"""Measured bit strings in JSON: counts, or lists of shots, as people, Qiskit and Braket save them."""

import base64
import io
import json
import math
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from infocut.data import Array
from infocut.io._arrays.stored import Index, StoredArray, Take, held_array, refused_array
from infocut.io._streams import naming, require_holdable
from infocut.io._text import ABOVE_JSON, read_text
from infocut.runtime import MAX_VALUES_IN_MEMORY, InputError, remark

MAX_SHOTS = 2**27
_BITS = r"0x[0-9a-fA-F]+|0b[01]+|[01][01 ]+|[(\[][01][01, ]*[)\]]"
_OUTCOME = re.compile(rf"{_BITS}|\d{{1,40}}")
_SIGNS = re.compile(
    rf"""\{{\s*["']({_BITS})["']\s*:\s*([-\d"]|null|NaN|Infinity)|(^|counts"\s*:\s*|^\[\s*)\{{\s*"\d+"\s*:\s*\d+\s*[,}}]"""
    rf"""|\[\s*"({_BITS})"\s*[,\]]|"measurements"\s*:\s*\[|"__type__"\s*:\s*"BitArray""",
    re.IGNORECASE,
)
_WIDTH_FIELDS = ("memory_slots", "num_bits", "num_clbits", "num_qubits", "n_qubits", "width")
# A result may hold its shots in several forms. The first of these that it has is the one to read.
_FORMS = ("counts", "measurements", "memory", "probabilities")
_NOTE = remark(
    "counts",
    "Site 0 is the leftmost bit of each shot: Qiskit's highest-numbered bit, and Braket's first measured qubit. Counts "
    "become shots in a random order.",
)


def is_counts(opening: str) -> bool:
    opening = ABOVE_JSON.sub("", opening, count=1)
    if not opening.startswith(("{", "[")):
        return False
    # JSON lines may hold such an object beside their text.
    is_records = re.match(r'\{.*(\}\s*\n\s*\{|"text"\s*:)', opening)
    return bool(_SIGNS.match(opening) if is_records else _SIGNS.search(opening))


def count_arrays(path: Path, seed: int, n_sites: int | None, encoding: str | None) -> dict[str, StoredArray]:
    """Each set of shots, named by its place. `n_sites` is the width where the file states none."""
    text = read_text(path, encoding, [])
    try:
        found = list(_sets(json.loads(text), (), n_sites))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not one whole JSON value ({error}). Save the counts with json.dump.") from None
    form = next((form for form in _FORMS if any(key.lower().endswith(form) for key, *_ in found)), "")
    arrays = {}
    for key, value, width in found:
        if key.lower().endswith(form):
            array = _shots(f"{path}[{key}]" if key else str(path), value, width, seed)
            arrays[key or "counts"] = replace(array, notes=(_NOTE,))
    return arrays


def _sets(value: Any, place: tuple[str, ...], width: int | None) -> Iterator[tuple[str, Any, int | None]]:
    if _holds_shots(value, place):
        yield "/".join(place), value, width
        return
    if isinstance(value, dict):
        headers = [each for each in (value, value.get("header"), value.get("metadata")) if isinstance(each, dict)]
        stated = (header.get(field) for field in _WIDTH_FIELDS for header in headers)
        width = next((each for each in stated if type(each) is int), width)
        if isinstance(shares := value.get("measurementProbabilities"), dict):
            # Braket's are the counts over the number of shots.
            value["measurementProbabilities"] = _as_counts(shares, value.get("taskMetadata"))
    for part, member in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(member, dict | list):
            yield from _sets(member, place if part == "__value__" else (*place, str(part)), width)


def _holds_shots(value: Any, place: tuple[str, ...]) -> bool:
    if isinstance(value, list):
        is_spelled = bool(value) and isinstance(value[0], str) and bool(re.fullmatch(_BITS, value[0]))
        return is_spelled or (bool(value) and place[-1:] == ("measurements",) and isinstance(value[0], list))
    # Any object may have keys that are numbers.
    keys = _OUTCOME if len(place) < 2 or place[-1].lower().endswith(_FORMS) else re.compile(_BITS)
    is_tally = any(keys.fullmatch(key) and not isinstance(count, dict | list) for key, count in value.items())
    return is_tally or value.get("__type__") == "BitArray"


def _as_counts(shares: dict[str, Any], task: Any) -> dict[str, Any]:
    try:
        return {bits: round(share * task["shots"]) for bits, share in shares.items()}
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return shares


def _shots(name: str, value: Any, width: int | None, seed: int) -> StoredArray:
    with naming(name, LookupError, TypeError):
        if isinstance(value, dict) and "__type__" in value:
            return _bit_array(name, value["__value__"])
        if isinstance(value, list) and isinstance(value[0], list):
            return held_array(name, np.array(value, np.uint8))
    tally = value if isinstance(value, dict) else Counter(map(str, value))
    try:
        strings, n_bits = _as_bits(tally, width)
    except InputError as error:
        return refused_array(name, str(error))
    n_shots = int(sum(tally.values()))

    @cache
    def expand() -> tuple[Array, Array]:
        """Left until a shot is read, so that a limit on the shape is met first."""
        # Sorting makes the shots the same however the keys were ordered or spelled.
        seen = sorted((strings[key].zfill(n_bits), int(count), key) for key, count in tally.items() if count)
        rows = np.frombuffer("".join(bits for bits, *_ in seen).encode(), np.uint8).reshape(-1, n_bits) - ord("0")
        if isinstance(value, list):
            places = {key: place for place, (*_, key) in enumerate(seen)}
            return rows, np.array([places[str(shot)] for shot in value])
        order = np.arange(len(seen), dtype=np.min_scalar_type(len(seen))).repeat([count for _, count, _ in seen])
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

    return (
        StoredArray(name, (n_shots, n_bits), np.dtype(np.uint8), open_shots)
        if n_shots
        else refused_array(name, "counts no shots.")
    )


def _as_bits(tally: dict[str, Any], width: int | None) -> tuple[dict[str, str], int]:
    """Each key's bits, which may lack leading zeros, and the width."""
    for key, count in tally.items():
        if not _OUTCOME.fullmatch(key):
            raise InputError(f"has the key {key[:40]!r}, which is not a bit string. Remove it.")
        if type(count) not in (int, float) or not count >= 0 or count % 1:
            raise InputError(f"gives {key[:40]!r} the count {count!r:.40}. Save whole numbers of shots.")
    strings = {key: re.sub(r"[][(), ]", "", key) for key in tally}
    are_numbers = any(text.strip("01") for text in strings.values())
    if are_numbers:
        strings = {key: f"{int(text, 10 if text.isdecimal() else 0):b}" for key, text in strings.items()}
    least, most = min(map(len, strings.values())), max(map(len, strings.values()))
    if least == most and not are_numbers and (most > 1 or width is None):
        return strings, most
    if width is None:
        cause = "keys that are numbers" if are_numbers else f"strings of {least} and {most} bits"
        raise InputError(f"has {cause}, and states no width. Give the number of bits with --shape.")
    if most > width:
        raise InputError(f"has a key of {most} bits, more than its stated {width}.")
    return strings, width


def _bit_array(name: str, fields: dict[str, Any]) -> StoredArray:
    """Qiskit's: a zipped .npy file of shape (..., shots, bytes), with each shot's highest byte first."""
    unpacker = zlib.decompressobj()
    content = unpacker.decompress(base64.b64decode(fields["array"]["__value__"]), MAX_VALUES_IN_MEMORY // 8)
    require_holdable(8 * len(content) + len(unpacker.unconsumed_tail), name, "Save fewer shots.")
    bits = np.unpackbits(np.load(io.BytesIO(content), allow_pickle=False), axis=-1)[..., -fields["num_bits"] :]
    if bits.size > math.prod(bits.shape[-2:]):
        return refused_array(name, "holds shots of several parameter values. Save each one's apart.", bits.shape)
    return held_array(name, bits.reshape(bits.shape[-2:]))
