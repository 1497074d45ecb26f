"""`SiteNetworks`."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from infocut.data import Array, Ints, as_samples, transposed
from infocut.models._site_networks.encoding import DITHER, MOST_LABELS, Continuous, Discrete
from infocut.models._site_networks.unscramble import n_bins_for
from infocut.runtime import Seed, as_seed, failure, find_device, repeatable_fit, require_few_features, warning

_ROWS_TO_CHOOSE_BY = 4096
# Tuned on the built-in fields (benchmark chain-accuracy). For more than a few features, a fit to under these many
# training samples gets a warning, and is not trusted.
_SCARCE_SAMPLES, _TOO_FEW_SAMPLES = 5600, 800
_MOST_DRIFT, _MOST_MERGED, _ATOM_SHARE = 5.0, 0.2, 0.02
# A feature that gains to within these many nats of what the dither allows is all but fixed.
_DITHER_MARGIN = 1.2
_SCARCE_NOTE = warning(
    "few-samples",
    "With so few samples the models may miss subtle dependence, such as a hidden class or a parity, and the true MI "
    "may be far above the error band.",
    "7,000 samples or more make that less likely.",
)
_DRIFT_NOTE = failure(
    "drift",
    "The samples were too many to shuffle together, and they change from the start of the data to its end, as when a "
    "file is sorted by class.",
    "Shuffle the file, or scan a random subset.",
)


@dataclass(kw_only=True)
class SiteNetworks:
    """An `AutoregressiveModel` with a small network for each feature and order. It needs PyTorch.

    p(x_j | earlier) is a softmax, or a mixture of three Gaussians or discretised logistics (Salimans, Karpathy, Chen
    and Kingma, 2017). Its network reads the 14 earlier features that matter most, a linear prediction from all of them,
    and a prediction through a hidden class. The arguments are `infocut.estimators.Chain`'s, and `labels` may also have
    an entry for each feature.
    """

    streams: ClassVar[bool] = True
    labels: Any = None
    n_epochs: int | None = None
    device: str = "cpu"

    def fit(self, samples: Any, orders: Ints, *, rng: Seed = 0, held_out: Any = None) -> Self:
        samples, seed, device = as_samples(samples), as_seed(rng), find_device(self.device)
        require_few_features(n_features := math.prod(samples.shape), samples.source)
        import torch
        from threadpoolctl import threadpool_limits

        from infocut.models._site_networks.fitting import FEW_FEATURES, FittedOrders, fit_encodings
        from infocut.models._site_networks.windows import Pools

        pools, labels = Pools(samples, seed), samples._is_text or None if self.labels is None else self.labels
        varies = (pools.first != pools.first[:, :1]).any(axis=1)
        # One feature alone has no predecessor to choose, so a constant one stands in.
        varies[np.argsort(~varies, kind="stable")[:2]] = True
        features, n_axes = np.flatnonzero(varies), len(samples.shape) - samples._has_channels
        places = np.transpose(np.unravel_index(features, samples.shape)[:n_axes])
        orders = np.array([(varies.cumsum() - 1)[order[varies[order]]] for order in np.asarray(orders)])
        is_label = None if labels is None else np.broadcast_to(labels, n_features)[features]
        checked = _columns(next(as_samples(samples if held_out is None else held_out)._blocks(_ROWS_TO_CHOOSE_BY)))
        with repeatable_fit(device), torch.no_grad(), threadpool_limits(1):
            fit = partial(FittedOrders, orders=orders, places=places, n_epochs=self.n_epochs, seed=seed)
            fits = list(fit_encodings(pools, features, is_label, device, seed, fit))
        self._fit = fits[0] if len(fits) == 1 else max(fits, key=lambda each: each.log_conditionals(checked).sum())

        self.notes = [_DRIFT_NOTE] if self._fit.drift > _MOST_DRIFT else []
        if len(features) > FEW_FEATURES and len(samples) < _SCARCE_SAMPLES:
            is_hopeless = len(samples) < _TOO_FEW_SAMPLES
            self.notes.append(_SCARCE_NOTE.changed(severity="failure") if is_hopeless else _SCARCE_NOTE)
        self._find_limits(features, checked, len(samples))
        return self

    def log_conditionals(self, samples: Any) -> Array:
        return self._fit.log_conditionals(_columns(samples)).transpose(0, 2, 1)

    def _scores(self, samples: Array) -> Array:
        """The varying features as the networks read them."""
        return self._fit.window(_columns(samples)).scores[:-2].T.contiguous().cpu().numpy()

    def _find_limits(self, features: Ints, checked: Array, n_samples: int) -> None:
        """What the encoding costs: the least NLL of each feature, and the share of the MI that may be lost."""
        coded = dict(zip(features, self._fit.encodings, strict=True))
        continuous = {j: each for j, each in coded.items() if isinstance(each, Continuous)}
        self._least_nll, self._lost_share = np.full(len(checked), -np.inf), 0.0
        for j, each in continuous.items():
            entropy = math.log(2 * math.pi * math.e) / 2 - np.mean(each.log_slopes(checked[j]))
            self._least_nll[j] = entropy + math.log(DITHER) + _DITHER_MARGIN
        has_atoms = [
            each.log_widths is None or each.shares.max() > _ATOM_SHARE
            for each in coded.values()
            if isinstance(each, Discrete)
        ]
        # Whether the logs are densities, probabilities, or neither throughout.
        self._is_density = not any(has_atoms)
        self._is_probability = not continuous and all(getattr(each, "log_widths", 0) is None for each in coded.values())
        if (merged := max(getattr(each, "merged_share", 0) for each in coded.values())) > 0.01:
            cause = (
                f"The values were taken as labels, and all but the {MOST_LABELS - 1} commonest were merged: up to "
                f"{merged:.0%} of a feature's samples. What the rare labels hold is missed."
            )
            self.notes.append((failure if merged > _MOST_MERGED else warning)("labels-merged", cause))
        if n_reordered := sum(each.places is not None for each in continuous.values()):
            # A bin that straddles a jump of the map loses its samples' information.
            self._lost_share = 6 / n_bins_for(n_samples)
            cause = (
                f"The values of {n_reordered:,} features were reordered in bins, since their dependence is not "
                "monotone. Dependence finer than the bins is missed, so the MI reads a little low."
            )
            self.notes.append(warning("reordered", cause))
        # The linear model is allowed the loss that its own weights cost it on held-out rows.
        can_be_linear = len(continuous) == len(coded) and not n_reordered and n_samples > 1.6 * len(coded)
        self._is_linear = can_be_linear and self._fit.linear_lead(checked) > -(len(coded) ** 2) / (4 * n_samples)


def _columns(samples: Any) -> Array:
    return transposed(np.reshape(samples, (len(samples), -1)))
