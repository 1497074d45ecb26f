import numpy as np
import pytest

import infocut
from infocut import InputError, cuts, fields
from infocut.estimators import Chain


def curve_error(curve):
    return np.abs(curve.nats - curve.exact_nats).sum() / curve.exact_nats.sum()


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("neighbor-strong", 0.04),
        pytest.param("tree", 0.04, marks=pytest.mark.long),
        pytest.param("tree-shuffled", 0.04, marks=pytest.mark.long),
        ("parity", 0.04),
        pytest.param("mixture", 0.15, marks=pytest.mark.long),
        pytest.param("monotone", 0.04, marks=pytest.mark.long),
        pytest.param("non-monotone", 0.15, marks=pytest.mark.long),
        ("bars-and-stripes", 0.04),
    ],
)
def test_finds_the_true_curve(name, tolerance):
    curve = infocut.scan(fields.preset(name, (8, 8)).stream(30_000), estimator="chain")
    assert curve_error(curve) < tolerance
    assert curve.reliable.all()
    assert (np.abs(curve.nats - curve.exact_nats) < 4 * curve.stderr + 0.01).all()


@pytest.mark.long
def test_has_no_ceiling_at_the_log_of_the_sample_count():
    curve = infocut.scan(fields.markov_tree((14, 14), 4, 0.05, shuffle=True).stream(10_000), estimator="chain")
    assert curve.nats.max() > 2 * np.log(10_000)
    assert curve_error(curve) < 0.05


@pytest.mark.parametrize("n_levels", [2, 7, 256, None])
@pytest.mark.long
def test_independent_noise_reads_zero(n_levels):
    generator, shape = np.random.default_rng(0), (10_000, 6, 6)
    data = generator.normal(size=shape) if n_levels is None else generator.integers(n_levels, size=shape)
    curve = infocut.scan(data, estimator="chain")
    assert np.abs(curve.nats).max() < 0.05
    assert curve.law.name == "none"


@pytest.mark.parametrize("recode", [lambda x: x, lambda x: x > 0, lambda x: np.clip(40 * x + 128, 0, 255).round()])
def test_training_in_pytorch_follows_the_kernels(recode):
    data = recode(np.cbrt(fields.neighbor((3, 3), -0.3).sample(1500)) ** 3)
    data = np.concatenate([data, np.arange(1500 * 3).reshape(-1, 1, 3) ** 2 % 5], axis=1)
    compiled, oracle = (infocut.scan(data, "rows", estimator=Chain(n_epochs=2, device=own)) for own in ("cpu", "cpu:0"))
    assert compiled.nats == pytest.approx(oracle.nats, abs=0.01)
    assert compiled.nats.tolist() != oracle.nats.tolist()


@pytest.mark.long
def test_bytes_hold_nearly_all_that_the_real_values_do():
    field = fields.preset("neighbor-strong", (6, 6))
    data = np.clip(25 * field.sample(20_000) + 128, 0, 255).astype(np.uint8)
    assert infocut.scan(data, estimator="chain").nats == pytest.approx(field.curve(cuts.squares((6, 6))), rel=0.08)


@pytest.mark.long
def test_renaming_tokens_changes_nothing_much():
    field = fields.markov_tree(12, 9, 0.2)
    tokens = np.random.default_rng(0).permutation(1000)[field.sample(20_000)]
    assert infocut.scan(tokens, estimator="chain").nats == pytest.approx(field.curve(cuts.prefixes(12)), rel=0.04)


def test_a_pair_and_a_condition():
    a, b = np.random.default_rng(0).integers(2, size=(2, 5000))
    assert infocut.mutual_information(a, b, estimator="chain").nats == pytest.approx(0, abs=0.01)
    assert infocut.mutual_information(a, b, given=a ^ b, estimator="chain").nats == pytest.approx(np.log(2), abs=0.02)


def test_masks_that_do_not_nest_and_sides_that_do_not_vary():
    field = fields.markov_tree((3, 3))
    masks = np.random.default_rng(0).random((3, 3, 3)) < 0.5
    curve = infocut.scan(field.stream(10_000), list(masks), estimator="chain")
    assert curve_error(curve) < 0.05
    data = field.sample(500)
    data[:, 1, 1] = 0
    assert infocut.scan(data, estimator="chain", sizes=[1]).nats.tolist() == [0]


@pytest.mark.parametrize("n_samples", [300, 2000])
@pytest.mark.long
def test_few_samples_get_wide_errors_and_a_warning(n_samples):
    curve = infocut.scan(fields.preset("tree", (12, 12)).stream(n_samples), estimator="chain")
    assert (np.abs(curve.nats - curve.exact_nats) < 3 * curve.stderr).all()
    assert curve.reliable.all()
    assert any("so few samples" in note for note in curve.notes)


def test_a_copy_of_a_continuous_value_is_not_trusted():
    x = np.random.default_rng(0).normal(size=3000)
    assert not Chain().estimate(x, x).reliable


def test_the_seed_fixes_the_result():
    data = fields.markov_tree((4, 4)).sample(1000)
    first, again, other = (infocut.scan(data, estimator="chain", rng=seed).nats.tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Chain(n_epochs=0), "n_epochs"),
        (lambda: Chain(labels="yes"), "labels"),
        (lambda: infocut.scan(np.eye(50), estimator="chain"), "at least 200"),
        (lambda: infocut.scan(np.eye(300), estimator=Chain(device="abacus")), "abacus"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
