"""A flat figure on a patterned stage, drawn without the package's renderer."""

import cv2
import numpy as np

from sk_egoheight import Frame, Video

HEIGHT, WIDTH = 120, 160
SHIRT = (200, 60, 40)


def backdrop(seed=0):
    rng = np.random.default_rng(seed)
    tiles = rng.integers(90, 180, (12, 16, 1)) + rng.integers(-10, 10, (12, 16, 3))
    return cv2.resize(tiles.astype(np.uint8), (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST)


def draw_figure(image, x, arm=30.0, tall=70, colour=SHIRT, feet=100):
    """Draw a figure with one arm raised by `arm` degrees, and return its box."""
    mask = np.zeros(image.shape[:2], np.uint8)
    hip, neck = np.array([x, feet - 0.45 * tall]), np.array([x, feet - 0.8 * tall])
    hand = neck + 0.35 * tall * np.array([np.sin(np.radians(arm)), np.cos(np.radians(arm))])
    limbs = [(hip, (x - tall / 8, feet), 5), (hip, (x + tall / 8, feet), 5), (neck, hand, 4)]
    for start, end, width in [*limbs, (hip, neck, 12), (neck, (x, feet - 0.95 * tall), 7)]:
        ends = [tuple(round(value) for value in point) for point in (start, end)]
        cv2.line(mask, *ends, 1, max(2, width * tall // 70))
    image[mask > 0] = colour
    left, top, width, height = cv2.boundingRect(mask)
    return left, top, left + width, top + height


def rows_of(video, boxes=None):
    video = Video(video)
    count = len(video.source)
    return [Frame(video, i, None if boxes is None else boxes[i]) for i in range(count)]


def film(places, arms=None, *, shadow=1.0, seed=0, **figure):
    """Return noisy RGB frames and true boxes. A place of None leaves the stage empty."""
    rng = np.random.default_rng(seed)
    frames = np.repeat(backdrop()[None], len(places), axis=0)
    boxes = np.full((len(places), 4), np.nan)
    for index, x in enumerate(places):
        if x is not None:
            patch = frames[index, 96:104, round(x) : round(x) + 45]
            patch[:] = patch * shadow
            arm = 30 if arms is None else arms[index]
            boxes[index] = draw_figure(frames[index], x, arm, **figure)
    return (frames + rng.integers(0, 4, frames.shape)).astype(np.uint8), boxes
