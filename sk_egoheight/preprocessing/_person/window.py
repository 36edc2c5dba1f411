"""Cutting the person's window out of frames."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from sk_egoheight._core.rows import iter_images, load_images
from sk_egoheight.io._video.errors import UnsupportedFootageError
from sk_egoheight.io._video.frames import fitted_size, stream_frames
from sk_egoheight.io._video.images import resize, set_channels, to_uint8
from sk_egoheight.io._video.probe import probe_video
from sk_egoheight.io._video.source import Frame, Video
from sk_egoheight.preprocessing._person.background import are_lit, estimate_background, has_shifted
from sk_egoheight.preprocessing._person.detector import detect_subject
from sk_egoheight.preprocessing._person.scene import scene_around, scene_of
from sk_egoheight.preprocessing._person.silhouette import (
    LEAST_PIXELS,
    Background,
    Box,
    Silhouette,
    find_silhouettes,
)
from sk_egoheight.preprocessing._person.subject import Detection, find_subject
from sk_egoheight.preprocessing._person.templates import THUMBNAIL, thumbnail_of, upper_part

_N_SAMPLES = 32  # frames from which a background is learned
_READ_SIDE = 960  # pixels; a person a fifth of this tall still fills the default window
_SEARCH_SIDE = 320  # pixels; enough for a silhouette, and nine times fewer to compare
_MARGIN = 0.06  # of the box's height, above and below, for what the silhouette misses
# Beyond this many pixels to one of the window, blur against aliasing, by this deviation for each.
_ALIASING_STEP, _BLUR_PER_STEP = 1.2, 0.4
# An isolated person is this many grey levels above black, so that dark clothes keep an edge.
_LIFT = 96
SMALLEST = 0.5  # of the training subjects' least size; a smaller thing is no person
_NOWHERE = (np.nan,) * 4
NOBODY = "the subject is not in view, or cannot be told from another moving thing"
TOO_SMALL = (
    "the subject is not in view, or is too small: what moves is under half the size of the "
    "training subjects"
)
_MOVING = (
    "the background does not hold still, so the person cannot be told from it. For a moving "
    "camera, fit and predict with boxes or with a detector"
)
_SHIFTED = "the camera has moved since the background was learned, so it cannot be subtracted"
_NO_BACKGROUND = (
    "a single image has no video from which to learn the background. Pass Frame(video, index), "
    "fit on images from the same fixed camera, or fit with boxes or a detector"
)


class Crop(NamedTuple):
    """What is found in one image. That of a whole video has a window and a box for each frame."""

    window: np.ndarray
    box: Any
    scene: np.ndarray | None = None  # None where the background cannot be subtracted.
    refusal: str | None = None
    length: float = np.nan  # Of a video's subject at their longest, in heights of the frame.
    silhouette: Any = None  # A thumbnail, where subtraction alone gave the box.

    @classmethod
    def blank(cls, size: tuple[int, int], refusal: str, scene: np.ndarray | None = None) -> "Crop":
        return cls(np.zeros(size, np.uint8), _NOWHERE, scene, refusal)


def _cut_window(
    image: np.ndarray,
    box: Sequence[float],
    size: tuple[int, int],
    centre: float | None = None,
    mask: np.ndarray | None = None,
) -> np.ndarray:
    """Scale `box` of an RGB image, by one factor for both sides, to fill a grey window of `size`.

    The window's middle column is `centre`, or the box's. `mask` spans the image at any resolution,
    and what it leaves out becomes black.
    """
    corner, step = _placement(box, centre, size)
    sides = np.array(size[::-1]) * step
    whole = np.array(image.shape[1::-1])
    low = np.floor(corner).clip(0, whole - 1).astype(int)
    high = np.ceil(corner + sides).clip(low + 1, whole).astype(int)
    grey = cv2.cvtColor(image[low[1] : high[1], low[0] : high[0]], cv2.COLOR_RGB2GRAY)
    if step > _ALIASING_STEP:
        grey = cv2.GaussianBlur(grey, (0, 0), _BLUR_PER_STEP * np.sqrt(step**2 - 1))
    window = _sample(grey, corner - low, np.full(2, step), size, cv2.BORDER_REPLICATE)
    if mask is None:
        return window
    shrink = mask.shape[::-1] / whole
    cover = _sample(mask, corner * shrink, step * shrink, size, cv2.BORDER_CONSTANT)
    lifted = cv2.convertScaleAbs(window, alpha=1 - _LIFT / 255, beta=_LIFT)
    return cv2.multiply(lifted, cover, scale=1 / 255)


def _placement(
    box: Sequence[float], centre: float | None, size: tuple[int, int]
) -> tuple[np.ndarray, float]:
    """Return a window's top left corner in the image, and the image's pixels to one of its own."""
    left, top, right, bottom = box
    middle = np.array([(left + right) / 2 if centre is None else centre, (top + bottom) / 2])
    step = max((bottom - top) * (1 + 2 * _MARGIN) / size[0], (right - left) / size[1])
    return middle - np.array(size[::-1]) * step / 2, step


def keep_top(crop: Crop, share: float, isolate: bool) -> Crop:
    """Fill the window with the top `share` of the silhouette, without reading the frame again."""
    size = crop.window.shape
    corner, step = _placement(*upper_part(crop.silhouette, crop.box, 1), size)
    box, centre = upper_part(crop.silhouette, crop.box, share)
    new_corner, new_step = _placement(box, centre, size)
    steps = np.full(2, new_step / step)
    window = _sample(crop.window, (new_corner - corner) / step, steps, size, cv2.BORDER_REPLICATE)
    if isolate:
        window[round((box[3] - new_corner[1]) / new_step) :] = 0
    return crop._replace(window=window, box=box)


def _sample(
    image: np.ndarray, corner: np.ndarray, step: np.ndarray, size: tuple[int, int], border: int
) -> np.ndarray:
    to_image = np.column_stack([np.diag(step), corner + step / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_image, size[::-1], flags=flags, borderMode=border)


def spread_evenly(count: int, most: int = _N_SAMPLES) -> np.ndarray:
    """Choose up to `most` of `count` frames; by default, as many as a background takes."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _shrink(image: np.ndarray) -> np.ndarray:
    """Bring an RGB image to the size at which backgrounds are compared."""
    return resize(image, _shrunk_size(image))


