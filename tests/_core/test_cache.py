import errno
import os
import shutil
import subprocess
import sys
import tracemalloc

import cv2
import joblib
import numpy as np
import pytest
from cachetools import LRUCache
from click.testing import CliRunner

from sk_egoheight import Frame, FrameSampler, OpticalFlowStacker, PixelTransformer, clear_cache
from sk_egoheight._core import cache
from sk_egoheight._core.disk import load_entry, store_entry
from sk_egoheight.cli import main
from tests.footage import encode, numbered, panning
from tests.persistence.store_models import MODELS


@pytest.fixture
def videos(tmp_path):
    return [encode(tmp_path / f"{n}.mp4", numbered(10 + n)) for n in range(3)]


def test_each_video_is_decoded_once_for_each_setting(videos, decoded):
    for rows in (videos[:2], videos[1:], [videos[0], str(videos[0])]):
        FrameSampler(2).fit_transform(rows)
    FrameSampler(2, n_jobs=2).transform(videos)
    assert len(decoded()) == 3
    FrameSampler(3).transform(videos)
    assert len(decoded()) == 6


@pytest.mark.parametrize("on_disk", [False, True])
def test_an_overwritten_file_is_read_again(tmp_path, on_disk):
    sampler = FrameSampler(1, memory=tmp_path / "cache" if on_disk else None)
    path = encode(tmp_path / "a.mkv", numbered(3), codec="rawvideo")
    before, status = sampler.transform([path])[0], path.stat()
    encode(path, numbered(3)[::-1], codec="rawvideo")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert path.stat().st_size == status.st_size
    np.testing.assert_array_equal(sampler.transform([path])[0], before[::-1])


def test_changed_frames_miss_the_cache():
    images = np.array([[[1, 9]]], np.uint8)
    before = PixelTransformer(size=(1, 2)).transform(images)
    assert not np.array_equal(PixelTransformer(size=(1, 2)).transform(images[..., ::-1]), before)
    images[0, 0] = 9, 1
    assert not np.array_equal(PixelTransformer(size=(1, 2)).transform(images), before)


def test_results_cannot_be_changed_for_later_callers(videos):
    with pytest.raises(ValueError, match="read-only"):
        FrameSampler().transform(videos)[0][0] = 0


def test_the_memory_cache_is_bounded(videos, monkeypatch, decoded):
    monkeypatch.setattr(cache, "_entries", LRUCache(20_000, getsizeof=lambda entry: entry[1]))
    assert [len(frames) for frames in FrameSampler(1).transform(videos)] == [10, 11, 12]
    assert len(cache._entries) == 1


def test_nothing_is_written_unless_asked(videos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "TMPDIR", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    FrameSampler().transform(videos)
    assert sorted(tmp_path.rglob("*")) == videos


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-40], lambda data: data[:400] + b"\xff" + data[401:]],
)
def test_the_disk_cache_resumes_and_mends_itself(videos, tmp_path, decoded, damage):
    sampler = FrameSampler(1, memory=joblib.Memory(tmp_path / "cache"))
    expected = sampler.transform(videos)
    entry = next(path for path in (tmp_path / "cache").rglob("sk_egoheight/*/*"))
    entry.write_bytes(damage(entry.read_bytes()))
    clear_cache()
    for found, wanted in zip(sampler.transform(videos), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)
    assert len(decoded()) == 4


def entries_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def fail_after_one_entry(monkeypatch, failure):
    def dump_once(value, path):
        if list(path.parent.iterdir()):
            path.write_bytes(b"half")
            raise failure
        dump(value, path)

    dump = joblib.dump
    monkeypatch.setattr(joblib, "dump", dump_once)


