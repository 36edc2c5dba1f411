"""The simulated inputs that several areas share. Videos stay in the user's cache."""

import numpy as np
from sklearn.utils import Bunch

import sk_egoheight as sk
from tests.motion_files import hinged_angles


def walks(n_people: int) -> Bunch:
    """Two walks of 12 s a person."""
    design = {"mounts": ["waist", "head"], "backgrounds": ["static"]}
    return sk.make_egoheights(n_people=n_people, **design, n_jobs=-1)


def recordings(n_trials: int) -> Bunch:
    """Two people, with trials of 8 s at 60 fps."""
    return sk.make_poses(n_subjects=2, actions=["walk"], n_trials=n_trials, n_jobs=-1)


def body_motion(n_frames: int) -> sk.Motion:
    """The 30 angles at 60 Hz, of a person who stays upright."""
    return sk.Motion(np.arange(n_frames) / 60, hinged_angles(n_frames) / 3, sk.ANGLE_NAMES, "deg")
