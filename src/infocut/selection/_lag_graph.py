"""`infocut.lag_graph`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, groupby, product
from numbers import Real
from operator import itemgetter
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from infocut.data import Column
from infocut.measures import searched_lags
from infocut.runtime import VERSION, InputError, Note, parallel_map, require_job_count, warning
from infocut.selection._bins import encode
from infocut.selection._candidates import SCREEN_BINS, Candidates
from infocut.selection._curves import Curves
from infocut.selection._links import LagGraph, Link
from infocut.selection._regression import Gain, Regression, UsedRows
from infocut.selection._series import SeriesTable
from infocut.selection._significance import false_discovery_rates
from infocut.selection._stepwise import Stepwise, Thresholds

_MOST_LINKS, _MOST_VALUES, _LEAST_STEPS = 500_000, 200_000_000, 30
# A cause too many only costs power, and one too few makes false links. So the search for them is lenient.
_CAUSE_LEVEL, _MOST_CAUSES = 0.01, 12
# A series' own past is looked at this far beyond the longest lag.
_FURTHER_PAST = 12
# A series and a lag. With the lag _LEVEL it is the series' level, and with the series _CLOCK the lag numbers a clock.
Term = tuple[int, int]
_LEVEL = _CLOCK = -1


def lag_graph(
    table: Any,
    *,
    lags: int | Sequence[int],
    time: Any = None,
    groups: Any = None,
    alpha: float = 0.05,
    n_jobs: int | None = None,
) -> LagGraph:
    """Find which series directly drives which, and after how many steps.

    As in PCMCI (Runge et al., Science Advances 5, 2019), each series' likely causes are found first. Each link is then
    tested given the other causes of its target, and the causes of its source. The tests see curved effects too.

    Parameters
    ----------
    table : array, data frame or dict
        A column of numbers or labels for each series, and a row for each step. Gaps are allowed.
    lags : int or list of int
        A number searches every lag from 1 up to it.
    time : name or values, optional
        Dates or numbers. By default the only column of dates, an index of dates, or else the order of the rows.
    groups : name or values, optional
        For a panel: which patient, shop or the like each row belongs to. No lag reaches across two.
    alpha : float
        The false-discovery rate.
    n_jobs : int, optional
        Threads. By default, one for each core. The result does not depend on it.

    Examples
    --------
    >>> a, b, y = np.random.default_rng(0).normal(size=(3, 1000))
    >>> b += np.roll(a, 1)
    >>> y += np.roll(b, 2) ** 2
    >>> sorted(lag_graph({"a": a, "b": b, "y": y}, lags=3).links)
    [('a', 'b', 1), ('b', 'y', 2)]
    """
    return find_links(table, lags, time, groups, alpha=alpha, n_jobs=n_jobs)


def find_links(
    table: Any,
    lags: int | Sequence[int],
    time: Any,
    groups: Any,
    *,
    alpha: float,
    n_jobs: int | None,
    target: str | None = None,
    given: Sequence[str] = (),
    numbers: Sequence[str] = (),
    history: int = 1,
    seed: int = 0,
) -> LagGraph:
    """With a `target`, only links to and from it. The `given` series can be causes, even at once, but get no links."""
    searched = searched_lags(lags).tolist()
    require_job_count(n_jobs)
    if not (isinstance(alpha, Real) and 0 < alpha < 1):
        raise InputError(f"alpha must lie between 0 and 1, not {alpha!r}.")
    history = max(history, searched[-1] + _FURTHER_PAST)
    series = SeriesTable.read(table, time, groups, history, numbers)
    names = [column.name for column in series.columns]
    shown = [j for j, name in enumerate(names) if name not in given]
    if len(shown) < 2 or target not in (None, *names):
        reasons = " ".join(note for note in series.notes if note.kind in ("constant", "counter"))
        raise InputError(f"Links need {'the target and another' if target else 'two'} series that change. {reasons}")
    pairs = [(i, j) for i, j in product(shown, repeat=2) if target in (None, names[i], names[j])]
    _require_size(series, len(pairs) * len(searched), searched[-1], history)
    search = _Search.of(series, searched, history, shown, seed)
    links = [(i, j, lag) for i, j in pairs for lag in searched] + [(i, j, 0) for i, j in pairs if i < j]
    links.sort(key=itemgetter(1))
    each = partial(parallel_map, n_jobs=n_jobs or -1, threads=True, may_leave=False)
    with threadpool_limits(1):
        causes = dict(zip(shown, each(search.causes, list(zip(shown)), description="Finding causes"), strict=True))
        tasks = [(j, [(i, lag) for i, _, lag in own], causes) for j, own in groupby(links, itemgetter(1))]
        gains, counts = map(list, zip(*chain(*each(search.test, tasks, description="Testing links")), strict=True))
        found = [link for link, q in zip(links, _qvalues(links, gains), strict=True) if q <= alpha]
        for i, j, lag in found:
            partners = [a + b - j for a, b, own in found if own == 0 and j in (a, b)]
            if lag and i != j and (gain := search.beyond_partners((i, lag), j, partners, causes)):
                gains[links.index((i, j, lag))] = gain
    if max(count for count, (_, _, lag) in zip(counts, links, strict=True) if lag) < _LEAST_STEPS:
        raise InputError(
            f"No link has {_LEAST_STEPS} steps with all the values that it needs. Search fewer lags, or fill the gaps."
        )
    tested = [
        Link(source=names[i], target=names[j], lag=lag, nats=gain.nats, pvalue=gain.pvalue, qvalue=q, n_samples=count)
        for (i, j, lag), gain, q, count in zip(links, gains, _qvalues(links, gains), counts, strict=True)
    ]
    settings = {"lags": searched, "target": target, "time": series.time_name, "rng": seed, "version": VERSION}
    notes = (*series.notes, *_notes(names, causes, tested))
    return LagGraph._of(tested, float(alpha), names=tuple(names[j] for j in shown), notes=notes, settings=settings)


def _qvalues(links: list[tuple[int, int, int]], gains: list[Gain]) -> list[float]:
    """Each kind has its own rate, or a series' sure links with its own past would let in false ones between series."""
    kinds = np.array([0 if lag == 0 else 1 + (i == j) for i, j, lag in links])
    pvalues, qvalues = np.array([gain.pvalue for gain in gains]), np.ones(len(links))
    for kind in np.unique(kinds):
        qvalues[kinds == kind] = false_discovery_rates(pvalues[kinds == kind])
    return qvalues.tolist()