def test_an_interrupted_run_leaves_only_whole_entries(videos, tmp_path, monkeypatch):
    fail_after_one_entry(monkeypatch, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        FrameSampler(memory=tmp_path / "cache").transform(videos)
    assert len(entries_in(tmp_path / "cache")) == 1


@pytest.mark.parametrize("as_frames", [False, True])
def test_a_full_disk_costs_no_result(videos, tmp_path, monkeypatch, decoded, as_frames):
    rows = [Frame(video, n) for video in videos for n in (0, 4)] if as_frames else videos
    fail_after_one_entry(monkeypatch, OSError(errno.ENOSPC, "No space left"))
    describe = PixelTransformer(memory=tmp_path / "cache")
    with pytest.warns(UserWarning, match="cache: No space left"):
        found = describe.transform(rows)
    describe.transform(rows)
    assert len(decoded()) == 3
    assert len(entries_in(tmp_path / "cache")) == 1
    np.testing.assert_equal(list(found), list(PixelTransformer().transform(rows)))


def test_a_command_answers_with_a_full_disk(tmp_path, monkeypatch):
    fail_after_one_entry(monkeypatch, OSError(errno.ENOSPC, "No space left"))
    paths = [str(shutil.copy(MODELS / "format-2/walk.mp4", tmp_path / f"{n}.mp4")) for n in "abc"]
    options = ["--model", str(MODELS / "format-2/hog.model"), "--cache", str(tmp_path / "cache")]
    result = CliRunner().invoke(main, ["predict", *paths, *options, "--jobs", "1"])
    assert (result.exit_code, result.stdout.count(" cm")) == (0, 3)
    assert result.stderr.count(f"Note: {tmp_path / 'cache'}: No space left") == 1


def test_clips_stay_on_disk(tmp_path):
    path = encode(tmp_path / "a.mp4", panning(6), 15)
    stacker = OpticalFlowStacker(memory=tmp_path / "cache")
    stacker.transform([path])
    clear_cache()
    tracemalloc.start()
    [clips] = stacker.transform([path])
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < clips[0].nbytes / 4
    np.testing.assert_array_equal(clips, OpticalFlowStacker().transform([path])[0])


@pytest.mark.parametrize("order", ["C", "F"])
def test_more_entries_are_mapped_than_files_may_be_open(tmp_path, order):
    resource = pytest.importorskip("resource")
    array = np.arange(2**17.0).reshape(-1, 8).copy(order)
    store_entry(tmp_path / "entry", array)
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, before[1]))
    try:
        found = [load_entry(tmp_path / "entry") for _ in range(210)]
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] == 200
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
    last = found.pop()[5:]
    found.clear()
    (tmp_path / "entry").unlink()
    assert not last.flags.writeable
    np.testing.assert_array_equal(last, array[5:])


def test_clearing_a_folder_deletes_only_entries(videos, tmp_path, decoded):
    sampler = FrameSampler(memory=tmp_path / "clone")
    sampler.transform(videos)
    source = tmp_path / "clone" / "sk_egoheight" / "io" / "video.py"
    source.parent.mkdir()
    source.touch()
    clear_cache()
    sampler.transform(videos)
    assert len(decoded()) == 3
    clear_cache(sampler.memory)
    assert entries_in(sampler.memory) == [source]
    sampler.transform(videos)
    assert len(decoded()) == 6


def test_importing_leaves_nothing_to_do_at_exit():
    script = """
import atexit, sys
callers, register = [], atexit.register
def note(*arguments, **options):
    callers.append(sys._getframe(1).f_globals["__name__"])
    return register(*arguments, **options)
atexit.register = note
from sk_egoheight import FrameSampler
assert not [name for name in callers if name.startswith("sk_egoheight")]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_two_jobs_give_the_same_and_restore_opencv(tmp_path):
    paths = [encode(tmp_path / f"{seed}.mp4", panning(seed=seed), 15) for seed in range(3)]
    threads = cv2.getNumThreads()
    alone = np.stack(OpticalFlowStacker().transform(paths))
    clear_cache()
    np.testing.assert_array_equal(np.stack(OpticalFlowStacker(n_jobs=2).transform(paths)), alone)
    assert cv2.getNumThreads() == threads


def test_exiting_while_a_thread_writes_leaves_no_half_entry(tmp_path):
    script = """
import pathlib, sys, threading, time
from sk_egoheight._core.disk import store_entry

class SlowToWrite:
    def __reduce__(self):
        begun.set()
        time.sleep(0.5)
        return int, ()

begun, entry = threading.Event(), pathlib.Path(sys.argv[1], "entry")
threading.Thread(target=store_entry, args=(entry, SlowToWrite()), daemon=True).start()
begun.wait()
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert os.listdir(tmp_path) == ["entry"]
