"""The CMU library's BVH files, which lost parts of its skeletons in their conversion."""

import numpy as np

from sk_egoheight.pose._capture.rig import SPINE_DEGREES, Joint
from sk_egoheight.pose._rotations import nearest_axis, unit

METRES_PER_CMU_UNIT = 0.0254 / 0.45  # As its ASF files state.
_CMU_JOINTS = {"LHipJoint", "LowerBack", "Spine1", "Neck", "LeftFingerBase", "RightFingerBase"}
_CMU_ELBOW_TILT = np.radians(30)  # of the hinge from the vertical, in the ASF files' rest pose
_NO_LENGTH = 0.01  # A bone under this share of its neighbour's length was left out.


def restore_cmu_bones(tree: list[Joint], values: np.ndarray) -> bool:
    """Put back what the CMU library's conversion to BVH lost, and tell whether `tree` is of it.

    It lost the thorax, the last third of each forearm, and the axes of the elbows.
    """
    named = {joint.name: joint for joint in tree}
    if not set(named) >= _CMU_JOINTS:
        return False
    chest = named["Spine1"]
    length = np.linalg.norm(chest.offset)
    if np.linalg.norm(named["Neck"].offset) > _NO_LENGTH * length:
        return False
    up = nearest_axis(chest.offset, within=SPINE_DEGREES)
    additions = [(joint, length * up) for joint in tree if tree[joint.parent] is chest]
    for side, sign in (("Left", 1), ("Right", -1)):
        wrist = tree[named[f"{side}FingerBase"].parent]
        additions.append((wrist, wrist.offset / 2))
        forward = np.cross(sign * unit(wrist.offset), up)
        tree[wrist.parent].hinge = np.cos(_CMU_ELBOW_TILT) * up - np.sin(_CMU_ELBOW_TILT) * forward
    for joint, addition in additions:
        joint.offset = joint.offset + addition
        if not joint.relative:
            for axis, column in joint.translations.items():
                values[:, column] += addition["XYZ".index(axis)]
    return True