def _shrunk_size(image: np.ndarray) -> tuple[int, int]:
    return fitted_size(image.shape[0], image.shape[1], _SEARCH_SIDE)


def _read_samples(video: Video, indices: np.ndarray) -> np.ndarray:
    frames = stream_frames(video, indices=indices, color=True, max_side=_READ_SIDE)
    return np.stack([_shrink(frame) for frame, _ in frames])


def _video_background(video: Video) -> Background | None:
    """Return the background of a video, or None if the camera moves."""
    indices = spread_evenly(probe_video(video).n_frames)
    samples = _read_samples(video, indices)
    first, last = indices[are_lit(samples)][[0, -1]]
    if last - first < indices[-1]:  # A black lead-in or end has used up some of the samples.
        samples = _read_samples(video, first + spread_evenly(last - first + 1))
    return estimate_background(samples)


def crop_video(video: Video, size: tuple[int, int], isolate: bool) -> Crop:
    """Follow the subject through a video."""
    info = probe_video(video)
    background = _video_background(video)
    if background is None:
        return Crop.blank(size, _MOVING)
    windows = np.zeros((info.n_frames, *size), np.uint8)
    boxes = np.full((info.n_frames, 4), np.nan)
    silhouettes = np.zeros((info.n_frames, *THUMBNAIL), np.uint8)
    # Only the largest silhouette of a frame goes into the arrays, so a lone person needs no more.
    detections, others = [], {}
    for index, (frame, _) in enumerate(stream_frames(video, color=True, max_side=_READ_SIDE)):
        small = _shrink(frame)
        for rank, found in enumerate(find_silhouettes(small, background)):
            detections.append(Detection.of(found, small, index))
            cut = _cut_silhouette(frame, found, size, isolate), thumbnail_of(found)
            if rank:
                others[detections[-1]] = cut
            else:
                windows[index], silhouettes[index] = cut
    for each in find_subject(detections):
        boxes[each.index] = each.box
        if each in others:
            windows[each.index], silhouettes[each.index] = others[each]
    windows[np.isnan(boxes[:, 0])] = 0
    boxes *= _ratios((info.height, info.width), background["edges"].shape)
    length = np.fmax.reduce(boxes[:, 2:] - boxes[:, :2], axis=None) / info.height
    return Crop(windows, boxes, scene_of(background), length=length, silhouette=silhouettes)


