"""A pose evaluation as an HTML page."""

import os
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sk_egoheight.evaluation._poses.evaluate import BASELINE, SMOOTHED, PoseEvaluation
from sk_egoheight.evaluation._poses.scores import absolute_errors
from sk_egoheight.plotting._html import write_page
from sk_egoheight.plotting._poses.body import PoseDisplay
from sk_egoheight.plotting._poses.curves import AngleCurveDisplay
from sk_egoheight.plotting._poses.drawing import can_draw
from sk_egoheight.plotting._poses.overlay import find_azimuth, longest_sequence

_MAX_ACTIONS = 4
_FRAMES_DRAWN = 6


def write_pose_report(
    evaluation: PoseEvaluation, path: str | os.PathLike[str], *, source: str = "Your videos"
) -> None:
    """Write an evaluation as one HTML page that needs no other file.

    For each of up to four actions, the page shows frames of its longest video.

    Parameters
    ----------
    evaluation : PoseEvaluation
        From :func:`evaluate_poses`.
    path : path
        The page to write.
    source : str
        What the page calls the data.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from tempfile import TemporaryDirectory
    >>> from sk_egoheight import evaluate_poses, make_poses, write_pose_report
    >>> small = {"duration": 1, "fps": 5, "size": (60, 80)}
    >>> with TemporaryDirectory() as folder:
    ...     data = make_poses(folder, n_subjects=1, actions=["box"], **small)
    ...     evaluation = evaluate_poses(data, {"median": DummyRegressor(strategy="median")})
    ...     write_pose_report(evaluation, f"{folder}/report.html")
    """
    data, summary = evaluation.data, evaluation.summary()
    method = summary["method"]
    answered = np.isfinite(evaluation.predictions[method]).all(axis=1)
    samples = []
    for action in list(dict.fromkeys(data.actions[answered]))[:_MAX_ACTIONS]:
        rows = longest_sequence(data.sequences, answered & (data.actions == action))
        figures = {"Curves of the two targets that move most": _curves(evaluation, method, rows)}
        if can_draw(data.target_names, data.angular):
            bodies = _bodies(evaluation, method, rows[answered[rows]])
            figures = {"The true and the estimated body over six frames": bodies} | figures
        samples.append((action, data.sequences[rows[0]], figures))
    write_page(
        path,
        "poses.html.jinja",
        source=source,
        summary=summary,
        scores=summary["methods"] | summary["baselines"],
        samples=samples,
    )


def _bodies(evaluation: PoseEvaluation, method: str, rows: np.ndarray) -> Figure:
    data, predictions = evaluation.data, evaluation.predictions
    estimates = predictions.get(SMOOTHED.format(method), predictions[method])
    shown = rows[np.linspace(0, len(rows) - 1, min(len(rows), _FRAMES_DRAWN)).astype(int)]
    sequence = data.sequences[rows[0]]
    view: dict[str, Any] = {"target_names": data.target_names, "boxes": evaluation.boxes[shown]}
    if sequence in data.cameras:
        view |= {"camera": data.cameras[sequence], "roots": data.roots[shown]}
    else:
        view["azimuth"] = find_azimuth(data.frames[rows], data.poses[rows], data.target_names)
    figure = Figure((9.6, 4.5), layout="constrained")
    return PoseDisplay.from_predictions(
        data.frames[shown],
        data.poses[shown],
        estimates[shown],
        skeleton=data.skeletons.get(sequence),
        ax=figure.subplots(2, len(shown)),
        **view,
    ).figure_


def _curves(evaluation: PoseEvaluation, method: str, rows: np.ndarray) -> Figure:
    data, predictions = evaluation.data, evaluation.predictions
    movement = np.nanmean(absolute_errors(data, predictions[BASELINE])[rows], axis=0)
    smoothed = predictions.get(SMOOTHED.format(method))
    figure = Figure((9.6, 2.9), layout="constrained")
    targets = np.argsort(-movement)[:2]
    for ax, target in zip(figure.subplots(1, len(targets), squeeze=False)[0], targets, strict=True):
        AngleCurveDisplay.from_predictions(
            data.poses[rows, target],
            predictions[method][rows, target],
            std=evaluation.deviations[method][rows, target],
            smoothed=None if smoothed is None else smoothed[rows, target],
            times=data.times[rows],
            unit=data.unit,
            name=data.target_names[target],
            ax=ax,
        )
    return figure
