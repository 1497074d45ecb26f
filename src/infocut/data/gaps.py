"""Missing values: what dropping them costs, what they give away, and keeping them as a value."""

import numpy as np

from infocut.data.arrays import Bools
from infocut.data.variables import Variable, dense_ranks, equal_count_bins
from infocut.runtime import Note, remark, warning

# The share of a discrete target's entropy past which a column gives it away.
GIVES_AWAY = 0.95
_KEEP = "missing='keep' counts a gap as a value.", "--keep-gaps counts a gap as a value."
_N_BINS, _LEAST_NATS = 8, 0.01


def notes_on_gaps(is_dropped: Bools, why: str) -> list[Note]:
    cause = f"Dropped {is_dropped.sum():,} of {len(is_dropped):,} rows {why}."
    if is_dropped.mean() > 0.05:
        return [warning("rows-dropped", f"{cause} If the gaps are not random, the rows that remain may mislead.")]
    return [remark("rows-dropped", cause)] if is_dropped.any() else []


def telling_gaps(gaps: Bools, target: Variable, *, are_kept: bool = False) -> list[Note]:
    """A note if whether a row has a value says something of a target of one column."""
    if target.n_columns != 1 or gaps.all() or not gaps.any():
        return []
    codes = target.ranks[0] if target.is_discrete[0] else dense_ranks(equal_count_bins(target.ranks[0], _N_BINS))
    table = np.bincount(2 * codes + gaps, minlength=2 * codes.max() + 2).reshape(-1, 2) / len(gaps)
    of_target, of_gaps, of_both = (-np.sum(p[p > 0] * np.log(p[p > 0])) for p in (table.sum(1), table.sum(0), table))
    nats, n_free = of_target + of_gaps - of_both, len(table) - 1
    # Five standard deviations of the chi-square that chance gives, and more where its tail is long.
    if nats < _LEAST_NATS or 2 * len(gaps) * nats < n_free + 5 * np.sqrt(2 * n_free) + 6:
        return []
    remedies = () if are_kept else _KEEP
    if nats > GIVES_AWAY * of_target:
        cause = f"Its gaps give {target.name} away: whether it is filled may be known only afterwards."
        return [warning("gaps-give-away", cause, *remedies)]
    cause = f"Its gaps alone tell of {target.name}: about {nats - n_free / 2 / len(gaps):.2g} nats."
    return [warning("gaps-tell", cause, *remedies)]


def with_gaps_as_values(variable: Variable, gaps: Bools) -> Variable:
    """`gaps` has the values' shape. A discrete column gains a level, and a continuous one a label beside it."""
    values, marks = variable.values.astype(np.float64), []
    for j in np.flatnonzero(gaps.any(axis=0)):
        present = Variable("", values[~gaps[:, j], j, None], variable.is_label[j, None], variable.declared[j, None])
        if gaps[:, j].all():
            values[:, j] = 0
        elif present.is_discrete[0]:
            values[gaps[:, j], j] = present.values.max() + max(np.ptp(present.values), 1)
        else:
            values[gaps[:, j], j] = np.median(present.values)
            marks.append(gaps[:, j])
    added = np.ones(len(marks), bool)
    is_label, declared = np.r_[variable.is_label, added], np.r_[variable.declared, -1 * added]
    return Variable(variable.name, np.column_stack([values, *marks]), is_label, declared)
