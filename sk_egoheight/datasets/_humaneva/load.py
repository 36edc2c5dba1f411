"""The HumanEva-I data set, for those who hold a copy."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from sk_egoheight.datasets._humaneva.body import pair_valid, ten_parts, torso_radius
from sk_egoheight.datasets._humaneva.files import (
    CAMERAS,
    find,
    read_calibration,
    read_clock,
    read_markers,
    read_shoulder_offsets,
)
from sk_egoheight.datasets._poses.bunch import Recording, gather
from sk_egoheight.io._motion.record import FilePath, reading
from sk_egoheight.io._video.frames import check_step
from sk_egoheight.io._video.probe import probe_video
from sk_egoheight.io._video.source import Frame, Video
from sk_egoheight.pose._kinematics import angles_to_rotations, rotations_to_angles
from sk_egoheight.pose._skeleton import ANGLE_NAMES, Skeleton

_FPS = 60
_FIRST_FRAME = 6
_SPLITS = ("validate", "train", "test")
_ACTIONS = ("Walking", "Jog", "ThrowCatch", "Gestures", "Box", "Combo")
# The last frame of each split, for each action in the order above; 0 where there is none.
_LAST_FRAMES = {
    "validate": {
        "S1": (590, 367, 473, 395, 385, 0),
        "S2": (438, 398, 550, 500, 382, 0),
        "S3": (448, 401, 493, 533, 512, 0),
    },
    "train": {
        "S1": (1203, 740, 945, 801, 789, 0),
        "S2": (876, 795, 1128, 901, 734, 0),
        "S3": (939, 842, 1027, 1102, 1021, 0),
    },
    "test": {
        "S1": (1004, 874, 951, 1070, 606, 2602),
        "S2": (1093, 727, 1399, 1062, 989, 2054),
        "S3": (805, 864, 1000, 553, 753, 1798),
        "S4": (667, 590, 773, 459, 574, 1102),
    },
}


def load_humaneva(
    root: FilePath,
    split: str = "train",
    *,
    subjects: str | Sequence[str] = ("S1", "S2", "S3"),
    actions: str | Sequence[str] = ("Walking", "Jog", "Box"),
    camera: str = "C1",
    drop_invalid: bool = True,
    step: int = 1,
) -> Bunch:
    """Load one official split of HumanEva-I. The defaults are the selection of Zhao et al.

    The loader has been tested only on a miniature tree written in the data set's formats.

    Parameters
    ----------
    root : path-like
        The folder that holds ``S1``, ``S2`` and so on.
    split : {"train", "validate", "test"}, default="train"
        The test split's motion capture is withheld: all its frames are kept, with NaN poses.
    subjects : sequence of str, default=("S1", "S2", "S3")
        S4 has a test split only.
    actions : sequence of str, default=("Walking", "Jog", "Box")
        Also "ThrowCatch", "Gestures" and, in the test split, "Combo".
    camera : str, default="C1"
        C1 to C3, or BW1 to BW4.
    drop_invalid : bool, default=True
        Drop the frames in which a marker is lost. If False, they stay with NaN poses.
    step : int, default=1
        Keep every `step`-th frame.

    Returns
    -------
    Bunch
        As from :func:`load_poses`, with the 30 angles and each sequence's camera. In addition,
        `head_inverted` marks the frames whose head points into the chest: mislabelled markers
        do that in S3's walk, and the official rule counts those frames as valid.

    Examples
    --------
    With a copy of the data set, ``load_humaneva("HumanEva", actions="Jog").poses`` has 30 angles
    a frame. Nothing is downloaded, and the error says what a folder lacks:

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     load_humaneva(folder, "validate", subjects="S2", actions="Jog")
    Traceback (most recent call last):
    FileNotFoundError: ...: HumanEva-I has S2 here, but it is missing
    """
    check_step(step)
    (split,), (camera,) = _choose(split, _SPLITS, "split"), _choose(camera, CAMERAS, "camera")
    root = Path(root).expanduser()
    recordings = [
        _load_trial(find(root, subject), subject, action, split, camera, drop_invalid, step)
        for subject in _choose(subjects, _LAST_FRAMES[split], f"a subject of the {split} split")
        for action in _choose(actions, _ACTIONS[: 6 if split == "test" else 5], "an action")
    ]
    data = gather(recordings, ANGLE_NAMES, angular=True)
    if not len(data.poses):
        raise ValueError(f"{root}: the chosen part of the {split} split has no valid frame")
    ups = angles_to_rotations(data.poses)[:, :2, :, 1]
    data.head_inverted = (ups[:, 0] * ups[:, 1]).sum(axis=1) < 0
    return data


def _choose(given: str | Sequence[str], options: Iterable[str], what: str) -> list[str]:
    known = {option.lower(): option for option in options}
    names = [given] if isinstance(given, str) else list(given)
    if not names or any(str(name).lower() not in known for name in names):
        raise ValueError(f"{what} must be one of {', '.join(known.values())}; got {given!r}")
    return list(dict.fromkeys(known[name.lower()] for name in names))


def _load_trial(
    folder: Path, subject: str, action: str, split: str, camera: str, drop_invalid: bool, step: int
) -> Recording:
    trial, column = f"{action}_{2 if split == 'test' else 1}", _ACTIONS.index(action)
    first = _LAST_FRAMES["validate"][subject][column] + 1 if split == "train" else _FIRST_FRAME
    elapsed = np.arange(first - 1, _LAST_FRAMES[split][subject][column])
    start, origin, scale = read_clock(find(folder, "Sync_Data"), trial, camera)
    stem = f"{trial}_({camera})"
    video = Video(find(find(folder, "Image_Data"), stem, f"{stem}.avi"))
    indices = start - 1 + elapsed

    poses, roots = np.full((len(indices), 30), np.nan), np.full((len(indices), 3), np.nan)
    skeleton = None
    if split != "test":
        positions = origin - 1 + elapsed * scale
        valid, rotations, joints = _read_body(find(folder, "Mocap_Data"), subject, trial, positions)
        poses[valid], roots[valid] = rotations_to_angles(rotations), joints[:, 0]
        skeleton = Skeleton.from_joints(joints, rotations[:, 0]) if len(valid) else None
    usable = indices < probe_video(video).n_frames
    if drop_invalid and split != "test":
        usable &= np.isfinite(poses).all(axis=1)
    kept = np.flatnonzero(usable)[::step]
    return Recording(
        f"{subject}/{trial}",
        subject,
        action,
        [Frame(video, index) for index in indices[kept].tolist()],
        indices[kept] / _FPS,
        poses[kept],
        skeleton,
        roots[kept],
        read_calibration(find(find(folder, "Calibration_Data"), f"{camera}.cal")),
        n_dropped=int((~usable).sum()),
    )


def _read_body(
    folder: Path, subject: str, trial: str, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return which of the mocap `positions` are valid, and the rotations and joints at those."""
    with reading(find(folder, "Static.mat", "Static.c3d"), "HumanEva") as static:
        radius = torso_radius(*read_markers(static))
    offsets = read_shoulder_offsets(find(folder, f"{subject}.mp"))
    with reading(find(folder, f"{trial}.mat", f"{trial}.c3d"), "HumanEva") as file:
        labels, points = read_markers(file)
        pairing = pair_valid(labels, points, positions)
        blended = pairing.blend(points.reshape(len(points), -1)).reshape(-1, *points.shape[1:])
        return pairing.frames, *ten_parts(labels, blended, radius, offsets)
