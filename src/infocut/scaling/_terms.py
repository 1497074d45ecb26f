"""The fit that papers quote: I = a * boundary + b * ln(length) + c."""

import math
from dataclasses import dataclass, replace

import numpy as np

from infocut.data import Floats, Ints
from infocut.runtime import Record
from infocut.scaling._points import Points

TERMS = ("boundary", "logarithm", "constant")
# In standard errors.
CLEAR_EVIDENCE = 3.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Term(Record):
    """One coefficient of a `TermFit`.

    Attributes
    ----------
    name : {"boundary", "logarithm", "constant"}
    value, stderr : float
        In nats. The error allows for the correlation between cuts, for the band, and for how far the value moves when
        only some of the cuts are fitted. If the term's law cannot be told from a rival, it allows for that too.
    evidence : float
        The value's distance from 0 in standard errors.
    """

    name: str
    value: float
    stderr: float
    evidence: float

    @property
    def is_clear(self) -> bool:
        """Whether the evidence is 3 or more."""
        return self.evidence >= CLEAR_EVIDENCE

    def _at_most(self, evidence: float) -> "Term":
        """With an error that leaves it no more evidence. For none, the value is one error from 0."""
        stderr = max(self.stderr, abs(self.value) / max(evidence, 1))
        return replace(self, stderr=stderr, evidence=abs(self.value) / stderr)


@dataclass(frozen=True, eq=False, kw_only=True)
class TermFit(Record):
    """I = a * boundary + b * ln(length) + c. ``fit["boundary"]`` is a `Term`.

    The logarithm is kept only if it is clear, and the other terms are otherwise fitted without it. Cuts whose boundary
    does not change cannot tell a from c: on a line there is then no a, and elsewhere no c.

    Attributes
    ----------
    with_logarithm, without_logarithm : tuple of Term
    length : {"size", "chord"}
        Across n sites or rows, a chord is (n / pi) sin(pi size / n) on a ring, and twice that between open ends.
    sizes, fitted_nats : arrays
        The cuts that were fitted, and the fit of the kept terms.
    period : float or None
        That of a ripple in the curve, such as 2 for values that alternate. The terms are fitted without it.
    """

    with_logarithm: tuple[Term, ...]
    without_logarithm: tuple[Term, ...]
    length: str
    sizes: Ints
    fitted_nats: Floats
    period: float | None = None

    @property
    def has_logarithm(self) -> bool:
        return self["logarithm"].is_clear

    def terms(self, keeps_logarithm: bool | None = None) -> dict[str, Term]:
        """Every term by name. Unless the logarithm is kept, the others are fitted without it."""
        terms = {term.name: term for term in self.with_logarithm}
        is_kept = terms["logarithm"].is_clear if keeps_logarithm is None else keeps_logarithm
        return terms if is_kept else terms | {term.name: term for term in self.without_logarithm}

    def __getitem__(self, name: str) -> Term:
        return self.terms()[name]


def columns_of(points: Points) -> dict[str, Floats]:
    columns = {"boundary": points.boundary, "logarithm": np.log(points.length), "constant": np.ones(len(points.nats))}
    if len(np.unique(points.boundary)) == 1:
        del columns["boundary" if points.is_line else "constant"]
    return columns


def fit_terms(points: Points, columns: dict[str, Floats]) -> dict[str, Term]:
    """By weighted least squares, with the sandwich error.

    A curve on its way to a plateau rises at first. So a logarithm must also show in the longer cuts alone, and be about
    as steep in the shorter ones.
    """
    ranks = np.unique(points.length, return_inverse=True)[1]
    n_lengths = ranks.max() + 1
    n_part = max(len(columns) + 1, math.ceil(n_lengths / 2))
    windows = ranks >= 0, ranks >= n_lengths - n_part - 1, ranks < n_part
    whole, longer, shorter = (points.influence(*columns.values(), among=own) for own in windows)

    def error(influence: Floats) -> Floats:
        return np.sqrt(np.maximum(np.diag(influence @ points.covariance @ influence.T), 1e-24))

    def drift(change: Floats) -> Floats:
        """How far two windows' values differ, beyond their noise."""
        return np.sqrt(np.maximum((change @ points.nats) ** 2 - error(change) ** 2, 0))

    values = whole @ points.nats
    errors = np.hypot(error(whole), drift(longer - whole))
    in_longer = np.sign(values) * (longer @ points.nats) / error(longer)
    steadiness = np.abs(values) / np.hypot(error(whole), drift(longer - shorter))
    terms = {}
    for i, name in enumerate(columns):
        term = Term(
            name=name, value=float(values[i]), stderr=float(errors[i]), evidence=float(abs(values[i]) / errors[i])
        )
        evidence = float(min(in_longer[i], steadiness[i]))
        terms[name] = term._at_most(evidence) if name == "logarithm" and evidence < CLEAR_EVIDENCE else term
    return terms


def sum_of(terms: dict[str, Term], columns: dict[str, Floats]) -> Floats:
    return np.sum([term.value * columns[name] for name, term in terms.items()], axis=0)
