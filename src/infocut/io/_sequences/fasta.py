"""FASTA files, through dnaio."""

import io
import re
from collections.abc import Iterator
from typing import TextIO

from infocut.data import Piece, pieces_of
from infocut.runtime import InputError, Note, remark

_BASES, _AMINO_ACIDS = re.compile("[ACGT]+"), re.compile("[AC-IK-WY]+")
# Gaps of an alignment, and the spaces and numbers of a pasted record, are no part of the sequence.
_CLEANED = str.maketrans("", "", "-. \t0123456789")
_WITHOUT_BASES = str.maketrans("", "", "ACGTUN")
# A file holds nucleotides if this share of its letters is theirs. In a protein it is about a quarter.
_LEAST_NUCLEOTIDES = 0.8


class _AsBytes(io.RawIOBase):
    """dnaio reads bytes, and these are of text that is already decoded."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        content = self._stream.read(len(buffer)).encode("ascii", "replace")
        buffer[: len(content)] = content
        return len(content)


def fasta_pieces(stream: TextIO, name: str, notes: list[Note]) -> Iterator[Piece]:
    """Each run of known letters in each record is a document."""
    n_bases = n_unknown = 0
    for sequence in _sequences(stream, name):
        n_bases += len(sequence) - len(sequence.translate(_WITHOUT_BASES))
        n_unknown += len(sequence)
    letters = _BASES if n_bases >= _LEAST_NUCLEOTIDES * n_unknown else _AMINO_ACIDS
    for sequence in _sequences(stream, name):
        for run in letters.finditer(sequence.replace("U", "T") if letters is _BASES else sequence):
            n_unknown -= run.end() - run.start()
            yield from pieces_of(run.group())
    if n_unknown:
        kind = "N or other ambiguous bases" if letters is _BASES else "stops or unknown amino acids"
        notes.append(remark("unknown-letters", f"{name} holds {n_unknown:,} {kind}. No window crosses them."))


def _sequences(stream: TextIO, name: str) -> Iterator[str]:
    import dnaio

    stream.seek(0)
    try:
        for record in dnaio.FastaReader(io.BufferedReader(_AsBytes(stream))):
            sequence = record.sequence.translate(_CLEANED).upper()
            if stray := re.search("[^A-Z*]", sequence):
                raise InputError(f"{name}: the record {record.id[:40]!r} holds {stray.group()!r}, which is no letter.")
            yield sequence
    except dnaio.FileFormatError as error:
        raise InputError(f"{name} is not valid FASTA: {str(error)[:160]}") from None
