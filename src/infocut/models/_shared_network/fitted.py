"""A trained network, and the likelihoods that it gives."""

from dataclasses import dataclass

import numpy as np

from infocut.data import Array
from infocut.models._shared_network.architecture import Architecture
from infocut.models._shared_network.arrays import Weights
from infocut.models._shared_network.engines import running_on

_SCORED_ROWS = 64


@dataclass(frozen=True)
class FittedNetwork:
    network: Architecture
    weights: list[Weights]
    # Where training left the gains of the slots' own weights, and how many steps it took.
    gains: list[Array]
    n_steps: int

    def log_conditionals(self, samples: Array, device: str) -> Array:
        codes = self.network.coding.codes(samples)
        layouts = self.network.layouts
        logs = np.empty((len(layouts), len(codes), codes.shape[1] - 1), np.float32)
        with running_on(device) as (engine, each):
            loaded = [list(map(engine.load, pair)) for pair in zip(layouts, self.weights, strict=True)]

            def score(start: int) -> None:
                rows = slice(start, start + _SCORED_ROWS)
                for k, reader in enumerate(self.network.readers):
                    batch = engine.load(reader.batch(codes[rows]))
                    logs[k, rows, layouts[k].order] = engine.score(batch, *loaded[k])

            list(each(score, range(0, len(codes), _SCORED_ROWS)))
        logs -= self.network.coding.log_units(samples, codes)
        return logs
