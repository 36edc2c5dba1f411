"""Acclaim skeleton (ASF) and motion (AMC) files."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sk_egoheight.io._motion.record import (
    METRES_PER_UNIT,
    FilePath,
    Motion,
    check_positive,
    open_text,
    reading,
    rig_motion,
)
from sk_egoheight.pose._capture.rig import Joint, Rig
from sk_egoheight.pose._rotations import euler_to_matrix

USUAL_RATE = 120.0


@dataclass
class _Bone:
    vector: np.ndarray
    axes: np.ndarray
    channels: list[str]
    parent: str = ""


def read_amc(
    path: FilePath,
    skeleton: FilePath | None = None,
    *,
    rate: float = USUAL_RATE,
    joints: Mapping[str, str] | None = None,
    up: str | None = None,
) -> Motion:
    """Read an AMC file and its ASF skeleton as the 30 angles of the ten-part body.

    Parameters
    ----------
    path : path-like
        The AMC file.
    skeleton : path-like, optional
        The ASF file. By default, for ``07_01.amc``, it is ``07_01.asf``, ``07.asf`` or the only
        ASF file in the same folder.
    rate : float, default=120.0
        Frames per second, which AMC does not record. Frame 1 is at time 0.
    joints : dict, optional
        As in :func:`read_bvh`. A bone's name stands for the joint at which it starts.
    up : {"x", "y", "z", "-x", "-y", "-z"}, optional
        As in :func:`read_bvh`.

    Returns
    -------
    Motion
        With `skeleton` and `root`.

    Examples
    --------
    A stick figure that turns to its left:

    >>> import pathlib, tempfile
    >>> chains = {"back neck head": ["0 5 0", "0 1 0", "0 1 0"]}
    >>> for s, x in ("l", 1), ("r", -1):
    ...     chains[f"{s}clavicle {s}humerus {s}radius {s}hand"] = [f"{x} 5 0"] + ["0 -3 0"] * 3
    ...     chains[f"{s}hipjoint {s}femur {s}tibia {s}foot"] = [f"{x} 0 0"] + ["0 -4 0"] * 3
    >>> lines, links = [":root", "order RY", "axis XYZ", "orientation 0 0 0", ":bonedata"], []
    >>> for chain, directions in chains.items():
    ...     for name, parent, to in zip(chain.split(), ["root", *chain.split()], directions):
    ...         lines += [f"begin name {name}", f"direction {to}", "length 1", "axis 0 0 0 XYZ end"]
    ...         links.append(f"{parent} {name}")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     asf, amc = pathlib.Path(folder, "01.asf"), pathlib.Path(folder, "01_02.amc")
    ...     _ = asf.write_text("\\n".join([*lines, ":hierarchy", *links]))
    ...     _ = amc.write_text("1\\nroot 10\\n2\\nroot 40")
    ...     motion = read_amc(amc, rate=2)
    >>> motion.times, motion.poses[:, 0].round()
    (array([0. , 0.5]), array([10., 40.]))
    """
    with reading(path, "AMC") as file:
        rig, times, units = load_amc(file, rate, skeleton)
        return rig_motion(rig, times, joints, up, units=units)


def load_amc(
    file: Path, rate: float | None, skeleton: FilePath | None = None
) -> tuple[Rig, np.ndarray, list[float]]:
    """Return the file's own skeleton, its times, and the metres that its unit may be."""
    with reading(skeleton or _find_skeleton(file), "ASF") as asf:
        bones, degrees, metres = _parse_skeleton(_read_text(asf))
    text = _read_text(file)
    if stated := re.search(r"^:(degrees|radians)", text, re.M):
        degrees = 1.0 if stated[1] == "degrees" else 180 / np.pi
    numbers, channels = _parse_frames(text, bones)
    times = (numbers - min(numbers[0], 1)) / check_positive(
        USUAL_RATE if rate is None else rate, "rate"
    )
    return _build_rig(bones, channels, degrees), times, [metres]


def _read_text(path: Path) -> str:
    with open_text(path) as stream:
        return re.sub(r"#.*", "", stream.read().lower())


def _find_skeleton(path: Path) -> Path:
    beside = {file.stem: file for file in path.parent.iterdir() if file.suffix.lower() == ".asf"}
    for stem in (path.stem, path.stem.rpartition("_")[0]):
        if stem in beside:
            return beside[stem]
    if len(beside) != 1:
        raise ValueError(f"cannot tell which skeleton is its own; put {path.stem}.asf beside it")
    return beside.popitem()[1]


