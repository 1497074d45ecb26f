"""Reading option values as people type them, and checking outputs before the work starts."""

import os
import re
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from infocut.io import files_read
from infocut.runtime import MAX_FEATURES, MAX_PAIRED_FEATURES, STANDARD_OUTPUT, InputError, require_creatable

# Every argument and option that names something to read.
_INPUT_OPTIONS = (
    *("data", "path", "model", "results", "family", "density", "structure", "models"),
    *("a", "b", "given", "mnist", "cifar10", "bases"),
)


class _OutputFile(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return STANDARD_OUTPUT if value == "-" else super().convert(value, param, ctx)


OUTPUT_FILE = _OutputFile(dir_okay=False, readable=False, path_type=Path)
checkpoint_option = click.option("--checkpoint", metavar="DIR", help="Keep finished work here, to resume from.")
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")


def parse_shape(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    lengths = re.split(r"\s*[x\u00d7,*]\s*|\s+", text.lower().strip("()[] ,"))
    if not all(re.fullmatch(r"0*[1-9]\d{0,8}", length) for length in lengths):
        raise click.BadParameter(f"{text!r} is not a shape such as 28x28.")
    return tuple(map(int, lengths))


def parse_sizes(_context: click.Context, _option: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    sizes: list[int] = []
    for item in re.split(r"\s*,\s*|\s+", text.strip()):
        match = re.fullmatch(r"(\d{1,9})(?:(?::|-|\.\.)(\d{1,9})(?::([1-9]\d{0,8}))?)?", item)
        if match is None or int(match[1]) > int(match[2] or match[1]):
            raise click.BadParameter(f"{item!r} is not a size or a rising range. Try 1:26, 2:26:4 or 1,5,10.")
        last = int(match[2] or match[1])
        if last > MAX_FEATURES:
            raise click.BadParameter(f"No grid has a cut of size {last}.")
        sizes += range(int(match[1]), last + 1, int(match[3] or 1))
        if len(sizes) > MAX_PAIRED_FEATURES:
            raise click.BadParameter(f"The limit is {MAX_PAIRED_FEATURES:,} sizes. Give a step, as in 2:26:4.")
    return sizes


def require_writable(outputs: Sequence[Path | None], options: dict[str, Any]) -> None:
    """Each can be written, and is neither another output nor anything that the command reads."""
    paths = [path for path in outputs if path and path is not STANDARD_OUTPUT]
    if sum(path is STANDARD_OUTPUT for path in outputs) + bool(options.get("as_json")) > 1:
        raise InputError("Standard output takes one thing. Give - once, and without --json.")
    for path in paths:
        require_creatable(path)
    # Only a file that exists can be lost, which spares listing folders.
    taken = set(map(_identity, _inputs(options))) if any(path.is_file() for path in paths) else set()
    checkpoint = options.get("checkpoint") and _identity(Path(options["checkpoint"]).expanduser())
    for path in paths:
        if checkpoint in map(_identity, [path, *path.resolve().parents]):
            raise InputError(f"{path} lies in the checkpoint, whose files must be kept. Choose another place.")
        if _identity(path) in taken:
            raise InputError(f"{path} is also an input or another output, and would be lost. Choose another name.")
        taken.add(_identity(path))


def _inputs(options: dict[str, Any]) -> Iterator[Path]:
    for option in _INPUT_OPTIONS:
        given = options.get(option)
        for name in given if isinstance(given, tuple) else [given] if isinstance(given, str) else []:
            path = Path("/dev/stdin" if name == "-" else name).expanduser()
            if os.path.exists(path):  # noqa: PTH110
                # A language model's folder is read whole.
                yield from path.rglob("*") if option == "models" else files_read(path)


def _identity(path: Path) -> Hashable:
    """Names cannot tell: a disk may ignore their case, and a file may have several."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
