"""Even with a perfect critic, the InfoNCE bound stays under ln N. It needs PyTorch."""

import math

import torch

from infocut.losses import info_nce, info_nce_bound

dimensions, correlation = 8, 0.8
truth = -dimensions * math.log(1 - correlation**2) / 2
generator = torch.Generator().manual_seed(0)
x, noise = torch.randn(2, 8192, dimensions, generator=generator)
y = correlation * x + math.sqrt(1 - correlation**2) * noise

# These embeddings' dot product over the temperature is the true log density ratio, up to a term in x alone.
queries = torch.column_stack([x, torch.ones(len(x))])
keys = torch.column_stack([correlation * y, -(correlation**2) * y.square().sum(dim=1) / 2])

bounds = {}
print(f"The truth is {truth:.2f} nats.")
for n_candidates in (4, 16, 64, 512, 4096):
    batches = zip(queries.split(n_candidates), keys.split(n_candidates), strict=True)
    losses = [info_nce(query, key, temperature=1 - correlation**2, normalize=False) for query, key in batches]
    bounds[n_candidates] = info_nce_bound(torch.stack(losses).mean().item(), n_candidates)
    print(f"{n_candidates - 1:5} negatives: bound {bounds[n_candidates]:.2f}, ceiling {math.log(n_candidates):.2f}")
