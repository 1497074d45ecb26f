"""`infocut.scan`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from infocut.cuts import Cuts
from infocut.data import Periodic, Samples, Symmetries, fingerprint, unit_exponents
from infocut.estimators import KSG, BuiltIn, Estimator, find_estimator
from infocut.estimators.best_fit import BestFit
from infocut.fitting import FitSettings, Question, effort_level
from infocut.numerics.neighbours import require_quick_search
from infocut.runtime import (
    MAX_REPEATS,
    Checkpoint,
    Estimate,
    Identity,
    InputError,
    Note,
    PathLike,
    Seed,
    active_client,
    as_seed,
    at_most,
    child_seed,
    find_device,
    require_job_count,
    single_threaded,
)
from infocut.scaling._assembly import assemble
from infocut.scaling._asymmetry import checked
from infocut.scaling._auto import measure_auto, model_names
from infocut.scaling._checks import SampleChecks
from infocut.scaling._control import heed_control, shuffle_sites
from infocut.scaling._curve import ScalingCurve
from infocut.scaling._data import ScanData
from infocut.scaling._gaps import WholeSamples
from infocut.scaling._inputs import choose_cuts, open_samples, with_units
from infocut.scaling._measure import Measured, ScanRunner
from infocut.scaling._migration import migrate_fits

_ROWS_COMPARED = 10_000


def scan(
    data: Any,
    cuts: str | Cuts | Any = "auto",
    *,
    estimator: str | Estimator | Sequence[str | Estimator] = "auto",
    sizes: Iterable[int] | None = None,
    channel_axis: int | None = None,
    n_repeats: int = 1,
    rng: Seed = 0,
    n_jobs: int | None = None,
    control: bool = False,
    checkpoint: PathLike | None = None,
    effort: Literal["quick", "standard", "thorough"] = "standard",
    periodic: Periodic = False,
    symmetries: str | Iterable[str] = (),
    device: str = "cpu",
    models: str | Iterable[str] | None = None,
) -> ScalingCurve:
    """Measure how MI grows across cuts of the data, and name the law that it follows.

    Each cut parts the grid into A and B, and gets I(A; B) = H(A) + H(B) - H(A, B). Equation numbers here and elsewhere
    are those of Convy, Huggins, Liao and Whaley, Mach. Learn.: Sci. Technol. 3, 015017 (2022).

    Parameters
    ----------
    data : array of shape (n_samples, *grid)
        An array, memory map, list, data frame or CPU tensor on a 1-D, 2-D or 3-D grid, with NaN in any gaps; or the
        samples that `infocut.io.read_samples` or a field's `stream` returns.
    cuts : str, Cuts or masks
        "squares", "rows", "columns", "prefixes", a family from `infocut.cuts`, or a list of masks.
        "auto" is centred squares or cubes, and prefixes on a 1-D grid.
    estimator : str, estimator, or a list of them
        "gaussian", "chain", "classifier", or a configured object from `infocut.estimators`. "auto" is the curve of
        `infocut.fit_density`: a Gaussian if the data look like one, and otherwise the best of several models by
        held-out likelihood. Of a list, the first gives the curve, and the others its `overlays`.
    sizes : iterable of int, optional
        Which cuts of the family to scan.
    channel_axis : int, optional
        An axis of `data` that is no part of the grid, such as -1 for colour images.
    n_repeats : int
        Fits of each cut, for an estimator that is random.
    rng : int, Generator or None
        The same data and seed give the same curve, whatever `n_jobs` is.
    n_jobs : int, optional
        How many fits run at once, as in joblib: -1 is one a core, which is the default for the models of "auto". With
        1, training takes one thread. Under joblib's Dask back end, fits go to the cluster.
    control : bool
        Also scan the data with each site shuffled on its own, where the estimator must read 0.
    checkpoint : folder, optional
        Where each finished fit is stored. The same call then resumes, and any other is refused, as is an
        estimator of your own that cannot be shown to be the same.
    effort : {"quick", "standard", "thorough"}
        How much work "auto" spends on its models: an eighth of the standard, or four times it. It is no time limit, so
        results repeat.
    periodic : bool, or one for each axis of the grid
        The axes that wrap around.
    symmetries : any of "translation", "reflection", "rotation" and "flip"
        Moves that leave the distribution as it is. Models learn from every sample's images under them, and each cut is
        averaged over its own. A flip negates signed values, and swaps 0 with 1. Those that the data lack get a note.
    device : str
        Where the networks of "auto", and of estimators given by name, are trained: "cpu", or a PyTorch device such as
        "cuda".
    models : str or list of str, optional
        The models that "auto" may choose among, by the names that `ScalingCurve.models` shows.

    Examples
    --------
    >>> from infocut import fields
    >>> curve = scan(fields.neighbor((12, 12), -0.2).sample(20_000, rng=0))
    >>> curve.law.name
    'boundary'
    """
    work = Scan(
        data,
        cuts,
        sizes,
        estimator=estimator,
        n_repeats=n_repeats,
        models=models,
        effort=effort,
        periodic=periodic,
        symmetries=symmetries,
        channel_axis=channel_axis,
        device=device,
        rng=rng,
        n_jobs=n_jobs,
        checkpoint=checkpoint,
    )
    return work.curve(control)[0]


class Scan:
    """The checked arguments of `scan`, and the work that they ask for. Among the `methods`, None stands for "auto"."""

    def __init__(
        self,
        data: Any,
        cuts: Any,
        sizes: Iterable[int] | None,
        *,
        rng: Seed,
        checkpoint: PathLike | None,
        channel_axis: int | None = None,
        periodic: Periodic = False,
        symmetries: str | Iterable[str] = (),
        models: str | Iterable[str] | None = None,
        effort: str = "standard",
        device: str = "cpu",
        n_jobs: int | None = None,
        estimator: Any = "auto",
        n_repeats: int = 1,
    ) -> None:
        self.methods = _choose_estimators(estimator, str(device))
        n_repeats = at_most(n_repeats, "n_repeats", MAX_REPEATS)
        seed = as_seed(rng)
        level = effort_level(effort)
        require_job_count(n_jobs)
        if (names := model_names(models)) and None not in self.methods:
            raise InputError('A choice of models is for the estimator "auto". Leave one of the two out.')
        samples = open_samples(data, channel_axis)
        family = choose_cuts(cuts, samples, sizes, periodic)
        if any(isinstance(method, KSG) for method in self.methods):
            _require_searchable(samples)
        self._whole = WholeSamples.of(samples)
        samples = self._whole.samples
        if samples._absent is not None:
            family = choose_cuts(cuts, samples, family.sizes.tolist(), periodic)
        group = None
        self._notes: list[Note] = []
        if symmetries:
            group = Symmetries.declared(symmetries, family.shape, family.periodic, next(samples.batches()))
            group, self._notes = checked(group, samples)
        self.exponents = unit_exponents(next(samples.batches()))
        if group and self.exponents.any():
            # Sites that a symmetry swaps must keep one unit.
            self.exponents[...] = self.exponents[self.exponents != 0].max()
        samples = with_units(replace(samples, _symmetries=group), self.exponents)
        self.checks = SampleChecks(samples, family.shape, is_periodic=any(family.periodic))
        self.recorded: dict[str, Any] = {
            "effort": level,
            "models": ", ".join(names) or None,
            "device": None if device == "cpu" else str(device),
            "channel_axis": None if channel_axis is None else int(channel_axis),
            "periodic": list(family.periodic) or None,
            "symmetries": ", ".join(group.names) if group else None,
            "n_repeats": n_repeats,
            "rng": seed,
        }
        identity = Identity(self.methods if checkpoint is not None else None)
        claim = {
            "data": "" if checkpoint is None else fingerprint(self.checks.samples),
            "cuts": Identity([family.sizes, np.array([cut.mask for cut in family])]).text,
            "estimator": identity.text,
            "estimator contents": identity.digest,
            "repeats": str(n_repeats),
            "seed": str(seed),
            "effort": "" if level == "standard" else level,
            "periodic axes": str(family.periodic or ""),
            **{name: self.recorded[name] or "" for name in ("symmetries", "models")},
        }
        store = Checkpoint(checkpoint, claim, assumed=() if identity.is_partial else ["estimator contents"])
        migrate_fits(store)
        self.runner = ScanRunner(ScanData(samples, self.checks), family, n_repeats, seed, n_jobs, store, "estimator")
        wraps = tuple(flag for flag, length in zip(family.periodic, family.shape, strict=False) if length > 1)
        self._settings = FitSettings(level, seed, str(device), n_jobs, wraps, names)

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.runner.checkpoint.resumable(), single_threaded(self.runner.n_jobs == 1):
            yield

    def curve(self, has_control: bool) -> tuple[ScalingCurve, BestFit | None]:
        """And the fit behind it, if "auto" made one."""
        controls: Sequence[Estimate] = ()
        with self.running():
            first, *others = [self.measure(each, slot) for slot, each in enumerate(self.methods)]
            if has_control:
                controls = self._control(first.estimator)
                first = replace(first, estimates=heed_control(first.estimates, controls))
        curve = assemble([first, *others], controls, self.runner.cuts, self.checks, self.notes(), self.recorded)
        return curve, first.fit

    def ask(self, fit: BestFit, question: Question) -> Estimate:
        with self.running():
            return fit.answer(question, lambda: self.runner.data.for_models)[0]

    def measure(
        self, estimator: Estimator | None, slot: int, runner: ScanRunner | None = None, *, keeps_fit: bool = False
    ) -> Measured:
        if estimator is not None:
            return (runner or self.runner).measure(estimator, slot)
        is_main = slot == 0 and runner is None
        measured = measure_auto(
            runner or self.runner, slot, self._settings, judges_networks=is_main, keeps_fit=keeps_fit
        )
        if runner or not measured.fit or self._whole.n_drawn is None:
            return measured
        logs = measured.fit.score_samples(next(self.runner.data.samples.batches())[:_ROWS_COMPARED])
        notes = self._whole.misfit(logs, max(each.nats for each in measured.estimates))
        return replace(measured, estimates=[each._noting(*notes) for each in measured.estimates])

    def _control(self, estimator: Estimator | None) -> Sequence[Estimate]:
        """Its values once each site is shuffled on its own."""
        runner = self.runner
        shuffled = shuffle_sites(runner.data.samples, runner.cuts.shape, child_seed(runner.seed, 2**20))
        return self.measure(estimator, 0, replace(runner, data=ScanData(shuffled), label="control")).estimates

    def notes(self) -> tuple[Note, ...]:
        return (*self._notes, *self.runner.checkpoint.notes())


def _choose_estimators(estimator: Any, device: str) -> list[Estimator | None]:
    listed = estimator if isinstance(estimator, list | tuple) else [estimator]
    if not listed:
        raise InputError("The list of estimators is empty.")
    methods = [find_estimator(each, auto=None) for each in listed]
    if device != "cpu":
        movable = [i for i, each in enumerate(listed) if isinstance(each, str) and hasattr(methods[i], "device")]
        if not movable and None not in methods:
            raise InputError(
                'device is for "auto", and for estimators with a network that are given by name. Leave it out, or set '
                'it on the estimator, as in Chain(device="cuda").'
            )
        for i in movable:
            methods[i] = replace(methods[i], device=device)  # type: ignore[type-var]
    # A cluster's workers may have a library or a device that this machine lacks.
    if not active_client():
        if device != "cpu":
            find_device(device)
        for method in methods:
            if isinstance(method, BuiltIn):
                method._require_runtime()
    return methods


def _require_searchable(samples: Samples) -> None:
    """KSG's own refusal would come only after every sample was read and ranked."""
    rows = next(samples.batches())[:_ROWS_COMPARED]
    # Samples that repeat may be labels, which need no search.
    if len({row.tobytes() for row in rows}) == len(rows):
        require_quick_search(len(samples), int((rows != rows[0]).any(axis=0).sum()))
