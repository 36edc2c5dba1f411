import numpy as np
import pytest
from scipy.constants import g

from sk_egoheight import load_egoheights, make_egoheights, read_frames
from tests.datasets.walks.samples import one

SMALL = {
    "n_people": 1,
    "mounts": ["head"],
    "backgrounds": ["static"],
    "duration": 1,
    "size": (48, 32),
}


def test_the_table_holds_gravity_and_the_steps():
    walk = one(duration=20)
    force = np.linalg.norm(walk.imu()[["accel_x", "accel_y", "accel_z"]], axis=1)
    peak = np.abs(np.fft.rfft(force - force.mean())).argmax()
    assert force.mean() == pytest.approx(g, abs=0.4)
    harmonic = np.fft.rfftfreq(len(force), 0.01)[peak] / walk.gait.cadence
    assert harmonic in (pytest.approx(1, abs=0.04), pytest.approx(2, abs=0.04))


def test_videos_carry_their_tables_and_keep_their_pixels(tmp_path):
    plain, sensed = (
        make_egoheights(tmp_path / str(imu), imu=imu, **SMALL) for imu in (False, True)
    )
    np.testing.assert_array_equal(*(read_frames(data.videos[0])[0] for data in (plain, sensed)))
    table = tmp_path / "True" / "p01_head_static_imu.csv"
    assert (plain.videos[0].imu, sensed.videos[0].imu) == (None, str(table))
    table.unlink()
    with pytest.raises(OSError, match=r"row 2: .*imu\.csv: no such file"):
        load_egoheights(tmp_path / "True" / "labels.csv")
