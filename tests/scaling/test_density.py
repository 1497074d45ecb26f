"""One fit, and the questions that it answers."""

import json
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import infocut
from infocut import InputError, cuts, fields
from infocut.models import HiddenTree, SharedNetwork

FIELD = fields.markov_tree((4, 4))
BITS = FIELD.sample(8000)
FIXTURES = Path(__file__).parents[1] / "fixtures"


def kinds(result):
    return [note.kind for note in result.notes]


def counted(bits, a, b, given=()):
    """I(a; b | given) from the table of many samples."""

    def entropy(sites):
        return stats.entropy(np.bincount(bits[:, list(sites)] @ 2 ** np.arange(len(sites))))

    return entropy([*a, *given]) + entropy([*b, *given]) - entropy([*a, *b, *given]) - entropy(given)


@pytest.fixture(scope="module")
def density():
    return infocut.fit_density(BITS, effort="quick", models="hidden-tree")


@pytest.fixture(scope="module")
def network():
    return infocut.fit_density(BITS, effort="quick", models="shared-network")


@pytest.mark.parametrize("name", ["density", "network"])
def test_any_regions_read_as_a_table_of_counts_does(name, request):
    fitted, many = request.getfixturevalue(name), FIELD.sample(300_000, rng=1).reshape(-1, 16)
    for seed in (0, 3):
        a, b, given, _ = np.split(np.random.default_rng(seed).permutation(16), [4, 8, 8 + seed])
        estimate, truth = fitted.mutual_information(a, b, given=given), counted(many, a, b, given)
        assert estimate.nats == pytest.approx(truth, rel=0.05, abs=0.02)
        assert estimate.low < estimate.nats < estimate.high
        assert estimate.interval() == pytest.approx((estimate.low, estimate.high), rel=1e-3)


def test_a_gaussian_answers_by_its_covariance_whatever_is_copied_or_constant():
    field = fields.neighbor(8, -0.45)
    data = field.sample(50_000)
    fitted = infocut.fit_density(np.c_[data, 3 * data[:, 2], np.ones(50_000)], models="gaussian")
    covariance = np.linalg.inv(field.precision)

    def volume(sites):
        return np.linalg.slogdet(covariance[np.ix_(sites, sites)])[1] / 2

    truth = volume([0, 2, 5]) + volume([3, 4, 5]) - volume([0, 2, 3, 4, 5]) - volume([5])
    assert fitted.mutual_information([0, 8], [3, 4], given=[5, 9]).nats == pytest.approx(truth, abs=0.01)
    assert fitted.mutual_information([2], [3], given=[8]).nats == 0
    drawn = fitted.sample(100)
    assert drawn[:, 8] == pytest.approx(3 * drawn[:, 2])


@pytest.mark.long
def test_every_name_that_is_shown_can_be_asked_for():
    field = fields.neighbor((2, 3), -0.3)
    data = np.exp(field.sample(5000))
    shown = infocut.scan(data, "columns", effort="quick").models
    assert shown[0].name == "gaussian-copula"
    for model in shown:
        assert [each.name for each in infocut.scan(data, "columns", effort="quick", models=model.name).models] == [
            model.name
        ]
    alone = infocut.scan(data, "columns", models="gaussian-copula")
    assert alone.nats == pytest.approx(field.curve(cuts.columns((2, 3))), rel=0.1)
    entropy = stats.multivariate_normal(cov=np.linalg.inv(field.precision)).entropy()
    assert [shown[0].held_out_nll, alone.models[0].held_out_nll] == pytest.approx([entropy] * 2, abs=0.3)


def test_a_scan_is_a_fit_and_then_a_curve(density):
    curve = infocut.scan(BITS, effort="quick", models="hidden-tree")
    assert density.curve() == curve
    assert density.mutual_information(cuts.squares((4, 4))[1]).nats == pytest.approx(curve.nats[1])


