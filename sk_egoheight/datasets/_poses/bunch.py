"""The one shape in which every pose data set is returned."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.utils import Bunch

from sk_egoheight.pose._camera import CameraCalibration
from sk_egoheight.pose._skeleton import Skeleton


@dataclass
class Recording:
    """The frames of one video that have a pose. Arrays have one row per frame.

    Videos of one performance share a `take`; by default each sequence is its own.
    """

    sequence: str
    person: str
    action: str
    frames: Sequence[object]
    times: np.ndarray
    poses: np.ndarray
    skeleton: Skeleton | None = None
    roots: np.ndarray | None = None
    camera: CameraCalibration | None = None
    n_dropped: int = 0
    take: str = ""


def gather(recordings: Sequence[Recording], target_names: Sequence[str], *, angular: bool) -> Bunch:
    """Join `recordings` into a data set with one row per frame."""
    counts = [len(each.poses) for each in recordings]
    frames = (frame for each in recordings for frame in each.frames)
    roots = [
        np.full((count, 3), np.nan) if each.roots is None else each.roots
        for each, count in zip(recordings, counts, strict=True)
    ]
    return Bunch(
        frames=np.fromiter(frames, dtype=object, count=sum(counts)),
        poses=np.concatenate([each.poses for each in recordings]),
        angular=angular,
        unit="deg" if angular else "m",
        target_names=list(target_names),
        groups=np.repeat([each.person for each in recordings], counts),
        sequences=np.repeat([each.sequence for each in recordings], counts),
        takes=np.repeat([each.take or each.sequence for each in recordings], counts),
        actions=np.repeat([each.action for each in recordings], counts),
        times=np.concatenate([each.times for each in recordings]),
        roots=np.concatenate(roots),
        skeletons={each.sequence: each.skeleton for each in recordings if each.skeleton},
        cameras={each.sequence: each.camera for each in recordings if each.camera},
        n_dropped=sum(each.n_dropped for each in recordings),
    )
