"""`infocut.design`."""

import math
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from infocut import graphs
from infocut.networks._cells import grid_columns
from infocut.networks._checkpoints import checkpoint_for
from infocut.networks._encoding import for_training
from infocut.networks._results import Candidate, Design
from infocut.networks._sites import N_FUNCTIONS, Sites
from infocut.runtime import VERSION, InputError, PathLike, Seed, Stage, as_seed, warning, whole_number

if TYPE_CHECKING:
    from infocut.networks._design.candidates import Planner

_FEW_ROWS = 500


def design(
    data: Any,
    *,
    levels: int | Literal["auto"] | None = "auto",
    max_bond: int = 16,
    max_parameters: int | None = None,
    rng: Seed = 0,
    checkpoint: PathLike | None = None,
) -> Design:
    """Search for the MPS order and the tree that fit the data's MI, and set them beside the usual ones.

    A bond of size m carries at most ln m nats (eqs. 12-14), so the search keeps features that share much
    close together. The candidates then get short training runs, and the best held-out likelihood wins.
    docs/methods.md has the details.

    Parameters
    ----------
    data : array of shape (n_samples, *grid), data frame, or samples from `infocut.io.read_samples`
    levels : int, "auto" or None
        Bins for each numeric feature, as in `infocut.networks.Encoding.fit`. Without a number, a table with real
        values is taken as `BornMachine` takes it. For other data "auto" is 2.
    max_bond : int
    max_parameters : int, optional
        A budget for each candidate, which is shared among its bonds by their MI.
    rng : int, Generator or None
    checkpoint : folder, optional
        Where the search and each short run are stored. The same call then resumes, and any other is refused.

    Examples
    --------
    >>> from infocut import fields
    >>> chain = fields.markov_tree(6).sample(5000)
    >>> order = design(chain[:, [3, 0, 5, 1, 4, 2]]).best.order.tolist()
    >>> min(order, order[::-1])
    [1, 3, 5, 0, 4, 2]
    """
    from threadpoolctl import threadpool_limits

    from infocut.networks._design.candidates import Planner
    from infocut.networks._design.sizes import count_parameters

    max_bond, seed, columns = whole_number(max_bond, "max_bond"), as_seed(rng), grid_columns(data)
    budget = math.inf if max_parameters is None else whole_number(max_parameters, "max_parameters")
    count = None if levels == "auto" else levels
    columns, encoding = for_training(columns, count, None)
    if levels == "auto" and not encoding.spreads:
        columns, encoding = for_training(grid_columns(data), count := 2, False)
    given, generator = graphs.mps(len(columns)), np.random.default_rng(seed)
    codes = encoding._codes(columns).take(generator.permutation(columns.n_rows), axis=1)
    sites = Sites(encoding, codes, N_FUNCTIONS, seed)
    if budget < (least := count_parameters(given, given.usable(min(2, max_bond), sites.dimensions), sites.dimensions)):
        raise InputError(f"max_parameters must be at least {least:,}, for an MPS with bonds of {min(2, max_bond)}.")
    settings = {
        "levels": count and int(count),
        "max_bond": max_bond,
        "max_parameters": max_parameters and int(max_parameters),
        "rng": seed,
    }
    store = checkpoint_for(checkpoint, "design", [codes.reshape(*columns.shape, -1)], settings)
    with threadpool_limits(1), store.resumable():
        ranked, verdict = recommend(Planner(sites, max_bond, budget, count), generator, Stage(store))
    best = ranked[0]
    notes = [*encoding.notes, *store.notes()]
    if columns.n_rows < _FEW_ROWS:
        notes.append(warning("few-samples", f"{columns.n_rows:,} samples show only the strongest dependence."))
    if (n_short := np.count_nonzero(best.nats > np.log(best.bonds) + 0.01)) > 0:
        cause = (
            f"The MI exceeds ln m at {n_short:,} of its {len(best.bonds):,} bonds, by up to "
            f"{(best.nats - np.log(best.bonds)).max():.2f} nats, so even this network will miss some of it."
        )
        notes.append(warning("small-bonds", cause))
    return Design(
        candidates=tuple(ranked),
        is_decisive=best.name != "given",
        verdict=verdict,
        shape=columns.shape,
        names=columns.names,
        n_samples=columns.n_rows,
        notes=tuple(notes),
        settings={"source": columns.source, **settings, "version": VERSION},
    )


def recommend(planner: "Planner", generator: np.random.Generator, stage: Stage) -> tuple[list[Candidate], str]:
    """The candidates from the best, and why.

    Of those that tie, any with twice the parameters of another drop out. Then the given order wins, and then an MPS,
    which more software takes.
    """
    from infocut.networks._design.trials import train_briefly

    found = stage.part("search").once(
        generator, lambda: [(own.name, own.merges) for own in planner.candidates(generator)]
    )
    candidates = [planner.sized(name, graphs.from_merges(merges)) for name, merges in found]
    if not planner.sites.links.total:
        return sorted(candidates, key=lambda each: each.name != "given"), (
            "Cannot tell: no small group of features shows any dependence. They are independent, or depend in a way "
            "that only many together show, as a parity does. Keep the given order."
        )
    ranked, tied = train_briefly(planner, candidates, int(generator.integers(2**32)), stage)
    leaders = [each for each in ranked if each.name in tied]
    lean = 2 * min(each.n_parameters for each in leaders)
    best = min(leaders, key=lambda each: (each.n_parameters >= lean, each.name != "given", each.kind != "mps"))
    ranked = [best, *(each for each in ranked if each is not best)]
    if best.name == "given":
        return ranked, "Cannot tell: no candidate trained clearly better than the given order. Keep it."
    given, rivals = (
        next(each for each in ranked if each.name == "given"),
        ", ".join(name for name in tied if name != best.name),
    )
    ours, theirs = best.trial_nlls[len(given.trial_nlls) - 1], given.trial_nlls[-1]
    verdict = (
        f"Use {best.name}. In a short run its held-out NLL was {ours:.4g} nats, and the given order's {theirs:.4g}."
    )
    return ranked, verdict + (rivals and f" These trained as well: {rivals}.")
