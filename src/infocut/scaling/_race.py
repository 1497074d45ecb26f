"""Fitting every model that suits the data with more and more work, and dropping those that fall behind."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from infocut.cuts import Cuts
from infocut.data import Samples, head
from infocut.estimators import LEAST_SAMPLES
from infocut.models import Scale
from infocut.runtime import Checkpoint, MissingExtraError, active_client, parallel_map, warning
from infocut.runtime.errors import require_torch
from infocut.runtime.progress import progress_bar, reporting_to
from infocut.scaling._contenders import CONTENDERS, contenders_for, is_running_text
from infocut.scaling._heat import EFFORTS, Heat, HeatRunner

# Tuned on the built-in fields, and on twins of MNIST and CIFAR-10 with seeds of their own. A model stays in the race
# while it trails by less than so many times the largest MI found, plus so many nats a feature for its overfitting.
_FIRST_MARGIN, _LATER_MARGIN, _MOST_FINALISTS = (1.5, 0.02), (0.75, 0.01), 3
_QUICK_NOTE = warning(
    "quick",
    "Quick fits can miss a hidden class or a parity altogether, and the band does not allow for that.",
    'Check with effort="standard".',
    "Check with --effort standard.",
)
_VALUES_FOR_SCALE = 2**22
# Of the time of one fit.
_SHARES_OF_TIME = {"Fitting": 0.8, "Training": 0.8, "Scoring": 0.2}


class Race:
    """`heats` holds each model's rounds so far. Every finished heat goes into the checkpoint under `label`."""

    def __init__(
        self, samples: Samples, effort: str, seed: int, device: str, checkpoint: Checkpoint, label: str
    ) -> None:
        self._samples, self._effort, self._seed = samples, effort, seed
        self._device = device
        self._checkpoint, self._label = checkpoint, label
        first = head(samples, 64 + _VALUES_FOR_SCALE // math.prod(samples.shape)).to_array()
        self.scale = Scale.of(first, samples._is_text or None)
        self.is_text = is_running_text(samples, self.scale)
        self.heats: dict[str, list[Heat]] = {}
        self.notes = [_QUICK_NOTE] if effort == "quick" else []

    def run(self, cuts: Cuts) -> None:
        efforts, n_features = EFFORTS[self._effort], math.prod(self._samples.shape)
        names = self._entrants()
        # Early rounds have more models, so they take more of the time than their effort says.
        weights = np.array(efforts) ** 0.75
        with progress_bar("Fitting models", weights.sum()) as advance:
            for index, effort in enumerate(efforts):
                step = partial(_scaled, advance, weights[index] / len(names))
                heats = self._round(names, effort, cuts, step)
                if index == 0:
                    heats = self._comparable(heats)
                for heat in heats:
                    self.heats[heat.name] = [*(own for own in self.heats.get(heat.name, []) if own is not heat), heat]
                names = _survivors(heats, n_features, is_first=index == 0)

    @property
    def standings(self) -> list[Heat]:
        """Each model's last round, from the best to the worst."""
        return _ranked([heats[-1] for heats in self.heats.values()])

    @property
    def winner(self) -> list[Heat]:
        return self.heats[self.standings[0].name]

    @property
    def pilot(self) -> Heat:
        """A cheap round of the winner, to repeat for other questions: the second, unless that is its last."""
        return self.winner[1 if len(self.winner) > 2 else 0]

    def refit(self, effort: float, cuts: Cuts, purpose: str, twin_of: str | None = None) -> Heat:
        """The winner again with less work: for other cuts, or on draws from another model."""
        with progress_bar("Checking the best model", 1) as advance:
            return self._round([self.winner[-1].name], effort, cuts, advance, f"-{purpose}", twin_of)[0]

    @property
    def has_settled(self) -> bool:
        """Whether only a fit with half the work can say if the winner has more to learn."""
        return CONTENDERS[self.winner[-1].name].settles

    @property
    def optimism_share(self) -> float:
        return CONTENDERS[self.winner[-1].name].optimism_share

    def _entrants(self) -> list[str]:
        names = contenders_for(self._samples, self.scale)
        plain = [name for name in names if not CONTENDERS[name].needs_torch]
        try:
            if plain != names and not active_client():
                require_torch()
        except MissingExtraError:
            cause = "PyTorch is not installed, so the recurrent network was left out. It is the best on some text."
            self.notes.append(warning("no-torch", cause, "Run `pip install torch`, and scan again."))
            return plain
        return plain if len(self._samples) < LEAST_SAMPLES else names

    def _comparable(self, heats: list[Heat]) -> list[Heat]:
        """Only the network takes continuous values beside discrete ones, so such data are left to it."""
        if all(heat.is_comparable for heat in heats) or len(heats) == 1:
            return heats
        return [heat for heat in heats if heat.is_comparable == bool(len(self.scale.levels))]

    def _key(self, name: str, effort: float) -> str:
        contender = CONTENDERS[name]
        revision = f"-r{contender.revision}" if contender.revision else ""
        return f"{self._label}-{name}{revision}-{min(effort, contender.most_effort):.3g}"

    def _round(
        self,
        names: list[str],
        effort: float,
        cuts: Cuts,
        advance: Callable[[float], None],
        suffix: str = "",
        twin_of: str | None = None,
    ) -> list[Heat]:
        keys = {name: self._key(name, effort) + suffix for name in names}
        missing = [name for name in names if self._checkpoint.get(keys[name], Heat) is None]
        advance(len(names) - len(missing))
        is_over = threading.Event()

        def listen(description: str, share: float) -> None:
            if is_over.is_set():
                raise CancelledError
            advance(share * _SHARES_OF_TIME.get(description, 0))

        runner = HeatRunner(self._samples, self.scale, cuts, self._effort, effort, self._seed, self._device)
        fit = partial(runner.run, twin_of=twin_of)
        try:
            # One BLAS thread a fit keeps results the same on any number of cores. The cores go to separate fits.
            with threadpool_limits(1):
                parallel_map(
                    fit if active_client() else partial(_heard, fit, listen),
                    list(zip(missing)),
                    n_jobs=2,
                    threads=True,
                    may_leave=bool(active_client()),
                    on_result=lambda index, heat: self._checkpoint.put(keys[missing[index]], heat),
                )
        finally:
            is_over.set()
        return [heat for name in names if (heat := self._checkpoint.get(keys[name], Heat))]


def _scaled(advance: Callable[[float], None], factor: float, steps: float) -> None:
    advance(factor * steps)


def _heard(fit: Callable[[str], Heat], listen: Callable[[str, float], None], name: str) -> Heat:
    with reporting_to(listen):
        return fit(name)


def _ranked(heats: list[Heat]) -> list[Heat]:
    """By held-out likelihood, except that a model that reads clearly below 0 comes last."""
    return sorted(heats, key=lambda heat: (heat.has_failed, heat.nll))


def _survivors(heats: list[Heat], n_features: int, *, is_first: bool) -> list[str]:
    """A model's MI is off by about as much as its NLL, so the largest MI found is the scale of what matters."""
    ranked, (peaks, nats_a_feature) = _ranked(heats), _FIRST_MARGIN if is_first else _LATER_MARGIN
    reach = ranked[0].nll + peaks * max(1.0, *(heat.nats.max() for heat in ranked[:2])) + nats_a_feature * n_features
    return [heat.name for heat in ranked[: None if is_first else _MOST_FINALISTS] if heat.nll <= reach]
