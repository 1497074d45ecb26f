"""The binary files that simulations write. MATLAB 7.3 and JLD2 are imitated with h5py."""

import json
import pickle
import sys
import tracemalloc

import h5py
import numpy as np
import pytest
import tifffile
import torch
import xarray
from PIL import Image
from scipy.io import savemat

from infocut import InputError
from infocut.io import holds_sequences, read_groups, read_samples
from infocut.runtime import MissingExtraError

SPINS = np.random.default_rng(0).integers(0, 100, size=(40, 5, 6), dtype=np.uint8)
LAST = np.moveaxis(SPINS, 0, -1)
HEAT = np.tile(np.float32([2.4, 2.2]), 20)


def save_hdf5(path, header=b"", *, chunks=None, **arrays):
    with h5py.File(path, "w", userblock_size=512 if header else 0) as file:
        for key, values in arrays.items():
            file.create_dataset(key, data=values, chunks=chunks, compression=chunks and "gzip")
    with path.open("r+b") as stream:
        stream.write(header)


def save_column_major(path, header=b"MATLAB 7.3 MAT-file, Platform: GLNXA64", **arrays):
    save_hdf5(path, header, **{key: np.atleast_2d(values).T for key, values in arrays.items()})


def save_npz(path, **arrays):
    with path.open("wb") as stream:
        np.savez_compressed(stream, **arrays)


def save_pages(path):
    with tifffile.TiffWriter(path) as writer:
        for page in SPINS:
            writer.write(page)


