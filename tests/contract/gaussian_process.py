import numpy as np

from sk_egoheight import GaussianProcessPoseRegressor, KeypointEmbedding, PoseLifter
from tests.figures import keypoints_of, on_camera_axes, performance


def keypoints():
    return keypoints_of(on_camera_axes(performance()[1][::10])).reshape(6, -1)


INSTANCES = [
    GaussianProcessPoseRegressor(),
    KeypointEmbedding((8, 4), n_epochs=2),
    PoseLifter(KeypointEmbedding((8, 4), n_epochs=2), n_views=200, n_inducing=10),
]
REAL_ROWS = {"KeypointEmbedding": keypoints, "PoseLifter": keypoints}
TARGETS = {"PoseLifter": np.random.default_rng(0).normal(0, 10, (6, 30))}
