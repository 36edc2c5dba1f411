from ._lifting.embedding import KeypointEmbedding as KeypointEmbedding
from ._lifting.regressor import PoseLifter as PoseLifter
from ._regressor import GaussianProcessPoseRegressor as GaussianProcessPoseRegressor
