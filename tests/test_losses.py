import math

import pytest
import torch

from infocut import InputError
from infocut.losses import info_nce, info_nce_bound


def draw(*shape, seed=0, dtype=torch.float64):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed), dtype=dtype)


def by_hand(query, candidates, own):
    scores = [math.exp(torch.cosine_similarity(query, key, dim=0) / 0.3) for key in candidates]
    return -math.log(scores[own] / sum(scores))


def test_each_kind_of_negatives_matches_the_definition():
    query, positive, shared, own = draw(4, 3), draw(4, 3, seed=1), draw(5, 3, seed=2), draw(4, 5, 3, seed=3)
    for negatives, expected in [
        (None, [by_hand(query[i], positive, i) for i in range(4)]),
        (shared, [by_hand(query[i], [positive[i], *shared], 0) for i in range(4)]),
        (own, [by_hand(query[i], [positive[i], *own[i]], 0) for i in range(4)]),
    ]:
        losses = info_nce(query, positive, negatives, temperature=0.3, reduction="none")
        assert losses.tolist() == pytest.approx(expected)


def test_gradients_reach_every_input_and_the_temperature():
    inputs = [draw(3, 2), draw(3, 2, seed=1), draw(3, 4, 2, seed=2), torch.tensor(0.5, dtype=torch.float64)]
    inputs = [tensor.requires_grad_() for tensor in inputs]
    assert torch.autograd.gradcheck(lambda q, p, n, t: info_nce(q, p, n, temperature=t), inputs)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_with_a_zero_row_is_finite_and_equals_float32(dtype):
    query = (300 * draw(64, 32)).to(dtype)
    query[0] = 0
    positive = (query + 200 * draw(64, 32, seed=1)).to(dtype)
    expected = info_nce(query.float(), positive.float(), temperature=0.01)
    with torch.autocast("cpu", dtype=dtype):
        loss = info_nce(query.requires_grad_(), positive, temperature=0.01)
    loss.backward()
    assert loss.item() == pytest.approx(expected.item(), rel=1e-6)
    assert loss.item() > 0
    assert query.grad.isfinite().all()


def test_the_bound_with_the_true_critic_is_tight():
    x = draw(3000, 1)
    y = 0.8 * x + 0.6 * draw(3000, 1, seed=1)
    # The dot product of these is the log density ratio, up to a term in x alone.
    query, keys = torch.hstack([x, torch.ones_like(x)]), torch.hstack([0.8 * y, -0.32 * y**2])
    loss = info_nce(query, keys, temperature=0.36, normalize=False)
    assert info_nce_bound(loss, 3000).item() == pytest.approx(0.511, abs=0.04)


@pytest.mark.parametrize(
    "call",
    [
        lambda: info_nce(draw(4, 3), draw(5, 3)),
        lambda: info_nce(draw(1, 3), draw(1, 3)),
        lambda: info_nce(draw(4, 3), draw(4, 3), draw(2, 5, 3)),
        lambda: info_nce(draw(4, 3), draw(4, 3), temperature=0),
        lambda: info_nce(draw(4, 3).numpy(), draw(4, 3)),
        lambda: info_nce_bound(0.1, 1),
    ],
)
def test_wrong_input(call):
    with pytest.raises(InputError):
        call()
