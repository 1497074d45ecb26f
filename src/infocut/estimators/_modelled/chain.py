"""MI by the chain rule, from a model that predicts in two opposite orders."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from infocut.data import Bools, Floats, Ints, Samples, long_axes, map_batches
from infocut.estimators._base import CEILING_NOTE
from infocut.estimators._gaussian.estimator import Gaussian
from infocut.estimators._modelled.base import FromModel, is_large, notes_on_samples, require_model
from infocut.estimators._modelled.holdout import Holdout, Midpoint, ScoredRows, checked_logs
from infocut.estimators._modelled.marginals import Marginals
from infocut.numerics.nesting import group_nested
from infocut.runtime import (
    MAX_EPOCHS,
    Estimate,
    InputError,
    at_most,
    find_device,
    has_kind,
    remark,
    warning,
)

if TYPE_CHECKING:
    from infocut.models import AutoregressiveModel, SharedNetwork

_MOST_SCORED = 2**18
# Tuned on the built-in fields, so that the bands hold their truth (benchmark chain-accuracy).
_GAP_WEIGHT, _SCATTER_WEIGHT = 0.5, 0.5
# A network that is stopped early gains more on its training rows than it loses on held-out ones, so two of its standard
# errors must reach the held-out reading.
_EARLY_WEIGHT = 0.2
_LINEAR_NOTE = remark("linear", "A linear model fits held-out samples better than networks, so the values are its own.")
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

    def _estimate(self, holdout: Holdout, masks: Bools, given: Bools, is_label: Bools | None) -> list[Estimate]:
        from infocut.models import SharedNetwork

        labels = self.labels if is_label is None else is_label | bool(self.labels)
        effort = min(1, _LEAST_EFFORT + _EFFORT_A_FEATURE * masks.shape[1])
        default = SharedNetwork(effort=effort, labels=labels, n_epochs=self.n_epochs, device=self.device)
        estimates, free = dict[int, Estimate](), np.flatnonzero(~given)
        for nested in group_nested(masks[:, free]):
            orders = np.array([np.r_[np.flatnonzero(given), free[nested.order[::step]]] for step in (1, -1)])
            model = holdout.fit(default if self.model is None else self.model, orders)
            read = self._read(model, holdout, masks[nested.members], given)
            if self.model is None:
                is_line = is_label is None and len(long_axes(holdout.samples.shape)) == 1
                rival = self._rival(model, read[0], holdout, orders if is_line else None, masks[nested.members], given)
                read = min(read, rival or read, key=lambda each: each[0].details["held_out_nll"])
            estimates.update(zip(nested.members, read, strict=True))
        return [estimates[index] for index in range(len(masks))]

    def _rival(
        self, network: "SharedNetwork", first: Estimate, holdout: Holdout, line: Ints | None, masks: Bools, given: Bools
    ) -> list[Estimate] | None:
        """The reading of a model that suits what the network learns slowly. `line` has the orders, on a sequence."""
        from infocut.models import EllipticalMixture
        from infocut.models.sequences import InOrders, SmoothedCounts

        if line is not None and has_kind(first.notes, "labels-merged"):
            return self._read(holdout.fit(InOrders(SmoothedCounts()), line), holdout, masks, given)
        if not network._is_real:
            return None
        mixture = Marginals(EllipticalMixture(effort=network.effort * _MIXTURE_EFFORT))
        smaller = holdout.limited(_MOST_MIXED_VALUES / masks.shape[1])
        read = mixture._estimate(smaller, masks, given, None)
        # One Gaussian is better read by the Gaussian estimator, whose bias is known.
        if has_kind(first.notes, "linear") and len(smaller.model.components) == 1:
            return None
        return [
            replace(each, estimator=self._name, details={**each.details, "gap_nats": 0.0})._noting(
                _MIXTURE_NOTE,
                *notes_on_samples(len(holdout.samples), masks.shape[1]),
                *[CEILING_NOTE] * has_kind(first.notes, "ceiling"),
            )
            for each in read
        ]

    def _read(self, model: "AutoregressiveModel", holdout: Holdout, masks: Bools, given: Bools) -> list[Estimate]:
        from infocut.models import SharedNetwork

        scored = holdout.scored(_MOST_SCORED, with_training=not getattr(model, "memorises", False))
        sums = _OrderScores(model, scored, np.vstack([masks, ~given]))
        optimism = np.maximum((sums.nll[:, 1] - sums.nll[:, 0]).mean(axis=0), 0) * ~given
        # Perfect orders would agree on the total. Each feature takes a share of their gap by what its context changes.
        weights = (sums.changes + optimism + 1e-9) * ~given
        shares = masks @ weights / weights.sum()
        terms = sums.differences[:-1] - shares[:, None] * sums.differences[-1]
        midpoint = Midpoint.of(terms, scored.is_held_out, scored.groups)
        gap = float((sums.nll[0] - sums.nll[1]).mean(axis=0) @ ~given)
        gap_errors = _GAP_WEIGHT * abs(gap) * np.sqrt(shares * (1 - shares))
        errors = np.hypot(gap_errors, _SCATTER_WEIGHT * np.sqrt((masks - shares[:, None]) ** 2 @ optimism**2))
        estimates = self._read_out(
            model,
            holdout,
            masks,
            midpoint,
            errors,
            gap_nats=gap,
            held_out_nll=sums.compared_nll,
            order_stderr=gap_errors,
        )
        cause = f"The two orders disagree by {abs(gap):.2g} nats over all features, which is large beside the MI."
        note = warning("gap", f"{cause} The error allows for that.", "More samples or epochs may narrow it.")
        for i in np.flatnonzero([is_large(error, e.nats) for error, e in zip(gap_errors, estimates, strict=True)]):
            estimates[i] = estimates[i]._noting(note)
        if isinstance(model, SharedNetwork):
            return _within_limits(model, estimates, holdout.samples, masks, sums.nll.mean(axis=1), bool(given.any()))
        return estimates


class _OrderScores:
    """One pass over the rows.

    Attributes
    ----------
    nll : shape (forward or backward, training or held out, features)
    differences : shape (masks, rows), the backward less the forward log-probability of each mask's features
    changes : for each feature, the mean size of that difference, or of its square where it is small
    """

    def __init__(self, model: "AutoregressiveModel", scored: ScoredRows, masks: Bools) -> None:
        is_held_out, is_compared = scored.is_held_out, scored.is_compared
        self.differences = np.empty((len(masks), len(is_held_out)), np.float32)
        self.nll, self.changes, start = np.zeros((2, 2, masks.shape[1])), np.zeros(masks.shape[1]), 0
        is_trained = is_held_out if is_held_out.all() else ~is_held_out
        parts = np.array([rows / rows.sum() for rows in (is_trained, is_held_out)], np.float32)
        self.compared_nll = 0.0
        for block in scored.batches:
            logs = checked_logs(model, "log_conditionals", (2, len(block), masks.shape[1]), block)
            rows, difference = slice(start, start := start + len(block)), logs[1] - logs[0]
            self.compared_nll -= logs[:, is_compared[rows]].sum(dtype=np.float64) / (2 * is_compared.sum())
            self.nll -= parts[:, rows] @ logs
            self.differences[:, rows] = masks.astype(np.float32) @ difference.T
            sizes = np.abs(difference, out=difference)
            self.changes += np.einsum("ij,ij->j", sizes, sizes.clip(max=1)) / len(is_held_out)


def _within_limits(
    model: "SharedNetwork", estimates: list[Estimate], samples: Samples, masks: Bools, nll: Floats, is_conditional: bool
) -> list[Estimate]:
    """Allow for the network's early stop and for what its coding loses, and give way to a better Gaussian."""
    optimism = [_EARLY_WEIGHT * (each.details["training_nats"] - each.details["held_out_nats"]) for each in estimates]
    lost = [model._lost_share * each.nats for each in estimates]
    errors = np.linalg.norm([[each.stderr or 0 for each in estimates], optimism, lost], axis=0)
    for i, each in enumerate(estimates):
        details = {**each.details, "binning_stderr": model._lost_share * abs(each.nats)}
        estimates[i] = replace(each, stderr=float(errors[i]), details=details)._noting(
            *notes_on_samples(len(samples), masks.shape[1])
        )
    if model._is_linear and not is_conditional and samples._block == 1 and samples._symmetries is None:
        blocks = replace(samples, _read=lambda: samples._blocks(8192))
        linear = Gaussian()._estimate_masks(map_batches(blocks, model._scores, masks.shape[1:]), masks)
        # A network that finds more, beyond noise, has seen something, even if that has not paid for its weights.
        leads = np.array([one.nats - other.nats for one, other in zip(estimates, linear, strict=True)])
        if all(leads <= 3 * errors) and all(e.reliable and not has_kind(e.notes, "not-gaussian") for e in linear):
            for i, (each, other) in enumerate(zip(estimates, linear, strict=True)):
                notes = (*(note for note in each.notes if note.kind not in ("gap", "optimism")), _LINEAR_NOTE)
                details = {**each.details, "training_nats": other.nats, "held_out_nats": other.nats}
                details |= {"sampling_stderr": other.stderr or 0.0, "order_stderr": 0.0}
                estimates[i] = replace(
                    each, nats=other.nats, stderr=other.stderr, notes=notes, details=details, _batch_errors=()
                )
    # A continuous feature that the other side all but fixes is limited by its rounding alone.
    forward, backward = (nll < model._least_nll).astype(int)
    at_ceiling = masks @ (backward - forward) > 0
    return [each._noting(CEILING_NOTE) if at else each for each, at in zip(estimates, at_ceiling, strict=True)]
