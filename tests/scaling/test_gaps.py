import numpy as np
import pytest
import xarray

import infocut
from benchmarks.gaps import exact_over, smooth_field
from benchmarks.quantum import Code, parity_bits
from infocut import InputError, cuts, fields
from infocut.estimators import Gaussian
from infocut.io import read_samples


def with_gaps(data, share, seed=0):
    return np.where(np.random.default_rng(seed).random(data.shape) < share, np.nan, data)


@pytest.fixture(scope="module")
def sea():
    data, covariance = smooth_field((8, 9), 6000, np.random.default_rng(0))
    is_sea = np.add(*np.indices((8, 9))) > 4
    is_sea[4, 4] = False
    return np.where(is_sea, data, np.nan), is_sea, covariance


def test_land_is_left_out_and_scattered_gaps_are_summed_out(sea, tmp_path):
    data, is_sea, covariance = sea
    xarray.DataArray(with_gaps(data, 0.03), dims=("time", "lat", "lon")).to_netcdf(tmp_path / "sst.nc")
    curve = infocut.scan(read_samples(tmp_path / "sst.nc"))
    # The square of side 1 holds only land.
    family = cuts.squares((8, 9), range(2, 7))
    assert curve.sizes.tolist() == family.sizes.tolist()
    assert curve.volumes.tolist() == [(cut.mask & is_sea).sum() for cut in family]
    assert curve.boundaries[0] == 6
    assert curve.nats == pytest.approx(exact_over(is_sea, covariance, family), rel=0.03)
    assert curve.reliable.all()
    assert {"absent-sites", "gaps"} <= {note.kind for note in curve.notes}


def test_gaps_that_fall_in_patches_are_no_dependence():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(4000, 8, 8))
    clouds = (rng.random((4000, 2, 2)) < 0.1).repeat(4, axis=1).repeat(4, axis=2)
    curve = infocut.scan(np.ma.masked_array(noise, clouds))
    assert np.abs(curve.nats).max() < 0.02


def test_labels_keep_their_levels_and_their_curve():
    field = fields.ising((6, 6), 0.35)
    curve = infocut.scan(with_gaps(field.sample(8000), 0.06), "rows", effort="quick")
    assert curve.nats == pytest.approx(field.curve(cuts.rows((6, 6))), rel=0.1)
    assert curve.reliable.all()


def test_a_parity_is_found_in_the_whole_samples_or_marked_as_broken():
    bits, truth = parity_bits(5000, 24)
    assert infocut.scan(with_gaps(bits, 0.02), effort="quick").nats == pytest.approx(truth, abs=0.01)
    curve = infocut.scan(with_gaps(Code.toric(6).sample(4000), 0.06), effort="quick")
    assert not curve.reliable.any()


def test_a_density_and_a_comparison_know_the_land(sea, tmp_path):
    data, is_sea, _ = sea
    infocut.fit_density(gappy := with_gaps(data, 0.02)).save(tmp_path / "density.npz")
    density = infocut.load(tmp_path / "density.npz")
    assert density.curve(samples=gappy).nats == pytest.approx(infocut.scan(gappy).nats)
    assert (np.isnan(draws := density.sample(50)) == ~is_sea).all()
    assert density.score_samples(draws).mean() == pytest.approx(density.score_samples(data).mean(), abs=3)
    comparison = infocut.compare({1: data[:3000], 2: data[3000:]})
    assert comparison.half_nats[0] == pytest.approx(comparison.half_nats[1], rel=0.1)


def test_what_cannot_sum_gaps_out_refuses_them(sea, tmp_path):
    np.save(tmp_path / "sea.npy", sea[0])
    with pytest.raises(InputError, match="non-finite"):
        Gaussian().estimate_cuts(read_samples(tmp_path / "sea.npy"), cuts.rows((8, 9)))
    for share, cause in ((1, "fewer than two sites"), (0.7, "past the limit of half")):
        with pytest.raises(InputError, match=cause):
            infocut.scan(with_gaps(sea[0], share))
