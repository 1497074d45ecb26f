"""`infocut.fit_density`, and the `Density` that it returns."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from infocut.cuts import Cut, Cuts, feature_masks
from infocut.data import (
    Array,
    Bools,
    Floats,
    Ints,
    Periodic,
    Samples,
    Symmetries,
    as_numeric,
    as_samples,
    fingerprint,
    in_units,
    long_axes,
    map_batches,
    spell_shape,
)
from infocut.estimators import Gaussian
from infocut.estimators.best_fit import GAUSSIAN, BestFit, GaussianFit
from infocut.fitting import FitSettings, Misfit, ModelChoice, ModelFit, Question, trial_classes
from infocut.runtime import (
    VERSION,
    Estimate,
    InputError,
    Note,
    PathLike,
    Seed,
    Shown,
    ShownTable,
    as_seed,
    load_archive,
    require_memory,
    save_archive,
    single_threaded,
    tidy,
    whole_number,
)
from infocut.scaling._assembly import assemble
from infocut.scaling._auto import LEAST_FITTED_SAMPLES
from infocut.scaling._checks import SampleChecks
from infocut.scaling._curve import ScalingCurve
from infocut.scaling._data import ScanData
from infocut.scaling._gaps import WholeSamples
from infocut.scaling._inputs import choose_cuts, open_samples, with_units
from infocut.scaling._measure import Measured
from infocut.scaling._scan import Scan
from infocut.scaling._shells import WIDTHS, Shells, Surroundings


@dataclass(frozen=True, eq=False, repr=False)
class Density(Shown):
    """A distribution fitted to samples, which answers any question about their MI. `infocut.fit_density` makes one.

    A region is a boolean mask of the grid, flat or shaped, or a list of flat site numbers. A question never changes
    the density, so answers do not depend on the order of asking.

    Questions are answered on the samples that it was fitted to. A file holds none of them, so a loaded density needs
    them as `samples`, and splits them as it did before. Other samples get a note, and a value that reads a little low.

    Attributes
    ----------
    models : tuple of ModelFit
        Each model that was fitted, with its `name` and `held_out_nll`. The first answers for cuts of the whole grid.
        Where sites are given or left out, the model that best predicts the asked ones does.
    shape : tuple of int
        The grid.
    notes : tuple of str
    """

    shape: tuple[int, ...]
    _notes: tuple[Note, ...]
    _fit: BestFit
    # The answers to the fit's own question, and the assured MI across the networks' own cuts.
    _estimates: list[Estimate]
    _on_own_cuts: Floats | None
    # Those that a curve records.
    _settings: dict[str, Any]
    # Of a sample, with any channels last.
    _sample_shape: tuple[int, ...]
    _dtype: str
    _symmetries: Symmetries | None
    _n_jobs: int | None
    _data: ScanData | None
    # A digest of the data, where they are not held.
    _fingerprint: str = ""
    # The powers of two by which each feature was divided, if any had an extreme unit.
    _exponents: Ints | None = None
    # The features that never had a value, and the constant that the models saw there.
    _absent: Bools | None = None
    _filler: float = 0.0
    # Those of the middle one of the cuts that it was fitted for.
    _shells: Shells | None = None

    @property
    def models(self) -> tuple[ModelFit, ...]:
        return self._fit.models

    @property
    def notes(self) -> tuple[Note, ...]:
        return tidy((*self._notes, *self._fit.notes))

    def __repr__(self) -> str:
        best = self.models[0]
        return f"Density({spell_shape(self.shape)} grid, {best.name}, held-out NLL {best.held_out_nll:.5g})"

    def _shown_table(self) -> ShownTable:
        return ("Model", "Held-out NLL (nats)"), ((each.name, each.held_out_nll) for each in self.models)

    def mutual_information(self, a: Any, b: Any = None, *, given: Any = None, samples: Any = None) -> Estimate:
        """I(a; b | given), with its limits `low` and `high`. By default `b` is every site that is not in a or given."""
        inner = self._region(a, "a")
        known = self._region([] if given is None else given, "given")
        outer = ~inner & ~known if b is None else self._region(b, "b")
        if (np.sum([inner, outer, known], axis=0) > 1).any():
            raise InputError("a, b and given overlap. A site can be in only one of them.")
        if not (inner.any() and outer.any()):
            raise InputError("a and b each need a site.")
        return self._between(*self._open(samples), Question(inner[None], inner | outer, known))

    def _between(self, data: ScanData, is_own: bool, question: Question) -> Estimate:
        assert data.checks
        (estimate,) = self._answer(question, data, is_own)
        return estimate._noting(*self._notes, *data.samples.notes, *data.checks.notes())

    def shells(self, a: Any, *, widths: Iterable[int] | None = None, samples: Any = None) -> Shells:
        """I(a; what lies beyond a shell round it | that shell) for each width, and the Markov length.

        Width 0, the plain MI of the cut, is always among them. By default they run up to 8, or halfway to the edge.
        """
        inner = self._region(a, "a")
        if inner.all() or not inner.any():
            raise InputError("a needs a site, and must leave one.")
        region = inner.reshape(math.prod(self.shape), -1)[:, 0].reshape(self.shape)
        around = Surroundings.of(region, self._settings["periodic"])
        data, is_own = self._open(samples)
        settings = {"source": data.samples.source, **self._settings, "version": VERSION}
        listed = around.fitting(WIDTHS) if widths is None else widths
        return around.shells(listed, len(inner), partial(self._between, data, is_own), settings)

    def curve(
        self, cuts: str | Cuts | Any = "auto", *, sizes: Iterable[int] | None = None, samples: Any = None
    ) -> ScalingCurve:
        """The MI across a family of cuts, with its law and bonds. `cuts` and `sizes` are those of `infocut.scan`."""
        data, is_own = self._open(samples)
        assert data.checks
        family = choose_cuts(cuts, data.samples, sizes, self._settings["periodic"] or False)
        estimates = self._answer(Question.across(feature_masks(family, self._sample_shape)), data, is_own)
        models = self.models
        if estimates is not self._estimates:
            # Only the best model was asked.
            readings = [[each.nats for each in estimates], *[[math.nan] * len(family)] * (len(models) - 1)]
            models = tuple(replace(model, nats=np.array(own)) for model, own in zip(models, readings, strict=True))
        measured = Measured(
            Gaussian() if models[0].name == GAUSSIAN else None,
            estimates,
            models,
            on_own_cuts=self._on_own_cuts if is_own else None,
            shells=self._shells if is_own else None,
        )
        return assemble([measured], (), family, data.checks, self._notes, self._settings)

    def score_samples(self, samples: Any) -> Floats:
        """Each sample's ln p: a probability if the values have levels, and otherwise a density in their units.

        A value that is none of the levels makes a sample very unlikely.
        """
        opened = self._samples(samples)
        if self._absent is not None:
            absent = self._absent.reshape(opened.shape)
            opened = map_batches(opened, lambda batch: np.where(absent, self._filler, batch), opened.shape)
        logs = np.concatenate([self._fit.score_samples(batch) for batch in as_samples(opened).batches()])
        has_levels = isinstance(self._fit, ModelChoice) and len(self._fit.levels)
        return logs if self._exponents is None or has_levels else logs - math.log(2) * self._exponents.sum()

    def sample(self, n: int, *, rng: Seed = 0) -> Array:
        """Independent draws, shaped like the data."""
        n = whole_number(n, "n")
        require_memory(24.0 * n * math.prod(self._sample_shape), f"Drawing {n:,} samples", "Draw fewer at a time.")
        draws = self._fit.sample(n, as_seed(rng)).reshape(n, *self._sample_shape)
        if self._exponents is not None:
            draws = in_units(draws.astype(np.float64), -self._exponents)
        if np.dtype(self._dtype).kind == "f" or np.array_equal(draws, draws.astype(self._dtype)):
            draws = draws.astype(self._dtype)
        if self._absent is not None:
            draws[:, self._absent.reshape(self._sample_shape)] = np.nan
        return draws if (axis := self._settings["channel_axis"]) is None else np.moveaxis(draws, -1, axis)

    def save(self, path: PathLike) -> None:
        """Write an .npz file, whole or not at all, that holds no row of the data. `infocut.load` reads it back."""
        save_archive(
            path, replace(self, _fit=self._fit.without_rows(), _data=None, _n_jobs=None, _fingerprint=self._digest())
        )

    def _digest(self) -> str:
        return fingerprint(self._data.checked) if self._data else self._fingerprint

    def _region(self, region: Any, name: str) -> Bools:
        """A mask of the features, in which a site's channels go together."""
        n_sites = math.prod(self.shape)
        listed = sorted(region) if isinstance(region, set | range) else region
        values = as_numeric(listed.mask if isinstance(listed, Cut) else listed, name)
        # As a list of sites, 0s and 1s for the whole grid would repeat themselves.
        is_mask = values.dtype == bool or values.ndim > 1 or (values.size == n_sites and np.isin(values, (0, 1)).all())
        if is_mask and long_axes(values.shape) in (long_axes(self.shape), (n_sites,)) and np.isin(values, (0, 1)).all():
            mask = values.ravel().astype(bool)
        elif not is_mask and np.isin(values, np.arange(n_sites)).all():
            mask = np.isin(np.arange(n_sites), values)
        else:
            raise InputError(
                f"{name} must be a boolean mask of the {spell_shape(self.shape)} grid, or a list of site numbers "
                f"from 0 to {n_sites - 1:,}."
            )
        return mask.repeat(math.prod(self._sample_shape) // n_sites)

    def _samples(self, given: Any) -> Samples:
        is_arranged = isinstance(given, Samples) and given._has_channels
        samples = open_samples(given, None if is_arranged else self._settings["channel_axis"])
        if samples.shape != self._sample_shape:
            raise InputError(
                f"The density was fitted to samples of {spell_shape(self._sample_shape)}, and those of "
                f"{samples.source} are {spell_shape(samples.shape)}."
            )
        samples = samples if self._exponents is None else with_units(samples, self._exponents)
        return replace(
            samples, _has_channels=math.prod(samples.shape) > math.prod(self.shape), _symmetries=self._symmetries
        )

    def _open(self, given: Any) -> tuple[ScanData, bool]:
        """The data to answer on, and whether they are those that it was fitted to."""
        if given is None:
            if self._data is None:
                raise InputError("A loaded density holds no data. Pass those that it was fitted to as samples=.")
            return self._data, True
        samples = WholeSamples.of(self._samples(given)).samples
        if len(samples) < LEAST_FITTED_SAMPLES and fingerprint(samples) != self._digest():
            raise InputError(f"An answer needs at least {LEAST_FITTED_SAMPLES} samples, and there are {len(samples)}.")
        checks = SampleChecks(samples, self.shape, is_periodic=bool(self._settings["periodic"]))
        return ScanData(samples, checks), fingerprint(checks.samples) == self._digest()

    def _answer(self, question: Question, data: ScanData, is_own: bool) -> list[Estimate]:
        if is_own and question == self._fit.question:
            return self._estimates
        with single_threaded(self._n_jobs == 1):
            return self._fit.answer(
                question, lambda: (self._data or data).for_models, None if is_own else data.for_models
            )


def load_density(path: PathLike) -> Density:
    classes = [*trial_classes(), FitSettings, GaussianFit, Misfit, ModelChoice, ModelFit, Question, Shells]
    return load_archive(path, Density, classes)


def fit_density(
    data: Any,
    *,
    models: str | Iterable[str] | None = None,
    effort: Literal["quick", "standard", "thorough"] = "standard",
    periodic: Periodic = False,
    symmetries: str | Iterable[str] = (),
    channel_axis: int | None = None,
    device: str = "cpu",
    rng: Seed = 0,
    n_jobs: int | None = None,
    checkpoint: PathLike | None = None,
    cuts: str | Cuts | Any = "auto",
    sizes: Iterable[int] | None = None,
) -> Density:
    """Fit several models to the samples, and keep the one with the best held-out likelihood, to ask about any regions.

    A model with exact marginals answers at once. So does the neural network, across the cuts that it was fitted
    for. For other regions it learns new orders from the weights that it has, in under a third of the fit's time.

    Parameters
    ----------
    data, models, effort, periodic, symmetries, channel_axis, device, rng, n_jobs, checkpoint
        Those of `infocut.scan`, which is this fit and then `Density.curve`.
    cuts, sizes
        The cuts that it is fitted for, on which its limits are also judged.

    Examples
    --------
    >>> from infocut import fields
    >>> density = fit_density(fields.neighbor(8, -0.4).sample(20_000))
    >>> round(density.mutual_information([0, 1, 2, 3]).nats, 1)
    0.1
    >>> abs(density.mutual_information([0, 1, 2], [4, 5], given=[3]).nats) < 0.001
    True
    """
    scan = Scan(
        data,
        cuts,
        sizes,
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
    with scan.running():
        measured = scan.measure(None, 0, keeps_fit=True)
    assert measured.fit
    samples = scan.runner.data.samples
    first = next(samples.batches())
    return Density(
        scan.runner.cuts.shape,
        scan.notes(),
        measured.fit,
        list(measured.estimates),
        measured.on_own_cuts,
        scan.recorded,
        samples.shape,
        first.dtype.str,
        samples._symmetries,
        n_jobs,
        scan.runner.data,
        _exponents=scan.exponents if scan.exponents.any() else None,
        _absent=samples._absent,
        _filler=0.0 if samples._absent is None else float(first.flat[samples._absent.argmax()]),
        _shells=measured.shells,
    )
