"""Opening a saved model of any kind."""

from typing import Any

import numpy as np

from infocut.runtime import InputError, PathLike, Result, parse_result, require_memory


def load_network(path: PathLike) -> Any:
    try:
        with np.load(path, allow_pickle=False) as archive:
            if sorted(archive.files) != ["header", "weights"]:
                raise InputError(f"{path} is not a saved infocut model. Open data with infocut.io.read_samples.")
            require_memory(2 * sum(each.file_size for each in archive.zip.infolist()), f"Loading {path}", "Free some.")
            text, weights = archive["header"].tobytes(), archive["weights"]
        if not weights.any():
            raise ValueError("its weights are all zero")
        return parse_result(text, path, _headers()).restore(weights)
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:
        # A header whose parts disagree can fail anywhere in building its network.
        cause = str(error).splitlines()[0][:120] if str(error) else "it ends early"
        raise InputError(f"{path} is truncated or damaged: {cause}.") from None


def _headers() -> tuple[type[Result], ...]:
    from infocut.networks._born.machine import SavedBornMachine
    from infocut.networks._supervised.estimators import SupervisedFile
    from infocut.networks._supervised.released import SavedMPSClassifier

    return SavedBornMachine, SupervisedFile, SavedMPSClassifier
