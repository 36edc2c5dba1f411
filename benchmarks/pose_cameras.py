"""How often a one-camera pose model refuses frames: python -m benchmarks.pose_cameras."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd

from benchmarks._data import REAL_DATA
from sk_egoheight import Frame, PersonCropper, Video, make_poses, probe_video, read_frames

_SEEDS = range(11, 17)
_N_FRAMES, _SIDE = 48, 480
# Each pair was filmed from about one spot, with the camera set up again.
_REAL_CAMERAS = [
    *([f"pose2sim/cam0{number}.mp4"] for number in range(1, 5)),
    ["people/squat.mp4", "people/sit-to-stand.mp4"],
    ["people/walk.mp4", "people/walk-swaying.mp4"],
]
Rows = dict[str, list[Frame]]


def rows_of(video: object) -> Rows:
    """Return a video's frames in each of the ways that the cropper takes them."""
    step = max(1, probe_video(video).n_frames // _N_FRAMES)
    images = read_frames(video, color=True, max_side=_SIDE, step=step)[0]
    video = Video(images, fps=30)
    boxes = PersonCropper().locate([video])[0]
    seen = np.flatnonzero(np.isfinite(boxes[:, 0]))
    return {
        "video": [Frame(video, i) for i in seen],
        "video, boxes": [Frame(video, i, boxes[i]) for i in seen],
        "images": [Frame(images[i, None], 0) for i in seen],
        "images, boxes": [Frame(images[i, None], 0, boxes[i]) for i in seen],
    }


def trials(cameras: list[list[Rows]], kind: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each case, and whether each of its frames is refused."""

    def refused(train: list[Frame], test: list[Frame]) -> np.ndarray:
        return PersonCropper().fit(train).refusals(test).astype(bool)

    for clips in cameras:
        for clip in clips:
            half = len(clip[kind]) // 2
            yield "the other half of the clip", refused(clip[kind][:half], clip[kind][half:])
        for train, test in permutations(clips, 2):
            yield "another person", refused(train[kind], test[kind])
    for own, other in permutations(cameras, 2):
        yield "another camera", refused(own[0][kind], other[0][kind])


def main() -> None:
    design = {"actions": ["walk"], "n_trials": 1, "duration": 6, "fps": 8, "size": (240, 320)}
    rooms = [make_poses(random_state=seed, **design) for seed in _SEEDS]
    simulated = [sorted({frame.video.name for frame in room.frames}) for room in rooms]
    real = [[REAL_DATA / name for name in names] for names in _REAL_CAMERAS]
    records = []
    for data, videos in (("simulated", simulated), ("real", real)):
        cameras = [list(map(rows_of, clips)) for clips in videos]
        records += [
            {"data": data, "case": case, "rows": kind, "frames": len(found), "refused": found.sum()}
            for kind in cameras[0][0]
            for case, found in trials(cameras, kind)
        ]
    print(pd.DataFrame(records).groupby(["data", "case", "rows"]).sum().to_string())


if __name__ == "__main__":
    main()
