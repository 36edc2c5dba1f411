"""Poses in several videos by either kind of model, where one bad file costs only its own rows."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sk_egoheight._core.parallel import parallel_map
from sk_egoheight.inference._outcome import INPUT_FAULTS, Outcome
from sk_egoheight.io._motion.record import Motion
from sk_egoheight.io._motion.write import write_motion
from sk_egoheight.io._tables.write import write_table
from sk_egoheight.io._video.source import Video
from sk_egoheight.pipelines._methods import OUTPUT_TABLE_SUFFIXES, POSE_SUFFIXES


@dataclass(frozen=True)
class PoseOutcome(Outcome):
    """A video's poses, or the reason why it has none."""

    video: Video
    poses: Any = None  # A `PoseEstimate`, or the `VideoPoses` of a one-camera model.

    def summary(self) -> dict[str, Any]:
        has_person = self.poses.has_person if self.poses else ()
        return {
            "video": self.video.name,
            "frames": len(has_person),
            "frames_with_a_person": int(sum(has_person)),
            "refused": self.refused,
            "error": self.error,
            **(self.poses.summary() if self.answered else {}),
        }

    def to_frame(self) -> pd.DataFrame:
        """A row a frame, or a single row that says what went wrong."""
        if self.poses:
            return self.poses.to_frame()
        return pd.DataFrame({"video": [self.video.name], "status": self.error or self.refused})

    def to_motion(self) -> Motion:
        return self.poses.to_motion()


def estimate_videos(
    estimate: Callable[[Video], Any], videos: list[Video], n_jobs: int | None
) -> list[PoseOutcome]:
    """Run `estimate` on each video. A fault of a file is recorded, not raised."""
    return parallel_map(
        partial(_attempt, estimate), videos, n_jobs=n_jobs, label="Estimating poses"
    )


def _attempt(estimate: Callable[[Video], Any], video: Video) -> PoseOutcome:
    try:
        poses = estimate(video)
    except INPUT_FAULTS as fault:
        return PoseOutcome.failed(fault, video=video)
    refused = None if poses.has_person.any() else f"{video.name}: no person was found in any frame"
    return PoseOutcome(video, poses, refused=refused)


def frame_labels(video: Video, times: np.ndarray, has_person: np.ndarray) -> dict[str, Any]:
    """Return the columns with which a table of poses starts."""
    return {
        "video": video.name,
        "status": np.where(has_person, "ok", "no person"),
        "frame": pd.array(range(len(times)), "Int64"),
        "time": times,
    }


def save_poses(results: Sequence[Any], path: str | os.PathLike[str]) -> None:
    """Write the rows of all `results` to a table, or the motion of the only one."""
    suffix = Path(path).suffix.lower()
    if suffix not in POSE_SUFFIXES:
        raise ValueError(f"{path}: poses can be written as {', '.join(POSE_SUFFIXES)}")
    if suffix in OUTPUT_TABLE_SUFFIXES:
        write_table(pd.concat([each.to_frame() for each in results], ignore_index=True), path)
    else:
        [only] = results
        write_motion(only.to_motion(), path)
