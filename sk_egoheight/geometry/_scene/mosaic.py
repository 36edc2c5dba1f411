"""A fronto-parallel mosaic of a surface, pieced together from the frames."""

import math

import numpy as np

from sk_egoheight._utils.jit import kernel
from sk_egoheight.geometry._camera import Floats, Images, Integers, Intrinsics, Trajectory, bilinear
from sk_egoheight.geometry._scene.sweep import margin, project

TEXEL = 0.02  # camera heights
_FARTHEST = 8.0  # camera heights, past which a pixel is larger than a texel
_FADE = 20.0  # pixels from the frame's edge, over which a view fades out so that no seam shows
_OPACITY = 0.6  # of one view. Blending a few averages out the noise and the passers-by.
_FULL_COVER, _MIN_COVER = 0.85, 0.05  # summed opacity: enough views, and too few to count as seen
_HEAD_START = 6  # frames after the neighbouring texel's last view, from which to search backwards


def rectify(images: Images, trajectory: Trajectory, columns: Floats, rows: Floats) -> Floats:
    """Return the brightness at `rows[i] + columns[j]`, from the nearest views: NaN if unseen.

    The views are those from before the camera passes each column.
    """
    gaps = ((columns[:, None, ::2] - trajectory.centres[:, ::2]) ** 2).sum(-1)
    mosaic, camera = np.full((len(columns), len(rows)), np.nan), trajectory.camera
    _rectify(
        images, trajectory.rotations, trajectory.centres, camera.intrinsics, columns, rows,
        gaps.argmin(1), mosaic,
    )  # fmt: skip
    return mosaic.T


@kernel()
def _rectify(
    images: Images,
    rotations: Floats,
    centres: Floats,
    lens: Intrinsics,
    columns: Floats,
    rows: Floats,
    nearest: Integers,
    mosaic: Floats,
) -> None:
    for j in range(len(columns)):
        start = nearest[j]
        for i in range(len(rows)):
            x, z = columns[j, 0] + rows[i, 0], columns[j, 2] + rows[i, 2]
            y = columns[j, 1] + rows[i, 1]
            total, cover = 0.0, 0.0
            for frame in range(min(start + _HEAD_START, nearest[j]) // 2 * 2, -1, -2):
                distance = math.hypot(x - centres[frame, 0], z - centres[frame, 2])
                if cover > _FULL_COVER or distance > _FARTHEST:
                    break
                u, v = project(rotations, centres, frame, x, y, z, lens)
                inside = margin(images, u, v) - 0.01
                if inside > 0:
                    start = frame if cover == 0 else start
                    weight = _OPACITY * (1 - cover) * min(inside / _FADE, 1.0)
                    total += weight * bilinear(images[frame], u, v)
                    cover += weight
            if cover > _MIN_COVER:
                mosaic[j, i] = total / cover
