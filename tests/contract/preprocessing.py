import numpy as np

from sk_egoheight import Frame, FrameSampler, OpticalFlowStacker, PersonCropper
from sk_egoheight._core.rows import ragged
from tests.stage import film


def frames_of_a_walk():
    frames, _ = film(np.linspace(20, 120, 6))
    return ragged(Frame(frames, index) for index in range(6))


INSTANCES = [FrameSampler(), OpticalFlowStacker(), PersonCropper(size=(8, 6), isolate=True)]
REAL_ROWS = {"PersonCropper": frames_of_a_walk}
