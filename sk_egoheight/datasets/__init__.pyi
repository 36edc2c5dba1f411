from ._egoheights import load_egoheights as load_egoheights
from ._humaneva.load import load_humaneva as load_humaneva
from ._make_egoheights import make_egoheights as make_egoheights
from ._make_poses import make_poses as make_poses
from ._poses.load import load_poses as load_poses
