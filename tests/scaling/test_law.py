import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import infocut
from benchmarks.quantum import FermionChain
from infocut import cuts, fields
from infocut.scaling._judge import judge


def law_of(field, family="auto", n_samples=30_000):
    return infocut.scan(field.stream(n_samples), family).law


def fit_exact(family, nats, relative_error=0.005):
    errors = relative_error * np.sqrt(nats * nats.max())
    pairs = zip(nats, errors, strict=True)
    return judge(family, [infocut.Estimate(nats=n, stderr=e, n_samples=1, estimator="exact") for n, e in pairs])


def judge_exact(family, nats, relative_error=0.005):
    return fit_exact(family, nats, relative_error)[0]


@pytest.mark.parametrize(
    ("shape", "coupling", "family"),
    [
        ((16, 16), -0.1, "auto"),
        ((16, 16), -0.245, "auto"),
        ((11, 20), 0.2, "auto"),
        ((7, 7, 7), -0.13, "auto"),
        ((50,), -0.4, "auto"),
        ((14, 14), -0.2, "rows"),
        ((12, 16), -0.2, "columns"),
        ((14, 14), -0.2, "prefixes"),
    ],
)
def test_neighbours_give_a_boundary_law_and_shuffling_a_volume_law(shape, coupling, family):
    assert law_of(fields.neighbor(shape, coupling), family).name == "boundary"
    assert law_of(fields.shuffled(shape, coupling), family).name == "volume"


@pytest.mark.parametrize("shape", [(28, 28), (9, 9), (10, 24), (7, 7, 7), (40,)])
@pytest.mark.parametrize("make_cuts", [cuts.squares, cuts.rows])
def test_uniform_fields_never_read_as_boundary(shape, make_cuts):
    family, limit = make_cuts(shape), -1 / (np.prod(shape) - 1)
    names = set()
    for coupling in [*(limit * (1 - np.geomspace(1e-5, 0.7, 12))), 0.003, 0.05, 0.5]:
        nats = fields.uniform(shape, coupling).curve(family)
        names |= {judge_exact(family, nats, error).name for error in (0.001, 0.02)}
    assert "boundary" not in names
    assert "logarithmic" in names


@pytest.mark.parametrize("error", [0.001, 0.01])
def test_one_strong_factor_gives_a_logarithm_of_the_side(error):
    family = cuts.squares((28, 28))
    law, fit = fit_exact(family, fields.preset("uniform-strong").curve(family), error)
    assert law.name == "logarithmic"
    assert fit["logarithm"].value == pytest.approx(1, abs=0.03)


def test_exponents():
    assert law_of(fields.neighbor((16, 16), -0.2)).exponent == pytest.approx(1, abs=0.06)
    family = cuts.squares((100, 100), range(1, 11))
    assert judge_exact(family, 0.01 * family.volumes).exponent == pytest.approx(2)


@pytest.mark.parametrize("draw", ["standard_normal", "random", "standard_exponential"])
@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.long) for seed in (0, 2, 3))])
def test_noise_reads_0_and_none(draw, seed):
    curve = infocut.scan(
        getattr(np.random.default_rng(seed), draw)((3000, 10, 10)), effort="standard" if seed == 0 else "quick"
    )
    assert curve.law.name == "none"
    assert (np.abs(curve.nats) < 4 * curve.stderr).all()
    assert [bound.dimension for bound in curve.bonds] == [1, 1, 1]


def test_the_bias_of_the_uncorrected_form_is_no_law():
    noise = np.random.default_rng(0).normal(size=(3000, 10, 10))
    curve = infocut.scan(noise, estimator=infocut.estimators.Gaussian(bias_correction=False))
    assert curve.nats.max() > 0.3
    assert curve.law.name == "none"


def test_the_range_stops_before_a_blank_border_bends_the_curve():
    images = np.pad(fields.neighbor((14, 14), -0.2).sample(20_000), [(0, 0), (7, 7), (7, 7)])
    law = infocut.scan(images).law
    assert law.name == "boundary"
    assert 8 <= law.size_range[1] < 13
    assert infocut.scan(images, "rows").law.name == "inconclusive"


