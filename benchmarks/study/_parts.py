"""The study's parts. Each turns one trial into rows of predictions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import sk_egoheight as ego
from benchmarks.study._svc import FrameKernels, svc_rows
from benchmarks.study._trials import HEIGHT, Trial, backgrounds_of, class_labels
from sk_egoheight._core.metadata import fit_by_group
from sk_egoheight._core.models import steps_of, transform_through
from sk_egoheight._core.rows import ragged
from sk_egoheight.geometry._measurement import MEASURES
from sk_egoheight.inference._heights.model import ask_model

TRAINING_FRAMES = (1, 5, 20, 50, 75)
NETWORKS = {
    "temporal": {"streams": "temporal"},
    "spatial": {"streams": "spatial"},
    "two-stream (1 unit)": {"fusion": 1},
    "two-stream (50 units)": {"fusion": 50},
}
# The paper takes every 15th frame. Drawing 75 frames from a short walk needs more of them.
_STEP, _DENSE_STEP = 15, 4


@dataclass(frozen=True)
class Settings:
    """What the command line chose."""

    cnn: str = "alexnet"
    layers: tuple[str, ...] = ("conv5", "fc6", "fc7")
    cnn_size: int = 224
    network_folds: int | None = None
    epochs: int | None = None
    seed: int = 0
    n_jobs: int | None = None
    memory: str | None = None

    @property
    def work(self) -> dict[str, Any]:
        """The arguments that change no result."""
        return {"n_jobs": self.n_jobs, "memory": self.memory}

    @property
    def training(self) -> dict[str, Any]:
        """The networks' arguments."""
        return {"random_state": self.seed} | ({"epochs": self.epochs} if self.epochs else {})


Rows = Iterator[pd.DataFrame]


@dataclass(frozen=True)
class Part:
    """`depends_on` names the settings that matter. `--network-folds` applies to `costly_on`."""

    run: Callable[[Trial, Settings], Rows]
    depends_on: tuple[str, ...] = ("seed",)
    costly_on: tuple[str, ...] = ()


def _baselines(trial: Trial, _settings: Settings) -> Rows:
    data = trial.data
    known = pd.Series(data.heights[trial.train])
    yield trial.rows("mean", HEIGHT, known.mean())
    for count, labels in class_labels(data).items():
        yield trial.rows("commonest class", count, np.bincount(labels[trial.train]).argmax())
    if data.mounts is not None:
        means = known.groupby(data.mounts[trial.train]).mean()
        by_mount = means.reindex(data.mounts[trial.test]).fillna(known.mean())
        yield from trial.height_rows("mean of the mount", by_mount)
    yield from trial.height_rows("true height", data.heights[trial.test])


def _every(videos: np.ndarray, step: int) -> np.ndarray:
    return ragged(video[::step] for video in videos)


