"""Support vector classifiers of frames, which share one table of inner products."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from sklearn.svm import SVC

from benchmarks.study._trials import Trial, class_labels
from sk_egoheight import VideoClassifier
from sk_egoheight.aggregation._unroll import Unrolled

_PENALTY = 10.0


class FrameKernels:
    """The linear and the cubic kernel between each frame and each training frame.

    A frame is known by its number, so that `VideoClassifier` can draw frames as it likes.
    Descriptors are centred, and scaled to a mean length of 1, on the training frames.
    """

    def __init__(self, train: Sequence[np.ndarray], test: Sequence[np.ndarray]) -> None:
        frames = Unrolled([*train, *test])
        numbers = frames.split(np.arange(frames.counts.sum())[:, None])
        self.train, self.test = numbers[: len(train)], numbers[len(train) :]
        values, count = np.concatenate(frames.rows), sum(map(len, train))
        values -= values[:count].mean(axis=0)
        linear = values @ values[:count].T
        linear /= linear.diagonal().mean() or 1
        self.tables = {"linear": linear, "polynomial": (1 + linear) ** 2 * (1 + linear)}

    def svc(self, kernel: str) -> SVC:
        """A classifier of frame numbers."""
        table = self.tables[kernel]

        def look_up(frames: np.ndarray, training: np.ndarray) -> np.ndarray:
            return table[frames[:, 0].astype(int)].take(training[:, 0].astype(int), axis=1)

        return SVC(C=_PENALTY, kernel=look_up)


def svc_rows(
    trial: Trial,
    method: str,
    kernels: FrameKernels,
    classes: Sequence[int],
    training_frames: Sequence[int] = (0,),
    seed: int = 0,
) -> Iterator[pd.DataFrame]:
    """Classify with each kernel and each count of training frames a video (0 for all)."""
    for count in classes:
        labels = class_labels(trial.data)[count][trial.train]
        for kernel in kernels.tables:
            for frames in training_frames:
                model = VideoClassifier(
                    kernels.svc(kernel), frames_per_video=frames or None, random_state=seed
                ).fit(kernels.train, labels)
                yield trial.class_rows(
                    method,
                    count,
                    model.predict(kernels.test),
                    model.predict_frames(kernels.test),
                    kernel=kernel,
                    training_frames=frames,
                )
