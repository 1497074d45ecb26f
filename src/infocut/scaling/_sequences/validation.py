"""Fitting and scoring the models on the same cuts, and reading one curve from the best at each length of context."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from infocut.data import Array, Bools, Corpus, Floats, Ints
from infocut.fitting import ModelFit
from infocut.models.sequences import (
    BinnedCounts,
    LinearPredictor,
    PretrainedModel,
    RecurrentModel,
    SequenceLearner,
    SmoothedCounts,
)
from infocut.runtime import child_seed, progress_bar
from infocut.scaling._sequences.averages import Control, mean_curve, widened
from infocut.scaling._sequences.blocks import N_FOLDS, Blocks, CutPlan
from infocut.scaling._sequences.choice import choose, context_edges
from infocut.scaling._sequences.scores import HalfScores, cost, spliced

COUNTS, LINEAR, RECURRENT = "counts", "linear", "recurrent"
# Each learner is also fitted with this share of the data and of the work, to see how much it is still learning.
PILOT_SHARE = 1 / 4
# Tuned on hidden Markov chains with seeds of their own and on licence texts, for the least error in the time taken.
# At effort 1, length L gets the first number times L to minus the second of cuts.
_CHEAP_CUTS, _COMPARED_CUTS, _OWN_CUTS, _PRETRAINED_CUTS = (2**22, 1.35), (2**18, 1.1), (2**19, 1.0), (1500, 0.6)
_LEAST_CUTS = 24
# The network gets its full work only if its pilot trails the cheap model's by less than so many nats a symbol, plus
# this share of what context gains, at some context of at least the third number.
_MARGIN_NATS, _MARGIN_SHARE, _FIRST_COMPARED = 0.01, 0.1, 4


@dataclass(frozen=True)
class ScoredModel:
    """One model's scores, and its pilot's. A model that was not fitted here is its own pilot."""

    name: str
    scores: HalfScores
    pilot: HalfScores
    effort: float = 1.0
    # The scores of counts that learn nothing from the window.
    plain: HalfScores | None = None


@dataclass(frozen=True)
class SequenceReading:
    """`nats`, `rises`, `from_repeats` and `entropies` have a row for the sample, and then one for each resample."""

    nats: Floats
    # How much more the models read than their pilots.
    rises: Floats
    # The part of the curve that comes from the counts' `Repeats`.
    from_repeats: Floats
    # The NLL of a symbol in each range of context between `edges`, and the name of the model that gave it.
    entropies: Floats
    # The entropies are of a series' normal scores, less that of one score alone.
    is_on_scores: bool
    edges: Ints
    believed: tuple[str, ...]
    models: tuple[ModelFit, ...]


class CrossValidation:
    """Every cut is scored by a model that has not seen its block. The cheap model is fitted once for each fold."""

    def __init__(self, blocks: Blocks, lengths: Ints, effort: float, device: str, seed: int) -> None:
        self._blocks, self._lengths, self._effort, self._device, self._seed = blocks, lengths, effort, device, seed
        self._longest, self._edges = int(lengths[-1]), context_edges(int(lengths[-1]))
        self._has_labels = blocks.corpus.n_labels > 0
        self._everywhere = np.ones(len(blocks.of_stretch), bool)
        self._cheap_means: Floats | None = None

    def read_fitted(self, *, with_network: bool, with_cheap: bool = True) -> SequenceReading:
        """The best of our own models. Without `with_cheap`, the network is believed at every length."""
        plan = self._plan(_COMPARED_CUTS, self._blocks.in_fold(0))
        entries = [self._cheap(plan)]
        if with_cheap and not self._has_labels:
            entries.append(self._held_out(COUNTS, BinnedCounts(), BinnedCounts(), plan))
        if with_network:
            entries.append(self._network(plan, entries if with_cheap else []))
        return self._read(entries, forced=None if with_cheap else len(entries) - 1)

    def read_pretrained(self, model: PretrainedModel) -> SequenceReading:
        plan = self._plan(_PRETRAINED_CUTS, self._everywhere)
        scores = self._scored(f"Scoring with {model.name}", model, self._blocks.corpus.symbols, plan)
        model.release()
        return self._read([self._cheap(plan), ScoredModel(model.name, scores, scores)])

    def read_own(self, model: Any, name: str, originals: Array, *, is_fitted: bool) -> SequenceReading:
        """A user's model reads the values as they were given, and is believed at every length."""
        plan = self._plan(_OWN_CUTS, self._blocks.in_fold(0) if is_fitted else self._everywhere)
        if is_fitted:
            entry = self._held_out(name, model, copy.copy(model), plan, originals)
        else:
            scores = self._scored("Scoring", model, originals, plan)
            entry = ScoredModel(name, scores, scores)
        return self._read([self._cheap(plan), entry], forced=1, is_comparable=self._has_labels)

    def _plan(self, budget: tuple[float, float], is_open: Bools) -> CutPlan:
        wanted = np.maximum(self._effort * budget[0] * self._lengths ** -float(budget[1]), _LEAST_CUTS)
        return CutPlan.spread(self._blocks, is_open, self._lengths, wanted, np.random.default_rng(self._seed).random())

    def _fitted(self, learner: SequenceLearner, fold: int, share: float, symbols: Array | None = None) -> Any:
        corpus, is_held_out = self._blocks.corpus, self._blocks.in_fold(fold)
        corpus = corpus if symbols is None else replace(corpus, symbols=symbols)
        training = _part_of(corpus.take(~is_held_out), share)
        return learner.fit(training, corpus.take(is_held_out), self._longest, rng=child_seed(self._seed, 1))

    def _scored(self, description: str, model: Any, symbols: Array, plan: CutPlan) -> HalfScores:
        scores = HalfScores.empty(plan)
        with progress_bar(description, cost(plan)) as advance:
            scores.fill(model, symbols, np.ones(len(plan.places), bool), advance)
        return scores

    def _held_out(
        self, name: str, learner: Any, pilot: Any, plan: CutPlan, symbols: Array | None = None
    ) -> ScoredModel:
        read = self._blocks.corpus.symbols if symbols is None else symbols
        fits = (self._fitted(each, 0, share, symbols) for each, share in ((learner, 1), (pilot, PILOT_SHARE)))
        scores, pilot_scores = (self._scored("Scoring", each, read, plan) for each in fits)
        return ScoredModel(name, scores, pilot_scores)

    def _network(self, plan: CutPlan, rivals: list[ScoredModel]) -> ScoredModel:
        def scored(share: float) -> HalfScores:
            model = self._fitted(RecurrentModel(effort=self._effort * share, device=self._device), 0, share)
            return self._scored("Scoring", model, self._blocks.corpus.symbols, plan)

        pilot = scored(PILOT_SHARE)
        if rivals:
            best, own = np.min([self._nll(each.pilot) for each in rivals], axis=0), self._nll(pilot)
            if (own - best > _MARGIN_NATS + _MARGIN_SHARE * (best[0] - best))[
                min(_FIRST_COMPARED, len(own) - 1) :
            ].all():
                return ScoredModel(RECURRENT, pilot, pilot, self._effort * PILOT_SHARE)
        return ScoredModel(RECURRENT, scored(1), pilot, self._effort)

    def _nll(self, scores: HalfScores) -> Floats:
        """In each range of context."""
        sums, counts = scores.by_context(self._edges, len(self._blocks))
        return -sums.sum(axis=1) / counts.sum(axis=1)

    @cached_property
    def _cheap_learners(self) -> tuple[Any, Any]:
        """The cheap model and its pilot. They keep the settings of their first fit."""
        kind = SmoothedCounts if self._has_labels else LinearPredictor
        return kind(), kind()

    def _cheap(self, plan: CutPlan) -> ScoredModel:
        """On first use it is also scored at many more cuts, for `_cheap_means`."""
        wide = [] if self._cheap_means is not None else [HalfScores.empty(self._plan(_CHEAP_CUTS, self._everywhere))]
        name, plain = (COUNTS, HalfScores.empty(plan)) if self._has_labels else (LINEAR, None)
        entry = ScoredModel(name, HalfScores.empty(plan), HalfScores.empty(plan), plain=plain)
        jobs = zip(self._cheap_learners, (1, PILOT_SHARE), ([entry.scores, *wide], [entry.pilot]), strict=True)
        with progress_bar(
            "Counting", (2 + self._has_labels) * cost(plan) + sum(cost(each.plan) for each in wide)
        ) as advance:
            for learner, share, sheets in jobs:
                for fold in range(N_FOLDS):
                    wanted = [self._blocks.folds[each.plan.owners] == fold for each in sheets]
                    if any(each.any() for each in wanted):
                        self._fitted(learner, fold, share)
                        for each, is_wanted in zip(sheets, wanted, strict=True):
                            each.fill(learner, self._blocks.corpus.symbols, is_wanted, advance)
                        if plain is not None and share == 1:
                            plain.fill(learner.without_repeats(), self._blocks.corpus.symbols, wanted[0], advance)
        for each in wide:
            self._cheap_means = mean_curve(self._blocks, each.plan, each.pointwise())
            self._cheap_sums = each.by_context(self._edges, len(self._blocks))
        return entry

    def _read(
        self, entries: list[ScoredModel], forced: int | None = None, *, is_comparable: bool = True
    ) -> SequenceReading:
        """The first entry is the cheap model's."""
        assert self._cheap_means is not None
        blocks, plan, cheap = self._blocks, entries[0].scores.plan, entries[0].scores.pointwise()
        tallies = [each.scores.by_context(self._edges, len(blocks)) for each in entries]
        sums, counts = np.array([each[0] for each in tallies]), tallies[0][1]
        choices = choose(sums) if forced is None else np.full(len(counts), forced)
        by_context = np.repeat(choices, np.diff(self._edges))
        best = spliced([each.scores for each in entries], by_context).pointwise()
        control, n_scored = Control(cheap, self._cheap_means), len(np.unique(plan.owners_at(-1)))

        def lead_over(others: list[HalfScores]) -> Floats:
            terms = [one - other for one, other in zip(best, spliced(others, by_context).pointwise(), strict=True)]
            return widened(mean_curve(blocks, plan, terms), n_scored)

        # Each model is measured against the cheap one, whose own NLL is known from the whole sequence.
        def mean_nll(totals: Floats, numbers: Floats) -> Floats:
            return -(blocks.weights @ totals.T) / (blocks.weights @ numbers.T)

        chosen = sums[choices, np.arange(len(choices))]
        entropies = mean_nll(*self._cheap_sums) + mean_nll(chosen - sums[0], counts)
        fits = [
            ModelFit(
                name=each.name,
                held_out_nll=float(-(own.sum(axis=1) / counts.sum(axis=1)) @ np.diff(self._edges)),
                nats=mean_curve(blocks, plan, each.scores.pointwise(), control)[0],
                effort=each.effort,
            )
            for each, own in zip(entries, sums, strict=True)
        ]
        return SequenceReading(
            nats=widened(mean_curve(blocks, plan, best, control), n_scored if choices.any() else len(blocks)),
            rises=lead_over([each.pilot for each in entries]),
            from_repeats=lead_over([each.plain or each.scores for each in entries]),
            entropies=widened(entropies if is_comparable else mean_nll(chosen, counts), n_scored),
            is_on_scores=is_comparable and not self._has_labels,
            edges=self._edges,
            believed=tuple(entries[index].name for index in choices),
            models=tuple(sorted(fits if is_comparable else fits[1:], key=lambda each: each.held_out_nll)),
        )


def _part_of(corpus: Corpus, share: float) -> Corpus:
    return corpus.take(np.arange(len(corpus.starts)) % round(1 / share) == 0)
