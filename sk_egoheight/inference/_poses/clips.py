"""`estimate_pose` over several videos, where one bad file costs only its own rows."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sk_egoheight._core.parallel import parallel_map
from sk_egoheight.inference._answer import INPUT_FAULTS
from sk_egoheight.inference._poses.estimate import estimate_pose
from sk_egoheight.inference._poses.outcome import PoseOutcome
from sk_egoheight.inference._poses.result import PoseEstimate
from sk_egoheight.io._motion.angles import angle_ranges
from sk_egoheight.io._motion.record import Motion
from sk_egoheight.io._video.source import Video

_UP_UNKNOWN = (
    "The person lies down, or the video plays sideways, and the footage does not tell which. "
    "So the trunk's lean, the position and the steps are left out."
)


@dataclass(frozen=True)
class ClipPoses(PoseOutcome):
    """What `estimate_pose` made of a video."""

    pose: PoseEstimate | None = None

    @property
    def has_person(self) -> np.ndarray:
        return np.zeros(0, bool) if self.pose is None else self.pose.has_person

    def summary(self) -> dict[str, Any]:
        pose, record = self.pose, super().summary()
        if pose is None or not self.answered:
            return record
        return record | {
            "people": pose.n_people,
            "fixed_camera": pose.is_camera_fixed,
            "note": None if pose.is_up_known else _UP_UNKNOWN,
            "ranges": angle_ranges(pose.angles),
            "steps": json.loads(pose.steps.round(3).to_json(orient="records")),
        }

    def _frame_rows(self) -> pd.DataFrame:
        assert self.pose is not None
        return self.pose.to_frame()

    def to_motion(self) -> Motion:
        assert self.pose is not None
        return self.pose.to_motion()


def estimate_clips(videos: list[Video], n_jobs: int | None, **options: Any) -> list[ClipPoses]:
    """Run `estimate_pose` with `options`. A fault of a file is recorded, not raised."""
    return parallel_map(
        partial(_estimate, **options), videos, n_jobs=n_jobs, label="Estimating poses"
    )


def _estimate(video: Video, **options: Any) -> ClipPoses:
    try:
        pose = estimate_pose(video, **options)
    except INPUT_FAULTS as fault:
        return ClipPoses.failed(fault, video=video)
    return ClipPoses(video, pose).refused_if_empty()
