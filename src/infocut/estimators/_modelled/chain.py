"""MI by the chain rule, from a model that predicts in two opposite orders."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from infocut.data import Bools, long_axes
from infocut.estimators._modelled.base import FromModel, require_model
from infocut.runtime import CEILING_NOTE, MAX_EPOCHS, Estimate, InputError, at_most, find_device, has_kind, remark

if TYPE_CHECKING:
    from infocut.fitting import Question, Split
    from infocut.models import AutoregressiveModel

_MIXTURE_NOTE = remark("mixture", "A mixture fits held-out samples better than the network, so the values are its own.")
# Few features need less than a standard fit.
_LEAST_EFFORT, _EFFORT_A_FEATURE = 3 / 16, 1 / 320
_MIXTURE_EFFORT, _MOST_MIXED_VALUES = 1 / 2, 2**26


@dataclass(frozen=True, kw_only=True)
class Chain(FromModel):
    """MI by the chain rule: I(A; B) = H(A) - H(A | B), the sum over A of ln p_backward - ln p_forward.

    The forward order starts with the inner part A, and the backward order ends with it, so two orders answer a whole
    nested family of cuts, with no ceiling at ln(n_samples) (Lu, Kanasz-Nagy, Kukuljan and Cirac, 2021). A result's
    `details` hold ``training_nats`` and ``held_out_nats``, whose midpoint is the estimate, ``held_out_nll``, and
    ``gap_nats``, by which the two orders' total likelihoods differ.

    Parameters
    ----------
    model : `infocut.models.AutoregressiveModel`, optional
        A copy is fitted to four fifths of the samples. The default is `infocut.models.SharedNetwork`, which takes any
        mix of binary, categorical, 8-bit and continuous features. The other arguments are for it. It gives way to a
        simpler model that predicts better: a mixture of Gaussians on real values, or smoothed counts on a sequence
        with more labels than it tells apart.
    labels : bool, optional
        Whether the values are labels without an order, such as tokens. By default that is found from the data.
    n_epochs : int, optional
        Passes over the samples. By default, those of a standard fit: about one over 70,000 samples of 28x28.
    device : str
        "cpu", which needs no PyTorch, or a PyTorch device such as "cuda".

    Examples
    --------
    >>> import numpy as np
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 10_000))
    >>> round(Chain().estimate(x, 0.8 * x + 0.6 * noise).nats, 1)
    0.5
    """

    _name: ClassVar[str] = "chain"
    model: "AutoregressiveModel | None" = None
    labels: bool | None = None
    n_epochs: int | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        if self.n_epochs is not None:
            at_most(self.n_epochs, "n_epochs", MAX_EPOCHS)
        if self.labels not in (None, True, False):
            raise InputError(f"labels must be True, False or None, not {self.labels!r}.")
        if self.model is not None:
            from infocut.models import AutoregressiveModel

            require_model(self.model, AutoregressiveModel)
            if (self.labels, self.n_epochs, self.device) != (None, None, "cpu"):
                raise InputError("labels, n_epochs and device are for the default model. Set them on yours.")

    def _require_runtime(self) -> None:
        if self.device != "cpu":
            find_device(self.device)

    def _answer(self, question: "Question", split: "Split", is_label: Bools | None) -> list[Estimate]:
        from infocut.estimators.best_fit import gaussian_copula
        from infocut.fitting import SHARED_NETWORK, ByMarginals, ByOrders, Trial, notes_on_samples, ranked
        from infocut.models import EllipticalMixture, SharedNetwork
        from infocut.models.sequences import InOrders, SmoothedCounts

        if self.model is not None:
            return Trial.of(type(self.model).__name__, ByOrders(self.model), split, question).estimates
        n_features = len(question.asked)
        labels = self.labels if is_label is None else is_label | bool(self.labels)
        effort = min(1, _LEAST_EFFORT + _EFFORT_A_FEATURE * n_features)
        model = SharedNetwork(effort=effort, labels=labels, n_epochs=self.n_epochs, device=self.device)
        trials = [network := Trial.of(SHARED_NETWORK, ByOrders(model), split, question)]
        can = network.model.abilities
        if has_kind(can.notes, "labels-merged") and is_label is None and len(long_axes(split.samples.shape)) == 1:
            trials.append(Trial.of("counts", ByOrders(InOrders(SmoothedCounts())), split, question))
        elif can.gives_densities:
            mixture = ByMarginals(EllipticalMixture(effort=effort * _MIXTURE_EFFORT))
            fewer = replace(split, most_trained=_MOST_MIXED_VALUES / n_features)
            trials.append(Trial.of("mixture", mixture, fewer, question))
        trials = ranked(trials)
        best = gaussian_copula(trials, split, question, can.normal_scores) or trials[0]
        notes = notes_on_samples(len(split.samples), n_features, max(each.nats for each in best.estimates))
        notes += [_MIXTURE_NOTE] if best.estimates[0]._model == "mixture" else []
        return [
            replace(each, estimator=self._name)._noting(*notes, *[CEILING_NOTE] * has_kind(own.notes, "ceiling"))
            for each, own in zip(best.estimates, network.estimates, strict=True)
        ]
