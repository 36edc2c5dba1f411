"""The cropper on real clips, with other things pasted in: python -m benchmarks.cropper."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import cv2
import numpy as np
import pandas as pd
from skimage import data as photos

from benchmarks._data import REAL_DATA
from benchmarks.pose2sim import overlaps
from sk_egoheight import Frame, KeypointTransformer, PersonCropper, Video, probe_video, read_frames
from sk_egoheight.features._keypoints.runtime import Network
from sk_egoheight.features._keypoints.weights import LANDMARKS, read_weights

TUNING_CLIPS = ("squat", "walk", "cam02", "cam03")
_SIDE, _AWAY = 320, 40  # pixels, and frames without the subject
RIGHT = 0.15  # A box is right if no side is further off than this share of its length.
SHADOWS, SHARP = [(-0.7, 0.15), (0.5, -0.2), (-0.2, 0.5)], 0.6  # lean and drop; pixels of blur
_GREY, BLUISH = (
    0.65,
    (0.65, 0.585, 0.39),
)  # of the light, lost in a shadow; the sky lights the second
FLICKERS, _FLICKER_MARGIN = (6, 12), 8  # grey levels either way; pixels round the subject's path
Sprite = Callable[[int], np.ndarray]  # An RGBA image for each frame.


def _segment(network: Network, image: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    """Return BlazePose's mask of the person with these keypoints."""
    hips = keypoints[11:13].mean(axis=0)
    up = keypoints[5:7].mean(axis=0) - hips
    side = 2.9 * np.linalg.norm(keypoints - hips, axis=1).max()
    down = -up / np.hypot(*up) * side / 256
    axes = np.array([[down[1], down[0]], [-down[0], down[1]]])
    to_image = np.column_stack([axes, hips - 128 * axes.sum(axis=1)])
    network.run(
        cv2.warpAffine(image, to_image, (256, 256), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR),
        black=0,
    )
    logits = network.output("Identity_2").reshape(256, 256)
    return cv2.warpAffine(np.uint8(255) * (logits > 0), to_image, image.shape[1::-1])


@cache
def clips() -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Return about 100 frames of each clip, with model-labelled boxes and masks of the subject."""
    found, network = {}, Network(read_weights(LANDMARKS), 1)
    for video in sorted([*REAL_DATA.glob("people/*.mp4"), *REAL_DATA.glob("pose2sim/*.mp4")]):
        info = probe_video(video)
        step = max(1, info.n_frames // 100)
        large = read_frames(video, color=True, max_side=3 * _SIDE, step=step)[0]
        points = KeypointTransformer().transform([video])[0][::step].reshape(len(large), -1, 3)
        points = points[..., :2] * large.shape[1] / info.height
        masks = [_segment(network, *pair) for pair in zip(large, points, strict=True)]
        frames, masks = (
            np.array(
                [
                    cv2.resize(x, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
                    for x in each
                ]
            )
            for each in (large, masks)
        )
        masks = np.uint8(255) * (masks > 127)
        boxes = np.array(list(map(cv2.boundingRect, masks)), float)
        boxes[:, 2:] += boxes[:, :2]
        found[video.stem] = frames, boxes, masks
    return found


@cache
def empty_room(name: str) -> np.ndarray:
    """Return each pixel's median while the subject is clear of it, and paint in the rest."""
    frames, _, masks = (each[::2] for each in clips()[name])
    seen = frames.astype(np.float32)
    seen[np.array([cv2.dilate(mask, np.ones((9, 9))) for mask in masks]) > 0] = np.nan
    covered = np.isnan(seen[..., 0]).all(axis=0)
    seen[:, covered] = 0
    colours = np.nanmedian(seen, axis=0).astype(np.uint8)
    return cv2.inpaint(colours, covered.view(np.uint8), 3, cv2.INPAINT_TELEA)


def _cut_out(picture: np.ndarray, mask: np.ndarray | None, height: float, width: float = 0):
    mask = np.full(picture.shape[:2], 255, np.uint8) if mask is None else mask
    left, top, w, h = cv2.boundingRect(mask)
    picture = cv2.resize(picture, mask.shape[::-1], interpolation=cv2.INTER_AREA)
    sprite = np.dstack([picture, mask])[top : top + h, left : left + w]
    size = max(1, round(width or w * height / h)), round(height)
    return cv2.resize(sprite, size, interpolation=cv2.INTER_AREA)