def test_a_power_between_the_laws_is_inconclusive():
    family = cuts.prefixes(1000, range(1, 100))
    law = judge_exact(family, 0.1 * family.sizes**0.5)
    assert law.name == "inconclusive"
    assert law.exponent == pytest.approx(0.5)


def test_a_logarithm_is_named():
    family = cuts.prefixes(1000, range(1, 100))
    assert judge_exact(family, 0.5 + np.log(family.sizes) / 6).name == "logarithmic"


def test_a_ragged_curve_is_inconclusive():
    family = cuts.squares((28, 28))
    assert (
        judge_exact(family, family.sizes * np.random.default_rng(0).uniform(0.3, 1, len(family))).name == "inconclusive"
    )


def test_too_few_or_too_noisy_cuts_are_inconclusive():
    few = cuts.squares((28, 28), [2, 4, 6])
    assert judge_exact(few, 0.2 * few.sizes).name == "inconclusive"
    family = cuts.squares((28, 28), range(5, 12))
    assert judge_exact(family, 0.2 * family.sizes, relative_error=0.2).name == "inconclusive"


def test_masks_that_are_not_nested():
    masks = np.zeros((8, 14, 14), dtype=bool)
    for mask, (height, width) in zip(
        masks, [(1, 1), (1, 9), (3, 3), (9, 2), (5, 5), (1, 12), (7, 8), (9, 9)], strict=True
    ):
        mask[1 : 1 + height, 1 : 1 + width] = True
    assert law_of(fields.neighbor((14, 14), -0.15), masks).name == "boundary"
    assert law_of(fields.shuffled((14, 14), -0.15), masks).name == "volume"


@pytest.mark.parametrize(
    ("length", "hoppings", "filling", "name", "period"),
    [
        (20, (1,), 1 / 2, "logarithmic", 2),
        (36, (1,), 1 / 3, "logarithmic", 3),
        (20, (1.4, 0.6), 1 / 2, "boundary", 2),
        (24, (1.3, 1.3, 0.6), 1 / 3, "boundary", 3),
    ],
)
def test_a_chains_ripple_is_fitted_beside_its_law(length, hoppings, filling, name, period):
    chain = FermionChain(length, hoppings, filling)
    law, fit = fit_exact(cuts.prefixes(length), chain.truth(chain.sample(5000)), 0.01)
    assert (law.name, fit.has_logarithm) == (name, name == "logarithmic")
    assert fit.period == pytest.approx(period, rel=0.05)


def test_a_boundary_law_may_ripple():
    family = cuts.squares((28, 28))
    law, fit = fit_exact(family, family.sizes * np.where(family.sizes % 2, 1.0, 0.3))
    assert law.name == "boundary"
    assert fit["boundary"].value == pytest.approx(0.65 / 4, rel=0.01)


@given(st.integers(0, 10_000), st.sampled_from([cuts.squares((20, 20)), cuts.rows((16, 16)), cuts.prefixes(30)]))
def test_the_name_the_terms_and_their_evidence_agree(seed, family):
    generator = np.random.default_rng(seed)
    volumes = family.volumes * (1 - family.volumes / np.prod(family.shape))
    shapes = np.array([family.boundaries, 1 + np.log1p(volumes), volumes, np.log1p(volumes / 10)])
    weights = generator.dirichlet([0.3] * 4) / shapes.max(axis=1)
    error = 10 ** generator.uniform(-3, -1)
    law, fit = fit_exact(family, weights @ shapes * np.exp(generator.normal(0, error / 3, len(family))), error)
    if fit:
        terms = fit.terms()
        assert [each.evidence for each in terms.values()] == pytest.approx(
            [abs(t.value) / t.stderr for t in terms.values()]
        )
        if "boundary" in terms:
            assert terms["boundary"].is_clear == (law.name == "boundary")
        if "boundary" not in terms or law.name != "boundary":
            assert fit.has_logarithm == (law.name == "logarithmic")
    else:
        assert law.name == "volume"
