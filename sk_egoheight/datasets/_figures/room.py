"""A cluttered room, its light and its fixed camera. Metres, with y up."""

from dataclasses import dataclass

import cv2
import numpy as np

from sk_egoheight.datasets._figures.solids import BALL, TEXELS, Solids, cast, tube

_FIELD_OF_VIEW = 50.0  # degrees
_WALL_DISTANCE, _WALL_HEIGHT, _HALF_WIDTH = 5.0, 6.0, 9.0  # metres; the walls fill the picture
_TEXELS_PER_METRE = 48
_SHADOW_SHRINK = 4  # A shadow is soft, so it is cast at this much lower resolution.


def random_colour(rng: np.random.Generator, low: float = 30, high: float = 230) -> np.ndarray:
    """Draw an RGB colour, more often dull than vivid."""
    return np.clip(rng.uniform(low, high) * (1 + rng.normal(0, 0.25, 3)), 10, 250)


def mottle(rng: np.random.Generator, height: int, width: int, grain: int) -> np.ndarray:
    """Return smooth noise of about unit size and shape (height, width, 1)."""
    coarse = rng.normal(size=(height // grain + 2, width // grain + 2)).astype(np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]


@dataclass(frozen=True)
class Room:
    """What stays the same from frame to frame."""

    intrinsics: np.ndarray
    extrinsics: np.ndarray
    light: np.ndarray
    backdrop: np.ndarray
    noise: np.ndarray

    @property
    def projection(self) -> np.ndarray:
        """The 3 x 4 matrix from the world to pixels."""
        return self.intrinsics @ self.extrinsics

    def photograph(self, figure: Solids | None, rng: np.random.Generator) -> np.ndarray:
        """Return an RGB frame of `figure` with its shadow, lens blur and sensor noise."""
        frame = self.backdrop.copy()
        if figure:
            self._darken_floor(figure, frame)
            cast(figure, self.projection, self.light, frame)
        frame = cv2.GaussianBlur(frame, (3, 3), 0.6)
        start = rng.integers(len(self.noise) - frame.size)
        noise = self.noise[start : start + frame.size].reshape(frame.shape)
        return cv2.addWeighted(frame, 1, noise, 1, -128)

    def _darken_floor(self, figure: Solids, frame: np.ndarray) -> None:
        lamp, floor = np.append(8 * self.light, 1.0), np.array([0.0, 1, 0, 0])
        onto_floor = lamp[1] * np.eye(4) - np.outer(lamp, floor)
        shrink = np.diag([1 / _SHADOW_SHRINK, 1 / _SHADOW_SHRINK, 1])
        small = np.empty((*(side // _SHADOW_SHRINK for side in frame.shape[:2]), 3), np.uint8)
        covered = cast(figure, shrink @ self.projection @ onto_floor, self.light, small, False)
        shadow = cv2.GaussianBlur(covered * np.uint8(75), (3, 3), 0)
        left, top, width, height = cv2.boundingRect(shadow)
        if width:
            x, y, w, h = (_SHADOW_SHRINK * value for value in (left, top, width, height))
            shadow = cv2.resize(255 - shadow[top : top + height, left : left + width], (w, h))
            patch = frame[y : y + h, x : x + w]
            patch[:] = cv2.multiply(patch, cv2.merge([shadow] * 3), scale=1 / 255)


def make_room(size: tuple[int, int], noise: float, rng: np.random.Generator) -> Room:
    """Furnish a room whose camera, of `size` (height, width), looks at the origin."""
    height, width = size
    focal = min(width, height * 4 / 3) / 2 / np.tan(np.radians(_FIELD_OF_VIEW / 2))
    intrinsics = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    # The room is built square to the camera, and then turned so that a path along either axis
    # of a motion capture is seen obliquely.
    yaw = np.eye(4)
    yaw[:3, :3] = cv2.Rodrigues(np.array([0, -np.radians(rng.uniform(35, 65)), 0]))[0]
    eye = np.array([0, rng.uniform(1.3, 1.9), rng.uniform(6.0, 6.5)])
    pitch = np.arctan2(eye[1] - 0.8, eye[2])
    rotation = cv2.Rodrigues(np.array([np.pi + pitch, 0, 0]))[0]
    extrinsics = np.column_stack([rotation, -rotation @ eye])
    light = np.array([rng.uniform(-0.6, 0.6), 1, rng.uniform(0.4, 0.9)])
    light /= np.linalg.norm(light)

    projection = intrinsics @ extrinsics
    backdrop = np.zeros((height, width, 3), np.uint8)
    _draw_plane(_floor(rng), projection, (0, 0, 1), backdrop)
    _draw_plane(_wall(rng), projection, (0, 1, 0), backdrop)
    cast(_furniture(rng), projection, light, backdrop)
    grain = rng.normal(128, noise, 2 * backdrop.size).round().clip(0, 255).astype(np.uint8)
    return Room(intrinsics, extrinsics @ yaw, light @ yaw[:3, :3], backdrop, grain)


def _draw_plane(
    texture: np.ndarray, projection: np.ndarray, along: tuple[int, int, int], image: np.ndarray
) -> None:
    """Draw a plane that starts at the foot of the wall and runs `along` a direction."""
    plane = np.zeros((4, 3))
    plane[0, 0], plane[:3, 1] = 1 / _TEXELS_PER_METRE, np.divide(along, _TEXELS_PER_METRE)
    plane[:, 2] = -_HALF_WIDTH, 0, -_WALL_DISTANCE, 1
    texture = texture.clip(0, 255).astype(np.uint8)
    size = image.shape[1::-1]
    cv2.warpPerspective(texture, projection @ plane, size, image, borderMode=cv2.BORDER_TRANSPARENT)


def _surface(rng: np.random.Generator, metres: float, colour: np.ndarray) -> np.ndarray:
    shape = int(metres * _TEXELS_PER_METRE), int(2 * _HALF_WIDTH * _TEXELS_PER_METRE)
    return colour * (1 + 0.07 * mottle(rng, *shape, 60) + 0.04 * mottle(rng, *shape, 3))


def _floor(rng: np.random.Generator) -> np.ndarray:
    floor = _surface(rng, 2 * _WALL_DISTANCE, random_colour(rng, 90, 170))
    tile = rng.integers(20, 45)
    floor[::tile] *= 0.7
    floor[:, ::tile] *= 0.7
    _scatter_panels(floor, rng, 14, len(floor))
    return floor


def _wall(rng: np.random.Generator) -> np.ndarray:
    wall = _surface(rng, _WALL_HEIGHT, random_colour(rng, 140, 210))
    _scatter_panels(wall, rng, 130, int(3.5 * _TEXELS_PER_METRE))
    return wall


def _scatter_panels(surface: np.ndarray, rng: np.random.Generator, count: int, reach: int) -> None:
    """Add framed, patterned rectangles: pictures and shelves on a wall, mats on a floor."""
    for _ in range(count):
        top, left = rng.integers(reach - 4), rng.integers(surface.shape[1] - 4)
        panel = surface[top : top + rng.integers(8, 60), left : left + rng.integers(8, 60)]
        panel[:] = random_colour(rng)
        inner = panel[1:-1, 1:-1]
        pattern = mottle(rng, len(inner), inner.shape[1], int(rng.integers(3, 12)))
        inner[:] = np.where(pattern > 0.4, random_colour(rng), random_colour(rng))


def _furniture(rng: np.random.Generator, count: int = 26) -> Solids:
    placements = np.tile(np.eye(4), (count, 1, 1))
    profiles, textures = [], []
    for index, placement in enumerate(placements):
        is_ball = index % 3 == 0
        radius = rng.uniform(0.08, 0.35)
        rise = radius if is_ball else rng.uniform(0.3, 1.0)
        placement[:3, :3] = np.diag([radius, rise, radius])
        placement[:3, 3] = rng.uniform(-5, 5), rise, rng.uniform(0.3, 1.3) - _WALL_DISTANCE
        profiles.append(BALL if is_ball else tube(1, rng.uniform(0.3, 1)))
        textures.append(random_colour(rng) * (1 + 0.2 * mottle(rng, TEXELS, TEXELS, 4)))
    return Solids(placements, np.array(profiles), np.array(textures, np.float32))
