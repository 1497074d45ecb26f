"""Tensors saved by `torch.save`. They are loaded as weights only, so no code in the file runs."""

import os
import pickle
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from infocut.data.arrays import as_array
from infocut.io._arrays.stored import StoredArray, held_array, refused_array
from infocut.io._streams import naming, require_holdable
from infocut.runtime import InputError, MissingExtraError, require_extra

_MOST_BYTES_HELD = 2**27


def torch_arrays(path: Path) -> dict[str, StoredArray]:
    require_extra("torch", "neural", "Files saved by PyTorch need it")
    import torch

    if torch.__version__ < "2.6":
        raise MissingExtraError("Before 2.6, PyTorch can be made to run code from a file. Run `pip install -U torch`.")
    # A mapped file that is cut short stops the process, so only a large one is mapped.
    is_mapped = zipfile.is_zipfile(path) and path.stat().st_size > _MOST_BYTES_HELD
    with naming(str(path), Exception), warnings.catch_warnings(action="ignore"):
        try:
            content = torch.load(os.fspath(path), map_location="cpu", weights_only=True, mmap=is_mapped)
        except pickle.UnpicklingError as error:
            # The operand that opens a frame, which came with protocol 4.
            if "Unsupported operand 149" in str(error):
                raise InputError(
                    f"{path} was saved with pickle protocol 4 or 5, which PyTorch cannot load as weights only, and "
                    "infocut never unpickles code. Save it again with torch.save's default protocol."
                ) from None
            raise InputError(
                f"{path} is damaged, or holds more than tensors, such as a model or a NumPy array, and infocut never "
                "unpickles code. Save a tensor, or a dict of them."
            ) from None
        return {key: replace(array, file=path) for key, array in _members(path, (), content)}


def _members(path: Path, place: tuple[str, ...], value: Any) -> Iterator[tuple[str, StoredArray]]:
    import torch

    key = "/".join(place) or "tensor"
    name = f"{path}[{key}]" if place else str(path)
    items = value if isinstance(value, list | tuple) else [value]
    # A list of tensors of one shape is a list of samples. A tuple, such as (x, y), holds different things.
    if isinstance(value, list) and all(map(torch.is_tensor, value)) and len({each.shape for each in value}) == 1:
        require_holdable(len(value) * value[0].numel(), name, "Save it as one tensor.")
        value = torch.stack(value)
    if isinstance(value, torch.Tensor):
        if value.layout != torch.strided or value.is_quantized:
            yield key, refused_array(name, "is sparse or quantized. Save it as a plain tensor.", tuple(value.shape))
        else:
            yield key, held_array(name, as_array(value, name))
    elif all(isinstance(item, int | float | str) for item in items):
        yield key, held_array(name, np.array(value))
    elif isinstance(value, Mapping | list | tuple):
        for part, member in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _members(path, (*place, str(part)), member)
