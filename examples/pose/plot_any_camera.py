"""
Pose with no training
=====================

``estimate_pose("walk.mp4")`` finds the keypoints itself. To need no download, this example gives
it those of a simulated walk, with noise, as another detector would.
"""

import matplotlib.pyplot as plt
import numpy as np

from sk_egoheight import (
    JOINT_NAMES,
    KEYPOINT_NAMES,
    AngleCurveDisplay,
    clinical_angles,
    estimate_pose,
    forward_kinematics,
    make_poses,
)

data = make_poses(n_subjects=1, actions=["walk"], n_trials=1, duration=4, fps=30, size=(240, 320))
sequence = data.sequences[0]
joints = forward_kinematics(data.poses, data.skeletons[sequence], data.roots)
camera = data.cameras[sequence]

keypoints = np.full((len(joints), 17, 2), np.nan)
limbs = [JOINT_NAMES.index(name) for name in KEYPOINT_NAMES[5:]]
keypoints[:, 5:] = camera.project(joints[:, limbs])
keypoints += np.random.default_rng(0).normal(0, 0.7, keypoints.shape)

fov = 2 * np.degrees(np.arctan(320 / 2 / camera.matrix[0, 0]))
pose = estimate_pose(data.frames[0].video, fov=fov, keypoints=keypoints)
pose.steps.round(2)

# %%
# The lifter has seen neither this camera nor this gait.
truth = dict(zip(pose.angles, clinical_angles(joints).T, strict=True))
_, axes = plt.subplots(2, figsize=(7, 5), layout="constrained")
for ax, name in zip(axes, ("left_hip_flexion", "left_knee_flexion"), strict=True):
    AngleCurveDisplay.from_predictions(
        truth[name],
        pose.angles[name],
        std=pose.angles_std[name],
        times=pose.times,
        name=name,
        ax=ax,
    )
plt.show()
