"""Rankings, selections and lagged graphs as words and tables, for the page, the terminal and CSV."""

import math
from dataclasses import dataclass

import numpy as np

from infocut.report._words import TextTable
from infocut.runtime import first_few
from infocut.selection import LagGraph, MIMatrix, Ranking, Selection

_MOST_BARS = 40


@dataclass(frozen=True)
class Bar:
    name: str
    value: str
    beside: str
    # Percentages of the chart's width.
    length: float
    low: float
    high: float
    is_clear: bool


def is_clear(ranking: Ranking) -> list[bool]:
    """Whether each column stands clear of chance, allowing for how many were tried."""
    if ranking.qvalues is not None:
        clear = ranking.qvalues <= 0.05
    else:
        clear = ranking.nats > math.sqrt(2 * math.log(20 * len(ranking.names))) * ranking.stderr + 1e-9
    return (clear & ["few rows" not in flags for flags in ranking.flags]).tolist()


def is_nonlinear(ranking: Ranking) -> list[bool]:
    """Whether a clear column's MI is over four times what a Gaussian with its correlation would have."""
    if ranking.settings.get("conditional"):
        return [False] * len(ranking.names)
    linear = -np.log1p(-np.minimum(ranking.correlation**2, 1 - 1e-12)) / 2
    return ((ranking.nats - 2 * ranking.stderr > 4 * linear) & is_clear(ranking)).tolist()


def _graph_headline(graph: LagGraph) -> str:
    between = [link for link in graph.links if link[0] != link[1]]
    if (target := graph.settings.get("target")) is None:
        return f"{len(between) or 'No'} direct link{'' if len(between) == 1 else 's'} among {len(graph.names):,} series"
    drivers = [f"{source} at lag {lag}" for source, own, lag in between if own == target]
    return f"{target} is driven by {first_few(drivers, 3)}" if drivers else f"No other column clearly drives {target}"


def _graph_table(graph: LagGraph) -> TextTable:
    """Links between series first, then those within a step, and then those with a series' own past."""
    links = sorted(graph._found, key=lambda link: (link.source == link.target, link.lag == 0))
    rows = [
        [
            *(link.source, link.target, str(link.lag), f"{link.nats:z.4f}", _chance(link.qvalue)),
            "own past" if link.source == link.target else "" if link.lag else "same step, either way",
        ]
        for link in links
    ]
    return ["Source", "Target", "Lag", "MI (nats)", "q", "Reading"], rows


def _chance(value: float) -> str:
    return f"{value:.2g}" if value > 1e-99 else "<1e-99"


def headline(result: LagGraph | Ranking | Selection) -> str:
    if isinstance(result, LagGraph):
        return _graph_headline(result)
    if isinstance(result, Selection):
        count = len(result.names)
        return f"{count or 'No'} column{'' if count == 1 else 's'} chosen for {result.target}, by {result.criterion}"
    if not (n_clear := sum(is_clear(result))):
        return f"No column clearly says anything about {result.target}"
    best = result.names[is_clear(result).index(True)]
    return f"{best} says most about {result.target}; {n_clear:,} of {len(result.names):,} columns stand clear of chance"


def _number(value: float, style: str) -> str:
    return format(value, style) if math.isfinite(value) else ""


def table(result: LagGraph | Ranking | Selection) -> TextTable:
    if isinstance(result, LagGraph):
        return _graph_table(result)
    columns = {"#": [str(place + 1) for place in range(len(result.names))], "Column": list(result.names)}
    if isinstance(result, Selection):
        numbers = {"Relevance": result.relevance_nats, "Redundancy": result.redundancy_nats, "Score": result.scores}
        columns |= {title: [_number(value, "z.4f") for value in values] for title, values in numbers.items()}
    else:
        columns["MI (nats)"] = [_number(value, "z.4f") for value in result.nats]
        columns["Std. error"] = [_number(value, ".4f") for value in result.stderr]
        if result.shares is not None:
            title = "Share of entropy" if result.settings.get("discrete_target") else "Like R2"
            columns[title] = [_number(share, ".0%") for share in result.shares]
        columns["Pearson"] = [_number(value, "z.2f") for value in result.correlation]
        for title, values in (("p", result.pvalues), ("q", result.qvalues)):
            if values is not None:
                columns[title] = list(map(_chance, values))
        columns["Rows"] = [f"{count:,}" for count in result.n_samples]
        marks = zip(result.flags, is_clear(result), is_nonlinear(result), strict=True)
        columns["Reading"] = [
            flags or ("non-linear" if curved else "" if clear else "near chance") for flags, clear, curved in marks
        ]
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def bars(result: Ranking | Selection) -> list[Bar]:
    if isinstance(result, Selection):
        values, margins, clear = result.relevance_nats, np.zeros(len(result.names)), [True] * len(result.names)
        beside = [f"score {score:z.3f}" for score in result.scores]
    else:
        values, margins, clear = result.nats, 1.96 * np.nan_to_num(result.stderr, posinf=0), is_clear(result)
        marks = zip(result.correlation, np.where(is_nonlinear(result), ", non-linear", ""), strict=True)
        beside = [f"r = {r:z.2f}{mark}" if math.isfinite(r) else "" for r, mark in marks]
        beside = [flags or text for flags, text in zip(result.flags, beside, strict=True)]
    widest = max((values + margins)[:_MOST_BARS].max(initial=0), 1e-9)
    ends = np.clip(100 * np.array([values, values - margins, values + margins]) / widest, 0, 100).round(1)
    rows = zip(result.names[:_MOST_BARS], values, beside, ends.T, clear, strict=False)
    return [Bar(name, f"{value:z.3f}", text, end[0], end[1], end[2], stands) for name, value, text, end, stands in rows]


def shades(matrix: MIMatrix) -> list[list[float]]:
    """Opacities light enough for dark text, without the diagonal, which would wash out the rest."""
    shared = np.clip(matrix.nats * (1 - np.eye(len(matrix.names))), 0, None)
    return (0.65 * shared / max(shared.max(), 0.05)).round(2).tolist()
