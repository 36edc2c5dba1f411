"""What a user would write for the trained pose commands: MOG2 windows, HOG and ridge.

Its arguments are `fit RECORDINGS MODEL`, `evaluate RECORDINGS` or `predict MODEL TABLE VIDEO...`.
"""

import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from skimage.feature import hog
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from benchmarks.speed._baseline import capture_frames, mixture_windows


def _features(video: Path) -> np.ndarray:
    windows = mixture_windows(capture_frames(video))
    return np.array([hog(w, pixels_per_cell=(16, 16), cells_per_block=(2, 2)) for w in windows])


def _load(recordings: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    table, folder = pd.read_csv(recordings), recordings.parent
    features = [_features(folder / name) for name in table.video]
    poses = [pd.read_csv(folder / name, index_col="frame") for name in table.motion]
    return np.vstack(features), np.vstack(poses), np.repeat(table.person, list(map(len, features)))


def fit(recordings: Path, model: Path) -> None:
    joblib.dump(Ridge().fit(*_load(recordings)[:2]), model)


def evaluate(recordings: Path) -> None:
    X, y, people = _load(recordings)
    print(np.abs(cross_val_predict(Ridge(), X, y, groups=people, cv=LeaveOneGroupOut()) - y).mean())


def predict(model: Path, table: Path, *videos: Path) -> None:
    features = np.vstack([_features(video) for video in videos])
    pd.DataFrame(joblib.load(model).predict(features)).to_csv(table)


if __name__ == "__main__":
    {"fit": fit, "evaluate": evaluate, "predict": predict}[sys.argv[1]](*map(Path, sys.argv[2:]))
