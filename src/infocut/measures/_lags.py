"""Every column of a table against one, in both directions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from infocut.data import Floats
from infocut.measures._transfer import TransferEntropy, transfer_entropy
from infocut.runtime import VERSION, InputError, Note, Result, as_frame, parallel_map, warning

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LagSearch(Result):
    """What `infocut lags` finds: each column's transfer entropy to a target and from it, the strongest first.

    Attributes
    ----------
    target : str
    to_target, from_target : tuples of TransferEntropy
    notes : tuple of str
    settings : mapping
    """

    target: str
    to_target: tuple[TransferEntropy, ...]
    from_target: tuple[TransferEntropy, ...]
    notes: tuple[Note, ...]
    settings: Mapping[str, Any]

    @property
    def qvalues(self) -> Floats:
        """Shape (2, columns): to the target and from it. They allow for the search over lags and columns."""
        from scipy.stats import false_discovery_control

        return false_discovery_control([each.pvalues.min() for each in (*self.to_target, *self.from_target)]).reshape(
            2, -1
        )

    def __repr__(self) -> str:
        return self._with_notes(f"LagSearch({len(self.to_target):,} columns against {self.target!r})")

    def to_frame(self) -> "pl.DataFrame":
        """A polars frame with a row for each direction and lag."""
        flows = [flow for pair in zip(self.to_target, self.from_target, strict=True) for flow in pair]
        names = {end: [getattr(flow, end) for flow in flows for _ in flow.lags] for end in ("source", "target")}
        fields = {"lag": "lags", "nats": "nats", "stderr": "stderr", "pvalue": "pvalues"}
        return as_frame(names | {title: np.hstack([getattr(f, name) for f in flows]) for title, name in fields.items()})


def search_lags(
    columns: Sequence[Any], target: Any, continuous: Sequence[str], n_jobs: int, **options: Any
) -> LagSearch:
    """`columns` and `target` are series with names. `options` are those of `transfer_entropy`."""
    # Enough resamples for one flow alone to pass a false-discovery rate of 5%.
    options["n_resamples"] = int(np.clip(200 * len(columns), 1000, 20_000)) - 1
    tasks = [pair for column in columns for pair in ((column, target), (target, column))]
    flow = partial(_flow, continuous, options)
    flows = parallel_map(flow, tasks, n_jobs=n_jobs, description="Searching lags", threads=True)
    pairs, notes = [], []
    for column, inward, outward in zip(columns, flows[::2], flows[1::2], strict=True):
        if isinstance(inward, str) or isinstance(outward, str):
            why = inward if isinstance(inward, str) else outward
            notes.append(warning("unmeasured", f"It could not be measured. {why}").about(column.name))
        else:
            pairs.append((inward, outward))
            notes += [note.about(column.name) for note in (*inward.notes, *outward.notes) if note.kind != "rare-labels"]
    if not pairs:
        raise InputError(f"No column could be measured. {notes[0]}")
    pairs.sort(key=lambda pair: (pair[0].pvalues.min() > 0.05, -pair[0].nats.max(), pair[0].source))
    to_target, from_target = (tuple(replace(flow, notes=()) for flow in side) for side in zip(*pairs, strict=True))
    settings = {"lags": options["lags"], "history": options["history"], "rng": options["rng"], "version": VERSION}
    return LagSearch(
        target=target.name, to_target=to_target, from_target=from_target, notes=tuple(notes), settings=settings
    )


def _flow(continuous: Sequence[str], options: dict[str, Any], source: Any, target: Any) -> TransferEntropy | str:
    discrete = [False if each.name in continuous else "auto" for each in (source, target)]
    try:
        return transfer_entropy(source, target, discrete=discrete, **options)
    except InputError as error:
        return str(error)
