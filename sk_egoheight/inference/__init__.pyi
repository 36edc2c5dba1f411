from ._heights.predict import predict_heights as predict_heights
from ._poses.estimate import estimate_pose as estimate_pose
from ._poses.result import PoseEstimate as PoseEstimate
