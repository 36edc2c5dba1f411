"""Motion that is new to the lifter: python -m benchmarks.real_pose.unusual.

The motion is real, from mocap.cs.cmu.edu, and its keypoints are simulated. The shipped lifter has
seen all of it, so a smaller one is trained on the rest.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation
from sklearn.pipeline import Pipeline

from benchmarks._data import REAL_DATA
from benchmarks.real_pose._scores import coverage, errors, knee_angles
from sk_egoheight import (
    KeypointEmbedding,
    PoseLifter,
    Video,
    estimate_pose,
    forward_kinematics,
    read_motion,
)
from sk_egoheight.gaussian_process._lifting.lifter import train_lifter
from sk_egoheight.pose._stick_figure import (
    ADULT_BONES,
    HIPS,
    LIMB_JOINTS,
    TO_BONES,
    TO_DETECTED_JOINTS,
)

KINDS = {
    "walking and exercise": r"test_walking_1.|13_31|14_20",
    "jumping and football": r".*(jumping|soccer).*|01_01|02_04",
    "climbing": r"01_(02|05|06|08|12)",
    "martial arts": r"martial.*",
    "Indian dance": r"indian.*",
}
FPS, N_FRAMES, CLIPS_A_KIND, SIDE = 30, 90, 24, 160
_FOCAL = SIDE / 2 / np.tan(np.radians(68 / 2))
_NOISE_M = 0.01  # Of each of three parts: one that lasts, one that drifts, and one a frame.


def captures(folder: Path) -> dict[str, np.ndarray]:
    """Return each trial's limb joints at 30 Hz, y up, in metres for an adult of usual stature."""
    trials = {}
    for path in sorted(folder.glob("*/*")):
        if path.suffix in (".amc", ".bvh"):
            rows = np.s_[1 :: 1 if path.parent.name == "varied" else 4]
            motion = read_motion(path)
            joints = forward_kinematics(motion.poses[rows], motion.skeleton, motion.root[rows])
            trials[path.stem] = joints[:, LIMB_JOINTS]
        elif path.suffix == ".npz":
            trials |= {name: joints[1:] for name, joints in np.load(path).items()}
    return {
        name: joints * ADULT_BONES.sum() / np.linalg.norm(TO_BONES @ joints[0], axis=1).sum()
        for name, joints in trials.items()
    }


def lifter_without_the_kinds(trials: dict[str, np.ndarray]) -> Pipeline:
    known = [
        each for name, each in trials.items() if not re.fullmatch("|".join(KINDS.values()), name)
    ]
    groups = np.repeat(np.arange(len(known)), [len(each) for each in known])
    bones = TO_BONES @ np.concatenate(known)
    return train_lifter(bones, groups, KeypointEmbedding(), n_views=300_000, n_inducing=200, seed=0)


def views(
    trials: dict[str, np.ndarray], seed: int
) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """Yield a kind, then keypoints, true joints and the true vertical, from random cameras."""
    rng = np.random.default_rng(seed)
    for kind, pattern in KINDS.items():
        names = [name for name in trials if re.fullmatch(pattern, name)]
        for name in np.resize(rng.permutation(names), CLIPS_A_KIND):
            joints = trials[name][rng.integers(max(1, len(trials[name]) - N_FRAMES)) :][:N_FRAMES]
            joints = joints - joints.mean(axis=(0, 1))
            angles = rng.uniform(0, 360), rng.normal(10, 10), rng.normal(0, 3)
            turn = np.diag([1, -1, -1]) @ Rotation.from_euler("yxz", angles, True).as_matrix()
            distance = 2 * np.linalg.norm(joints, axis=-1).max() + rng.uniform(0.5, 3)
            truth = joints @ turn.T + (0, 0, distance)
            points = TO_DETECTED_JOINTS @ TO_BONES @ truth + truth[:, HIPS].mean(1, keepdims=True)
            lasting, drifting, each = rng.normal(0, _NOISE_M, (3, *points.shape))
            drifting = gaussian_filter1d(drifting, 3, axis=0)
            points += lasting[0] + drifting * _NOISE_M / drifting.std() + each
            keypoints = np.full((len(points), 17, 2), np.nan)
            keypoints[:, 5:] = _FOCAL * points[..., :2] / points[..., 2:] + SIDE / 2
            yield kind, keypoints, truth, turn[:, 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="The bands were set on 0.")
    seed, trials, model = parser.parse_args().seed, captures(REAL_DATA / "mocap"), PoseLifter()
    model.lifter_ = lifter_without_the_kinds(trials)
    scene = cv2.resize(np.random.default_rng(0).integers(0, 256, (24, 24), np.uint8), (SIDE, SIDE))
    rows, mean_knee = [], knee_angles(np.concatenate(list(trials.values()))).mean()
    for kind, keypoints, truth, up in views(trials, seed):
        video = Video(np.repeat(scene[None], len(truth), axis=0), fps=FPS)
        pose = estimate_pose(video, stature=170, keypoints=keypoints, model=model)
        scores = errors(pose.joints[:, LIMB_JOINTS], truth) | coverage(pose, truth, up)
        baseline = np.abs(knee_angles(truth) - mean_knee).mean()
        sideways = estimate_pose(
            video, keypoints=keypoints[..., ::-1] * (1, -1) + (0, SIDE), model=model
        )
        is_same = (sideways.angles - pose.angles)["trunk_lateral_flexion"].abs().mean() < 5
        scores |= {
            "mean knee angle, degrees": baseline,
            "with steps, %": 100 * (not pose.steps.empty),
            "sideways: stood upright, %": 100 * is_same,
            "sideways: no lean, %": 100 * (not sideways.is_up_known),
        }
        rows.append({"motion": kind} | scores)
    print(pd.DataFrame(rows).groupby("motion", sort=False).mean().round(1).to_string())


if __name__ == "__main__":
    main()
