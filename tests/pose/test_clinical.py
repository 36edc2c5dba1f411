import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sk_egoheight.pose import (
    ANGLE_NAMES,
    CLINICAL_ANGLE_NAMES,
    JOINT_NAMES,
    clinical_angles,
    forward_kinematics,
)

SIDES = ["left", "right"]


def posed(**angles):
    """Joints in the anatomical position, but for some of the 30 angles."""
    angles = {"left_upper_arm_abduction": -35, "right_upper_arm_abduction": -35} | angles
    return forward_kinematics([angles.get(name, 0) for name in ANGLE_NAMES])


def nonzero(joints, **options):
    angles = zip(CLINICAL_ANGLE_NAMES, clinical_angles(joints, **options).round(6), strict=True)
    return {name: value for name, value in angles if value}


def arm_raised(side, elevation, plane):
    """A straight arm, raised sideways (plane 0) or forwards (plane 90)."""
    elevation, plane = np.radians(np.broadcast_arrays(elevation, plane))
    outward = np.sin(elevation) * np.cos(plane) * (1 if side == "left" else -1)
    arm = np.stack([outward, -np.cos(elevation), np.sin(elevation) * np.sin(plane)], axis=-1)
    joints = np.tile(posed(), (*elevation.shape, 1, 1))
    shoulder = JOINT_NAMES.index(f"{side}_shoulder")
    for step in (1, 2):
        joints[..., shoulder + step, :] = joints[..., shoulder, :] + 0.3 * step * arm
    return joints


def test_anatomical_position_is_zero():
    assert nonzero(posed()) == {}


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(
    ("part", "name", "degrees"),
    [
        ("upper_leg_flexion", "hip_flexion", 150),
        ("upper_leg_flexion", "hip_flexion", -25),
        ("upper_leg_abduction", "hip_abduction", 40),
        ("lower_leg_flexion", "knee_flexion", 140),
        ("lower_arm_flexion", "elbow_flexion", 100),
    ],
)
def test_one_movement_changes_one_angle(side, part, name, degrees):
    assert nonzero(posed(**{f"{side}_{part}": degrees})) == {f"{side}_{name}": degrees}


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(("plane", "name"), [(90, "flexion"), (0, "abduction")])
def test_raised_arm_reads_its_elevation_to_past_overhead(side, plane, name):
    name = f"{side}_shoulder_{name}"
    for elevation in (-40, 45, 90, 150):
        assert nonzero(arm_raised(side, elevation, plane)) == {name: elevation}
    sweep = np.arange(195.0)
    angles = clinical_angles(arm_raised(side, sweep, plane))
    np.testing.assert_allclose(angles[:, CLINICAL_ANGLE_NAMES.index(name)], sweep, atol=1e-6)


def test_shoulder_angles_jump_nowhere():
    angles = clinical_angles(arm_raised("left", np.arange(0, 360, 0.25)[:, None], range(0, 180, 9)))
    assert np.abs(np.diff(angles, axis=0)).max() < 8


def test_trunk_signs():
    assert nonzero(posed(torso_yaw=70, torso_pitch=100)) == {"trunk_flexion": 100}
    assert nonzero(posed(torso_roll=20)) == {"trunk_lateral_flexion": 20}
    turned = posed()
    turned[2:8] = posed(torso_yaw=30)[2:8]
    assert nonzero(turned) == {"trunk_rotation": 30}


def test_axes_and_units_do_not_matter():
    joints = forward_kinematics(np.random.default_rng(0).uniform(-60, 60, (4, 5, 30)))
    rotation = Rotation.from_rotvec([1, -2, 0.5]).as_matrix()
    moved = clinical_angles(1000 * joints @ rotation.T + 7, up=rotation[:, 1])
    np.testing.assert_allclose(moved, clinical_angles(joints), atol=1e-6)


def test_missing_joint_blanks_only_its_angles():
    joints = posed()
    joints[JOINT_NAMES.index("left_elbow")] = np.nan
    assert set(nonzero(joints)) == {
        "left_shoulder_flexion",
        "left_shoulder_abduction",
        "left_elbow_flexion",
    }
    assert np.isnan(clinical_angles(np.full((15, 3), np.nan))).all()


def test_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="15, 3"):
        clinical_angles(np.zeros((17, 3)))


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("twist", [-30, 0, 30])
def test_a_hyperextended_knee_is_negative(side, twist):
    joints = posed(**{f"{side}_lower_leg_flexion": -12, f"{side}_upper_leg_twist": twist})
    assert nonzero(joints) == {f"{side}_knee_flexion": pytest.approx(-12)}
