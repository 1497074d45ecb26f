"""`infocut.independence_test`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from infocut.data import REPEATS_NOTE, Observations, observe, screen
from infocut.estimators import KSG, BuiltIn, Counts, Estimator, Gaussian, find_estimator
from infocut.measures import _shuffles
from infocut.measures._auto import Auto
from infocut.measures._information import run
from infocut.measures._moments import moment_test
from infocut.measures._residuals import unexplained
from infocut.runtime import (
    Estimate,
    InputError,
    Note,
    Result,
    Seed,
    as_seed,
    child_seed,
    has_kind,
    remark,
    warning,
    whole_number,
)
from infocut.runtime.parallel import parallel_map, require_job_count

_RESAMPLES_PER_TASK = 25
_MOST_NEIGHBOUR_DIMENSIONS = 12
_MOST_LOCAL_DIMENSIONS = 2
_BLOCKS_NOTE = remark("blocks", "Rows resemble their neighbours, so the test kept stretches of them together.")
_FINE_NOTE = warning(
    "test-disagrees",
    "The estimate is well above 0, and the test finds nothing. Either the dependence is finer than the test's curves, "
    "or the estimate has taken chance or an effect of what is given for it.",
    "For a test of fine detail, use estimator='ksg'.",
    "For a test of fine detail, use --estimator ksg.",
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IndependenceTest(Result):
    """The outcome of `infocut.independence_test`.

    Attributes
    ----------
    estimate : Estimate
        What `mutual_information` gives for the same arguments, short of fitting a density to two long vectors.
    pvalue : float
        The share of resamples, counting the data as one, whose statistic is at least the data's.
    statistic : str
        The estimator whose value was compared, or "moments" for products of residuals.
    method : str
    n_resamples : int
    notes : tuple of str
    settings : mapping
    """

    estimate: Estimate
    pvalue: float
    statistic: str
    method: str
    n_resamples: int
    notes: tuple[Note, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return self._with_notes(
            f"IndependenceTest(p = {self.pvalue:.3g}, {self.estimate.nats:.4g} nats, {self.statistic} statistic, "
            f"{self.method}, {self.n_resamples:,} resamples)"
        )


def independence_test(
    x: Any,
    y: Any,
    *,
    given: Any = None,
    n_resamples: int = 999,
    method: Literal["permutation", "shift", "block"] = "permutation",
    block_size: int | None = None,
    estimator: str | Estimator = "auto",
    discrete: Any = "auto",
    missing: Literal["drop", "raise", "keep"] = "drop",
    weights: Any = None,
    groups: Any = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> IndependenceTest:
    """Test whether x and y are independent, or independent once `given` is known.

    p = (1 + the resamples whose statistic is at least the data's) / (1 + n_resamples) (Phipson and Smyth, 2010).
    Where rows can be reordered exactly, they are. With a continuous condition, weights or groups, "auto" tests the
    products of what the condition leaves of x and y.

    Arguments not listed here are those of `mutual_information`.

    Parameters
    ----------
    n_resamples : int
        The least possible p-value is 1 / (n_resamples + 1).
    method : {"permutation", "shift", "block"}
        "permutation" needs rows, or groups, that are independent. For time series, "shift" rotates x, and "block"
        resamples stretches of it. Each works with `given`.
    block_size : int, optional
        For "block". By default, about ten times the series' memory.
    n_jobs : int, optional
        Processes, as in joblib. The result does not depend on it.

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 300))
    >>> independence_test(x, x**2 + noise).pvalue
    0.001
    """
    chosen, seed = find_estimator(estimator, auto=Auto()), as_seed(rng)
    n_resamples = whole_number(n_resamples, "n_resamples")
    require_job_count(n_jobs)
    observed = observe(x, y=y, given=given, discrete=discrete, missing=missing, weights=weights, groups=groups)
    _require_method(method, block_size, observed)
    estimate = run(chosen, observed, seed)
    pvalue, statistic, notes = _compare(observed, chosen, method, block_size, n_resamples, seed, n_jobs)
    if statistic == "moments" and pvalue > 0.05 and estimate.reliable and estimate.nats > 6 * (estimate.stderr or 1):
        notes = (*notes, _FINE_NOTE)
    kept_notes = (note for note in estimate.notes if method == "permutation" or note.kind != "serial")
    return IndependenceTest(
        estimate=estimate,
        pvalue=pvalue,
        statistic=statistic,
        method=method,
        n_resamples=n_resamples,
        notes=(*notes, *kept_notes),
    )


def permutation_pvalue(observed: Observations, n_tests: int, seed: int) -> float:
    """The default test, quietly and in this thread, with enough resamples for it alone to pass among `n_tests`."""
    pvalue, statistic, _ = _compare(observed, Auto(), "permutation", None, 199, seed, 1, description=None)
    if pvalue > 0.05:
        return pvalue
    n_resamples = int(
        np.clip(200 * n_tests, 2000, 50_000) if statistic == "moments" else np.clip(40 * n_tests, 200, 2000)
    )
    return _compare(observed, Auto(), "permutation", None, n_resamples - 1, seed, 1, description=None)[0]


def _compare(
    observed: Observations,
    chosen: Estimator,
    method: str,
    block_size: int | None,
    n_resamples: int,
    seed: int,
    n_jobs: int | None,
    description: str | None = "Resampling",
) -> tuple[float, str, tuple[Note, ...]]:
    """The p-value, the name of the statistic, and notes on the test."""
    remarks: tuple[Note, ...] = (REPEATS_NOTE,) if observed.has_repeats else ()
    observed = screen(observed.repeated())
    if isinstance(chosen, Auto) and not _can_reorder(observed, method):
        if method == "permutation" and has_kind(observed.notes, "serial"):
            method, remarks = "block", (*remarks, _BLOCKS_NOTE)
        ordered = observed.in_canonical_order(seed) if method == "permutation" else observed
        test = moment_test(ordered, n_resamples, seed, method=method, block_size=block_size)
        return float(test.pvalues[0]), "moments", (*test.notes, *remarks)
    if observed.weights is not None:
        raise InputError("A test with relative weights needs the auto estimator.")
    statistic, statistic_notes = _statistic_for(observed) if isinstance(chosen, Auto) else (chosen, ())
    if method == "permutation":
        observed = observed.in_canonical_order(seed)
    if not observed.z.is_discrete.all() or (observed.is_conditional and method != "permutation"):
        observed = unexplained(observed, np.arange(len(observed)), seed).observed
    shuffle, shuffle_notes = _choose_shuffle(observed, method, block_size, seed)

    actual = _evaluate(statistic, observed, child_seed(seed, 0))
    batches = [range(n_resamples)[i : i + _RESAMPLES_PER_TASK] for i in range(0, n_resamples, _RESAMPLES_PER_TASK)]
    resample = partial(_resample, statistic, observed, shuffle, seed)
    null = np.concatenate(parallel_map(resample, list(zip(batches)), n_jobs=n_jobs, description=description))
    # Equal tables can differ in the last bits, and must count as ties.
    n_as_large = int((null >= actual.nats - 1e-10).sum())
    return (n_as_large + 1) / (n_resamples + 1), actual.estimator, (*shuffle_notes, *statistic_notes, *remarks)


def _can_reorder(observed: Observations, method: str) -> bool:
    """Whether some reordering of x keeps all that the null hypothesis keeps, and leaves room to find an effect."""
    if observed.weights is not None or observed.groups is not None:
        return False
    if not observed.is_conditional:
        return True
    is_exact = method == "permutation" and observed.z.is_discrete.all()
    return bool(is_exact and observed.z.codes().max() < len(observed) / (2 if observed.is_discrete else 30))


def _require_method(method: str, block_size: int | None, observed: Observations) -> None:
    if method not in ("permutation", "shift", "block"):
        raise InputError(f"method must be 'permutation', 'shift' or 'block', not {method!r}.")
    if block_size is not None and (method != "block" or whole_number(block_size, "block_size") > len(observed) // 2):
        raise InputError(f"block_size needs method='block', and may be at most {len(observed) // 2}, half the samples.")
    if method != "permutation" and observed.groups is not None:
        raise InputError("With groups, the rows of each may depend on each other in any way. Use method='permutation'.")


def _statistic_for(observed: Observations) -> tuple[Estimator, tuple[Note, ...]]:
    """Chosen without looking at how x and y pair up, which would bias the test."""
    if observed.is_discrete:
        return Counts(), ()
    if observed.n_continuous > _MOST_NEIGHBOUR_DIMENSIONS:
        cause = "In this many dimensions the test compares rank correlations, and can miss other dependence."
        return Gaussian(copula=True), (warning("rank-correlations", cause),)
    # Many neighbours bias an estimate, but they make a test more powerful.
    return KSG(k=int(np.clip(len(observed) // 20, 3, 20)), ranks=True), ()


def _choose_shuffle(
    observed: Observations, method: str, block_size: int | None, seed: int
) -> tuple[_shuffles.Shuffle, tuple[Note, ...]]:
    notes = []
    if observed.groups is not None:
        if observed.is_conditional:
            raise InputError("A test with both groups and given needs the auto estimator.")
        return _shuffles.whole_groups(observed.groups), ()
    if observed.is_conditional and method != "permutation" and observed.x.is_discrete.any():
        raise InputError(f"With given and a discrete x, method={method!r} needs the auto estimator.")
    if method == "permutation":
        groups = _shuffles.similar_rows(observed.z, np.random.default_rng(child_seed(seed, 1)))
        if (n_given := int((~observed.z.is_discrete).sum())) > _MOST_LOCAL_DIMENSIONS:
            cause = f"Rows are seldom close in all {n_given} continuous columns given, so a strong confounder can leak "
            notes.append(
                warning("leaky-condition", cause + "through and make the p-value too small.", "Use the auto estimator.")
            )
        if np.mean(np.bincount(groups)[groups] == 1) > 0.5:
            cause = "Most rows have given values that no other row shares, so the test has little power."
            notes.append(warning("little-power", cause))
        return _shuffles.within_groups(groups), tuple(notes)
    memory = _shuffles.memory_length(observed)
    if len(observed) < 10 * memory:
        cause = "The series is short beside its memory, or has a trend, so the p-value is rough."
        notes.append(warning("short-series", cause, "Try differences."))
    if method == "shift":
        return _shuffles.circular_shifts(len(observed)), tuple(notes)
    if block_size is not None and block_size < 3 * memory:
        cause = f"The series remembers about {memory:.0f} rows, so blocks this short make the p-value too small."
        notes.append(warning("short-blocks", cause))
    return _shuffles.blocks(len(observed), block_size or _shuffles.default_block_size(observed)), tuple(notes)


def _evaluate(statistic: Estimator, observed: Observations, seed: int) -> Estimate:
    if isinstance(statistic, BuiltIn) and not (observed.x.is_constant or observed.y.is_constant):
        # Screening again would cost time, and could treat a reordering differently from the data.
        return statistic._measure(observed, seed)
    return run(statistic, observed, seed)


def _resample(
    statistic: Estimator, observed: Observations, shuffle: _shuffles.Shuffle, seed: int, indices: range
) -> list[float]:
    values = []
    for index in indices:
        order = shuffle(np.random.default_rng(child_seed(seed, 2, index)))
        values.append(_evaluate(statistic, replace(observed, x=observed.x.permuted(order)), child_seed(seed, 0)).nats)
    return values
