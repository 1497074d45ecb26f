"""One MI, and flows between time series, as words and tables."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from infocut.data import Column, Columns, Ints, dense_ranks, equal_count_bins
from infocut.measures import IndependenceTest, LagSearch, TransferEntropy
from infocut.runtime import Estimate

Table = tuple[list[str], list[list[str]]]
_N_BINS, _MOST_LABELS = 6, 10


def value(estimate: Estimate) -> str:
    error = "" if estimate.stderr is None else f" ± {estimate.stderr:.4f}"
    return f"MI = {estimate.nats:z.4f}{error} nats ({estimate.bits:z.4f} bits)"


def basis(estimate: Estimate) -> str:
    return f"From {estimate.n_samples:,} rows, with the {estimate.estimator} estimator."


def outcome(test: IndependenceTest) -> str:
    return f"p = {test.pvalue:.3g}, from {test.n_resamples:,} resamples by {test.method}"


def meaning(estimate: Estimate) -> str:
    if not estimate.reliable:
        return "This value cannot be relied on. The notes say why."
    low, high = estimate.interval() or (estimate.nats, estimate.nats)
    limits = f"Its 95% interval is {low:z.3f} to {high:z.3f} nats. " if high > low else ""
    if low <= 1e-9:
        return f"{limits}It does not stand clear of 0."
    correlation = math.sqrt(-math.expm1(-2 * estimate.nats))
    return f"{limits}Two normal variables would share this much at a correlation of {correlation:.2f}."


def with_counts(result: Any, x: Any, y: Any) -> Any:
    """An estimate or a test, with the table of counts that its report shows."""
    (rows, row_labels), (columns, column_labels) = (_binned(next(iter(Columns(each)))) for each in (x, y))
    counts = np.zeros((len(row_labels), len(column_labels)), np.int64)
    np.add.at(counts, (rows, columns), 1)
    table = {"rows": row_labels, "columns": column_labels, "counts": counts.tolist()}
    if isinstance(result, IndependenceTest):
        return replace(result, estimate=replace(result.estimate, _counts=table))
    return replace(result, _counts=table)


def _binned(column: Column) -> tuple[Ints, list[str]]:
    ranks = dense_ranks(column.values[~column.gaps]) if not column.gaps.all() else np.zeros(0, np.int64)
    cells = (column.values if column.cells is None else column.cells)[~column.gaps]
    if ranks.max(initial=0) < _MOST_LABELS:
        codes = ranks
    elif column.is_label:
        codes = np.minimum(np.argsort(np.argsort(-np.bincount(ranks), kind="stable"))[ranks], _MOST_LABELS - 1)
    else:
        codes = dense_ranks(equal_count_bins(ranks, _N_BINS))
    labels = []
    for code in range(codes.max(initial=-1) + 1):
        own = np.flatnonzero(codes == code)
        low, high = (_spelled(cells[own[place]]) for place in (ranks[own].argmin(), ranks[own].argmax()))
        labels.append(low if low == high else "(other)" if column.is_label else f"{low} to {high}")
    every = np.full(len(column.gaps), len(labels))
    every[~column.gaps] = codes
    return every, [*labels, "(gap)"] if column.gaps.any() else labels


def _spelled(cell: Any) -> str:
    if isinstance(cell, np.datetime64):
        return str(np.datetime_as_string(cell, "auto"))
    return (
        f"{cell:,.0f}"
        if isinstance(cell, float) and abs(cell) >= 1000
        else f"{cell:.3g}"
        if isinstance(cell, float)
        else str(cell)
    )


def _at_best(flow: TransferEntropy) -> float:
    return flow.nats[flow.lags == flow.best_lag][0]


def headline(result: TransferEntropy | LagSearch) -> str:
    if isinstance(result, TransferEntropy):
        if result.pvalues.min() > 0.05:
            return f"{result.source} does not clearly lead {result.target}"
        return f"{result.source} leads {result.target}, most at lag {result.best_lag}"
    leaders = [flow for flow, q in zip(result.to_target, result.qvalues[0], strict=True) if q <= 0.05]
    n_followers = int((result.qvalues[1] <= 0.05).sum())
    counts = f"({len(leaders):,} leading and {n_followers:,} following, of {len(result.to_target):,})"
    if not leaders:
        return f"No column clearly leads {result.target}" + (f" {counts}" if n_followers else "")
    return f"{leaders[0].source} leads {result.target} most, at lag {leaders[0].best_lag} {counts}"


def table(result: TransferEntropy | LagSearch) -> Table:
    if isinstance(result, TransferEntropy):
        lines = zip(result.lags, result.nats, result.stderr, result.pvalues, strict=True)
        rows = [
            [str(lag), f"{nats:z.4f}", f"{error:.4f}" if error >= 0 else "", f"{p:.2g}"]
            for lag, nats, error, p in lines
        ]
        return ["Lag", "Nats", "Std. error", "p"], rows
    rows = []
    for *flows, qvalues in zip(result.to_target, result.from_target, result.qvalues.T, strict=True):
        leads, follows = qvalues <= 0.05
        cells = [flows[0].source]
        for flow, q in zip(flows, qvalues, strict=True):
            cells += [
                f"{_at_best(flow):z.3f}{'' if flow.reliable else '?'}",
                str(flow.best_lag) if q <= 0.05 else "",
                f"{q:.2g}",
            ]
        rows.append(
            [
                *cells,
                "both ways" if leads and follows else "leads" if leads else "follows" if follows else "near chance",
            ]
        )
    return ["Column", "To target (nats)", "Lag", "q", "From target (nats)", "Lag", "q", "Reading"], rows
