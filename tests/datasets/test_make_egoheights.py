import json

import av
import numpy as np
import pandas as pd
import pytest

from sk_egoheight import make_egoheights, read_frames
from sk_egoheight.datasets import _simulation
from sk_egoheight.datasets._walks.folder import load_walks
from sk_egoheight.datasets._walks.walk import Walk

SMALL = {"n_people": 2, "mounts": ["waist", "head"], "duration": 1, "size": (64, 36)}
ONE = {**SMALL, "n_people": 1, "mounts": "chest", "backgrounds": "static"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walks")
    return folder, make_egoheights(folder, **SMALL)


@pytest.fixture
def rendered(monkeypatch):
    names, write = [], _simulation.write_video

    def note(path, *args, **kwargs):
        names.append(path.name)
        write(path, *args, **kwargs)

    monkeypatch.setattr(_simulation, "write_video", note)
    return names


def test_the_table_holds_the_design_and_the_truth(made):
    _, data = made
    assert list(data.groups) == ["p01"] * 4 + ["p02"] * 4
    assert list(data.mounts[:4]) == ["waist", "waist", "head", "head"]
    assert list(data.backgrounds[:2]) == ["static", "dynamic"]
    truth = ["fov", "speed", "cadence_hz", "pitch", "ceiling_cm", "width_cm", "stature_cm"]
    assert np.isfinite(data.frame[[*truth, "distance"]]).all(axis=None)
    assert all(getattr(video, "speed", None) is None for video in data.videos)


def test_the_files_are_ordinary_h264(made):
    folder, data = made
    with av.open(str(folder / "p01_head_static.mp4")) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.has_b_frames) == ("h264", "yuv420p", True)
    frames, times = read_frames(data.videos[0])
    assert frames.shape == (30, 64, 36)
    np.testing.assert_allclose(times, np.arange(30) / 30, atol=1e-3)


def test_the_seed_alone_decides_the_files(made, tmp_path):
    make_egoheights(tmp_path / "same", **SMALL, n_jobs=2)
    assert contents(tmp_path / "same") == contents(made[0])
    other = make_egoheights(tmp_path / "other", **SMALL, random_state=np.random.RandomState(1))
    assert not np.array_equal(other.heights, made[1].heights)


def test_a_walk_does_not_depend_on_which_others_are_made(made, tmp_path):
    make_egoheights(tmp_path, **{**SMALL, "mounts": ["head"], "backgrounds": ["dynamic"]})
    name = "p02_head_dynamic.mp4"
    assert contents(tmp_path)[name] == contents(made[0])[name]


def test_any_walk_can_be_rebuilt_from_its_folder(made):
    folder, _ = made
    rebuilt = pd.DataFrame([walk.truth() for walk in load_walks(folder)])
    pd.testing.assert_frame_equal(rebuilt, pd.read_csv(folder / "labels.csv"))


def test_a_record_without_the_optional_scenery_is_rebuilt_without_it(made, tmp_path):
    record = _simulation.read_record(made[0])
    del record["furniture"], record["stairs"]
    (tmp_path / _simulation.RECORD).write_text(json.dumps(record))
    assert load_walks(tmp_path)[0].truth() == load_walks(made[0])[0].truth()


@pytest.mark.parametrize(
    ("option", "column"), [("furniture", "table_cm"), ("stairs", "stairs_share")]
)
def test_a_hand_held_walk_is_made_among_tables_and_on_stairs(tmp_path, option, column):
    settings = {**ONE, "mounts": "hand", "backgrounds": "dynamic", option: True}
    data = make_egoheights(tmp_path, **settings)
    assert list(data.mounts) == ["hand"]
    assert data.frame[column][0] == load_walks(tmp_path)[0].truth()[column] > 0


def test_an_interrupted_run_resumes(made, tmp_path, rendered, monkeypatch):
    frames = Walk.frames

    def interrupted(walk):
        yield from frames(walk)
        if walk.person_id == "p02":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Walk, "frames", interrupted)
        with pytest.raises(KeyboardInterrupt):
            make_egoheights(tmp_path, **SMALL)
    assert len(contents(tmp_path)) == 5  # Four whole videos and the record.
    rendered.clear()
    make_egoheights(tmp_path, **SMALL)
    make_egoheights(tmp_path, **SMALL)
    assert [name[:3] for name in rendered] == ["p02"] * 4
    assert contents(tmp_path) == contents(made[0])


