"""A user's own videos beside their motion capture."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from sk_egoheight._utils.faults import raise_together
from sk_egoheight.datasets._poses.align import pair_frames
from sk_egoheight.datasets._poses.bunch import Recording, gather
from sk_egoheight.datasets._poses.listing import Entry, read_listing
from sk_egoheight.datasets._poses.targets import centred, select_targets
from sk_egoheight.io._motion.read import read_motion
from sk_egoheight.io._motion.record import FilePath, Motion, MotionError
from sk_egoheight.io._tables.names import TABLE_SUFFIXES
from sk_egoheight.io._video.frames import check_step
from sk_egoheight.io._video.probe import VideoInfo, check_video, probe_video
from sk_egoheight.io._video.source import Frame, Video, as_video

_LEAST_AMC_SHARE = 0.9  # A capture shorter than this share of its video may have the wrong rate.


def load_poses(
    source: Any,
    motion: FilePath | None = None,
    *,
    fps: float | None = None,
    offset: float | None = None,
    rate: float | None = None,
    step: int = 1,
    targets: Sequence[str] | None = None,
    joints: Mapping[str, str] | None = None,
    angular: bool | None = None,
    up: str | None = None,
    center: bool = True,
) -> Bunch:
    """Load videos beside motion capture, with one row per frame that has a pose.

    Frames and poses are aligned by time. Frames outside the capture or in one of its gaps are
    dropped; a gap is never filled in. No frame is decoded until a pipeline needs it.

    Parameters
    ----------
    source : path, array or Video
        With `motion`: a video file, a folder of frames, or frames in memory. Without it: a table
        of recordings, with columns ``video`` and ``motion``, and optionally ``person``,
        ``action``, ``fps``, ``offset`` and ``rate``.
    motion : path-like, optional
        A BVH, AMC, C3D, TRC or MOT file, or a table of poses (see :func:`read_motion`).
    fps : float, optional
        The frame rate of a folder or an array.
    offset : float, optional
        The time on the capture's clock, in seconds, of the video's first frame. By default 0, or
        the first time in a TRC file that starts one sample after 0.
    rate : float, optional
        The frame rate of an AMC file. 120 by default.
    step : int, default=1
        Keep every `step`-th frame.
    targets : sequence of str, optional
        The angles or points to keep. By default, all but those that were never captured, and
        points seen less than half as often as the others, which a warning names.
    joints : dict, optional
        Names of unrecognised joints, as in :func:`read_bvh`.
    angular : bool, optional
        True turns joint centres into the 30 angles. It also says what a table of poses holds,
        if its headers do not.
    up : {"x", "y", "z", "-x", "-y", "-z"}, optional
        The capture's vertical axis, as in :func:`read_motion`.
    center : bool, default=True
        Give points relative to the middle of the hip joints, or else to their own mean.
        A cropped image shows the pose, but not where the person stands.

    Returns
    -------
    Bunch
        frames : object ndarray of shape (n,)
            Lazy :class:`Frame` rows.
        poses : ndarray of shape (n, n_targets)
            In `unit` ("deg", "m", or "" if a table names none), named by `target_names`.
        angular : bool
            Whether `poses` holds angles.
        groups, sequences, takes, actions : ndarray of shape (n,)
            Each row's person, video, motion file and action.
        times : ndarray of shape (n,)
            Seconds into the video.
        roots : ndarray of shape (n, 3)
            The position of the pelvis, or the centre that was subtracted; else NaN.
        skeletons, cameras : dict
            By sequence, where known.
        n_dropped : int
            The frames that had no pose.

    Examples
    --------
    >>> import numpy as np, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     table = pathlib.Path(folder, "poses.csv")
    ...     _ = table.write_text("time,knee_deg\\n0,10\\n0.1,30\\n")
    ...     data = load_poses(np.zeros((4, 48, 64), np.uint8), table, fps=20)
    >>> data.poses.ravel().tolist(), data.n_dropped
    ([10.0, 20.0, 30.0], 1)
    """
    check_step(step)
    if motion is not None:
        name = os.path.basename(os.path.normpath(as_video(source).name))
        entries = [Entry(source, motion, name, fps=fps, rate=rate, offset=offset)]
    elif str(source).lower().endswith(TABLE_SUFFIXES):
        entries = read_listing(source, {"fps": fps, "rate": rate, "offset": offset})
    else:
        raise ValueError("Give a video with its motion file, or a table that lists recordings")

    read = lru_cache(maxsize=8)(partial(read_motion, joints=joints, angular=angular, up=up))
    recordings: list[Recording] = []
    faults: list[Exception] = []
    first: Motion | None = None
    left_out: set[str] = set()
    for entry in entries:
        try:
            whole = read(os.fspath(entry.motion), rate=entry.rate)
            capture = select_targets(whole, entry, targets, first, left_out)
            first = first or capture
            recordings.append(_record(entry, centred(capture, whole) if center else capture, step))
        except (ValueError, OSError) as error:
            kind = OSError if isinstance(error, OSError) else ValueError
            faults.append(kind(f"{entry.place}{error}") if entry.place else error)
    raise_together(faults)
    assert first is not None
    data = gather(recordings, first.target_names, angular=first.angular)
    data.unit = first.unit
    return data


def _record(entry: Entry, motion: Motion, step: int) -> Recording:
    video = check_video(Video(entry.video, fps=entry.fps))
    info = probe_video(video)
    whole = np.isfinite(motion.poses).all(axis=1)
    try:
        _check_usable(entry, motion, whole, info)
        pairing = pair_frames(video, info, motion, whole, _offset(entry, motion))
    except ValueError as error:
        raise MotionError(f"{video.name} and {entry.motion}: {error}") from error
    if not len(pairing.frames):
        raise MotionError(f"{video.name}: no frame falls within {entry.motion}; check the offset")
    indices = pairing.frames[::step]
    boxes: list[Any] = [None] * len(indices)
    if motion.boxes is not None:
        blended = pairing.blend(motion.boxes)[::step]
        boxes = [box if np.isfinite(box).all() else None for box in blended]
    times = info.times[indices]
    if np.isnan(times[0]) and motion.times is not None:
        times = motion.times[pairing.before[::step]]
    return Recording(
        entry.sequence,
        entry.person or "unknown",
        entry.action or "unknown",
        [Frame(video, index, box) for index, box in zip(indices.tolist(), boxes, strict=True)],
        times,
        pairing.blend(motion.poses, angular=motion.angular)[::step],
        motion.skeleton,
        None if motion.root is None else pairing.blend(motion.root)[::step],
        n_dropped=info.n_frames - len(pairing.frames),
        take=os.path.realpath(entry.motion),
    )


def _offset(entry: Entry, motion: Motion) -> float:
    """Return the time on the capture's clock of the video's first frame."""
    if entry.offset is None and str(entry.motion).lower().endswith(".trc"):
        assert motion.times is not None
        # Pose2Sim, for one, stamps its first frame with the time of one frame, not 0.
        if len(motion.times) > 1 and np.isclose(motion.times[1], 2 * motion.times[0], rtol=0.05):
            return float(motion.times[0])
    return entry.offset or 0.0


def _check_usable(entry: Entry, motion: Motion, whole: np.ndarray, info: VideoInfo) -> None:
    if not whole.any():
        worst = motion.target_names[np.isnan(motion.poses).sum(axis=0).argmax()]
        raise ValueError(f"every pose has a gap, most often in {worst}; choose the targets")
    if entry.rate is None and str(entry.motion).lower().endswith(".amc"):
        assert motion.times is not None
        seconds = motion.times[-1] - (entry.offset or 0.0)
        if seconds < _LEAST_AMC_SHARE * info.times[-1]:
            raise ValueError(
                f"the video lasts {info.duration:.1f} s and the capture, at the usual 120 Hz, "
                f"{seconds:.1f} s. AMC does not record its rate: give it"
            )
