"""Fitted objects as .npz files without pickle.

`objects` is JSON: a `format` number, a `kind`, and a `table` of [kind, content] in which each entry comes after those
that it holds, and the whole comes last. Content is a plain value, or [n] for entry n. An array is the member named n.
Only the classes that the reader lists are built, from their attributes, and none of their code runs.
"""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from infocut.runtime.errors import InputError
from infocut.runtime.files import PathLike, whole_file
from infocut.runtime.limits import require_memory
from infocut.runtime.notes import Note
from infocut.runtime.saving import FORMAT, require_known

_PLAIN = (bool, int, float, str, type(None))


def save_archive(path: PathLike, whole: Any) -> None:
    table: list[Any] = []
    arrays: dict[str, Any] = {}
    # Each value is kept beside its number, so that no other can take its id.
    seen: dict[int, tuple[int, Any]] = {}

    def enter(value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if type(value) in _PLAIN:
            return value
        if id(value) not in seen:
            content: Any = None
            if isinstance(value, np.ndarray):
                arrays[str(len(table))] = value
            elif isinstance(value, list | tuple):
                content = list(map(enter, value))
            else:
                content = {name: enter(own) for name, own in _attributes(value).items()}
            seen[id(value)] = len(table), value
            table.append([type(value).__name__, content])
        return [seen[id(value)][0]]

    enter(whole)
    text = json.dumps({"format": FORMAT, "kind": type(whole).__name__, "table": table})
    with whole_file(path) as stream:
        np.savez(stream, objects=np.frombuffer(text.encode(), np.uint8), **arrays)


def _attributes(value: Any) -> dict[str, Any]:
    """Without what can be worked out again. A file may be opened on any machine, so its device is the CPU."""
    if isinstance(value, dict):
        return value
    cached = {name for kind in type(value).__mro__ for name, own in vars(kind).items() if type(own) is cached_property}
    return {name: "cpu" if name == "device" else own for name, own in vars(value).items() if name not in cached}


def load_archive(path: PathLike, kind: type, classes: Iterable[type]) -> Any:
    known = {each.__name__: each for each in (kind, list, tuple, dict, Note, *classes)}
    built: list[Any] = []

    def found(content: Any) -> Any:
        return built[content[0]] if isinstance(content, list) else content

    try:
        with np.load(path, allow_pickle=False) as archive:
            require_memory(sum(each.file_size for each in archive.zip.infolist()), f"Loading {path}", "Free some.")
            saved = json.loads(archive["objects"].tobytes())
            require_known(saved, path, saved["kind"] == kind.__name__)
            for name, content in saved["table"]:
                if content is None:
                    built.append(archive[str(len(built))])
                elif isinstance(content, list):
                    items = map(found, content)
                    built.append(known[name](items) if known[name] in (list, tuple) else known[name](*items))
                else:
                    built.append(_instance(known[name], {key: found(own) for key, own in content.items()}))
        if not isinstance(built[-1], kind):
            raise TypeError(f"it holds no {kind.__name__}")
        return built[-1]
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{path} is truncated or damaged: {str(error)[:120] or 'it ends early'}.") from None


def _instance(kind: Any, attributes: dict[str, Any]) -> Any:
    if kind in (dict, Note):
        return kind(**attributes)
    instance = object.__new__(kind)
    vars(instance).update(attributes)
    return instance
