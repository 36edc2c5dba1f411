"""Simulated bodies, and the keypoints that a camera sees of them."""

from functools import cache

import cv2
import numpy as np

from sk_egoheight import Video, euler_to_matrix, forward_kinematics
from sk_egoheight.datasets._figures.motions import make_style, perform
from sk_egoheight.pose._stick_figure import LIMB_JOINTS, TO_BONES, TO_DETECTED_JOINTS

HEIGHT, WIDTH, FOV = 180, 320, 68
FOCAL = WIDTH / 2 / np.tan(np.radians(FOV / 2))
CAMERA_HEIGHT = 1.3


@cache
def performance(action="walk", seconds=3, fps=20, seed=0):
    """Return angles, and joints in the room with y up."""
    rng = np.random.default_rng(seed)
    style = make_style(rng)
    angles, root = perform(action, style, np.arange(seconds * fps) / fps, rng)
    return angles, forward_kinematics(angles, style.skeleton, root)


def on_camera_axes(joints, azimuth=0, distance=6):
    turned = joints @ euler_to_matrix([azimuth, 0, 0], "YXZ")
    return turned * (1, -1, -1) + (0, CAMERA_HEIGHT, distance)


def keypoints_of(seen, noise_m=0.008):
    limbs = seen[:, LIMB_JOINTS]
    points = TO_DETECTED_JOINTS @ TO_BONES @ limbs + seen[:, :1]
    points += np.random.default_rng(0).normal(0, noise_m, points.shape)
    keypoints = np.full((len(seen), 17, 3), np.nan)
    keypoints[:, 5:, :2] = FOCAL * points[..., :2] / points[..., 2:] + (WIDTH / 2, HEIGHT / 2)
    keypoints[:, 5:, 2] = 1
    return keypoints


def backdrop(n_frames, fps=20, pan=0):
    """A textured scene with nobody in it, which slides by `pan` pixels a frame."""
    texture = np.random.default_rng(0).integers(0, 256, (HEIGHT // 6, WIDTH // 6), np.uint8)
    scene = cv2.resize(texture, (WIDTH, HEIGHT))
    return Video(np.stack([np.roll(scene, pan * i, axis=1) for i in range(n_frames)]), fps=fps)
