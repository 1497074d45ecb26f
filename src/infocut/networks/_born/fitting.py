"""From encoded rows to a trained mixture of one or more networks."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from infocut.data import Array
from infocut.models import BornMixture, train_looped, train_tree
from infocut.networks._born.blur import blurred, can_blur
from infocut.networks._born.structures import LOOPED, SizedGraph, plans
from infocut.networks._sites import Sites
from infocut.runtime import Stage, parallel_map, progress_bar, reporting_to

_N_GUIDING_ROWS = 2000


@dataclass(frozen=True)
class FittedNetworks:
    # The rows that were trained on.
    sites: Sites
    plans: list[SizedGraph]
    # For each plan: its `state`, `history` and `has_converged`.
    runs: list[Any]
    mixture: BornMixture
    # The width of the smoothed bootstrap, or 0 if the rows were taken as they are.
    blur: float = 0.0


@dataclass(frozen=True)
class BornRecipe:
    structure: Any
    max_bond: int | None
    n_components: int
    max_sweeps: int

    def fit(self, sites: Sites, held_out: Array, generator: np.random.Generator, stage: Stage) -> FittedNetworks:
        """A small table of real values is also tried blurred, and the held-out rows choose."""
        fits = [self._fit_rows(sites, held_out, generator, stage.part("rows"))]
        if not (held_out.size and can_blur(sites.encoding, sites.codes.shape[1])):
            return fits[0]
        codes, width = blurred(sites.encoding, sites.codes, generator)
        # A few dozen held-out rows would stop training by chance.
        guide, codes = np.hsplit(codes, [_N_GUIDING_ROWS])
        fit = self._fit_rows(replace(sites, codes=codes), held_out, generator, stage.part("blurred"), guide)
        fits.append(replace(fit, blur=width))
        return max(fits, key=lambda fit: fit.mixture.log_probabilities(held_out).mean())

    def _fit_rows(
        self, sites: Sites, held_out: Array, generator: np.random.Generator, stage: Stage, guide: Array | None = None
    ) -> FittedNetworks:
        listed, bases = plans(self.structure, self.max_bond, self.n_components, sites, generator, stage), sites.bases

        def train(k: int, own: np.random.Generator) -> Any:
            plan, part = listed[k], stage.part("network", k)
            if plan.name in LOOPED:
                grid, bond = sites.encoding._grid, int(plan.sizes[0])
                return train_looped(plan.graph, grid, bases, bond, sites.codes, held_out, self.max_sweeps, own, part)
            return train_tree(plan.graph, bases, plan.sizes, sites.codes, held_out, self.max_sweeps, own, guide, part)

        def train_quietly(k: int, own: np.random.Generator) -> Any:
            with reporting_to(lambda description, share: advance(share if description == "Training" else 0)):
                return train(k, own)

        if len(listed) == 1:
            runs = [train(0, generator)]
        else:
            tasks = list(enumerate(generator.spawn(len(listed))))
            # PyTorch's settings are not a thread's own.
            n_jobs = 1 if listed[0].name in LOOPED else -1
            with progress_bar("Training", len(tasks)) as advance:
                runs = parallel_map(train_quietly, tasks, n_jobs=n_jobs, threads=True, may_leave=False)
        return FittedNetworks(sites, listed, runs, BornMixture.fit([run.state for run in runs], held_out))
