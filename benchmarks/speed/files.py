"""Reading and writing motion, and the loaders, beside the nearest library call."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import bvhio
import cv2
import ezc3d
import numpy as np
import pandas as pd

import sk_egoheight as sk
from benchmarks.speed._inputs import body_motion, recordings, walks
from benchmarks.speed._timing import Comparison
from tests.motion_files import hinged_angles, write_bvh, write_c3d, write_trc

_row = partial(Comparison, repeats=5)


def headline() -> Iterator[Comparison]:
    with TemporaryDirectory() as folder:
        yield from _readers(Path(folder), 5_000)
        yield _writer(Path(folder, "b.trc"), 5_000)
    yield from _loaders(n_people=10, n_trials=1)


def further() -> Iterator[Comparison]:
    with TemporaryDirectory() as folder:
        yield from _readers(Path(folder), 300)
        for suffix, n_frames in [
            ("trc", 300),
            *((s, n) for s in ("mot", "bvh") for n in (300, 5_000)),
        ]:
            yield _writer(Path(folder, f"b.{suffix}"), n_frames)
    yield from _loaders(n_people=2, n_trials=4)


def _readers(folder: Path, n: int) -> Iterator[Comparison]:
    angles, names = hinged_angles(n), [f"P{number}" for number in range(39)]
    points = np.random.default_rng(0).uniform(1, 2000, (n, len(names), 3)).round(5)
    table = folder / "a.csv"
    pd.DataFrame(angles.round(4), columns=sk.ANGLE_NAMES).to_csv(table, index_label="frame")
    numbers = partial(pd.read_csv, sep="\t", skiprows=5, header=None)
    for ours, peer, theirs, path in (
        (sk.read_bvh, "bvhio", bvhio.readAsBvh, write_bvh(folder / "a.bvh", angles)),
        (sk.read_trc, "pandas, numbers only", numbers, write_trc(folder / "a.trc", points, names)),
        (sk.read_c3d, "ezc3d", ezc3d.c3d, write_c3d(folder / "a.c3d", points, names)),
        (sk.read_pose_table, "pandas, clean CSV only", pd.read_csv, table),
    ):
        pair = (partial(read, os.fspath(path)) for read in (ours, theirs))
        yield _row(f"`{ours.__name__}`, {n:,} frames", peer, *pair)


def _writer(path: Path, n: int) -> Comparison:
    sk.write_motion(motion := body_motion(n), path)
    width = len(path.read_text(encoding="utf-8").splitlines()[-1].split())
    numbers = np.random.default_rng(0).uniform(-90, 90, (n, width))
    return _row(
        f"`write_motion` to {path.suffix[1:].upper()}, {n:,} frames",
        "`numpy.savetxt` of as many numbers, with no kinematics",
        partial(sk.write_motion, motion, path),
        partial(np.savetxt, path.with_suffix(".txt"), numbers, "%.6f"),
    )


def _open_listed(path: Path) -> None:
    table = pd.read_csv(path)
    for name in table.video:
        cv2.VideoCapture(str(path.parent / name), cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT)
    for name in table.get("motion", ()):
        pd.read_csv(path.parent / name)


def _loaders(n_people: int, n_trials: int) -> Iterator[Comparison]:
    labels = Path(walks(n_people).frame.video[0]).with_name("labels.csv")
    listing = Path(recordings(n_trials).filename)
    for work, load, path in (
        (f"`load_egoheights`, {2 * n_people} walks", partial(sk.load_egoheights, use=()), labels),
        (f"`load_poses`, {2 * n_trials} recordings of 8 s", sk.load_poses, listing),
    ):
        peer = "pandas, and opening each video with OpenCV"
        yield _row(work, peer, partial(load, path), partial(_open_listed, path))
