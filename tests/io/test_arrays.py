import gzip
import pickle
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from infocut import InputError
from infocut.data.pools import shuffled_pools
from infocut.data.samples import RowPicker
from infocut.io import Samples, read_samples

IMAGES = np.random.default_rng(0).integers(0, 256, size=(30, 6, 8), dtype=np.uint8)


def idx_bytes(array, code=0x08):
    return struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + array.tobytes()


def save_npy(path, array):
    with path.open("wb") as stream:
        np.save(stream, array)


def save_npz(path, save=np.savez_compressed, **arrays):
    with path.open("wb") as stream:
        save(stream, **arrays)


WRITERS = {
    "npy": lambda path: save_npy(path, IMAGES),
    "npy, Fortran order": lambda path: save_npy(path, np.asfortranarray(IMAGES)),
    "npy, big-endian floats": lambda path: save_npy(path, IMAGES.astype(">f4")),
    "npy, one channel": lambda path: save_npy(path, IMAGES[:, None]),
    "npz": lambda path: save_npz(path, labels=np.arange(30), images=IMAGES, names=np.array(["a"])),
    "npz, stored": lambda path: save_npz(path, np.savez, x=IMAGES, one_hot=np.eye(30)),
    "npz, Fortran order": lambda path: save_npz(path, x=np.asfortranarray(IMAGES)),
    "idx": lambda path: path.write_bytes(idx_bytes(IMAGES)),
    "idx, 16 bits": lambda path: path.write_bytes(idx_bytes(IMAGES.astype(">i2"), 0x0B)),
    "idx, gzipped": lambda path: path.write_bytes(gzip.compress(idx_bytes(IMAGES))),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "My Data.BIN"


def refusal(*paths, **options):
    with pytest.raises(InputError) as error:
        read_samples(paths, **options).to_array()
    assert "\n" not in str(error.value)
    assert paths[-1].name in str(error.value)
    return str(error.value)


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_reads_the_same_whatever_its_name(kind, path):
    WRITERS[kind](path)
    np.testing.assert_array_equal(read_samples(path).to_array(), IMAGES)


@pytest.mark.parametrize("kind", WRITERS)
@given(share=st.floats(0, 0.999))
def test_a_file_cut_short_anywhere_is_refused(kind, path, share):
    WRITERS[kind](path)
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    assert any(cause in refusal(path) for cause in ("truncated", "empty", "is not an"))


@pytest.mark.parametrize("kind", ["npz", "npz, Fortran order", "idx, gzipped"])
@given(share=st.floats(0, 0.999), flip=st.integers(1, 255))
def test_a_damaged_byte_in_a_checksummed_file_is_never_misread(kind, path, share, flip):
    WRITERS[kind](path)
    content = bytearray(path.read_bytes())
    content[int(share * len(content))] ^= flip
    path.write_bytes(content)
    try:
        np.testing.assert_array_equal(read_samples(path).to_array(), IMAGES)
    except InputError:
        refusal(path)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_text("some words"), "no rows"),
        (lambda path: path.write_bytes(pickle.dumps(IMAGES)), "never unpickles"),
        (lambda path: path.write_bytes(gzip.compress(b"\0\0some archive")), "does not hold IDX"),
        (lambda path: path.write_bytes(idx_bytes(IMAGES[:, 0, 0])), "labels"),
        (lambda path: path.write_bytes(idx_bytes(IMAGES) * 2), "more data than"),
        (lambda path: path.write_bytes(struct.pack(">HBB3I", 0, 8, 3, 9, 2**31, 2**31)), "limit"),
        (lambda path: save_npy(path, IMAGES[:0]), "empty"),
        (lambda path: save_npy(path, IMAGES.astype(str)), "real numbers"),
        (lambda path: save_npy(path, np.where(IMAGES[0, 0, 0] == IMAGES, np.inf, 1)), "non-finite value (inf)"),
        (lambda path: save_npz(path, x=np.full((4, 4), -np.inf)), "non-finite value (-inf)"),
        (lambda path: save_npz(path), "no NumPy arrays"),
        (lambda path: save_npz(path, train=IMAGES, test=IMAGES), "train (30x6x8), test (30x6x8)"),
    ],
)
def test_bad_files_name_the_cause(path, write, cause):
    write(path)
    assert cause in refusal(path)


