"""Which way is up in a capture that does not say.

A body that lies along z in a y-up world looks like one that stands in a z-up world. The floor
tells them apart: capture systems put it at zero.
"""

import numpy as np

from sk_egoheight.pose._rotations import frame_from, unit
from sk_egoheight.pose._skeleton import JOINT_NAMES

X_AXIS, Y_AXIS, Z_AXIS = np.eye(3)
# In order of preference. Only the first two are usual.
_DIRECTIONS = np.array([Y_AXIS, Z_AXIS, -Y_AXIS, -Z_AXIS, X_AXIS, -X_AXIS])
_NECK = JOINT_NAMES.index("neck")
_ANKLES = [JOINT_NAMES.index("left_ankle"), JOINT_NAMES.index("right_ankle")]
# The line from the ankles to the neck leans less than this in someone who stands or walks.
_UPRIGHT_COSINE = np.cos(np.radians(30))
# Heights of the lowest joint of a body on the floor, in leg lengths: noise below, a foot above.
_FLOOR_BAND = (-0.15, 0.3)
# The same for a body on a bed or a table.
_HIGHEST_BED = 1.3


def find_upright(joints: np.ndarray, leg_length: float, usual: np.ndarray) -> np.ndarray:
    """Return the rotation that makes y up for `joints` (n, 15, 3); in doubt, up is `usual`."""
    body = unit(joints[:, _NECK] - joints[:, _ANKLES].mean(axis=1))
    upright = np.nanmax(body @ _DIRECTIONS.T, axis=0) > _UPRIGHT_COSINE
    lowest = (joints @ _DIRECTIONS.T).min(axis=1) / leg_length
    # The height near the bottom of its range, so that jumps and stairs do not count.
    lowest = np.sort(lowest, axis=0)[len(lowest) // 20]
    above = lowest > _FLOOR_BAND[0]
    grounded = above & (lowest < _FLOOR_BAND[1])
    default = int((_DIRECTIONS @ usual).argmax())

    standing = [axis for axis in (default, *range(6)) if upright[axis] and grounded[axis]]
    if standing and (standing[0] < 2 or not grounded[default]):
        best = standing[0]
    elif upright[default] or (above[default] and lowest[default] < _HIGHEST_BED):
        best = default
    else:
        # The usual axis has no floor: the pelvis may be kept at the origin, or y may point down.
        # Then one upright frame is not enough: the body must stand on average, or be on a floor.
        usually = np.nanmean(body, axis=0) @ _DIRECTIONS[:3].T > _UPRIGHT_COSINE
        best = [*np.flatnonzero(usually), *np.flatnonzero(grounded[:2]), default][0]
    up = _DIRECTIONS[best]
    return frame_from(up, Z_AXIS if up[0] else X_AXIS).T
