"""`infocut.design`."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from infocut import graphs
from infocut.networks._cells import grid_columns
from infocut.networks._encoding import Encoding
from infocut.networks._results import Candidate, Design
from infocut.networks._sites import Sites
from infocut.runtime import VERSION, InputError, Seed, as_seed, warning, whole_number

if TYPE_CHECKING:
    from infocut.networks._design.candidates import Planner

_FEW_ROWS = 500


def design(
    data: Any, *, levels: int | None = 2, max_bond: int = 16, max_parameters: int | None = None, rng: Seed = 0
) -> Design:
    """Search for the MPS order and the tree that fit the data's MI, and set them beside the usual ones.

    A bond of size m carries at most ln m nats (eqs. 12-14), so the search keeps features that share much
    close together. The candidates then get short training runs, and the best held-out likelihood wins.
    docs/methods.md has the details.

    Parameters
    ----------
    data : array of shape (n_samples, *grid), data frame, or samples from `infocut.io.read_samples`
    levels : int or None
        Bins for each numeric feature, as in `infocut.networks.Encoding.fit`.
    max_bond : int
    max_parameters : int, optional
        A budget for each candidate, which is shared among its bonds by their MI.
    rng : int, Generator or None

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
    given, generator, encoding = graphs.mps(len(columns)), np.random.default_rng(seed), Encoding.fit(columns, levels)
    if budget < (least := count_parameters(given, given.usable(min(2, max_bond), encoding.levels), encoding.levels)):
        raise InputError(f"max_parameters must be at least {least:,}, for an MPS with bonds of {min(2, max_bond)}.")
    sites = Sites(encoding, encoding._codes(columns).take(generator.permutation(columns.n_rows), axis=1), 0, seed)
    with threadpool_limits(1):
        ranked, verdict = recommend(Planner(sites, max_bond, budget, levels), generator)
    best = ranked[0]
    notes = [*encoding.notes]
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
        settings={
            "source": columns.source,
            "levels": levels and int(levels),
            "max_bond": max_bond,
            "max_parameters": max_parameters and int(max_parameters),
            "rng": seed,
            "version": VERSION,
        },
    )


def recommend(planner: "Planner", generator: np.random.Generator) -> tuple[list[Candidate], str]:
    """The candidates from the best, and why.

    Of those that tie, any with twice the parameters of another drop out. Then the given order wins, and then an MPS,
    which more software takes.
    """
    from infocut.networks._design.trials import train_briefly

    candidates = planner.candidates(generator)
    if not planner.sites.links.total:
        return sorted(candidates, key=lambda each: each.name != "given"), (
            "Cannot tell: no small group of features shows any dependence. They are independent, or depend in a way "
            "that only many together show, as a parity does. Keep the given order."
        )
    ranked, tied = train_briefly(planner, candidates, int(generator.integers(2**32)))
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
