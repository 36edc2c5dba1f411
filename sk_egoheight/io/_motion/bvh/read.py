"""Reading a BVH file."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path

import numpy as np

from sk_egoheight.io._motion.bvh.cmu import METRES_PER_CMU_UNIT, restore_cmu_bones
from sk_egoheight.io._motion.record import (
    METRES_PER_UNIT,
    FilePath,
    Motion,
    check_positive,
    open_text,
    reading,
    rig_motion,
)
from sk_egoheight.io._tables.numbers import to_float
from sk_egoheight.pose._capture.rig import Joint, Rig
from sk_egoheight.pose._rotations import wrap_degrees

_MOTION_HEADER = re.compile(r"\bMOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.I)
# Hundreds of times the hierarchy of a body with fingers and a face.
_MAX_HEADER_CHARACTERS = 2**24
_USUAL_RATES = (24, 30, 48, 60, 90, 120, 150, 180, 240, 300, 360, 480)
_NTSC_RATES = tuple(rate / 1.001 for rate in (24, 30, 60, 120, 240))
# Position channels that stay under this share of a joint's offset add to it, not replace it.
_RELATIVE_SHARE = 0.02
# An added rest frame has zeros in over this share of the channels in use. The jump from it to the
# next frame, in degrees over all channels, exceeds this many ordinary steps plus this margin.
_REST_ZEROS, _REST_JUMP_STEPS, _REST_JUMP_DEGREES = 0.7, 5, 45
# `write_motion` rotates this joint in the frames that only repeat an earlier pose.
GAP_JOINT = "Gap"


def read_bvh(
    path: FilePath,
    *,
    scale: float | None = None,
    joints: Mapping[str, str] | None = None,
    up: str | None = None,
) -> Motion:
    """Read a BVH file as the 30 angles of the ten-part body.

    A rest pose added before the first captured frame is dropped, and time starts after it.

    Parameters
    ----------
    path : path-like
        The file.
    scale : float, optional
        Metres per unit, which BVH does not record. By default the legs get an average adult's
        length, and the CMU library's their own. The angles do not depend on it.
    joints : dict, optional
        The file's names for joints that are not recognised, such as ``{"left_knee": "GenouG"}``.
    up : {"x", "y", "z", "-x", "-y", "-z"}, optional
        The vertical axis. By default, the one along which the person stands on the floor.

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
        rig, times, units = load_bvh(file)
        return rig_motion(rig, times, joints, up, scale, units)


def load_bvh(file: Path) -> tuple[Rig, np.ndarray, list[float]]:
    """Return the file's own skeleton, its times, and the metres that its unit may be."""
    with open_text(file) as stream:
        header, rest = _read_header(stream)
        tree = _parse_hierarchy(header.string[: header.start()])
        values = _parse_frames(chain([rest], stream), int(header[1]), tree)
    rate = _rate(to_float(header[2]))
    if _starts_with_rest_pose(values, tree):
        values = values[1:]
    for joint in tree:
        # Some exporters fill the position channels of fixed joints with zeros.
        reach = _RELATIVE_SHARE * np.linalg.norm(joint.offset)
        columns = joint.translations.values()
        joint.relative = all(np.abs(values[:, column]).max() < reach for column in columns)
    for joint in tree:
        if joint.name == GAP_JOINT:
            values[values[:, list(joint.rotations.values())].any(axis=1)] = np.nan
    is_cmu = restore_cmu_bones(tree, values)
    units = [METRES_PER_CMU_UNIT, *METRES_PER_UNIT.values()] if is_cmu else []
    return Rig(tree, values), np.arange(len(values)) / rate, units


def _read_header(lines: Iterator[str]) -> tuple[re.Match[str], str]:
    """Read up to the frame time. Return the match of the MOTION section, and what follows it."""
    text = ""
    for line in lines:
        text += line
        if "time" in line.lower() and (header := _MOTION_HEADER.search(text)):
            return header, text[header.end() :]
        if len(text) > _MAX_HEADER_CHARACTERS:
            break
    raise ValueError("not a BVH file: it has no MOTION section with Frames and Frame Time")


def _rate(frame_time: float) -> float:
    """Return frames per second, undoing the rounding or cutting in a frame time such as 0.0042."""
    rate = 1 / check_positive(frame_time, "Frame Time")
    _, digits, exponent = Decimal(str(frame_time)).as_tuple()
    whole = max(round(rate), 1)
    if len(digits) < 2 or np.isclose(rate, whole, rtol=1e-9):
        return rate
    for candidate in (*_USUAL_RATES, *_NTSC_RATES, whole):
        if -0.5 <= (1 / candidate - frame_time) / 10.0 ** int(exponent) < 1:
            return candidate
    return rate


def _parse_hierarchy(text: str) -> list[Joint]:
    tree: list[Joint] = []
    open_joints, n_columns = [-1], 0
    words = iter(re.findall(r"[{}]|[^\s{}]+", text))
    for word in map(str.upper, words):
        if word in ("ROOT", "JOINT", "END"):
            name = " ".join(iter(words.__next__, "{"))
            tree.append(Joint("" if word == "END" else name, open_joints[-1]))
            open_joints.append(len(tree) - 1)
        elif word == "OFFSET":
            tree[-1].offset = np.array([to_float(next(words)) for _ in range(3)])
        elif word == "CHANNELS":
            kinds = {"ROTATION": tree[-1].rotations, "POSITION": tree[-1].translations}
            for channel in map(str.upper, islice(words, int(next(words)))):
                axis, kind = channel[0], channel[1:]
                if axis not in "XYZ" or kind not in kinds or axis in kinds[kind]:
                    raise ValueError(
                        f"joint {tree[-1].name} has an unknown or repeated channel {channel!r}"
                    )
                kinds[kind][axis] = n_columns
                n_columns += 1
        elif word == "}":
            open_joints.pop()
    if open_joints != [-1] or not n_columns:
        raise ValueError("its HIERARCHY has no channels or its braces do not match")
    return tree


def _parse_frames(lines: Iterator[str], n_frames: int, tree: list[Joint]) -> np.ndarray:
    """Parse line by line, so that the text is never in memory."""
    n_columns = sum(len(joint.rotations) + len(joint.translations) for joint in tree)
    rows = (line.replace(",", ".") for line in lines if line.strip())
    try:
        # The row of zeros fixes the width.
        values = np.loadtxt(chain(["0 " * n_columns], rows), ndmin=2)[1:]
    except ValueError as error:
        cause = str(error).partition(";")[0]
        raise ValueError(f"each frame must hold {n_columns} numbers ({cause})") from error
    if len(values) < max(n_frames, 1):
        raise ValueError(f"it holds {len(values)} frames where its header says {n_frames}")
    return values


def _starts_with_rest_pose(values: np.ndarray, tree: list[Joint]) -> bool:
    """Tell whether the first frame is mostly zeros and far from the second."""
    if len(values) < 3:
        return False
    first = values[:3, [column for joint in tree for column in joint.rotations.values()]]
    jump, step = np.abs(wrap_degrees(np.diff(first, axis=0))).sum(axis=1)
    used = first[1] != 0
    is_jump = jump > _REST_JUMP_STEPS * step + _REST_JUMP_DEGREES
    return bool(is_jump and used.any() and (first[0, used] == 0).mean() > _REST_ZEROS)
