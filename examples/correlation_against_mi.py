"""Correlation sees straight lines. Mutual information sees any dependence."""

import numpy as np

import infocut

rng = np.random.default_rng(0)
x, noise = rng.uniform(-1, 1, 5000), 0.2 * rng.normal(size=5000)
relations = {"line": x + noise, "parabola": 2 * x**2 + noise, "wave": np.cos(4 * np.pi * x) + noise, "none": noise}

results = {name: (np.corrcoef(x, y)[0, 1], infocut.mutual_information(x, y)) for name, y in relations.items()}
for name, (correlation, estimate) in results.items():
    print(f"{name:9} correlation {correlation:5.2f}   MI {estimate.nats:5.2f} +/- {estimate.stderr:.2f} nats")

# XOR depends on neither input alone. Only the pair, or conditioning on one of them, shows it.
a, b = rng.integers(2, size=(2, 5000))
print(f"XOR       alone {infocut.mutual_information(a, a ^ b).bits:.2f} bits", end="")
print(f", given the other input {infocut.mutual_information(a, a ^ b, given=b).bits:.2f} bits")
