"""Simulated videos of a moving body with known angles."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from sk_egoheight._core.fingerprint import fingerprint
from sk_egoheight.datasets._figures.motions import ACTIONS
from sk_egoheight.datasets._figures.room import make_room
from sk_egoheight.datasets._figures.trials import Trial, captured_trial, generator, invent_trials
from sk_egoheight.datasets._poses.load import load_poses
from sk_egoheight.datasets._simulation import (
    check_frame_size,
    check_names,
    check_number,
    check_seed,
    write_set,
)
from sk_egoheight.io._motion.record import FilePath
from sk_egoheight.io._video.frames import check_step
from sk_egoheight.pose._camera import CameraCalibration

_LISTING = "recordings.csv"
_LONGEST_SECONDS = 600
_USUAL_SECONDS = 8


def make_poses(
    directory: FilePath | None = None,
    *,
    motions: Sequence[FilePath] | None = None,
    groups: Sequence[str] | None = None,
    actions: Sequence[str] | None = None,
    n_subjects: int = 3,
    n_trials: int = 2,
    duration: float | None = None,
    fps: float = 60,
    size: tuple[int, int] = (480, 640),
    noise: float = 3,
    step: int = 1,
    random_state: int | np.random.RandomState | None = 0,
    n_jobs: int | None = None,
) -> Bunch:
    """Render a dressed body in a cluttered room as H.264 files, with its angles in each frame.

    Subjects differ in build, clothes and motion. They walk and jog in a circle and box, or play
    the `motions` given. One fixed camera sees them all. Finished files are reused, so an
    interrupted call resumes.

    Parameters
    ----------
    directory : path, optional
        Where the videos, their tables of angles and ``recordings.csv`` go. By default, a folder
        in the user's cache that is named after the parameters.
    motions : sequence of paths, optional
        BVH or AMC files, or tables of the 30 angles. A path too long for the room is shortened,
        and the room is empty during a gap.
    groups : sequence of str, optional
        The person in each of `motions`. By default, the file's name up to its first underscore.
    actions : sequence of str, optional
        A choice of "walk", "jog" and "box" (all by default), or a label for each of `motions`.
    n_subjects, n_trials : int, default=3 and 2
        Without `motions`: the number of people, and of videos per person and action.
    duration : float, optional
        Seconds in a video, up to 600. By default 8, or all of a motion file.
    fps : float, default=60
        Frames per second, from 5 to 240.
    size : (int, int), default=(480, 640)
        Height and width in pixels, both even.
    noise : float, default=3
        The deviation of the sensor's noise, in grey levels.
    step : int, default=1
        Return every `step`-th frame. The files hold them all.
    random_state : int, RandomState or None, default=0
        Picks the room, the camera, the subjects and their motion.
    n_jobs : int, optional
        Videos rendered at once. It does not change the result.

    Returns
    -------
    Bunch
        As :func:`load_poses` gives for the table at its ``filename``, and with ``roots``,
        ``skeletons`` and ``cameras`` filled in.

    Raises
    ------
    FileExistsError
        If `directory` holds another set, or other files under the names that this one needs.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sk_egoheight import make_poses
    >>> with TemporaryDirectory() as folder:
    ...     data = make_poses(folder, n_subjects=1, n_trials=1, duration=1, fps=5, size=(60, 80))
    >>> data.poses.shape, data.actions[::5].tolist()
    ((15, 30), ['walk', 'jog', 'box'])
    """
    check_step(step)
    seed, size = check_seed(random_state), check_frame_size(size)
    fps, noise = check_number("fps", fps, 5, 240), check_number("noise", noise, 0, 30)
    if duration is None:
        duration = _USUAL_SECONDS if motions is None else _LONGEST_SECONDS
    duration = check_number("duration", duration, 0.5, _LONGEST_SECONDS)
    if motions is not None:
        trials = _captured_trials(motions, groups, actions, fps, duration)
    elif groups is not None:
        raise ValueError("groups names the person in each of motions, and no motions were given")
    else:
        n_subjects = check_number("n_subjects", n_subjects, 1, 100, whole=True)
        actions = check_names("actions", ACTIONS if actions is None else actions, ACTIONS)
        n_trials = check_number("n_trials", n_trials, 1, 100, whole=True)
        times = np.arange(int(duration * fps + 1e-6)) / fps
        trials = list(invent_trials(n_subjects, actions, n_trials, times, seed))

    listing = pd.DataFrame(
        [(f"{t.name}.mp4", f"{t.name}.angles.csv", t.person, t.action) for t in trials],
        columns=["video", "motion", "person", "action"],
    )
    motion = fingerprint([listing.to_numpy(), *((t.angles, t.roots) for t in trials)])
    settings = {"fps": fps, "size": size, "noise": noise, "random_state": seed, "motion": motion}
    room = make_room(size, noise, generator(seed, "room"))
    videos = {f"{trial.name}.mp4": partial(trial.frames, room, seed) for trial in trials}
    tables = {f"{trial.name}.angles.csv": trial.table for trial in trials}
    tables[_LISTING] = listing.copy
    folder = write_set(directory, "figures", settings, videos, tables, n_jobs)

    data = load_poses(folder / _LISTING, step=step)
    data.filename = str(folder / _LISTING)
    by_sequence = dict(zip(pd.unique(data.sequences).tolist(), trials, strict=True))
    camera = CameraCalibration(room.intrinsics, room.extrinsics[:, :3], room.extrinsics[:, 3])
    data.cameras = dict.fromkeys(by_sequence, camera)
    data.skeletons = {sequence: trial.skeleton for sequence, trial in by_sequence.items()}
    rows = zip(data.sequences, data.frames, strict=True)
    data.roots = np.array([by_sequence[sequence].roots[frame.index] for sequence, frame in rows])
    return data


def _captured_trials(
    motions: Any, groups: Any, actions: Any, fps: float, duration: float
) -> list[Trial]:
    paths = [Path(motions)] if isinstance(motions, str | os.PathLike) else list(map(Path, motions))
    if not paths:
        raise ValueError("motions lists no files")
    name, count = Counter(path.stem.lower() for path in paths).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} of the motions are named {name}, and each names its video")
    people = [path.stem.split("_")[0] or path.stem for path in paths] if groups is None else groups
    labels = ["unknown"] * len(paths) if actions is None else actions
    for name, values in (("groups", people), ("actions", labels)):
        if np.shape(values) != (len(paths),):
            raise ValueError(f"{name} needs one label for each of the {len(paths)} motions")
    return [
        captured_trial(path, str(person), str(action), fps, duration)
        for path, person, action in zip(paths, people, labels, strict=True)
    ]
