"""The paper's estimator: tell joint samples from mismatched ones (eqs. 25-30)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal

from infocut.estimators._contract import Capabilities
from infocut.estimators._neural.base import Learning
from infocut.estimators._neural.foreign import fit_and_read_out
from infocut.estimators._neural.readout import LEARNING_NOTE
from infocut.estimators._neural.sources import InMemory, Source
from infocut.runtime import Estimate, InputError, find_device, repeatable_fit


@dataclass(frozen=True)
class Classifier(Learning):
    """MI from a model that tells joint samples from mismatched ones. The built-in network needs PyTorch.

    Its log-odds T estimate ln p(x, y) / p(x) p(y), and I >= mean_joint T - ln mean_mismatched exp(T) (eq. 30).
    The network is trained by cross-entropy, stopped on a second set of samples and read out on a
    third. It sees non-linear dependence, but little beyond ln(n_samples) nats.

    Parameters
    ----------
    model : scikit-learn classifier, optional
        Any classifier with `predict_proba`, such as a random forest, in place of the network. It is cloned.
    recipe : {"tuned", "paper"}
        "paper" is the authors' network and training; see `Classifier.paper`.
    readout : {"dv", "direct"}
        Which value is `nats`: the Donsker-Varadhan lower bound (eq. 30), or the mean log-odds
        (eq. 29). The result's `details` hold both, as ``dv_nats`` and ``direct_nats``.
    device : str
        A PyTorch device, such as "cpu" or "cuda:0".

    Examples
    --------
    >>> import numpy as np
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 10_000))
    >>> round(Classifier().estimate(x, 0.8 * x + 0.6 * noise, rng=0).nats, 1)
    0.5
    """

    _name: ClassVar[str] = "classifier"
    model: Any = None
    _: KW_ONLY
    recipe: Literal["tuned", "paper"] = "tuned"
    readout: Literal["dv", "direct"] = "dv"
    device: str = "cpu"

    def __post_init__(self) -> None:
        if self.model is not None and (isinstance(self.model, type) or not hasattr(self.model, "predict_proba")):
            raise InputError(f"model must be a classifier with predict_proba, not {self.model!r}.")
        if self.model is not None and (self.recipe, self.device) != ("tuned", "cpu"):
            raise InputError("recipe and device are for the built-in network. Leave them out when you pass a model.")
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

    @property
    def capabilities(self) -> Capabilities:  # type: ignore[override]
        return Capabilities(streams=self.model is None, is_learned_bound=True)

    def _require_runtime(self) -> None:
        if self.model is None:
            super()._require_runtime()

    def _learn(self, source: Source, seed: int) -> Estimate:
        if self.model is not None and isinstance(source, InMemory):
            values = fit_and_read_out(self.model, source.x, source.y, seed)
        else:
            from infocut.estimators._neural.fitting import fit

            with repeatable_fit(device := find_device(self.device)):
                values = fit(self.recipe, source, device, seed).read_out()
        is_dv = self.readout == "dv"
        nats, stderr = (values.dv_nats, values.dv_stderr) if is_dv else (values.direct_nats, values.direct_stderr)
        notes = (LEARNING_NOTE, *values.failures(is_dv, len(source)))
        return self._result(source, nats, stderr, *notes, direct_nats=values.direct_nats, dv_nats=values.dv_nats)
