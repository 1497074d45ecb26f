"""`BornMachine`."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_array, check_is_fitted
from threadpoolctl import threadpool_limits

from infocut.data import Array, Bools, Columns, Floats, Ints
from infocut.models import BornMixture, TensorTree
from infocut.networks._born.circuits import to_circuit
from infocut.networks._born.exchange import from_quimb, to_quimb
from infocut.networks._born.filling import Filler
from infocut.networks._born.fitting import BornRecipe
from infocut.networks._born.linear import LinearFill
from infocut.networks._born.saving import BornFile, weights_of
from infocut.networks._born.shots import (
    LETTERS,
    SIGNS_NOTE,
    are_bases,
    in_pauli_bases,
    in_plain_bases,
    measured,
    qubit_encoding,
    read_bases,
    require_qubits,
    require_tomography,
)
from infocut.networks._born.structures import DEFAULT_BONDS, encoded, read_structure
from infocut.networks._born.summary import describe, summarise
from infocut.networks._born.totals import broken_note, conserved_sum, total_of
from infocut.networks._born.weights import drawn, repeated
from infocut.networks._cells import EMPTY_NOTE, grid_columns, warn_of
from infocut.networks._checkpoints import checkpoint_for
from infocut.networks._encoding import Encoding
from infocut.networks._files import save_model
from infocut.networks._frames import with_fills
from infocut.networks._levels import MISSING
from infocut.networks._results import Training
from infocut.networks._sites import N_FUNCTIONS, Sites
from infocut.runtime import (
    MAX_COMPONENTS,
    VERSION,
    Note,
    PathLike,
    Seed,
    ShownWhenFitted,
    Stage,
    as_seed,
    at_most,
    require_memory,
    seed_from,
    warning,
)
from infocut.runtime.errors import InputError, whole_number

if TYPE_CHECKING:
    import polars as pl

_MOST_HELD_OUT = 10_000
# The least probability that a float holds. Minus infinity would spoil every mean and ranking metric.
_LOG_UNSEEN = float(np.log(np.finfo(float).tiny))


class BornMachine(ShownWhenFitted, DensityMixin, BaseEstimator):  # type: ignore[misc]
    """A density model whose probabilities are the squares of a tensor network (eq. 20).

    p(x) = |psi(x)|^2, where psi(x) contracts the tensors at each feature's level (Han, Wang, Fan, Wang and Zhang, Phys.
    Rev. X 8, 031012, 2018). Its marginals are exact, so ``Marginals(BornMachine())`` reads an MI curve from it.

    Parameters
    ----------
    structure : "mps", "tree", "design", "peps", "mera", Design, Candidate, Tree or order
        "mps" keeps the given order, "tree" halves the grid again and again, and "design" runs `infocut.design`.
        "peps" and "mera" need the extras "quimb" and "neural".
    max_bond : int, optional
        Bonds grow up to this, as far as the data reward it. By default 16, or a candidate's own sizes. Every bond of
        a PEPS or a MERA has this size, 2 by default.
    levels : int, optional
        Bins for each numeric feature, as in `Encoding.fit`. By default a candidate's own, if there is one. With
        `density`, the number of orthonormal functions for each real feature, 6 by default.
    density : bool, optional
        Model numbers as they are, tails included: whole numbers by probabilities, and others by densities. That is the
        default for a table without `levels`. Images and other grids get bins.
    n_components : int
        Mix this many networks. Those after the first are designed on random halves of the rows.
    validation_fraction : float
        The share of samples, up to 10,000 of them, that is held out to stop early and to prune the bonds. With 0,
        training goes on until the training NLL stops falling.
    max_sweeps : int
    warm_start : bool
        Make `fit` go on from the fitted tensors and encoding.
    random_state : int or None

    Attributes
    ----------
    training_ : Training
        The NLL, notes, and each bond's size, MI and entanglement.
    encoding_ : Encoding

    Examples
    --------
    >>> model = BornMachine().fit([[0, 0, 1], [1, 1, 0]] * 500)
    >>> np.exp(model.score_samples([[0, 0, 1], [0, 1, 1]])).round(1).tolist()
    [0.5, 0.0]
    >>> model.fill([[1, None, None]]).tolist()
    [[1.0, 1.0, 0.0]]
    """

    # scikit-learn would take these arguments for data about the samples.
    __metadata_request__fit: ClassVar[dict[str, str]] = {"rng": UNUSED, "checkpoint": UNUSED}
    _shown = "training_"

    def __init__(
        self,
        structure: Any = "mps",
        max_bond: int | None = None,
        *,
        levels: int | None = None,
        density: bool | None = None,
        n_components: int = 1,
        validation_fraction: float = 0.1,
        max_sweeps: int = 30,
        warm_start: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.structure = structure
        self.max_bond = max_bond
        self.levels = levels
        self.density = density
        self.n_components = n_components
        self.validation_fraction = validation_fraction
        self.max_sweeps = max_sweeps
        self.warm_start = warm_start
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        bases: Any = None,
        sample_weight: Any = None,
        rng: Seed = None,
        checkpoint: PathLike | None = None,
    ) -> Self:
        """Train on an array of shape (n_samples, *grid) or a data frame, gaps and all. `rng` overrules the seed.

        `bases` has a string of X, Y and Z for each shot of 0s and 1s, and the amplitudes are then complex. Site 0 is
        the first letter, and outcome 0 the eigenvalue +1. A weight that is a whole number counts repeats of its row.
        With a `checkpoint` folder, the same call resumes where it was stopped, and any other is refused.
        """
        structure = read_structure(self.structure)
        columns = self._columns(X, is_fitting=True)
        settings = self._settings(structure, columns.source, seed_from(self.random_state if rng is None else rng))
        if y is not None and are_bases(y, len(columns)):
            raise InputError("y looks like the shots' bases, and would be ignored. Pass them as bases=.")
        letters = None if bases is None else read_bases(bases, len(columns), columns.n_rows)
        columns, copies, shares = repeated(X, columns, sample_weight)
        previous = self._previous(settings)
        if previous:
            columns, encoding = self.encoding_._matched(columns), self.encoding_
        elif letters is None:
            columns, encoding = encoded(structure, columns, self.levels, self.density)
        else:
            encoding = qubit_encoding(encoded(structure, columns, None, False)[0])
        codes = encoding._codes(columns)
        if (is_empty := codes.max(axis=1) < 0).any():
            raise InputError(f"{columns.place(int(is_empty.argmax()))} has no values. Leave it out.")
        within = sum((logs for _, logs in encoding._within_bins(columns, codes)), np.zeros(columns.n_rows))
        if letters is not None:
            require_tomography(encoding, settings)
            codes, within = measured(codes, letters[:, copies])
        if letters is not None or (previous and self._has_phases):
            settings["has_phases"] = True

        generator = np.random.default_rng(settings["random_state"])
        held_out, trained = np.split(
            generator.permutation(columns.n_rows), [min(int(self.validation_fraction * columns.n_rows), _MOST_HELD_OUT)]
        )
        weighted = (codes.take(trained, axis=1), shares[trained]) if shares.min() < 1 - 1e-9 else None
        held_out, trained = (rows[drawn(shares[rows])] for rows in (held_out, trained))
        shuffled, within = codes.take(np.r_[held_out, trained], axis=1), within[np.r_[held_out, trained]]
        claim = {name: settings[name] for name in self.get_params(deep=False).keys() - {"warm_start"}}
        given = [shuffled, within, *(weighted or ()), *(tensor for state in previous for tensor in state.tensors)]
        store = checkpoint_for(checkpoint, type(self).__name__, given, claim | {"structure": structure})
        sites = Sites(encoding, shuffled[:, len(held_out) :], self.levels or N_FUNCTIONS, settings["random_state"])
        recipe = BornRecipe(
            structure,
            self.max_bond,
            int(self.n_components),
            settings["max_sweeps"],
            previous,
            is_measured=letters is not None,
            conserved=conserved_sum(columns, encoding, codes) if letters is None else None,
            weighted=weighted,
        )
        # The matrices are too small to share among threads.
        with threadpool_limits(1), store.resumable():
            fit = recipe.fit(sites, shuffled[:, : len(held_out)], generator, Stage(store))
            training = summarise(fit, shuffled, within, len(held_out), generator, settings, store)
            if letters is not None:
                return self._adopt(in_plain_bases(fit.mixture), encoding, training, None)
            linear = LinearFill.fit(encoding, columns, codes, held_out, Filler(fit.mixture, encoding).means, generator)
        return self._adopt(fit.mixture, encoding, training, linear)

    @classmethod
    def from_quimb(cls, state: Any) -> Self:
        """The model of a quimb ``MatrixProductState``, real or complex, whose feature j is the level of site j.

        It is ready to use, and has `warm_start` on, so that `fit` refines it.
        """
        tensors = from_quimb(state)
        model = cls("mps", max(DEFAULT_BONDS["mps"], int(tensors.sizes.max())), warm_start=True)
        encoding = Encoding._of_levels((len(tensors.bases),), (), map(len, tensors.bases))
        settings = model._settings("mps", "quimb", 0) | {"has_phases": True}
        return model._adopt(BornMixture([tensors], np.ones(1)), encoding, describe(tensors, encoding, settings), None)

    def _settings(self, structure: Any, source: str, seed: int) -> dict[str, Any]:
        """The checked parameters, as a result records them."""
        if not isinstance(self.validation_fraction, Real) or not 0 <= float(self.validation_fraction) < 1:
            raise InputError(f"validation_fraction must be at least 0 and under 1, not {self.validation_fraction!r}.")
        return {
            "source": source,
            "structure": structure if isinstance(structure, str) else getattr(structure, "name", "custom"),
            "max_bond": self.max_bond and whole_number(self.max_bond, "max_bond"),
            "levels": self.levels and whole_number(self.levels, "levels", minimum=2),
            "density": self.density if self.density is None else bool(self.density),
            "n_components": at_most(self.n_components, "n_components", MAX_COMPONENTS),
            "validation_fraction": float(self.validation_fraction),
            "max_sweeps": whole_number(self.max_sweeps, "max_sweeps"),
            "warm_start": bool(self.warm_start),
            "random_state": seed,
            "version": VERSION,
        }

    def _previous(self, settings: dict[str, Any]) -> Sequence[Any]:
        """The networks that a warm start goes on from."""
        if not (self.warm_start and hasattr(self, "training_")):
            return ()
        before = self.training_.settings
        for name in ("structure", "levels", "density", "n_components"):
            if settings[name] != before.get(name, settings[name]):
                raise InputError(f"warm_start goes on from the fitted network, so {name} must stay {before[name]!r}.")
        return self._mixture.states

    @property
    def _has_phases(self) -> bool:
        return bool(self.training_.settings.get("has_phases"))

    def _adopt(self, mixture: BornMixture, encoding: Encoding, training: Training, linear: LinearFill | None) -> Self:
        self._mixture, self.encoding_, self.training_, self._linear = mixture, encoding, training, linear
        self.n_features_in_ = len(encoding.features)
        return self

    def _columns(self, X: Any, *, is_fitting: bool = False) -> Columns:
        """Tables of the wrong size or type are refused in the words that scikit-learn's tools look for."""
        if isinstance(X, np.ndarray) and X.ndim == 2 and (X.dtype.kind == "c" or X.shape[1] < 1 + is_fitting):
            try:
                check_array(X, ensure_all_finite=False, ensure_min_features=2, estimator=self)
            except ValueError as error:
                raise InputError(str(error).splitlines()[0]) from None
        columns = grid_columns(X)
        if not is_fitting and not columns.names and len(columns) != self.n_features_in_:
            raise InputError(
                f"X has {len(columns)} features, but BornMachine is expecting {self.n_features_in_} features as input."
            )
        return columns

    def score_samples(self, X: Any, *, bases: Any = None) -> Floats:
        """The log-probability of each sample's levels, or the log-density of its real values. Gaps are summed out.

        With `bases`, that of each shot in its own. A label that was never seen costs 708 nats, and a sample that breaks
        the model's total gets minus infinity, each with a warning.
        """
        columns, codes, gaps, notes = self._read(X, "Such a row scores lowest.")
        encoding = self.encoding_
        if columns.n_rows > 1:
            notes += [EMPTY_NOTE.about(name) for name, own in zip(columns.names, gaps, strict=False) if own.all()]
        if bases is None:
            logs = self._mixture.log_probabilities(codes) + sum(own for _, own in encoding._within_bins(columns, codes))
            logs[self._breaking(codes, "Their probability is 0.", notes)] = -np.inf
        else:
            mixture, letters = self._in_bases(bases, columns.n_rows, notes)
            levels, gains = measured(codes, letters)
            logs = mixture.log_probabilities(levels) + gains
        warn_of([*notes, *filter(None, [encoding._outside(columns)])])
        return logs + _LOG_UNSEEN * np.count_nonzero((codes < 0) & ~gaps, axis=0)

    def _breaking(self, codes: Array, outcome: str, notes: list[Note]) -> Bools:
        """Whether each sample breaks the total. If any does, that is added to the `notes`."""
        if (conserved := self.training_.total) is None or not (total := total_of(self.encoding_, conserved)):
            return np.zeros(codes.shape[1], bool)
        is_broken = ~total.allows(codes)
        notes += [broken_note(conserved, is_broken, outcome)] * bool(is_broken.any())
        return is_broken

    def _in_bases(self, bases: Any, n_shots: int | None, notes: list[Note]) -> tuple[BornMixture, Ints]:
        require_qubits(self.encoding_)
        letters = read_bases(bases, self.n_features_in_, n_shots)
        notes += [SIGNS_NOTE] * (not self._has_phases and bool((letters != LETTERS.index("Z")).any()))
        return in_pauli_bases(self._mixture), letters

    def _read(self, X: Any, if_unseen: str) -> tuple[Columns, Array, Bools, list[Note]]:
        """The columns, their codes and their gaps. A label that was never seen has no level, and is no gap."""
        check_is_fitted(self)
        columns = self.encoding_._matched(self._columns(X))
        codes = self.encoding_._codes(columns, drops_unseen=True)
        gaps = (codes < 0) & [each.gaps for each in columns]
        if not (is_unseen := (codes < 0) & ~gaps).any():
            return columns, codes, gaps, []
        cause = (
            f"{is_unseen.any(axis=0).sum():,} of {columns.n_rows:,} samples hold a label that was never seen in "
            f"fitting. {columns.place(int(is_unseen.any(axis=1).argmax()))} has one. {if_unseen}"
        )
        return columns, codes, gaps, [warning("unseen-label", cause)]

    def log_marginals(self, X: Any, masks: Any) -> Floats:
        """Shape (masks, samples): `score_samples` of each mask's features. Values without a level are summed out."""
        check_is_fitted(self)
        columns, masks = grid_columns(X), np.asarray(masks, bool)
        codes = self.encoding_._codes(columns, drops_unseen=True)
        within = self.encoding_._within_bins(columns, codes)
        return self._mixture.log_marginals(codes, masks) + sum(np.outer(masks[:, j], logs) for j, logs in within)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Those of `training_`."""
        return self.training_.notes

    def score(self, X: Any, y: Any = None, *, bases: Any = None) -> float:
        """The mean of `score_samples`, which is minus the NLL."""
        return float(self.score_samples(X, bases=bases).mean())

    def sample(self, n_samples: int = 1, *, bases: Any = None, rng: Seed = 0) -> "Array | pl.DataFrame":
        """Exact, independent draws: an array, or a polars frame if the model was fitted to a table.

        `bases` is one string of X, Y and Z for all the shots, or one for each.
        """
        check_is_fitted(self)
        n_samples = whole_number(n_samples, "n_samples")
        require_memory(32.0 * n_samples * self.n_features_in_, f"Drawing {n_samples:,} samples", "Draw fewer at once.")
        generator = np.random.default_rng(as_seed(rng))
        if bases is None:
            codes = self._mixture.completed(np.full((self.n_features_in_, n_samples), MISSING, np.int16), generator)
        else:
            notes: list[Note] = []
            mixture, letters = self._in_bases(bases, n_samples if n_samples > 1 else None, notes)
            warn_of(notes)
            codes = mixture.completed(-2 - letters, generator) % 2
        return self.encoding_._decoded(codes, generator)

    def fill(self, X: Any, *, how: Literal["draw", "mean", "mode"] = "draw", rng: Seed = 0) -> Any:
        """Fill each sample's missing (NaN, None or masked) features given its others, which are kept as they are.

        "draw" samples a row's gaps together. "mean" and "mode" give each gap its own expected or likeliest value, and
        a category always the likeliest. A frame comes back as the same kind of frame, with all its columns. A
        row that breaks the model's total is left as it is, with a warning.
        """
        if how not in ("draw", "mean", "mode"):
            raise InputError(f'how must be "draw", "mean" or "mode", not {how!r}.')
        columns, codes, gaps, notes = self._read(X, "It is kept, and tells nothing of its row's gaps.")
        is_broken = self._breaking(codes, "They are left as they are.", notes)
        warn_of(notes)
        codes[:, is_broken] = MISSING
        filler = Filler(self._mixture, self.encoding_, self._linear)
        fills = filler.fills(columns, codes, gaps, how, np.random.default_rng(as_seed(rng)))
        if not columns.names:
            fills = {j: np.where(is_broken, np.nan, own) for j, own in fills.items()} if is_broken.any() else fills
            return self.encoding_._filled(columns, fills)
        places = {str(name): place for place, name in enumerate(X.columns)}
        return with_fills(X, {places[columns.names[j]]: (gaps[j] & ~is_broken, own) for j, own in fills.items()})

    def entanglement(self) -> Floats:
        """The entanglement entropy across each bond of an MPS or a tree, in nats. For a mixture, of its first."""
        check_is_fitted(self)
        if not self.training_.merges.size:
            raise InputError("No single bond of a PEPS or a MERA parts the features. Compute it from to_quimb().")
        return self.training_.entanglement

    def to_quimb(self, component: int | None = None) -> Any:
        """The amplitudes, with index ``k{j}`` over the levels of feature j. For a mixture, say of which network.

        An MPS in the given order is a ``MatrixProductState``, and anything else a ``TensorNetwork``.
        """
        check_is_fitted(self)
        states = self._mixture.states
        if (component is None and len(states) > 1) or (component or 0) not in range(len(states)):
            raise InputError(f"The model has {len(states)} networks. Give component, from 0 to {len(states) - 1}.")
        state: Any = states[component or 0]
        return to_quimb(state) if self.training_.merges.size else state.to_quimb()

    def to_circuit(self, max_layers: int | None = None) -> Any:
        """A Qiskit circuit that prepares the state of an MPS or a tree of qubits exactly. Site 0 is the highest qubit.

        With `max_layers`, a shallow one: each layer is a staircase of two-qubit gates between neighbours in the
        network's order. ``circuit.metadata["fidelity"]`` is its fidelity to the model. It needs the extra "qiskit".
        """
        check_is_fitted(self)
        state, *others = self._mixture.states
        if others or not isinstance(state, TensorTree):
            raise InputError("A circuit prepares one MPS or one tree, and not a mixture, a PEPS or a MERA.")
        with threadpool_limits(1):
            return to_circuit(state, max_layers)

    def save(self, path: PathLike) -> None:
        """Write the model with its encoding, as .npz without pickle. `infocut.load` reads it back."""
        check_is_fitted(self)
        n_functions = self.training_.settings["levels"] or N_FUNCTIONS
        header = SavedBornMachine(
            encoding=self.encoding_, training=self.training_, n_functions=n_functions, linear=self._linear
        )
        save_model(path, header, weights_of(self._mixture, self.encoding_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedBornMachine(BornFile):
    def restore(self, weights: Array) -> BornMachine:
        model, settings = BornMachine(self.structure()), self.training.settings
        model.set_params(
            **{name: settings[name] for name in model.get_params().keys() & settings.keys() - {"structure"}}
        )
        return model._adopt(self.mixture(weights), self.encoding, self.training, self.linear)
