"""Image files, through Pillow."""

import re
import struct
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from infocut.data import Array, Samples, batch_rows, spell_shape
from infocut.io._folders import list_files
from infocut.io._pixels import centre_window, luminance
from infocut.io._streams import watch
from infocut.runtime import InputError, Note, warning

# Some of Pillow's other readers run outside programs.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP")
_NAMES = "PNG, JPEG, BMP, GIF, PGM or WebP"
_SUFFIXES = (".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".pbm", ".pgm", ".ppm", ".pnm", ".webp")
_OTHER_IMAGE_SUFFIXES = (".avif", ".heic", ".tif", ".tiff")
# Long enough not to match a table that opens with BMI or P1.
IMAGE_MAGIC = re.compile(
    rb"\x89PNG|\xff\xd8\xff|BM.{12}[\x0c-\x7c]\0{3}|GIF8[79]a|RIFF.{4}WEBP"
    rb"|P[1-6]\s(#[^\n]*\n|\s)*\d+ +\d+\s",
    re.DOTALL,
)
_ORIENTATION, _QUARTER_TURNS = 0x0112, (5, 6, 7, 8)
# What reading a file can lose or add: the note's kind, and its cause and remedies.
_DOUBTS = {
    "jpeg": (
        "JPEG's 8x8 blocks add dependence of their own, and the curve dips wherever a cut runs along their edges.",
        "Use PNG originals if you can.",
    ),
    "animated": (
        "Only the first frame of an animation was read.",
        "Save each frame as a file, or all as a TIFF stack.",
    ),
    "bit-depth": ("Of 16 bits in colour or with alpha, the upper 8 were read.", "To keep all, save .npy or TIFF."),
    "colour-labels": (
        "Colours were read as their brightness, which can merge labels.",
        "Save palette images, or pass color=True.",
        "Save palette images, or give --color.",
    ),
}


def list_images(folder: Path) -> tuple[list[Path], tuple[Note, ...]]:
    """The images in and below a folder, by name, and a note if others had to be left out."""
    files = list_files(folder)
    images = [path for path in files if is_image_name(path)]
    others = [path for path in files if path.name.lower().endswith(_OTHER_IMAGE_SUFFIXES)]
    if not images:
        raise InputError(f"{folder} holds no {_NAMES} files. For TIFF, .npy, .npz or IDX data, name the files.")
    if not others:
        return images, ()
    cause = f"Left out {len(others):,} images that are not {_NAMES}, such as {others[0]}."
    return images, (warning("images-left-out", cause),)


def is_image_name(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES)


def open_images(
    paths: Sequence[Path], name: str, *, crop: tuple[int, ...] | None, color: bool, tokens: bool
) -> Samples:
    """Samples of shape (height, width), or (height, width, 3) with `color`. Only headers are read now."""
    checks, examples = [watch(path) for path in paths], dict[str, Path]()
    for path in reversed(paths):
        with _opened(path) as image:
            examples |= dict.fromkeys(_doubts(image, wants_labels=tokens and not color), path)
    grid = _upright_size(paths[0])
    if crop is not None:
        grid = tuple(axis.stop - axis.start for axis in centre_window(grid, crop, str(paths[0])))
    shape = (*grid, 3) if color else grid

    def decoded() -> Iterator[Array]:
        dtype = None
        for path, require_unchanged in zip(paths, checks, strict=True):
            try:
                pixels = _decode(path, crop, color, tokens)
            finally:
                require_unchanged()
            if pixels.shape != shape:
                raise InputError(
                    f"{path} is {spell_shape(pixels.shape[:2])}, but {paths[0]} is {spell_shape(grid)}. "
                    "Give all images one size, or crop them to a common one with --crop."
                )
            if pixels.dtype != (dtype := pixels.dtype if dtype is None else dtype):
                raise InputError(f"{path} and {paths[0]} differ in bit depth. Convert them to one depth.")
            yield pixels

    def read() -> Iterator[Array]:
        # Small batches keep the progress bar moving.
        images, step = decoded(), min(batch_rows(shape), 512)
        while batch := list(islice(images, step)):
            yield np.stack(batch)

    notes = [warning(kind, f"{_DOUBTS[kind][0]} See {path}.", *_DOUBTS[kind][1:]) for kind, path in examples.items()]
    return Samples(read, len(paths), shape, source=name, notes=tuple(notes), _has_channels=color)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with path.open("rb") as stream, Image.open(stream, formats=_FORMATS) as image:
                yield image
    except UnidentifiedImageError:
        cause = "is empty" if path.stat().st_size == 0 else f"is not a readable {_NAMES} image"
        raise InputError(f"{path} {cause}. Replace or remove it.") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(f"{path} is past the limit of {Image.MAX_IMAGE_PIXELS:,} pixels. Scale it down.") from None
    except PermissionError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (EOFError, IndexError, OSError, SyntaxError, ValueError, struct.error) as error:
        raise InputError(f"{path} is truncated or damaged ({error}). Replace or remove it.") from None


def _doubts(image: Any, *, wants_labels: bool) -> list[str]:
    # A camera's JPEG may hold a preview as a second frame.
    is_jpeg, is_colour = image.format in ("JPEG", "MPO"), image.mode in ("RGB", "RGBA")
    # Pillow shows the stored depth only in its decoder's arguments.
    arguments = image.tile[0][3] if image.tile else ""
    is_deep = ";16B" in arguments or (image.format == "PPM" and isinstance(arguments, tuple) and arguments[-1] == 65535)
    found = {
        "jpeg": is_jpeg,
        "animated": not is_jpeg and getattr(image, "is_animated", False),
        "bit-depth": is_colour and is_deep,
        "colour-labels": is_colour and wants_labels,
    }
    return [kind for kind, applies in found.items() if applies]


def _upright_size(path: Path) -> tuple[int, ...]:
    from PIL import Image

    with _opened(path) as image:
        # PNG's own method would decode the pixels.
        is_turned = Image.Image.getexif(image).get(_ORIENTATION) in _QUARTER_TURNS
        return image.size if is_turned else image.size[::-1]


def _decode(path: Path, crop: tuple[int, ...] | None, color: bool, tokens: bool) -> Array:
    from PIL import ImageOps

    with _opened(path) as stored:
        ImageOps.exif_transpose(stored, in_place=True)
        # Converting 16-bit gray to RGB would clip it at 255.
        is_plain = stored.mode == "L" or stored.mode.startswith("I") or (tokens and stored.mode == "P")
        image = stored if is_plain else stored.convert("RGBA" if stored.has_transparency_data else "RGB")
        pixels = np.atleast_3d(np.asarray(image))
    if crop is not None:
        pixels = pixels[centre_window(pixels.shape[:2], crop, str(path))]
    if pixels.shape[-1] == 4:
        # As a viewer shows it, on white: a drawing is often black throughout, with its shape in alpha.
        opacity = pixels[..., 3:] / 255
        pixels = np.rint(pixels[..., :3] * opacity + 255 * (1 - opacity)).astype(np.uint8)
    return np.array(np.broadcast_to(pixels, (*pixels.shape[:2], 3)) if color else luminance(pixels))
