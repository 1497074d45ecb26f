"""Reading option values as people type them, and checking outputs before the work starts."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from infocut.runtime import MAX_FEATURES, MAX_PAIRED_FEATURES, STANDARD_OUTPUT, InputError


class _OutputFile(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return STANDARD_OUTPUT if value == "-" else super().convert(value, param, ctx)


OUTPUT_FILE = _OutputFile(dir_okay=False, readable=False, path_type=Path)
checkpoint_option = click.option("--checkpoint", metavar="DIR", help="Keep each finished fit here, to resume from.")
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


def require_writable(outputs: Iterable[Path | None], inputs: Iterable[str | Path]) -> None:
    taken, is_printing = [Path(path).expanduser() for path in inputs], click.get_current_context().params.get("as_json")
    for path in filter(None, outputs):
        if path is STANDARD_OUTPUT:
            if is_printing:
                raise InputError("Standard output takes one thing. Give - once, and without --json.")
            is_printing = True
            continue
        target = path.resolve()
        if any(_is_same_file(target, other) for other in taken):
            raise InputError(f"{path} is also an input or another output, and would be lost. Choose another name.")
        taken.append(target)
        if not path.exists() and not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
            raise InputError(f"{path} cannot be written: {path.parent} is not a folder that you can write to.")


def _is_same_file(target: Path, other: Path) -> bool:
    """Names cannot tell: a disk may ignore their case, and a file may have several."""
    try:
        return target.samefile(other)
    except OSError:
        return target == other.resolve()
