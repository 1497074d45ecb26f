"""A folder of finished pieces of work, tied to the settings that made them."""

import dataclasses
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

from infocut.runtime.errors import InputError
from infocut.runtime.files import PathLike
from infocut.runtime.notes import Note, warning
from infocut.runtime.saving import Result, load_result


class _Piece(Protocol):
    _suffix: ClassVar[str]

    @classmethod
    def _load(cls, path: Path) -> Any: ...

    def save(self, path: PathLike) -> None: ...


R = TypeVar("R", bound=_Piece)
_MANIFEST = "checkpoint.json"
_WRITING = threading.Lock()


@dataclasses.dataclass(frozen=True, eq=False)
class Manifest(Result):
    settings: Mapping[str, str]


class Checkpoint:
    """With no folder, it only remembers. Settings that are `assumed` may be lacking in an older checkpoint."""

    def __init__(self, folder: PathLike | None, settings: Mapping[str, str], assumed: Sequence[str] = ()) -> None:
        self.folder = None if folder is None else Path(folder).expanduser()
        self._known: dict[str, Any] = {}
        self._unwritten: list[str] = []
        self._failure: str | None = None
        self.remarks: list[Note] = []
        if self.folder is not None:
            _claim(self.folder, settings, assumed)

    def get(self, name: str, kind: type[R]) -> R | None:
        if name not in self._known and self.folder is not None:
            try:
                self._known[name] = kind._load(self.folder / f"{name}{kind._suffix}")
            except InputError:
                return None  # It is not there or is damaged, and either way is to be done.
        return self._known.get(name)

    def find(self, prefix: str, kind: type[R]) -> dict[str, R]:
        """All stored pieces of a kind whose names start so."""
        names = [path.stem for path in sorted(self.folder.glob(f"{prefix}*{kind._suffix}"))] if self.folder else []
        return {name: piece for name in names if isinstance(piece := self.get(name, kind), kind)}

    def assume(self, name: str, result: _Piece) -> None:
        """Use it in this run, and leave the folder as it is."""
        self._known[name] = result

    def put(self, name: str, result: _Piece) -> None:
        """Store it now. If the disk is full the work goes on, and each later call tries again."""
        self._known[name] = result
        if self.folder is None:
            return
        try:
            with _WRITING:
                self._unwritten += [name] * (name not in self._unwritten)
                while self._unwritten:
                    piece = self._known[self._unwritten[0]]
                    piece.save(self.folder / f"{self._unwritten[0]}{piece._suffix}")
                    del self._unwritten[0]
        except InputError as error:
            if self._failure is None:
                warnings.warn(f"{error} The work goes on, and will be stored once there is room.", stacklevel=2)
            self._failure = str(error)

    def notes(self) -> list[Note]:
        cause = f"The values are whole, but the checkpoint lacks {len(self._unwritten)} fits. {self._failure}"
        return self.remarks + [warning("checkpoint-incomplete", cause)] * bool(self._unwritten)

    @contextmanager
    def resumable(self) -> Iterator[None]:
        """Say on Ctrl-C how to go on."""
        try:
            yield
        except KeyboardInterrupt as interrupt:
            interrupt.__notes__ = [
                "Nothing was kept. With a checkpoint (--checkpoint DIR), finished work is."
                if self.folder is None
                else f"What is finished is kept in {self.folder}. Run the same command again to go on."
            ]
            raise


def _claim(folder: Path, settings: Mapping[str, str], assumed: Sequence[str]) -> None:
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
    saved = {name: settings[name] for name in assumed} | load_result(folder / _MANIFEST, (Manifest,)).settings
    if different := [name for name in {**saved, **settings} if saved.get(name, "") != settings.get(name, "")]:
        raise InputError(
            f"The checkpoint in {folder} was made with other {' and '.join(different)}, and was left as it is. Repeat "
            f"the run that made it ({_MANIFEST} has its settings), or choose another folder."
        )
