"""MI between every two columns."""

from typing import Any

import numpy as np

from infocut.runtime import InputError, progress_bar, remark
from infocut.selection._bins import BinnedTable
from infocut.selection._features import Features
from infocut.selection._results import MIMatrix

MOST_MATRIX_COLUMNS = 5000


def mutual_information_matrix(X: Any, *, discrete: Any = "auto", n_jobs: int | None = None) -> MIMatrix:
    """The chance-corrected MI of every two columns, binned as in `select_features`. The diagonal is their entropy.

    The arguments are those of `rank_features`.
    """
    features = Features(X, discrete)
    if len(features) > MOST_MATRIX_COLUMNS:
        raise InputError(
            f"A matrix takes up to {MOST_MATRIX_COLUMNS:,} columns, not {len(features):,}. Rank them first."
        )
    table, nats = BinnedTable(features, n_jobs), np.empty((len(features), len(features)))
    with progress_bar("Comparing columns", len(features)) as advance:
        for j in range(len(features)):
            nats[j, j:] = nats[j:, j] = table.information(np.arange(j, len(features)), table[j]).corrected
            advance(1)
    cause = f"Numbers with many values were cut into {table.n_bins} bins, so their strong dependence reads low."
    return MIMatrix(names=tuple(features.names), nats=nats, estimator="histogram", notes=(remark("binned", cause),))
