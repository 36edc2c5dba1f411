"""Turning scenery, people and a camera's course into clean images."""

from collections.abc import Iterator

import numpy as np

from sk_egoheight.datasets._walks import raster
from sk_egoheight.datasets._walks.lens import Lens
from sk_egoheight.datasets._walks.motion import Course
from sk_egoheight.datasets._walks.passers import Crowd
from sk_egoheight.datasets._walks.raster import TILE, TILE_HEIGHT, TILE_WIDTH
from sk_egoheight.datasets._walks.surfaces import Material, Scenery

_BATCH = 30  # Frames whose geometry is worked out together.
_EDGE_ON = 1e-7  # A smaller determinant is that of a rectangle seen edge on.
_SIGHT = 100.0  # Metres. What is further off is not drawn.


class Stage:
    """Scenery and a crowd, seen through a lens. Rectangles are numbered in that order."""

    def __init__(self, scenery: Scenery, crowd: Crowd | None, course: Course, lens: Lens) -> None:
        self.scenery, self.crowd, self.course, self.lens = scenery, crowd, course, lens
        self.materials = scenery.materials + (crowd.materials if crowd else [])
        layouts = scenery.atlas.layouts
        self._layouts = np.array([layouts[x.texture] for x in self.materials], np.int32)
        self._table = _tabulate(self.materials, self._frames(np.zeros(1))[0], self._layouts)
        self._one_sided = np.array([material.one_sided for material in self.materials])
        self._rays, self._bounds = _tile(lens)

    def seen_from_camera(self, times: np.ndarray) -> np.ndarray:
        """Return every rectangle's edges and corner in the camera's axes at each time."""
        rotations, positions = self.course.poses(times)
        frames = self._frames(times)
        frames[:, :, 2] -= positions[:, None]
        return (frames.reshape(len(times), -1, 3) @ rotations).reshape(frames.shape)

    def images(self, times: np.ndarray, shutter: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each time's float32 brightness, and which rectangle each pixel shows (or -1)."""
        for first in range(0, len(times), _BATCH):
            batch = times[first : first + _BATCH]
            seen = self.seen_from_camera(np.r_[batch, batch + shutter])
            maps, volumes = _invert(seen)
            motions = maps[len(batch) :] - maps[: len(batch)]
            keys = self._painting_keys(seen[: len(batch)], volumes[: len(batch)])
            for key, mapping, motion in zip(keys, maps, motions, strict=False):
                order = np.argsort(key, kind="stable")[: np.isfinite(key).sum()]
                luma = np.full((len(self._rays), TILE), raster.BACKGROUND, np.float32)
                owner = np.full(luma.shape, -1, np.int32)
                scene = mapping, motion, self._table, self._layouts, self.scenery.atlas.words
                raster.paint(order.astype(np.int32), *scene, self._rays, self._bounds, luma, owner)
                yield self._untile(luma), self._untile(owner)

    def _frames(self, times: np.ndarray) -> np.ndarray:
        still = np.repeat(self.scenery.frames[None], len(times), axis=0)
        return np.concatenate([still, self.crowd.frames(times)], axis=1) if self.crowd else still

    def _painting_keys(self, seen: np.ndarray, volumes: np.ndarray) -> np.ndarray:
        """Rank the rectangles, with infinity for those that cannot be seen."""
        u, v, corner = np.moveaxis(seen, 2, 0)
        distances = np.linalg.norm(corner + (u + v) / 2, axis=-1)
        furthest = corner[..., 2] + np.maximum(u[..., 2], 0) + np.maximum(v[..., 2], 0)
        shown = (furthest > 0) & (np.abs(volumes) > _EDGE_ON) & ~(self._one_sided & (volumes > 0))
        shown &= distances - np.linalg.norm(u[0] + v[0], axis=-1) < _SIGHT
        distances[:, : len(self.scenery.shell.frames)] = 1e9  # The shell comes first, in its order.
        return np.where(shown, -distances, np.inf)

    def _untile(self, tiles: np.ndarray) -> np.ndarray:
        columns = -(-self.lens.width // TILE_WIDTH)
        runs = tiles.view(f"V{TILE_WIDTH * tiles.itemsize}").reshape(-1, columns, TILE_HEIGHT)
        image = runs.swapaxes(1, 2).copy().view(tiles.dtype).reshape(-1, columns * TILE_WIDTH)
        return image[: self.lens.height, : self.lens.width]


def _invert(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the homographies from rays onto rectangles, and determinants that may be zero."""
    u, v, corner = np.moveaxis(frames, 2, 0)
    adjugates = np.concatenate([np.cross(v, corner), np.cross(corner, u), np.cross(u, v)], axis=-1)
    volumes = np.einsum("...i,...i", adjugates[..., :3], u)
    maps = adjugates / np.where(np.abs(volumes) > _EDGE_ON, volumes, _EDGE_ON)[..., None]
    return maps.astype(np.float32), volumes


def _tabulate(materials: list[Material], frames: np.ndarray, layouts: np.ndarray) -> np.ndarray:
    """Return the rasteriser's table of materials."""
    sides, texels = np.linalg.norm(frames[:, :2], axis=-1), 2.0 ** layouts[:, 1:]
    periods = np.array([x.period or side for x, side in zip(materials, sides, strict=True)])
    starts = np.array([x.start for x in materials]) % 1
    rest = [(x.shade / 128, x.opacity, x.blur**2, x.cutout, x.solid) for x in materials]
    return np.hstack([starts * texels, sides / periods * texels, rest], dtype=np.float32)


def _tile(lens: Lens) -> tuple[np.ndarray, np.ndarray]:
    """Return the rays of each tile of pixels, and their bounds."""
    n_rows, n_columns = -(-lens.height // TILE_HEIGHT), -(-lens.width // TILE_WIDTH)
    rows, columns = np.indices((n_rows * TILE_HEIGHT, n_columns * TILE_WIDTH))
    x, y = lens.rays(np.minimum(columns, lens.width), np.minimum(rows, lens.height))
    (x_down, x_across), (y_down, y_across) = np.gradient(x), np.gradient(y)
    pixel = np.maximum(np.sqrt(np.abs(x_across * y_down - x_down * y_across)), 1 / lens.focal)
    grid = np.array([x, y, pixel], np.float32).reshape(3, n_rows, TILE_HEIGHT, -1, TILE_WIDTH)
    rays = np.ascontiguousarray(grid.transpose(1, 3, 0, 2, 4).reshape(-1, 3, TILE))
    low, high = rays.min(axis=2).T, rays.max(axis=2).T
    bounds = np.vstack([(high + low)[:2] / 2, (high - low)[:2] / 2, high[2:]])
    return rays, np.ascontiguousarray(bounds)
