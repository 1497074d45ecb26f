import numpy as np
import pytest

import infocut
from infocut import cuts, fields
from infocut.data import as_samples, wild_cells


@pytest.mark.parametrize("draw", ["standard_normal", "exponential", "lognormal", "random", "poisson"])
@pytest.mark.parametrize("n_rows", [200, 5000])
def test_only_planted_cells_are_wild(draw, n_rows):
    values = getattr(np.random.default_rng(0), draw)(size=(n_rows, 10)).astype(float)
    values[:, 9] = np.arange(n_rows) == 3
    assert not wild_cells(as_samples(values))
    values[[4, 50, 199], [1, 1, 7]] = -999, -999, 1e300
    wild = wild_cells(as_samples(values))
    assert (wild.rows.tolist(), wild.features.tolist()) == ([4, 50, 199], [1, 1, 7])


def test_a_far_cluster_is_data():
    values = np.random.default_rng(0).normal(size=(5000, 3))
    values[:100] += 1000
    assert not wild_cells(as_samples(values))


@pytest.mark.parametrize(("value", "estimator"), [(-999, "auto"), (9.97e36, "auto"), (30, "gaussian")])
def test_one_wild_cell_is_named_and_does_not_decide_a_scan(value, estimator):
    field = fields.neighbor((6, 6), -0.2)
    data = field.sample(3000, rng=1)
    data[5, 2, 3] = value
    curve = infocut.scan(data, effort="quick", estimator=estimator)
    assert curve.nats == pytest.approx(field.curve(cuts.squares((6, 6))), abs=0.04)
    assert any(f"Site (2, 3) holds {value:g} in row 5" in note for note in curve.notes)


def test_a_saved_density_knows_its_data_again_and_scores_the_wild_row_lowest(tmp_path):
    data = fields.neighbor(5, -0.3).sample(2000)
    data[9, 0] = 500
    infocut.fit_density(data).save(tmp_path / "density.npz")
    density = infocut.load(tmp_path / "density.npz")
    assert density.curve(samples=data).nats == pytest.approx(infocut.scan(data).nats)
    assert density.score_samples(data).argmin() == 9
