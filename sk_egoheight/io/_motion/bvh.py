"""Biovision Hierarchy (BVH) files."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from sk_egoheight.io._motion.record import FilePath, Motion, check_positive, reading, rig_motion
from sk_egoheight.pose._rig import Rig
from sk_egoheight.pose._rotations import euler_to_matrix, wrap_degrees

_MOTION_HEADER = re.compile(r"\bMOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.I)
_CHANNELS = {axis + kind for axis in "XYZ" for kind in ("POSITION", "ROTATION")}
_CMU_JOINTS = {"LHipJoint", "LowerBack", "Spine1", "Neck", "LeftFingerBase", "RightFingerBase"}
_CMU_METRES = 0.0254 / 0.45
# `write_motion` turns this joint in the frames that only hold an earlier pose.
GAP_JOINT = "Gap"


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0] * 3)
    columns: dict[str, int] = field(default_factory=dict)


def read_bvh(
    path: FilePath, *, scale: float | None = None, joints: Mapping[str, str] | None = None
) -> Motion:
    """Read a BVH file as the 30 angles of the ten-part body.

    A rest pose added before the first captured frame is dropped, and time starts after it.

    Parameters
    ----------
    path : path-like
        The file.
    scale : float, optional
        Metres per unit, which BVH does not record. By default the legs get an average adult's
        length. The angles do not depend on it.
    joints : dict, optional
        The file's names for joints that are not recognised, such as ``{"left_knee": "GenouG"}``.

    Returns
    -------
    Motion
        With `skeleton` and `root`.

    Examples
    --------
    A stick figure that turns to its left:

    >>> import pathlib, tempfile
    >>> def limb(names, x, y, step):
    ...     offsets = f"{x} {y} 0", f"0 {step} 0", f"0 {step} 0"
    ...     joints = [f"JOINT {n} {{ OFFSET {o} " for n, o in zip(names.split(), offsets)]
    ...     return "".join(joints) + "} } } "
    >>> text = "HIERARCHY ROOT Hips { CHANNELS 1 Yrotation " + limb("Neck Head Top", 0, 5, 1)
    >>> for side, x in ("L", 1), ("R", -1):
    ...     text += limb(f"{side}Shoulder {side}Elbow {side}Wrist", 2 * x, 5, -3)
    ...     text += limb(f"{side}Hip {side}Knee {side}Ankle", x, 0, -4)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "turn.bvh")
    ...     _ = path.write_text(text + "} MOTION Frames: 2 Frame Time: 0.5\\n10\\n40")
    ...     motion = read_bvh(path)
    >>> motion.poses.shape, motion.target_names[0], motion.poses[:, 0].round()
    ((2, 30), 'torso_yaw', array([10., 40.]))
    """
    with reading(path, "BVH") as file:
        text = file.read_text(encoding="utf-8-sig")
        header = _MOTION_HEADER.search(text)
        if header is None:
            raise ValueError("not a BVH file: it has no MOTION section with Frames and Frame Time")
        tree = _parse_hierarchy(text[: header.start()])
        values = _parse_frames(text[header.end() :], int(header[1]), tree)
        if _starts_with_rest_pose(values, tree):
            values = values[1:]
        for joint in tree:
            if joint.name == GAP_JOINT:
                values[values[:, list(joint.columns.values())].any(axis=1)] = np.nan
        rig = _build_rig(tree, values)
        if set(rig.names) >= _CMU_JOINTS and not rig.offsets[rig.names.index("Neck")].any():
            _restore_cmu_bones(rig)
            scale = _CMU_METRES if scale is None else scale
        return rig_motion(rig, np.arange(len(values)) / _rate(float(header[2])), scale, joints)


def _rate(frame_time: float) -> float:
    """Return frames per second, undoing the rounding in a frame time such as 0.0083."""
    rate = 1 / check_positive(frame_time, "Frame Time")
    decimals = len(np.format_float_positional(frame_time).partition(".")[2])
    whole = max(round(rate), 1)
    was_rounded = decimals > 3 and abs(1 / whole - frame_time) < 10.0**-decimals
    return whole if was_rounded else rate


def _parse_hierarchy(text: str) -> list[_Joint]:
    tree: list[_Joint] = []
    open_joints, n_columns = [-1], 0
    words = iter(re.findall(r"[{}]|[^\s{}]+", text))
    for word in map(str.upper, words):
        if word in ("ROOT", "JOINT", "END"):
            name = " ".join(iter(words.__next__, "{"))
            tree.append(_Joint("" if word == "END" else name, open_joints[-1]))
            open_joints.append(len(tree) - 1)
        elif word == "OFFSET":
            tree[-1].offset = [float(next(words)) for _ in range(3)]
        elif word == "CHANNELS":
            for channel in map(str.upper, islice(words, int(next(words)))):
                if channel not in _CHANNELS:
                    raise ValueError(f"joint {tree[-1].name} has an unknown channel {channel!r}")
                tree[-1].columns[channel] = n_columns
                n_columns += 1
        elif word == "}":
            open_joints.pop()
    if open_joints != [-1] or not n_columns:
        raise ValueError("its HIERARCHY has no channels or its braces do not match")
    return tree


def _parse_frames(text: str, n_frames: int, tree: list[_Joint]) -> np.ndarray:
    n_columns = sum(len(joint.columns) for joint in tree)
    lines = [line for line in text.splitlines() if line and not line.isspace()]
    if len(lines) < max(n_frames, 1):
        raise ValueError(f"it holds {len(lines)} frames where its header says {n_frames}")
    try:
        return np.loadtxt(lines).reshape(len(lines), n_columns)
    except ValueError as error:
        raise ValueError(f"each frame must hold {n_columns} numbers ({error})") from error


def _starts_with_rest_pose(values: np.ndarray, tree: list[_Joint]) -> bool:
    """Tell whether the first frame is mostly zeros and a leap away from the second."""
    if len(values) < 3:
        return False
    columns = [c for joint in tree for name, c in joint.columns.items() if "ROTATION" in name]
    first = values[:3, columns]
    leap, step = np.abs(wrap_degrees(np.diff(first, axis=0))).sum(axis=1)
    used = first[1] != 0
    return bool(used.any() and (first[0, used] == 0).mean() > 0.7 and leap > 5 * step + 45)


def _build_rig(tree: list[_Joint], values: np.ndarray) -> Rig:
    offsets = np.array([joint.offset for joint in tree])
    rotations, shifts = [], {}
    for index, joint in enumerate(tree):
        turns = {name[0]: c for name, c in joint.columns.items() if "ROTATION" in name}
        angles = np.zeros((len(values), 3))
        angles[:, : len(turns)] = values[:, list(turns.values())]
        order = "".join(dict.fromkeys([*turns, *"XYZ"]))
        rotations.append(euler_to_matrix(angles, order) if angles.any() else np.eye(3))
        moves = {"XYZ".index(name[0]): c for name, c in joint.columns.items() if "POSITION" in name}
        # Some exporters fill the position channels of fixed joints with zeros.
        if values[:, list(moves.values())].any():
            shifts[index] = np.tile(offsets[index], (len(values), 1))
            shifts[index][:, list(moves)] = values[:, list(moves.values())]
    names, parents = [joint.name for joint in tree], [joint.parent for joint in tree]
    return Rig(names, parents, offsets, rotations, shifts, len(values))


def _restore_cmu_bones(rig: Rig) -> None:
    """Put back the thorax and the forearms' last third, which the CMU conversion to BVH lost."""
    chest = rig.names.index("Spine1")
    rig.offsets[np.equal(rig.parents, chest)] = 0, np.linalg.norm(rig.offsets[chest]), 0
    for side in ("Left", "Right"):
        rig.offsets[rig.parents[rig.names.index(f"{side}FingerBase")]] *= 1.5
