"""MI as the mean pointwise MI of a fitted mixture."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy import stats

from infocut.core.arrays import Floats, Ints
from infocut.core.errors import InputError, whole_number
from infocut.core.estimate import Estimate
from infocut.core.observations import Observations
from infocut.estimators._base import BuiltIn
from infocut.estimators._mixture.model import Model, Rows
from infocut.estimators._mixture.search import Fit, fit_one, grow
from infocut.estimators._scores import untied

_TAILS = (math.inf, 12.0, 5.0, 3.0, 2.0, 1.0)
_MOST_TRAINING_ROWS, _MOST_SELECTION_ROWS, _MOST_ROWS = 20_000, 10_000, 200_000
_MOST_COLUMNS = 2000


@dataclass(frozen=True, kw_only=True)
class Mixture(BuiltIn):
    """MI from a mixture fitted to the ranks: the choice for vectors of up to dozens of dimensions.

    The components are Gaussian or Student-t, and their tails and number are chosen on held-out samples.
    Dependence that no such mixture can follow, such as a tight spiral, reads low.

    Parameters
    ----------
    max_components : int

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 10_000, 2))
    >>> round(Mixture().estimate(x, 0.8 * x + 0.6 * noise).nats, 1)
    1.0
    """

    _name: ClassVar[str] = "mixture"
    max_components: int = 64

    def __post_init__(self) -> None:
        whole_number(self.max_components, "max_components")

    def _least_samples(self, found: Observations) -> int:
        return 30 + 3 * sum(variable.n_columns for variable in found.variables)

    def _measure(self, found: Observations, seed: int) -> Estimate:
        if (n_columns := sum(variable.n_columns for variable in found.variables)) > _MOST_COLUMNS:
            raise InputError(f"A mixture takes up to {_MOST_COLUMNS:,} columns, not {n_columns:,}. Use gaussian.")
        generator = np.random.default_rng(seed)
        table = _Table(found.in_canonical_order(seed), generator)
        n_training = min(2 * len(found) // 3, _MOST_TRAINING_ROWS)
        fits = self._search(table, n_training, generator)
        model, rows = fits[-1].model, table.rows(fits[-1].model.dof)[0]

        def midpoint(pointwise: Floats) -> float:
            # Overfitting lifts the training mean about as far as it lowers the held-out one.
            return float(pointwise[:n_training].mean() + pointwise[n_training:].mean()) / 2

        pointwise = table.pointwise(model, rows)
        trained, held_out = np.split(pointwise, [n_training])
        nats, gap = midpoint(pointwise), abs(trained.mean() - held_out.mean())
        last_change = abs(nats - midpoint(table.pointwise(fits[-2].model, rows))) if len(fits) > 1 else 0.0
        is_one_gaussian = len(model.means) == 1 and math.isinf(model.dof)
        excess = 0.0 if found.is_conditional or is_one_gaussian else _excess(nats, table.mismatched(model, rows))
        variance = (trained.var() / len(trained) + held_out.var() / len(held_out)) / 4
        stderr = math.sqrt(variance + (gap / 8) ** 2 + min(last_change / 2, gap) ** 2 + excess**2)

        failures = []
        if gap > max(0.3, abs(nats) / 2):
            failures.append(
                f"The mixture reads {gap:.2g} nats more on its training samples than on others, so there are too few "
                "samples for these dimensions."
            )
        notes = []
        if last_change > max(0.02, 0.03 * abs(nats)):
            notes.append(
                "The estimate was still changing when the samples could support no more components, so the true MI "
                "may differ by more than the standard error."
            )
        details = {"n_components": len(model.means), "tail_weight": 1 / model.dof}
        return self._result(found, nats - excess, stderr, notes=tuple(notes), failures=tuple(failures), details=details)

    def _search(self, table: "_Table", n_training: int, generator: np.random.Generator) -> list[Fit]:
        selection = slice(n_training, n_training + _MOST_SELECTION_ROWS)

        def on_ranks(fit: Fit) -> Fit:
            """Likelihoods under different tails compare only once each is a density of the ranks."""
            return replace(fit, held_out=fit.held_out - table.rows(fit.model.dof)[1][selection])

        def split(dof: float) -> tuple[Rows, Rows]:
            rows = table.rows(dof)[0]
            return rows[:n_training], rows[selection]

        singles = [fit_one(*split(math.inf), math.inf)]
        for dof in _TAILS[1:] if len(table.places) > 1 else ():
            heavier = fit_one(*split(dof), dof)
            if not on_ranks(heavier).beats(on_ranks(singles[-1])):
                break
            singles.append(heavier)
        fits = grow(singles[-1], *split(singles[-1].model.dof), self.max_components, generator)
        if len(singles) > 1 and len(fits) > 1:
            # Heavy tails may only have stood in for structure that more Gaussians describe better.
            gaussians = grow(singles[0], *split(math.inf), self.max_components, generator)
            return max(fits, gaussians, key=lambda each: on_ranks(each[-1]).held_out.mean())
        return fits


class _Table:
    """The columns of x, y and z as untied ranks and labels, and which variable owns each."""

    def __init__(self, found: Observations, generator: np.random.Generator) -> None:
        self._n_samples, n_rows = len(found), min(len(found), _MOST_ROWS)
        places, labels, value_owners, label_owners = [], [], [], []
        for owner, variable in enumerate(found.variables):
            for j in variable.informative_columns():
                if variable.is_discrete[j]:
                    labels.append(variable.ranks[j][:n_rows])
                    label_owners.append(owner)
                else:
                    places.append(untied(variable.ranks[j], generator)[:n_rows])
                    value_owners.append(owner)
        self.places: Ints = np.array(places, dtype=np.int64).reshape(-1, n_rows)
        self._labels: Ints = np.array(labels, dtype=np.int64).reshape(-1, n_rows)
        self._owners = np.array(value_owners), np.array(label_owners)
        self._scored: dict[float, tuple[Rows, Floats]] = {}

    def rows(self, dof: float) -> tuple[Rows, Floats]:
        """The ranks as scores with these tails, and each sample's log density if its columns were independent."""
        if dof not in self._scored:
            margin = stats.norm() if math.isinf(dof) else stats.t(dof)
            scores = margin.ppf(np.arange(1, self._n_samples + 1) / (self._n_samples + 1))
            rows = Rows(scores[self.places], self._labels, self._labels.max(axis=1) + 1)
            self._scored[dof] = rows, margin.logpdf(scores)[self.places].sum(axis=0)
        return self._scored[dof]

    def pointwise(self, model: Model, rows: Rows) -> Floats:
        def log_density(*owners: int) -> Floats:
            return model.log_density(rows, *(np.flatnonzero(np.isin(each, owners)) for each in self._owners))

        return log_density(0, 1, 2) + log_density(2) - log_density(0, 2) - log_density(1, 2)

    def mismatched(self, model: Model, rows: Rows) -> Floats:
        """Pointwise MI of pairs whose y comes from another sample."""
        rows = rows[:_MOST_TRAINING_ROWS]
        pointwise = []
        for shift in (1, 2):
            values, labels = (
                np.where((owners == 1)[:, None], np.roll(part, shift, axis=1), part)
                for owners, part in zip(self._owners, (rows.values, rows.labels), strict=True)
            )
            pointwise.append(self.pointwise(model, Rows(values, labels, rows.n_levels)))
        return np.concatenate(pointwise)


def _excess(nats: float, mismatched: Floats) -> float:
    """What to subtract when the mixture misfits the margins, which makes it see dependence that is not there.

    A true density ratio averages 1 on mismatched pairs, and its log cannot average below 0 on joint ones. Where
    either fails, the estimate becomes the best Donsker-Varadhan bound among powers of the ratio.
    """
    ratios = np.exp(np.minimum(mismatched, 50))
    if nats > 0 and ratios.mean() - 2 * ratios.std() / math.sqrt(len(ratios)) <= 1:
        return 0.0
    return nats - max(power * nats - math.log(np.mean(ratios**power)) for power in (0.1, 0.25, 0.5, 0.75, 1))