def test_a_region_may_be_written_in_any_way(density):
    mask = np.arange(16).reshape(4, 4) % 3 == 0
    forms = mask, mask.ravel(), mask.astype(int), mask.ravel().astype(int), [0, 3, 6, 9, 12, 15], range(0, 16, 3)
    assert len({density.mutual_information(each).nats for each in (*forms, set(forms[-1]))}) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"a": [0, 1], "b": [1, 2]}, "overlap"),
        ({"a": [0], "given": [0]}, "overlap"),
        ({"a": []}, "need a site"),
        ({"a": range(16)}, "need a site"),
        ({"a": [16]}, "from 0 to 15"),
        ({"a": [-1]}, "from 0 to 15"),
        ({"a": [0.5]}, "from 0 to 15"),
        ({"a": np.ones((2, 8), bool)}, "mask of the 4x4 grid"),
        ({"a": [0], "samples": BITS[:, :3]}, "fitted to samples of 4x4"),
        ({"a": [0], "samples": BITS[:5]}, "at least 20"),
    ],
)
def test_bad_questions(density, arguments, message):
    with pytest.raises(InputError, match=message):
        density.mutual_information(**arguments)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "forest"}, "no model named 'forest'"),
        ({"models": []}, "no model named"),
        ({"models": "gaussian-copula"}, "needs real values"),
        ({"models": "mixture"}, "do not suit mixture"),
        ({"models": "hidden-tree", "estimator": "gaussian"}, 'for the estimator "auto"'),
    ],
)
def test_bad_models(options, message):
    with pytest.raises(InputError, match=message):
        infocut.scan(BITS, **options)


def test_answers_do_not_depend_on_the_order_of_asking(network):
    first, scores = network.mutual_information([0, 5, 10]), network.score_samples(BITS[:50])
    rows = network.curve("rows")
    assert network.mutual_information([0, 5, 10]) == first
    assert np.array_equal(network.score_samples(BITS[:50]), scores)
    assert rows.nats == pytest.approx(FIELD.curve(cuts.rows((4, 4))), rel=0.06)


