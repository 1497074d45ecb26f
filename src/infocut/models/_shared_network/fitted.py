"""A trained network, and the likelihoods that it gives."""

from dataclasses import dataclass

import numpy as np

from infocut.data import Array
from infocut.models._gaussian.normal import MultivariateNormal
from infocut.models._shared_network.architecture import Architecture
from infocut.models._shared_network.arrays import Weights
from infocut.models._shared_network.engines import running_on

_SCORED_ROWS = 64
_LINEAR_VALUES = 2**25


@dataclass(frozen=True)
class FittedNetwork:
    network: Architecture
    weights: list[Weights]
    device: str

    def log_conditionals(self, samples: Array) -> Array:
        codes = self.network.coding.codes(samples)
        logs = self._log_levels(codes)
        logs -= self.network.coding.log_units(samples, codes)
        return logs

    def _log_levels(self, codes: Array) -> Array:
        layouts = self.network.layouts
        logs = np.empty((len(layouts), len(codes), codes.shape[1] - 1), np.float32)
        with running_on(self.device) as (engine, each):
            loaded = [list(map(engine.load, pair)) for pair in zip(layouts, self.weights, strict=True)]

            def score(start: int) -> None:
                rows = slice(start, start + _SCORED_ROWS)
                for k, reader in enumerate(self.network.readers):
                    batch = engine.load(reader.batch(codes[rows]))
                    logs[k, rows, layouts[k].order] = engine.score(batch, *loaded[k])

            list(each(score, range(0, len(codes), _SCORED_ROWS)))
        return logs

    def scores(self, codes: Array) -> Array:
        """The features as the network reads them, in flat rows."""
        coding = self.network.coding
        return coding.scores.take(coding.levels(codes)[:-1].T)

    def linear_lead(self, training: Array, checked: Array) -> float:
        """The nats a row by which a Gaussian of the real scores beats the network, on the codes `checked`.

        The Gaussian is allowed the d (d + 3) / 4n nats that fitting its own weights costs it.
        """
        coding = self.network.coding
        training = training[: _LINEAR_VALUES // len(coding.is_real)]
        gaussian = MultivariateNormal().fit(self.scores(training))
        # The outer levels are open, and a Gaussian's tail holds about its last density.
        widths = coding.widths.take(coding.levels(checked)[:-1])[coding.is_real].clip(max=1)
        linear = gaussian.log_marginals(self.scores(checked), coding.is_real[None]) + np.log(widths).sum(axis=0)
        network = self._log_levels(checked)[..., coding.is_real].sum(axis=2)
        d = coding.is_real.sum()
        return float(linear.mean() - network.mean() + d * (d + 3) / (4 * len(training)))
