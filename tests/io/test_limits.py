"""Past a limit, a file is refused on its header's word. Most of these files have no body that could be read."""

import gzip
import io
import os
import struct
import tracemalloc
import zipfile
import zlib

import h5py
import numpy as np
import polars as pl
import pytest
import tifffile
import xlsxwriter

import infocut
from infocut import InputError
from infocut.io import read_groups, read_samples, read_table


def idx(path, *shape):
    path.write_bytes(gzip.compress(struct.pack(">4I", 0x803, *shape)))


def npy_header(shape):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return stream.getvalue()


def npz(path, **shapes):
    with zipfile.ZipFile(path, "w") as archive:
        for key, shape in shapes.items():
            archive.writestr(f"{key}.npy", npy_header(shape))


def hdf5(path, *shape):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", shape, "u1", chunks=(1, 8, 8))


def mat(path, *shape):
    variable = struct.pack("<6I3I4x2H4s", 6, 8, 6, 0, 5, 12, *shape, 1, 1, b"x")
    path.write_bytes(b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + struct.pack("<2I", 14, len(variable)) + variable)


def tiff(path, side):
    tifffile.imwrite(path, np.zeros((1, 1, 3), np.uint8), compression="zlib", metadata=None)
    with tifffile.TiffFile(path, mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages[0].tags[tag].overwrite(side, dtype=4)


def png(path, side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    path.write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">II", zlib.crc32(header), 9) + b"IDAT")


def parquet(path, n_rows):
    """Two rows, with the footer's counts raised."""
    pl.DataFrame({"a": [1, 2]}).write_parquet(path, statistics=False)
    content = path.read_bytes()
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    count = bytes((2 * n_rows >> shift & 127) | 128 * (shift < 35) for shift in range(0, 42, 7))
    footer = content[start:-8].replace(b"\x16\x04", b"\x16" + count)
    path.write_bytes(content[:start] + footer + struct.pack("<I", len(footer)) + b"PAR1")


def text(path, n_bytes):
    path.write_text("a,b\n1,2\n" * 2**14)
    os.truncate(path, n_bytes)


def workbook(path, stray):
    """Cells are moved afterwards, since the writer visits every row. The sheet's stated size stays small."""
    written = io.BytesIO()
    with xlsxwriter.Workbook(written) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["a", *range(100)])
        sheet.write("C500", "x")
        sheet.write_blank("C501", None, book.add_format({"bold": True}))
    with zipfile.ZipFile(written) as parts, zipfile.ZipFile(path, "w") as archive:
        for name in parts.namelist():
            part = parts.read(name).decode().replace('"C500"', f'"{stray}"').replace('"C501"', '"XFD1048575"')
            archive.writestr(name, part)


def swollen(path, name):
    """An archive whose directory says that a member unpacks to 1 TB."""
    with zipfile.ZipFile(path, "w") as archive:
        for member in name.split():
            archive.writestr(member, "")
        archive.filelist[-1].file_size = 2**40


def scan(path):
    return infocut.scan(read_samples(path))


# How each file is written and read, and words of its refusal.
CASES = {
    "idx sample": (lambda path: idx(path, 9, 2**20, 2**20), scan, "limit of 134,217,728"),
    "idx values": (lambda path: idx(path, 2**31, 28, 28), scan, "limit of 274,877,906,944"),
    "idx features": (lambda path: idx(path, 99, 500, 500), scan, "limit is 196,608"),
    "npy sample": (lambda path: path.write_bytes(npy_header((9, 2**20, 2**20))), scan, "limit of 134,217,728"),
    "npz values": (lambda path: npz(path, x=(2**40, 28, 28)), scan, "limit of 274,877,906,944"),
    "npz features": (lambda path: npz(path, x=(99, 500, 500)), scan, "limit is 196,608"),
    "npz held": (
        lambda path: npz(path, x=(2**28, 4, 4)),
        lambda path: read_samples(path).to_array(),
        "2,147,483,648 values",
    ),
    "npz labels": (lambda path: npz(path, x=(9, 4), T=(2**32,)), lambda path: read_groups(path, "T"), "limit of 2,147"),
    "hdf5 values": (lambda path: hdf5(path, 2**40, 8, 8), scan, "limit of 274,877,906,944"),
    "hdf5 features": (lambda path: hdf5(path, 99, 500, 500), scan, "limit is 196,608"),
    "mat held": (lambda path: mat(path, 2**28, 4, 4), scan, "limit of 2,147,483,648"),
    "mat features": (lambda path: mat(path, 999, 500, 500), scan, "limit is 196,608"),
    "tiff held": (lambda path: tiff(path, 2**15), scan, "limit of 2,147,483,648"),
    "tiff features": (lambda path: tiff(path, 6000), lambda path: scan([path] * 20), "limit is 196,608"),
    "png pixels": (lambda path: png(path, 20_000), scan, "limit of 89,478,485 pixels"),
    "png features": (lambda path: png(path, 9000), lambda path: scan([path] * 20), "limit is 196,608"),
    "shots": (lambda path: path.write_text('{"01": 1000000000}'), scan, "limit of 134,217,728"),
    "shot features": (lambda path: path.write_text('{"counts": {"0x0": 20}, "width": 100000000}'), scan, "196,608"),
    "parquet held": (lambda path: parquet(path, 2**31 + 1), read_table, "limit of 2,147,483,648"),
    "text bytes": (lambda path: text(path, 2**32 + 1), read_table, "more than 4 GB"),
    "text columns": (lambda path: path.write_text("a" + "," * 200_000), scan, "limit of 200,000"),
    "one line": (lambda path: path.write_text("1," * 3000), read_table, "one line, of 3,001"),
    "xlsx bytes": (lambda path: swollen(path, "xl/workbook.xml"), read_table, "more than 4 GB"),
    "xlsx corner": (lambda path: workbook(path, "XFD1048576"), read_table, "row 1,048,576 and column XFD"),
    "xlsx far row": (lambda path: workbook(path, "Z1048576"), read_table, "row 1,048,576 and column Z,"),
    "model": (lambda path: swollen(path, "header.npy weights.npy"), infocut.load, "GB of memory"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_size_past_a_limit_is_refused_before_it_is_allocated(name, tmp_path):
    write, read, words = CASES[name]
    write(tmp_path / "data")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=words):
            read(tmp_path / "data")
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_a_near_cell_and_a_far_format_do_no_harm(tmp_path):
    workbook(tmp_path / "a.xlsx", "C500")
    assert read_table(tmp_path / "a.xlsx").frame["a"].sum() == sum(range(100))


def test_gzipped_text_is_measured_before_it_is_held(tmp_path, monkeypatch):
    monkeypatch.setattr("infocut.io._text.MAX_TEXT_BYTES", 50)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"1,2\n" * 20))
    with pytest.raises(InputError, match="more than 4 GB"):
        read_table(tmp_path / "a.gz")
