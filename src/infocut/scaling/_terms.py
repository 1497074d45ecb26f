"""The fit that papers quote: I = a * boundary + b * ln(length) + c."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from infocut.cuts import Cuts
from infocut.data import Bools, Floats, Ints, long_axes
from infocut.runtime import Estimate, Record
from infocut.scaling._geometry import SWEEPS, before_bending, chord, error_correlation, is_ring

TERMS = ("boundary", "logarithm", "constant")
# In standard errors.
_CLEAR_EVIDENCE = 3.0
# Of the variance that sampling does not explain, the share that each cut has to itself. The rest moves all together.
_OWN_SHARE = 0.1


@dataclass(frozen=True, eq=False, kw_only=True)
class Term(Record):
    """One coefficient of a `TermFit`.

    Attributes
    ----------
    name : {"boundary", "logarithm", "constant"}
    value, stderr : float
        In nats. The error allows for the correlation between cuts, for the band, and for how far the value moves when
        only the larger cuts are fitted.
    evidence : float
        Its distance from 0 in standard errors. A curve on its way to a plateau rises at first, so a logarithm must also
        show in the larger cuts alone, and be about as steep in the smaller ones. It gets the lesser evidence.
    """

    name: str
    value: float
    stderr: float
    evidence: float

    @property
    def is_clear(self) -> bool:
        """Whether the evidence is 3 or more."""
        return self.evidence >= _CLEAR_EVIDENCE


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
    """

    with_logarithm: tuple[Term, ...]
    without_logarithm: tuple[Term, ...]
    length: str
    sizes: Ints
    fitted_nats: Floats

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


def fit_terms(cuts: Cuts, estimates: Sequence[Estimate], nats: Floats, reliable: Bools) -> TermFit | None:
    """None where the cuts have no one length, the errors are unknown, or too few cuts are sound."""
    is_line = len(long_axes(cuts.shape)) == 1
    if any(each.stderr is None for each in estimates) or (cuts.kind == "prefixes" and not is_line):
        return None
    errors, lengths = np.array([each.stderr for each in estimates]), _chords(cuts)
    used = before_bending(cuts, nats, errors, reliable) if lengths is None else np.flatnonzero(reliable)
    kind, lengths = ("size", cuts.sizes.astype(float)) if lengths is None else ("chord", lengths.round(9))
    columns = {"boundary": cuts.boundaries[used], "logarithm": np.log(lengths[used]), "constant": np.ones(len(used))}
    if len(np.unique(columns["boundary"])) == 1:
        del columns["boundary" if is_line else "constant"]
    design = np.column_stack(list(columns.values()))
    if len(np.unique(lengths[used])) <= len(columns) or np.linalg.matrix_rank(design) < len(columns):
        return None
    windows = _Windows(nats[used], _covariance(cuts, [estimates[i] for i in used], used), lengths[used])
    full, fitted = windows.fit(columns)
    plain, plainly_fitted = windows.fit({name: own for name, own in columns.items() if name != "logarithm"})
    fitted = fitted if full[list(columns).index("logarithm")].is_clear else plainly_fitted
    sizes, fitted = (each[windows.is_fitted] for each in (cuts.sizes[used], fitted))
    return TermFit(with_logarithm=full, without_logarithm=plain, length=kind, sizes=sizes, fitted_nats=fitted)


def _chords(cuts: Cuts) -> Floats | None:
    if cuts.kind not in SWEEPS and not (is_ring(cuts) and cuts.kind == "squares"):
        return None
    axis = {"rows": 0, "columns": -1}.get(cuts.kind, int(np.argmax(cuts.shape)))
    return chord(cuts.sizes.astype(float), cuts.shape[axis]) * (1 if cuts.periodic and cuts.periodic[axis] else 2)


def _covariance(cuts: Cuts, estimates: Sequence[Estimate], used: Ints) -> Floats:
    errors = np.array([each.stderr for each in estimates])
    if len({len(each._batch_errors) for each in estimates}) > 1 or not estimates[0]._batch_errors:
        return error_correlation(np.array([cuts[i].mask.ravel() for i in used])) * np.outer(errors, errors)
    batches = np.array([each._batch_errors for each in estimates])
    rest = np.sqrt(np.maximum(errors**2 - np.square(batches).sum(axis=1), 0))
    return batches @ batches.T + (1 - _OWN_SHARE) * np.outer(rest, rest) + _OWN_SHARE * np.diag(rest**2)


class _Windows:
    """Weighted least squares over ranges of lengths, with the sandwich error. The covariance is too noisy to invert."""

    def __init__(self, nats: Floats, covariance: Floats, lengths: Floats) -> None:
        self._nats, self._covariance = nats, covariance
        self._ranks = np.unique(lengths, return_inverse=True)[1]
        self._weights = 1 / (np.sqrt(covariance.diagonal()) + 1e-3 * np.abs(nats).max() + 1e-12)
        # The smallest cut is all lattice detail, and is left out if it can be spared.
        self.is_fitted = self._ranks >= (self._ranks.max() > len(TERMS))

    def fit(self, columns: dict[str, Floats]) -> tuple[tuple[Term, ...], Floats]:
        design, n_lengths = np.column_stack(list(columns.values())), self._ranks.max() + 1
        n_part = max(len(columns) + 1, math.ceil(n_lengths / 2))
        windows = self.is_fitted, self.is_fitted & (self._ranks >= n_lengths - n_part - 1), self._ranks < n_part
        whole, larger, smaller = (
            np.linalg.pinv(design * (self._weights * own)[:, None]) * self._weights * own for own in windows
        )
        values, errors = whole @ self._nats, np.hypot(self._error(whole), self._drift(larger - whole))
        evidence = np.abs(values) / errors
        if "logarithm" in columns:
            i = list(columns).index("logarithm")
            in_larger = np.sign(values) * (larger @ self._nats) / self._error(larger)
            steadiness = np.abs(values) / np.hypot(errors, self._drift(smaller - whole))
            evidence[i] = max(0, min(in_larger[i], steadiness[i]))
        parts = zip(columns, values.tolist(), errors.tolist(), evidence.tolist(), strict=True)
        terms = tuple(Term(name=name, value=value, stderr=error, evidence=z) for name, value, error, z in parts)
        return terms, design @ values

    def _error(self, influence: Floats) -> Floats:
        return np.sqrt(np.maximum(np.diag(influence @ self._covariance @ influence.T), 1e-24))

    def _drift(self, influence: Floats) -> Floats:
        """How far two windows' values differ, beyond their noise."""
        return np.sqrt(np.maximum((influence @ self._nats) ** 2 - self._error(influence) ** 2, 0))
