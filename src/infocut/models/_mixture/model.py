"""`CopulaMixture`."""

import copy
import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from infocut.data import Bools, Floats, Ints, split_off
from infocut.models._mixture.components import MixedRows
from infocut.models._mixture.search import ScoredMixture, fit_one, grow
from infocut.runtime import Seed

# Degrees of freedom to try, in turn.
_TAILS = (math.inf, 12.0, 5.0, 3.0, 2.0, 1.0)
_ROWS_AT_ONCE = 16_384


@dataclass
class CopulaMixture:
    """A `MarginalModel` of rows of ranks and labels.

    p(u, c) = sum_k w_k t(T^-1(u); m_k, S_k) p_k(c) / prod_j t(T^-1(u_j)).
    u is a rank over `n_ranks` + 1, and t and T are a Student-t's or a Gaussian's density and distribution. It is fitted
    by EM (Peel and McLachlan, 2000), and its tails and number of components are chosen on held-out rows.
    """

    n_ranks: int
    # For each column, its number of labels, or 0 if it holds ranks.
    n_labels: Ints
    max_components: int

    def fit(self, samples: Ints, *, rng: Seed = 0, held_out: Ints | None = None) -> Self:
        self._margins: dict[float, tuple[Floats, Floats]] = {}
        parts = split_off(samples, 1 / 3)[::-1] if held_out is None else (samples, held_out)
        generator = np.random.default_rng(rng)

        def split(dof: float) -> tuple[MixedRows, MixedRows]:
            return self._rows(parts[0], dof), self._rows(parts[1], dof)

        def on_ranks(fit: ScoredMixture) -> ScoredMixture:
            """Likelihoods under different tails compare only once each is a density of the ranks."""
            margins = self._margin(fit.model.dof)[1][parts[1][:, self.n_labels == 0]]
            return replace(fit, held_out=fit.held_out - margins.sum(axis=1))

        singles = [fit_one(*split(math.inf), math.inf)]
        for dof in _TAILS[1:] if np.count_nonzero(self.n_labels == 0) > 1 else ():
            if not on_ranks(heavier := fit_one(*split(dof), dof)).beats(on_ranks(singles[-1])):
                break
            singles.append(heavier)
        fits = grow(singles[-1], *split(singles[-1].model.dof), self.max_components, generator)
        if len(singles) > 1 and len(fits) > 1:
            # Heavy tails may only have stood in for structure that more Gaussians describe better.
            gaussians = grow(singles[0], *split(math.inf), self.max_components, generator)
            fits = max(fits, gaussians, key=lambda each: on_ranks(each[-1]).held_out.mean())
        self.components, self._runner_up = fits[-1].model, fits[-2:][0].model
        return self

    def smaller(self) -> "CopulaMixture":
        """The fit before the last doubling of the components, or this one if there was none."""
        smaller = copy.copy(self)
        smaller.components = self._runner_up
        return smaller

    def log_marginals(self, samples: Ints, masks: Bools) -> Floats:
        logs, is_rank, dof = np.empty((len(masks), len(samples))), self.n_labels == 0, self.components.dof
        for start in range(0, len(samples), _ROWS_AT_ONCE):
            rows = self._rows(block := samples[start : start + _ROWS_AT_ONCE], dof)
            margins = masks[:, is_rank] @ self._margin(dof)[1][block[:, is_rank].T]
            for own, values, labels, margin in zip(logs, masks[:, is_rank], masks[:, ~is_rank], margins, strict=True):
                part = MixedRows(rows.values[values], rows.labels[labels], rows.n_levels[labels])
                own[start : start + len(part)] = self.components.marginal(values, labels).expect(part)[0] - margin
        return logs

    def sample(self, n_samples: int, *, rng: Seed = 0) -> Ints:
        parts, generator = self.components, np.random.default_rng(rng)
        owners = generator.choice(len(parts.means), n_samples, p=np.exp(parts.log_shares))
        noise = np.linalg.cholesky(parts.scales)[owners] @ generator.normal(size=(n_samples, parts.means.shape[1], 1))
        if parts.dof < math.inf:
            noise /= np.sqrt(generator.chisquare(parts.dof, (n_samples, 1, 1)) / parts.dof)
        draws = np.empty((n_samples, len(self.n_labels)), np.int64)
        draws[:, self.n_labels == 0] = self._margin(parts.dof)[0][:-1].searchsorted(parts.means[owners] + noise[..., 0])
        for j, chances in zip(np.flatnonzero(self.n_labels), parts.log_chances, strict=True):
            draws[:, j] = (chances[owners] + generator.gumbel(size=(n_samples, chances.shape[1]))).argmax(axis=1)
        return draws

    def _margin(self, dof: float) -> tuple[Floats, Floats]:
        """Each rank's score under these tails, and that score's log density."""
        if dof not in self._margins:
            margin = scipy.stats.norm() if math.isinf(dof) else scipy.stats.t(dof)
            scores = margin.ppf(np.arange(1, self.n_ranks + 1) / (self.n_ranks + 1))
            self._margins[dof] = scores, margin.logpdf(scores)
        return self._margins[dof]

    def _rows(self, samples: Ints, dof: float) -> MixedRows:
        is_rank = self.n_labels == 0
        return MixedRows(self._margin(dof)[0][samples.T[is_rank]], samples.T[~is_rank], self.n_labels[~is_rank])
