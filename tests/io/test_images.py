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
