"""The checkpoint of a design or of a training run."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from infocut.data import Array
from infocut.runtime import Checkpoint, Identity, PathLike


def checkpoint_for(folder: PathLike | None, job: str, data: Iterable[Array], settings: Mapping[str, Any]) -> Checkpoint:
    if folder is None:
        return Checkpoint(None, {})
    digest = hashlib.sha256()
    for array in data:
        digest.update(f"{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    texts = {name: Identity(own).text for name, own in settings.items()}
    return Checkpoint(folder, {"job": job, "data": digest.hexdigest(), **texts})
