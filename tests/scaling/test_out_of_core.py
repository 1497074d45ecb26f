import tracemalloc

import numpy as np
import pytest

import infocut
from infocut import fields
from infocut.io import read_samples


@pytest.fixture
def little_memory(monkeypatch):
    """Data sets of 100,000 values count as too large, and an attempt to hold one fails."""
    for name in (
        "scaling._data.MOST_VALUES_HELD",
        "scaling._control.MOST_VALUES_HELD",
        "models._shared_network.rows.POOL_VALUES",
        "estimators._neural.sources._POOL_VALUES",
    ):
        monkeypatch.setattr(f"infocut.{name}", 100_000)
    monkeypatch.setattr("infocut.scaling._data.ScanData.array", property(lambda _: pytest.fail("it was held")))


@pytest.mark.parametrize(
    ("estimator", "tolerance"),
    [("gaussian", 0.04), ("chain", 0.06), pytest.param("classifier", 0.15, marks=pytest.mark.long)],
)
@pytest.mark.parametrize("is_stored", [False, True])
def test_estimators_stream(estimator, tolerance, is_stored, little_memory, tmp_path):
    field = fields.neighbor((4, 4), -0.28)
    np.save(tmp_path / "data.npy", field.sample(30_000))
    data = read_samples(tmp_path / "data.npy") if is_stored else field.stream(30_000)
    curve = infocut.scan(data, estimator=estimator, sizes=[2])
    assert curve.nats == pytest.approx(field.curve(infocut.cuts.squares((4, 4), [2])), rel=tolerance)
    assert curve.reliable.all()


def test_a_sorted_file_that_cannot_be_shuffled_whole_reads_as_a_shuffled_one(little_memory):
    field = fields.markov_tree((4, 4))
    data = field.sample(30_000)
    curve = infocut.scan(data[data.sum(axis=(1, 2)).argsort()], estimator="chain")
    assert curve.nats == pytest.approx(field.curve(infocut.cuts.squares((4, 4))), rel=0.04)


@pytest.mark.long
def test_a_gaussian_scan_holds_a_small_part_of_the_data():
    data = fields.neighbor((8, 8), -0.2).stream(2_000_000)
    tracemalloc.start()
    infocut.scan(data, estimator="gaussian")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000 * 64 * 4 / 4
