import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from infocut import InputError
from infocut.io import read_samples

RGB = np.random.default_rng(0).integers(0, 256, size=(6, 10, 12, 3), dtype=np.uint8)
GRAY = RGB[..., 0]


def fill(folder, images, suffix=".png", **options):
    for index, image in enumerate(images):
        path = folder / f"class {index // 3}" / f"{index}{suffix}"
        path.parent.mkdir(exist_ok=True)
        (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path, **options)
    return folder


def test_colour_is_kept_or_becomes_luminance(tmp_path):
    np.testing.assert_array_equal(read_samples(fill(tmp_path, RGB), color=True).to_array(), RGB)
    gray = read_samples(tmp_path)
    assert np.abs(gray.to_array() - RGB @ [0.299, 0.587, 0.114]).max() <= 0.5 + 1e-9
    assert gray.notes == ()


def test_modes_may_be_mixed(tmp_path):
    modes = ["L", "RGB", "RGBA", "LA", "P", "L"]
    images = [Image.fromarray(gray).convert(mode) for gray, mode in zip(GRAY, modes, strict=True)]
    np.testing.assert_array_equal(read_samples(fill(tmp_path, images)).to_array(), GRAY)


def test_16_bits_are_not_clipped(tmp_path):
    deep = GRAY.astype(np.uint16) * 257
    np.testing.assert_array_equal(read_samples(fill(tmp_path, deep)).to_array(), deep)


def test_a_drawing_held_in_alpha_is_seen(tmp_path):
    drawings = np.zeros((6, 10, 12, 4), dtype=np.uint8)
    drawings[..., 3] = GRAY
    np.testing.assert_array_equal(read_samples(fill(tmp_path, drawings)).to_array(), 255 - GRAY)


def test_a_cameras_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    np.testing.assert_array_equal(read_samples(fill(tmp_path, np.rot90(GRAY, axes=(1, 2)), exif=exif)).to_array(), GRAY)


def test_desktop_litter_is_passed_over_and_other_images_are_noted(tmp_path):
    fill(tmp_path, GRAY, ".PNG")
    for name in ("._0.png", ".DS_Store", "Thumbs.db", "labels.csv", "scan.tiff"):
        (tmp_path / name).write_bytes(b"litter")
    (tmp_path / "loop").symlink_to(tmp_path)
    samples = read_samples(tmp_path)
    np.testing.assert_array_equal(samples.to_array(), GRAY)
    (note,) = samples.notes
    assert "scan.tiff" in note


def test_jpeg_gets_a_note(tmp_path):
    (note,) = read_samples(fill(tmp_path, RGB, ".JPG")).notes
    assert "8x8 blocks" in note


def test_ragged_sizes_need_a_crop(tmp_path):
    fill(tmp_path, [*GRAY[:5], GRAY[5, 1:-1, 2:-2]])
    with pytest.raises(InputError, match=r"5\.png is 8x8, but .*0\.png is 10x12.*--crop"):
        read_samples(tmp_path).to_array()
    np.testing.assert_array_equal(read_samples(tmp_path, crop=6).to_array(), GRAY[:, 2:8, 3:9])


@pytest.mark.parametrize(("kept", "cause"), [(0, "empty"), (5, "not a readable"), (150, "truncated")])
def test_a_damaged_image_is_named(tmp_path, kept, cause):
    path = fill(tmp_path, RGB) / "class 1" / "4.png"
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=rf"4\.png is {cause}"):
        read_samples(tmp_path).to_array()


def test_a_folder_without_images(tmp_path):
    with pytest.raises(InputError, match="no PNG, JPEG"):
        read_samples(tmp_path)


def test_a_sample_count_spans_arrays_and_images(tmp_path):
    np.save(tmp_path / "more.npy", 255 - GRAY)
    chosen = read_samples([fill(tmp_path, GRAY), tmp_path / "more.npy"], n_samples=9).to_array()
    assert len({image.tobytes() for image in chosen} & {image.tobytes() for image in (*GRAY, *(255 - GRAY))}) == 9


@pytest.mark.parametrize("suffix", [".bmp", ".pgm", ".webp", ".gif"])
def test_other_formats_in_a_folder_and_by_content(tmp_path, suffix):
    np.testing.assert_array_equal(read_samples(fill(tmp_path, GRAY, suffix, lossless=True)).to_array(), GRAY)
    unnamed = (tmp_path / "class 0" / f"0{suffix}").rename(tmp_path / "first")
    np.testing.assert_array_equal(read_samples(unnamed).to_array(), GRAY[:1])


@pytest.mark.parametrize("header", ["BMI age height weight", "P1 P2 P3 P4"])
def test_a_table_that_opens_like_an_image(tmp_path, header):
    (tmp_path / "t").write_text(f"{header}\n" + "1 5 3 7\n" * 3)
    assert read_samples(tmp_path / "t").to_array().tolist() == [[1, 5, 3, 7]] * 3


def test_a_palette_gives_its_indices_as_tokens(tmp_path):
    masks = [Image.fromarray(gray % 2) for gray in GRAY]
    for mask in masks:
        # A red and a green of one brightness.
        mask.putpalette([255, 0, 0, 0, 130, 0])
    assert np.ptp(read_samples(fill(tmp_path, masks)).to_array()) == 0
    np.testing.assert_array_equal(read_samples(tmp_path, tokens=True).to_array(), GRAY % 2)
    (note,) = read_samples(fill(tmp_path, [mask.convert("RGB") for mask in masks]), tokens=True).notes
    assert note.kind == "colour-labels"


@pytest.mark.parametrize("suffix", [".png", ".gif", ".webp"])
def test_an_animation_gets_a_note(tmp_path, suffix):
    fill(tmp_path, GRAY[:2], suffix, save_all=True, append_images=[Image.fromarray(GRAY[5])], lossless=True)
    samples = read_samples(tmp_path)
    np.testing.assert_array_equal(samples.to_array(), GRAY[:2])
    assert [note.kind for note in samples.notes] == ["animated"]


def deep_png(colour_type, n_channels):
    header, rows = struct.pack(">IIBBBBB", 2, 2, 16, colour_type, 0, 0, 0), (b"\0" + b"\xff\x01" * 2 * n_channels) * 2
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = [struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize(
    "content", [deep_png(2, 3), deep_png(4, 2), deep_png(6, 4), b"P6 2 2 65535\n" + b"\xff\x01" * 12], ids=range(4)
)
def test_losing_the_low_byte_gets_a_note(tmp_path, content):
    (tmp_path / "deep").write_bytes(content)
    samples = read_samples(tmp_path / "deep")
    assert [note.kind for note in samples.notes] == ["bit-depth"]
    assert samples.to_array().min() >= 254