def crop_of_frame(video: Crop, index: int) -> Crop:
    if video.refusal:
        return video
    box = video.box[index]
    crop = video._replace(window=video.window[index], box=box, silhouette=None)
    if np.isnan(box[0]):
        return crop._replace(refusal=NOBODY)
    return crop._replace(silhouette=video.silhouette[index])


def _ratios(shape: Sequence[int], other: Sequence[int]) -> np.ndarray:
    """Return what takes a box in an image of the `other` shape to one of `shape`."""
    return np.array([shape[1] / other[1], shape[0] / other[0]] * 2)


def _cut_silhouette(
    image: np.ndarray, found: Silhouette, size: tuple[int, int], isolate: bool
) -> np.ndarray:
    ratios = _ratios(image.shape, found.mask.shape)
    mask = found.mask if isolate else None
    return _cut_window(image, found.box * ratios, size, found.centre * ratios[0], mask)


def shared_background(stills: list[Any]) -> Background | None:
    """Return the scene behind single images, or None if they are not from one fixed camera."""
    chosen = load_images([stills[i] for i in spread_evenly(len(stills))], color=True)
    if len({image.shape[:2] for image in chosen}) > 1:
        return None
    return estimate_background(np.stack([_shrink(_as_rgb(image)) for image in chosen]))


def are_stills(rows: list[Any]) -> np.ndarray:
    """Tell the single images from the frames of videos, probing each video once."""
    videos = {id(row.video): row.video for row in rows if isinstance(row, Frame)}
    moving = {key for key, video in videos.items() if probe_video(video).n_frames != 1}
    return np.array([id(getattr(row, "video", None)) not in moving for row in rows], bool)


def _as_rgb(image: np.ndarray) -> np.ndarray:
    """Turn a grey or colour image of any type into uint8 RGB."""
    return set_channels(np.ascontiguousarray(to_uint8(image)), color=True)


def crop_images(
    rows: list[Any],
    size: tuple[int, int],
    isolate: bool,
    detector: str | None,
    background: Background | None,
) -> list[Crop]:
    """Crop each still, or each frame from one video, on its own."""
    if isolate and not are_stills(rows[:1])[0]:
        background = _video_background(rows[0].video)
        if background is None:
            return [Crop.blank(size, _MOVING)] * len(rows)
    crops = {}
    for position, pixels in iter_images(rows, color=True):
        row, image = rows[position], _as_rgb(pixels)
        name, box = name_of(row), getattr(row, "box", None)
        if box and (min(box[2:]) <= 0 or box[0] >= image.shape[1] or box[1] >= image.shape[0]):
            raise ValueError(f"{name}: the box {box} lies outside the image")
        if detector and not box:
            box = detect_subject(image, detector)
        if detector or (box and not isolate):
            found = Crop(_cut_window(image, box, size), box) if box else None
        elif min(image.shape[:2]) < LEAST_PIXELS:
            found = None
        elif background is None:
            raise UnsupportedFootageError(f"{name}: {_NO_BACKGROUND}")
        elif background["edges"].shape != _shrunk_size(image):
            crops[position] = Crop.blank(size, _NO_BACKGROUND)
            continue
        else:
            found = _subtract(image, background, box, size, isolate)
            if found and not box and _is_too_small(found.box, image, background):
                crops[position] = Crop.blank(size, TOO_SMALL, scene_around(image, None))
                continue
            if found and has_shifted(_shrink(image), background):
                crops[position] = Crop.blank(size, _SHIFTED, scene_around(image, None))
                continue
        scene = scene_around(image, found.box if found else None)
        crops[position] = found._replace(scene=scene) if found else Crop.blank(size, NOBODY, scene)
    return [crops[position] for position in range(len(rows))]


def _subtract(
    image: np.ndarray, background: Background, box: Box | None, size: tuple[int, int], isolate: bool
) -> Crop | None:
    small = _shrink(image)
    ratios = _ratios(image.shape, small.shape)
    found = next(find_silhouettes(small, background, within=box and tuple(box / ratios)), None)
    if not found:
        return None
    window = _cut_silhouette(image, found, size, isolate)
    return Crop(window, tuple(found.box * ratios), silhouette=None if box else thumbnail_of(found))


def _is_too_small(box: Box, image: np.ndarray, background: Background) -> bool:
    height = (box[3] - box[1]) * len(background["edges"]) / len(image)
    return bool(height < SMALLEST * background.get("least_height", 0))


def name_of(row: Any) -> str:
    return getattr(row, "name", "an image in memory")
