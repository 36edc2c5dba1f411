"""What every motion capture reader returns, and the steps that they share."""

import codecs
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import TextIO

import numpy as np

from sk_egoheight.io._tables.names import METRES, column_key
from sk_egoheight.io._tables.numbers import is_gap_code
from sk_egoheight.pose._capture.retargeting import reduce_rig
from sk_egoheight.pose._capture.rig import Rig
from sk_egoheight.pose._capture.up_axis import finite_median
from sk_egoheight.pose._skeleton import ANGLE_NAMES, Skeleton

FilePath = str | os.PathLike[str]
MAX_FILE_BYTES = 2**30
METRES_PER_UNIT = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "in": 0.0254}
# Limbs move too far in a longer time for a straight line between two samples to be the truth.
LONGEST_BLEND_SECONDS = 0.11
# Metres from hip to ankle, from a small child's to a very tall adult's.
_HUMAN_LEGS = (0.35, 1.2)
# The metres that one frame's markers can span, from a finger to a hall, and that a body's do.
_ANY_EXTENT, _BODY_EXTENT = (0.02, 50), (0.5, 5)
_FEWEST_BODY_POINTS, _SAMPLED_FRAMES = 6, 32
# What Vicon, Motive, Cortex, BTK and Qualisys call a trajectory that nobody has labelled.
UNLABELLED = re.compile(
    r"(.*:)?(|(uname)?\*\d*|(unlabell?ed|unnamed|unidentified)[\W_]*\d*|u_\d+|new \d{4})", re.I
)
# Plug-in Gait's results, which converters pass on as if they were markers. The whole name must be
# one of its own, since a lab may call a marker anything.
_MODEL_OUTPUT = re.compile(
    r"(.*[:_])?[LR]?((Hip|Knee|Ankle|Shoulder|Elbow|Wrist|Neck|Waist|GroundReaction|Head|Thorax|Spine"
    r"|Pelvis|FootProgress|ForeFoot)(Angles|Force|Moment|Power)|AbsAnkleAngle|Normali[sz]edGRF)"
)


class MotionError(ValueError):
    """A motion capture file cannot be used. The message names the file and the cause.

    Examples
    --------
    >>> from sk_egoheight import read_motion
    >>> read_motion("walk.fbx")
    Traceback (most recent call last):
    sk_egoheight.io._motion.record.MotionError: walk.fbx: motion must be .bvh, .amc, .c3d, ...
    """


@dataclass(frozen=True, eq=False)
class Motion:
    """One recording of motion capture.

    Attributes
    ----------
    times : ndarray of shape (n_samples,) or None
        Seconds, in order. Only rows with `frames` may share a time. None for
        a table whose rows belong to video frames.
    poses : ndarray of shape (n_samples, n_targets)
        In `unit`. NaN marks a gap in the capture.
    target_names : tuple of str
        One name per column of `poses`.
    unit : {"deg", "m", ""}
        Degrees, metres, or positions from a table that names no unit.
    skeleton : Skeleton or None
        The person's sizes, where the file has them.
    root : ndarray of shape (n_samples, 3) or None
        The position of the pelvis in metres, y up, where the file has a skeleton.
    frames : ndarray of shape (n_samples,) or None
        The frame number or image name of each row, where a table gives it.
    boxes : ndarray of shape (n_samples, 4) or None
        The person's window in pixels, where a table gives it.

    Examples
    --------
    >>> import numpy as np
    >>> Motion(np.arange(3) / 60, np.zeros((3, 1)), ("knee",), "deg").angular
    True
    """

    times: np.ndarray | None
    poses: np.ndarray
    target_names: tuple[str, ...]
    unit: str
    skeleton: Skeleton | None = None
    root: np.ndarray | None = None
    frames: np.ndarray | None = None
    boxes: np.ndarray | None = None

    @property
    def angular(self) -> bool:
        """Whether `poses` holds angles rather than positions."""
        return self.unit == "deg"


