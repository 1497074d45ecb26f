"""Comparing the candidates: a short training run each at an equal number of parameters, and more for the leaders."""

import math
from dataclasses import dataclass, replace

import numpy as np

from infocut.data import Floats, Ints, split_off
from infocut.models import ShortRun
from infocut.networks._design.candidates import Planner
from infocut.networks._results import Candidate
from infocut.numerics.gains import is_clear_gain
from infocut.runtime import Stage, parallel_map

# Tuned on the jester and dna tables, and on drawn fields.
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.15, 2000
# The most rows in each round; and the most rows times parameters, down to `_LEAST_ROWS`.
_FIRST_ROUND, _FINAL_ROUND, _LEAST_ROWS = (6000, 4e8), (20_000, 1.6e9), 2000
# The first round's bonds grow through these, since full ones may overfit. The final sweeps at full size.
_EARLY_BONDS, _N_FINAL_SWEEPS, _N_FINALISTS = (3, 6), 2, 3
# A candidate that trails by this share of the leader's NLL does not catch up.
_HOPELESS = 0.025
# A lead under the first share of the NLL is a tie, and so is one under the second that chance explains.
_TIE, _NOISY_TIE = 0.001, 0.004


@dataclass
class ShortTrial:
    candidate: Candidate
    run: ShortRun
    # Of each held-out sample, after the best sweep so far.
    losses: Floats

    @property
    def nll(self) -> float:
        return float(self.losses.mean())

    def is_tied_with(self, leader: "ShortTrial") -> bool:
        gaps = self.losses - leader.losses
        is_within_noise = gaps.mean() <= _NOISY_TIE * leader.nll and not is_clear_gain(gaps, 2)
        return bool(gaps.mean() <= _TIE * leader.nll + 1e-12 or is_within_noise)


def train_briefly(
    planner: Planner, candidates: list[Candidate], seed: int, stage: Stage
) -> tuple[list[Candidate], list[str]]:
    """The candidates from the best, with their `trial_nlls`; and the names of those that tie with the best."""
    sites = planner.sites
    held_out = split_off(sites.codes, _HELD_OUT_SHARE, _MOST_HELD_OUT, axis=1)[0]
    training = sites.filled[:, held_out.shape[1] :]
    trials = [
        ShortTrial(each, ShortRun(each.tree, sites.bases, training, seed), np.full(1, np.inf)) for each in candidates
    ]

    def extend(trial: ShortTrial, sizes: Ints, caps: list[int], n_rows: int) -> None:
        def train() -> tuple[list[Floats], Floats]:
            states = trial.run.extend([sizes.clip(max=cap) for cap in caps], n_rows)
            losses = min([trial.losses, *(-state.log_probabilities(held_out) for state in states)], key=np.mean)
            return trial.run.tensors, losses

        part = stage.part(trial.candidate.name, len(trial.candidate.trial_nlls))
        trial.run.tensors, trial.losses = part.once(trial.run.generator, train)
        trial.candidate = replace(trial.candidate, trial_nlls=(*trial.candidate.trial_nlls, trial.nll))

    def run(entrants: list[ShortTrial], sized: list[Candidate], caps: list[int], most_rows: int, work: float) -> None:
        n_rows = int(np.clip(work / max(each.n_parameters for each in sized), _LEAST_ROWS, most_rows))
        tasks = [(trial, each.bonds, caps, n_rows) for trial, each in zip(entrants, sized, strict=True)]
        parallel_map(extend, tasks, n_jobs=-1, description="Trying candidates", threads=True, may_leave=False)
        entrants.sort(key=lambda trial: trial.nll)

    equal = candidates
    if planner.budget == math.inf:
        # That of the largest MPS.
        budget = max(each.n_parameters for each in candidates if each.kind == "mps")
        equal = [replace(planner, budget=budget).sized(each.name, each.tree) for each in candidates]
    run(trials, equal, [*_EARLY_BONDS, planner.max_bond], *_FIRST_ROUND)
    finalists = [trial for trial in trials[:_N_FINALISTS] if trial.nll <= trials[0].nll * (1 + _HOPELESS)]
    n_finalists = len(finalists)
    if n_finalists > 1:
        run(finalists, [trial.candidate for trial in finalists], [planner.max_bond] * _N_FINAL_SWEEPS, *_FINAL_ROUND)
    tied = [trial.candidate.name for trial in finalists if trial.is_tied_with(finalists[0])]
    return [trial.candidate for trial in finalists + trials[n_finalists:]], tied
