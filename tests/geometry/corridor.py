"""A second renderer, which shares nothing with the simulator: a ray-cast corridor with doors."""

from functools import cache

import cv2
import numpy as np

HEIGHT, SPEED, CADENCE, FOV, PITCH = 1.4, 1.25, 1.8, 70.0, 8.0
CEILING, WIDTH, DOOR, BOB = 2.7, 2.2, 2.08, 0.03
RATE = 10
_TEXELS = 50  # a metre


def _texture(rng, level):
    noise = rng.normal(size=(1024, 256)).astype(np.float32)
    layers = [cv2.GaussianBlur(noise, (0, 0), blur) for blur in (2.5, 8)]
    return level + sum(5 * layer / layer.std() for layer in layers)


@cache
def _surfaces():
    rng = np.random.default_rng(0)
    floor, ceiling, left, right = (_texture(rng, level) for level in (90, 170, 140, 130))
    for wall, first in ((left, 3.0), (right, 4.2)):
        for start in np.arange(first, 19, 2.7):
            wall[int(start * _TEXELS) : int((start + 0.9) * _TEXELS), : int(DOOR * _TEXELS)] -= 60
    return floor, ceiling, left, right


@cache
def film(
    seconds=6.0, height=HEIGHT, speed=SPEED, cadence=CADENCE, bob=BOB, fisheye=0.0, fov=FOV,
    pitch=PITCH, stop=(0, 0), gloss=0.0,
):  # fmt: skip
    """Grey frames of 136 x 240 at `RATE`. The wearer stands between the times in `stop`."""
    rows, columns = np.indices((136, 240), np.float32) - np.float32([67.5, 119.5])[:, None, None]
    radius = np.hypot(rows, columns) / 120
    edge = np.radians(fov / 2)
    angle = (1 - fisheye) * np.arctan(radius * np.tan(edge)) + fisheye * radius * edge
    rays = np.stack([columns, rows, 120 * radius / np.tan(angle)], axis=-1).astype(np.float32)
    frames = []
    for time in np.arange(0, seconds, 1 / RATE):
        walked = time - np.clip(time - stop[0], 0, stop[1] - stop[0])
        phase = 2 * np.pi * cadence * walked
        rotation = (
            np.radians([-pitch, 0, 0]) + bob * np.sin([phase + 1, phase / 2, phase / 2 + 1]) / 2
        )
        x, y, z = np.moveaxis(rays @ cv2.Rodrigues(rotation)[0].T.astype(np.float32), -1, 0)
        aside, up = 1.0 + bob * np.sin(phase / 2) / 2, height + bob * np.sin(phase) / 2
        with np.errstate(divide="ignore"):
            reaches = np.stack([up / y, (up - CEILING) / y, -aside / x, (WIDTH - aside) / x])
        reaches[reaches <= 0] = np.inf
        hit, reach = reaches.argmin(0), reaches.min(0)
        across = np.where(hit < 2, aside + reach * x, up - reach * y) * _TEXELS - 0.5
        along = np.minimum(speed * walked + reach * z, 20) * _TEXELS
        maps = across.astype(np.float32), along.astype(np.float32)
        views = [
            cv2.remap(s, *maps, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for s in _surfaces()
        ]
        if gloss:  # The floor fades, and mirrors a ceiling of more contrast than its own.
            deep = np.where(hit == 0, reach * (up + CEILING) / up, 0)
            spots = (aside + deep * x + 2) * _TEXELS / 2, (speed * walked + deep * z) * _TEXELS / 2
            lamps = cv2.remap(_surfaces()[1], *np.float32(spots), cv2.INTER_LINEAR) - 170
            views[0] = np.where(abs(columns) < 25, 90 + gloss * lamps, 90 + (views[0] - 90) / 5)
        frames.append(cv2.GaussianBlur(np.choose(hit, views), (0, 0), 0.6))
    return np.stack(frames).round().clip(0, 255).astype(np.uint8)
