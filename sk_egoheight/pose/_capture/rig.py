"""A motion file's own skeleton, and its forward kinematics."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from sk_egoheight.pose._rotations import euler_to_matrix, out_of_frames

Z_UP_TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
SPINE_DEGREES = 15  # A spine that rests this near to a coordinate axis means that axis.


@dataclass(eq=False)
class Joint:
    """One joint, with the column that holds each of its channels, by axis.

    Rotations apply in their order, about axes that turn with the joint and start as `axes`.
    Translations replace `offset`, or add to it if `relative`. `hinge` is the only axis about which
    the joint turns, in either sense, where the file says so.
    """

    name: str
    parent: int
    offset: np.ndarray = field(default_factory=lambda: np.zeros(3))
    rotations: dict[str, int] = field(default_factory=dict)
    translations: dict[str, int] = field(default_factory=dict)
    relative: bool = False
    axes: np.ndarray | None = None
    hinge: np.ndarray | None = None

    def rotation(self, values: np.ndarray) -> np.ndarray:
        """Return the rotation relative to the parent, for each row of channel `values`."""
        angles = np.zeros((len(values), 3))
        angles[:, : len(self.rotations)] = values[:, list(self.rotations.values())]
        matrices = euler_to_matrix(angles, "".join(dict.fromkeys([*self.rotations, *"XYZ"])))
        return matrices if self.axes is None else self.axes @ matrices @ self.axes.T

    def translation(self, values: np.ndarray) -> np.ndarray:
        """Return the position in the parent's axes, for each row of channel `values`."""
        if not self.translations:
            return self.offset
        position = np.tile(self.offset, (len(values), 1))
        for name, column in self.translations.items():
            axis = "XYZ".index(name)
            position[:, axis] = values[:, column] + self.relative * self.offset[axis]
        return position


@dataclass(eq=False)
class Rig:
    """A tree of joints, parents first, and `values` (frames, channels) with angles in degrees."""

    joints: list[Joint]
    values: np.ndarray

    def lineage(self, joint: int) -> list[int]:
        """Return `joint` and its ancestors."""
        line = [joint]
        while (parent := self.joints[line[-1]].parent) >= 0:
            line.append(parent)
        return line

    def rest_positions(self) -> np.ndarray:
        """Return where each joint is when nothing is rotated."""
        positions = np.array([joint.offset for joint in self.joints])
        for index, joint in enumerate(self.joints):
            if joint.parent >= 0:
                positions[index] += positions[joint.parent]
        return positions

    def place(
        self, joints: Iterable[int], frames: slice
    ) -> tuple[dict[int, np.ndarray], dict[int, np.ndarray]]:
        """Return the world rotations and positions of `joints` and their ancestors."""
        values = self.values[frames]
        rotations = {-1: np.tile(np.eye(3), (len(values), 1, 1))}
        positions = {-1: np.zeros((len(values), 3))}
        for index in sorted({ancestor for tip in joints for ancestor in self.lineage(tip)}):
            joint = self.joints[index]
            parent = rotations[joint.parent]
            step = out_of_frames(parent, joint.translation(values))
            positions[index] = positions[joint.parent] + step
            rotations[index] = parent @ joint.rotation(values) if joint.rotations else parent
        return rotations, positions
