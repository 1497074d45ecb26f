"""Periodic grids, symmetries, Markov chains and the fitted terms."""

import numpy as np
import pytest
from scipy.signal import lfilter

import infocut
from infocut import InputError, cuts, fields, networks
from infocut.data import Symmetries
from infocut.estimators import Marginals
from infocut.models._shared_network.wiring import nearest


class Table:
    """Counts of whole samples, which overfit as plainly as any model can."""

    def fit(self, samples, *, rng):
        bits = samples.reshape(len(samples), -1) > 0
        counts = np.bincount(bits @ 2 ** np.arange(bits.shape[1])[::-1], minlength=2 ** bits.shape[1]) + 0.5
        self.table = (counts / counts.sum()).reshape([2] * bits.shape[1])

    def log_marginals(self, samples, masks):
        bits = 1 * (samples.reshape(len(samples), -1) > 0)
        return np.log([self.table.sum(tuple(np.flatnonzero(~mask)))[tuple(bits[:, mask].T)] for mask in masks])

    def sample(self, n_samples, *, rng):
        raise NotImplementedError


COUNTED = {"estimator": Marginals(Table())}


def kinds(curve):
    return {note.kind for note in curve.notes}


@pytest.mark.parametrize("periodic", [True, (True, False, False), (False, True, True)])
def test_a_boundary_counts_the_bonds_that_a_periodic_peps_has_cut(periodic):
    masks = np.random.default_rng(0).random((5, 3, 4, 5)) < 0.5
    axes = np.flatnonzero(np.broadcast_to(periodic, 3)) + 1
    seams = sum((masks.take(0, axis) != masks.take(-1, axis)).sum(axis=(1, 2)) for axis in axes)
    family = cuts.from_masks(masks, periodic=periodic)
    assert family.boundaries.tolist() == (cuts.from_masks(masks).boundaries + seams).tolist()
    assert [networks.peps((3, 4, 5), periodic=periodic).min_cut(cut) for cut in family] == family.boundaries.tolist()


def test_a_scan_of_a_torus_has_twice_the_boundary():
    spins = fields.ising((6, 6), 0.3, periodic=True).sample(1000)
    flat, torus = (infocut.scan(spins, "rows", estimator="gaussian", periodic=each) for each in (False, True))
    assert (flat.boundaries[0], torus.boundaries[0], flat.bonds[2].n_bonds, torus.bonds[2].n_bonds) == (6, 12, 6, 12)
    assert torus.fit["boundary"].value == pytest.approx(flat.fit["boundary"].value / 2, rel=0.1)


def test_patches_wrap_round_a_ring_and_hold_no_site_twice():
    open_ends, ring = (nearest((8,), 1, np.arange(8)[None], 7, [each]).sources[0] for each in (False, True))
    assert (set(open_ends[-1, :2]), set(ring[-1, :2])) == ({6, 5}, {6, 0})
    assert sorted(ring[-1]) == list(range(7))


@pytest.mark.parametrize(
    ("shape", "names", "order"),
    [
        ((4, 4), "translation", 16),
        ((4, 4), "Rotations", 4),
        ((3, 4), "rotation, flip", 4),
        ((4, 4), ["translation", "reflection", "rotation", "flip"], 256),
        ((3, 3, 3), ["reflection", "rotation"], 48),
    ],
)
def test_moves_run_through_the_group_and_keep_the_energy(shape, names, order):
    sample = np.random.default_rng(0).normal(size=(1, *shape))
    group = Symmetries.declared(names, shape, (True,) * len(shape), sample)
    moved = group.moved(sample.repeat(order, axis=0), 5 + np.arange(order))
    assert group.order == len(np.unique(moved, axis=0)) == order
    energies = sum((moved * np.roll(moved, 1, axis)).reshape(order, -1).sum(1) for axis in range(1, moved.ndim))
    assert np.ptp(energies) < 1e-9


def test_symmetries_are_worth_more_samples_and_do_not_shrink_the_band_past_the_truth():
    field = fields.ising((3, 3), 0.25, periodic=True)
    truth, errors, held = field.curve(cuts.rows((3, 3))), [], []
    for seed in range(12):
        plain, shared = (
            infocut.scan(field.sample(600, rng=seed), "rows", periodic=True, symmetries=names, **COUNTED)
            for names in ((), ("translation", "rotation", "flip"))
        )
        assert "asymmetry" not in kinds(shared)
        errors.append([abs(each.nats - truth).mean() for each in (plain, shared)])
        held.append((shared.low < truth) & (truth < shared.high))
    assert np.mean(errors, axis=0)[1] < 0.6 * np.mean(errors, axis=0)[0]
    assert np.mean(held) > 0.8


def test_the_shared_network_learns_from_moved_samples():
    field = fields.ising((5, 5), 0.35, periodic=True)
    chain = infocut.estimators.Chain(model=infocut.models.SharedNetwork(effort=0.03, periodic=True))
    plain, shared = (
        infocut.scan(field.stream(300), "rows", estimator=chain, periodic=True, symmetries=names)
        for names in ((), "translation, reflection, rotation, flip")
    )
    assert shared.models[0].held_out_nll < plain.models[0].held_out_nll - 0.1
    assert shared.nats == pytest.approx(shared.exact_nats, rel=0.2)


def test_a_symmetry_that_the_samples_lack_is_reported_and_not_used():
    spins = fields.ising((3, 3), 0.3).sample(5000)
    plain, wrong = (infocut.scan(spins, "rows", periodic=True, symmetries=s, **COUNTED) for s in ((), "translation"))
    assert "lack translation" in wrong.notes[0]
    assert wrong.nats.tolist() == plain.nats.tolist()


