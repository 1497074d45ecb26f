"""Models as .npz files without pickle: `header` is a saved result's JSON, and `weights` the tensors in turn."""

import math
from typing import Any

import numpy as np

from infocut.data import Array
from infocut.runtime import PathLike, Result, whole_file


def save_model(path: PathLike, header: Result, tensors: list[Array]) -> None:
    with whole_file(path) as stream:
        text = np.frombuffer(header.to_json().encode(), np.uint8)
        np.savez(stream, header=text, weights=np.concatenate([tensor.ravel() for tensor in tensors]))


def split_weights(weights: Array, shapes: Any) -> list[Array]:
    counts = np.array([math.prod(map(int, shape)) for shape in shapes], dtype=np.int64)
    if weights.shape != (counts.sum(),) or weights.dtype.kind not in "fc" or not np.isfinite(weights).all():
        raise ValueError("its weights do not fit its network")
    return [part.reshape(shape) for part, shape in zip(np.split(weights, counts.cumsum()[:-1]), shapes, strict=True)]
