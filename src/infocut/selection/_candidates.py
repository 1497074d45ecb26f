"""Many columns at once: quick screens that say which of them deserve a test against a regression."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import scipy

from infocut.data import Array, Floats, Ints
from infocut.selection._bins import Coded
from infocut.selection._curves import Curves, gram_schmidt, level_curves
from infocut.selection._regression import Regression, best_pairs

SCREEN_BINS = 48
MOST_PAIRED_COLUMNS = 4000
_VALUES_PER_BLOCK, _MOST_SCREENED_CURVES = 2**22, 4000
_MOST_PAIR_WORK, _LEAST_PAIRED_ROWS = 3e10, 3000
_MOST_JOINT_COLUMNS, _MOST_PROPOSED = 500, 10


class Candidates:
    """Columns as codes in `SCREEN_BINS` bins. Only those that are tested are read again, by `curves`."""

    def __init__(self, coded: Sequence[Coded], curves: Callable[[int], Curves], *, keeps_gaps: bool) -> None:
        self.curves = curves
        self._codes = [each.codes for each in coded]
        self._levels = []
        width = max(5, _MOST_SCREENED_CURVES // len(coded))
        for each in coded:
            counts = np.bincount(each.codes, minlength=each.n_levels + 1)
            is_fine = each.n_levels >= SCREEN_BINS and not each.is_nominal
            levels = level_curves(counts, each.is_nominal, keeps_gaps)
            self._levels.append(levels.T[: None if each.is_nominal else 6 if is_fine else width])
        self._is_nominal = np.array([each.is_nominal for each in coded])
        self.is_usable = np.array([levels.size > 0 for levels in self._levels])

    def _block(self, chosen: Ints, rows: Ints, widths: Ints | None = None) -> tuple[Array, Ints]:
        """Some columns' binned curves side by side, and the place in `chosen` of each one's owner."""
        most = [None] * len(chosen) if widths is None else widths
        # Curves are gathered as rows, which join many times faster than columns.
        parts = [self._levels[j][:own].take(self._codes[j][rows], 1) for j, own in zip(chosen, most, strict=True)]
        return np.vstack(parts).T, np.repeat(np.arange(len(parts)), list(map(len, parts)))

    def promise(self, fit: Regression, left: Ints) -> Floats:
        """For each column, roughly the squared normal deviate of its test, as if the noise were even."""
        if not fit.residuals.size:
            return np.zeros(len(left))
        modified = [fit.leading * curve[:, None] for each in fit.modifiers for curve in each.T]
        residuals, directions = np.hstack([fit.residuals, *modified]), fit.directions.astype(np.float32)
        residuals = (residuals - fit.directions @ (fit.directions.T @ residuals)).astype(np.float32)
        residuals /= np.linalg.norm(residuals, axis=0) + 1e-30
        n_blocks = min(math.ceil(6 * len(left) * len(fit.rows) / _VALUES_PER_BLOCK), len(left))
        return np.hstack(
            [
                _promise(*self._block(part, fit.rows), residuals, fit.residuals.shape[1], directions)
                for part in np.array_split(left, n_blocks)
            ]
        )

    def pairs(self, fit: Regression, left: Ints) -> list[list[int]]:
        """The few pairs whose product says most of the residuals. Neither need say anything alone."""
        if not fit.residuals.size:
            return []
        left = left[:MOST_PAIRED_COLUMNS]
        widths = np.where(self._is_nominal[left], 4, 2) if len(left) <= MOST_PAIRED_COLUMNS / 2 else 0 * left + 1
        n_rows = max(_LEAST_PAIRED_ROWS, int(_MOST_PAIR_WORK / widths.sum() ** 2 / fit.leading.shape[1]))
        curves, owners = self._block(left, fit.rows[:n_rows], widths)
        return [[int(left[i]), int(left[j])] for i, j, _ in best_pairs(curves, owners, fit.leading[:n_rows], 3)]

    def jointly_linear(self, fit: Regression, left: Ints, level: float) -> list[int]:
        """Those that one linear fit on all of them needs, the clearest last.

        Causes of which many proxies have been chosen show only so, since each alone adds next to nothing.
        """
        n_free = len(fit.rows) - fit.directions.shape[1]
        left = left[: min(_MOST_JOINT_COLUMNS, n_free // 3, 20_000_000 // max(len(fit.rows), 1))]
        if len(left) < 2 or not fit.residuals.size:
            return []
        lines = np.column_stack(list(self._lines(left, fit.rows)))
        rest = lines - fit.directions @ (fit.directions.T @ lines)
        # The small ridge shares an effect among copies, so that none of them stands out.
        mixing = gram_schmidt(rest, np.full(len(left), 100.0 * len(rest)))[0]
        explained = mixing.T @ (rest.T @ fit.leading)
        noise = np.maximum(1 - np.sum(explained**2, axis=0), 1e-9) / (n_free - len(left))
        scores = np.max((mixing @ explained) ** 2 / noise, axis=1) / np.sum(mixing**2, axis=1)
        best = np.argsort(scores)[-_MOST_PROPOSED:]
        return left[best[scores[best] > scipy.special.chdtri(1, level)]].tolist()

    def _lines(self, chosen: Ints, rows: Ints) -> Iterator[Floats]:
        for curves in map(self.curves, chosen):
            yield np.hstack([curves.line, curves.values[:, :1], curves.gaps[:, None]])[rows, 0].astype(np.float64)


def _promise(curves: Array, owners: Ints, residuals: Array, n_plain: int, directions: Array) -> Floats:
    """The most that the line, all curves, or a product stands out. Only the line's variance allows for the fit."""
    firsts = np.searchsorted(owners, np.arange(owners[-1] + 1))
    lengths = np.einsum("ij,ij->j", curves, curves) + 1e-30
    scores = len(curves) * (curves.T @ residuals).astype(np.float64) ** 2 / lengths[:, None]
    left = 1 - np.sum((directions.T @ curves[:, firsts]) ** 2, axis=0) / lengths[firsts]
    scores[firsts, :n_plain] /= np.maximum(left, 0.01)[:, None]
    whole = np.add.reduceat(scores[:, :n_plain].sum(axis=1), firsts)
    families = [
        scores[firsts, 0],
        _as_one_degree(scores[firsts, :n_plain].sum(axis=1), n_plain) - 4,
        _as_one_degree(whole, n_plain * np.bincount(owners)) - 4,
        np.maximum.reduceat(scores[:, n_plain:].max(axis=1, initial=0), firsts) - 4 - 2 * math.log(scores.shape[1] * 4),
    ]
    return np.max(families, axis=0)


def _as_one_degree(chi_squares: Floats, freedom: int | Ints) -> Floats:
    """The square that is about as rare, from the chi-square's Chernoff bound."""
    ratios = np.maximum(chi_squares / freedom, 1)
    return freedom * (ratios - 1 - np.log(ratios))
