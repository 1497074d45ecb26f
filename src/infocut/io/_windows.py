"""One long sequence, of text or of tokens, cut into windows."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from infocut.data import Array, Samples, as_samples
from infocut.io._numpy import npy_array
from infocut.io._text import read_text
from infocut.runtime import InputError, Note, tidy


def open_windows(paths: list[Path], kinds: list[str], length: int, encoding: str | None) -> list[Samples]:
    """Windows do not overlap, and none spans two files."""
    if set(kinds) == {"npy"}:
        return [npy_array(path, window=length).samples(0) for path in paths]
    texts, notes = [], list[Note]()
    for path, kind in zip(paths, kinds, strict=True):
        if kind not in ("text", "gzipped text"):
            raise InputError(f"Windows are cut from text files, or from 1-D .npy arrays, and {path} does not fit.")
        texts.append(np.frombuffer(read_text(path, encoding, notes).encode("utf-32-le"), "<u4"))
    is_used = np.zeros(max(int(points.max(initial=0)) for points in texts) + 1, dtype=bool)
    for points in texts:
        is_used[points] = True
    codes = (is_used.cumsum() - 1).astype(np.min_scalar_type(int(is_used.sum())))
    alphabet = tuple(map(chr, np.flatnonzero(is_used)))
    parts = [_windows(codes[points], length, path) for points, path in zip(texts, paths, strict=True)]
    return [replace(part, notes=tidy(notes), _is_text=True, _alphabet=alphabet) for part in parts]


def _windows(codes: Array, length: int, path: Path) -> Samples:
    if len(codes) < length:
        raise InputError(f"{path} holds {len(codes):,} characters, fewer than one window of {length:,}.")
    rows = codes[: len(codes) - len(codes) % length].reshape(-1, length)
    return replace(as_samples(rows), source=str(path))