def test_a_flip_restores_the_phase_that_a_stuck_chain_missed():
    field = fields.ising((3, 3), 0.7, periodic=True)
    spins = field.sample(8000)
    stuck = spins * np.sign(spins.sum(axis=(1, 2), keepdims=True)) > 0
    plain, flipped = (infocut.scan(stuck, "rows", symmetries=names, **COUNTED) for names in ((), "flip"))
    assert plain.nats.max() < 0.1
    assert flipped.nats == pytest.approx(field.curve(cuts.rows((3, 3))), rel=0.03)
    assert "stuck" in flipped.notes[0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"symmetries": "translation"}, "wraps around"),
        ({"symmetries": "gauge"}, "no symmetry named 'gauge'"),
        ({"symmetries": "rotation"}, "no rotation"),
        ({"periodic": "yes"}, "periodic must be"),
    ],
)
def test_bad_arguments_are_named(options, words):
    with pytest.raises(InputError, match=words):
        infocut.scan(fields.ghz(4).sample(300), **options)


def lazy_chain(field, n, seed, moving=0.1):
    """It draws afresh with this chance, and otherwise stays, so its autocorrelation time is 1 / moving - 1 / 2."""
    return field.sample(n, rng=seed)[(np.random.default_rng([seed, 1]).random(n) < moving).cumsum()]


def test_a_chain_is_measured_and_its_bands_hold():
    field = fields.ising((2, 3), 0.4)
    curves = [infocut.scan(lazy_chain(field, 10_000, seed), "columns", **COUNTED) for seed in range(20)]
    truth = field.curve(cuts.columns((2, 3)))[0]
    assert sum(each.low[0] < truth < each.high[0] for each in curves) >= 17
    assert np.mean([each.stderr[0] for each in curves]) < 2 * np.std([each.nats[0] for each in curves])
    assert np.median([each.autocorrelation.n_effective for each in curves]) == pytest.approx(10_000 / 19, rel=0.3)
    assert kinds(curves[0]) & {"serial", "copies"} == {"serial"}


def test_the_gaussian_estimator_gets_a_chain_thinned():
    noise = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(20_000, 6, 6)), axis=0)
    curve = infocut.scan(noise, estimator="gaussian")
    assert curve.law.name == "none"
    assert curve.autocorrelation.times["sites"] == pytest.approx(9.5, rel=0.15)


def test_independent_samples_are_no_chain_and_sorted_ones_are_not_thinned():
    spins = fields.ising((4, 4), 0.3).sample(3000)
    plain, in_order = (infocut.scan(x, estimator="gaussian") for x in (spins, spins[spins.sum(axis=(1, 2)).argsort()]))
    assert plain.autocorrelation is None
    assert in_order.nats == pytest.approx(plain.nats)
    assert any("merely sorted" in note for note in in_order.notes)


@pytest.mark.parametrize("field", [fields.ising((8, 8), 0.6), fields.ising((8, 8), 0.5, periodic=True), fields.ghz(20)])
def test_repeats_that_a_low_entropy_explains_are_no_copies(field):
    spins = field.sample(2000)
    assert len(np.unique(spins, axis=0)) < 1900
    assert not kinds(infocut.scan(spins, estimator="gaussian")) & {"copies", "near-copies"}


def test_copies_among_ordered_samples_are_still_found():
    spins = fields.ising((8, 8), 0.5).sample(1000)
    assert "copies" in kinds(infocut.scan(np.vstack([spins, spins]), estimator="gaussian"))


class Known:
    """A given curve, with small errors."""

    def __init__(self, curve):
        self.curve = curve

    def estimate(self, x, y, *, rng):
        raise NotImplementedError

    def estimate_cuts(self, data, cuts, *, rng):
        return [infocut.Estimate(nats=n, stderr=1e-3, n_samples=len(data), estimator="known") for n in self.curve(cuts)]


def fit_of(curve, shape, **options):
    noise = np.random.default_rng(0).normal(size=(50, *shape))
    return infocut.scan(noise, estimator=Known(curve), **options).fit


def test_all_three_terms_are_recovered():
    fit = fit_of(lambda c: 0.05 * c.boundaries + 0.2 * np.log(c.sizes) + 0.7, (20, 20), periodic=True)
    assert [fit[name].value for name in ("boundary", "logarithm", "constant")] == pytest.approx([0.05, 0.2, 0.7])
    assert fit.has_logarithm
    assert not fit_of(lambda c: 0.05 * c.boundaries + 0.7, (20, 20)).has_logarithm
    assert fit_of(lambda c: 0.01 * c.volumes * (400 - c.volumes) / 400, (20, 20)) is None


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("strength", [0.5, 1, 1.5])
def test_only_the_critical_chain_has_a_logarithm(strength, periodic):
    fit = fit_of(fields.transverse_ising(14, strength, "x", periodic=periodic).curve, (14,), periodic=periodic)
    assert fit.has_logarithm == (strength == 1)
    if strength == 1 and periodic:
        # A quarter of the central charge (Alcaraz and Rajabpour, 2013).
        assert fit["logarithm"].value == pytest.approx(1 / 8, rel=0.03)


def test_a_terms_error_allows_for_the_correlation_between_cuts():
    field = fields.markov_tree(9, flip=0.1)
    curves = [infocut.scan(field.sample(20_000, rng=seed), **COUNTED) for seed in range(15)]
    values, errors = np.array([(each.fit["logarithm"].value, each.fit["logarithm"].stderr) for each in curves]).T
    assert 0.7 < np.sqrt(np.mean(errors**2)) / values.std() < 2.5
    assert not any(each.fit.has_logarithm for each in curves)
