import json
import math
from pathlib import Path

import pytest

import infocut
from infocut import Estimate, InputError

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_curve_comes_back_whole(curve, tmp_path):
    curve.save(tmp_path / "curve.json")
    loaded = infocut.load(tmp_path / "curve.json")
    assert loaded == curve
    assert (loaded.sizes.dtype, loaded.preview.cut_masks.dtype, loaded.shape) == (int, bool, (12, 12))


def test_infinity_is_saved_as_strict_json(tmp_path):
    estimate = Estimate(nats=math.inf, stderr=None, n_samples=3, estimator="gaussian")
    estimate.save(tmp_path / "e.json")
    assert json.loads((tmp_path / "e.json").read_text())["nats"] == "inf"
    assert infocut.load(tmp_path / "e.json").nats == math.inf


@pytest.mark.parametrize("name", ["format1-curve.json", "format1-estimate.json", "format1-test.json"])
def test_released_files_open_with_every_field(name):
    saved, again = json.loads((FIXTURES / name).read_text()), json.loads(infocut.load(FIXTURES / name).to_json())
    assert {key: again[key] for key in saved if key != "format"} == {k: v for k, v in saved.items() if k != "format"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:100], "not complete JSON"),
        (lambda text: "[1]", "no format number"),
        (lambda text: text.replace('"format": 1', '"format": 99'), "Upgrade"),
        (lambda text: text.replace('"law"', '"flaw"'), "damaged"),
        (lambda text: text.replace('"nats": [', '"nats": ["many", ', 1), "damaged"),
        (lambda text: text.replace('"nats": [', '"nats": [0.5, ', 1), "damaged"),
        (lambda text: text.replace('"name": "boundary"', '"name": "other"'), "damaged"),
    ],
)
def test_damaged_files(curve, tmp_path, change, message):
    (tmp_path / "bad.json").write_text(change(curve.to_json()))
    with pytest.raises(InputError, match=f"bad.json.*{message}"):
        infocut.load(tmp_path / "bad.json")


def test_a_failed_write_leaves_the_old_file_and_no_litter(curve, tmp_path, monkeypatch):
    def fill_the_disk(path, text, **options):
        path.write_bytes(text[:10].encode())
        raise OSError(28, "No space left on device")

    (tmp_path / "curve.json").write_text("old")
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(InputError, match="No space"):
        curve.save(tmp_path / "curve.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
