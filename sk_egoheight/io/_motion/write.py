"""Writing a motion for OpenSim or for an animation program."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from sk_egoheight._utils.atomic import atomic_path
from sk_egoheight.io._motion.body import JOINT_COLUMNS, body_of, points_of
from sk_egoheight.io._motion.bvh.write import bvh_layout
from sk_egoheight.io._motion.record import FilePath, Motion, MotionError
from sk_egoheight.pose._opensim import TRANSLATIONS, opensim_axes, to_coordinates
from sk_egoheight.pose._skeleton import ANGLE_NAMES, JOINT_NAMES

_DECIMALS = 6
_NUMBER = f"%.{_DECIMALS}f"
_ORIGIN = "sk_egoheight"  # Marks our own files, which a command may replace; a capture it may not.


def write_motion(motion: Motion, path: FilePath) -> None:
    """Write TRC, OpenSim MOT or BVH, by the file's suffix. A failure leaves an old file whole.

    A body's TRC and MOT share their axes: y is up, and quarter turns about it make the person
    face along x, as OpenSim's models do. MOT has the coordinates of Rajagopal's full-body model.

    A frame with nobody is NaN in TRC, and has no row in MOT. Nor has a frame that lacks an
    angle, unless half of them do, which leaves the angle out. BVH has no gaps and one frame
    time, so it is resampled, a gap holds the last pose, and an added joint ``Gap`` marks it.

    Parameters
    ----------
    motion : Motion
        A body, as the 15 joints (see :func:`joint_motion`) or the 30 angles. Other points can go
        to TRC and other angles to MOT, under their own names and on their own axes.
    path : path-like
        A name that ends in ``.trc``, ``.mot`` or ``.bvh``.

    Raises
    ------
    MotionError
        If the suffix is another, or the format cannot hold the motion.

    Examples
    --------
    >>> import tempfile
    >>> from sk_egoheight import read_motion
    >>> motion = Motion(np.arange(3) / 60, np.zeros((3, 30)), ANGLE_NAMES, "deg")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_motion(motion, f"{folder}/standing.mot")
    ...     read_motion(f"{folder}/standing.mot").target_names[:3]
    ('pelvis_tilt', 'pelvis_list', 'pelvis_rotation')
    """
    path = Path(path).expanduser()
    if (layout := _LAYOUTS.get(path.suffix.lower())) is None:
        raise MotionError(f"{path}: motion can be written as {', '.join(_LAYOUTS)}")
    try:
        header, rows = layout(*_checked(motion))
    except ValueError as error:
        raise MotionError(f"{path}: cannot write this motion: {error}") from error
    formats = ["%d" if layout is _trc_layout else _NUMBER, *[_NUMBER] * (rows.shape[1] - 1)]
    line = (" " if layout is bvh_layout else "\t").join(formats) + "\n"
    rows = rows.round(_DECIMALS) + 0.0  # Adding zero drops the sign of -0.
    body = "".join(line % tuple(row.tolist()) for row in rows).replace("nan", "NaN")
    with atomic_path(path) as scratch:
        scratch.write_text("\n".join([*header, body]), encoding="utf-8", newline="\n")


def _checked(motion: Motion) -> tuple[Motion, np.ndarray]:
    """Return the motion and its times, without the rows that repeat a time, as some videos do."""
    if motion.times is None or np.isnan(motion.times).any():
        raise ValueError("its rows have no times; for frames with no clock, give their fps")
    if motion.poses.shape != (len(motion.times), len(motion.target_names)):
        raise ValueError("it needs a row of poses for each time, and a name for each column")
    if not motion.unit:
        raise ValueError("its positions have no unit; name one in each header, as in knee_x (mm)")
    if not np.isfinite(motion.poses).any():
        raise ValueError("no frame has a pose")
    steps = np.diff(np.round(motion.times, _DECIMALS), prepend=-np.inf)
    if not (steps >= 0).all():
        raise ValueError("its times do not increase")
    rows = steps > 0
    root = None if motion.root is None else motion.root[rows]
    return replace(motion, poses=motion.poses[rows], root=root), motion.times[rows]


def _line(cells: Iterable[object]) -> str:
    """Join cells with tabs. Readers also split at any other white space."""
    return "\t".join(re.sub(r"\s", "_", str(cell)) for cell in cells)


def _trc_layout(motion: Motion, times: np.ndarray) -> tuple[list[str], np.ndarray]:
    if motion.angular or motion.target_names == JOINT_COLUMNS:
        joints = body_of(motion)[0]
        seen = np.isfinite(joints).any(axis=(0, 2))
        points = joints[:, seen] @ opensim_axes(joints).T
        names = [name for name, is_seen in zip(JOINT_NAMES, seen, strict=True) if is_seen]
        # Readers take a point at exactly zero, such as a fixed pelvis, for a lost one.
        points[(points.round(_DECIMALS) == 0).all(axis=2), 1] = 10.0**-_DECIMALS
    else:
        points, names = points_of(motion)
    n_frames = len(times)
    rate = f"{(n_frames - 1) / np.ptp(times) if n_frames > 1 else 1:.6f}"
    facts = {"DataRate": rate, "CameraRate": rate, "NumFrames": n_frames, "NumMarkers": len(names)}
    facts |= {"Units": "m", "OrigDataRate": rate, "OrigDataStartFrame": 1}
    facts["OrigNumFrames"] = n_frames
    header = [
        _line(["PathFileType", 4, "(X/Y/Z)", _ORIGIN]),
        _line(facts),
        _line(facts.values()),
        _line(["Frame#", "Time", *(cell for name in names for cell in (name, "", ""))]),
        _line(["", "", *(f"{axis}{i + 1}" for i in range(len(names)) for axis in "XYZ")]),
        "",
    ]
    return header, np.column_stack([np.arange(n_frames) + 1, times, points.reshape(n_frames, -1)])


def _mot_layout(motion: Motion, times: np.ndarray) -> tuple[list[str], np.ndarray]:
    if not motion.angular or set(motion.target_names) >= set(ANGLE_NAMES):
        columns = to_coordinates(*body_of(motion))
        if motion.angular and motion.root is None:
            columns = {name: columns[name] for name in columns if name not in TRANSLATIONS}
    else:
        columns = dict(zip(motion.target_names, motion.poses.T, strict=True))
        if motion.root is not None:
            columns |= zip(TRANSLATIONS, motion.root.T, strict=True)
    # One NaN spoils the splines that OpenSim fits to a column, while its times may be uneven.
    counts = {name: np.isfinite(values).sum() for name, values in columns.items()}
    columns = {name: columns[name] for name in columns if counts[name] > max(counts.values()) / 2}
    if not columns:
        raise ValueError("no frame has both shoulders and both hips")
    rows = np.column_stack([times, *columns.values()])
    rows = rows[np.isfinite(rows).all(axis=1)]
    if not len(rows):
        raise ValueError("no frame has all the angles that most frames have")
    header = ["Coordinates", "version=1", f"nRows={len(rows)}", f"nColumns={rows.shape[1]}"]
    header += ["inDegrees=yes", f"software={_ORIGIN}", "endheader", _line(["time", *columns])]
    return header, rows


_LAYOUTS = {".trc": _trc_layout, ".mot": _mot_layout, ".bvh": bvh_layout}
