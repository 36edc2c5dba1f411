"""Still images and frames in memory, as 8-bit pixels."""

import os
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import cv2
import numpy as np
from natsort import natsorted, ns

from sk_egoheight.io._video.errors import VideoError
from sk_egoheight.io._video.limits import check_frame_size
from sk_egoheight.io._video.source import file_signature

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "AVIF")
_SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".avif"),
    *(".heic", ".heif"),  # Not read, but a folder must not lose them in silence.
)
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"mif1")
_SENSOR_BITS = (8, 10, 12, 14, 16)
# Shares of white by which resampling in floating point may pass white, and fall below black.
_OVERSHOOT, _UNDERSHOOT = 1.5, -0.25


def is_image_path(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES)


def list_images(folder: str) -> list[str]:
    """The folder's images in natural order, without hidden ones such as macOS's `._` files."""
    names = [name for name in os.listdir(folder) if is_image_path(name) and name[0] != "."]
    if not names:
        raise VideoError(f"{folder}: the folder holds no images")
    return [os.path.join(folder, name) for name in natsorted(names, alg=ns.IGNORECASE)]


def check_not_heif(path: str) -> None:
    """Refuse a HEIC photo by its content. FFmpeg would give one tile of it."""
    with open(path, "rb") as file:
        head = file.read(12)
    if head[4:8] == b"ftyp" and head[8:] in _HEIF_BRANDS:
        raise VideoError(
            f"{path}: HEIC photos cannot be read. Export them as JPEG, "
            "or run `magick mogrify -format jpg *.heic`"
        )


def read_image(path: str | os.PathLike[str], *, color: bool = False) -> np.ndarray:
    """Read an image upright, as uint8 of shape (height, width), or (height, width, 3) in RGB."""
    name = os.fspath(path)
    pixels = _stored_pixels(name, color)
    return set_channels(to_uint8(pixels, white_level(pixels, name)), color)


def read_images(paths: list[str], wanted: np.ndarray, color: bool) -> Iterator[np.ndarray]:
    """Read frames of one folder. Those of 16 bits share a scale, so that none flickers."""
    shared_white = cache(lambda: _shared_white(tuple(map(file_signature, paths))))
    for path in (paths[number] for number in wanted):
        pixels = _stored_pixels(path, color)
        white = shared_white() if pixels.dtype == np.uint16 else white_level(pixels, path)
        yield set_channels(to_uint8(pixels, white), color)


@lru_cache(maxsize=16)
def _shared_white(signatures: tuple[tuple, ...]) -> float:
    white = 0.0
    for path, *_ in signatures:
        if (pixels := _stored_pixels(path, color=False)).dtype == np.uint16:
            white = max(white, white_level(pixels))
        if white == 2**16 - 1:
            break
    return white


def _stored_pixels(path: str, color: bool) -> np.ndarray:
    """An image upright, with all its bits."""
    from PIL import Image, ImageOps

    if not os.path.isfile(path):
        raise FileNotFoundError(f"{path}: no such file")
    try:
        with Image.open(path, formats=_FORMATS) as image:
            check_frame_size(path, image.height, image.width)
            _check_still(path, image)
            is_deep = image.mode == "RGB" and any(";16" in str(tile.args) for tile in image.tile)
            image.draft(None if color else "L", None)
            ImageOps.exif_transpose(image, in_place=True)
            if is_deep and image.format != "BMP":  # Pillow keeps only the high byte of colours.
                flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
                return np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), flags))[..., ::-1]
            if image.mode in ("L", "RGB", "RGBA", "F"):
                return np.asarray(image)
            if image.mode.startswith("I"):
                return np.asarray(image).astype(np.uint16)
            return np.asarray(image.convert("RGBA"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        check_not_heif(path)
        raise VideoError(f"{path}: not a readable image ({error})") from error


def _check_still(path: str, image: Any) -> None:
    """Refuse an animation or a stack. A photo's preview or depth map is no further frame."""
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        return
    size = image.size
    image.seek(1)
    if image.size == size:
        raise VideoError(
            f"{path}: this {image.format} file holds {image.n_frames} frames. Save them in a "
            "folder, as with `magick animation -coalesce frames/%04d.png`, and give its fps"
        )
    image.seek(0)


def white_level(pixels: np.ndarray, name: str = "frames in memory") -> float:
    """The value of white: by type for bool and uint8, and otherwise by the values."""
    kind = pixels.dtype.str[1:]
    if by_type := {"b1": 1.0, "u1": 255.0}.get(kind):
        return by_type
    if kind == "u2":  # Cameras with fewer bits store their values unscaled.
        used = int(pixels.max(initial=0)).bit_length()
        return 2.0 ** min(bits for bits in _SENSOR_BITS if bits >= used) - 1
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite(low + high):
        raise VideoError(f"{name}: the pixels contain NaN or infinity")
    white = 1.0 if pixels.dtype.kind == "f" and high <= _OVERSHOOT else 255.0
    if low < _UNDERSHOOT * white or high > _OVERSHOOT * white:
        raise VideoError(
            f"{name}: the pixels run from {low:g} to {high:g}; scale them to 0..1 or 0..255"
        )
    return white


def to_uint8(pixels: np.ndarray, white: float | None = None) -> np.ndarray:
    """Scale pixels of any type so that `white` becomes 255."""
    if pixels.dtype == np.uint8:
        return pixels
    scaled = pixels.astype(np.float32) * np.float32(255 / (white or white_level(pixels)))
    return np.rint(np.clip(scaled, 0, 255, out=scaled), out=scaled).astype(np.uint8)


def set_channels(image: np.ndarray, color: bool) -> np.ndarray:
    """Turn one grey, RGB or RGBA image into grey or RGB. What is transparent becomes black."""
    if image.ndim == 3 and image.shape[2] == 4:
        image = cv2.cvtColor(image, cv2.COLOR_RGBA2mRGBA)[..., :3]
    if image.ndim == 3 and image.shape[2] == 3:
        return image if color else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if color else image.reshape(image.shape[:2])


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize one image to (height, width), averaging over areas where it shrinks."""
    height, width = size
    rows, columns = image.shape[:2]
    # OpenCV halves many times faster than it shrinks by any other factor.
    while rows >= 2 * height and columns >= 2 * width and rows % 2 == columns % 2 == 0:
        rows, columns = rows // 2, columns // 2
        image = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)
    if (rows, columns) == (height, width):
        return image
    grows = height >= rows and width >= columns
    method = cv2.INTER_LINEAR if grows else cv2.INTER_AREA
    return cv2.resize(image, (width, height), interpolation=method)
