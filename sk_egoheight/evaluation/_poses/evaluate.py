"""Evaluating pose methods on people, recordings or stretches that they have not seen."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Bunch

from sk_egoheight._core.metadata import fit_by_group
from sk_egoheight.evaluation._folds import Fold, Methods, resolve_methods, run_folds
from sk_egoheight.evaluation._intervals import differences
from sk_egoheight.evaluation._poses.scores import (
    frame_errors,
    mean_pose,
    score_poses,
    varying_targets,
)
from sk_egoheight.evaluation._poses.splits import BY_RECORDING, join_sets, pose_folds, take_rows
from sk_egoheight.inference._poses.frames import FramePoses, cropper_of, predict_frames
from sk_egoheight.inference._poses.videos import pose_table
from sk_egoheight.io._video.errors import UnsupportedFootageError
from sk_egoheight.pipelines._pose import make_pose_pipeline

BASELINE = "mean pose"
SMOOTHED = "{}, smoothed"


@dataclass(frozen=True)
class PoseEvaluation:
    """The result of :func:`evaluate_poses`.

    Attributes
    ----------
    data : Bunch
        The tested frames, with their true poses.
    predictions : dict of ndarray of shape (n, n_targets)
        For each method, its smoothed form and the baseline. NaN where no person was found.
    deviations : dict of ndarray of shape (n, n_targets)
        For each method. NaN if it gives none.
    boxes : ndarray of shape (n, 4)
        Where the first method found the person.
    split : str
        How the frames were divided, in description.
    refusals : list of str
        Why whole videos were left out, if any were.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from tempfile import TemporaryDirectory
    >>> from sk_egoheight import evaluate_poses, make_poses
    >>> small = {"duration": 1, "fps": 5, "size": (60, 80)}
    >>> with TemporaryDirectory() as folder:
    ...     data = make_poses(folder, n_subjects=1, actions=["box"], **small)
    ...     evaluation = evaluate_poses(data, {"median": DummyRegressor(strategy="median")})
    >>> {name: poses.shape for name, poses in evaluation.predictions.items()}
    {'median': (10, 30), 'mean pose': (10, 30)}
    """

    data: Bunch
    predictions: dict[str, np.ndarray]
    deviations: dict[str, np.ndarray]
    boxes: np.ndarray
    split: str
    refusals: list[str]

    def summary(self) -> dict[str, Any]:
        """Pooled scores, as ``egoheight pose evaluate --json`` prints them.

        The first method's scores stand at the top level, beside ``methods``, ``baselines`` and
        the ``differences`` in error between methods. ``error`` is the angular error, or for points
        the joint position error, in ``unit``. ``error_interval`` is its 95 % interval
        over people, or over recordings where those were left out or there is one person.
        ``coverage`` is that of the 90 % bands, over the targets that vary.
        """
        by_take = self.split == BY_RECORDING or len(set(self.data.groups)) == 1
        groups = self.data.takes if by_take else self.data.groups
        scores = {
            name: score_poses(self.data, predicted, self.deviations.get(name), groups)
            for name, predicted in self.predictions.items()
        }
        first, baseline = next(iter(scores)), scores.pop(BASELINE)
        errors = {name: frame_errors(self.data, self.predictions[name]) for name in self.deviations}
        return {
            "method": first,
            "split": self.split,
            "frames": len(self.data.poses),
            "sequences": len(set(self.data.sequences)),
            "people": len(set(self.data.groups)),
            "angular": bool(self.data.angular),
            "unit": self.data.unit,
            "targets": len(self.data.target_names),
            "constant_targets": int((~varying_targets(self.data)).sum()),
            **scores[first],
            "methods": scores,
            "baselines": {BASELINE: baseline},
            "differences": differences(errors, groups),
            "refusals": self.refusals,
        }

    def to_frame(self) -> pd.DataFrame:
        """One row per frame for the truth, each method and the baseline."""
        data = self.data
        labels = {"video": data.sequences, "person": data.groups, "action": data.actions}
        labels |= {"frame": [frame.index for frame in data.frames], "time": data.times}
        tables = [
            pose_table(
                {"method": name, **labels}, data.target_names, poses, self.deviations.get(name)
            )
            for name, poses in ({"truth": data.poses} | self.predictions).items()
        ]
        return pd.concat(tables, ignore_index=True)


def evaluate_poses(
    data: Bunch,
    methods: Methods = "auto",
    *,
    split: str = "auto",
    test: Bunch | None = None,
    smooth: bool = True,
    **options: Any,
) -> PoseEvaluation:
    """Predict each frame with models that never saw its neighbours, beside the mean pose.

    Frames in which no person is found, and videos that the cropper refuses, are counted and
    not scored. Each estimator is given the training people or recordings as `groups`.

    Parameters
    ----------
    data : Bunch
        As :func:`load_poses`, :func:`load_humaneva` or :func:`make_poses` returns it.
    methods : str, sequence of str, or dict, default="auto"
        Methods of :func:`make_pose_pipeline`, or your own estimators by name.
    split : {"auto", "person", "sequence", "stretch"}, default="auto"
        Leave out each person, whole recordings in up to five folds, or each fifth of every
        recording. Views of one take stay together. "auto" takes the first that the data allow.
    test : Bunch, optional
        Train once on all of `data` and score on this, instead of splitting.
    smooth : bool, default=True
        Also score each method after :func:`smooth_poses`, if it gives deviations.
    **options
        `crop`, `random_state`, `n_jobs` and `memory` for :func:`make_pose_pipeline`, if `methods`
        are names.

    Returns
    -------
    PoseEvaluation
        The held-out predictions and their scores.

    Examples
    --------
    >>> import numpy as np, pathlib, tempfile
    >>> from sklearn.dummy import DummyRegressor
    >>> from sk_egoheight import evaluate_poses, load_poses
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     table = pathlib.Path(folder, "poses.csv")
    ...     _ = table.write_text("frame,knee_deg\\n" + "".join(f"{i},{i}\\n" for i in range(20)))
    ...     data = load_poses(np.zeros((20, 8, 8)), table, fps=10)
    >>> zero = DummyRegressor(strategy="constant", constant=[0])
    >>> summary = evaluate_poses(data, {"zero": zero}).summary()
    >>> summary["split"], summary["error"]
    ('a stretch of each recording left out', 9.5)
    """
    make = partial(make_pose_pipeline, angular=data.angular)
    methods = resolve_methods(methods, make, options, (BASELINE, "truth"))
    if test is None:
        folds, description = pose_folds(data, split)
    else:
        data, fold = join_sets(data, test)
        folds, description = [fold], "a separate test set"
    if not np.isfinite(data.poses).all():
        raise ValueError("some frames have no true pose; load only those that do")
    refusals: dict[str, str] = {}
    usable = {name: _usable_rows(model, data, refusals) for name, model in methods.items()}
    results = run_folds(partial(_fit_predict, data, usable), methods, folds)

    tested = np.unique(np.concatenate([rows for _, rows in folds]))
    first, scored = next(iter(methods)), take_rows(data, tested)
    found = {name: FramePoses.empty(*scored.poses.shape) for name in methods}
    baseline = np.full(scored.poses.shape, np.nan)
    # Smoothing stops at a fold's edge, since the next fold's model has trained on these frames.
    runs = np.unique(scored.sequences, return_inverse=True)[1] * len(folds)
    for number, (train, held_out) in enumerate(folds):
        rows = np.searchsorted(tested, held_out)
        runs[rows] += number
        for name, parts in results.items():
            found[name].put(rows, parts[number])
        known = data.poses[train[usable[first][train]]]
        baseline[rows[results[first][number].answered]] = mean_pose(known, data.angular)

    predictions = {}
    for name, each in found.items():
        predictions[name] = each.mean
        smoothed = each.smoothed(scored.times, runs, data.angular) if smooth else None
        if smoothed is not None:
            predictions[SMOOTHED.format(name)] = smoothed
    predictions[BASELINE] = baseline
    deviations = {name: each.std for name, each in found.items()}
    reasons = list(refusals.values())
    return PoseEvaluation(scored, predictions, deviations, found[first].boxes, description, reasons)


def fit_poses(model: Any, data: Bunch, by_person: bool) -> Any:
    """Fit, calibrating the deviations on people left out, or else on recordings left out."""
    by_person = by_person and len(set(data.groups)) > 1
    return fit_by_group(model, data.frames, data.poses, data.groups if by_person else data.takes)


def _usable_rows(model: Any, data: Bunch, refusals: dict[str, str]) -> np.ndarray:
    """Crop every video before any training. Return the usable rows, and note each refusal."""
    usable = np.ones(len(data.poses), bool)
    if (cropper := cropper_of(model)) is None:
        return usable
    cropper = clone(cropper).fit(data.frames)
    for sequence in dict.fromkeys(data.sequences):
        rows = data.sequences == sequence
        try:
            cropper.locate(data.frames[rows])
        except UnsupportedFootageError as error:
            usable[rows], refusals[sequence] = False, str(error)
            if not usable.any():
                raise
    return usable


def _fit_predict(
    data: Bunch, usable: dict[str, np.ndarray], name: str, model: Any, fold: Fold
) -> FramePoses:
    train, test = fold
    known, asked = take_rows(data, train[usable[name][train]]), usable[name][test]
    if not len(known.poses):
        raise UnsupportedFootageError("with the refused videos left out, a fold has no training")
    found = FramePoses.empty(len(test), data.poses.shape[1])
    if asked.any():
        fit_poses(model, known, set(known.groups).isdisjoint(data.groups[test]))
        found.put(asked, predict_frames(model, data.frames[test[asked]]))
    return found
