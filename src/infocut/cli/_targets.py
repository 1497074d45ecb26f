"""`infocut train --target`: parting the target from the features, and choosing the task."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from infocut import networks
from infocut.data import has_few_levels
from infocut.io import Table, format_of, unnamed
from infocut.runtime import InputError, Note, remark


def fit_supervised(
    samples: Any, table: Table | None, data: tuple[str, ...], options: dict[str, Any], settings: dict[str, Any]
) -> Any:
    features, target, notes = (
        _from_table(samples, table, options["target"]) if table else _from_arrays(samples, data, options)
    )
    is_numeric, distinct = target.dtype.kind in "iuf", np.unique(target)
    is_coded = (
        is_numeric and not (distinct % 1).any() and (len(distinct) == 2 or has_few_levels(len(distinct), len(target)))
    )
    task = settings.pop("task", None) or ("regress" if is_numeric and not is_coded else "classify")
    if task == "regress" and not is_numeric:
        raise InputError(f"The target {options['target']!r} holds labels, so it can only be classified.")
    if is_coded and len(distinct) > 2 and not options["task"]:
        notes.append(
            remark(
                "task",
                f"The target's {len(distinct)} whole numbers were taken as classes.",
                "",
                "If they are amounts, give --task regress.",
            )
        )
    network: Any = networks.MPSRegressor if task == "regress" else networks.MPSClassifier
    model = network(**settings).fit(
        features, target.astype(np.int64) if is_coded else target, checkpoint=options["checkpoint"]
    )
    training = model.training_
    source = {"target": options["target"], "source": getattr(samples, "source", "")}
    model.training_ = replace(training, notes=(*training.notes, *notes), settings={**training.settings, **source})
    return model


def _from_table(frame: Any, table: Table, wanted: str) -> tuple[Any, Any, list[Note]]:
    name = table.find(wanted)
    if table.kinds[name] == "date" or frame.width < 2:
        raise InputError(f"{table.source} needs a target of numbers or categories, and another column beside it.")
    known, notes = frame.filter(unnamed(frame[name]).is_not_null()), []
    if n_left_out := frame.height - known.height:
        notes.append(remark("no-target", f"{n_left_out:,} rows have no {name!r}, and were left out."))
    # Indexing takes names as they are, where polars' drop would read some as patterns.
    return known[[other for other in known.columns if other != name]], np.array(known[name].to_list()), notes


def _from_arrays(samples: Any, data: tuple[str, ...], options: dict[str, Any]) -> tuple[Any, Any, list[Note]]:
    path, name = Path(data[0]), options["target"]
    if len(data) > 1 or not path.is_file() or format_of(path) != "npz" or options["samples"]:
        raise InputError("--target needs a plain table, or one .npz file that holds the target too and no --samples.")
    with np.load(path) as arrays:
        if name not in arrays:
            raise InputError(f"{path} has no array {name!r}. It has {', '.join(arrays)}.")
        try:
            target = np.squeeze(arrays[name])
        except ValueError:
            raise InputError(f"{path} holds {name!r} as Python objects, or is damaged. Save numbers or text.") from None
    if target.shape != (len(samples),):
        raise InputError(
            f"{name!r} has shape {target.shape}, and needs one value for each of {len(samples):,} samples."
        )
    return samples.to_array(), target, list(samples.notes)
