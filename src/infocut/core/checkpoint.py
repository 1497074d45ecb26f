"""A folder of finished pieces of work, tied to the settings that made them."""

import dataclasses
import hashlib
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from infocut.core.errors import InputError
from infocut.core.files import PathLike
from infocut.core.samples import Samples
from infocut.core.saving import Result, load_result

R = TypeVar("R", bound=Result)
_MANIFEST = "checkpoint.json"


@dataclasses.dataclass(frozen=True, eq=False)
class Manifest(Result):
    settings: Mapping[str, str]


class Checkpoint:
    """With no folder, it only remembers."""

    def __init__(self, folder: PathLike | None, settings: Mapping[str, str]) -> None:
        self.folder = None if folder is None else Path(folder).expanduser()
        self._known: dict[str, Any] = {}
        self._unwritten: list[str] = []
        self._failure: str | None = None
        if self.folder is not None:
            _claim(self.folder, settings)

    def get(self, name: str, kind: type[R]) -> R | None:
        if name not in self._known and self.folder is not None:
            try:
                self._known[name] = load_result(self.folder / f"{name}.json", (kind,))
            except InputError:
                return None  # It is not there or is damaged, and either way is to be done.
        return self._known.get(name)

    def put(self, name: str, result: Result) -> None:
        """Store it now. If the disk is full the work goes on, and each later call tries again."""
        self._known[name] = result
        if self.folder is None:
            return
        self._unwritten.append(name)
        try:
            while self._unwritten:
                self._known[self._unwritten[0]].save(self.folder / f"{self._unwritten[0]}.json")
                del self._unwritten[0]
        except InputError as error:
            if self._failure is None:
                warnings.warn(f"{error} The work goes on, and will be stored once there is room.", stacklevel=2)
            self._failure = str(error)

    def notes(self) -> tuple[str, ...]:
        if not self._unwritten:
            return ()
        return (f"The values are whole, but the checkpoint lacks {len(self._unwritten)} fits. {self._failure}",)

    @contextmanager
    def resumable(self) -> Iterator[None]:
        """Say on Ctrl-C how to go on."""
        try:
            yield
        except KeyboardInterrupt as interrupt:
            interrupt.__notes__ = [
                "Nothing was kept. With a checkpoint (--checkpoint DIR), finished cuts are."
                if self.folder is None
                else f"What is finished is kept in {self.folder}. Run the same command again to go on."
            ]
            raise


def _claim(folder: Path, settings: Mapping[str, str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = [path.name for path in folder.iterdir() if not path.name.startswith(".") and path.name != "lost+found"]
    except OSError as error:
        raise InputError(f"{folder} cannot be the checkpoint's folder: {error.strerror}.") from None
    if not names:
        Manifest(settings).save(folder / _MANIFEST)
        return
    if _MANIFEST not in names:
        raise InputError(f"{folder} holds other files and no checkpoint. Choose a new or empty folder.")
    saved = load_result(folder / _MANIFEST, (Manifest,)).settings
    if different := [name for name in {**saved, **settings} if saved.get(name) != settings.get(name)]:
        raise InputError(
            f"The checkpoint in {folder} was made with other {' and '.join(different)}, and was left as it is. Repeat "
            f"the run that made it ({_MANIFEST} has its settings), or choose another folder."
        )


def fingerprint(samples: Samples) -> str:
    """A digest of the values, wherever they are stored and however they are batched."""
    digest = hashlib.sha256(f"{samples.n_samples} {samples.shape} {samples._is_text}".encode())
    for batch in samples.batches():
        if samples._truth is not None:
            # A field's first draws fix the rest. Their last bits vary between machines.
            digest.update(np.rint(1000.0 * batch[:256]).astype("<i8", order="C").data)
            break
        digest.update(np.ascontiguousarray(batch, dtype=batch.dtype.newbyteorder("<")).data)
    return digest.hexdigest()


def describe(value: Any) -> str:
    """Settings as text that is the same in each process. Defaults are left out, so that a release may add one."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(describe, value))}]"
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.tobytes()).hexdigest()
    if hasattr(value, "__qualname__"):
        return str(value.__qualname__)
    if dataclasses.is_dataclass(value):
        parts = {field.name: (getattr(value, field.name), field.default) for field in dataclasses.fields(value)}
        settings = {name: own for name, (own, default) in parts.items() if describe(own) != describe(default)}
    elif hasattr(value, "get_params"):
        settings = value.get_params(deep=False)
    elif repr(value) == object.__repr__(value):
        settings = {name: own for name, own in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    else:
        return repr(value)
    return f"{type(value).__name__}({', '.join(f'{name}={describe(own)}' for name, own in settings.items())})"