def things(name: str, tall: float) -> dict[str, tuple[Sprite, bool]]:
    """Return what may be pasted beside a subject of this height, and whether each travels."""
    other = "walk-swaying" if name == "walk" else "walk"
    film = read_frames(REAL_DATA / "walks" / "max-heromode.mp4", color=True, max_side=96, step=2)[0]
    # Another for each clip. In some, most of the picture hardly changes.
    films = sorted([*REAL_DATA.glob("handheld/no-truth/*"), REAL_DATA / "walks" / "karma.mp4"])
    show = read_frames(films[[*clips()].index(name)], color=True, size=(54, 96), step=2)[0]
    car = np.zeros((50, 130), np.uint8)
    cv2.fillPoly(
        car, [np.array([(0, 40), (2, 20), (30, 16), (45, 0), (95, 0), (129, 22), (129, 40)])], 255
    )
    for x in (25, 103):
        cv2.circle(car, (x, 40), 9, 255, cv2.FILLED)
    animal = np.uint8(255) * ~photos.horse()
    fur, wood = photos.chelsea(), photos.coffee()[:, 480:]

    def curtain(i: int) -> np.ndarray:
        rows, columns = np.mgrid[:100, :60]
        folds = 150 + 60 * np.sin(columns / 2 + i / 3 + rows / 40)
        hem = columns < 45 + 12 * np.sin(i / 4) * (rows / 100) ** 2
        cloth = (folds[..., None] * (0.6, 0.9, 0.7)).astype(np.uint8)
        return _cut_out(cloth, np.uint8(255) * hem, tall)

    def passer_by(i: int) -> np.ndarray:
        index = 10 + abs(i % 80 - 40)
        return _cut_out(clips()[other][0][index], clips()[other][2][index], 0.9 * tall)

    def screen(picture: np.ndarray) -> np.ndarray:
        return _cut_out(picture, None, 0.3 * tall)

    def red_panel(i: int) -> np.ndarray:
        colour = np.add((128, 100, 100), np.sin(1.3 * i) * np.array([120, 10, 0]))
        return screen(np.full_like(show[0], colour))

    return {
        "door": (
            lambda i: _cut_out(wood, None, 1.1 * tall, 1 + tall * abs(np.sin(i / 13)) / 2),
            False,
        ),
        "screen": (lambda i: screen(film[i % len(film)]), False),
        "another screen": (lambda i: screen(show[i % len(show)]), False),
        "curtain": (curtain, False),
        "animal": (lambda i: _cut_out(fur, animal, 0.4 * tall), True),
        "car": (lambda i: _cut_out(photos.rocket(), car, 0.4 * tall), True),
        "passer-by": (passer_by, True),
        "soft screen": (lambda i: screen(cv2.blur(show[i % len(show)], (9, 9))), False),
        "dim screen": (lambda i: screen(show[i % len(show)] // 3 + 60), False),
        "red panel": (red_panel, False),
    }


def _paste(frame: np.ndarray, sprite: np.ndarray, left: float, bottom: float) -> None:
    shift = np.array([[1, 0, left], [0, 1, bottom - len(sprite)]], float)
    placed = cv2.warpAffine(sprite, shift.round(), frame.shape[1::-1])
    alpha = placed[..., 3:] / 255
    frame[:] = frame * (1 - alpha) + placed[..., :3] * alpha


def shadowed(
    clip: tuple[np.ndarray, ...], lean: float, drop: float, blur: float, loss: Any = _GREY
) -> np.ndarray:
    """Cast the subject's outline on the floor, which loses this share of each colour."""
    frames, boxes, masks = clip
    frames = frames.copy()
    for index, (mask, floor) in enumerate(zip(masks, boxes[:, 3] - 3, strict=True)):
        cast = np.array([[1, -lean, lean * floor], [0, -drop, (1 + drop) * floor]])
        shade = cv2.GaussianBlur(cv2.warpAffine(mask, cast, mask.shape[::-1]), (0, 0), blur)
        frames[index] = frames[index] * (1 - (shade & ~mask)[..., None] / 255 * loss)
    return frames


def flickering(frames: np.ndarray, boxes: np.ndarray, masks: np.ndarray, levels: int) -> np.ndarray:
    """Let the light flicker on a rectangle behind all of `boxes`, but not on the `masks`."""
    left, top = (boxes.min(axis=0)[:2] - _FLICKER_MARGIN).clip(0).astype(int)
    right, bottom = (boxes.max(axis=0)[2:] + _FLICKER_MARGIN).astype(int)
    light = np.zeros(masks.shape, np.float32)
    light[:, top:bottom, left:right] = levels * np.sin(1.3 * np.arange(len(masks)))[:, None, None]
    return (frames + (light * (masks == 0))[..., None]).clip(0, 255).astype(np.uint8)


def trials(name: str) -> Iterator[tuple[str, np.ndarray, np.ndarray, int]]:
    """Yield each case's frames, its true boxes, and how many last frames lack the subject."""
    frames, boxes, masks = clips()[name]
    yield "as filmed", frames, boxes, 0
    # What the shadow test must leave alone: the lower half of the body, in plain dark grey.
    rows = np.arange(frames.shape[1])[:, None] > boxes[:, 1::2].mean(axis=1)[:, None, None]
    yield (
        "dark legs",
        np.where((rows & (masks > 0))[..., None], frames // 16 + 20, frames),
        boxes,
        0,
    )
    for lean, drop in SHADOWS:
        yield "soft shadow", shadowed(clips()[name], lean, drop, 3), boxes, 0
        yield "sharp shadow", shadowed(clips()[name], lean, drop, SHARP), boxes, 0
        yield "bluish shadow", shadowed(clips()[name], lean, drop, SHARP, BLUISH), boxes, 0
    empty = empty_room(name) + np.random.default_rng(0).normal(0, 1, frames[:_AWAY].shape)
    for levels in FLICKERS:
        yield f"flicker of {levels}", flickering(frames, boxes, masks, levels), boxes, 0
        alone = flickering(empty, boxes, np.zeros_like(masks[:_AWAY]), levels)
        yield f"alone: flicker of {levels}", alone, boxes[:0], _AWAY
    tall, floor = np.nanmedian(boxes[:, 3] - boxes[:, 1]), np.nanmedian(boxes[:, 3])
    width, rng = frames.shape[2], np.random.default_rng(0)
    for kind, (sprite, travels) in things(name, tall).items():
        noise = rng.normal(0, 1, (_AWAY, *frames.shape[1:]))
        away = (empty_room(name) + noise).clip(0, 255).astype(np.uint8)
        for i, frame in enumerate(away):
            _paste(frame, sprite(i), width * (1.2 * i / _AWAY - 0.3) if travels else 5, floor)
        yield f"away: {kind}", np.concatenate([frames, away]), boxes, _AWAY
        if kind != "passer-by":  # Who would be the subject.
            yield f"alone: {kind}", away, boxes[:0], _AWAY
        if travels:
            # A mirrored strip of the room on either side gives it space to come and go.
            pad = round(tall)
            room = np.pad(empty_room(name), [(0, 0), (pad, pad), (0, 0)], "symmetric")
            wide = (room + rng.normal(0, 1, (len(frames), *room.shape))).clip(0, 255)
            wide = wide.astype(np.uint8)
            wide[:, :, pad:-pad] = frames
            for i, frame in enumerate(wide[10:60]):
                _paste(frame, sprite(i), (width + 3 * pad) * i / 50 - pad, floor + 5)
            yield f"crossing: {kind}", wide, np.add(boxes, (pad, 0, pad, 0)), 0


def box_errors(found: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    return np.abs(found - boxes).max(axis=1) / (boxes[:, 2:] - boxes[:, :2]).max(axis=1)


@cache
def _filmed(name: str) -> Video:
    return Video(clips()[name][0], fps=30)


@cache
def _fitted(name: str) -> PersonCropper:
    video = _filmed(name)
    return PersonCropper(check_scene=True).fit([Frame(video, i) for i in range(len(video.source))])


def _located_by_other_half(name: str, video: Video) -> np.ndarray:
    """Return the boxes of each half of `video`, by a cropper fitted on the other half as filmed."""
    halves = np.array_split(np.arange(len(clips()[name][0])), 2)
    croppers = (PersonCropper().fit([Frame(_filmed(name), i) for i in half]) for half in halves)
    first, second = (cropper.locate([video])[0] for cropper in croppers)
    return np.concatenate([second[halves[0]], first[halves[1]]])


def judge(name: str, frames: np.ndarray, boxes: np.ndarray, n_away: int) -> dict[str, float]:
    """Count the frames with a right box, a wrong one and none."""
    videos = [Video(frames, fps=30)]
    [found] = PersonCropper().locate(videos)
    [checked] = _fitted(name).locate(videos) if n_away else [found]
    scored = found[: len(boxes)]
    misses = box_errors(scored, boxes)
    matched = _located_by_other_half(name, videos[0]) if len(boxes) else boxes
    false = [np.isfinite(each[len(each) - n_away :, 0]).sum() for each in (found, checked)]
    return {
        "right": (misses <= RIGHT).sum(),
        "wrong": (misses > RIGHT).sum(),
        "wrong once fitted": (box_errors(matched, boxes) > RIGHT).sum(),
        "none": np.isnan(misses).sum(),
        "away": n_away,
        "taken for the subject": false[0],
        "the same, once fitted": false[1],
        "overlap": np.median(overlaps(scored, boxes)) if len(boxes) else np.nan,
    }


def main() -> None:
    table = pd.DataFrame(
        {"clip": name, "held out": name not in TUNING_CLIPS, "case": case} | judge(name, *trial)
        for name in clips()
        for case, *trial in trials(name)
    )
    print(table[table.case == "as filmed"].set_index("clip").round(2).to_string())
    for name, (_, boxes, _) in clips().items():
        right = (box_errors(np.median(boxes, axis=0), boxes) <= RIGHT).sum()
        print(f"{name}: the median true box is right in {right} of {len(boxes)} frames")
    counts = table.drop(columns=["clip", "overlap"])
    print(counts.groupby(["held out", "case"], sort=False).sum().sort_index().to_string())


if __name__ == "__main__":
    main()
