"""What the built-in estimators share: reading their input, and the cases that need no method."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sized
from dataclasses import replace
from typing import Any, ClassVar

from infocut.core.errors import InputError
from infocut.core.estimate import Estimate
from infocut.core.observations import Observations, observe
from infocut.core.screening import screen, shares_continuous_column
from infocut.core.seeds import Seed, as_seed

CEILING_NOTE = (
    "The estimate is at its ceiling: x and y are so closely tied that it shows only the number of samples or the "
    "estimator's resolution. The true MI is higher, and may be infinite."
)

# Past this, bins and kernels are so wide that they lose most of a strong dependence.
MOST_SMOOTHED_DIMENSIONS = 6


class BuiltIn(ABC):
    _name: ClassVar[str]
    _takes_weights: ClassVar[bool] = False

    def estimate(self, x: Any, y: Any, *, rng: Seed = 0) -> Estimate:
        """I(x; y), with samples on the first axis of each. `infocut.mutual_information` has more options."""
        return self._run(observe({"x": x, "y": y}), as_seed(rng))

    def estimate_conditional(self, x: Any, y: Any, given: Any, *, rng: Seed = 0) -> Estimate:
        """I(x; y | given)."""
        return self._run(observe({"x": x, "y": y, "given": given}), as_seed(rng))

    @abstractmethod
    def _measure(self, found: Observations, seed: int) -> Estimate:
        """The method itself, on enough samples of an x and a y that both vary."""

    def _review(self, estimate: Estimate, found: Observations, seed: int) -> Estimate:
        """Checks that are worth their time once, but not for each resample of a test."""
        return estimate

    def _least_samples(self, found: Observations) -> int:
        return 2

    def _require_runtime(self) -> None:  # noqa: B027
        """Raise now if a library or device that the method needs is not there."""

    def _run(self, found: Observations, seed: int) -> Estimate:
        self._require_runtime()
        if found.weights is not None and not self._takes_weights:
            raise InputError(f"The {self._name} estimator takes no weights. Use counts or histogram.")
        found = screen(found)
        if len(found) < (least := self._least_samples(found)):
            raise InputError(
                f"The {self._name} estimator needs at least {least:,} samples here, and has {len(found):,}."
            )
        if found.x.is_constant or found.y.is_constant:
            estimate = self._result_for_constant(found)
        else:
            estimate = self._review(self._measure(found, seed), found, seed)
            if not any("ceiling" in note for note in estimate.notes) and shares_continuous_column(found):
                estimate = replace(estimate, reliable=False, notes=(*estimate.notes, CEILING_NOTE))
        return replace(estimate, notes=(*found.notes, *estimate.notes))

    def _result_for_constant(self, found: Observations) -> Estimate:
        return self._result(found, 0.0, 0.0)

    def _result(
        self,
        found: Sized,
        nats: float,
        stderr: float | None,
        *,
        notes: tuple[str, ...] = (),
        failures: tuple[str, ...] = (),
        details: Mapping[str, float] | None = None,
    ) -> Estimate:
        """`failures` are notes that also make the estimate unreliable."""
        return Estimate(
            nats=float(nats),
            stderr=None if stderr is None else float(stderr),
            n_samples=len(found),
            estimator=self._name,
            notes=(*notes, *failures),
            reliable=not failures,
            details={name: float(value) for name, value in (details or {}).items()},
        )


def by_chain_rule(estimator: BuiltIn, found: Observations, seed: int) -> Estimate:
    """I(x; y | z) as I(x; y, z) - I(x; z), for a method that has no conditional form."""
    both, nothing = found.y.joined(found.z), found.z.without_columns()
    whole = estimator._measure(replace(found, y=both, z=nothing), seed)
    if found.z.is_constant:
        return whole
    part = estimator._measure(replace(found, y=found.z, z=nothing), seed)
    note = "This is the difference of two estimates, I(x; y, given) - I(x; given), so it is no bound."
    return replace(
        whole,
        nats=whole.nats - part.nats,
        stderr=None if whole.stderr is None or part.stderr is None else (whole.stderr**2 + part.stderr**2) ** 0.5,
        notes=(*dict.fromkeys(whole.notes + part.notes), note),
        reliable=whole.reliable and part.reliable,
        details={name: value - part.details[name] for name, value in whole.details.items()},
    )
