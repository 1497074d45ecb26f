"""What all earlier features say of each one: a linear prediction, and a prediction through the hidden class."""

import math

import torch
from torch import Tensor

from infocut.models._site_networks.classes import local_regressions
from infocut.models._site_networks.kernels import class_predictions
from infocut.models._site_networks.windows import Window

_CPU_ROWS = 1024


class FarContext:
    def __init__(
        self, order: Tensor, predecessors: Tensor, products: Tensor, by_class: Tensor | None, device: torch.device
    ) -> None:
        self._order, n_rows = order.to(device), float(products[-1, -1])
        # The constant comes first, so that every regression has an intercept.
        rows = torch.cat([order.new_tensor([len(products) - 1]), order])
        gram = products[rows][:, rows]
        gram.diagonal().add_(1 + 1e-6 * n_rows + len(order) * (len(order) / n_rows) ** 2)
        factor = torch.linalg.cholesky(gram)
        self._lengths, self._n_rows = factor.diagonal()[1:, None].float().to(device), n_rows
        inverse = torch.linalg.solve_triangular(factor, torch.eye(len(rows)).to(factor), upper=False)
        self._whitener = torch.zeros(len(order), len(products), device=device)
        self._whitener[:, rows] = inverse[1:].float().to(device)
        # A network reads its predecessors directly. Leaving a row out of their part too would give its value away.
        n_earlier = torch.arange(len(order), device=device)[:, None]
        self._far_shares = (n_earlier - predecessors.shape[1]).clamp(min=0) / n_earlier.clamp(min=1)
        self._by_class = None if by_class is None else local_regressions(by_class, order, predecessors)
        self._log_prior = None if by_class is None else by_class[:, -1, -1, None].log()
        self.n_inputs = 1 if by_class is None else 3

    def start(self, window: Window) -> list[Tensor]:
        """What `advance` carries from one span of positions to the next."""
        leverage = torch.zeros_like(window.scores[0])
        return [leverage] if self._log_prior is None else [leverage, self._log_prior + leverage.cpu()]

    def advance(self, window: Window, span: slice, carried: list[Tensor], *, is_training: bool) -> Tensor:
        """Inputs of shape (n_inputs, positions, rows).

        In training the first input leaves its own row out, so that the network learns how far to trust it. Rows are
        scored with the prediction as fitted, whose optimism on training rows mirrors its loss on held-out ones.
        """
        n_rows = window.scores.shape[1]
        inputs = window.scores.new_empty(self.n_inputs, len(self._order[span]), n_rows)
        step = _CPU_ROWS * (1 if window.scores.is_cpu else 16)
        for start in range(0, n_rows, step):
            rows = slice(start, start + step)
            scores = window.scores[:, rows]
            values, white = scores.index_select(0, self._order[span]), self._whitener[span] @ scores
            residuals = white * self._lengths[span]
            if is_training:
                leverages = _before(white.square_(), carried[0][rows]).mul_(self._far_shares[span])
                residuals /= (1 - leverages).clamp_(min=0.02)
            inputs[0, :, rows] = values - residuals
        if self._by_class is not None:
            # This part runs on the CPU whatever the device: it is a long chain of small steps.
            predictions = torch.empty(inputs[1:].shape)
            known = (window.scores, self._order[span], *(part[span] for part in self._by_class))
            class_predictions(*(part.cpu().contiguous().numpy() for part in (*known, carried[1], predictions)))
            inputs[1], inputs[2] = predictions[0], predictions[1].log_()
        return inputs

    def linear_nll(self, window: Window) -> float:
        """Of the scores, under the linear prediction alone."""
        variances = 2 * math.pi * self._lengths**2 / self._n_rows
        return float((self._n_rows * (self._whitener @ window.scores) ** 2 + variances.log()).sum()) / (2 * len(window))


def _before(terms: Tensor, carried: Tensor) -> Tensor:
    """Sums of the terms before each, starting from `carried`, which moves on to the total."""
    # Adding slices in turn is several times as fast as cumsum along the first axis.
    sums = torch.empty_like(terms)
    sums[0] = carried
    before, added = sums.unbind(), terms.unbind()
    for earlier, term, later in zip(before, added, (*before[1:], carried), strict=True):
        torch.add(earlier, term, out=later)
    return sums
