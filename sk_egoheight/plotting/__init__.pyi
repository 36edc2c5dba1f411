from ._heights import HeightErrorDisplay as HeightErrorDisplay
from ._heights import write_height_report as write_height_report
from ._poses.body import PoseDisplay as PoseDisplay
from ._poses.curves import AngleCurveDisplay as AngleCurveDisplay
from ._poses.report import write_pose_report as write_pose_report
from ._walks.display import WalkDisplay as WalkDisplay