ARCHIVES = {
    "npz": save_npz,
    "hdf5": save_hdf5,
    "matlab 7.3": save_column_major,
    "matlab 5": lambda path, **arrays: savemat(path, arrays, do_compression=True),
    "torch": lambda path, **arrays: torch.save({key: torch.tensor(each) for key, each in arrays.items()}, path),
}
WRITERS = {
    **{kind: lambda path, save=save: save(path, spins=SPINS, T=HEAT) for kind, save in ARCHIVES.items()},
    "hdf5, chunked in a group": lambda path: save_hdf5(path, chunks=(7, 2, 3), **{"run/spins": SPINS}),
    "hdf5, user block": lambda path: save_hdf5(path, b"Some words about this run\n", spins=SPINS),
    "jld2": lambda path: save_column_major(path, b"HDF5-based Julia Data Format, version 0.1.1\0", spins=LAST),
    "netcdf": lambda path: xarray.Dataset({"spins": (("t", "y", "x"), SPINS)}).to_netcdf(path),
    "netcdf, classic": lambda path: xarray.DataArray(1.0 * SPINS).to_netcdf(path, format="NETCDF3_CLASSIC"),
    "matlab 5, in a struct": lambda path: savemat(path, {"run": {"spins": LAST, "L": 5}, "name": "ising"}),
    "torch, one tensor": lambda path: torch.save(torch.tensor(SPINS, dtype=torch.bfloat16, requires_grad=True), path),
    "torch, a list": lambda path: torch.save({"spins": list(torch.tensor(SPINS)), "seed": 3}, path),
    "torch, before zip": lambda path: torch.save(torch.tensor(SPINS), path, _use_new_zipfile_serialization=False),
    "tiff": lambda path: tifffile.imwrite(path, SPINS.astype(float), compression="zlib"),
    "tiff, ImageJ": lambda path: tifffile.imwrite(path, SPINS, imagej=True),
    "tiff, page by page": save_pages,
    "tiff, Pillow": lambda path: Image.fromarray(SPINS[0]).save(
        path, "tiff", save_all=True, append_images=[Image.fromarray(page) for page in SPINS[1:]]
    ),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.bin"


def read(path, **options):
    return read_samples(path, **options).to_array()


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_samples_and_is_refused_if_cut_short(kind, path):
    WRITERS[kind](path)
    np.testing.assert_array_equal(read(path), SPINS)
    assert not holds_sequences([path])
    content = path.read_bytes()
    # ImageJ puts all the values first, and needs nothing that follows them.
    for share in (0.02, 0.1) if "ImageJ" in kind else (0.02, 0.3, 0.6):
        path.write_bytes(content[: int(share * len(content))])
        with pytest.raises(InputError, match=r"run\.bin"):
            read(path)


@pytest.mark.parametrize("kind", ARCHIVES)
def test_keys_and_the_sample_axis(kind, path):
    ARCHIVES[kind](path, a=SPINS, b=np.moveaxis(SPINS, 0, 1))
    with pytest.raises(InputError, match=r"a \(40x5x6\), b \(5x40x6\).*--key"):
        read(path)
    np.testing.assert_array_equal(read(path, key="b", sample_axis=1), SPINS)
    assert not read_samples(path, key="b", sample_axis=1).notes
    with pytest.raises(InputError, match="no axis 3"):
        read(path, key="a", sample_axis=3)


def test_a_guessed_axis_is_noted_and_the_flag_overrules_it(path, run):
    savemat(path, {"spins": LAST})
    (note,) = read_samples(path).notes
    assert "Axis 2" in note
    savemat(path, {"spins": np.moveaxis(SPINS[:, :2, :3], 0, 1)})
    curve = json.loads(
        run("scan", path, "--sample-axis", "1", "--estimator", "gaussian", "--cuts", "rows", "--json")[1]
    )
    assert curve["n_samples"] == 40


def test_single_pages_in_several_files_are_samples(tmp_path):
    for index, page in enumerate(SPINS[:3]):
        tifffile.imwrite(tmp_path / f"{index}.tif", page)
    np.testing.assert_array_equal(read(sorted(tmp_path.iterdir())), SPINS[:3])


def test_hdf5_is_read_in_batches_and_a_vast_one_is_refused(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("large", (2**20, 32, 32), "f8", chunks=(100, 32, 32))[:40, :5, :6] = SPINS
        file.create_dataset("vast", (2**40, 32, 32), "f8", chunks=(100, 32, 32))
    tracemalloc.start()
    samples = read_samples(path, key="/large")
    first = next(samples.batches())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(first[:40, :5, :6], SPINS)
    assert peak < 50e6
    assert (len(samples), samples.notes[0].kind) == (100, "unwritten")
    with pytest.raises(InputError, match="limit"):
        read_samples(path, key="vast")


@pytest.mark.parametrize("key", ["link", "group/spins", "soft", "raw", "virtual"])
def test_hdf5_is_not_followed_to_other_files(key, path, tmp_path):
    save_hdf5(other := tmp_path / "other.h5", spins=SPINS)
    SPINS.tofile(tmp_path / "raw")
    with h5py.File(path, "w") as file:
        file["link"], file["group"] = h5py.ExternalLink(other, "spins"), h5py.ExternalLink(other, "/")
        file["soft"] = h5py.SoftLink("/link")
        file.create_dataset("raw", SPINS.shape, "u1", external=str(tmp_path / "raw"))
        layout = h5py.VirtualLayout(SPINS.shape, "u1")
        layout[:] = h5py.VirtualSource(other, "spins", SPINS.shape)
        file.create_virtual_dataset("virtual", layout)
    with pytest.raises(InputError, match="no array named" if key in ("group/spins", "soft") else "another file"):
        read(path, key=key)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: save_hdf5(path), "no array"),
        (lambda path: save_hdf5(path, x=np.full((4, 4), np.inf)), "non-finite"),
        (lambda path: savemat(path, {"x": SPINS * 1j}), "real numbers"),
        (lambda path: savemat(path, {"x": np.array([SPINS[0], SPINS[1, 1:]], object), "L": 5}), "is a cell"),
    ],
)
def test_what_cannot_be_used_names_the_cause(write, cause, path):
    write(path)
    with pytest.raises(InputError, match=cause):
        read(path)


