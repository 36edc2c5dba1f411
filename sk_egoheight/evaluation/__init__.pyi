from ._heights.evaluate import HeightEvaluation as HeightEvaluation
from ._heights.evaluate import evaluate_heights as evaluate_heights
from ._poses.evaluate import PoseEvaluation as PoseEvaluation
from ._poses.evaluate import evaluate_poses as evaluate_poses
