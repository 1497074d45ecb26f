"""Work that resumes where it stopped, with the result of an unbroken run."""

import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar, TypeVar

import numpy as np

from infocut.runtime.archives import load_archive, save_archive
from infocut.runtime.checkpoint import Checkpoint
from infocut.runtime.files import PathLike

T = TypeVar("T")
# Storing a loop's state takes at most this share of its time.
_STORING_SHARE = 0.05


@dataclass
class StageState:
    _suffix: ClassVar[str] = ".npz"
    # Arrays, plain values, and lists and dicts of them.
    value: Any
    generator: dict[str, Any]

    @classmethod
    def _load(cls, path: Path) -> Any:
        return load_archive(path, cls, ())

    def save(self, path: PathLike) -> None:
        save_archive(path, self)


@dataclass
class Stage:
    """A named part of the work. The generator's state is stored with each result, so later draws are the same too."""

    checkpoint: Checkpoint | None = None
    names: Sequence[object] = ()
    _due: float = 0.0

    def part(self, *names: object) -> "Stage":
        return replace(self, names=(*self.names, *names), _due=0.0)

    def once(self, generator: np.random.Generator, compute: Callable[[], T]) -> T:
        if (value := self._stored(generator)) is None:
            self._store(generator, value := compute())
        return value

    def resume(self, generator: np.random.Generator, **fresh: Any) -> SimpleNamespace:
        """A loop's variables as they were last kept, or else `fresh`."""
        return SimpleNamespace(**self._stored(generator) or fresh)

    def keep(self, generator: np.random.Generator, loop: SimpleNamespace) -> None:
        if (start := time.monotonic()) >= self._due:
            self._store(generator, vars(loop))
            self._due = start + (time.monotonic() - start) / _STORING_SHARE

    @property
    def _name(self) -> str:
        return "-".join(map(str, self.names))

    def _stored(self, generator: np.random.Generator) -> Any:
        if not (self.checkpoint and self.checkpoint.folder and (state := self.checkpoint.get(self._name, StageState))):
            return None
        generator.bit_generator.state = state.generator
        return state.value

    def _store(self, generator: np.random.Generator, value: Any) -> None:
        if self.checkpoint and self.checkpoint.folder:
            # A full disk puts the writing off, while the loop goes on changing its arrays.
            self.checkpoint.put(self._name, StageState(deepcopy(value), dict(generator.bit_generator.state)))
