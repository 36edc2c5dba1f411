"""Still images and frames in memory, as 8-bit pixels."""

import os

import cv2
import numpy as np
from natsort import natsorted, ns

from sk_egoheight.io._video.errors import VideoError
from sk_egoheight.io._video.limits import check_frame_size

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")
_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")


def is_image_path(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES)


def list_images(folder: str) -> list[str]:
    """The folder's images in natural order, without hidden ones such as macOS's `._` files."""
    names = [name for name in os.listdir(folder) if is_image_path(name) and name[0] != "."]
    if not names:
        raise VideoError(f"{folder}: the folder holds no images")
    return [os.path.join(folder, name) for name in natsorted(names, alg=ns.IGNORECASE)]


def read_image(path: str | os.PathLike[str], *, color: bool = False) -> np.ndarray:
    """Read an image upright, as uint8 of shape (height, width), or (height, width, 3) in RGB."""
    from PIL import Image, ImageOps

    name = os.fspath(path)
    if not os.path.isfile(name):
        raise FileNotFoundError(f"{name}: no such file")
    try:
        with Image.open(name, formats=_FORMATS) as image:
            check_frame_size(name, image.height, image.width)
            image.draft(None if color else "L", None)
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode in ("L", "RGB", "RGBA", "F"):
                pixels = np.asarray(image)
            elif image.mode.startswith("I"):
                pixels = np.asarray(image).astype(np.uint16)
            else:
                pixels = np.asarray(image.convert("RGBA"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise VideoError(f"{name}: not a readable image ({error})") from error
    return set_channels(to_uint8(pixels, white_level(pixels, name)), color)


def white_level(pixels: np.ndarray, name: str = "frames in memory") -> float:
    """The value of white: by type for bool, uint8 and uint16, else 1 or 255 by the values."""
    by_type = {"b1": 1.0, "u1": 255.0, "u2": 65535.0}.get(pixels.dtype.str[1:])
    if by_type:
        return by_type
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite(low + high):
        raise VideoError(f"{name}: the pixels contain NaN or infinity")
    # Resampling in floating point overshoots a little.
    white = 1.0 if pixels.dtype.kind == "f" and high <= 1.5 else 255.0
    if low < -0.25 * white or high > 1.5 * white:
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
