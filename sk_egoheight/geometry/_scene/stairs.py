"""Telling a flight of stairs, whose edges lie in one sloping plane, from a level floor."""

import math

import cv2
import numpy as np

from sk_egoheight.geometry._camera import Floats, Images, Trajectory
from sk_egoheight.geometry._scene.gait import Gait
from sk_egoheight.geometry._scene.surface import Surface
from sk_egoheight.geometry._vanishing.point import rough_pitch

_STAIR_BOUNCE = 0.08  # bob over step. On the level, only a brisk walk bounces as much.
_BRISK_STEP, _BRISK_CADENCE = 0.42, 1.6  # camera heights and Hz
_STAIR_SLOPE = (20.0, 45.0)  # degrees; ramps are flatter
_SAMPLED_FRAMES, _MIN_SLOPING_FRAMES = 4, 2  # One frame may have a wrong vanishing point.


def bends_like_stairs(surface: Surface) -> bool:
    """Tell whether one part of the ground is as steep against another as a flight is."""
    return np.ptp(np.degrees(np.arctan(surface.slopes)), axis=0).max() > _STAIR_SLOPE[0]


def bounces_like_stairs(gait: Gait) -> bool:
    is_brisk = gait.step > _BRISK_STEP and gait.cadence > _BRISK_CADENCE
    return gait.activity == "walking" and gait.bob > _STAIR_BOUNCE * gait.step and not is_brisk


def climbs_past_lines(images: Images, trajectory: Trajectory, image_down: Floats) -> bool:
    """Tell whether the scene's straight lines tilt against what the trajectory takes as level."""
    quarter_turns = -round(math.atan2(image_down[0], image_down[1]) / (math.pi / 2))
    slopes = []
    for frame in np.linspace(0, len(images) - 1, _SAMPLED_FRAMES).astype(int):
        square = cv2.resize(images[frame], None, fx=1, fy=1 / trajectory.camera.aspect)
        upright = np.ascontiguousarray(np.rot90(square, quarter_turns))
        pitch = rough_pitch(upright, trajectory.camera.fov)
        slopes.append(abs(pitch - math.degrees(math.asin(trajectory.rotations[frame, 1, 2]))))
    sloping = sum(_STAIR_SLOPE[0] < slope < _STAIR_SLOPE[1] for slope in slopes)
    return sloping >= max(_MIN_SLOPING_FRAMES, np.isfinite(slopes).sum() / 2 + 0.5)
