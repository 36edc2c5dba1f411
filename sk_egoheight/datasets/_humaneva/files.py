"""The small files of HumanEva-I: clocks, calibrations, body measurements and markers."""

import re
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from sk_egoheight.io._motion.c3d import load_c3d
from sk_egoheight.io._motion.record import reading
from sk_egoheight.pose._camera import CameraCalibration
from sk_egoheight.pose._capture.rig import Z_UP_TO_Y_UP

CAMERAS = ("C1", "C2", "C3", "BW1", "BW2", "BW3", "BW4")


def find(folder: Path, *names: str) -> Path:
    """Return the first of `names` that is in `folder`. Copies of the data differ in letter case."""
    present = {path.name.lower(): path for path in folder.iterdir()}
    for name in names:
        if name.lower() in present:
            return present[name.lower()]
    raise FileNotFoundError(f"{folder}: HumanEva-I has {names[-1]} here, but it is missing")


def _read_numbers(path: Path, count: int) -> np.ndarray:
    with reading(path, path.suffix):
        numbers = np.array(path.read_text("utf-8-sig").split(), dtype=float)
        if len(numbers) != count or not np.isfinite(numbers).all():
            raise ValueError(f"expected {count} numbers, found {len(numbers)}")
    return numbers


def read_clock(folder: Path, trial: str, camera: str) -> tuple[int, float, float]:
    """Return the video frame and mocap position of shared frame 1, and mocap frames per frame.

    All count from 1. The shared clock starts once every camera is running, so it needs them all.
    """
    files = [find(folder, f"{trial}_({name}).ofs") for name in CAMERAS]
    image, mocap, scales = np.array([_read_numbers(file, 3) for file in files]).T
    if (scales <= 0).any():
        raise ValueError(f"{files[scales.argmin()]}: its third number must be positive")
    scale = scales.mean()
    starts = image + (mocap[0] - mocap) / scales
    origin = mocap[0] - scale * (starts.min() - 1)
    starts += 1 - starts.min() + max(1 - origin, 0) / scale
    return int(starts[CAMERAS.index(camera)] + 0.5), max(origin, 1.0), scale


def read_calibration(path: Path) -> CameraCalibration:
    """Read a .cal file, whose world is z up and in millimetres, for one that is y up in metres."""
    numbers = _read_numbers(path, 22)
    fx, fy, cx, cy, skew = numbers[:5]
    matrix = np.array([[fx, skew * fx, cx], [0, fy, cy], [0, 0, 1]])
    rotation = numbers[10:19].reshape(3, 3) @ Z_UP_TO_Y_UP.T
    return CameraCalibration(matrix, rotation, numbers[19:] / 1000, numbers[5:10])


def read_shoulder_offsets(path: Path) -> list[float]:
    """Read the left and right shoulder offsets of a .mp file, in metres."""
    with reading(path, ".mp"):
        text = path.read_text("utf-8-sig")
        found = [re.search(rf"\${side}\w*ShoulderOffset\s*=\s*(\S+)", text) for side in "LR"]
        if not all(found):
            raise ValueError("it needs a left and a right ShoulderOffset")
        return [float(match[1]) / 1000 for match in found if match]


def read_markers(path: Path) -> tuple[list[str], np.ndarray]:
    """Read labels and points (n_frames, n_points, 3) in metres, y up, with NaN where lost."""
    with reading(path, path.suffix):
        labels, points = _load_mat(path) if path.suffix.lower() == ".mat" else load_c3d(path)[:2]
    points = np.where(points.sum(axis=2, keepdims=True) == 0, np.nan, points)
    return labels, points @ Z_UP_TO_Y_UP.T / 1000


def _load_mat(path: Path) -> tuple[list[str], np.ndarray]:
    try:
        content = loadmat(path, simplify_cells=True)
    except (MatReadError, OSError, NotImplementedError) as error:
        raise ValueError(f"not a readable MATLAB file ({error})") from error
    group = _named(content["ParameterGroup"], "POINT")
    labels = [str(label).strip() for label in _named(group["Parameter"], "LABELS")["data"]]
    points = np.asarray(content["Markers"], dtype=float)
    return labels, points.reshape(-1, *points.shape[-2:])


def _named(structs: dict | list[dict], name: str) -> dict:
    """Pick from a MATLAB struct array, which is a bare struct when it has one element."""
    return next(s for s in np.atleast_1d(np.array(structs, object)) if str(s["name"]) == name)