def test_code_in_a_torch_file_is_not_run(path, tmp_path):
    class LeavesAMark:
        def __reduce__(self):
            return (tmp_path / "mark").touch, ()

    torch.save({"spins": torch.tensor(SPINS), "extra": LeavesAMark()}, path, pickle_protocol=pickle.DEFAULT_PROTOCOL)
    with pytest.raises(InputError, match="never unpickles"):
        read(path)
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(("kind", "module"), [("hdf5", "h5py"), ("tiff", "tifffile"), ("torch", "torch")])
def test_a_missing_library_is_named(kind, module, path, monkeypatch):
    WRITERS[kind](path)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtraError, match=f"pip install {module}"):
        read(path)


def assert_groups(groups, expected):
    assert [(label, type(label)) for label in groups] == [(label, type(label)) for label in expected]
    for label, values in expected.items():
        np.testing.assert_array_equal(groups[label].to_array(), values)


@pytest.mark.parametrize("kind", ARCHIVES)
def test_groups_by_a_label_for_each_sample_or_each_entry(kind, path):
    expected = {2.2: SPINS[1::2], 2.4: SPINS[::2]}
    ARCHIVES[kind](path, spins=SPINS, T=HEAT)
    assert_groups(read_groups(path, "T"), expected)
    ARCHIVES[kind](path, spins=np.stack([SPINS[::2], SPINS[1::2]]), T=HEAT[:2])
    assert_groups(read_groups(path, "T"), expected)
    ARCHIVES[kind](path, spins=np.stack([LAST[..., ::2], LAST[..., 1::2]]), T=HEAT[:2])
    assert_groups(read_groups(path, "T", sample_axis=-1), expected)


def test_groups_with_the_labels_last_as_in_julia(path):
    save_column_major(path, spins=np.stack([LAST[..., :20], LAST[..., 20:]], axis=-1), L=np.array([16, 8]))
    assert_groups(read_groups(path, "L"), {8: SPINS[20:], 16: SPINS[:20]})


def test_groups_of_text_labels_and_of_several_files(path, tmp_path):
    save_hdf5(path, spins=SPINS, phase=["Ordered", "critical"] * 20, T=3.5)
    assert_groups(
        read_groups(path, "phase", crop=(5, 2)), {"Ordered": SPINS[::2, :, 2:4], "critical": SPINS[1::2, :, 2:4]}
    )
    save_npz(other := tmp_path / "other.npz", spins=SPINS[:9], T=1.5)
    assert_groups(read_groups([path, other, other], "T"), {1.5: np.tile(SPINS[:9], (2, 1, 1)), 3.5: SPINS})
    assert list(map(len, read_groups([path, other], "T", n_samples=4).values())) == [4, 4]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": np.zeros((257, 4)), "T": np.arange(257)}, "257 different values, past the limit of 256"),
        ({"x": SPINS, "T": HEAT[:7]}, "7 labels"),
        ({"x": SPINS, "T": HEAT * np.nan}, "non-finite label"),
        ({"x": SPINS, "T": SPINS[0]}, "not a list of labels"),
        ({"x": SPINS, "beta": HEAT}, r"no array named 'T'.*beta \(40\)"),
    ],
)
def test_labels_that_do_not_fit_are_refused(arrays, cause, path):
    save_npz(path, **arrays)
    with pytest.raises(InputError, match=cause):
        read_groups(path, "T")


@pytest.mark.parametrize(("place", "value"), [(184, 0), (184, 14), (184, 200), (145, 8)])
def test_a_damaged_tag_does_not_reach_scipy(path, place, value):
    """These are the type of the values, and the flag of a complex array."""
    savemat(path, {"x": SPINS, "L": 5})
    content = bytearray(path.read_bytes())
    content[place] = value
    path.write_bytes(content)
    with pytest.raises(InputError, match="parts do not fit"):
        read(path)
