"""Coordinate 3D (C3D) files, through ezc3d."""

import struct
from collections import Counter
from itertools import chain, count, repeat, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from sk_egoheight._utils.extras import import_extra
from sk_egoheight.io._motion.record import FilePath, Motion, check_positive, point_motion, reading

_BLOCK = 512  # bytes
_SIGNATURE = 0x50  # The second byte of every C3D file.
_INTEL, _DEC, _MIPS = 84, 85, 86  # The processors, which each store numbers in their own way.
# The header counts frames in 16 bits.
_LAST_HEADER_FRAME = 0xFFFF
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
        share is removed. Points that share a label are named by their descriptions, or else
        numbered: ``RKNE``, ``RKNE#2``.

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
        derived = {name for kind in _NOT_POSITIONS for name in _texts(group, kind)}
        kept = [index for index, label in enumerate(labels) if label not in derived]
        names = _distinct(labels, _texts(group, "DESCRIPTIONS"))
        rate = check_positive(header["frame_rate"], "its frame rate")
        first, _ = _long_trial(c3d) or (header["first_frame"], 0)
        times = (first + np.arange(len(points))) / rate
        unit = "".join(group["UNITS"]["value"][:1]).strip() or "mm"
        return point_motion(times, points[:, kept], [names[index] for index in kept], unit)


def _texts(group: Any, name: str) -> list[str]:
    """Join a list that goes on in NAME2, NAME3 and so on after each 255 entries."""
    keys = takewhile(group.__contains__, (f"{name}{n if n > 1 else ''}" for n in count(1)))
    texts = (text.strip() for key in keys for text in group[key]["value"])
    # ezc3d passes on bytes that are not UTF-8 in a form that cannot be written or printed.
    return [text.encode(errors="surrogateescape").decode(errors="replace") for text in texts]


def _distinct(labels: list[str], descriptions: list[str]) -> list[str]:
    """Undo the cutting of labels to four letters, where a description has the whole name."""
    shared, described = Counter(labels), Counter(descriptions)
    return [
        text if label and shared[label] > 1 and text and described[text] == 1 else label
        for label, text in zip(labels, chain(descriptions, repeat("")), strict=False)
    ]


def _long_trial(c3d: Any) -> tuple[int, int] | None:
    """Return the frames before the first, and their number, if the header cannot count so far.

    Otherwise the header is to be believed: programs that trim a file leave the TRIAL group as is.
    """
    trial = dict(c3d["parameters"].get("TRIAL", {}))
    fields = [trial.get(f"ACTUAL_{end}_FIELD", {}).get("value", ()) for end in ("START", "END")]
    if any(len(words) != 2 for words in fields):
        return None
    first, last = (int(low) % 2**16 + int(high) * 2**16 for low, high in fields)
    # C3D has no frame 0, in this group as in the header.
    return (max(first - 1, 0), last - first + 1) if last > _LAST_HEADER_FRAME else None


def load_c3d(path: Path) -> tuple[list[str], np.ndarray, Any]:
    """Return every label, the points (n_frames, n_points, 3) as stored, and the parsed file."""
    ezc3d = import_extra("ezc3d", "c3d")
    n_stored = _check_whole(path)
    try:
        c3d = ezc3d.c3d(str(path))
    except (OSError, RuntimeError) as error:
        raise ValueError(f"not a readable C3D file ({error})") from error
    labels, points = _with_segments(c3d)
    if not points.size:
        raise ValueError("it holds no points")
    if len(points) < n_stored:
        raise ValueError(f"ezc3d reads only {len(points):,} of its frames; export it in parts")
    if trial := _long_trial(c3d):
        if len(points) < trial[1]:
            raise ValueError(f"cut short: it has {len(points):,} of its {trial[1]:,} frames")
        points = points[: trial[1]]
    return labels, points, c3d


def _with_segments(c3d: Any) -> tuple[list[str], np.ndarray]:
    """Return the points, then the segments' origins, which are Theia3D's joint centres."""
    points = c3d["data"]["points"][:3].T
    labels = _texts(c3d["parameters"]["POINT"], "LABELS")[: points.shape[1]]
    origins = c3d["data"]["rotations"][:3, 3].T
    segments = _texts(c3d["parameters"].get("ROTATION", {}), "LABELS")
    if not segments or origins.shape[:2] != (len(points), len(segments)):
        return labels, points
    return labels + segments, np.concatenate([points[:, : len(labels)], origins], axis=1)


def _check_whole(path: Path) -> int:
    """Refuse a half-copied file, of which ezc3d would silently read a part, or never return.

    Where the header cannot count the frames, return how many there must be, and else 0.
    """
    size = path.stat().st_size
    with path.open("rb") as file:
        header = file.read(_BLOCK)
        if size < 2 * _BLOCK or header[1] != _SIGNATURE or not header[0]:
            raise ValueError("not a C3D file")
        file.seek((header[0] - 1) * _BLOCK)
        processor = file.read(4)[3]
    order = ">" if processor == _MIPS else "<"
    n_points, n_analog, first, last, _, _, start = struct.unpack_from(order + "5HIH", header, 2)
    # A negative scale means floats. Its sign lies in another byte for each kind of processor.
    floats = header[{_INTEL: 15, _DEC: 13, _MIPS: 12}[processor]] >= 0x80
    frame_bytes = (4 * n_points + n_analog) * (4 if floats else 2)
    needed = (start - 1) * _BLOCK + (last - first + 1) * frame_bytes
    if size < needed:
        raise ValueError(f"cut short: it has {size:,} of its {needed:,} bytes")
    if not frame_bytes:
        return 0
    # Past its range, the last frame's number either stays or wraps round. Up to a block is padding.
    wraps, padding = divmod(size - needed, (_LAST_HEADER_FRAME + 1) * frame_bytes)
    is_uncounted = last == _LAST_HEADER_FRAME or (wraps and padding <= _BLOCK)
    return (size - start * _BLOCK) // frame_bytes if is_uncounted else 0
