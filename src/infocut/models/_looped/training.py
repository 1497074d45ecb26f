"""How many steps to take, on how many rows, and when to stop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from infocut import graphs
from infocut.data import Array, Floats
from infocut.models._born.sites import fill_at_random
from infocut.models._looped.start import first_tensors
from infocut.models._looped.state import SECONDS_A_WORK, LoopedState, contracting
from infocut.runtime import Stage, progress_bar

# Tuned on digits of 8x4, 7x7, 10x10 and 12x12, a hidden Markov chain, and a 6x7 Ising model in its ordered phase.
# The rate is for the largest batch and up to this many sites, and falls as the square root of either's change.
_RATE, _SITES_AT_FULL_RATE = 0.2, 50
_STEPS_A_SWEEP, _BATCH_ROWS, _JUDGED_ROWS = (12, 40), (32, 256), (32, 10_000)
# Within those limits, the seconds to spend without gradients, by a count of work that does not vary from run to run.
_SWEEP_SECONDS, _BATCH_SECONDS, _JUDGING_SECONDS = 3.0, 0.3, 2.0
# A sweep that gains less than this share of the NLL halves the rate, and this many in a row end the training.
_TOLERANCE, _PATIENCE = 1e-4, 4
# One that loses this share is undone. A truncation error counts this many times, since it is no bound.
_SETBACK, _ERROR_WEIGHT = 0.02, 10
# Gaps are summed out exactly while that costs no more than this many amplitudes a row. Otherwise each row keeps a Gibbs
# chain, which must be visited this often to forget its start.
_MOST_AMPLITUDES_A_ROW, _LEAST_VISITS = 4, 8


@dataclass(frozen=True)
class TrainedLoops:
    state: LoopedState
    # After each sweep: the NLL of the held-out samples, or else of the training ones. If they are costly, of the first.
    history: list[float]
    has_converged: bool


def train_looped(
    graph: graphs.Network,
    grid: Sequence[int],
    bases: Sequence[Floats],
    bond: int,
    training: Array,
    held_out: Array,
    max_sweeps: int,
    generator: np.random.Generator,
    *,
    start: list[Floats] | None = None,
    stage: Stage | None = None,
) -> TrainedLoops:
    """Minimise ln Z - mean ln psi(x)^2. A sweep is a few dozen steps, and is judged at their mean.

    The sweep that is kept has the least NLL plus truncation error, so an error only costs it. Gaps are summed out
    exactly where that is cheap, and else by stochastic EM.
    """
    usable = graphs.usable_sizes(graph, min(bond, 2**31), [basis.shape[1] for basis in bases])
    with contracting():
        from infocut.models._looped.choice import contractions, for_gradients
        from infocut.models._looped.descent import Descent

        # This refuses before any tensor is allocated.
        single, double = for_gradients(
            contractions(graph, grid, sizes := np.array(usable, np.int64)), graph, grid, sizes
        )
        filled = fill_at_random(training, generator)
        descent = Descent(graph, sizes, bases, start or first_tensors(graph, sizes, bases, filled, generator))
        state = LoopedState(graph, grid, bases, descent.tensors(descent.weights))

        n_amplitudes = state.seconds(training).mean() / (SECONDS_A_WORK * state.ways[0].work)
        is_imputed = n_amplitudes > _MOST_AMPLITUDES_A_ROW
        row_seconds = SECONDS_A_WORK * single.work * (2 if is_imputed else n_amplitudes)
        n_rows = int(np.clip(_BATCH_SECONDS / row_seconds, *_BATCH_ROWS))
        rate, n_rows = (
            _RATE * math.sqrt(n_rows / _BATCH_ROWS[1] * min(_SITES_AT_FULL_RATE / graph.n_sites, 1)),
            min(n_rows, training.shape[1]),
        )
        n_steps = int(np.clip(_SWEEP_SECONDS / (n_rows * row_seconds + SECONDS_A_WORK * double.work), *_STEPS_A_SWEEP))
        n_total = n_steps * max_sweeps
        n_used = n_rows * math.ceil(n_total / _LEAST_VISITS) if is_imputed else training.shape[1]
        n_used = min(n_used, training.shape[1])
        judges = held_out if held_out.shape[1] else training
        judges = judges[:, : np.clip((state.seconds(judges).cumsum() < _JUDGING_SECONDS).sum(), *_JUDGED_ROWS)]

        stage, gaps = stage or Stage(), training < 0
        loop = stage.resume(
            generator,
            tensors=state.tensors,
            best=state.tensors,
            least=_ERROR_WEIGHT * state.truncation_nats + state.rough_nll(judges, single),
            n_stalled=0,
            rate=rate,
            history=[],
            waiting=np.zeros(0, np.int64),
            descent=descent.state,
            drawn=filled[gaps],
        )
        descent.state, history = loop.descent, loop.history
        state = LoopedState(graph, grid, bases, loop.tensors) if history else state
        if gaps.any():
            filled[gaps] = loop.drawn
        with progress_bar("Training", n_total) as advance:
            advance(descent.n_steps)
            while len(history) < max_sweeps and loop.n_stalled < _PATIENCE:
                ways, mean = for_gradients(state.ways, graph, grid, sizes), np.zeros_like(descent.weights)
                for step in range(n_steps):
                    order = loop.waiting if len(loop.waiting) >= n_rows else generator.permutation(n_used)
                    rows, loop.waiting = np.split(order, [n_rows])
                    if is_imputed:
                        filled[:, rows] = descent.redrawn(ways, filled[:, rows], gaps[:, rows], generator)
                    # In the second half, the rate falls to nothing whatever the judges say.
                    most = 2 * rate * (1 - descent.n_steps / n_total)
                    descent.step(ways, (filled if is_imputed else training)[:, rows], min(loop.rate, most))
                    mean += (descent.weights - mean) * 2 / (step + 2)
                    advance(1)
                state = LoopedState(graph, grid, bases, descent.tensors(mean))
                history.append(state.rough_nll(judges, ways[0]))
                loss = history[-1] + _ERROR_WEIGHT * state.truncation_nats
                loop.n_stalled = 0 if loss < loop.least * (1 - _TOLERANCE) - 1e-5 else loop.n_stalled + 1
                loop.rate /= 2 if loop.n_stalled else 1
                if loss < loop.least:
                    loop.best, loop.least = state.tensors, loss
                elif not loss < loop.least * (1 + _SETBACK):
                    descent.return_to(loop.best)
                    state = LoopedState(graph, grid, bases, loop.best)
                loop.tensors, loop.descent, loop.drawn = state.tensors, descent.state, filled[gaps]
                stage.keep(generator, loop)
    return TrainedLoops(LoopedState(graph, grid, bases, loop.best), history, loop.n_stalled > 0)
