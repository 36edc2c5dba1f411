import numpy as np
import pytest
from numpy.testing import assert_allclose

from sk_egoheight.datasets import load_humaneva
from sk_egoheight.datasets._humaneva.files import read_clock
from sk_egoheight.pose import angles_to_rotations, forward_kinematics
from tests import humaneva_tree as tree

JOG = {"subjects": "S1", "actions": "Jog"}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("HumanEva")
    tree.write_subject(root, "S1", ["Jog_1", "Jog_2"], 760, matlab=True)
    tree.write_subject(root, "S2", ["Jog_1"], 30)
    return root


def shared_numbers(data):
    return np.array([frame.index for frame in data.frames]) - 2


def test_official_splits_on_the_shared_clock(root):
    train, validate = (load_humaneva(root, split, **JOG) for split in ("train", "validate"))
    assert shared_numbers(train).tolist() == list(range(368, 741))
    assert shared_numbers(validate).tolist() == [n for n in range(6, 368) if n != 11]
    assert (train.n_dropped, validate.n_dropped) == (0, 1)
    knee = tree.true_angles(13 + 2 * shared_numbers(train))[:, 21]
    assert_allclose(train.poses[:, 21], knee, atol=1e-6)
    assert set(zip(train.groups, train.actions, strict=True)) == {("S1", "Jog")}
    assert not train.head_inverted.any()


def test_invalid_frames_can_be_kept_and_the_test_split_has_no_poses(root):
    kept = load_humaneva(root, "validate", drop_invalid=False, **JOG)
    assert shared_numbers(kept)[np.isnan(kept.poses).any(axis=1)].tolist() == [11]
    test = load_humaneva(root, "test", **JOG)
    assert np.isnan(test.poses).all()
    assert test.frames[0].video.name.endswith("Jog_2_(C1).avi")


def test_c3d_agrees_with_mat_and_stops_with_the_capture(root):
    both = load_humaneva(root, "validate", subjects=["S2", "s1"], actions="jog")
    from_c3d = both.poses[both.groups == "S2"]
    assert shared_numbers(both)[both.groups == "S2"].max() == 23
    assert_allclose(from_c3d, both.poses[both.groups == "S1"][: len(from_c3d)], atol=1e-3)


def test_parts_get_the_official_corrections(root):
    data = load_humaneva(root, "train", step=400, **JOG)
    found = angles_to_rotations(data.poses[0])
    marked = angles_to_rotations(tree.true_angles([13 + 2 * 368])[0])
    # How far each part's axis leans to the front of its marked segment.
    leans = np.degrees(np.arcsin((found[:, :, 1] * marked[:, :, 2]).sum(axis=1)))
    torso, arm = np.degrees(np.arctan2([(0.18 - 0.007) / 2, 0.02], [0.5, 0.29]))
    assert_allclose(leans, [-torso, 0, arm, -arm, arm, -arm, 0, 0, 0, 0], atol=1e-6)
    assert_allclose(data.roots[0], [0.2, 0.9, -0.05], atol=1e-9)


def test_the_body_projects_upright(root):
    data = load_humaneva(root, "train", step=400, **JOG)
    joints = forward_kinematics(data.poses[0], data.skeletons["S1/Jog_1"], data.roots[0])
    pixels = data.cameras["S1/Jog_1"].project(joints)
    assert_allclose(pixels[0], [32 + 80 * 0.2 / 4.05, 24])
    assert pixels[1, 1] < 24 < pixels[9, 1]


@pytest.mark.parametrize(
    ("late", "expected"), [("11 35 2", (4, 15, 2)), ("1 -4 2", (1, 9, 2)), ("14 30 2", (1, 9, 2))]
)
def test_clock(tmp_path, late, expected):
    for camera in tree.CAMERAS:
        (tmp_path / f"t_({camera}).ofs").write_text(late if camera == "BW4" else "10 27 2")
    assert read_clock(tmp_path, "t", "C1") == expected


def test_clock_waits_for_the_capture(tmp_path):
    for camera in tree.CAMERAS:
        (tmp_path / f"t_({camera}).ofs").write_text("50 2 2")
    assert read_clock(tmp_path, "t", "C2") == (50, 1, 2)


def test_faults_are_named(root):
    with pytest.raises(FileNotFoundError, match=r"Walking_1_\(C1\)\.ofs"):
        load_humaneva(root)
    with pytest.raises(ValueError, match="S1, S2, S3; got 'S4'"):
        load_humaneva(root, subjects="S4")
    with pytest.raises(ValueError, match="no valid frame"):
        load_humaneva(root, subjects="S2", actions="Jog")
