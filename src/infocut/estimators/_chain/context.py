"""What all earlier features say of each one: a linear prediction, and a prediction through the hidden class."""

import torch
from torch import Tensor

from infocut.estimators._chain.classes import local_regressions
from infocut.estimators._chain.kernels import class_predictions
from infocut.estimators._chain.table import Window

_CPU_ROWS = 1024


class Context:
    def __init__(self, order: Tensor, predecessors: Tensor, products: Tensor, by_class: Tensor | None) -> None:
        self._order, n_rows = order, float(products[-1, -1])
        # The constant comes first, so that every regression has an intercept.
        rows = torch.cat([order.new_tensor([len(products) - 1]), order])
        gram = products[rows][:, rows]
        gram.diagonal().add_(1 + 1e-6 * n_rows + len(order) * (len(order) / n_rows) ** 2)
        factor = torch.linalg.cholesky(gram)
        self._lengths = factor.diagonal()[1:, None].float()
        self.deviations = self._lengths / n_rows**0.5
        inverse = torch.linalg.solve_triangular(factor, torch.eye(len(rows)).to(factor), upper=False)
        self._whitener = torch.zeros(len(order), len(products), device=order.device)
        self._whitener[:, rows] = inverse[1:].float()
        # A network reads its predecessors directly. Leaving a row out of their part too would give its value away.
        n_earlier = torch.arange(len(order), device=order.device)[:, None]
        self._far_shares = (n_earlier - predecessors.shape[1]).clamp(min=0) / n_earlier.clamp(min=1)
        self._by_class = None if by_class is None else local_regressions(by_class, order, predecessors)
        self._log_prior = None if by_class is None else by_class[:, -1, -1, None].log()
        self.n_inputs = 1 if by_class is None else 3

    def start(self, window: Window) -> list[Tensor]:
        """What `advance` carries from one span of positions to the next."""
        leverage = torch.zeros_like(window.scores[0])
        return [leverage] if self._log_prior is None else [leverage, (self._log_prior + leverage).cpu()]

    def advance(self, window: Window, span: slice, carried: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Inputs of shape (n_inputs, positions, rows), and the linear prediction as fitted.

        For a training row the first input leaves that row out, so that the network learns how far to trust it. The
        row is then scored with the fitted prediction, whose optimism mirrors the loss on held-out rows.
        """
        n_rows = window.scores.shape[1]
        inputs = window.scores.new_empty(self.n_inputs, len(self._order[span]), n_rows)
        fitted = torch.empty_like(inputs[0])
        step = _CPU_ROWS * (1 if window.scores.is_cpu else 16)
        for start in range(0, n_rows, step):
            rows = slice(start, start + step)
            scores = window.scores[:, rows]
            values, white = scores.index_select(0, self._order[span]), self._whitener[span] @ scores
            residuals = white * self._lengths[span]
            fitted[:, rows] = values - residuals
            leverages = _before(white.square_(), carried[0][rows]).mul_(self._far_shares[span])
            inputs[0, :, rows] = values - residuals / (1 - leverages).clamp_(min=0.02)
        if self._by_class is not None:
            # This part runs on the CPU whatever the device: it is a long chain of small steps.
            predictions = torch.empty(inputs[1:].shape)
            known = (window.scores, self._order[span], *(part[span] for part in self._by_class))
            class_predictions(*(part.cpu().contiguous().numpy() for part in (*known, carried[1], predictions)))
            inputs[1], inputs[2] = predictions[0], predictions[1].log_()
        inputs[0, :, window.n_training :] = fitted[:, window.n_training :]
        return inputs, fitted


def _before(terms: Tensor, carried: Tensor) -> Tensor:
    """Sums of the terms before each, starting from `carried`, which moves on to the total."""
    # Adding slices in turn is several times as fast as cumsum along the first axis.
    sums = torch.empty_like(terms)
    sums[0] = carried
    before, added = sums.unbind(), terms.unbind()
    for earlier, term, later in zip(before, added, (*before[1:], carried), strict=True):
        torch.add(earlier, term, out=later)
    return sums
