import gc
import signal
import subprocess
import sys
from importlib.resources import files

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from safetensors.numpy import save_file

from sk_egoheight import FrameSampler, Video, save_model
from sk_egoheight.cli import main
from sk_egoheight.cli._outputs import MODEL_FILE, REPORT_FILE, TABLE_FILE, _Output, check_outputs
from sk_egoheight.io._tables.write import write_table
from sk_egoheight.io._video.writer import write_video

NOISE = np.random.default_rng(0).integers(0, 255, (20, 64, 64), np.uint8)


def output_options(group=main, names=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from output_options(command, (*names, name))
        for option in command.params:
            if isinstance(option.type, _Output):
                yield " ".join((*names, name, option.opts[0]))


def refusal(*arguments):
    result = CliRunner().invoke(main, list(arguments), catch_exceptions=False)
    return result.exit_code == 1 and "would be overwritten" in result.stderr


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    write_video("walk.mp4", NOISE, 10)
    (tmp_path / "labels.csv").write_text("video,height_cm,person,imu\nwalk.mp4,170,a,imu.csv\n")
    (tmp_path / "imu.csv").write_text("time,x,y,z\n")
    (tmp_path / "notes.docx").write_text("mine")
    (tmp_path / "a.trc").write_text("PathFileType")
    pd.read_csv("labels.csv").to_excel("labels.xlsx", index=False)
    return tmp_path


@pytest.mark.parametrize("option", list(output_options()))
def test_no_output_replaces_the_first_file_of_a_glob(option, home):
    for name in "walk.mp4", "~/walk.mp4", "labels.csv", "labels.xlsx", "notes.docx", "a.trc":
        assert refusal(*option.split(), name)
    assert refusal(*option.split(), "notes.docx", "--overwrite")


@pytest.mark.parametrize(
    "command",
    [
        "fit ~/labels.csv -o labels.csv",
        "evaluate ~/labels.csv --predictions labels.csv",
        "evaluate labels.csv --predictions ~/labels.csv",
        "evaluate labels.csv --method geometry --predictions imu.csv",
        "predict ~/labels.csv -o labels.csv",
        "predict ~/walk.mp4 --video walk.mp4",
        "predict walk.mp4 --imu ~/imu.csv -o imu.csv",
        "track walk.mp4 --imu ~/imu.csv -o imu.csv",
        "pose evaluate walk.mp4 ~/imu.csv --predictions imu.csv",
        "pose angles ~/imu.csv -o imu.csv",
        "pose predict ~/walk.mp4 --model m --video walk.mp4",
    ],
)
def test_an_input_is_safe_under_any_name(command, home, monkeypatch):
    monkeypatch.setattr("sk_egoheight.pipelines._height.shortest_video", lambda method: 0)
    assert refusal(*command.split(), "--overwrite")


def test_an_output_may_lie_in_the_home_folder(home):
    check_outputs(["~/new.csv"], [Video("walk.mp4")])
    write_table(pd.DataFrame({"a": [1]}), "~/new.csv")
    assert (home / "new.csv").read_text().split() == ["a", "1"]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.xlsx"])
def test_an_earlier_result_is_replaced_and_another_table_only_on_request(name, home):
    for header in (
        "video,status,frame,time",
        "method,video,person,action,frame,time,torso_yaw",
        "method,video,person,height_cm,predicted_cm,low_cm,high_cm,refused",
        "start,high_cm,speed,refused",
    ):
        write_table(pd.DataFrame(columns=header.split(",")), name)
        assert TABLE_FILE.convert(name, None, None) == name
    write_table(pd.DataFrame({"method": ["tape"], "video": ["a"], "height_cm": [150]}), name)
    assert refusal("predict", "gone.mp4", "-o", name)
    assert not refusal("predict", "gone.mp4", "-o", name, "--overwrite")
    assert not refusal("predict", "gone.mp4", "-o", name)


def test_only_our_own_models_and_pages_are_earlier_results(home):
    save_file({"weights": NOISE}, "net.safetensors")
    assert refusal("fit", "labels.csv", "-o", "net.safetensors", "--overwrite")
    save_model(FrameSampler(), "net.safetensors")
    assert MODEL_FILE.convert("net.safetensors", None, None)
    (home / "a.html").write_text("<!DOCTYPE html><title>My thesis</title>")
    assert refusal("predict", "gone.mp4", "--report", "a.html")
    template = files("sk_egoheight.plotting") / "templates" / "base.html.jinja"
    (home / "a.html").write_text(template.read_text(), newline="\r\n")
    assert REPORT_FILE.convert("a.html", None, None)


INTERRUPTED = """
import sys, threading, time
import numpy as np
from sk_egoheight.cli._common import work_command
from sk_egoheight.io._video.writer import write_video

def frames():
    yield from np.zeros((99, 64, 64), np.uint8)
    print(flush=True)
    time.sleep(60)

@work_command
def draw(**options):
    threading.Thread(target=write_video, args=("drawn.mp4", frames(), 10), daemon=True).start()
    time.sleep(60)

draw()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process with no signal")
@pytest.mark.parametrize(("name", "status"), [("SIGTERM", -15), ("SIGINT", 1)])
def test_a_signal_leaves_no_partial_video(name, status, tmp_path):
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + INTERRUPTED
    code = code.replace("drawn.mp4", str(tmp_path / "drawn.mp4"))
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert len(list(tmp_path.iterdir())) == 1
        process.send_signal(getattr(signal, name))
    assert (process.returncode, list(tmp_path.iterdir())) == (status, [])


@pytest.mark.parametrize("name", ["a.xlsx", "a.csv", "a.mp4", "a.model"])
def test_a_full_disk_gives_one_error_and_keeps_the_old_file(name, tmp_path, monkeypatch):
    resource = pytest.importorskip("resource")
    write = {
        ".mp4": lambda path: write_video(path, NOISE, 10),
        ".model": lambda path: save_model(FrameSampler(), path),
    }.get(name[1:], lambda path: write_table(pd.DataFrame(NOISE[0]), path))
    write(path := tmp_path / name)
    before, tracebacks = path.read_bytes(), []
    monkeypatch.setattr(sys, "unraisablehook", tracebacks.append)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match=name):
            write(path)
        gc.collect()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (tracebacks, list(tmp_path.iterdir()), path.read_bytes()) == ([], [path], before)


def test_a_column_that_is_not_used_is_named_in_one_line(home):
    (home / "walks.csv").write_text("video,hfov\ngone.mp4,60\n")
    first = CliRunner().invoke(main, ["predict", "walks.csv"]).stderr.splitlines()[0]
    assert first == "Note: walks.csv: not using hfov: if it is the fov, call it so"
