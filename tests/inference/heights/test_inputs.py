import os

import pandas as pd
import pytest

from sk_egoheight import Video
from sk_egoheight.inference._heights.inputs import list_requests


def names_in(folder, *files):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [
        os.path.relpath(each.name, folder).replace(os.sep, "/") for each in list_requests(folder)
    ]


@pytest.mark.parametrize(
    ("files", "videos"),
    [
        (["10.mp4", "2.MOV", "._2.MOV", "2.LRV", "2.jpg", "notes.txt"], ["2.MOV", "10.mp4"]),
        (["cover.jpg", "day/a.mkv", ".Trashes/b.mp4"], ["day/a.mkv"]),
        (["1.png", "2.png", "depth/1.png"], ["."]),
        (["a/1.png", "b/1.png"], ["a", "b"]),
    ],
)
def test_a_folder_of_videos_is_told_from_a_folder_of_frames(tmp_path, files, videos):
    assert names_in(tmp_path, *files) == videos


def test_an_empty_folder_and_an_unreadable_table_each_cost_one_row(tmp_path):
    empty, missing, good = list_requests([tmp_path, tmp_path / "gone.csv", "a.mp4"])
    assert ("no videos" in empty.error, "no such file" in missing.error) == (True, True)
    assert good.error is None


def test_a_rows_own_values_come_first_in_any_unit(tmp_path):
    (tmp_path / "walks.csv").write_text(
        "Video;FOV (deg);Speed (km/h);ceiling_m;step_length;Mount;imu;start\n"
        "a.mp4;64,5;5,4;2,5;70 cm;Head;logs\\a.csv;0\n"
        "b.mp4;;-;;;n/a;;\n"
    )
    own, blank = list_requests(tmp_path / "walks.csv", fov=90, mount="chest", start=3)
    assert (own.name, own.video.source) == ("a.mp4", str(tmp_path / "a.mp4"))
    assert (own.video.fov, own.video.speed) == pytest.approx((64.5, 1.5))
    assert own.video.imu == str(tmp_path / "logs" / "a.csv")
    expected = {"ceiling": 250, "step_length": 0.7, "mount": "head", "start": 0}
    assert own.known == pytest.approx(expected)
    assert (blank.video.facts, blank.known) == ({"fov": 90}, {"mount": "chest", "start": 3})


def test_a_bad_row_costs_only_itself(tmp_path):
    (tmp_path / "t.csv").write_text("video,fov\na.mp4,wide\nb.mp4,64,5\n,64\nc.mp4,400\nd.mp4,64\n")
    *bad, good = list_requests(tmp_path / "t.csv")
    causes = ["row 2: fov is 'wide'", "row 3: more cells", "row 4: video is empty", "fov must be"]
    assert all(cause in each.error for cause, each in zip(causes, bad, strict=True))
    assert (good.error, good.video.fov) == (None, 64)


def test_a_data_frame_keeps_its_videos_facts():
    frame = pd.DataFrame({"video": [Video("a.mp4", fov=50), "b.mp4"], "speed": [None, 1.2]}, [7, 7])
    facts = [each.video.facts for each in list_requests(frame, fov=64)]
    assert facts == [{"fov": 50}, {"fov": 64, "speed": 1.2}]


def test_estimated_speeds_are_not_read_back_as_known(tmp_path):
    (tmp_path / "heights.csv").write_text("video,rests_on,speed\na.mp4,gait,1.2\n")
    assert "table of results" in list_requests(tmp_path / "heights.csv")[0].error


def test_other_names_and_times_on_a_clock_face(tmp_path):
    text = "File,Field of view,frame_rate,Walking speed,distance_m,Start time,end\n"
    (tmp_path / "t.csv").write_text(text + "a.mp4,64,25,1.2,9,1:35,0:01:50.5")
    for source in tmp_path / "t.csv", pd.read_csv(tmp_path / "t.csv"):
        (request,) = list_requests(source)
        assert request.video.facts == {"fov": 64, "fps": 25, "speed": 1.2, "distance": 9}
        assert request.known == {"start": 95, "end": 110.5}


@pytest.mark.parametrize(
    ("header", "cause"),
    [("fps,frame_rate", "both fps and frame_rate"), ("fov,start_frame", "unit of start_frame")],
)
def test_unclear_columns_cost_the_table(tmp_path, header, cause):
    (tmp_path / "t.csv").write_text(f"video,{header}\na.mp4,30,60")
    assert cause in list_requests(tmp_path / "t.csv")[0].error