def test_the_cache_has_a_folder_for_each_set(tmp_path, monkeypatch, rendered):
    monkeypatch.setattr(_simulation, "user_cache_path", lambda name: tmp_path / name)
    for fov in (64, 64.0, [64, 64], 70):
        make_egoheights(**ONE, fov=fov)
    assert len(rendered) == len(list(tmp_path.rglob("labels.csv"))) == 2


def test_a_folder_of_another_set_is_refused(made):
    folder, _ = made
    before = contents(folder)
    with pytest.raises(FileExistsError, match="another fov, turns"):
        make_egoheights(folder, **SMALL, fov=80, turns=True)
    assert contents(folder) == before


def test_a_renderer_is_known_by_its_code_and_not_its_comments(tmp_path, monkeypatch):
    def digest(source):
        (tmp_path / "_walks" / "walk.py").write_text(source)
        return _simulation.renderer_digest.__wrapped__("walks")

    (tmp_path / "_walks").mkdir()
    monkeypatch.setattr(_simulation, "__file__", str(tmp_path / "_simulation.py"))
    plain = digest("def step():\n    return 0.7\n")
    assert digest('"""Gait."""\n\ndef step():  # m\n    """A step."""\n    return (0.7)') == plain
    assert digest("def step():\n    return 0.8\n") != plain


def test_a_folder_of_another_renderer_is_refused(tmp_path):
    make_egoheights(tmp_path, **ONE)
    record = tmp_path / _simulation.RECORD
    record.write_text(record.read_text().replace('"renderer": "', '"renderer": "0'))
    with pytest.raises(FileExistsError, match="another renderer"):
        make_egoheights(tmp_path, **ONE)
    record.write_text("{")
    with pytest.raises(ValueError, match="is not a record"):
        make_egoheights(tmp_path, **ONE)


@pytest.mark.parametrize("name", ["labels.csv", "p01_chest_static.mp4"])
def test_a_users_files_are_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match=name):
        make_egoheights(tmp_path, **ONE)
    assert contents(tmp_path) == {name: b"mine"}


def test_all_options_work_together(tmp_path):
    options = dict.fromkeys(["stabilised", "stops", "turns", "running"], True)
    settings = {**ONE, "backgrounds": "dynamic", "size": (36, 64), "duration": 0.5, "fps": 24}
    data = make_egoheights(
        tmp_path, **settings, **options, place="outdoors", fov=(100, 130), distortion=1
    )
    frames, _ = read_frames(data.videos[0])
    assert frames.shape == (12, 36, 64)
    assert frames.std(axis=(1, 2)).min() > 10
    assert 100 < data.frame.fov[0] < 130
    assert pd.isna(data.frame.ceiling_cm[0])


@pytest.mark.parametrize(
    "bad",
    [
        {"n_people": 0},
        {"n_people": 2.5},
        {"mounts": ["knee"]},
        {"mounts": ["head", "head"]},
        {"backgrounds": []},
        {"place": "moon"},
        {"duration": 1e6},
        {"duration": float("nan")},
        {"size": (63, 36)},
        {"size": 64},
        {"size": (10**5, 10**5)},
        {"fps": 0},
        {"fov": (90, 60)},
        {"fov": "wide"},
        {"fov": 150, "distortion": 1},
        {"distortion": -0.1},
        {"turns": "no"},
        {"furniture": "yes"},
        {"running": True, "mounts": "hand"},
        {"stairs": True, "turns": True},
        {"stairs": True, "place": "outdoors"},
        {"random_state": -1},
    ],
    ids=str,
)
def test_bad_parameters_are_named_before_anything_is_written(tmp_path, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make_egoheights(tmp_path / "new", **{**SMALL, **bad})
    assert not (tmp_path / "new").exists()
