"""Counts and Histogram."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from infocut.data import Ints, Observations, Variable, dense_ranks, equal_count_bins, joint_codes
from infocut.estimators._base import MOST_SMOOTHED_DIMENSIONS, USE_AUTO, BuiltIn
from infocut.estimators._contract import Capabilities
from infocut.numerics.tables import SPARSE_SHARE, as_frequencies, fit_table
from infocut.runtime import Estimate, InputError, failure, remark, warning, whole_number


class _Tabulating(BuiltIn):
    capabilities: ClassVar[Capabilities] = Capabilities(weights=True, is_random=False)
    bias_correction: bool

    def _tabulate(self, observed: Observations, codes: list[Ints], remedy: str) -> Estimate:
        fit = fit_table(codes[0], codes[1], codes[2], as_frequencies(observed.weights, len(observed)))
        nats = fit.corrected if self.bias_correction else fit.plug_in
        notes = []
        n_alone = int((np.bincount(codes[2]) == 1).sum()) if observed.weights is None else 0
        if fit.is_sparse or n_alone > SPARSE_SHARE * len(observed):
            effect = "the corrected value may be far too low" if self.bias_correction else "the value is mostly chance"
            notes.append(failure("sparse-table", f"The table has too few samples for its cells, so {effect}.", remedy))
        elif not self.bias_correction and fit.plug_in - fit.corrected > fit.stderr:
            cause = f"Chance adds about {fit.plug_in - fit.corrected:.2g} nats."
            notes.append(warning("uncorrected", cause, "Set bias_correction=True.", "--estimator auto takes that out."))
        details = {"uncorrected_nats": fit.plug_in, "bias_nats": fit.plug_in - fit.corrected, "chance_nats": fit.chance}
        return replace(self._result(observed, nats, fit.stderr, *notes, **details), _bias=nats - fit.corrected)


@dataclass(frozen=True, kw_only=True)
class Counts(_Tabulating):
    """MI from a contingency table, with every distinct value as a label.

    I = sum of p(x, y) ln(p(x, y) / p(x) p(y)). The chance term is that of Vinh, Epps and Bailey (JMLR 11, 2010).

    Parameters
    ----------
    bias_correction : bool
        Take out the exact mean that shuffled labels would give. By default, the plain plug-in value.

    Examples
    --------
    >>> round(Counts().estimate(["u", "u", "v", "v"], [0, 0, 1, 1]).bits, 6)
    1.0
    """

    _name: ClassVar[str] = "counts"
    bias_correction: bool = False

    def _measure(self, observed: Observations, seed: int) -> Estimate:
        remedy = "Merge rare labels, or add samples." if observed.is_discrete else "For continuous values, use auto."
        return self._tabulate(observed, [variable.codes() for variable in observed.variables], remedy)


@dataclass(frozen=True, kw_only=True)
class Histogram(_Tabulating):
    """MI from counts in bins. Binning loses information, so it reads low on strong dependence.

    It is `Counts`' sum of p(x, y) ln(p(x, y) / p(x) p(y)), over bins (Cover and Thomas, section 8.5).

    Parameters
    ----------
    bins : int or "auto"
        Bins for each continuous column. "auto" leaves about 10 samples or more to a cell.
    binning : {"count", "width"}
        Bins of equal count or of equal width. Equal values always share a bin.
    bias_correction : bool
        As for `Counts`.
    """

    _name: ClassVar[str] = "histogram"
    bins: int | Literal["auto"] = "auto"
    binning: Literal["count", "width"] = "count"
    bias_correction: bool = True

    def __post_init__(self) -> None:
        if self.bins != "auto":
            whole_number(self.bins, "bins", minimum=2)
        if self.binning not in ("count", "width"):
            raise InputError(f"binning must be 'count' or 'width', not {self.binning!r}.")

    def _least_samples(self, observed: Observations) -> int:
        return 10

    def _measure(self, observed: Observations, seed: int) -> Estimate:
        n_bins = self.bins
        if n_bins == "auto":
            n_bins = int(np.clip((len(observed) / 10) ** (1 / max(observed.n_continuous, 2)), 2, 256))
        codes = [self._bin(variable, n_bins, observed) for variable in observed.variables]
        estimate = self._tabulate(observed, codes, "Use fewer bins or columns, or the auto estimator.")
        if observed.is_discrete:
            return estimate
        effect = "and leaves dependence through what is given" if (~observed.z.is_discrete).any() else "so it reads low"
        note = remark("binned", f"This is the MI of {n_bins} bins a column. Binning loses detail, {effect}.")
        if observed.n_continuous > MOST_SMOOTHED_DIMENSIONS:
            cause = f"{note} In {observed.n_continuous} dimensions it may hide most of the MI."
            note = failure("many-dimensions", cause, USE_AUTO)
        # The sampling error is far smaller than what binning can cost.
        return replace(estimate, stderr=None)._noting(note)

    def _bin(self, variable: Variable, n_bins: int, observed: Observations) -> Ints:
        columns = []
        for j in variable.informative_columns():
            ranks = variable.ranks[j]
            is_kept = variable.is_nominal[j] or (self.bins == "auto" and variable.is_discrete[j])
            if is_kept or variable.n_distinct[j] <= n_bins:
                columns.append(ranks)
                continue
            if self.binning == "width":
                values = variable.values[:, j].astype(np.float64)
                bins = np.searchsorted(np.linspace(values.min(), values.max(), n_bins + 1)[1:-1], values, "right")
            else:
                bins = equal_count_bins(ranks, n_bins, observed.weights)
            columns.append(dense_ranks(bins))
        return joint_codes(columns, len(observed))
