"""The one query, ln p(region | given), under a model of either protocol."""

import copy
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from infocut.data import Array, Bools, Floats, Ints, as_numeric
from infocut.fitting._question import Question
from infocut.fitting._split import Split
from infocut.models import Abilities
from infocut.numerics.linalg import prefix_sums
from infocut.numerics.nesting import group_nested
from infocut.runtime import InputError, Seed, child_seed


class Logs(NamedTuple):
    # Shape (regions, rows).
    regions: Floats
    # Shape (orders, rows, features), from a model that adds up its features.
    features: Array | None = None


Query = Callable[[Array], Logs]


@dataclass(frozen=True)
class Queried:
    """A model as it was handed over, `blank`, and its fitted copy."""

    # The estimator that reads this kind of model, and the most rows of each kind on which it does.
    method: ClassVar[str]
    most_scored: ClassVar[int]
    blank: Any
    model: Any = None

    @property
    def abilities(self) -> Abilities:
        return Abilities.of(self.model)

    def query(self, regions: Bools, givens: Bools) -> Query:
        """The function from rows to ln p(region | given), for each pair of masks."""
        raise NotImplementedError

    def score_samples(self, rows: Array) -> Floats:
        whole = np.ones((1, rows[0].size), bool)
        return self.query(whole, ~whole)(rows).regions[0]

    def sample(self, n_samples: int, rng: Seed) -> Array:
        return self.model.sample(n_samples, rng=rng)

    def _fitted_copy(self, split: Split, *arguments: Any) -> Any:
        model = copy.deepcopy(self.blank)
        can = Abilities.of(model)
        training = split.training(is_copied=not can.moves_samples)
        if can.moves_samples:
            model.symmetries = split.samples._symmetries
        if can.streams:
            model.fit(training, *arguments, rng=split.seed, held_out=split.held_out())
        else:
            model.fit(training.to_array(), *arguments, rng=split.seed)
        return model

    def _checked(self, logs: Any, method: str, shape: tuple[int, ...]) -> Array:
        """The model may be a user's."""
        call = f"{type(self.model).__name__}.{method}"
        logs = as_numeric(logs, method)
        if logs.shape != shape:
            raise InputError(f"{call} must return an array of shape {shape} here, and returned {logs.shape}.")
        if not np.isfinite(logs).all():
            raise InputError(f"{call} is not finite. Smooth the model, so that no sample is impossible.")
        return logs


class ByMarginals(Queried):
    """A `MarginalModel` answers at once: ln p(region | given) = ln p(region, given) - ln p(given)."""

    method = "marginals"
    most_scored = 2**16

    def fit(self, split: Split, question: Question) -> Self:
        return replace(self, model=self._fitted_copy(split))

    def groups(self, question: Question) -> list[Ints]:
        return [np.arange(len(question.inner))]

    def ready_for(self, question: Question, split: Split, share: float) -> Self:
        return self

    def query(self, regions: Bools, givens: Bools) -> Query:
        # The empty mask comes first. Its log is 0, and no model is asked for it.
        numbers = {bytes(regions.shape[1]): 0}
        joints, conditions = (
            [numbers.setdefault(mask.tobytes(), len(numbers)) for mask in masks] for masks in (regions | givens, givens)
        )
        distinct = np.array([np.frombuffer(key, bool) for key in numbers][1:])

        def ask(rows: Array) -> Logs:
            logs = self._checked(self.model.log_marginals(rows, distinct), "log_marginals", (len(distinct), len(rows)))
            logs = np.vstack([np.zeros(len(rows)), logs])
            return Logs(logs[joints] - logs[conditions])

        return ask


@dataclass(frozen=True)
class ByOrders(Queried):
    """An `AutoregressiveModel` adds up a region's features, in an order that has just the given ones before them.

    The orders (C, A, B) and (C, B, A) serve every A of a nested group.
    """

    method = "chain"
    most_scored = 2**18
    orders: Any = None

    def fit(self, split: Split, question: Question) -> Self:
        """In the orders of the question's first group."""
        orders = _orders_for(question[self.groups(question)[0]], np.arange(len(question.given)))
        return replace(self, model=self._fitted_copy(split, orders), orders=orders)

    def groups(self, question: Question) -> list[Ints]:
        """The members of the question that two orders can answer together."""
        return [nest.members for nest in group_nested(question.inner)]

    def ready_for(self, question: Question, split: Split, share: float) -> Self:
        """Itself, or a copy that has learnt one group's orders: in a `share` of its first fit's work, if it can."""
        if len(self._spans(*question.terms())) == 4 * len(question.inner):
            return self
        if not self.abilities.learns_new_orders:
            return self.fit(split, question)
        # Within a region, features keep the order that was learnt, and so most keep their predecessors.
        orders = _orders_for(question, self.orders[0])
        seed = child_seed(split.seed, zlib.crc32(orders.tobytes()))
        model = self.model.in_new_orders(split.training(is_copied=False), orders, share=share, rng=seed)
        return replace(self, model=model, orders=orders)

    def query(self, regions: Bools, givens: Bools) -> Query:
        which, starts, ends = np.transpose(self._spans(regions, givens))

        def ask(rows: Array) -> Logs:
            logs = self._checked(self.model.log_conditionals(rows), "log_conditionals", (2, len(rows), rows[0].size))
            sums = np.empty((len(which), len(rows)))
            for k in np.unique(which):
                totals = prefix_sums(logs[k].take(self.orders[k], axis=1)).T
                sums[which == k] = totals[ends[which == k]] - totals[starts[which == k]]
            return Logs(sums, logs)

        return ask

    def _spans(self, regions: Bools, givens: Bools) -> list[tuple[int, int, int]]:
        """The order, start and end of each region that an order serves."""
        spans = []
        for region, given in zip(regions, givens, strict=True):
            start = int(given.sum())
            end = start + int(region.sum())
            serving = (
                k for k, own in enumerate(self.orders) if given[own[:start]].all() and region[own[start:end]].all()
            )
            spans += [(k, start, end) for k in serving][:1]
        return spans


def _orders_for(question: Question, guide: Ints) -> Ints:
    """The given features, the asked ones from the innermost or the outermost, and the rest. Ties follow `guide`."""
    given, asked, rest = (
        guide[own[guide]] for own in (question.given, question.asked, ~question.asked & ~question.given)
    )
    if len(given):
        # A network predicts worse where its order closes in on known sites, which would pass for MI. So each side
        # leads away from the given ones, and does so alike in both orders, where its errors then cancel.
        ranks = np.argsort(guide)
        (inner,) = question.inner
        sides = asked[inner[asked]], asked[~inner[asked]]
        a, b = (own if ranks[own].mean() > ranks[given].mean() else own[::-1] for own in sides)
        return np.array([np.r_[given, a, b, rest], np.r_[given, b, a, rest]])
    asked = asked[np.argsort(-question.inner[:, asked].sum(axis=0), kind="stable")]
    return np.array([np.r_[asked, rest], np.r_[asked[::-1], rest[::-1]]])
