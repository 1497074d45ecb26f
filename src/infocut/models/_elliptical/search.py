"""Gaussian and Student-t components, and a search that splits them while held-out likelihood rises."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, polygamma, softmax

from infocut.data import Array, Floats, Ints, split_off
from infocut.models._elliptical.scatters import FullScatter, LowRankScatter, leading_axes
from infocut.numerics.gains import is_clear_gain
from infocut.numerics.student import log_student

# Tuned on the mixture twin of CIFAR-10 and the built-in mixture of fields.
_SPLIT_STEPS, _FINAL_STEPS = 4, 30
_LEAST_ROWS, _MOST_COMPONENTS = 20, 64
_LEAST_RESPONSIBILITY, _LEAST_OVERLAP = 0.01, 0.1
# In nats for each row and feature.
_CONVERGED = 2e-4

ScatterFitter = Callable[[Array, float], FullScatter | LowRankScatter]


@dataclass(frozen=True)
class Component:
    share: float
    mean: Array
    scatter: FullScatter | LowRankScatter
    # Degrees of freedom: infinite for a Gaussian.
    dof: float

    def log_joint(self, rows: Array, order: Ints, lengths: Ints) -> tuple[Floats, Floats]:
        """The log of share times density, and squared distances, on prefixes of `order`, which `rows` are in."""
        distances, log_determinants = self.scatter.distances(rows, self.mean[order], order, lengths)
        logs = log_student(distances, lengths[:, None], self.dof)
        return logs + math.log(self.share) - log_determinants[:, None] / 2, distances


@dataclass(frozen=True)
class EMState:
    """Where EM stands. The arrays have shape (components, rows). A start has no components yet."""

    responsibilities: Floats
    distances: Floats
    components: tuple[Component, ...] = ()
    # The mean log-density, less Akaike's penalty.
    likelihood: float = -math.inf


@dataclass
class SplitSearch:
    """Work is counted in rows scored by one component. Each call of `fit_scatter` costs `refit_work` besides."""

    fit_scatter: ScatterFitter
    refit_work: float
    generator: np.random.Generator
    budget: float
    advance: Callable[[float], None]
    spent: float = 0

    def run(self, rows: Array, split_rows: int) -> tuple[Component, ...]:
        """Grow a mixture from one component. A split is tried on at most `split_rows` of a component's rows."""
        fit, is_settled = self.fit_one(rows), np.zeros(len(rows), bool)
        while len((start := self._split_each(rows, fit, is_settled, split_rows)).distances) > len(fit.components):
            before, fit = fit, self._step(rows, start)
            if len(fit.components) <= len(before.components):
                break
        if len(fit.components) > 1:
            fit = self._improve(rows, self._prune(rows, fit), _FINAL_STEPS)
        self.spend(self.budget)
        return fit.components

    def fit_one(self, rows: Array) -> EMState:
        # Equal distances make the first step Gaussian.
        fit = self._step(rows, EMState(np.ones((1, len(rows))), np.ones((1, len(rows)))))
        is_heavy = math.isfinite(_degrees_of_freedom(fit.distances[0], fit.responsibilities[0], rows.shape[1]))
        return self._step(rows, fit) if is_heavy else fit

    def expect(self, rows: Array, components: tuple[Component, ...]) -> tuple[Floats, Floats]:
        """`Component.log_joint` of whole rows, for each component."""
        n, d = rows.shape
        self.spend(len(components) * (n + self.refit_work / 12))
        logs, distances = zip(*(each.log_joint(rows, np.arange(d), np.array([d])) for each in components), strict=True)
        return np.vstack(logs), np.vstack(distances)

    def spend(self, work: float) -> None:
        if self.spent < self.budget:
            self.advance(min(work, self.budget - self.spent) / self.budget)
        self.spent += work

    def _split_each(self, rows: Array, fit: EMState, is_settled: Array, split_rows: int) -> EMState:
        """A start in which each component that gains by it is split. The rows of the others become settled."""
        n, size = len(rows), len(fit.components)
        # Drawn, since going by the likeliest owner would cut each component's tails off.
        owners = (fit.responsibilities.cumsum(axis=0)[:-1] < self.generator.random(n)).sum(axis=0)
        responsibilities, distances = list(fit.responsibilities), list(fit.distances)
        for k in np.argsort(-fit.responsibilities.sum(axis=1)):
            members = self.generator.permutation(np.flatnonzero(owners == k))
            tried = members[:split_rows]
            # What this trial costs, with the joint step that must follow.
            to_finish = (size + 8) * self.refit_work + (size + 3) * n + 12 * len(tried)
            if self.spent + to_finish > self.budget or size == _MOST_COMPONENTS:
                continue
            if len(tried) < 4 * _LEAST_ROWS or is_settled[members].mean() > 0.9:
                continue
            halves = self._split(rows[tried], fit.distances[k, tried])
            is_settled[members] = not halves
            if halves:
                near = np.flatnonzero(fit.responsibilities[k] > _LEAST_RESPONSIBILITY)
                shares, new_distances = np.zeros((2, n)), np.ones((2, n))
                logs, new_distances[:, near] = self.expect(rows[near], halves)
                shares[:, near] = fit.responsibilities[k, near] * softmax(logs, axis=0)
                responsibilities[k], distances[k], size = shares[0], new_distances[0], size + 1
                responsibilities.append(shares[1])
                distances.append(new_distances[1])
        return EMState(np.array(responsibilities), np.array(distances))

    def _split(self, rows: Array, distances: Floats) -> tuple[Component, ...]:
        """Two components, if they beat one on a fifth of the rows by over two standard errors. Otherwise none."""
        held_out, rows = split_off(rows)
        distances = distances[None, len(held_out) :]
        whole = self._step(rows, EMState(np.ones_like(distances), distances))
        centred = rows - whole.components[0].mean
        # Components may differ in where they lie, in where they are rough, or in how alike their neighbours are.
        neighbours = np.roll(centred, 1, axis=1)
        roughness = np.sqrt(np.abs(centred - neighbours))
        likeness = np.einsum("ij,ij->i", centred, neighbours)
        views = centred, roughness - roughness.mean(axis=0)
        sides = [
            *(view @ leading_axes(view, 1, self.generator)[:, 0] > 0 for view in views),
            likeness > np.median(likeness),
        ]
        trials = [
            self._step(rows, EMState(np.array([side, ~side], float), distances.repeat(2, axis=0))) for side in sides
        ]
        pair = self._improve(rows, max(trials, key=lambda trial: trial.likelihood), _SPLIT_STEPS)
        logs = self.expect(held_out, whole.components + pair.components)[0]
        is_better = len(pair.components) == 2 and is_clear_gain(logsumexp(logs[1:], axis=0) - logs[0], 2)
        return pair.components if is_better else ()

    def _prune(self, rows: Array, fit: EMState) -> EMState:
        """Drop components that are not missed. An early split can leave one group of rows with two."""
        while self.spent < self.budget:
            overlaps = 1 - (fit.responsibilities**2).sum(axis=1) / (fit.responsibilities.sum(axis=1) + 1e-9)
            if overlaps.max() < _LEAST_OVERLAP:
                break
            rest, distances = (np.delete(a, overlaps.argmax(), axis=0) for a in (fit.responsibilities, fit.distances))
            smaller = self._step(rows, EMState(rest / (rest.sum(axis=0) + 1e-300), distances))
            if smaller.likelihood < fit.likelihood:
                break
            fit = smaller
        return fit

    def _improve(self, rows: Array, fit: EMState, n_steps: int) -> EMState:
        for _ in range(n_steps):
            if self.spent > self.budget:
                break
            before, fit = fit, self._step(rows, fit)
            if fit.likelihood - before.likelihood < _CONVERGED * rows.shape[1]:
                break
        return fit

    def _step(self, rows: Array, fit: EMState) -> EMState:
        """One step of EM. Components that have lost their rows are dropped."""
        counts = fit.responsibilities.sum(axis=1)
        alive = np.flatnonzero(counts >= min(_LEAST_ROWS, counts.max()))
        total = counts[alive].sum()
        components = tuple(self._maximise(rows, fit.responsibilities[k], fit.distances[k], total) for k in alive)
        logs, distances = self.expect(rows, components)
        n_parameters = np.array([each.scatter.n_parameters + each.mean.size for each in components])
        likelihood = logsumexp(logs, axis=0).mean() - n_parameters.sum() / len(rows)
        # A component flatters its own rows. In many dimensions they could never leave it without this correction.
        logs -= fit.responsibilities[alive] * (n_parameters / counts[alive])[:, None]
        return EMState(softmax(logs, axis=0), distances, components, likelihood)

    def _maximise(self, rows: Array, responsibilities: Floats, distances: Floats, total: float) -> Component:
        members = np.flatnonzero(responsibilities > _LEAST_RESPONSIBILITY * responsibilities.max())
        self.spend(2 * len(members) + self.refit_work)
        weights, distances, scaled = responsibilities[members], distances[members], rows[members]
        dof = _degrees_of_freedom(distances, weights, rows.shape[1])
        # Dividing by the weights' own sum speeds EM up for Student's t (Kent, Tyler and Vardi, 1994).
        weights = weights / (1 + distances / dof)
        weights = (weights / weights.sum()).astype(np.float32)
        mean = weights @ scaled
        scaled -= mean
        scaled *= np.sqrt(weights)[:, None]
        count = responsibilities.sum()
        return Component(count / total, mean, self.fit_scatter(scaled, count), dof)


def _degrees_of_freedom(distances: Floats, weights: Floats, d: int) -> float:
    """The log of a squared distance has variance trigamma(d / 2) + trigamma(dof / 2), whatever the scale."""
    logs, gaussian = np.log(np.maximum(distances, 1e-12)), polygamma(1, d / 2)
    excess = np.average((logs - np.average(logs, weights=weights)) ** 2, weights=weights) - gaussian
    # The excess must be about four standard errors, and trigamma(x) is close to 1 / (x - 1/2).
    return float(1 + 2 / excess) if excess > 6 * gaussian / math.sqrt(weights.sum()) else math.inf
