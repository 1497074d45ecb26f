"""A Gaussian Markov random field (eq. 31): samples and exact MI."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import linalg

from infocut.core.arrays import Floats, as_numeric, spell_shape
from infocut.core.errors import InputError, whole_number
from infocut.core.grids import as_grid, long_axes
from infocut.core.linalg import ordered_cholesky, prefix_information
from infocut.core.nesting import find_nests
from infocut.core.samples import Samples, batch_rows
from infocut.core.seeds import Seed, as_seed
from infocut.cuts import Cut, Cuts, from_masks


class GaussianField:
    """A zero-mean Gaussian on a grid.

    Parameters
    ----------
    precision : array of shape (n_sites, n_sites)
        The inverse covariance, symmetric and positive definite, with sites in raster order.
    shape : tuple of int
        The grid.
    name : str
        What results call the field.
    """

    def __init__(self, precision: Any, shape: int | Sequence[int], *, name: str = "Gaussian field") -> None:
        self.shape = as_grid(shape)
        self.name = name
        self.precision: Floats = as_numeric(precision, "precision").astype(np.float64)
        self.precision.setflags(write=False)
        n_sites = math.prod(self.shape)
        if self.precision.shape != (n_sites, n_sites):
            raise InputError(
                f"A {spell_shape(self.shape)} grid needs a {n_sites}x{n_sites} precision matrix, "
                f"not {spell_shape(self.precision.shape)}."
            )
        tolerance = 1e-9 * self.precision.diagonal().max()
        if not np.isfinite(self.precision).all() or not linalg.issymmetric(self.precision, atol=tolerance):
            raise InputError("The precision matrix must be finite and symmetric.")
        try:
            self._factor = linalg.cholesky(self.precision, lower=True, check_finite=False)
        except linalg.LinAlgError:
            raise InputError("The precision matrix is not positive definite. Weaken its couplings.") from None

    def __repr__(self) -> str:
        return f"GaussianField({self.name}, {spell_shape(self.shape)})"

    def sample(self, n: int, *, rng: Seed = 0) -> Floats:
        """Draw an array of shape (n, *shape)."""
        return self.stream(n, rng=rng).to_array()

    def stream(self, n: int, *, rng: Seed = 0) -> Samples:
        """The same draws as `sample`, made a batch at a time. A scan of them holds the exact curve too."""
        n, seed = whole_number(n, "The number of samples"), as_seed(rng)

        def read() -> Iterator[Floats]:
            generator = np.random.default_rng(seed)
            step = batch_rows(self.shape)
            for start in range(0, n, step):
                noise = generator.standard_normal((min(step, n - start), len(self.precision)))
                # With Q = L L', the solution of L' x = z has covariance inv(Q).
                draws = linalg.blas.dtrsm(1.0, self._factor, noise.T, lower=1, trans_a=1, overwrite_b=1)
                yield draws.T.reshape(-1, *self.shape)

        return Samples(
            read, n, self.shape, source=self.name, _call=f"{self!r}.stream({n}, rng={seed})", _truth=self.curve
        )

    def mutual_information(self, cut: Cut | Any) -> float:
        """The exact MI in nats across one cut, given as a `Cut` or a mask (eq. 34)."""
        return float(self.curve(from_masks([cut.mask if isinstance(cut, Cut) else cut]))[0])

    def curve(self, cuts: Cuts) -> Floats:
        """The exact MI in nats across each cut of a family."""
        if long_axes(cuts.shape) != long_axes(self.shape):
            raise InputError(
                f"The cuts are of a {spell_shape(cuts.shape)} grid, but the field is {spell_shape(self.shape)}."
            )
        nats = np.empty(len(cuts))
        for nest in find_nests(np.array([cut.mask.ravel() for cut in cuts])):
            factors = (ordered_cholesky(self.precision, order) for order in (nest.order, nest.order[::-1]))
            nats[nest.members] = prefix_information(*factors)[nest.lengths]
        return nats
