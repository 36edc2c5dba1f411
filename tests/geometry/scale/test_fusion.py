import numpy as np
import pytest

from sk_egoheight import Priors, WalkMeasurement
from sk_egoheight.geometry._scale.cues import Stated, building_cues, stated_cues
from sk_egoheight.geometry._scale.fusion import fuse
from sk_egoheight.geometry._scale.mixture import HEIGHT
from sk_egoheight.geometry._scale.refusals import find_refusal

ADULTS = Priors()


def walk(height=163.0, step=70.0, cadence=1.8, bounce=0.03, sizes=(209, 275), **manner):
    """What a camera at this height in cm would measure."""
    lengths = {"step": step, "speed": step * cadence, "distance": 1500}
    lengths |= dict(zip(("door", "ceiling"), sizes, strict=False))
    measures = {f"{name}_over_height": size / height for name, size in lengths.items()}
    errors = dict.fromkeys([*measures, "focal", "measured_fov"], 0.01)
    bob = bounce * step / height
    return WalkMeasurement("walking", None, cadence, bob=bob, errors=errors, **measures, **manner)


def heights(measured, priors=ADULTS):
    posterior = fuse(measured, building_cues(measured, Stated(), priors), priors)
    return np.exp(posterior.summary(HEIGHT))


def test_short_steps_of_someone_filming_do_not_raise_the_camera():
    slow = {"height": 145, "step": 38, "cadence": 1.3, "sizes": ()}
    height, low, high = heights(walk(**slow, sidestep_deg=60, lift=0.04))
    assert 145 < height < 155
    assert low < 135 < 170 < high


def test_a_step_that_bounces_more_is_taken_to_be_longer():
    soft, bouncy = (heights(walk(140, bounce=b, sizes=()))[0] for b in (0.018, 0.05))
    assert 1.1 < bouncy / soft < 1.35


def test_priors_serve_children_and_other_buildings():
    child = walk(height=118, step=51, sizes=())
    assert heights(child)[0] > 145
    assert heights(child, Priors(stature_cm=125))[0] == pytest.approx(118, rel=0.04)
    palace, priors = walk(sizes=(260, 420)), Priors(door_cm=260, ceiling_cm=420)
    assert heights(palace, priors)[0] == pytest.approx(163, rel=0.01)
    with pytest.raises(ValueError, match="stature_cm is in cm"):
        Priors(stature_cm=1.25)


@pytest.mark.parametrize("sizes", [(209, 275), ()])
@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"speed": 2.0}, "the speed that was given puts the camera at 259 cm, against 1"),
        ({"distance": 7.0}, "the distance that was given puts the camera at 76 cm"),
        ({"mount": "waist"}, 'the mount "waist" that was given puts the camera at 97 cm'),
        ({"speed": 1.26, "mount": "waist"}, "against 163 cm from speed, gait"),
    ],
)
def test_a_contradiction_names_both_sides_and_how_to_insist(stated, message, sizes):
    refusal = find_refusal(walk(sizes=sizes), Stated(**stated), ADULTS)
    assert message in refusal
    assert "gait" in refusal
    assert "insist=True" in refusal
    assert find_refusal(walk(sizes=sizes), Stated(**stated, insist=True), ADULTS) is None


def test_the_short_sides_fov_is_contradicted():
    refusal = find_refusal(walk(fov=39, measured_fov=63), Stated(), ADULTS)
    assert "given as 39 degrees, but the footage shows about 63" in refusal
    assert find_refusal(walk(fov=68, measured_fov=63), Stated(), ADULTS) is None


@pytest.mark.parametrize("unusual", [{"sizes": (250, 330)}, {"sizes": (150,)}, {"step": 52.0}])
def test_a_true_distance_outlasts_an_unusual_building_or_gait(unusual):
    assert find_refusal(walk(**unusual), Stated(distance=15), ADULTS) is None


def test_a_low_surface_that_is_not_walked_over_may_be_furniture():
    scan = {"distance_over_height": 4.0, "errors": {"distance_over_height": 0.01, "focal": 0}}
    assert "furniture" in find_refusal(
        WalkMeasurement(**scan, sidestep_deg=85), Stated(None, 2.6), ADULTS
    )
    assert find_refusal(WalkMeasurement(**scan, sidestep_deg=85), Stated(None, 5.6), ADULTS) is None
    assert find_refusal(WalkMeasurement(**scan, sidestep_deg=5), Stated(None, 2.6), ADULTS) is None


def test_the_short_steps_of_filming_do_not_excuse_a_wrong_mount():
    filmed = walk(153, 55, 1.4, sizes=(), sidestep_deg=88, lift=0.055)
    assert 'the mount "waist"' in find_refusal(filmed, Stated(mount="waist"), ADULTS)
    for mount in ("hand", "head"):
        assert find_refusal(filmed, Stated(mount=mount), ADULTS) is None
    assert find_refusal(walk(145), Stated(mount="hand"), ADULTS) is None


def test_a_short_distance_says_less_than_a_long_one():
    def deviation(metres):
        measured = WalkMeasurement(
            distance_over_height=metres / 1.5, errors={"distance_over_height": 0.01}
        )
        return stated_cues(measured, Stated(distance=metres))[0].deviation

    assert deviation(2) > 3 * deviation(20)
