"""Ready-made pipelines from images to poses."""

from typing import Any

from sklearn.pipeline import Pipeline

from sk_egoheight import features, gaussian_process  # Lazy, so a method loads only its own steps.
from sk_egoheight.pipelines._methods import POSE_METHODS
from sk_egoheight.preprocessing._person.cropper import WINDOW, PersonCropper


def make_pose_pipeline(
    method: str = "auto",
    *,
    crop: bool = True,
    angular: bool = True,
    check_scene: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
    memory: Any = None,
) -> Pipeline:
    """Build a pipeline from images to poses.

    Its ``predict(X, return_std=True)`` gives deviations too. They hold for a new trial or person
    if ``fit`` is given ``regressor__groups``. A frame with nobody in it is left out of the fit,
    and is predicted as NaN. So is one from another camera; ``model["cropper"].refusals(X)`` gives
    the reasons.

    Parameters
    ----------
    method : {"auto", "bow", "keypoints"}, default="auto"
        "bow" is the method of Zhao, Ning, Liu and Huang: Harris corners, 60 visual words and a
        Gaussian process for each angle. "auto" removes the background, describes the person by
        maps of their edges, and shares one kernel among the outputs. Both hold for one camera
        position. "keypoints" lifts BlazePose's keypoints with a :class:`PoseLifter`, and holds for
        any; its targets are the body's 30 angles.
    crop : bool, default=True
        Find the person with :class:`PersonCropper`. Pass False if the images are windows already.
        "keypoints" finds the person itself.
    angular : bool, default=True
        Whether the targets are angles in degrees, rather than positions.
    check_scene : bool, default=True
        Whether the cropper refuses cameras that it was not fitted on. Pass False for experiments
        across cameras.
    random_state : int or RandomState, optional
        Seeds the code book and the inducing points.
    n_jobs : int, optional
        Videos read at once.
    memory : str or path, optional
        A folder that keeps the windows between runs, or with ``crop=False`` their features.

    Returns
    -------
    Pipeline
        Its steps are "cropper" (with `crop`), "features", "words" (for "bow") and "regressor".

    Examples
    --------
    >>> from sk_egoheight import make_pose_pipeline
    >>> list(make_pose_pipeline("bow").named_steps)
    ['cropper', 'features', 'words', 'regressor']
    """
    if method not in POSE_METHODS:
        raise ValueError(f"method must be one of {', '.join(POSE_METHODS)}, not {method!r}")
    if method == "keypoints":
        if not angular:
            raise ValueError(
                "the method 'keypoints' learns the body's 30 angles. For a file of joint centres, "
                "load it with angular=True or --angles"
            )
        keypoints = features.KeypointTransformer(n_jobs=n_jobs, memory=memory)
        lifter = gaussian_process.PoseLifter(random_state=random_state)
        return Pipeline([("features", keypoints), ("regressor", lifter)])
    is_auto = method == "auto"
    steps: list[tuple[str, Any]] = []
    if crop:
        finding = {"check_scene": check_scene, "n_jobs": n_jobs, "memory": memory}
        steps.append(("cropper", PersonCropper(isolate=is_auto, **finding)))
    # Describing a window is quicker than reading the result from a file of its own.
    reading: dict[str, Any] = {"size": WINDOW, "n_jobs": n_jobs, "memory": None if crop else memory}
    if is_auto:
        steps.append(("features", features.EdgeMapTransformer(**reading)))
    else:
        steps.append(("features", features.HarrisSIFTTransformer(cell_size=20, **reading)))
        steps.append(("words", features.BagOfVisualWords(60, random_state=random_state)))
    regressor = gaussian_process.GaussianProcessPoseRegressor(
        angular=angular, shared=is_auto, skip_blank=True, random_state=random_state
    )
    return Pipeline([*steps, ("regressor", regressor)])
