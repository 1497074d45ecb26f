"""Networks T(a, b) that score how likely two parts are to come from one sample (eq. 28)."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn


class Critic(nn.Module, ABC):
    @abstractmethod
    def forward(self, a: Tensor, b: Tensor, n_negatives: int) -> tuple[Tensor, Tensor]:
        """Score a batch: joint pairs, shape (rows,), and mismatched ones, shape (rows, k).

        No mismatched pair takes both parts from one row. A critic for which more negatives are free
        may return more than `n_negatives`.
        """


def _linear(n_in: int, n_out: int, bound: float, generator: torch.Generator) -> nn.Linear:
    # Building on the meta device leaves the global random state alone.
    layer = nn.Linear(n_in, n_out, device="meta").to_empty(device="cpu")
    nn.init.uniform_(layer.weight, -bound, bound, generator=generator)
    nn.init.zeros_(layer.bias)
    return layer


class DenseCritic(Critic):
    """Two ReLU layers on both parts together, with Glorot's initial weights, as in the paper.

    The first layer is split into a half for each part, so a mismatched pair costs it one addition.
    """

    def __init__(self, n_a: int, n_b: int, width: int, generator: torch.Generator) -> None:
        super().__init__()
        first_bound = math.sqrt(6 / (n_a + n_b + width))
        self.from_a = _linear(n_a, width, first_bound, generator)
        self.from_b = _linear(n_b, width, first_bound, generator)
        self.from_b.register_parameter("bias", None)
        self.head = nn.Sequential(
            nn.ReLU(),
            _linear(width, width, math.sqrt(6 / (2 * width)), generator),
            nn.ReLU(),
            _linear(width, 1, math.sqrt(6 / (width + 1)), generator),
        )

    def forward(self, a: Tensor, b: Tensor, n_negatives: int) -> tuple[Tensor, Tensor]:
        hidden_a, hidden_b = self.from_a(a), self.from_b(b)
        shifts = range(min(n_negatives, len(a) - 1) + 1)
        partners = torch.stack([hidden_b.roll(shift, 0) for shift in shifts], dim=1)
        scores = self.head(hidden_a[:, None] + partners).squeeze(-1)
        return scores[:, 0], scores[:, 1:]


class _Encoder(nn.Module):
    """Maps one part to a code and a score of its own, by a linear path beside a ReLU layer."""

    def __init__(self, n_in: int, n_code: int, n_hidden: int, generator: torch.Generator) -> None:
        super().__init__()
        self.widths = [n_code, n_hidden]
        self.first = _linear(n_in, n_code + n_hidden, 1 / math.sqrt(n_in), generator)
        self.second = _linear(n_hidden, n_code + 1, 0.1 / math.sqrt(n_hidden), generator)
        with torch.no_grad():
            # Small codes make the untrained critic read 0, the right answer for independent parts.
            self.first.weight[:n_code] *= 0.1
            self.first.bias[n_code:].uniform_(-1, 1, generator=generator).div_(math.sqrt(n_in))
        self.curvature = nn.Parameter(torch.zeros(n_code))

    def forward(self, part: Tensor) -> tuple[Tensor, Tensor]:
        linear, hidden = self.first(part).split(self.widths, dim=1)
        code, score = self.second(hidden.relu()).split([self.widths[0], 1], dim=1)
        return linear + code, score.squeeze(1)


class DistanceCritic(Critic):
    """T = u(a) + v(b) - sum_k w_k (f_k(a) - g_k(b))^2 / 2, with learned codes f and g.

    That is the form of a Gaussian's log density ratio, here in features that need not be linear.
    One matrix product scores every mismatched pair of a batch.
    """

    # Strong dependence needs weights w in the thousands, which must be reached in about 1,000 steps.
    _LOG_WEIGHT_SPEED = 8

    def __init__(self, n_a: int, n_b: int, n_code: int, n_hidden: int, generator: torch.Generator) -> None:
        super().__init__()
        self.encoder_a = _Encoder(n_a, n_code, n_hidden, generator)
        self.encoder_b = _Encoder(n_b, n_code, n_hidden, generator)
        self.log_weight = nn.Parameter(torch.zeros(n_code))

    def input_weights(self) -> list[Tensor]:
        return [self.encoder_a.first.weight, self.encoder_b.first.weight]

    def forward(self, a: Tensor, b: Tensor, n_negatives: int) -> tuple[Tensor, Tensor]:
        (f, u), (g, v) = self.encoder_a(a), self.encoder_b(b)
        weight = (self._LOG_WEIGHT_SPEED * self.log_weight).exp()
        u = u + (f * f) @ (self.encoder_a.curvature - weight / 2)
        v = v + (g * g) @ (self.encoder_b.curvature - weight / 2)
        # Two more columns let the product add u and v as well.
        ones = torch.ones_like(u)
        scores = torch.column_stack([f * weight, u, ones]) @ torch.column_stack([g, ones, v]).T
        return _SplitDiagonal.apply(scores)  # type: ignore[no-untyped-call]


def _off_diagonal(square: Tensor) -> Tensor:
    side = len(square)
    return square.view(-1)[1:].view(side - 1, side + 1)[:, :-1]


class _SplitDiagonal(torch.autograd.Function):
    """A square's diagonal and the rest. Autograd's own slicing would fill and add three squares."""

    @staticmethod
    def forward(_: object, square: Tensor) -> tuple[Tensor, Tensor]:
        return square.diagonal().clone(), _off_diagonal(square).reshape(len(square), -1).contiguous()

    @staticmethod
    def backward(_: object, diagonal: Tensor, rest: Tensor) -> Tensor:
        side = len(diagonal)
        square = diagonal.new_empty(side, side)
        square.diagonal().copy_(diagonal)
        _off_diagonal(square).copy_(rest.reshape(side - 1, side))
        return square
