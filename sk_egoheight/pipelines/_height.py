"""Pipelines from videos to heights."""

from typing import Any

from sklearn.pipeline import Pipeline, make_pipeline

from sk_egoheight import aggregation, features, geometry, nn, preprocessing
from sk_egoheight.pipelines._methods import HEIGHT_METHODS


def make_height_pipeline(
    method: str = "auto",
    *,
    check_scene: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
    memory: Any = None,
    device: str = "auto",
) -> Pipeline:
    """Make a pipeline that takes one video a row and predicts the camera's height in cm.

    ``predict`` gives NaN for a video that the method refuses, so score with
    ``height_error_scorer``. ``model[-1].refusals(model[:-1].transform(videos))`` says why.
    :func:`predict_heights` also puts the networks and "hog" under geometry's check of the footage.

    Parameters
    ----------
    method : {"auto", "geometry", "two-stream", "temporal", "spatial", "hog"}, default="auto"
        "geometry" corrects the training-free estimate, and "auto" adds appearance where the
        footage is like the training set; both give intervals. The next three are the paper's
        networks, and "hog" is a quick baseline: ridge regression on coarse HOG.
    check_scene : bool, default=True
        Whether the networks and "hog" refuse footage unlike their training videos. With False they
        give a number for any. The other two methods hold in any place.
    random_state : int or RandomState, optional
        Makes training repeatable.
    n_jobs : int, optional
        Videos to work on at once.
    memory : path, optional
        A folder in which each video's features are kept between runs and processes.
    device : str, default="auto"
        Where the networks run. "auto" is CUDA if present.

    Returns
    -------
    Pipeline
        An ordinary, unfitted pipeline.

    Examples
    --------
    >>> from sk_egoheight import make_height_pipeline
    >>> list(make_height_pipeline("hog").named_steps)
    ['framesampler', 'hogtransformer', 'videoregressor']
    """
    if method not in HEIGHT_METHODS:
        raise ValueError(f"method must be one of {', '.join(HEIGHT_METHODS)}, not {method!r}")
    work: dict[str, Any] = {"n_jobs": n_jobs, "memory": memory}
    if method in ("auto", "geometry"):
        measure = geometry.WalkGeometryTransformer(appearance=method == "auto", **work)
        return Pipeline([("geometry", measure), ("regressor", geometry.GeometricHeightRegressor())])
    if method == "hog":
        from sklearn.linear_model import Ridge

        return make_pipeline(
            preprocessing.FrameSampler(step=15, size=96, check_scene=check_scene, **work),
            features.HOGTransformer(pixels_per_cell=(12, 12), cells_per_block=(2, 2), **work),
            aggregation.VideoRegressor(Ridge(alpha=0.5)),
        )
    streams = "both" if method == "two-stream" else method
    return make_pipeline(
        preprocessing.OpticalFlowStacker(check_scene=check_scene, **work),
        nn.TwoStreamRegressor(streams=streams, random_state=random_state, device=device),
    )


def shortest_video(method: str) -> float:
    """The seconds below which a video is an error for this method."""
    return make_height_pipeline(method)[0]._min_seconds()
