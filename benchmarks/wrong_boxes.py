"""What a misleading silhouette does to a pose and its band: python -m benchmarks.wrong_boxes.

A model is fitted on one simulated trial of each action, and sees the other with faults drawn in.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.cropper import BLUISH, SHADOWS, SHARP, flickering, shadowed
from sk_egoheight import Frame, Video, make_pose_pipeline, make_poses, read_frames
from sk_egoheight._utils.quantiles import Z_90
from sk_egoheight.pose import wrap_degrees
from sk_egoheight.preprocessing._person.background import estimate_background
from sk_egoheight.preprocessing._person.silhouette import find_silhouettes
from sk_egoheight.preprocessing._person.window import spread_evenly

_SEED = 2  # The cropper's thresholds were chosen on 0 and 1.
_KNEES = 0.72  # of the body's height, from the top


def _altered(rows: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each kind of fault, with a trial's frames that show it."""
    indices = [row.index for row in rows]
    frames = read_frames(rows[0].video, color=True, indices=indices, max_side=320)[0]
    background = estimate_background(frames[spread_evenly(len(frames))])
    found = [next(find_silhouettes(frame, background)) for frame in frames]
    masks, boxes = np.array([each.mask for each in found]), np.array([each.box for each in found])
    yield "none", frames
    for lean, drop in SHADOWS:
        yield "sharp shadow", shadowed((frames, boxes, masks), lean, drop, SHARP)
        yield "bluish shadow", shadowed((frames, boxes, masks), lean, drop, SHARP, BLUISH)
    yield "flicker", flickering(frames, boxes, masks, 12)
    knees = boxes[:, 1] + _KNEES * (boxes[:, 3] - boxes[:, 1])
    is_lower = np.arange(frames.shape[1])[:, None, None] > knees[:, None, None, None]
    yield "no shins", np.where(is_lower, background["colours"], frames)


def main() -> None:
    data = make_poses(step=4, random_state=_SEED)
    names = np.unique(data.sequences)
    train, varies = np.isin(data.sequences, names[::2]), data.poses.std(axis=0) > 1
    baseline = np.abs(wrap_degrees(data.poses[train].mean(axis=0) - data.poses[~train]))
    order = np.concatenate([np.flatnonzero(data.sequences == name) for name in names])
    tables, usual = [], None
    for trials in zip(
        *(_altered(data.frames[data.sequences == name]) for name in names), strict=True
    ):
        frames = np.empty(len(order), object)
        videos = [Video(each) for _, each in trials]
        frames[order] = [Frame(video, i) for video in videos for i in range(len(video.source))]
        model = make_pose_pipeline()
        model.fit(frames[train], data.poses[train], regressor__groups=data.sequences[train])
        usual = usual or model
        for in_training, each in ((False, usual), (True, model)):
            mean, std = each.predict(frames[~train], return_std=True)
            errors = np.abs(wrap_degrees(mean - data.poses[~train]))
            scores = {"error": errors, "mean pose": baseline, "band": Z_90 * std}
            scores["coverage"] = errors < scores["band"]
            table = pd.DataFrame({name: x[:, varies].mean(axis=1) for name, x in scores.items()})
            tables.append(table.assign(fault=trials[0][0], in_training=in_training))
    table = pd.concat(tables, ignore_index=True)
    by_fault = table.dropna().groupby(["fault", "in_training"], sort=False)
    refused = table.error.isna().groupby([table.fault, table.in_training]).mean()
    print(by_fault.mean().assign(refused=refused).round(2).to_string())


if __name__ == "__main__":
    main()
