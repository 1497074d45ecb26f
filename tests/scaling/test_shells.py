import json

import numpy as np
import pytest

import infocut
from benchmarks.quantum import Code, parity_bits
from benchmarks.reach import noisy_ar
from infocut import InputError, cuts, fields
from infocut.scaling._shells import Surroundings


@pytest.mark.parametrize(("length", "coefficient", "noise", "seed"), [(40, 0.95, 4, 0), (30, 0.85, 2, 1)])
def test_a_noisy_chain_has_its_exact_values_and_length(length, coefficient, noise, seed):
    samples, truth = noisy_ar(40_000, length, seed, coefficient, noise)
    shells = infocut.fit_density(samples, models="gaussian").shells(range(15), widths=range(1, 5))
    exact = np.array([truth(15, width) for width in range(5)])
    assert shells.nats == pytest.approx(exact, abs=0.006)
    assert shells.shares == pytest.approx(1 - exact / exact[0], abs=0.04)
    assert shells.markov_low < shells.markov_length < shells.markov_high
    assert shells.markov_length == pytest.approx(-1 / np.polyfit(range(5), np.log(exact), 1)[0], rel=0.15)


def test_one_layer_screens_a_markov_field_and_noise_has_no_length():
    square = cuts.squares((8, 8), [2])[0]
    shells = infocut.fit_density(fields.neighbor((8, 8), -0.24).sample(20_000)).shells(square)
    assert (shells.markov_length, shells.widths.tolist()) == (0, [0, 1, 2])
    assert np.abs(shells.nats[1:]).max() < 0.02 * shells.nats[0]
    shells = infocut.fit_density(np.random.default_rng(0).normal(size=(3000, 8, 8))).shells(square)
    assert shells.markov_length is None


def test_a_parity_reaches_past_every_shell_and_has_no_length():
    shells = infocut.fit_density(parity_bits(3000, 20)[0], models="constraints").shells(range(5))
    assert shells.nats == pytest.approx(np.log(2), abs=0.01)
    assert shells.markov_length is None
    assert "a fifth of the system" in shells.verdict


def test_the_model_that_fits_the_asked_sites_best_answers():
    """A tree wins overall on the chain, and only the constraints see the parity beside it."""
    chain, parity = fields.markov_tree(40).sample(4000), parity_bits(4000, 12)[0]
    density = infocut.fit_density(np.c_[chain, parity], effort="quick", models=["hidden-tree", "constraints"])
    assert density.models[0].name == "hidden-tree"
    assert density.mutual_information([40], [51], given=range(41, 51)).nats == pytest.approx(np.log(2), abs=0.02)


def test_the_toric_codes_annulus_holds_ln_2():
    top, bottom, sides = np.zeros((3, 12, 12), bool)
    top[2:4, 2:10] = bottom[8:10, 2:10] = sides[4:8, 2:4] = sides[4:8, 8:10] = True
    density = infocut.fit_density(Code.toric(12).sample(3000), effort="quick", models="constraints")
    assert density.mutual_information(top, bottom, given=sides).nats == pytest.approx(np.log(2), rel=0.01)


def test_a_shell_takes_in_corners_and_wraps_round_a_periodic_axis():
    region = np.zeros((6, 7), bool)
    region[0, 0] = True
    around = [Surroundings.of(region, wraps) for wraps in ((), (True, False), (True, True))]
    assert [(each.distances == 1).sum() for each in around] == [3, 5, 8]
    assert [each.farthest for each in around] == [6, 6, 3]
    with pytest.raises(InputError, match="widest that does is 4"):
        infocut.fit_density(fields.neighbor(6, -0.3).sample(2000)).shells([0], widths=[5])


