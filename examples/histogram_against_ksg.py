"""A plain histogram reads low with few bins and high with many. Nearest neighbours hardly depend on their setting."""

import numpy as np

import infocut
from infocut.estimators import KSG, Histogram

x, noise = np.random.default_rng(0).normal(size=(2, 1000))
y = 0.9 * x + np.sqrt(1 - 0.9**2) * noise
truth = -np.log(1 - 0.9**2) / 2

estimators = {f"{bins} bins": Histogram(bins=bins, binning="width", bias_correction=False) for bins in (4, 16, 100)}
estimators |= {f"KSG, k={k}": KSG(k=k) for k in (3, 6, 12)}
errors = {name: infocut.mutual_information(x, y, estimator=each).nats - truth for name, each in estimators.items()}
print(f"The truth is {truth:.3f} nats.")
for name, error in errors.items():
    print(f"{name:10} error {error:+.3f}")
