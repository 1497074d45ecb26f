"""How files are to be read as samples: the arguments of `read_samples`, checked."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from infocut.io._containers import ARCHIVES, CONTAINERS
from infocut.io._formats import TABLE_FORMATS
from infocut.runtime import InputError, as_seed, whole_number

Lengths = int | Sequence[int]


@dataclass
class SampleOptions:
    key: Sequence[str] = ()
    shape: Any = None
    channel_axis: int | Literal["auto"] | None = "auto"
    crop: Any = None
    color: bool = False
    n_samples: int | None = None
    rng: Any = 0
    table_options: Mapping[str, Any] | None = None
    window: int | None = None
    tokens: bool = False
    sample_axis: int | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        self.key = [self.key] if isinstance(self.key, str) else list(self.key)
        self.crop, self.shape = _as_lengths(self.crop, "crop"), _as_lengths(self.shape, "shape")
        self.rng = as_seed(self.rng)

    @property
    def n_sites(self) -> int | None:
        return math.prod(self.shape) if self.shape else None

    @property
    def names_axes(self) -> bool:
        """Whether the user speaks of the axes as they are stored."""
        return self.shape is not None or self.sample_axis is not None or self.channel_axis != "auto"

    @property
    def for_tables(self) -> dict[str, Any]:
        return {"encoding": self.encoding, **(self.table_options or {})}

    def spelled(self) -> str:
        """As the arguments of a call."""
        unset = [name for name in ("sample_axis", "encoding") if vars(self)[name] is None]
        return ", ".join(f"{name}={value!r}" for name, value in vars(self).items() if name not in unset)

    def require_fit(self, paths: list[Path], kinds: list[str]) -> None:
        if self.table_options and not set(kinds) & set(TABLE_FORMATS):
            raise InputError(f"{', '.join(self.table_options)} applies to tables, and {paths[0]} is not one.")
        if self.key and not set(kinds) & set(CONTAINERS):
            raise InputError(
                f"A key chooses an array in a file of several, such as .npz or HDF5, and {paths[0]} is not one."
            )
        for path, kind in zip(paths, kinds, strict=True):
            if self.sample_axis not in (None, 0) and kind not in ("npy", "tiff", *ARCHIVES):
                raise InputError(
                    f"--sample-axis is for .npy, .npz, HDF5, NetCDF, .mat, PyTorch and TIFF files, and not for {path}."
                )


def _as_lengths(value: Lengths | None, name: str) -> tuple[int, ...] | None:
    if value is None:
        return None
    return tuple(whole_number(length, f"Each length of {name}") for length in np.atleast_1d(value).tolist())