def test_the_commands_fit_or_take_a_density_and_save_their_results(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("data.npy", data := fields.uniform((6, 6), -0.02).sample(3000))
    np.save("top.npy", top := cuts.rows((6, 6), [2])[0].mask)
    density = infocut.fit_density(data)
    outputs = ("--save-density", "density.npz", "--report", "r.html", "--csv", "r.csv", "--figure", "r.png")
    status, out, err = run("shells", "data.npy", "-o", "shells.json", *outputs)
    assert (status, "Share carried" in out) == (0, True), err
    assert infocut.load("shells.json").nats == pytest.approx(density.curve().shells.nats)
    assert "Markov length" in (tmp_path / "r.html").read_text(encoding="utf-8")
    asked = ("--a", "top.npy", "--b", "5,0:2", "--b", "5,3:5", "--given", "2:3,0:5", "--density", "density.npz")
    estimate = json.loads(run("regions", "data.npy", *asked, "--json", "--report", "r.html")[1])
    assert estimate["nats"] == pytest.approx(density.mutual_information(top, range(30, 36), given=range(12, 24)).nats)
    for region, cause in (("0:6,0:1", "which is 0:5,0:5"), ("3", "neither a file"), ("data.npy", "no mask")):
        assert cause in run("regions", "data.npy", "--a", region)[2]


@pytest.mark.parametrize(("shape", "seed"), [((12, 12), 0), ((20, 17), 1), ((60,), 2)])
def test_a_scan_follows_the_grid_after_a_short_reach_and_designs_after_a_long_one(shape, seed, run, tmp_path):
    local = fields.neighbor(shape, -0.45 / len(shape)).sample(20_000, rng=seed)
    shuffled = np.random.default_rng(seed).permutation(local.reshape(len(local), -1), axis=1).reshape(local.shape)
    for data, reach in ((local, "short"), (shuffled, "long")):
        np.save(tmp_path / "data.npy", data)
        found, sure, step, *_ = run("scan", tmp_path / "data.npy", "-o", tmp_path / "scan.json")[1].splitlines()
        curve = infocut.load(tmp_path / "scan.json")
        assert curve.shells.reach == reach
        assert curve.shells.nats[0] == curve.nats[len(curve.nats) // 2]
        assert found.startswith("Found: ")
        assert f"The reach is {reach}" in found
        assert f"{curve.low[curve.nats.argmax()]:.3g} to" in sure
        assert step.startswith("Next: infocut train")
        assert ("--structure design" in step) == (reach == "long")


def test_a_comparison_draws_the_reach_against_its_label():
    sweep = {coefficient: noisy_ar(20_000, 40, 0, coefficient)[0] for coefficient in (0.8, 0.95)}
    comparison = infocut.compare(sweep)
    lengths = comparison.to_frame()["markov_length"].to_list()
    assert lengths[1] > 1.3 * lengths[0]
    assert comparison.plot(what="markov_length").lines[0].get_ydata().tolist() == lengths
    drawn = comparison.plot(what="reach").containers
    assert [each.get_label() for each in drawn] == ["Width 1", "Width 2", "Width 4"]
    assert drawn[1][0].get_ydata().tolist() == [curve.shells.nats[2] for curve in comparison.curves]
    with pytest.raises(InputError, match="no shells"):
        infocut.compare(sweep, estimator="gaussian").plot(what="reach")


def test_a_network_reads_a_class_that_shows_only_in_which_neighbours_agree():
    """Either chain is Markov given its class, and 24 sites all but settle the class."""
    rng = np.random.default_rng(0)
    flips = rng.random((8000, 56)) < rng.choice([0.15, 0.85], (8000, 1))
    chains = (flips.cumsum(axis=1) + rng.integers(2, size=(8000, 1))) % 2
    density = infocut.fit_density(chains, models="shared-network", effort="quick")
    estimate = density.mutual_information(range(16), given=range(16, 40))
    assert abs(estimate.nats) < 0.03
    assert estimate.low < 0 < estimate.high


def test_from_few_samples_no_upper_limit_falls_under_0(shared_data):
    shots = np.load(shared_data / "rydberg-16x16.npz")["rydberg_data"][:, :, 20].transpose(2, 0, 1)
    shells = infocut.scan(shots, "rows", effort="quick", models="shared-network").shells
    assert shells.nats.min() < 0 < shells.high.min()
