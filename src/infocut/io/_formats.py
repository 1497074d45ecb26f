"""What a file holds, by its content: IDX files have no settled suffix, and browsers unzip without renaming."""

import gzip
import re
import zipfile
from pathlib import Path
from typing import BinaryIO

from infocut.io._images import IMAGE_MAGIC, is_image_name
from infocut.io._streams import naming
from infocut.runtime import InputError

TABLE_FORMATS = ("text", "gzipped text", "parquet", "workbook")
_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
_OPENING_BYTES = 512
_WORKBOOK_PART = re.compile(r"(.*/)?workbook[^/]*\.xml|content\.xml", re.IGNORECASE)
_SIGNATURES = {
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "npz",
    b"PK\x05\x06": "npz",
    b"\x1f\x8b": "gzip",
    b"\0\0": "idx",
    b"PAR1": "parquet",
    b"\xd0\xcf\x11\xe0": "workbook",
    _HDF5_MAGIC: "hdf5",
    **dict.fromkeys((b"CDF\x01", b"CDF\x02", b"CDF\x05"), "netcdf"),
    b"MATLAB 5.0 MAT-file": "matlab",
    b"MATLAB 7.3 MAT-file": "hdf5",
    # The format that PyTorch wrote before zip files.
    b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46": "torch",
    **dict.fromkeys((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "tiff"),
}
# Formats that are not read, and would otherwise be called text in an unknown encoding.
_REFUSALS = {
    rb"\x80[\x00-\x05]": "looks like a pickle, and infocut never unpickles. Save it as .npy or a table.",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "is compressed, but not with gzip. Unpack it first.",
    rb"ARROW1": "is an Arrow or Feather file. Save it as Parquet.",
}


def storage_of(path: Path) -> str:
    with naming(str(path)):
        if path.is_dir():
            return "folder"
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file. Save it to one, or pipe it in and give - as its name.")
        with path.open("rb") as stream:
            start = stream.read(_OPENING_BYTES)
            kind = _signed_kind(start)
            if kind in ("text", "idx") and _has_user_block(stream, path.stat().st_size):
                return "hdf5"
        if not start:
            raise InputError(f"{path} is empty.")
        if IMAGE_MAGIC.match(start) or (kind == "text" and is_image_name(path)):
            return "image"
        if kind == "gzip":
            with gzip.open(path) as unzipped:
                inner = _signed_kind(unzipped.read(_OPENING_BYTES))
            if inner not in ("idx", "text"):
                raise InputError(f"{path} is gzipped, which only text and IDX files may be. Unpack it first.")
            return "gzip" if inner == "idx" else "gzipped text"
        if kind == "npz":
            with zipfile.ZipFile(path) as archive:
                members = set(archive.namelist())
            if any(member.endswith("/data.pkl") for member in members):
                return "torch"
            return "workbook" if any(map(_WORKBOOK_PART.fullmatch, members)) else "npz"
        if any(signature.startswith(start) for signature in _SIGNATURES if len(start) < len(signature)):
            raise EOFError
        for signature, refusal in _REFUSALS.items() if kind == "text" else ():
            if re.match(signature, start):
                raise InputError(f"{path} {refusal}")
    return kind


def _signed_kind(start: bytes) -> str:
    return next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), "text")


def _has_user_block(stream: BinaryIO, n_bytes: int) -> bool:
    """HDF5 may begin after a header of any content, at 512 bytes or a doubling of that."""
    for power in range(9, n_bytes.bit_length()):
        stream.seek(2**power)
        if stream.read(len(_HDF5_MAGIC)) == _HDF5_MAGIC:
            return True
    return False
