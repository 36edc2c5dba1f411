import numpy as np
import pytest

from sk_egoheight import forward_kinematics, read_motion
from sk_egoheight.pose._steps import find_steps
from sk_egoheight.pose._stick_figure import HIPS, TO_BONES, whole_body
from tests.figures import performance

TIMES = np.arange(120) / 20
WALK = performance(seconds=6)[1]


@pytest.mark.parametrize("action", ["walk", "jog"])
def test_a_treadmill_gives_the_same_landings(action):
    joints = performance(action, seconds=6)[1]
    ground, treadmill = (find_steps(TIMES, each) for each in (joints, joints - joints[:, :1]))
    assert len(ground) > 8
    assert treadmill.time.tolist() == ground.time.tolist()
    assert ground.duration_s.isna().tolist() == [True] + [False] * (len(ground) - 1)


def test_a_step_there_and_back_is_no_walk():
    assert find_steps(TIMES, WALK[np.r_[[0] * 30, 0:30, 30:0:-1, [0] * 30]]).empty


def test_a_clip_too_short_for_more_keeps_its_two_landings():
    first, second = np.searchsorted(TIMES, find_steps(TIMES, WALK).time[2:4])
    rows = slice(first - 4, second + 5)
    assert len(find_steps(TIMES[rows], WALK[rows])) == 2


@pytest.mark.parametrize(("trial", "least", "most"), [("16_17", 6, 8), ("13_17", 0, 0)])
def test_a_real_walk_round_a_corner_counts_and_boxing_does_not(real_data, trial, least, most):
    motion = read_motion(real_data / "mocap" / "asf_amc" / f"{trial}.amc")
    joints = forward_kinematics(motion.poses, motion.skeleton, motion.root)
    assert least <= len(find_steps(motion.times, joints)) <= most


@pytest.mark.parametrize("dance", ["indian_04", "martial_03", "salsa_01"])
def test_a_real_dance_has_no_steps(real_data, dance):
    limbs = np.load(real_data / "mocap" / "varied" / "dance-joints.npz")[dance][1:] / 1000
    joints = whole_body(TO_BONES @ limbs) + limbs[:, HIPS].mean(axis=1, keepdims=True)
    assert find_steps(np.arange(len(joints)) / 30, joints).empty
