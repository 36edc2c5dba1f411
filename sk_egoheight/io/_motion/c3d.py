"""Coordinate 3D (C3D) files, through ezc3d."""

import struct
from pathlib import Path
from typing import Any

import numpy as np

from sk_egoheight._utils.extras import import_extra
from sk_egoheight.io._motion.record import FilePath, Motion, check_positive, point_motion, reading

_BLOCK = 512
# Vicon stores these model outputs among the points.
_NOT_POSITIONS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")


def read_c3d(path: FilePath) -> Motion:
    """Read the labelled points of a C3D file. Needs the ``c3d`` extra.

    Parameters
    ----------
    path : path-like
        The file.

    Returns
    -------
    Motion
        Positions in metres, on the file's axes, with NaN for lost points. The capture's first
        frame is at time 0, so a trimmed file starts later. A subject's prefix that all names
        share is removed.

    Examples
    --------
    >>> import ezc3d, numpy as np, tempfile
    >>> c3d = ezc3d.c3d()
    >>> c3d["parameters"]["POINT"]["RATE"]["value"] = [100]
    >>> c3d["parameters"]["POINT"]["LABELS"]["value"] = ["Knee"]
    >>> c3d["data"]["points"] = np.ones((4, 1, 3))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = c3d.write(f"{folder}/knee.c3d")
    ...     read_c3d(f"{folder}/knee.c3d").times.tolist()
    [0.0, 0.01, 0.02]
    """
    with reading(path, "C3D") as file:
        labels, points, c3d = load_c3d(file)
        header, group = c3d["header"]["points"], c3d["parameters"]["POINT"]
        derived = {
            name.strip()
            for kind in _NOT_POSITIONS
            if kind in group
            for name in group[kind]["value"]
        }
        kept = [i for i, name in enumerate(labels) if name not in derived and name[:1] not in "*"]
        names = [labels[i] for i in kept]
        if not names or len(set(names)) < len(names):
            raise ValueError("its points need labels, each used once")
        if len({name.rpartition(":")[0] for name in names}) == 1:
            names = [name.rpartition(":")[2] for name in names]
        rate = check_positive(header["frame_rate"], "its frame rate")
        times = (header["first_frame"] + np.arange(len(points))) / rate
        unit = "".join(group["UNITS"]["value"][:1]).strip() or "mm"
        return point_motion(times, points[:, kept], names, unit)


def load_c3d(path: Path) -> tuple[list[str], np.ndarray, Any]:
    """Return every label, the points (n_frames, n_points, 3) as stored, and the parsed file."""
    ezc3d = import_extra("ezc3d", "c3d")
    _check_whole(path)
    try:
        c3d = ezc3d.c3d(str(path))
    except (OSError, RuntimeError) as error:
        raise ValueError(f"not a readable C3D file ({error})") from error
    points = c3d["data"]["points"][:3].T
    if not points.size:
        raise ValueError("it holds no points")
    group = c3d["parameters"]["POINT"]
    lists = [group[key]["value"] for key in sorted(group) if key.startswith("LABELS")]
    labels = [label.strip() for names in lists for label in names]
    return labels[: points.shape[1]], points, c3d


def _check_whole(path: Path) -> None:
    """Refuse a half-copied file, of which ezc3d would silently read a part, or never return."""
    size = path.stat().st_size
    with path.open("rb") as file:
        header = file.read(_BLOCK)
        if size < 2 * _BLOCK or header[1] != 0x50 or not header[0]:
            raise ValueError("not a C3D file")
        file.seek((header[0] - 1) * _BLOCK)
        processor = file.read(4)[3]
    order = ">" if processor == 86 else "<"
    n_points, n_analog, first, last, _, _, start = struct.unpack_from(order + "5HIH", header, 2)
    # A negative scale means floats. Its sign lies in another byte for each kind of processor.
    floats = header[{84: 15, 85: 13, 86: 12}[processor]] >= 0x80
    frame_bytes = (4 * n_points + n_analog) * (4 if floats else 2)
    needed = (start - 1) * _BLOCK + (last - first + 1) * frame_bytes
    if size < needed:
        raise ValueError(f"cut short: it has {size:,} of its {needed:,} bytes")
