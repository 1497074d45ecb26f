"""Standard input, patterns, and files that change while they are read."""

import io
import json
import os
import pickle
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import infocut
from infocut import InputError
from infocut.io import input_path, read_samples

FIXTURES = Path(__file__).parents[1] / "fixtures"
IMAGES = np.random.default_rng(0).integers(256, size=(40, 3, 3), dtype=np.uint8)
SCAN = ["--estimator", "gaussian", "--cuts", "rows", "--json"]


def save_hdf5(path, images):
    with h5py.File(path, "w") as file:
        file["x"] = images


WRITERS = {
    "a.npy": np.save,
    "a.npz": np.savez,
    "a.idx": lambda path, images: Path(path).write_bytes(struct.pack(">4I", 0x803, *images.shape) + images.tobytes()),
    "a.h5": save_hdf5,
    "a.mat": lambda path, images: savemat(path, {"x": images}),
    "a.png": lambda path, images: Image.fromarray(images[0]).save(path),
}


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pipe(monkeypatch):
    return lambda content: monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))


@pytest.mark.parametrize("name", WRITERS)
def test_any_format_can_be_piped_in(name, pipe):
    WRITERS[name](name, IMAGES)
    pipe(Path(name).read_bytes())
    samples = read_samples("-")
    np.testing.assert_array_equal(samples.to_array(), read_samples(name).to_array())
    assert samples.source.startswith("standard input")
    assert pickle.loads(pickle.dumps(input_path("-"))).read_bytes() == Path(name).read_bytes()


def test_commands_read_standard_input(run, pipe):
    np.savetxt("a.csv", IMAGES.reshape(40, 9), "%d", ",", header=",".join("abcdefghi"), comments="")
    pipe(Path("a.csv").read_bytes())
    for command, *flags in (["scan", "--shape", "3x3", *SCAN], ["mi", "a", "b", *SCAN[:2], "--json"]):
        piped, named = (json.loads(run(command, path, *flags)[1]) for path in ("-", "a.csv"))
        assert piped["nats"] == named["nats"]
    pipe(b"")
    assert run("mi", "-", "a", "b") == (2, "", "infocut: standard input is empty.\n")


@pytest.mark.parametrize("name", ["format1-curve.json", "format1-classifier.npz"])
def test_what_was_saved_can_be_piped_in(name, pipe):
    pipe((FIXTURES / name).read_bytes())
    assert repr(infocut.load("-")) == repr(infocut.load(FIXTURES / name))


def test_a_pattern_that_the_shell_left_alone(run):
    for name, images in {"b1.npy": IMAGES[:15], "b2.npy": IMAGES[15:], "b[1].npy": IMAGES[:30]}.items():
        np.save(name, images)
    assert [json.loads(run("scan", each, *SCAN)[1])["n_samples"] for each in ("b?.npy", "b[1].npy")] == [40, 30]
    assert "*.png cannot be read" in run("scan", "*.png")[2]
    assert "also an input" in run("scan", "*.npy", "-o", "b1.npy")[2]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("is_cut", [False, True])
def test_a_file_that_changes_between_passes(name, is_cut):
    WRITERS[name](name, IMAGES)
    os.utime(name, (0, 0))
    samples = read_samples(name)
    os.truncate(name, 50) if is_cut else WRITERS[name](name, 255 - IMAGES)
    with pytest.raises(InputError, match=f"{name} changed"):
        samples.to_array()


def test_a_file_that_is_cut_short_between_batches():
    np.save("a.npy", np.zeros((3000, 1024), np.uint8))
    batches = read_samples("a.npy").batches()
    first = next(batches)
    os.truncate("a.npy", 0)
    assert not first.any()
    with pytest.raises(InputError, match="changed"):
        next(batches)
