"""The automatic estimator, overlays, the control, and sequences."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import entr

import infocut
from infocut import Estimate, InputError, fields
from infocut.estimators import Chain, Gaussian
from infocut.runtime.errors import MissingExtraError

TREE = fields.markov_tree((6, 6)).stream(5000)


@pytest.mark.parametrize(
    ("name", "is_gaussian"), [("neighbor-strong", True), ("parity", False), ("non-monotone", False)]
)
@pytest.mark.usefixtures("brief_training")
def test_auto_takes_the_gaussian_fit_only_for_gaussian_data(name, is_gaussian):
    curve = infocut.scan(fields.preset(name, (6, 6)).stream(5000), effort="quick")
    assert (curve.estimator == "gaussian") == is_gaussian


def test_without_pytorch_only_the_recurrent_network_is_left_out(monkeypatch):
    def lack_it():
        raise MissingExtraError("no PyTorch")

    monkeypatch.setattr("infocut.fitting._halving.require_torch", lack_it)
    assert not any("torch" in note for note in infocut.scan(TREE, effort="quick").notes)
    text = replace(fields.markov_tree(4, 5).stream(1000), _is_text=True)
    curve = infocut.scan(text, effort="quick")
    assert {"counts", "recurrent"} & {model.name for model in curve.models} == {"counts"}
    assert any("pip install torch" in note for note in curve.notes)


def test_a_scan_through_pytorch_agrees_with_the_kernels():
    data = fields.parity((4, 4)).stream(5000)
    usual, other = (infocut.scan(data, "rows", effort="quick", device=own) for own in ("cpu", "cpu:0"))
    assert (other.models[0].name, other.settings["device"]) == (usual.models[0].name, "cpu:0")
    assert ((usual.low <= other.nats) & (other.nats <= usual.high)).all()
    networks = [[each.held_out_nll for each in own.models if each.name == "shared-network"] for own in (usual, other)]
    assert networks[0] == pytest.approx(networks[1], abs=0.05)
    assert networks[0] != networks[1]


@pytest.mark.parametrize(
    ("estimator", "device", "cause"),
    [
        ("auto", "abacus", "abacus"),
        ("chain", "abacus", "abacus"),
        ("gaussian", "cpu:0", "device is for"),
        (Chain(), "cpu:0", "set it on the estimator"),
    ],
)
def test_a_device_that_cannot_be_used_is_refused(estimator, device, cause):
    with pytest.raises(InputError, match=cause):
        infocut.scan(TREE, estimator=estimator, device=device)
    with pytest.raises(InputError, match=cause):
        infocut.compare({1: TREE}, estimator=estimator, device=device)


def test_the_device_flag_keeps_the_default_scan(run):
    field = ["field:tree", "--shape", "3x3", "--samples", 300, "--effort", "quick", "--json"]
    settings = json.loads(run("scan", *field, "--device", "cpu:0")[1])["settings"]
    assert (settings["estimator"], settings["device"]) == ("auto", "cpu:0")


@pytest.mark.long
def test_an_overlay_is_the_curve_that_it_would_be_alone():
    curve = infocut.scan(TREE, estimator=["gaussian", "chain", Gaussian(copula=True)])
    assert [each.estimator for each in curve.overlays] == ["chain", "gaussian 2"]
    assert curve.overlays[0].nats.tolist() == infocut.scan(TREE, estimator="chain").nats.tolist()


@pytest.mark.parametrize("estimator", ["gaussian", "chain"])
def test_the_control_reads_zero(estimator):
    curve = infocut.scan(TREE, estimator=estimator, control=True)
    # At this size the chain reads noise as 0.02 +/- 0.008, over seeds.
    assert curve.nats.min() > 0.2 > 0.04 > np.abs(curve.control.nats).max()
    assert not any("control" in note for note in curve.notes)


def test_the_control_exposes_a_biased_estimator():
    class Hopeful:
        def estimate(self, x, y, *, rng):
            return Estimate(nats=1.0, stderr=0.01, n_samples=len(x), estimator="hopeful")

    curve = infocut.scan(TREE, estimator=Hopeful(), control=True)
    assert not curve.reliable.any()
    assert any("control must read 0" in note for note in curve.notes)


def test_two_point_mi_of_a_markov_chain():
    found = infocut.scan(fields.markov_tree(30, flip=0.1).stream(20_000), estimator="gaussian").two_point
    agree = (1 + 0.8**found.distances) / 2
    assert found.nats == pytest.approx(np.log(2) - entr(agree) - entr(1 - agree), abs=0.004)
    assert found.exponent is None
    assert found.decay_length == pytest.approx(-0.5 / np.log(0.8), rel=0.15)


def test_two_point_mi_that_falls_as_a_power():
    distances = np.abs(np.subtract.outer(np.arange(64), np.arange(64)))
    covariance = (np.abs(distances + 1) ** 1.6 - 2 * distances**1.6 + np.abs(distances - 1) ** 1.6) / 2
    data = np.random.default_rng(0).multivariate_normal(np.zeros(64), covariance, 20_000)
    assert infocut.scan(data).two_point.exponent == pytest.approx(-0.8, abs=0.15)


@pytest.mark.long
def test_text_on_the_command_line(run, tmp_path):
    letters = np.array(list("aé \n"))[fields.markov_tree(8, 4, 0.2).sample(4000)]
    (tmp_path / "book.txt").write_text("".join(letters.ravel()), encoding="utf-8")
    options = ["--window", 8, "--control", "--effort", "quick", "--json", "--report", tmp_path / "book.html"]
    status, out, _ = run("scan", tmp_path / "book.txt", *options)
    curve = json.loads(out)
    assert (status, curve["cuts"]) == (0, "prefixes")
    errors = curve["nats"] - fields.markov_tree(8, 4, 0.2).curve(infocut.cuts.prefixes(8))
    assert abs(errors).max() < 3 * np.mean(curve["stderr"]) < 0.15
    assert "control" in (tmp_path / "book.html").read_text(encoding="utf-8")


def test_overlays_on_the_command_line(run):
    status, out, _ = run("scan", "field:tree", "--shape", "6x6", "--samples", 2000, "--estimator", "chain,gaussian")
    assert status == 0
    assert "The gaussian curve" in out
