"""The real clips, and the true joints in each of their frames."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from sk_egoheight import KEYPOINT_NAMES, probe_video, read_trc

LIMB_NAMES = KEYPOINT_NAMES[5:]
# The fit's and the bands' settings were chosen on these alone.
TUNING_CLIPS = ("squat", "walk")


@dataclass
class Clip:
    video: Path
    part: str
    truth: np.ndarray  # (frames, 12, 3), metres on the camera's axes; NaN where it is not known.
    up: np.ndarray  # (3,), likewise.


def real_clips(folder: Path) -> list[Clip]:
    people = [_person(video) for video in sorted((folder / "people").glob("*.mp4"))]
    return people + [_camera(video) for video in sorted((folder / "pose2sim").glob("cam*.mp4"))]


def _person(video: Path) -> Clip:
    table = pd.read_csv(video.with_suffix(".csv"), index_col="frame")
    columns = [f"{name}_{axis} (m)" for name in LIMB_NAMES for axis in "xyz"]
    truth = table[columns].reindex(range(probe_video(video).n_frames)).to_numpy()
    part = "people, tuning" if video.stem in TUNING_CLIPS else "people, held out"
    return Clip(video, part, truth.reshape(len(truth), -1, 3), np.full(3, np.nan))


def _camera(video: Path) -> Clip:
    motion = read_trc(video.with_name("balancing.trc"))
    names = [name[0].upper() + name.partition("_")[2].title() for name in LIMB_NAMES]
    # The calibration has z up, and the TRC file y.
    columns = [motion.target_names.index(f"{name}_{axis}") for name in names for axis in "zxy"]
    world = motion.poses[:, columns].reshape(len(motion.poses), -1, 3)
    cameras = tomllib.loads(video.with_name("Calib_qualisys.toml").read_text())
    camera = cameras[video.stem.replace("cam", "cam_")]
    rotation = cv2.Rodrigues(np.array(camera["rotation"]))[0]
    return Clip(
        video, "pose2sim, held out", world @ rotation.T + camera["translation"], rotation[:, 2]
    )
