"""The paper's estimator: tell joint samples from mismatched ones (eqs. 25-30)."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from infocut.core.arrays import Array, as_pair
from infocut.core.errors import InputError
from infocut.core.estimate import Estimate
from infocut.core.seeds import Seed, as_seed, child_seed
from infocut.estimators._neural.runtime import find_device, repeatable_fit

if TYPE_CHECKING:
    import torch

    from infocut.estimators._neural.readout import Readout

_MIN_SAMPLES = 200
# Share of ln n from which the estimate has been seen to fall far behind the truth.
_SATURATION = 0.5


@dataclass(frozen=True, kw_only=True)
class Classifier:
    """MI from a network that tells joint samples from mismatched ones. It needs PyTorch.

    The network is trained by cross-entropy, stopped on a second set of samples and read out on a
    third. It sees non-linear dependence, but little beyond ln(n_samples) nats.

    Parameters
    ----------
    recipe : {"tuned", "paper"}
        "paper" is the authors' network and training; see `Classifier.paper`.
    readout : {"dv", "direct"}
        Which value is `nats`: the Donsker-Varadhan lower bound (eq. 30), or the mean log-odds
        (eq. 29). The result's `details` hold both, as ``dv_nats`` and ``direct_nats``.
    device : str
        A PyTorch device, such as "cpu" or "cuda:0".

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 10_000))
    >>> round(Classifier().estimate(x, 0.8 * x + 0.6 * noise, rng=0).nats, 1)
    0.5
    """

    recipe: Literal["tuned", "paper"] = "tuned"
    readout: Literal["dv", "direct"] = "dv"
    device: str = "cpu"

    def __post_init__(self) -> None:
        if self.recipe not in ("tuned", "paper"):
            raise InputError(f"recipe must be 'tuned' or 'paper', not {self.recipe!r}.")
        if self.readout not in ("dv", "direct"):
            raise InputError(f"readout must be 'dv' (eq. 30) or 'direct' (eq. 29), not {self.readout!r}.")

    @classmethod
    def paper(cls, *, readout: Literal["dv", "direct"] = "dv", device: str = "cpu") -> "Classifier":
        """The authors' recipe: ReLU layers [256, 256], RMSprop at 1e-3, batch 64, patience 20.

        They report eq. 30 for their fields, and eq. 29 (``readout="direct"``) for images.
        """
        return cls(recipe="paper", readout=readout, device=device)

    def estimate(self, x: Any, y: Any, *, rng: Seed = 0) -> Estimate:
        """MI between `x` and `y`, each with samples on its first axis."""
        device = self._require_runtime()
        x, y = as_pair(x, y)
        n_samples = len(x)
        if n_samples < _MIN_SAMPLES:
            raise InputError(f"The classifier needs at least {_MIN_SAMPLES} samples, and has {n_samples}.")
        if (x == x[0]).all() or (y == y[0]).all():
            details = {"direct_nats": 0.0, "dv_nats": 0.0}
            return Estimate(nats=0.0, stderr=0.0, n_samples=n_samples, estimator="classifier", details=details)
        with repeatable_fit():
            values = self._fit(x, y, device, as_seed(rng))
        if not math.isfinite(values.direct_nats + values.dv_nats):
            raise InputError("The classifier's scores overflowed. Scale the values to about 1.")
        is_dv = self.readout == "dv"
        warnings = _warnings(values, is_dv, n_samples)
        return Estimate(
            nats=values.dv_nats if is_dv else values.direct_nats,
            stderr=values.dv_stderr if is_dv else values.direct_stderr,
            n_samples=n_samples,
            estimator="classifier",
            notes=(
                "A classifier finds only the dependence that it can learn from these samples, so the true MI "
                "may be far higher. The standard error leaves that out.",
                *warnings,
            ),
            reliable=not warnings,
            details={"direct_nats": values.direct_nats, "dv_nats": values.dv_nats},
        )

    def _require_runtime(self) -> "torch.device":
        return find_device(self.device)

    def _fit(self, x: Array, y: Array, device: "torch.device", seed: int) -> "Readout":
        import torch

        from infocut.estimators._neural.readout import read_out, score_cap
        from infocut.estimators._neural.recipes import RECIPES
        from infocut.estimators._neural.training import train

        recipe = RECIPES[self.recipe]
        held_out = [round(share * len(x)) for share in (recipe.validation_share, recipe.test_share)]
        counts = [len(x) - sum(held_out), *held_out]
        order = np.random.default_rng(child_seed(seed, 0)).permutation(len(x))
        parts = recipe.prepare(x, y, order, counts[0])
        training, validation, test = zip(*(part.to(device).split(counts) for part in parts), strict=True)
        generator = torch.Generator().manual_seed(child_seed(seed, 1))
        plan = recipe.plan(training, generator)
        train(plan, training, validation, generator)
        cap = score_cap(plan.critic, validation, counts[2]) if recipe.caps_scores else math.inf
        return read_out(plan.critic, test, cap)


def _warnings(values: "Readout", is_dv: bool, n_samples: int) -> list[str]:
    warnings = []
    if max(values.direct_nats, values.dv_nats) > _SATURATION * math.log(n_samples):
        warnings.append(
            f"The estimate is near the classifier's ceiling of about ln n = {math.log(n_samples):.1f} nats, "
            "where it stops following the true MI. Compare it with the Gaussian estimator."
        )
    if is_dv and values.dv_nats > math.log(values.n_mismatched):
        warnings.append(
            f"Eq. 30 is past {math.log(values.n_mismatched):.1f} nats, the log of the number of pairs scored, "
            "where it overshoots and is no longer a lower bound."
        )
    if is_dv and values.direct_nats - values.dv_nats > max(1.0, values.direct_nats / 4):
        warnings.append(
            "A few mismatched pairs with high scores pull eq. 30 well below eq. 29. "
            "Repeat the fit, or use the direct readout."
        )
    return warnings
