"""From encoded rows to a trained mixture of one or more networks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from infocut.data import Array, Floats
from infocut.models import PAULI, BornMixture, train_looped, train_tree
from infocut.networks._born.blur import blurred, can_blur
from infocut.networks._born.shots import SAME_FIDELITY
from infocut.networks._born.structures import LOOPED, SizedGraph, continued_plan, plans
from infocut.networks._born.totals import total_of
from infocut.networks._sites import Sites
from infocut.runtime import Stage, parallel_map, progress_bar, reporting_to

_N_GUIDING_ROWS, _MOST_PAIRS = 2000, 3


@dataclass(frozen=True)
class FittedNetworks:
    recipe: "BornRecipe"
    # The rows that were trained on.
    sites: Sites
    plans: list[SizedGraph]
    # For each plan: its `state`, `history` and `has_converged`.
    runs: list[Any]
    mixture: BornMixture
    # The width of the smoothed bootstrap, or 0 if the rows were taken as they are.
    blur: float = 0.0
    keeps_total: bool = False
    # False if no second start led to the same state.
    is_confirmed: bool = True


@dataclass(frozen=True)
class BornRecipe:
    structure: Any
    max_bond: int | None
    n_components: int
    max_sweeps: int
    # The networks to go on from.
    previous: Sequence[Any] = ()
    # The codes are levels of `PAULI`.
    is_measured: bool = False
    # The sum that all samples have.
    conserved: int | None = None
    # The training codes with their weights, where the sites hold only a draw of them.
    weighted: tuple[Array, Floats] | None = None

    def fit(self, sites: Sites, held_out: Array, generator: np.random.Generator, stage: Stage) -> FittedNetworks:
        """A small table of real values is also tried blurred, and the held-out rows choose."""
        if self.is_measured and not self.previous:
            return self._fit_until_confirmed(sites, held_out, generator, stage)
        fits = [self._fit_rows(sites, held_out, generator, stage.part("rows"))]
        if not (held_out.size and can_blur(sites.encoding, sites.codes.shape[1])):
            return fits[0]
        codes, width = blurred(sites.encoding, sites.codes, generator)
        # A few dozen held-out rows would stop training by chance.
        guide, codes = np.hsplit(codes, [_N_GUIDING_ROWS])
        unweighted = replace(self, weighted=None)
        fit = unweighted._fit_rows(replace(sites, codes=codes), held_out, generator, stage.part("blurred"), guide)
        fits.append(replace(fit, blur=width))
        return max(fits, key=lambda fit: fit.mixture.log_probabilities(held_out).mean())

    def _fit_until_confirmed(
        self, sites: Sites, held_out: Array, generator: np.random.Generator, stage: Stage
    ) -> FittedNetworks:
        """Complex amplitudes have local optima. So two starts are trained at a time, until the best recurs."""
        runs: list[Any] = []
        for attempt in range(_MOST_PAIRS):
            fit = self._fit_rows(sites, held_out, generator, stage.part("starts", attempt), n_starts=2)
            runs += fit.runs
            judges = held_out if held_out.size else sites.codes
            best, *others = sorted(runs, key=lambda run: -run.state.log_probabilities(judges).mean())
            if is_confirmed := max(best.state.fidelity(run.state) for run in others) > SAME_FIDELITY:
                break
        mixture = BornMixture([best.state], np.ones(1))
        return replace(fit, plans=fit.plans[:1], runs=[best], mixture=mixture, is_confirmed=is_confirmed)

    def _fit_rows(
        self,
        sites: Sites,
        held_out: Array,
        generator: np.random.Generator,
        stage: Stage,
        guide: Array | None = None,
        n_starts: int = 1,
    ) -> FittedNetworks:
        if self.previous:
            listed = [continued_plan(self.structure, self.max_bond, state, sites) for state in self.previous]
        else:
            listed = plans(self.structure, self.max_bond, self.n_components, sites, generator, stage) * n_starts
        bases = self.previous[0].bases if self.previous else sites.bases
        bases = [PAULI] * len(bases) if self.is_measured else bases
        total = None if self.conserved is None else total_of(sites.encoding, self.conserved)
        total = total if total and all(own.name not in LOOPED and total.fits(own.graph) for own in listed) else None

        def train(k: int, own: np.random.Generator) -> Any:
            plan = listed[k]
            shared: Any = {
                "start": self.previous[k].tensors if self.previous else None,
                "stage": stage.part("network", k),
            }
            if plan.name in LOOPED:
                shape = plan.graph, sites.encoding._grid, bases, int(plan.sizes[0])
                return train_looped(*shape, sites.codes, held_out, self.max_sweeps, own, **shared)
            codes, weights = self.weighted or (sites.codes, None)
            rows = codes, held_out, self.max_sweeps, own
            return train_tree(plan.graph, bases, plan.sizes, *rows, weights=weights, total=total, guide=guide, **shared)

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
        mixture = BornMixture.fit([run.state for run in runs], held_out)
        return FittedNetworks(self, sites, listed, runs, mixture, keeps_total=total is not None)
