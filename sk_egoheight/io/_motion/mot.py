"""OpenSim's motion (MOT) and storage (STO) files."""

import re

import numpy as np

from sk_egoheight.io._motion.record import FilePath, Motion, open_text, reading
from sk_egoheight.pose._opensim import TRANSLATIONS

_END_OF_HEADER = re.compile(r"^[ \t]*endheader\s*^(.*)", re.I | re.M)
_EMPTY_CELL = re.compile(r"(?<=\t) *(?=\t|$)")
_STATE = re.compile(r"^/.*/([^/]+)/value$")
# Other states; translations; speeds, loads and muscles; force plates; the kneecap's coordinate,
# which OpenSim leaves in radians; and Moco's multipliers and slacks.
_NOT_AN_ANGLE = re.compile(
    r"/|_t[xyz123](_[lr])?$|translation|_(u|speed|moment|reserve)$|force|torque|activation"
    r"|fiber_length|_beta$|^(lambda|gamma)_cid",
    re.I,
)
_ANGLE = re.compile(
    r"angle|flexion|rotation|tilt|a[bd]duction|bending|deviation|pro_?sup|^(lumbar|pelvis|arm)_"
    r"|(_flex|_extension|hip|knee|ankle|shoulder|elbow|wrist)(_[lr])?$",
    re.I,
)
# The titles of OpenSim's other results, which have the coordinates' names and say inDegrees=yes.
_OTHER_RESULT = re.compile(
    r"(speeds|velocities|accelerations|positions|position ?errors|controls|inverse dynamics.*"
    r"|static optimization|actuator ?(forces|speeds|powers))\s*$",
    re.M,
)
_OTHER_TYPE = re.compile(r"^datatype=(vec\d|quaternion|spatialvec)", re.M)


def read_mot(path: FilePath) -> Motion:
    """Read the angles of an OpenSim MOT or STO file.

    Parameters
    ----------
    path : path-like
        The file.

    Returns
    -------
    Motion
        Degrees, under the model's names. ``pelvis_tx``, ``pelvis_ty`` and ``pelvis_tz`` become
        `root`. Other translations, speeds, forces and muscle states are left out.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> lines = ["inDegrees=yes", "endheader", "time pelvis_ty knee_angle_r", "0 0.93 12"]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "knee.mot")
    ...     _ = path.write_text("\\n".join(lines))
    ...     motion = read_mot(path)
    >>> motion.target_names, motion.poses.tolist(), motion.root.tolist()
    (('knee_angle_r',), [[12.0]], [[0.0, 0.93, 0.0]])
    """
    with reading(path, "MOT") as file:
        with open_text(file) as stream:
            text = stream.read()
        if not (labels := _END_OF_HEADER.search(text)):
            raise ValueError("not an OpenSim file: no line says endheader")
        header = text[: labels.start()].lower()
        if title := _OTHER_RESULT.match(header) or _OTHER_TYPE.search(header):
            raise ValueError(f"it holds {title[1]}, and no joint angles; give the coordinates")
        separator = "\t" if "\t" in labels[1].strip() else None
        names = [_STATE.sub(r"\1", name.strip()) for name in labels[1].strip().split(separator)]
        if names[0].lower() != "time" or len(set(names)) < len(names):
            raise ValueError("its first column must be time, and each name be used once")
        values = _parse_rows(text[labels.end() :], len(names), header)
        columns = dict(zip(names[1:], values.T[1:], strict=True))
        angles = [name for name in columns if not _NOT_AN_ANGLE.search(name)]
        in_degrees = _in_degrees(header, file.suffix)
        # OpenSim writes inDegrees above muscle activations and EMG too.
        if not angles or not (header.startswith("coordinates") or any(map(_ANGLE.search, angles))):
            raise ValueError("it holds no joint angles; give the result of inverse kinematics")
        poses = np.column_stack([columns[name] for name in angles])
        root = None
        if TRANSLATIONS[1] in columns:
            zeros = np.zeros(len(values))
            root = np.column_stack([columns.get(name, zeros) for name in TRANSLATIONS])
        poses = poses if in_degrees else np.degrees(poses)
        return Motion(values[:, 0], poses, tuple(angles), "deg", root=root)


def _parse_rows(text: str, n_columns: int, header: str) -> np.ndarray:
    text = text.replace(",", ".").replace("(ind)", "")  # Windows spells a gap -nan(ind).
    # An empty last cell with no line end after it is a file cut short, and no gap.
    lines = list(filter(str.strip, text.rstrip(" \t").splitlines()))
    counted = re.search(r"^(?:nrows|datarows)[ \t=]+(\d+)", header, re.M)
    if len(lines) < (n_rows := max(int(counted[1]) if counted else 1, 1)):
        raise ValueError(f"it holds {len(lines)} of its {n_rows} rows")
    lines = [_with_gaps(line, n_columns) for line in lines]
    try:
        values = np.loadtxt(lines).reshape(len(lines), n_columns)
    except ValueError as error:
        raise ValueError(f"each row must hold {n_columns} numbers ({error})") from error
    steps = np.diff(values[:, 0], prepend=-np.inf)
    if not (steps >= 0).all() or (steps[1:] == 0).sum() > len(steps) / 2:
        raise ValueError("its times do not increase")
    return values[steps > 0]  # A simulation's shortest steps are lost in the printed digits.


def _with_gaps(line: str, n_columns: int) -> str:
    """pandas, and so Sports2D, leaves a gap's cell empty. In a full row, spare tabs are padding."""
    has_gaps = line.count("\t") == n_columns - 1 and len(line.split()) < n_columns
    return _EMPTY_CELL.sub("nan", line) if has_gaps else line


def _in_degrees(header: str, suffix: str) -> bool:
    flag = re.search(r"indegrees\s*=\s*(yes|no)", header)
    if stated := flag or re.search(r"^angles are in (degrees|radians)", header, re.M):
        return stated[1] in ("yes", "degrees")
    if suffix.lower() == ".sto":
        raise ValueError("its header must say inDegrees=yes or inDegrees=no")
    return True