def _descriptors(name: str, step: int, settings: Settings) -> dict[str, list[BaseEstimator]]:
    """The steps from videos to coarse descriptors of every `step`-th frame, by method."""
    work = settings.work
    if name == "hof":
        # Flow comes at 15 steps a second, half the paper's frame rate.
        thin = FunctionTransformer(_every, kw_args={"step": (step + 1) // 2})
        return {"HOF": [ego.HOFTransformer(**work), thin]}
    sampler = ego.FrameSampler(step=step, max_side=320, check_scene=False, **work)
    if name == "cnn":
        model = settings.cnn.rstrip("/").rpartition("/")[2]
        cnn = partial(ego.CNNFeatureTransformer, settings.cnn, size=settings.cnn_size, **work)
        return {f"{model} {layer}": [sampler, cnn(layer)] for layer in settings.layers}
    method, *steps = {
        "pixels": ("pixels", ego.PixelTransformer(**work)),
        "hog": ("HOG", ego.HOGTransformer(9, (16, 16), (2, 2), size=(128, 128), **work)),
        "gist": ("GIST", ego.GISTTransformer(**work)),
        "sift": (
            "SIFT words",
            ego.SIFTTransformer(size=None, **work),
            ego.BagOfVisualWords(100, random_state=settings.seed),
        ),
    }[name]
    return {method: [sampler, *steps]}


def _kernels(trial: Trial, steps: list[BaseEstimator]) -> FrameKernels:
    describe, videos = make_pipeline(*steps), trial.data.videos
    train = describe.fit_transform(videos[trial.train])
    return FrameKernels(train, describe.transform(videos[trial.test]))


def _descriptor_svcs(name: str, trial: Trial, settings: Settings) -> Rows:
    classes = list(class_labels(trial.data))
    for method, steps in _descriptors(name, _STEP, settings).items():
        yield from svc_rows(trial, method, _kernels(trial, steps), classes)
    alike = trial.within_background()
    if len(alike.test) and trial.trained_on == ("static" if backgrounds_of(trial.data) else "all"):
        for method, steps in _descriptors(name, _DENSE_STEP, settings).items():
            kernels = _kernels(alike, steps)
            yield from svc_rows(alike, method, kernels, classes[:1], TRAINING_FRAMES, settings.seed)


def _split_last(model: Any, X: Any) -> tuple[Any, Any]:
    """The model's last step, and `X` as it reaches that step."""
    *transformers, last = steps_of(model)
    return last, transform_through(transformers, X)


def _fitted(trial: Trial, model: Any, targets: np.ndarray) -> Any:
    data, train = trial.data, trial.train
    return fit_by_group(model, data.videos[train], targets[train], data.groups[train])


def _pipeline(method: str, trial: Trial, settings: Settings) -> Rows:
    model = ego.make_height_pipeline(
        method, check_scene=False, random_state=settings.seed, **settings.work
    )
    model, videos = _fitted(trial, model, trial.data.heights), trial.data.videos[trial.test]
    answers = [ask_model(model, video) for video in videos]
    for answer in answers:
        if answer.error:
            raise ego.VideoError(answer.error)
    per_frame = None
    if isinstance(model[-1], ego.VideoRegressor):
        per_frame = model[-1].predict_frames(_split_last(model, videos)[1])
    yield from trial.height_rows(method, [answer.height_cm for answer in answers], per_frame)


def _walk_classifier(trial: Trial, settings: Settings) -> Rows:
    """Classify straight from the measures of the walk, which tell how the camera rocks too."""
    geometry = ego.WalkGeometryTransformer(**settings.work)
    columns = np.isin(geometry.get_feature_names_out(), MEASURES)
    measures = np.log(geometry.transform(trial.data.videos)[:, columns].clip(min=1e-4))
    for count, labels in class_labels(trial.data).items():
        model = make_pipeline(
            SimpleImputer(keep_empty_features=True),
            StandardScaler(),
            LogisticRegression(C=10, max_iter=1000),
        ).fit(measures[trial.train], labels[trial.train])
        yield trial.rows("walk measures, logistic", count, model.predict(measures[trial.test]))


def _networks(trial: Trial, settings: Settings) -> Rows:
    """Train the four regressors in a row, so that the fusions reuse the two streams."""
    videos = trial.data.videos
    for method, choice in NETWORKS.items():
        model = ego.make_height_pipeline("two-stream", check_scene=False, **settings.work)
        model[-1].set_params(**choice, **settings.training)
        network, clips = _split_last(_fitted(trial, model, trial.data.heights), videos[trial.test])
        yield from trial.height_rows(method, network.predict(clips), network.predict_clips(clips))
        if "streams" in choice:
            kernels = FrameKernels(model.transform(videos[trial.train]), network.transform(clips))
            yield from svc_rows(
                trial, f"{method} 50 units", kernels, list(class_labels(trial.data))
            )


def _classifier(trial: Trial, settings: Settings) -> Rows:
    for count, labels in class_labels(trial.data).items():
        model = make_pipeline(
            ego.OpticalFlowStacker(check_scene=False, **settings.work),
            ego.TwoStreamClassifier(**settings.training),
        )
        network, clips = _split_last(_fitted(trial, model, labels), trial.data.videos[trial.test])
        per_video, per_clip = network.predict(clips), network.predict_clips(clips)
        yield trial.class_rows("classifier network", count, per_video, per_clip)


# The cheap parts come first.
PARTS = {
    "baselines": Part(_baselines, ()),
    "hog": Part(partial(_pipeline, "hog")),
    **{
        f"svc-{name}": Part(partial(_descriptor_svcs, name))
        for name in ("pixels", "hog", "gist", "hof", "sift")
    },
    "svc-cnn": Part(partial(_descriptor_svcs, "cnn"), ("seed", "cnn", "layers", "cnn_size")),
    "geometry": Part(partial(_pipeline, "geometry")),
    "auto": Part(partial(_pipeline, "auto")),
    "walk": Part(_walk_classifier, ()),
    "networks": Part(_networks, ("seed", "epochs"), ("static", "dynamic")),
    "classifier": Part(_classifier, ("seed", "epochs"), ("all", "static", "dynamic")),
}
