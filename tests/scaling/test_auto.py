"""The default scan: which model it believes, and whether its bands hold."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import infocut
from infocut import InputError, cuts, fields
from infocut.fitting import Fitter
from infocut.models import HiddenTree, MultivariateNormal
from infocut.networks import BornMachine

TREE = fields.markov_tree((4, 4)).stream(3000)
LN2 = np.log(2)


def kinds(curve):
    return [note.kind for note in curve.notes]


def share_held(curve, truth):
    return np.mean((curve.low <= truth) & (truth <= curve.high))


@pytest.fixture(scope="module")
def tree_curve():
    return infocut.scan(fields.markov_tree((6, 6)).stream(8000))


def test_models_come_best_first_with_likelihoods_of_the_same_values(tree_curve):
    entropy = LN2 + 35 * stats.bernoulli(0.15).entropy()
    nlls = [model.held_out_nll for model in tree_curve.models]
    assert nlls == sorted(nlls)
    assert {model.name for model in tree_curve.models} == {"hidden-tree", "shared-network"}
    assert nlls == pytest.approx([entropy] * 2, rel=0.04)
    assert tree_curve.models[0].nats == pytest.approx(tree_curve.exact_nats, rel=0.05)
    assert share_held(tree_curve, tree_curve.exact_nats) >= 0.75


@pytest.mark.parametrize(
    ("name", "shape", "n_samples", "tolerance"),
    [
        ("tree-shuffled", (5, 5), 10_000, 0.03),
        ("parity", (4, 4), 10_000, 0.03),
        ("monotone", (4, 4), 10_000, 0.05),
        ("hidden-markov", 12, 30_000, 0.06),
    ],
)
def test_the_default_scan_finds_the_true_curve(name, shape, n_samples, tolerance):
    curve = infocut.scan(fields.preset(name, shape).stream(n_samples))
    assert abs(curve.nats - curve.exact_nats).sum() < tolerance * curve.exact_nats.sum()
    assert curve.reliable.all()


def test_a_nearly_constant_sample_reads_zero():
    assert (
        abs(
            infocut.scan(np.eye(5, dtype=int)[[4] * 1000] * (np.arange(1000) % 100 == 7)[:, None], effort="quick").nats
        ).max()
        < 0.01
    )


@pytest.mark.long
def test_a_hidden_class_is_left_to_the_mixture():
    curve = infocut.scan(fields.preset("mixture", (8, 8)).stream(30_000), effort="quick")
    assert curve.models[0].name == "mixture"
    assert curve.nats == pytest.approx(curve.exact_nats, rel=0.06, abs=0.01)


@pytest.mark.long
def test_losers_are_dropped_early():
    curve = infocut.scan(fields.preset("non-monotone", (4, 4)).stream(10_000), effort="quick")
    efforts = {model.name: model.effort for model in curve.models}
    assert (efforts["shared-network"], efforts["mixture"]) == (1 / 8, 1 / 64)


@pytest.mark.long
def test_bands_reach_up_to_what_a_network_is_still_learning():
    """Only the shared network may run, and it has far too little work for a twin of some digits."""
    from sklearn.datasets import load_digits

    twin = fields.from_model(HiddenTree(effort=0.3).fit(load_digits().images > 7))
    curve = infocut.scan(twin.stream(8000), effort="quick", models="shared-network")
    assert curve.models[0].nats.sum() < 0.98 * curve.exact_nats.sum()
    assert (curve.high - curve.nats).sum() > 1.2 * (curve.nats - curve.low).sum()
    assert share_held(curve, curve.exact_nats) > 0.8
    assert "still-learning" in kinds(curve)


@pytest.mark.long
def test_the_parity_of_16_bits():
    bits = np.random.default_rng(0).integers(2, size=(20_000, 16))
    bits[:, -1] = bits[:, :-1].sum(axis=1) % 2
    assert infocut.scan(bits).nats == pytest.approx(np.full(15, LN2), rel=0.05)


@pytest.mark.long
def test_two_classes_that_no_single_feature_shows_hold_at_most_one_bit():
    generator = np.random.default_rng(0)
    data = generator.normal(0.45 * generator.choice([-1, 1], (6000, 1, 1)), size=(6000, 10, 10))
    assert infocut.scan(data, estimator="gaussian").nats.max() > LN2 + 0.02
    curve = infocut.scan(data, effort="quick")
    assert curve.low.max() < LN2
    assert curve.nats.max() > 0.6


@pytest.mark.parametrize("kind", ["normal", "bits"])
def test_near_copies_get_a_warning_and_fresh_draws_none(kind):
    generator = np.random.default_rng(0)
    fresh = generator.normal(size=(4000, 8, 8))
    twice = generator.permutation(fresh[:2000].repeat(2, axis=0) + generator.normal(0, 0.2, fresh.shape))
    for data, is_warned in ((twice, True), (fresh, False)):
        curve = infocut.scan(data if kind == "normal" else data > 0, estimator="gaussian")
        assert ("near-copies" in kinds(curve)) == is_warned


@pytest.mark.parametrize("name", ["tree", "bars-and-stripes", "uniform-strong", "mixture", "parity"])
@pytest.mark.parametrize("side", [3, 8])
def test_no_field_is_taken_for_near_copies(name, side):
    assert "near-copies" not in kinds(
        infocut.scan(fields.preset(name, (side, side)).stream(5000), estimator="gaussian")
    )


@pytest.mark.parametrize("n_samples", [30, 210])
@pytest.mark.long
def test_fewer_samples_than_features_are_scanned_but_not_trusted(n_samples):
    data = np.random.default_rng(0).integers(256, size=(n_samples, 9, 9, 3), dtype=np.uint8)
    curve = infocut.scan(data, channel_axis=-1, effort="quick")
    assert not curve.reliable.any()
    assert curve.models[0].held_out_nll == pytest.approx(243 * np.log(256), rel=0.08)


def test_the_limit_on_a_sample():
    assert len(cuts.squares((256, 256), [9])[0].mask) == 256
    with pytest.raises(InputError, match="256x256x3"):
        infocut.scan(np.zeros((2, 257, 256, 3), np.uint8), channel_axis=-1)


def test_a_table_of_mixed_kinds_is_left_to_the_model_that_takes_them():
    values = fields.neighbor(4, -0.4).sample(2000)
    curve = infocut.scan(np.c_[values[:, :2] > 0, values[:, 2:]], effort="quick")
    assert [model.name for model in curve.models] == ["shared-network"]


@pytest.mark.long
def test_bytes_are_compared_as_bytes():
    """A model of bins, or a density in other units, would seem to beat the entropy."""
    data = np.rint(128 + 20 * fields.neighbor((3, 3), -0.3).sample(4000)).astype(np.uint8)
    entropy = stats.multivariate_normal(cov=400 * np.linalg.inv(fields.neighbor((3, 3), -0.3).precision)).entropy()
    skewed = np.where(np.arange(4000)[:, None, None] % 2, data, data // 2)
    models = infocut.scan(skewed, effort="quick").models
    mixed = entropy - 4.5 * LN2 + LN2
    assert len(models) == 3
    assert all(model.held_out_nll > mixed - 0.2 for model in models)
    assert models[0].held_out_nll < mixed + 0.5


def test_the_gaussian_likelihood_is_that_of_leaving_each_sample_out():
    data = 3 * fields.neighbor(4, -0.4).sample(40)
    others = (np.delete(data, i, axis=0) for i in range(40))
    fits = (stats.multivariate_normal(rest.mean(axis=0), np.cov(rest.T, bias=True)) for rest in others)
    expected = -np.mean([fit.logpdf(row) for fit, row in zip(fits, data, strict=True)])
    assert infocut.scan(data).models[0].held_out_nll == pytest.approx(expected)


@pytest.mark.usefixtures("brief_training")
def test_a_checkpoint_keeps_each_finished_model(tmp_path, monkeypatch):
    whole, fitted, run = infocut.scan(TREE, effort="quick", checkpoint=tmp_path), [], Fitter.trial
    (tmp_path / "estimator0-repeat0-fit-hidden-tree-0.125.npz").unlink()
    monkeypatch.setattr(Fitter, "trial", lambda *given, **named: fitted.append(given[1]) or run(*given, **named))
    assert infocut.scan(TREE, effort="quick", checkpoint=tmp_path) == whole
    assert fitted == ["hidden-tree"]
    with pytest.raises(InputError, match="other effort"):
        infocut.scan(TREE, checkpoint=tmp_path)
    with pytest.raises(InputError, match="effort must be one of quick, standard, thorough"):
        infocut.scan(TREE, effort="slow")


def test_a_released_checkpoint_of_auto_gives_its_own_curve(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format1-auto-checkpoint", tmp_path / "kept")
    stored = json.loads((folder / "estimator0-repeat0.json").read_text())["estimates"]
    data = (np.sin(np.arange(1200.0).reshape(400, 3) ** 2).cumsum(axis=1) > 0).astype(np.uint8)
    assert infocut.scan(data, checkpoint=folder).nats.tolist() == [each["nats"] for each in stored]


def test_a_released_race_gives_its_own_curve_or_goes_on_if_unfinished(tmp_path):
    fixtures = Path(__file__).parents[1] / "fixtures"
    folder = shutil.copytree(fixtures / "format1-race-checkpoint", tmp_path / "kept")
    stored = infocut.load(fixtures / "format1-race-curve.json")
    data = (np.sin(np.arange(6000.0).reshape(2000, 3) ** 2).cumsum(axis=1) > 0).astype(np.uint8)
    data = np.c_[data, np.arange(2000.0) ** 2 % 997 + 1e-3 * np.arange(2000) + 500.0 * data[:, 0]]
    curve = infocut.scan(data, effort="quick", checkpoint=folder)
    assert [model.name for model in curve.models] == [model.name for model in stored.models] == ["site-networks"]
    assert np.array([curve.nats, curve.low, curve.high]) == pytest.approx(
        np.array([stored.nats, stored.low, stored.high])
    )
    assert "old-checkpoint" in kinds(curve)

    (folder / "estimator0-repeat0-site-networks-0.125.json").unlink()
    kept = {path: path.read_bytes() for path in folder.iterdir()}
    curve = infocut.scan(data, effort="quick", checkpoint=folder)
    assert (curve.models[0].name, "old-checkpoint" in kinds(curve)) == ("shared-network", True)
    assert all(path.read_bytes() == content for path, content in kept.items())


@pytest.mark.long
def test_bands_of_gray_read_as_the_states_that_they_stand_for():
    field = fields.markov_tree((5, 5), 6, 0.3)
    generator = np.random.default_rng(0)
    bands = generator.permutation(6)[field.sample(10_000)]
    gray = (40 * bands + generator.integers(40, size=bands.shape) * (bands > 0)).astype(np.uint8)
    assert infocut.scan(gray, effort="quick").nats == pytest.approx(field.curve(cuts.squares((5, 5))), rel=0.05)


def test_a_constant_border_decides_no_comparison_of_densities():
    values = fields.preset("mixture", (3, 3)).sample(3000) ** 3
    plain, framed = (
        infocut.scan(each, "rows", effort="quick") for each in (values, np.pad(values, [(0, 0), (0, 1), (0, 0)]))
    )
    nlls = [{model.name: model.held_out_nll for model in each.models} for each in (plain, framed)]
    for name in ("mixture", "shared-network"):
        assert nlls[1][name] == pytest.approx(nlls[0][name], abs=0.5)


@pytest.mark.long
def test_each_network_is_judged_on_its_own_bonds():
    field = fields.neighbor((12, 12), -0.24)
    bounds = {bound.network: bound for bound in infocut.scan(field.stream(50_000)).bonds}
    for name, network in (("mps", infocut.networks.mps(144)), ("tree", infocut.networks.grid_tree((12, 12)))):
        hardest = field.curve(cuts.from_masks(network.sides().reshape(-1, 12, 12))).max()
        assert 0.9 * hardest < bounds[name].nats <= hardest
        assert bounds[name].n_parameters == network.n_parameters(bounds[name].dimension)
    assert bounds["peps"].dimension < bounds["mps"].dimension


@pytest.mark.usefixtures("brief_training")
def test_the_scan_ends_with_a_command_that_trains(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("my data.npz", rows=TREE.to_array().reshape(-1, 16), other=np.eye(3))
    options = ["--key", "rows", "--shape", "4x4", "--effort", "quick", "--report", "page.html"]
    status, out, _ = run("scan", "my data.npz", *options)
    (command,) = [line for line in out.splitlines() if line.startswith("infocut train")]
    assert (status, "Bits a value" in out, "hidden-tree" in Path("page.html").read_text()) == (0, True, True)
    assert run(*shlex.split(command)[1:])[0] == 0
    assert infocut.load("model.npz").encoding_.shape == (4, 4)


def test_a_fitted_model_is_a_field_with_its_own_mi():
    field, family = fields.neighbor((3, 3), -0.3), cuts.prefixes((3, 3))
    twin = fields.from_model(MultivariateNormal().fit(field.sample(200_000)))
    assert twin.curve(family) == pytest.approx(field.curve(family), rel=0.03)
    stripes = fields.bars_and_stripes((3, 3))
    twin = fields.from_model(BornMachine().fit(stripes.sample(5000)))
    assert twin.curve(family) == pytest.approx(stripes.curve(family), abs=0.02)
    assert np.array_equal(twin.sample(5, rng=1), twin.sample(5, rng=1))
    for unfit in (HiddenTree(), BornMachine(), "tree"):
        with pytest.raises(InputError, match=r"[Ff]it"):
            fields.from_model(unfit)
