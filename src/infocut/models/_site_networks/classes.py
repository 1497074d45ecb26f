"""Hidden classes, which tie distant features together in ways that neither a few neighbours nor a line can show."""

import math

import numpy as np
import torch
from torch import Tensor

from infocut.numerics.components import leading_components

# Tuned on the built-in fields (benchmark chain-accuracy).
_MOST_COMPONENTS = 8
_CLASS_COUNTS = (2, 3, 4, 5, 6, 8, 10)
_LEAST_CLASS_ROWS, _ROWS_FOR_SEARCH, _VALUES_FOR_SEARCH = 500, 4000, 5_000_000
_LEAST_FEATURES = 16


def local_regressions(products: Tensor, features: Tensor, predecessors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Regress each feature on its predecessors and a constant, from sums of products of shape (classes, rows, rows).

    Returns the rows read (features, inputs), the weights (features, classes, inputs) and the variances left.
    """
    rows = torch.cat([predecessors, torch.full_like(features, products.shape[1] - 1)[:, None]], dim=1)
    gram = products[:, rows[:, :, None], rows[:, None, :]].double()
    shared = products[:, rows, features[:, None]].double()
    counts = products[:, -1, -1, None]
    ridge = (1 + 1e-6 * counts[..., None, None]) * torch.eye(rows.shape[1])
    weights = torch.linalg.solve(gram + ridge, shared)
    variances = (products[:, features, features] - (weights * shared).sum(dim=2)).clamp(min=0) / counts
    # The floor keeps a feature that is constant in one class from deciding the class alone.
    variances += 0.01 * variances.mean(dim=0) * (len(products) > 1) + 1e-6
    return rows, weights.transpose(0, 1).float().contiguous(), variances.T.float()


def find_classes(training: Tensor, products: Tensor, order: Tensor, predecessors: Tensor, seed: int) -> Tensor | None:
    """Each class's sums of products, or None if the samples do not fall into classes.

    Samples are clustered by how they depart from one local regression: in level, in spread and in slope.
    """
    n_rows, chunks = training.shape[1], training.split(256, dim=1)
    if len(order) < _LEAST_FEATURES or n_rows < 2 * _LEAST_CLASS_ROWS:
        return None
    rows, weights, variances = local_regressions(products[None], order, predecessors)

    def departures(scores: Tensor) -> Tensor:
        prediction = (weights @ scores.index_select(0, rows.flatten()).view(*rows.shape, -1))[:, 0]
        residual = ((scores[order] - prediction) * variances.rsqrt()).clamp_(-4, 4)
        return torch.stack([residual, residual**2, residual * prediction.clamp(-4, 4)], dim=1)

    n_searched = math.ceil(np.clip(_VALUES_FOR_SEARCH / len(order), _ROWS_FOR_SEARCH, n_rows) / 256)
    sample = torch.cat([departures(chunk) for chunk in chunks[:n_searched]], dim=2)
    sample -= sample.mean(dim=2, keepdim=True)
    # A feature's own three departures are correlated, which says nothing of classes.
    spreads, axes = torch.linalg.eigh(sample @ sample.mT / sample.shape[2])
    whiteners = axes.mT * (spreads[..., None] + 0.02).rsqrt()
    directions = leading_components((whiteners @ sample).flatten(0, 1).T, 2 * _MOST_COMPONENTS, 6, margin=1.25)[0]
    directions = directions[:, -_MOST_COMPONENTS:].contiguous()
    if not directions.shape[1]:
        return None
    directions = (whiteners.mT @ directions.view(len(order), 3, -1)).flatten(0, 1)
    labels = _cluster(torch.cat([departures(chunk).flatten(0, 1).T @ directions for chunk in chunks]), seed)
    by_class = []
    for label in labels.unique():
        members = training.index_select(1, (labels == label).nonzero()[:, 0])
        if members.shape[1] >= _LEAST_CLASS_ROWS / 5:
            by_class.append(members @ members.T)
    return torch.stack(by_class) if len(by_class) > 1 else None


def _cluster(points: Tensor, seed: int) -> Tensor:
    from sklearn.mixture import GaussianMixture

    values = points.double().numpy()
    known = values[-_ROWS_FOR_SEARCH:]
    counts = [1, *(count for count in _CLASS_COUNTS if count * _LEAST_CLASS_ROWS <= len(values))]
    # Enough steps to converge, since no filter can hide scikit-learn's warning while other threads reset the filters.
    options = {"init_params": "k-means++", "reg_covar": 0.05, "max_iter": 1000, "n_init": 2}
    models = [GaussianMixture(count, random_state=seed % 2**32, **options).fit(known) for count in counts]
    # A class must pay for itself by more than the information criterion asks: each one adds noise to every feature.
    best = min(models, key=lambda model: model.bic(known) / len(known) + 0.03 * model.n_components)
    return torch.from_numpy(best.predict(values))
