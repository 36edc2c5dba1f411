"""The command that estimates poses in new videos."""

import json
import os
import sys
from functools import partial
from typing import Any

import click

from sk_egoheight import io
from sk_egoheight._utils.text import number, printable
from sk_egoheight.cli._common import report_option, trust_option, work_command
from sk_egoheight.cli._outputs import (
    POSE_FILE,
    VIDEO_FILE,
    check_outputs,
    check_pose_output,
    check_video_output,
)
from sk_egoheight.cli._poses.training import fps_option, person_option, smooth_option
from sk_egoheight.cli._printing import print_json, print_ranges, print_table
from sk_egoheight.pipelines._methods import OUTPUT_TABLE_SUFFIXES, POSE_SUFFIXES

_FOR_KEYPOINTS = ("fov", "stature", "person", "keypoints", "every_frame")


@work_command
@click.argument("paths", metavar="VIDEO...", nargs=-1, required=True)
@click.option("--output", "-o", type=POSE_FILE, help=f"Write {', '.join(POSE_SUFFIXES)}.")
@click.option("--video", type=VIDEO_FILE, help="Write the video with the body drawn over it.")
@report_option
@click.option("--stature", type=float, help="The person's height in cm (170 if not given).")
@click.option("--fov", type=float, help="Degrees across the longer side (68 if not given).")
@person_option
@click.option("--keypoints", metavar="FILE", help="Another detector's COCO-17 keypoints.")
@click.option("--every-frame", is_flag=True, help="Skip no frame, for sprints and strikes.")
@click.option("--model", help="A file from 'egoheight pose fit'.")
@trust_option
@fps_option
@smooth_option
def predict(
    paths: tuple[str, ...],
    model: str | None,
    trusted: tuple[str, ...],
    output: str | None,
    video: str | None,
    report: str | None,
    fps: float | None,
    smooth: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Estimate the pose in each frame of each VIDEO, a file or a folder of frames.

    It needs no model. A frame with no person gets no number. A video that cannot be read, or that
    shows nobody, gets a reason; the others are still answered, and the exit status is 1.
    """
    from sk_egoheight.inference._lifter import lifter_of
    from sk_egoheight.inference._model_files import open_model
    from sk_egoheight.inference._poses.outcome import estimate_videos, save_poses
    from sk_egoheight.io._video.probe import check_clock

    if video:
        check_video_output(video, len(paths))
    check_pose_output(output, len(paths))
    check_outputs([output, video, report], [*paths, model, options["keypoints"]])
    given = {name: options.pop(name) for name in _FOR_KEYPOINTS}
    fitted, notes = open_model(model, "pose", trusted, **options) if model else (None, {})
    videos = [io.Video(path, fps=fps, fov=given["fov"]) for path in paths]
    if output and not output.lower().endswith(OUTPUT_TABLE_SUFFIXES):
        check_clock(videos[0], io.probe_video(videos[0]))
    from_keypoints = fitted is None or lifter_of(fitted) is not None
    if from_keypoints:
        if not smooth:
            raise click.UsageError("--no-smooth is for a one-camera --model")
        estimate = _keypoint_method(len(videos), model=fitted, memory=options["memory"], **given)
    else:
        from sk_egoheight.inference._poses.videos import predict_video

        for name, value in (given | {"report": report}).items():
            if value is not None and value is not False:
                option = name.replace("_", "-")
                raise click.UsageError(f"--{option} cannot go with a one-camera --model")
        estimate = partial(predict_video, model=fitted, notes=notes, smooth=smooth)
    results = estimate_videos(estimate, videos, options["n_jobs"])

    all_answered = all(result.answered for result in results)
    records = [_record(result, as_json, listed=not output) for result in results]
    if report:
        from sk_egoheight.plotting._poses.clip_report import write_clip_report

        write_clip_report(results, report)
    if output and (all_answered or output.lower().endswith(OUTPUT_TABLE_SUFFIXES)):
        save_poses(results, output)
    if as_json:
        print_json({"videos": records, "output": output})
    if not all_answered:
        click.get_current_context().exit(1)
    if video and from_keypoints:
        from sk_egoheight.plotting._poses.stick_figure import write_stick_figures

        write_stick_figures(video, results[0].poses)
    elif video:
        from sk_egoheight.plotting._poses.overlay import write_overlay

        write_overlay(video, results[0].poses, float(notes.get("azimuth", 0)))


def _keypoint_method(n_videos: int, every_frame: bool, **options: Any) -> Any:
    """Return `estimate_pose` with `options`, once those that no video can meet are refused."""
    from sk_egoheight.inference._poses.estimate import check_stature, estimate_pose

    check_stature(options["stature"])
    if options["keypoints"] is None:
        _load_networks()
    elif n_videos > 1:
        raise click.UsageError("--keypoints belongs to one VIDEO")
    if every_frame:
        options["network_fps"] = None
    return partial(estimate_pose, **options)


def _load_networks() -> None:
    """Meet missing weights once, and keep the runtime's one-time notice off the terminal."""
    from sk_egoheight.features._keypoints.networks import borrowed_networks
    from sk_egoheight.features._keypoints.weights import SHA256, read_weights

    for name in SHA256:
        read_weights(name)
    sys.stderr.flush()
    standard_error = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            with borrowed_networks():
                pass
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)


def _record(result: Any, as_json: bool, listed: bool) -> dict[str, Any]:
    """Return a video's summary, and print it unless JSON is wanted."""
    record = result.summary()
    if as_json:
        if listed and record["frames"]:
            record["poses"] = json.loads(result.to_frame().to_json(orient="records"))
    elif not result.answered:
        kind = "Error" if result.error else "Refused"
        click.echo(f"{kind}: {printable(result.error or result.refused)}", err=True)
    else:
        click.echo(
            f"{printable(record['video'])}: a person in {record['frames_with_a_person']} "
            f"of {record['frames']} frames"
        )
        if "ranges" in record:
            _print_clip(record)
        elif listed:
            _print_frames(result.poses)
    return record


def _print_clip(record: dict[str, Any]) -> None:
    if record["people"] > 1:
        click.echo(f"{record['people']} people were seen. To follow another, use --person.")
    if record["note"]:
        click.echo(record["note"])
    print_ranges(record["ranges"])
    if steps := record["steps"]:
        keys = "time", "length_m", "duration_s"
        rows = ([step["side"], *(number(step[key], 2) for key in keys)] for step in steps)
        print_table(["step", "time s", "length m", "duration s"], rows)


def _print_frames(poses: Any) -> None:
    """Print a video's poses without their deviations, which a file has room for."""
    digits = 1 if poses.unit == "deg" else 3
    rows = (
        [frame, *(number(value if poses.has_person[frame] else None, digits) for value in pose)]
        for frame, pose in enumerate(poses.estimates.mean.tolist())
    )
    print_table(["frame", *poses.headers], rows)