@contextmanager
def reading(path: FilePath, kind: str) -> Iterator[Path]:
    """Yield `path`, and turn a parser's complaints into errors that name it."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"{path}: no such file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise MotionError(f"{path}: larger than the limit of 1 GiB for a motion file; split it")
    try:
        yield path
    except MotionError:
        raise
    except ValueError as error:
        raise MotionError(f"{path}: {error}") from error
    except (LookupError, StopIteration) as error:
        raise MotionError(f"{path}: damaged, cut short or not in {kind} format") from error


def open_text(path: Path) -> TextIO:
    """Open a text format that declares no encoding. Only names and paths go beyond ASCII."""
    with path.open("rb") as file:
        if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise ValueError("it is UTF-16 text; save it as UTF-8")
    return path.open(encoding="utf-8-sig", errors="replace")


def check_positive(value: float, name: str) -> float:
    """Return `value` if it is a usable rate or scale."""
    if not 0 < value < np.inf:
        raise ValueError(f"{name} must be a positive number, not {value}")
    return value


def rig_motion(
    rig: Rig,
    times: np.ndarray,
    joints: Mapping[str, str] | None,
    up: str | None,
    scale: float | None = None,
    units: Sequence[float] = (),
) -> Motion:
    """Reduce `rig` to the ten parts, at `scale` metres per unit.

    Without it, take the one of `units` that best gives human legs, or else an average adult's legs.
    """
    angles, pelvis, skeleton = reduce_rig(rig, joints, up)
    if scale is None:
        adult = Skeleton().leg_length / skeleton.leg_length
        possible = units_that_give(skeleton.leg_length, _HUMAN_LEGS, units)
        scale = min(possible, key=lambda unit: abs(np.log(unit / adult)), default=adult)
    check_positive(scale, "scale")
    return Motion(times, angles, ANGLE_NAMES, "deg", skeleton.scaled(scale), pelvis * scale)


def point_motion(times: np.ndarray, points: np.ndarray, names: Sequence[str], unit: str) -> Motion:
    """Wrap the labelled ones of `points` (n, n_points, 3) as positions, each with its own name."""
    if unit.lower() not in METRES:
        raise ValueError(f"unknown unit {unit!r}; expected one such as m, cm or mm")
    kept = [index for index, name in enumerate(names) if not UNLABELLED.fullmatch(name)]
    kept = [index for index in kept if not _MODEL_OUTPUT.fullmatch(names[index])]
    if not kept:
        raise ValueError("none of its points has a label")
    names = without_subject([names[index] for index in kept])
    metres = points.take(kept, axis=1)
    # Capture systems write a lost point as zeros, or as a code such as 9999999.
    x, y, z = np.moveaxis(metres, 2, 0)
    lost = (x == y) & (y == z)
    lost[lost] = (x[lost] == 0) | is_gap_code(x[lost])
    metres[lost] = np.nan
    metres *= _believed(METRES[unit.lower()], metres)
    target_names = tuple(f"{name}_{axis}" for name in _numbered(names) for axis in "xyz")
    return Motion(times, metres.reshape(len(times), -1), target_names, "m")


def _believed(unit: float, points: np.ndarray) -> float:
    """Return metres per unit. Libraries write "mm" by default, whatever the numbers are."""
    sample = points[:: len(points) // _SAMPLED_FRAMES + 1]
    spans = np.fmax.reduce(sample, axis=1) - np.fmin.reduce(sample, axis=1)
    extent = finite_median(spans.max(axis=1))
    if points.shape[1] < _FEWEST_BODY_POINTS or _ANY_EXTENT[0] < extent * unit < _ANY_EXTENT[1]:
        return unit
    if extent > _ANY_EXTENT[1] / unit and finite_median(spans[:, 2]) == 0:
        # A picture and a body in millimetres are both some thousand units across.
        raise ValueError(
            f"its points have no depth and span {extent * unit:,.0f} m, so they are pixels or its "
            "unit is wrong. Give a file of positions in space, or correct the unit in its header"
        )
    return next(units_that_give(extent, _BODY_EXTENT), unit)


def units_that_give(
    length: float, metres: tuple[float, float], units: Sequence[float] = (1, 0.01, 0.001)
) -> Iterator[float]:
    """Yield the `units`, in metres each, in which `length` lies within this range of `metres`."""
    return (unit for unit in units if metres[0] < length * unit < metres[1])


def point_names(target_names: Sequence[str]) -> list[str]:
    """Return the points if each target is the x, y or z of a whole one, and else nothing."""
    points = list(dict.fromkeys(name[:-2] for name in target_names))
    whole = {f"{point}_{axis}" for point in points for axis in "xyz"} == set(target_names)
    return points if whole else []


def without_subject(names: Sequence[str]) -> list[str]:
    """Drop a prefix such as ``Anna:``, if every name has the same one."""
    is_shared = len({name.rpartition(":")[0] for name in names}) == 1
    return [name.rpartition(":")[2] if is_shared else name for name in names]


def _numbered(names: Sequence[str]) -> Iterator[str]:
    """Yield `names`, with ``#2`` after the second that reads the same, and so on."""
    used = set()
    for name in names:
        spellings = chain([name], (f"{name}#{number}" for number in count(2)))
        name = next(spelling for spelling in spellings if column_key(spelling) not in used)
        used.add(column_key(name))
        yield name
