"""One fitted density, and the questions that follow."""

import numpy as np

import infocut
from benchmarks.common import curve_error, header, row, shared_arrays, timed
from benchmarks.twins import mnist_bits, oracles
from infocut import cuts, fields


def _tree_truth(field, rows, a, b, given):
    """By the field's own messages, which no model shares."""

    def log_marginal(mask):
        children = field._order[1:]
        inside = children[mask[children] & mask[field._parents[children]]]
        edges = np.log(field._channel.probability(rows[inside], rows[field._parents[inside]])).sum(axis=0)
        return edges + field._summed_out(rows, mask) - np.log(field._channel.n_states) * mask.any()

    return np.mean(
        log_marginal(a | b | given) + log_marginal(given) - log_marginal(a | given) - log_marginal(b | given)
    )


def regions(cases=(((8, 8), 2, 30_000, 0), ((6, 9), 3, 20_000, 1)), models=(None, "shared-network")):
    header(
        "Tree", "Model", "Fit (s)", "Masks within 3%", "Triples within 3% or 0.02", "In the limits", "Question / fit"
    )
    for shape, n_states, n_samples, seed in cases:
        field, generator = fields.markov_tree(shape, n_states, rng=seed), np.random.default_rng(seed)
        n_sites = int(np.prod(shape))
        many = field.sample(400_000, rng=99).reshape(-1, n_sites).T
        owners = [
            *(generator.random((10, n_sites)) < generator.uniform(0.1, 0.9, (10, 1))),
            *generator.integers(4, size=(5, n_sites)),
        ]
        for model in models:
            density, fit_seconds = timed(infocut.fit_density, field.sample(n_samples, rng=seed), models=model)
            is_close, is_held, shares = [], [], []
            for own in owners:
                a, b, given = (own == k for k in range(3))
                estimate, seconds = timed(density.mutual_information, a, b, given=given)
                truth = _tree_truth(field, many, a, b, given)
                is_close.append(abs(estimate.nats - truth) <= max(0.03 * truth, 0.02))
                is_held.append(estimate.low <= truth <= estimate.high)
                shares.append(seconds / fit_seconds)
            counts = f"{sum(is_close[:10])} of 10", f"{sum(is_close[10:])} of 5", f"{sum(is_held)} of 15"
            name = f"{shape[0]}x{shape[1]}, {n_states} states, {n_samples:,} samples"
            row(
                name,
                density.models[0].name,
                f"{fit_seconds:.0f}",
                *counts,
                f"{np.median(shares):.3f}, at most {max(shares):.3f}",
            )


def second_curve():
    header("Rows of the binary forest twin", "Curve error", "Seconds")
    labels = shared_arrays("mnist.npz")["labels"]
    samples, truth = oracles()["forest_twin"](mnist_bits()[:, 4:24, 4:24], labels, 8, 120, n=60_000, seed=3)
    exact = np.array([truth(cut.mask.ravel()) for cut in cuts.rows((20, 20))])
    density, seconds = timed(infocut.fit_density, samples)
    row("The fit, for squares", "", f"{seconds:.0f}")
    for name, call in (
        ("Asked second", density.curve),
        ("A scan of rows", lambda family: infocut.scan(samples, family)),
    ):
        curve, seconds = timed(call, "rows")
        row(name, f"{curve_error(curve.nats, exact):.1%}", f"{seconds:.0f}")


def agreement():
    header("Field", "Cut", "Truth", "`scan`", "`mutual_information`", "Seconds of the latter")
    tree = "8x8 tree", fields.markov_tree((8, 8)), ("squares", 4)
    ising = "8x8 Ising, beta 0.4", fields.ising((8, 8), 0.4), ("columns", 2)
    for name, field, other in (tree, ising):
        data = field.sample(30_000)
        for kind, size in (("rows", 4), other):
            family = getattr(cuts, kind)((8, 8), [size])
            curve, mask = infocut.scan(data, family), family[0].mask
            estimate, seconds = timed(infocut.mutual_information, data[:, mask], data[:, ~mask])
            values = [(curve.nats[0], curve.low[0], curve.high[0]), (estimate.nats, estimate.low, estimate.high)]
            spelled = ["{:.3f} ({:.3f} to {:.3f})".format(*each) for each in values]
            row(name, f"{kind} of {size}", f"{field.curve(family)[0]:.3f}", *spelled, f"{seconds:.0f}")
