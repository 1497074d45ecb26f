"""MI from a model's exact marginals."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from infocut.data import Bools
from infocut.estimators._modelled.base import FromModel, require_model
from infocut.runtime import Estimate

if TYPE_CHECKING:
    from infocut.fitting import Question, Split
    from infocut.models import MarginalModel


@dataclass(frozen=True)
class Marginals(FromModel):
    """MI from one model with exact marginals: I(A; B) = mean of ln p(a, b) - ln p(a) - ln p(b).

    A copy of the model is fitted to four fifths of the samples, and answers every cut, nested or not. A result's
    `details` hold ``training_nats`` and ``held_out_nats``, whose midpoint is the estimate, and ``held_out_nll``.

    Parameters
    ----------
    model : `infocut.models.MarginalModel`
        Such as `infocut.networks.BornMachine`.

    Examples
    --------
    >>> import numpy as np
    >>> from infocut.models import MultivariateNormal
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 10_000))
    >>> round(Marginals(MultivariateNormal()).estimate(x, 0.8 * x + 0.6 * noise).nats, 1)
    0.5
    """

    _name: ClassVar[str] = "marginals"
    model: "MarginalModel"

    def __post_init__(self) -> None:
        from infocut.models import MarginalModel

        require_model(self.model, MarginalModel)

    def _answer(self, question: "Question", split: "Split", is_label: Bools | None) -> list[Estimate]:
        from infocut.fitting import ByMarginals, read

        return [each.estimate for each in read(ByMarginals(self.model).fit(split, question), question, split)]
