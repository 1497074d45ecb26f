"""Two effects of one cause share information, until the cause is given."""

import numpy as np

import infocut

rng = np.random.default_rng(0)
temperature = rng.uniform(0, 35, 600)
ice_creams = rng.poisson(20 + 4 * temperature)
sunburns = rng.poisson(np.exp(temperature / 10))

plain = infocut.independence_test(ice_creams, sunburns, n_resamples=199)
conditional = infocut.independence_test(ice_creams, sunburns, given=temperature, n_resamples=199)
print(f"On their own:           {plain.estimate.nats:5.2f} nats, p = {plain.pvalue:.3f}")
print(f"Given the temperature:  {conditional.estimate.nats:5.2f} nats, p = {conditional.pvalue:.3f}")