def _fields(text: str) -> dict[str, list[str]]:
    return {words[0]: words[1:] for words in map(str.split, text.splitlines()) if words}


def _fixed_axis_rotation(angles: np.ndarray, axes: str) -> np.ndarray:
    """Rotate about the three fixed `axes` in turn, as Acclaim does."""
    return euler_to_matrix(angles[::-1], axes.upper()[::-1])


def _parse_skeleton(text: str) -> tuple[dict[str, _Bone], float, float]:
    """Return the bones, parents first, then degrees and metres per unit."""
    pieces = re.split(r"^\s*:(\w+)", text, flags=re.M)
    sections = dict(zip(pieces[1::2], pieces[2::2], strict=True))
    units, root = _fields(sections.get("units", "")), _fields(sections["root"])
    degrees = 180 / np.pi if units.get("angle", ["deg"])[0].startswith("rad") else 1.0
    scale = METRES_PER_UNIT["in"] / check_positive(float(units.get("length", "1")[0]), "length")
    unplaced = {}
    for block in re.findall(r"\bbegin\b(.*?)\bend\b", sections["bonedata"], re.S):
        bone = _fields(block)
        unplaced[bone["name"][0]] = _Bone(
            np.array(bone["direction"], dtype=float).reshape(3) * float(bone["length"][0]),
            _fixed_axis_rotation(np.array(bone["axis"][:3], float) * degrees, bone["axis"][3]),
            bone.get("dof", []),
        )
    axes = _fixed_axis_rotation(np.array(root["orientation"], float) * degrees, root["axis"][0])
    bones = {"root": _Bone(np.zeros(3), axes, root["order"])}
    children: dict[str, list[str]] = defaultdict(list)
    for words in filter(None, map(str.split, sections["hierarchy"].splitlines())):
        children[words[0]] += words[1:]
    queue = ["root"]
    for parent in queue:
        for name in children[parent]:
            bones[name] = unplaced.pop(name)
            bones[name].parent = parent
            queue.append(name)
    return bones, degrees, scale


def _parse_frames(text: str, bones: dict[str, _Bone]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the frame numbers and each bone's values, with NaN where a frame omits the bone."""
    numbers: list[int] = []
    lines: dict[str, dict[int, str]] = defaultdict(dict)
    for line in text.replace("\t", " ").splitlines():
        name, _, values = line.strip().partition(" ")
        if values and numbers:
            lines[name][len(numbers) - 1] = values
        elif name.isdigit():
            numbers.append(int(name))
    if not numbers or (np.diff(numbers) <= 0).any():
        raise ValueError("not an AMC file: it needs frame numbers that increase")
    if not lines:
        raise ValueError("its frames hold no values")
    if unknown := sorted(set(lines) - set(bones)):
        raise ValueError(f"its skeleton has no bone named {', '.join(unknown[:5])}")
    channels = {}
    for name, rows in lines.items():
        count = len(bones[name].channels)
        channels[name] = np.full((len(numbers), count), np.nan)
        try:
            channels[name][list(rows)] = np.loadtxt(list(rows.values())).reshape(len(rows), count)
        except ValueError as error:
            raise ValueError(f"{name} must have {count} numbers in each frame") from error
    return np.array(numbers), channels


def _build_rig(bones: dict[str, _Bone], channels: dict[str, np.ndarray], degrees: float) -> Rig:
    """Give each bone a joint at its start and an unnamed one at its end."""
    tree: list[Joint] = []
    columns: list[np.ndarray] = []
    ends = {"": -1}
    for name, bone in bones.items():
        joint = Joint(name, ends[bone.parent], axes=bone.axes)
        given = zip(bone.channels, channels[name].T, strict=True) if name in channels else ()
        # Extrinsic rotations are intrinsic ones in the reverse order.
        for channel, values in reversed(list(given)):
            if channel[0] == "r":
                joint.rotations[channel[1].upper()] = len(columns)
                columns.append(values * degrees)
            elif channel[0] == "t" and name == "root":
                joint.translations[channel[1].upper()] = len(columns)
                columns.append(values)
        if len(joint.rotations) == 1:
            joint.hinge = bone.axes[:, "XYZ".index("".join(joint.rotations))]
        ends[name] = len(tree) + 1
        tree += [joint, Joint("", len(tree), bone.vector)]
    return Rig(tree, np.array(columns).T)
