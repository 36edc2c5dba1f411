"""Whole commands, start-up included, beside the scripts that a user would write."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sk_egoheight as sk
from benchmarks.speed._inputs import body_motion, recordings, walks
from benchmarks.speed._timing import Comparison

_FLOW = "A script that only computes Farneback flow"
_HOG = "A script: OpenCV, scikit-image's HOG and ridge, with no check of the footage"
_POSE = "A script: MOG2, scikit-image's HOG and ridge, with no deviations"
_once = partial(Comparison, repeats=1, warm_up=False)


def _python(module: str, *arguments: object, **variables: str) -> None:
    command = [sys.executable, "-m", module, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | variables)


def _ours(*arguments: object) -> partial:
    return partial(_python, "sk_egoheight", *arguments)


def _script(name: str, *arguments: object) -> partial:
    return partial(_python, f"benchmarks.speed._{name}", *arguments)


def _first_run(*arguments: object) -> None:
    with TemporaryDirectory() as kernels:
        _python("sk_egoheight", *arguments, NUMBA_CACHE_DIR=kernels)


def headline() -> Iterator[Comparison]:
    paths = walks(10).frame.video.tolist()
    one, flow = ("predict", "--fov=64", paths[0]), _script("baseline", paths[0])
    yield Comparison("`predict`, one walk of 12 s", _FLOW, _ours(*one), flow, repeats=1)
    first = "The same, on the first run after installing"
    yield _once(first, _FLOW, partial(_first_run, *one), flow)
    six = _ours("predict", "--fov=64", *paths[:6]), _script("baseline", *paths[:6])
    yield _once("`predict`, 6 walks", _FLOW, *six)
    with TemporaryDirectory() as folder:
        yield from _heights(Path(folder), n_people=10)
        yield from _poses(Path(folder), n_trials=1)
        yield _angles(Path(folder), n_frames=5_000)


def further() -> Iterator[Comparison]:
    numpy = partial(_python, "numpy.version")
    yield Comparison("`--help`", "Python, importing NumPy", _ours("--help"), numpy)
    with TemporaryDirectory() as folder:
        yield from _heights(Path(folder), n_people=2)
        frame = walks(2).frame
        fit = _ours("fit", _labels(2), "-o", Path(folder, "auto.model"))
        yield _once(f"`fit`, {len(frame)} walks", _FLOW, fit, _script("baseline", *frame.video))
        yield from _poses(Path(folder), n_trials=4)
        for n_frames in (300, 100_000):
            yield _angles(Path(folder), n_frames)


def _labels(n_people: int) -> Path:
    return Path(walks(n_people).frame.video[0]).with_name("labels.csv")


def _heights(folder: Path, n_people: int) -> Iterator[Comparison]:
    labels, size = _labels(n_people), f"{2 * n_people} walks"
    fit = _ours("fit", labels, "--method=hog", "-o", folder / "hog.model")
    script = partial(_script, "hog_script", labels)
    yield Comparison(f"`fit --method hog`, {size}", _HOG, fit, script(folder / "hog"), repeats=1)
    evaluate = _ours("evaluate", labels, "--method=hog")
    yield _once(f"`evaluate --method hog`, {size}", _HOG, evaluate, script())
    unchecked = _ours("evaluate", labels, "--method=hog", "--no-check-footage")
    yield _once("The same with `--no-check-footage`", _HOG, unchecked, script())


def _poses(folder: Path, n_trials: int) -> Iterator[Comparison]:
    data, script = recordings(n_trials), partial(_script, "pose_script")
    table, video = data.filename, Path(data.filename).with_name("S1_walk_1.mp4")
    model, theirs, size = folder / "pose.model", folder / "pose", f"{len(data.frames):,} frames"
    fit = _ours("pose", "fit", table, "-o", model), script("fit", table, theirs)
    yield Comparison(f"`pose fit`, {size} of 640 x 480", _POSE, *fit, repeats=1)
    evaluate = _ours("pose", "evaluate", table), script("evaluate", table)
    yield _once(f"`pose evaluate`, {size}, two people", _POSE, *evaluate)
    if not theirs.exists():  # `--match` left the fits out.
        [run() for run in fit]
    videos = [video] if n_trials == 1 else sorted(video.parent.glob("*.mp4"))
    yield Comparison(
        f"`pose predict --model`, {len(videos)} x 8 s at 60 fps",
        _POSE,
        _ours("pose", "predict", *videos, "--model", model, "-o", folder / "ours.csv"),
        script("predict", theirs, folder / "theirs.csv", *videos),
        repeats=1,
    )


def _angles(folder: Path, n_frames: int) -> Comparison:
    sk.write_motion(body_motion(n_frames), trc := folder / "body.trc")
    return Comparison(
        f"`pose angles`, a TRC file of {n_frames:,} frames",
        "A script: pandas and NumPy, for six unsigned angles",
        _ours("pose", "angles", trc, "-o", folder / "angles.csv", "--overwrite"),
        _script("angles_script", trc, folder / "six.csv"),
    )
