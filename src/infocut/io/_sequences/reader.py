"""`read_sequence`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from infocut.data import LONGEST_LABEL, Documents, Piece, pieces_of
from infocut.io._formats import TABLE_FORMATS, storage_of
from infocut.io._numpy import npy_pieces
from infocut.io._paths import input_paths
from infocut.io._sequences.fasta import fasta_pieces
from infocut.io._sequences.telling import TEXT_FORMATS, layout_of, sequence_files
from infocut.io._sequences.text import json_pieces, line_pieces, whole_pieces
from infocut.io._streams import watched
from infocut.io._table import read_numbers
from infocut.io._text import open_text
from infocut.runtime import InputError, Note, PathLike, first_few, warning

_UNCLEAR_NOTE = warning(
    "not-prose",
    "A file that does not look like prose was read as running text, separators and digits included.",
    "If it is a table, choose its column with field.",
    "If it is a table, choose its column with --field.",
)


def read_sequence(
    paths: PathLike | Sequence[PathLike],
    *,
    field: str | None = None,
    lines: bool = False,
    table_options: Mapping[str, Any] | None = None,
    encoding: str | None = None,
) -> Documents:
    """Open text, JSON lines, FASTA, .npy arrays or a table's column, or folders of text, for `scan_sequence`.

    Files may be gzipped, and are read when they are scanned. A text file, a JSON line, a FASTA record and an array's
    row are each a document. In FASTA, case and gaps are ignored, and N or another unknown letter ends a document.

    Parameters
    ----------
    paths : path or list of paths
        "-" is standard input.
    field : str, optional
        The field of JSON lines, or the column of a table. By default, "text" or the only one.
    lines : bool
        Each line of a text file is a document.
    table_options : mapping, optional
        Arguments of `read_table`.
    encoding : str, optional
        That of text files, such as "cp1251". By default UTF-8, UTF-16 or Windows-1252, whichever fits.
    """
    given = input_paths(paths)
    files, opening_notes = list[Path](), list[Note]()
    for path in given:
        if storage_of(path) != "folder":
            files.append(path)
            continue
        listed, others = sequence_files(path)
        if not listed:
            raise InputError(f"{path} holds no .txt, .md, .jsonl or FASTA files. Name other files one by one.")
        files += [each for each in listed if not each.is_file() or each.stat().st_size]
        if others:
            cause = f"Left out {len(others):,} files that are not named as text, such as {others[0]}."
            opening_notes.append(warning("files-left-out", cause, "Name them to have them read."))
    reader = _FileReader(field, lines, dict(table_options or {}), encoding)

    def read(notes: list[Note]) -> Iterator[Piece]:
        notes += opening_notes
        for path in files:
            yield from watched(partial(reader.pieces, path, notes), path)()

    names = [str(path) for path in given]
    call = f"read_sequence({names}, field={field!r}, lines={lines}, table_options={table_options}"
    return Documents(read, first_few(names, 3), f"{call}, encoding={encoding!r})" if encoding else f"{call})")


@dataclass(frozen=True)
class _FileReader:
    field: str | None
    lines: bool
    table_options: dict[str, Any]
    encoding: str | None

    def pieces(self, path: Path, notes: list[Note]) -> Iterator[Piece]:
        kind = storage_of(path)
        layout = layout_of(path, self.encoding) if kind in TEXT_FORMATS else kind
        wants_table = self.field is not None or bool(self.table_options)
        if layout in TABLE_FORMATS or layout == "column" or (layout == "unclear" and wants_table):
            yield from self._column(path, notes)
        elif kind not in (*TEXT_FORMATS, "npy"):
            raise InputError(f"{path} is not text, FASTA, a table or an .npy array, so it holds no sequence.")
        elif self.table_options or (self.field is not None and layout != "json"):
            raise InputError(f"{path} is neither a table nor JSON lines, so it has no field or column to choose.")
        elif kind == "npy":
            yield from npy_pieces(path)
        else:
            with open_text(path, self.encoding, notes) as stream:
                if layout == "json":
                    yield from json_pieces(stream, self.field, str(path), notes)
                elif layout == "fasta":
                    yield from fasta_pieces(stream, str(path), notes)
                else:
                    notes += [_UNCLEAR_NOTE] if layout == "unclear" and _UNCLEAR_NOTE not in notes else []
                    yield from line_pieces(stream) if self.lines else whole_pieces(stream)

    def _column(self, path: Path, notes: list[Note]) -> Iterator[Piece]:
        options = {"encoding": self.encoding, **self.table_options}
        table = read_numbers(path, {**options, "columns": None if self.field is None else [self.field]})
        if table.frame.width > 1:
            raise InputError(f"{path} has the columns {first_few(table.frame.columns)}. Name one with --field.")
        notes += table.notes
        column = table.frame.to_series()
        if table.kinds[column.name] == "date":
            raise InputError(f"{path}: column {column.name!r} holds dates. Name a column of numbers or labels.")
        if table.kinds[column.name] == "number":
            yield from pieces_of(column.to_numpy())
            return
        labels = column.cast(str)
        if (labels.str.len_chars() > LONGEST_LABEL).any():
            raise InputError(f"{path}: column {column.name!r} holds texts, not labels. Save them as JSON lines.")
        # A gap ends a document.
        for run in np.split(labels.fill_null("").to_numpy().astype(np.str_), labels.is_null().arg_true().to_numpy()):
            yield from pieces_of(run[run != ""])
