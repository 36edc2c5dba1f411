"""The pose of one frame, from landmarks whose depths are only partly known."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sk_egoheight._utils.jit import kernel
from sk_egoheight.geometry._camera import Floats, Integers, Intrinsics
from sk_egoheight.geometry._odometry.map import Map
from sk_egoheight.geometry._odometry.reprojection import (
    CENTRE,
    COLUMNS,
    INVERSE_DEPTH,
    LENS,
    MAX_LENS_STEP,
    RESIDUAL,
    reproject,
)

# Widths of the Cauchy loss at each iteration, in deviations: from a rough pose and a close one.
COARSE_WIDTHS = (40.0, 15.0, 6.0, 3.0, 2.0, 2.0)
FINE_WIDTHS = (8.0, 3.0, 2.0)
_UNKNOWNS = LENS + 1  # the pose, and the focal length


class Pose(NamedTuple):
    rotation: Floats
    centre: Floats
    zoom: float = 0.0  # log focal length, against the map's
    cost: float = math.inf


def resect(
    map_: Map,
    tracks: Integers,
    measurements: Floats,
    start: Pose,
    widths: tuple[float, ...],
    zooming: bool = False,
) -> Pose:
    """Refine a pose, and if `zooming` its focal length, by Gauss-Newton on the `measurements`."""
    (focal, *others), directions = map_.camera.intrinsics, map_.directions(tracks)
    origins, inverse_depths = map_.centres[map_.anchors[tracks]], map_.inverse_depths[tracks]
    variances = 1 / (map_.precisions[tracks] * map_.noise_variance)
    (rotation, centre, zoom, cost), free = start, slice(LENS + zooming)
    step = np.zeros(_UNKNOWNS)
    for width in widths:
        system, cost = _normal_equations(
            directions, origins - centre, inverse_depths, variances, measurements, rotation,
            (focal * math.exp(zoom), *others), width**2 * map_.noise_variance,
        )  # fmt: skip
        step[free] = np.linalg.solve(system[free, free], system[free, -1])
        rotation, centre = cv2.Rodrigues(step[:CENTRE])[0] @ rotation, centre + step[CENTRE:LENS]
        zoom += min(max(step[LENS], -MAX_LENS_STEP), MAX_LENS_STEP)
    return Pose(rotation, centre, zoom, cost)


@kernel()
def _normal_equations(
    directions: Floats,
    baselines: Floats,
    inverse_depths: Floats,
    variances: Floats,
    measurements: Floats,
    rotation: Floats,
    lens: Intrinsics,
    squared_width: float,
) -> tuple[Floats, float]:
    """Return J'J with J'r as a last column, each inverse depth marginalised out, and the cost."""
    system, cost = np.zeros((_UNKNOWNS, _UNKNOWNS + 1)), 0.0
    pair, rows = np.empty((2, COLUMNS)), np.empty((2, _UNKNOWNS + 1))
    for i in range(len(directions)):
        reproject(
            directions[i], baselines[i], inverse_depths[i], rotation, lens, measurements[i], pair
        )
        # The depth's variance adds to the residual's along the epipolar line, but not across it.
        p, q = pair[0, INVERSE_DEPTH] + 1e-12, pair[1, INVERSE_DEPTH]
        length = math.sqrt(p * p + q * q)
        across = 1 / length
        along = across / math.sqrt(1 + variances[i] * length * length)
        for j in range(_UNKNOWNS + 1):
            column = j if j < _UNKNOWNS else RESIDUAL
            rows[0, j] = along * (p * pair[0, column] + q * pair[1, column])
            rows[1, j] = across * (p * pair[1, column] - q * pair[0, column])
        excess = 1 + (rows[0, _UNKNOWNS] ** 2 + rows[1, _UNKNOWNS] ** 2) / squared_width
        cost += math.log(excess)
        for j in range(_UNKNOWNS):
            a, b = rows[0, j] / excess, rows[1, j] / excess
            for k in range(_UNKNOWNS + 1):
                system[j, k] += a * rows[0, k] + b * rows[1, k]
    for j in range(_UNKNOWNS):
        system[j, j] += 1e-6 * system[j, j] + 1e-3
    return system, cost
