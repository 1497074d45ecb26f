"""What the built-in estimators share: reading their input, and the cases that need no method."""

from abc import ABC, abstractmethod
from collections.abc import Sized
from dataclasses import replace
from typing import Any, ClassVar

from infocut.data import Observations, observe, screen, shares_continuous_column
from infocut.estimators._contract import Capabilities
from infocut.runtime import CEILING_NOTE, Estimate, InputError, Note, Seed, as_seed, has_kind, remark

USE_AUTO = "Use the auto estimator."

# Past this, bins and kernels are so wide that they lose most of a strong dependence.
MOST_SMOOTHED_DIMENSIONS = 6


class BuiltIn(ABC):
    _name: ClassVar[str]
    capabilities: ClassVar[Capabilities] = Capabilities()

    def estimate(self, x: Any, y: Any, *, rng: Seed = 0) -> Estimate:
        """I(x; y), with samples on the first axis of each. `infocut.mutual_information` has more options."""
        return self._run(observe(x, y=y), as_seed(rng))

    def estimate_conditional(self, x: Any, y: Any, given: Any, *, rng: Seed = 0) -> Estimate:
        """I(x; y | given)."""
        return self._run(observe(x, y=y, given=given), as_seed(rng))

    @abstractmethod
    def _measure(self, observed: Observations, seed: int) -> Estimate:
        """The method itself, on enough samples of an x and a y that both vary."""

    def _review(self, estimate: Estimate, observed: Observations, seed: int) -> Estimate:
        """Checks that are worth their time once, but not for each resample of a test."""
        return estimate

    def _least_samples(self, observed: Observations) -> int:
        return 2

    def _require_runtime(self) -> None:  # noqa: B027
        """Raise now if a library or device that the method needs is not there."""

    def _run(self, observed: Observations, seed: int) -> Estimate:
        self._require_runtime()
        observed = screen(observed)
        if len(observed) < (least := self._least_samples(observed)):
            raise InputError(f"The {self._name} estimator needs at least {least:,} samples, not {len(observed):,}.")
        if observed.x.is_constant or observed.y.is_constant:
            estimate = self._result_for_constant(observed)
        else:
            estimate = self._review(self._measure(observed, seed), observed, seed)
            if not has_kind(estimate.notes, "ceiling") and shares_continuous_column(observed):
                estimate = estimate._noting(CEILING_NOTE)
        return replace(estimate, notes=(*observed.notes, *estimate.notes))

    def _result_for_constant(self, observed: Observations) -> Estimate:
        return self._result(observed, 0.0, 0.0)

    def _result(self, rows: Sized, nats: float, stderr: float | None, *notes: Note, **details: float) -> Estimate:
        values = {name: float(value) for name, value in details.items()}
        stderr = None if stderr is None else float(stderr)
        estimate = Estimate(nats=float(nats), stderr=stderr, n_samples=len(rows), estimator=self._name, details=values)
        return estimate._noting(*notes)


def by_chain_rule(estimator: BuiltIn, observed: Observations, seed: int) -> Estimate:
    """I(x; y | z) as I(x; y, z) - I(x; z), for a method that has no conditional form."""
    both, nothing = observed.y.joined(observed.z), observed.z.without_columns()
    whole = estimator._measure(replace(observed, y=both, z=nothing), seed)
    if observed.z.is_constant:
        return whole
    part = estimator._measure(replace(observed, y=observed.z, z=nothing), seed)
    cause = "This is the difference of two estimates, I(x; y, given) - I(x; given), so it is no bound."
    return replace(
        whole,
        nats=whole.nats - part.nats,
        stderr=None if whole.stderr is None or part.stderr is None else (whole.stderr**2 + part.stderr**2) ** 0.5,
        notes=(*whole.notes, *part.notes, remark("difference", cause)),
        reliable=whole.reliable and part.reliable,
        details={name: value - part.details[name] for name, value in whole.details.items()},
    )
