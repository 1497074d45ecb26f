"""Sizes past which input is refused before anything is allocated."""

import math
from pathlib import Path

from infocut.runtime.errors import InputError, whole_number

MAX_FEATURES = 256 * 256 * 3
# For what holds a number for each pair of features. A float64 matrix of this side is 2 GB, and a Gaussian fit has five.
MAX_PAIRED_FEATURES = 128 * 128
# 8 GB in float32.
MAX_VALUES_IN_MEMORY = 2**31
# All of these are planned, or started, before the first is done.
MAX_REPEATS, MAX_EPOCHS, MAX_JOBS = 1000, 100_000, 1024
MAX_COMPONENTS, MAX_LOOPED_TENSORS = 64, 2500
# Under this many, no model is fitted if anything else will serve.
LEAST_SAMPLES = 200


def require_few_features(n_features: int, name: str, most: int = MAX_PAIRED_FEATURES) -> None:
    if n_features > most:
        limit = f"is {most:,} (256x256x3)" if most == MAX_FEATURES else f"for this is {most:,} (128x128)"
        raise InputError(
            f"{name} has {n_features:,} values a sample, and the limit {limit}. Crop or shrink the samples."
        )


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    import psutil

    # A container's limit may be far under its machine's memory.
    container = Path("/sys/fs/cgroup/memory.max")
    limit = container.read_text().strip() if container.is_file() else ""
    free = min(psutil.virtual_memory().available, int(limit) if limit.isdecimal() else math.inf)
    if n_bytes > free:
        raise InputError(f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory; {free / 1e9:,.1f} GB is free. {remedy}")


def at_most(value: object, name: str, most: int) -> int:
    """A `whole_number` with a limit."""
    if (number := whole_number(value, name)) > most:
        raise InputError(f"{name} can be at most {most:,}, not {number:,}.")
    return number
