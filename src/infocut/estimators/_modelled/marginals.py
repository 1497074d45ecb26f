"""MI from a model's exact marginals."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from infocut.data import Array, Bools, Floats
from infocut.estimators._modelled.base import FromModel, require_model
from infocut.estimators._modelled.holdout import Holdout, Midpoint, checked_logs
from infocut.runtime import Estimate

if TYPE_CHECKING:
    from infocut.models import MarginalModel

_MOST_SCORED = 2**16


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

    def _estimate(self, holdout: Holdout, masks: Bools, given: Bools, is_label: Bools | None) -> list[Estimate]:
        model, rows = holdout.fit(self.model), holdout.scored(_MOST_SCORED)
        parts = (pointwise_information(model, batch, masks, given) for batch in rows.batches)
        terms, logs = map(np.hstack, zip(*parts, strict=True))
        midpoint, nll = Midpoint.of(terms, rows.is_held_out, rows.groups), -logs[rows.is_compared].mean()
        return self._read_out(model, holdout, masks, midpoint, np.zeros(len(masks)), held_out_nll=nll)


def pointwise_information(model: "MarginalModel", rows: Array, masks: Bools, given: Bools) -> tuple[Floats, Floats]:
    """ln p(a, b | given) / p(a | given) p(b | given), of shape (masks, rows), and each row's ln p."""
    asked = np.vstack([masks | given, ~masks, np.ones_like(given), *([given] if given.any() else [])])
    logs = checked_logs(model, "log_marginals", (len(asked), len(rows)), rows, asked)
    inner, outer, wholes = np.split(logs, [len(masks), 2 * len(masks)])
    return wholes.sum(axis=0) - inner - outer, wholes[0]