def _require_size(series: SeriesTable, n_links: int, longest_lag: int, history: int) -> None:
    n_steps = len(series.groups)
    if n_steps < longest_lag + _LEAST_STEPS:
        raise InputError(
            f"A lag of {longest_lag:,} needs {longest_lag + _LEAST_STEPS:,} steps in all, and there are {n_steps:,}."
        )
    if n_links > _MOST_LINKS or n_steps * len(series.columns) * history > _MOST_VALUES:
        raise InputError(
            f"These lags make {n_links:,} links and {n_steps * len(series.columns) * history:,} values, and the limits "
            f"are {_MOST_LINKS:,} and {_MOST_VALUES:,}. Search fewer lags, or fewer series."
        )


def _notes(names: list[str], causes: dict[int, list[Term]], tested: list[Link]) -> Iterator[Note]:
    for j, own in causes.items():
        if len(own) >= _MOST_CAUSES:
            cause = f"It has more causes than the {_MOST_CAUSES} that are allowed for, so its links may be indirect."
            yield warning("many-causes", cause).about(names[j])
    if short := [link for link in tested if link.n_samples < _LEAST_STEPS]:
        cause = f"Gaps leave under {_LEAST_STEPS} steps for {len(short):,} links, which were not tested."
        yield warning("unmeasured", cause, "Fill the gaps, or leave out the series that have most.")


@dataclass(frozen=True)
class _Search:
    series: SeriesTable
    terms: list[Term]
    candidates: Candidates
    curves: Callable[[Term], Curves]
    design: UsedRows
    lags: list[int]

    @classmethod
    def of(cls, series: SeriesTable, lags: list[int], history: int, shown: list[int], seed: int) -> "_Search":
        clocks, every = series.clocks(), range(len(series.columns))
        terms = [(j, lag) for lag in range(history + 1) for j in every if lag or j not in shown]
        terms += [(j, _LEVEL) for j in every if series.groups[-1] and not series.columns[j].is_nominal]
        terms += [(_CLOCK, i) for i in range(len(clocks))]

        def column(term: Term) -> Column:
            j, lag = term
            return clocks[lag] if j == _CLOCK else series.level(j) if lag == _LEVEL else series.lagged(j, lag)

        @lru_cache(maxsize=max(64, 10_000_000 // len(series.groups)))
        def curves(term: Term) -> Curves:
            return Curves.of(column(term), keeps_gaps=False)

        coded = [encode(column(term), SCREEN_BINS) for term in terms]
        candidates = Candidates(coded, lambda place: curves(terms[place]), keeps_gaps=False)
        design = UsedRows(np.random.default_rng(seed).permutation(len(series.groups)), drops_gaps=True)
        return cls(series, terms, candidates, curves, design, lags)

    def causes(self, j: int) -> list[Term]:
        eligible = np.flatnonzero([i in (j, _CLOCK) or lag <= self.lags[-1] for i, lag in self.terms])
        levels = Thresholds(min(_CAUSE_LEVEL, 1 / len(eligible)), 0.1 / len(eligible) ** 2)
        search = Stepwise(self.candidates, eligible, [self.curves((j, 0))], self.design, levels, least_share=0)
        return [self.terms[place] for place in search.search([], _MOST_CAUSES)]

    def test(self, j: int, sources: list[Term], causes: dict[int, list[Term]]) -> list[tuple[Gain, int]]:
        """Each source's gain for series j, and how many steps have all that it needs."""

        def regression(given: Iterable[Term]) -> Regression:
            return Regression(self.curves((j, 0)), list(map(self.curves, given)), self.design)

        whole, outcomes = regression(causes[j]), []
        for source in sources:
            i, lag = source
            fit = regression(term for term in causes[j] if term != source) if source in causes[j] else whole
            shifted = [(k, own if k == _CLOCK or own == _LEVEL else own + lag) for k, own in causes[i]]
            curves = self.curves(source)
            count = int(np.count_nonzero(~curves.gaps[fit.rows]))
            wider = fit.besides([self.curves(term) for term in shifted if term not in causes[j]])
            # Nothing would be left to test of a likely cause that its own causes decide.
            fit = fit if source in causes[j] and count and wider.decides(curves) else wider
            outcomes.append((fit.gain(curves) if count >= _LEAST_STEPS else Gain(), count))
        return outcomes

    def beyond_partners(self, source: Term, j: int, partners: list[int], causes: dict[int, list[Term]]) -> Gain | None:
        """The gain that is left, if the source reaches j only through a series that goes with it within the step.

        The reverse must not hold too, or two near copies would each explain the other's links away.
        """

        def gain(target: int, other: int) -> Gain:
            return self.test(target, [source], causes | {target: [*causes[target], (other, 0)]})[0][0]

        for k in partners[:_MOST_CAUSES]:
            if (left := gain(j, k)).pvalue > _CAUSE_LEVEL > 10 * gain(k, j).pvalue:
                return left
        return None
