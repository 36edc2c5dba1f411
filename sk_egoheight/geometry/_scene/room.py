"""What shows of the ceiling, the width and the doors, in camera heights."""

import math

import numpy as np

from sk_egoheight.geometry._camera import DOWN, Floats, Images, Trajectory
from sk_egoheight.geometry._measurement import Measure
from sk_egoheight.geometry._scene.doors import WALL_LEVELS, find_doors, find_wall_top, pool_doors
from sk_egoheight.geometry._scene.mosaic import rectify
from sk_egoheight.geometry._scene.path_edges import PATH_OFFSETS, find_path_width
from sk_egoheight.geometry._scene.planes import (
    LOOK_AHEAD,
    Leg,
    Wall,
    find_ceiling,
    find_wall,
    straight_legs,
)

_MIN_CONFIDENCE = 0.25  # of all the doors together, and twice that where no ceiling shows
_CLEAR_WALL = 0.013  # relative error of a wall that is no hedge or row of cars
_NEAR_WALL = 1.5  # camera heights, within which two walls with no ceiling bound the path
_RELIEF_ERROR = 0.012  # relative; frames and skirting boards stand out from their wall
_OUTDOOR_DOOR_ERROR, _PATH_EDGE_ERROR = 0.015, 0.03  # relative
_SAME_TOP = 0.05  # relative difference within which two walls end at one ceiling
_PATH_STATIONS = 31


def measure_room(
    images: Images, half_images: Images, trajectory: Trajectory
) -> tuple[dict[str, Measure], Floats]:
    """Return the measures that show, and the (n, 4, 3) corners of the doors that gave theirs.

    It takes a levelled trajectory and its frames in two sizes.
    """
    legs = list(straight_legs(trajectory, 0, len(images) - 1))
    walls = [_walls(images, half_images, leg) for leg in legs]
    ceiling = find_ceiling(half_images, trajectory) or _ceiling_from_walls(walls)
    measures = {"ceiling_over_height": ceiling} if ceiling else {}
    widths, doors, outlines = [], [], []
    for leg, sides in zip(legs, walls, strict=True):
        # Outdoors, what looks like a door is as often a window or a gate.
        enclosed = ceiling or sum(wall.error < _CLEAR_WALL for wall, _ in sides) == 2
        for wall, mosaic in sides if enclosed else ():
            for score, top, *jambs in find_doors(mosaic, ceiling.value if ceiling else math.inf):
                doors.append((top, score, math.hypot(_RELIEF_ERROR, wall.error * (1 - 1 / top))))
                outlines.append(wall.feet[np.repeat(jambs, 2)] - np.outer([0, top, top, 0], DOWN))
        frames = images[leg.frames]
        if width := _width(frames, leg, [wall for wall, _ in sides], indoors=ceiling is not None):
            widths.append((len(frames), width))
    if widths:
        measures["width_over_height"] = max(widths)[1]
    if doors:
        top, error, confidence, used = pool_doors(*np.array(doors).T)
        if confidence > (_MIN_CONFIDENCE if ceiling else 2 * _MIN_CONFIDENCE):
            error = error if ceiling else math.hypot(error, _OUTDOOR_DOOR_ERROR)
            measures["door_over_height"] = Measure(top, error)
            return measures, np.array(outlines)[used]
    return measures, np.empty((0, 4, 3))


def _walls(images: Images, half_images: Images, leg: Leg) -> list[tuple[Wall, Floats]]:
    """Return the walls that show beside a leg, each with its mosaic."""
    walls = [find_wall(half_images[leg.frames], leg, side * leg.right) for side in (-1, 1)]
    rows = -np.outer(WALL_LEVELS, DOWN)
    return [(w, rectify(images[leg.frames], leg.trajectory, w.feet, rows)) for w in walls if w]


def _ceiling_from_walls(walls: list[list[tuple[Wall, Floats]]]) -> Measure | None:
    """Return the level at which two facing walls both end."""
    for sides in walls:
        tops = [find_wall_top(mosaic) for _, mosaic in sides]
        if len(tops) == 2 and max(tops) < (1 + _SAME_TOP) * min(tops) < math.inf:
            return Measure(sum(tops) / 2, _SAME_TOP / 2)
    return None


def _width(images: Images, leg: Leg, walls: list[Wall], indoors: bool) -> Measure | None:
    if not indoors:
        start, end = leg.trajectory.centres[[0, -1]] * (1 - DOWN) + DOWN
        along = np.linspace(0, np.linalg.norm(end - start) - 0.5, _PATH_STATIONS) + LOOK_AHEAD
        stations, offsets = start + np.outer(along, leg.ahead), np.outer(PATH_OFFSETS, leg.right)
        if width := find_path_width(rectify(images, leg.trajectory, stations, offsets)):
            return Measure(width, _PATH_EDGE_ERROR)
    if len(walls) == 2 and (indoors or max(wall.distance for wall in walls) < _NEAR_WALL):
        width = walls[0].distance + walls[1].distance
        error = math.hypot(*(wall.error * wall.distance for wall in walls)) / width
        return Measure(width, math.hypot(error, _RELIEF_ERROR))
    return None
