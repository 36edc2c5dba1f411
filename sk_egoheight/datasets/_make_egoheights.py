"""Simulated first-person walks with known camera heights."""

import os
from collections.abc import Sequence
from copy import copy
from dataclasses import asdict

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from sk_egoheight.datasets._egoheights import load_egoheights
from sk_egoheight.datasets._simulation import write_set
from sk_egoheight.datasets._walks.settings import check_settings
from sk_egoheight.datasets._walks.walk import plan_walks


def make_egoheights(
    directory: str | os.PathLike[str] | None = None,
    *,
    n_people: int = 10,
    mounts: Sequence[str] = ("waist", "chest", "head"),
    backgrounds: Sequence[str] = ("static", "dynamic"),
    place: str = "hallway",
    duration: float = 12,
    size: tuple[int, int] = (480, 270),
    fps: float = 30,
    fov: float | tuple[float, float] = 64,
    distortion: float = 0,
    stabilised: bool = False,
    stops: bool = False,
    turns: bool = False,
    running: bool = False,
    furniture: bool = False,
    stairs: bool = False,
    imu: bool = False,
    random_state: int | np.random.RandomState | None = 0,
    n_jobs: int | None = None,
) -> Bunch:
    """Render first-person walks as H.264 files, with a table of heights and other truth.

    There is one walk for each person, mount and background. The defaults follow the design of the
    EgoHeights study. Finished files are reused, so an interrupted call resumes.

    Parameters
    ----------
    directory : path, optional
        Where the videos, ``labels.csv`` and ``simulation.json`` go. By default, a folder in the
        user's cache that is named after the parameters.
    n_people : int, default=10
        Number of wearers, up to 1000.
    mounts : sequence of {"waist", "chest", "head", "hand"}, default=the first three
        Where the camera is worn. "hand" is a phone held by someone who films: they walk slowly,
        stop and look around, step sideways and backwards, and raise and tilt the phone.
    backgrounds : sequence of {"static", "dynamic"}, default=both
        Other people walk by in a dynamic background.
    place : {"hallway", "varied", "outdoors"}, default="hallway"
        One hallway for everyone, a new hallway for each walk, or a new pavement for each walk.
    duration : float, default=12
        Seconds in a walk, from 0.5 to 600.
    size : (int, int), default=(480, 270)
        Height and width in pixels, both even. The default is portrait.
    fps : float, default=30
        Frames per second, from 5 to 240.
    fov : float or (float, float), default=64
        Degrees across the longer side, from 20 to 150, or a range from which each walk draws.
    distortion : float, default=0
        Barrel distortion: 0 is a pinhole, 0.5 a stereographic and 1 an equidistant fisheye.
    stabilised : bool, default=False
        Smooth the camera's rotation, as a gimbal or an action camera does.
    stops : bool, default=False
        The wearer stands still once in about 12 s. With "hand" there are stops in any case.
    turns : bool, default=False
        The route turns by 90 degrees every 6.5 to 11 m.
    running : bool, default=False
        Everyone jogs. Not with the mount "hand".
    furniture : bool, default=False
        The way winds between rows of large tables, 70 to 110 cm high, with well-textured tops.
    stairs : bool, default=False
        The route climbs a straight flight. People take turns to stay on it, to begin on level
        floor and to end on it. Not with `turns`, `running` or `furniture`, nor outdoors.
    imu : bool, default=False
        Write a table of acceleration and rotation beside each video, with noise, bias, and axes
        and a clock of its own. Each `Video` carries it. The pictures stay the same.
    random_state : int, RandomState or None, default=0
        Picks the people, the places and the walks.
    n_jobs : int, optional
        Walks rendered at once. It does not change the result.

    Returns
    -------
    Bunch
        As from :func:`load_egoheights`. Its ``frame`` also holds the truth: ``speed`` (m/s) and
        ``cadence_hz`` (steps/s) while under way, mean ``pitch`` (degrees down), ``ceiling_cm``
        (missing outdoors), ``width_cm``, ``stature_cm``, and the ``distance`` walked (m).
        `furniture` adds ``table_cm``, and `stairs` adds ``stairs_share``, the share of the time
        spent on the flight. The height of a "hand" is its median over the clip.

    Raises
    ------
    FileExistsError
        If `directory` holds another set, or other files under the names that this one needs.
        Nothing is ever overwritten.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sk_egoheight import make_egoheights
    >>> with TemporaryDirectory() as folder:
    ...     data = make_egoheights(
    ...         folder, n_people=1, backgrounds=["static"], duration=1, size=(96, 54)
    ...     )
    >>> data.mounts.tolist()
    ['waist', 'chest', 'head']
    >>> bool(data.heights[0] < data.heights[1] < data.heights[2])
    True
    """
    settings = check_settings(**locals())
    walks = list(plan_walks(settings))
    # A walk keeps what it builds, so the work is done on copies, which are then let go.
    videos = {walk.name: lambda walk=walk: copy(walk).frames() for walk in walks}
    tables = {walk.imu_name: lambda walk=walk: copy(walk).imu() for walk in walks if imu}
    labels = {"labels.csv": lambda: pd.DataFrame([copy(walk).truth() for walk in walks])}
    folder = write_set(directory, "walks", asdict(settings), videos, tables | labels, n_jobs)
    return load_egoheights(folder / "labels.csv", use=())