def test_learnt_orders_need_no_training_and_new_ones_start_from_their_weights(network, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(SharedNetwork, "_train")
        assert network.curve(sizes=[2]).nats == pytest.approx(network.curve().nats[1:])
    orders = np.array([np.arange(16), np.arange(16)[::-1]])
    model = SharedNetwork(effort=0.05).fit(BITS, orders)
    turned = model.in_new_orders(BITS, orders[::-1], share=1e-9)
    assert turned.log_conditionals(BITS[:99]) == pytest.approx(model.log_conditionals(BITS[:99])[::-1], abs=0.05)


def real(n):
    return fields.neighbor((2, 3), -0.3).sample(n)


def text(n):
    """Each token tends to follow from the one before, by a table with no order in it."""
    generator = np.random.default_rng(0)
    tokens, table = generator.integers(40, size=(n, 6)), generator.permutation(40)
    for j in range(1, 6):
        tokens[:, j] = np.where(generator.random(n) < 0.8, table[tokens[:, j - 1]], tokens[:, j])
    return tokens


KINDS = {
    "gaussian": (None, real(1000)),
    "gaussian-copula": (None, np.exp(real(3000))),
    "hidden-tree": ("hidden-tree", np.abs(real(1000))),
    "mixture": ("mixture", real(1000) ** 3),
    "born-machine": ("born-machine", BITS[:1000, :2].astype(bool)),
    "shared-network": ("shared-network", np.c_[real(1000).reshape(-1, 6), real(1000)[:, 0, 0] > 0]),
    "recurrent": ("recurrent", text(3000)),
    "counts": ("counts", text(3000)),
}


@pytest.mark.usefixtures("brief_training")
@pytest.mark.parametrize("name", KINDS)
def test_a_loaded_density_answers_as_it_did_and_holds_no_row(name, tmp_path):
    models, data = KINDS[name]
    fitted = infocut.fit_density(data, models=models, effort="quick")
    fitted.save(tmp_path / "d.npz")
    loaded = infocut.load(tmp_path / "d.npz")
    assert loaded.models == fitted.models
    assert loaded.models[0].name == name
    assert loaded.curve(samples=data) == fitted.curve()
    assert loaded.mutual_information([0, 4], [1], given=[2], samples=data) == fitted.mutual_information(
        [0, 4], [1], given=[2]
    )
    with pytest.raises(InputError, match="holds no data"):
        loaded.curve()

    drawn = fitted.sample(300, rng=1)
    assert (drawn.shape[1:], drawn.dtype) == (data.shape[1:], data.dtype)
    assert fitted.score_samples(drawn).mean() == pytest.approx(-fitted.models[0].held_out_nll, rel=0.25, abs=0.5)
    if name == "counts":
        with pytest.raises(InputError, match="strings of the data"):
            loaded.sample(1)
    else:
        assert np.array_equal(loaded.sample(300, rng=1), drawn)
        assert np.array_equal(loaded.score_samples(data), fitted.score_samples(data))
    with np.load(tmp_path / "d.npz") as archive:
        stored = b"".join(archive[key].astype(float).tobytes() for key in archive.files)
    assert data.dtype == bool or not any(row.astype(float).tobytes() in stored for row in data)


@pytest.mark.parametrize(
    "name",
    [
        "shared-network",
        "shared-network-hints",
        "hidden-tree",
        "mixture",
        "born-machine",
        "gaussian-copula",
        "constraints",
    ],
)
def test_a_saved_density_still_opens(name):
    expected = json.loads((FIXTURES / "format1-densities" / "scores.json").read_text())[name]
    loaded = infocut.load(FIXTURES / "format1-densities" / f"{name}.npz")
    assert loaded.score_samples(expected["rows"]) == pytest.approx(expected["scores"], abs=1e-3)
    assert np.isfinite(loaded.mutual_information([0], [2], samples=loaded.sample(300)).nats)


def test_a_damaged_or_foreign_file_is_refused(density, tmp_path):
    density.save(tmp_path / "d.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "d.npz").read_bytes()[:2000])
    with pytest.raises(InputError, match="truncated or damaged"):
        infocut.load(tmp_path / "cut.npz")
    for saved, message in (
        ({"format": 1, "kind": "Density", "table": [["Popen", {"args": "ls"}]]}, "damaged"),
        ({"format": 1, "kind": "Density", "table": [["list", []]]}, "damaged"),
        ({"format": 99, "kind": "Density", "table": []}, "Upgrade"),
    ):
        np.savez(tmp_path / "odd.npz", objects=np.frombuffer(json.dumps(saved).encode(), np.uint8))
        assert zipfile.is_zipfile(tmp_path / "odd.npz")
        with pytest.raises(InputError, match=message):
            infocut.load(tmp_path / "odd.npz")


def test_other_samples_are_named_and_unlike_ones_are_not_trusted(density):
    fresh = density.curve(samples=FIELD.sample(8000, rng=5))
    assert fresh.nats == pytest.approx(FIELD.curve(cuts.squares((4, 4))), rel=0.05)
    assert ("other-samples" in kinds(fresh), fresh.reliable.all()) == (True, True)
    other = density.mutual_information([5], samples=fields.markov_tree((4, 4), flip=0.05).sample(8000))
    assert ("unlike-samples" in kinds(other), other.reliable) == (True, False)
    assert "other-samples" not in kinds(density.curve(samples=BITS.copy()))


def test_scores_are_the_true_log_probabilities_and_a_new_value_is_very_unlikely(density):
    rows = np.array(list(np.ndindex((2,) * 16))).reshape(-1, 4, 4)
    assert np.exp(density.score_samples(rows)).sum() == pytest.approx(1, abs=1e-3)
    entropy = np.log(2) + 15 * stats.bernoulli(0.15).entropy()
    assert density.score_samples(FIELD.sample(20_000, rng=2)).mean() == pytest.approx(-entropy, abs=0.08)
    ones, sevens = density.score_samples(np.array([1, 7])[:, None, None] * np.ones((4, 4)))
    assert sevens < ones - 100


def test_channels_stay_with_their_site():
    data = np.moveaxis(np.stack([real(3000), fields.neighbor((2, 3), -0.3).sample(3000, rng=1)]), 0, 1)
    fitted = infocut.fit_density(data, channel_axis=1)
    truth = 2 * fields.neighbor((2, 3), -0.3).mutual_information([[1, 0, 0], [1, 0, 0]])
    assert fitted.mutual_information([0, 3]).nats == pytest.approx(truth, rel=0.15)
    assert fitted.score_samples(fitted.sample(5)).shape == (5,)
    assert fitted.sample(5).shape == (5, 2, 2, 3)


@pytest.mark.usefixtures("brief_training")
def test_a_checkpoint_gives_back_the_models(tmp_path, monkeypatch):
    whole = infocut.fit_density(BITS[:1000], effort="quick", checkpoint=tmp_path)
    monkeypatch.delattr(HiddenTree, "fit")
    monkeypatch.delattr(SharedNetwork, "fit")
    again = infocut.fit_density(BITS[:1000], effort="quick", checkpoint=tmp_path)
    assert np.array_equal(again.score_samples(BITS[:9]), whole.score_samples(BITS[:9]))


@pytest.mark.usefixtures("brief_training")
def test_one_job_means_one_thread_and_the_same_curve(monkeypatch):
    from infocut.models._shared_network.engines import CompiledEngine

    threads, add, fit = set(), CompiledEngine.add_gradient, HiddenTree.fit
    busy = threading.Lock()

    def alone(*given):
        threads.add("one" if (is_free := busy.acquire(blocking=False)) else "several")
        add(*given)
        if is_free:
            busy.release()

    monkeypatch.setattr(CompiledEngine, "add_gradient", alone)
    monkeypatch.setattr(HiddenTree, "fit", lambda *a, **k: threads.add(threading.get_ident()) or fit(*a, **k))
    one = infocut.scan(BITS[:1000], effort="quick", n_jobs=1)
    assert threads == {"one", threading.get_ident()}
    assert infocut.scan(BITS[:1000], effort="quick", n_jobs=2) == one
    assert len(threads) > 2


def test_limits_include_the_spread_over_repeats(monkeypatch):
    options = {"effort": "quick", "models": "hidden-tree", "sizes": [2], "n_repeats": 3}
    steady, marginals, fit = infocut.scan(BITS, **options), HiddenTree.log_marginals, HiddenTree.fit

    def offset(self, samples, *, rng):
        self.offset = rng % 7 / 7
        return fit(self, samples, rng=rng)

    monkeypatch.setattr(HiddenTree, "fit", offset)
    monkeypatch.setattr(HiddenTree, "log_marginals", lambda self, *given: marginals(self, *given) - self.offset)
    curve = infocut.scan(BITS, **options)
    margin = 1.96 * curve.details["spread_nats"] / np.sqrt(3)
    assert margin > 2 * (steady.high - steady.nats)
    assert (curve.high - curve.low) / 2 >= margin


def test_a_model_that_fails_is_left_out_with_a_note(monkeypatch):
    def fail(*given, **named):
        raise np.linalg.LinAlgError("not positive definite")

    monkeypatch.setattr(HiddenTree, "fit", fail)
    curve = infocut.scan(BITS, effort="quick")
    assert curve.nats == pytest.approx(FIELD.curve(cuts.squares((4, 4))), rel=0.08)
    assert any("hidden-tree failed" in note and "positive definite" in note for note in curve.notes)
    with pytest.raises(np.linalg.LinAlgError):
        infocut.scan(BITS, effort="quick", models="hidden-tree")


def test_the_command_keeps_a_density_and_asks_it_again(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("bits.npy", BITS)
    fit = ["scan", "bits.npy", "--effort", "quick", "--model", "hidden-tree", "--json"]
    assert json.loads(run(*fit, "--save-density", "d.npz")[1])["nats"] == json.loads(run(*fit)[1])["nats"]
    monkeypatch.delattr(HiddenTree, "fit")
    rows = json.loads(run("scan", "bits.npy", "--density", "d.npz", "--cuts", "rows", "--json")[1])
    assert rows["nats"] == pytest.approx(FIELD.curve(cuts.rows((4, 4))), rel=0.05)
    assert "--effort did nothing" in run("scan", "bits.npy", "--density", "d.npz", "--effort", "quick")[1]
    assert run("scan", "bits.npy", "--density", "d.npz", "--report", "page.html", "-o", "rows.json")[0] == 0
    for flags, message in (
        (["--density", "d.npz", "--estimator", "ksg"], "Leave out --estimator"),
        (["--density", "rows.json"], "not a density"),
        (["--density", "d.npz", "-o", "d.npz"], "also an input"),
        (["--save-density", "bits.npy"], "also an input"),
    ):
        status, _, err = run("scan", "bits.npy", *flags)
        assert (status, message in err) == (2, True)


def test_the_help_starts_with_a_few_flags_and_loses_none(run):
    from infocut.cli._scan import scan

    out = run("scan", "--help")[1]
    first = out.split("Start here:")[1].split("\n\n")[0]
    assert ("--report" in first, first.count("\n  -") <= 8) == (True, True)
    assert all(f" {option.opts[0]}" in out for option in scan.params[1:] if option.opts[0].startswith("-"))
