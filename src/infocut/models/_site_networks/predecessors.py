"""Which earlier features each feature's network reads: those it depends on most, then the nearest on the grid."""

import math

import torch
from torch import Tensor

from infocut.data import Ints

# Tuned on the built-in fields (benchmark chain-accuracy).
_N_INPUTS, _MOST_LINEAR, _MOST_CURVED = 14, 7, 2
_SPAN = 128


def dependence(scores: Tensor) -> tuple[Tensor, Tensor]:
    """For each pair of rows: their squared correlation, and the sum of those of curved functions of them.

    Both are 0 unless they stand clear of chance, and the second is net of what a Gaussian pair would show.
    """
    n_features, n_rows = scores.shape
    bases: list[Tensor] = []
    for basis in (scores, torch.cos(1.5 * scores + 0.3), torch.sin(2.5 * scores + 0.3)):
        basis = basis - basis.mean(dim=1, keepdim=True)
        for earlier in bases:
            basis -= earlier * (basis * earlier).sum(dim=1, keepdim=True)
        lengths = basis.norm(dim=1, keepdim=True)
        bases.append(basis * torch.where(lengths > 1e-3 * math.sqrt(n_rows), 1 / lengths, 0))
    linear = (bases[0] @ bases[0].T).square_()
    curved = -(linear**2 + linear**3)
    for j, basis in enumerate(bases[1:], 1):
        if basis.any():
            curved += (basis @ basis.T).square_()
            for earlier in bases[:j]:
                squares = (basis @ earlier.T).square_()
                curved += squares + squares.T
    chance = (4 * math.log(n_features) + 8) / n_rows
    linear, curved = linear * (linear > chance), curved * (curved > chance + 20 / n_rows)
    return linear.fill_diagonal_(0), curved.fill_diagonal_(0)


def choose_predecessors(order: Tensor, covariance: Tensor, curved: Tensor, places: Ints, n_rows: int) -> Tensor:
    """Shape (positions, inputs), most useful first. The number of features stands for "none"."""
    n_features = len(order)
    covariance = covariance[order][:, order].float()
    coordinates = torch.as_tensor(places, dtype=torch.float32)[order]
    positions = torch.arange(n_features)
    chosen = []
    for span in positions.split(_SPAN):
        is_earlier = positions < span[:, None]
        # Ties in distance go to the latest.
        merit = -torch.cdist(coordinates[span], coordinates) + positions * (0.01 / n_features)
        strongest = (curved[order[span]][:, order] * is_earlier).topk(min(_MOST_CURVED, n_features), dim=1)
        merit.scatter_add_(1, strongest.indices, 1e5 * (strongest.values > 0) * (1 + strongest.values))
        for rank, (picks, is_clear) in enumerate(_forward_selection(covariance, span, is_earlier, n_rows)):
            merit.scatter_add_(1, picks, 1e6 * (_MOST_LINEAR - rank) * is_clear.float())
        best = merit.masked_fill_(~is_earlier, -math.inf).topk(min(_N_INPUTS, n_features - 1), dim=1)
        chosen.append(torch.where(best.values.isfinite(), order[best.indices], n_features))
    return torch.cat(chosen)


def _forward_selection(
    covariance: Tensor, span: Tensor, is_earlier: Tensor, n_rows: int
) -> list[tuple[Tensor, Tensor]]:
    """Greedy regression of each feature of `span` on earlier ones: each step's pick, and whether it beats chance."""
    shared, own = covariance[span].clone(), covariance.diagonal().repeat(len(span), 1)
    factors: list[Tensor] = []
    steps = []
    for _ in range(_MOST_LINEAR):
        left = own.gather(1, span[:, None]).clamp(min=1e-6)
        gains, picks = (shared**2 / own.clamp(min=1e-4) / left * is_earlier).max(dim=1, keepdim=True)
        steps.append((picks, gains * n_rows > 2 * math.log(len(covariance)) + 4))
        factor = covariance[picks[:, 0]] - sum(earlier * earlier.gather(1, picks) for earlier in factors)
        factor = factor / own.gather(1, picks).clamp(min=1e-4).sqrt()
        shared -= factor * factor.gather(1, span[:, None])
        own -= factor**2
        factors.append(factor)
    return steps