def test_nothing_is_unpickled(path, tmp_path):
    class LeavesAMark:
        def __reduce__(self):
            return (tmp_path / "mark").touch, ()

    objects = np.array([LeavesAMark(), [1, 2]], dtype=object)
    for write in (lambda: save_npy(path, objects), lambda: save_npz(path, x=objects, labels=np.arange(2))):
        write()
        assert "never unpickles" in refusal(path)
    assert not (tmp_path / "mark").exists()


def test_files_and_keys_join_in_order(path, tmp_path):
    save_npz(path, train=IMAGES[:10], test=IMAGES[10:25])
    (tmp_path / "rest").write_bytes(idx_bytes(IMAGES[25:]))
    np.testing.assert_array_equal(read_samples([path, tmp_path / "rest"], key=["train", "test"]).to_array(), IMAGES)
    assert "It holds train" in refusal(path, key="valid")


@pytest.mark.parametrize(("other", "cause"), [(IMAGES[:, :5], "one shape"), (IMAGES / 255, "one scale")])
def test_files_that_disagree_are_not_joined(path, tmp_path, other, cause):
    save_npy(path, IMAGES)
    save_npy(tmp_path / "other.npy", other)
    assert cause in refusal(path, tmp_path / "other.npy")


def test_shape_then_crop(path):
    save_npy(path, IMAGES.reshape(30, 48))
    np.testing.assert_array_equal(read_samples(path, shape=(6, 8), crop=(2, 4)).to_array(), IMAGES[:, 2:4, 2:6])
    assert "do not fill the shape 7x7" in refusal(path, shape=(7, 7))
    assert "cannot be cropped to 7x7" in refusal(path, shape=(6, 8), crop=7)


@pytest.mark.parametrize("axis", [1, -1])
def test_colour_arrays(path, axis):
    rgb = np.random.default_rng(1).random((5, 6, 8, 3))
    save_npy(path, np.moveaxis(rgb, -1, axis))
    gray = read_samples(path)
    np.testing.assert_allclose(gray.to_array(), rgb @ [0.299, 0.587, 0.114])
    assert "read as colour" in gray.notes[0]
    np.testing.assert_array_equal(read_samples(path, color=True, crop=4).to_array(), rgb[:, 1:5, 2:6])
    np.testing.assert_array_equal(read_samples(path, channel_axis=None).to_array(), np.moveaxis(rgb, -1, axis))


def test_a_sample_count_is_a_seeded_subset_of_the_whole_file(path):
    save_npy(path, np.arange(9000, dtype=np.int16).repeat(500).reshape(9000, 500))
    chosen = read_samples(path, n_samples=300, rng=1).to_array()[:, 0]
    assert len(set(chosen)) == 300
    assert chosen.mean() == pytest.approx(4500, abs=500)
    np.testing.assert_array_equal(read_samples(path, n_samples=300, rng=1).to_array()[:, 0], chosen)
    assert "fewer than the 9,001" in refusal(path, n_samples=9001)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("axis", range(3))
def test_npy_in_batches_along_any_axis(path, order, axis, monkeypatch):
    monkeypatch.setattr("infocut.io._arrays.stored.batch_rows", lambda _: 4)
    monkeypatch.setattr("infocut.io._numpy._PAGE_BYTES", 14)
    save_npy(path, np.asarray(np.moveaxis(IMAGES, 0, axis), ">i2", order))
    np.testing.assert_array_equal(read_samples(path, sample_axis=axis).to_array(), IMAGES)


def test_counts_of_rows_do_not_overflow_where_integers_have_32_bits(monkeypatch):
    arange = np.arange
    monkeypatch.setattr(np, "arange", lambda stop, dtype=np.int32: arange(stop, dtype=dtype))
    assert RowPicker(10**7, 1000)._wanted[-1] > 0.99 * 10**7
    rows = Samples(lambda: iter([np.zeros((1000, 1))]), 10**7, (1,), "many")
    assert len(next(shuffled_pools(rows, 1000, 0))) == 1000
