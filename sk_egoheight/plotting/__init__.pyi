from ._heights import HeightErrorDisplay as HeightErrorDisplay
from ._heights import write_height_report as write_height_report
from ._pose_body import PoseDisplay as PoseDisplay
from ._pose_curves import AngleCurveDisplay as AngleCurveDisplay
from ._pose_report import write_pose_report as write_pose_report
from ._walk_display import WalkDisplay as WalkDisplay
