import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sk_egoheight.io._tables.keypoints import read_keypoint_table
from sk_egoheight.pose import KEYPOINT_NAMES

POINTS = np.random.default_rng(0).uniform([10, 10, 0.1], [600, 400, 1], (4, 17, 3)).round(2)


def camel(name):
    return name[0] + name.title().replace("_", "")[1:]


def short(name):
    return name.title().replace("Left_", "L").replace("Right_", "R")


def wide(spell=lambda i, name, c: f"{name}_{c}", confidence="score"):
    channels = ("x", "y", confidence)
    headers = [spell(i, name, c) for i, name in enumerate(KEYPOINT_NAMES) for c in channels]
    return pd.DataFrame(POINTS.reshape(4, -1), columns=headers)


def long(names=KEYPOINT_NAMES):
    rows = [(f, name, *POINTS[f, i]) for f in range(4) for i, name in enumerate(names)]
    return pd.DataFrame(rows, columns=["frame", "keypoint", "x", "y", "confidence"])


def deeplabcut(*people):
    levels = {"scorer": ["net"], "individuals": people, "bodyparts": KEYPOINT_NAMES}
    levels = {name: v for name, v in levels.items() if v} | {"coords": ["x", "y", "likelihood"]}
    columns = pd.MultiIndex.from_product(levels.values(), names=list(levels))
    return pd.DataFrame(np.tile(POINTS.reshape(4, -1), len(people) or 1), columns=columns)


def both_ways(frame, folder):
    frame.to_csv(folder / "points.csv", index=frame.columns.nlevels > 1)
    return frame, folder / "points.csv"


LAYOUTS = {
    "left_knee_x": wide(),
    "LKnee_x": wide(lambda i, name, c: f"{short(name)}_{c}", "conf"),
    "x_left_knee": wide(lambda i, name, c: f"{c}_{name}", "visibility"),
    "leftKnee.x": wide(lambda i, name, c: f"{camel(name)}.{c}", "confidence"),
    "leftKneeX": wide(lambda i, name, c: camel(name) + c.title()),
    "LEFT_KNEE_X": wide(lambda i, name, c: f"{name}_{c}".upper()),
    "pose_left_knee_x (px)": wide(lambda i, name, c: f"pose_{name}_{c} (px)"),
    "x0": wide(lambda i, name, c: f"{c}{i}", "c"),
    "x1": wide(lambda i, name, c: f"{c}{i + 1}", "c"),
    "kp0_x": wide(lambda i, name, c: f"kp{i}_{c}", "likelihood"),
    "other points, in another order": wide().assign(neck_x=5, neck_y=6, nose_z=1).iloc[:, ::-1],
    "long": long().sample(frac=1, random_state=0),
    "long, numbered": long(range(17)),
    "DeepLabCut": deeplabcut(),
    "DeepLabCut, one individual": deeplabcut("a"),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_keypoints(name, tmp_path):
    for source in both_ways(LAYOUTS[name], tmp_path):
        assert_allclose(read_keypoint_table(source)[0], POINTS)


def test_frames_and_times_order_the_rows(tmp_path):
    assert read_keypoint_table(wide())[1:] == (None, None)
    frame = wide().assign(**{"Frame": [3, 4, 6, 7], "Time (ms)": [300, 400, 600, 700]})
    frame[::-1].to_excel(tmp_path / "points.xlsx", index=False)
    keypoints, frames, times = read_keypoint_table(tmp_path / "points.xlsx")
    assert_allclose(keypoints, POINTS)
    assert_allclose([frames, 10 * times], [[3, 4, 6, 7]] * 2)


def test_missing_points_have_no_position_and_no_confidence(tmp_path):
    frame = wide().iloc[:, 15:].filter(regex="_[xy]$")
    frame.loc[1, ["left_hip_x", "left_hip_y"]] = 0
    frame.loc[2, "right_ankle_y"] = np.nan
    expected = np.dstack([POINTS[..., :2], np.ones((4, 17))])
    expected[:, :5] = expected[1, 11] = expected[2, 16] = np.nan, np.nan, 0
    for source in both_ways(frame, tmp_path):
        assert_allclose(read_keypoint_table(source)[0], expected)


def test_arrays(tmp_path):
    path = tmp_path / "points.npy"
    for array in POINTS, POINTS[:, None], POINTS.reshape(4, 51), POINTS[..., :2]:
        np.save(path, array)
        assert_allclose(read_keypoint_table(path)[0][..., :2], POINTS[..., :2])
    for array, cause in (np.stack([POINTS] * 2, 1), "several people"), (POINTS[:, 1:], "shape"):
        np.save(path, array)
        with pytest.raises(ValueError, match=f"points.npy.*{cause}"):
            read_keypoint_table(path)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (wide().assign(frame=[0, 0, 1, 1]), "several people"),
        (pd.concat([long(), long()]), "several people"),
        (deeplabcut("a", "b"), "several people"),
        (wide().add_prefix("p1_").join(wide().add_prefix("p2_")), "several people"),
        (wide() / 640, "normalised"),
        (wide().drop(columns="left_knee_y"), "no x and y for left_knee"),
        (wide().assign(LKnee_x=1, LKnee_y=2), "both left_knee_x and LKnee_x"),
        (wide(lambda i, name, c: f"{c}{i}").assign(x17=5, y17=6), "not COCO's 17"),
        (long().drop(columns="frame"), "needs a frame or time"),
    ],
)
def test_what_cannot_be_used_is_named(frame, cause, tmp_path):
    for source in both_ways(frame, tmp_path):
        with pytest.raises(ValueError, match=cause):
            read_keypoint_table(source)
