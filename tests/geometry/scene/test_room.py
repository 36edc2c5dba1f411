import cv2
import numpy as np
import pytest

from sk_egoheight.geometry._scene import planes
from sk_egoheight.geometry._scene.doors import WALL_LEVELS, find_doors
from tests.geometry.synthetic import points_on, trajectory


@pytest.mark.parametrize(("frames_seen", "expected"), [(200, 1.8), (120, 1.8), (40, 0)])
def test_a_ceiling_must_stretch_along_the_way(monkeypatch, frames_seen, expected):
    path = trajectory(count=200)
    overhead = points_on(path, lambda z: 0 * z - 0.8, aside=(-0.3, 0.3), per_frame=3)
    monkeypatch.setattr(planes, "sweep_plane", lambda *_: overhead[overhead.frames < frames_seen])
    found = planes.find_ceiling(np.zeros((200, 1, 1)), path)
    assert (found.value if found else 0) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("top", "expected"), [(1.5, [1.5]), (1.2, [1.2]), (1.03, [])])
def test_a_frame_that_ends_at_the_cameras_level_is_no_door(top, expected):
    wall = np.full((len(WALL_LEVELS), 100), 140.0)
    wall[top > WALL_LEVELS, 30:60] = 80
    doors = find_doors(cv2.GaussianBlur(wall, (0, 0), 0.7), ceiling=np.inf)
    assert [door.top for door in doors] == pytest.approx(expected, abs=0.03)
