"""MNIST, Fashion-MNIST and CIFAR-10 by name: downloaded once, checked, and cached."""

import os
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from infocut.data import Array, Samples
from infocut.io._idx import open_idx
from infocut.io._streams import naming, read_rows
from infocut.runtime import InputError, progress_bar, require_creatable

_TRAINING, _TEST = "train-images-idx3-ubyte.gz", "t10k-images-idx3-ubyte.gz"
_CIFAR_BATCHES, _CIFAR_BATCH, _CIFAR_RECORD = 6, 10_000, 1 + 3 * 32 * 32
_TIMEOUT_SECONDS, _RETRIES = 30, 2


@dataclass(frozen=True)
class Source:
    url: str
    # Each file's checksum, as its publishers give it.
    files: dict[str, str]


SOURCES = {
    # The authors' own host no longer serves MNIST. This is the copy that PyTorch's loader uses.
    "mnist": Source(
        "https://ossci-datasets.s3.amazonaws.com/mnist",
        {_TRAINING: "md5:f68b3c2dcbeaaa9fbdd348bbdeb94873", _TEST: "md5:9fb629c4189551a2d022fa330f9573f3"},
    ),
    "fashion-mnist": Source(
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
        {_TRAINING: "md5:8d4fb7e6c68d591d4c3dfef9ec88bf0d", _TEST: "md5:bef4ecab320f06d8554ea6380940ec79"},
    ),
    "cifar10": Source(
        "https://www.cs.toronto.edu/~kriz",
        {"cifar-10-binary.tar.gz": "sha256:c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"},
    ),
}


def named_set(path: Path) -> str | None:
    """The data set that `path` names, unless it is a file or folder that is there."""
    spelled = {name.replace("-", ""): name for name in SOURCES}
    return None if os.path.lexists(path) else spelled.get(str(path).lower().replace("-", "").replace("_", ""))


def open_named(name: str) -> list[Samples]:
    paths = [_fetch(name, file) for file in SOURCES[name].files]
    parts = [_open_cifar(path) if name == "cifar10" else open_idx(path, is_gzipped=True) for path in paths]
    return [replace(part, source=name) for part in parts]


def _fetch(name: str, file: str) -> Path:
    import pooch

    source, mirror = SOURCES[name], os.environ.get("INFOCUT_MIRROR", "").rstrip("/")
    algorithm, digest = source.files[file].split(":")
    official = f"{source.url}/{file}"
    if mirror and not mirror.lower().startswith(("http://", "https://")):
        folder = Path(mirror.removeprefix("file://")).expanduser()
        path = folder / name / file if (folder / name).is_dir() else folder / file
        if not path.is_file():
            raise InputError(f"INFOCUT_MIRROR is a folder without {name}. Save {official} as {folder / name / file}.")
        with naming(str(path)):
            if pooch.file_hash(path, algorithm) != digest:
                raise InputError(f"{path} does not have the checksum of {official}. Copy it again, or read it by path.")
        return path
    url = f"{mirror}/{name}/{file}" if mirror else official
    path = Path(os.environ.get("INFOCUT_CACHE") or pooch.os_cache("infocut")).expanduser() / name / file
    remedy = f"Try again, or save {official} as {path}, or set INFOCUT_MIRROR."
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            require_creatable(path)
    except (InputError, OSError):
        raise InputError(
            f"The cache {path.parent} cannot be written. Set INFOCUT_CACHE to a folder that can."
        ) from None
    try:
        with progress_bar(f"Downloading {file}", _DownloadProgress.STEPS) as advance:
            downloader = pooch.HTTPDownloader(
                progressbar=_DownloadProgress(advance), timeout=_TIMEOUT_SECONDS, chunk_size=2**16
            )
            pooch.get_logger().setLevel("WARNING")
            store = pooch.Pooch(path.parent, "", source.files, {file: url}, retry_if_failed=_RETRIES)
            return Path(store.fetch(file, downloader=downloader))
    except OSError as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"status {status}" if status else error.strerror or "the connection failed or broke off"
        raise InputError(f"{url} could not be downloaded ({cause}). {remedy}") from None
    except ValueError:
        raise InputError(f"{url} came with the wrong checksum, and was not kept. {remedy}") from None


@dataclass
class _DownloadProgress:
    """What pooch asks of a progress bar."""

    STEPS = 10**6
    advance: Callable[[int], None]
    total: int = 0

    def update(self, n_bytes: int) -> None:
        self.advance(self.STEPS * n_bytes // self.total if self.total else 0)

    def reset(self) -> None:
        self.total = 0

    close = reset


def _open_cifar(path: Path) -> Samples:
    """Each record is a label, and then the red, green and blue planes."""

    def read() -> Iterator[Array]:
        with naming(str(path)), tarfile.open(path, "r|gz") as archive:
            for member in archive:
                if member.name.endswith(".bin") and (stream := archive.extractfile(member)):
                    for records in read_rows(stream, np.dtype(np.uint8), (_CIFAR_BATCH, _CIFAR_RECORD), str(path)):
                        yield records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)

    return Samples(read, _CIFAR_BATCHES * _CIFAR_BATCH, (32, 32, 3), source=str(path), _has_channels=True)
