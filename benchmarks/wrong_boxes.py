"""What a wrong box does to a pose and its band: python -m benchmarks.wrong_boxes.

A model fitted on one simulated trial of each action sees the other with sharp shadows drawn in.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.cropper import RIGHT, SHADOWS, SHARP, box_errors, shadowed
from sk_egoheight import Frame, Video, make_pose_pipeline, make_poses, read_frames
from sk_egoheight._utils.quantiles import Z_90
from sk_egoheight.pose import wrap_degrees
from sk_egoheight.preprocessing._person.background import estimate_background
from sk_egoheight.preprocessing._person.silhouette import find_silhouettes
from sk_egoheight.preprocessing._person.window import spread_evenly


def _shadowed_copies(rows: np.ndarray) -> Iterator[tuple[list[Frame], np.ndarray]]:
    """Yield the frames with each shadow, and the boxes that are found with none."""
    indices = [row.index for row in rows]
    frames = read_frames(rows[0].video, color=True, indices=indices, max_side=320)[0]
    background = estimate_background(frames[spread_evenly(len(frames))])
    masks, boxes, *_ = zip(*(next(find_silhouettes(x, background)) for x in frames), strict=True)
    for lean, drop in SHADOWS:
        video = Video(shadowed((frames, np.array(boxes), masks), lean, drop, SHARP))
        yield [Frame(video, index) for index in range(len(frames))], np.array(boxes)


def main() -> None:
    data = make_poses(step=4)
    tested = np.unique(data.sequences)[1::2]
    train, varies = ~np.isin(data.sequences, tested), data.poses.std(axis=0) > 1
    model = make_pose_pipeline()
    model.fit(data.frames[train], data.poses[train], regressor__groups=data.sequences[train])
    tables = []
    for rows in (data.sequences == name for name in tested):
        baseline = np.abs(wrap_degrees(data.poses[train].mean(axis=0) - data.poses[rows]))
        for frames, boxes in _shadowed_copies(data.frames[rows]):
            mean, std = model.predict(frames, return_std=True)
            errors = np.abs(wrap_degrees(mean - data.poses[rows]))
            scores = {"error": errors, "mean pose": baseline, "band": Z_90 * std}
            scores["coverage"] = errors < scores["band"]
            table = pd.DataFrame({name: x[:, varies].mean(axis=1) for name, x in scores.items()})
            tables.append(table.assign(wrong=box_errors(model[0].locate(frames), boxes) > RIGHT))
    by_box = pd.concat(tables).dropna().groupby("wrong")
    print(by_box.mean().assign(frames=by_box.size()).round(2).to_string())


if __name__ == "__main__":
    main()
