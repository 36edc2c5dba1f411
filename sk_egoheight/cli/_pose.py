"""The commands that learn and estimate poses."""

import json
import os
from collections.abc import Callable
from typing import Any

import click

import sk_egoheight as sk
from sk_egoheight._utils.text import printable
from sk_egoheight.cli._common import (
    add_options,
    parse_joints,
    report_option,
    seed_option,
    work_command,
)
from sk_egoheight.cli._evaluation import (
    deliver,
    predictions_option,
    print_pose_summary,
    take_outputs,
)
from sk_egoheight.cli._outputs import (
    MODEL_FILE,
    TABLE_FILE,
    VIDEO_FILE,
    check_outputs,
    check_video_output,
)
from sk_egoheight.cli._pose_angles import angles
from sk_egoheight.cli._pose_printing import print_poses, print_video_summary
from sk_egoheight.cli._printing import print_json
from sk_egoheight.pipelines._methods import POSE_METHODS

_METHODS = click.Choice(POSE_METHODS)
_methods_option = click.option(
    "--method", "methods", type=_METHODS, multiple=True, default=["auto"], help="Repeat to compare."
)
_fps_option = click.option("--fps", type=float, help="The frame rate of a folder of frames.")
_smooth_option = click.option("--smooth/--no-smooth", default=True, help="Remove the jitter.")
_DATA_OPTIONS = [
    click.argument("source"),
    click.argument("motion", required=False),
    _fps_option,
    click.option("--offset", type=float, help="The capture's time at the first frame, in seconds."),
    click.option("--rate", type=float, help="The frame rate of an AMC file (120 if not given)."),
    click.option("--step", type=click.IntRange(min=1), default=1, help="Use every Nth frame."),
    click.option("--target", "targets", multiple=True, help="Keep this angle or point; repeat."),
    click.option("--joint", "joints", multiple=True, metavar="JOINT=NAME", help="Name a joint."),
    click.option("--angles/--positions", "angular", default=None, help="What to learn."),
    click.option("--crop/--no-crop", default=True, help="Off if the frames are already windows."),
    click.option("--detector", metavar="MODEL", help="Find the person with this object detector."),
]


def _data_options(function: Callable[..., None]) -> Callable[..., None]:
    return add_options(_DATA_OPTIONS, function)


@work_command
@click.option("--folder", default="egoheight-demo", help="Where the videos and the report go.")
@click.option("--people", default=2, type=click.IntRange(1, 100), help="Six videos each.")
@click.option("--seconds", default=6.0, help="The length of each video.")
@_methods_option
@report_option
@seed_option
def demo(folder: str, people: int, seconds: float, report: str | None, **options: Any) -> None:
    """Render people who walk, jog and box, leave recordings out, and write a report."""
    data = sk.make_poses(
        os.path.join(folder, f"poses-{people}-people-{seconds:g}-s-seed-{options['seed']}"),
        n_subjects=people,
        duration=seconds,
        fps=15,
        size=(240, 320),
        random_state=options["seed"],
        n_jobs=options["n_jobs"],
    )
    report = report or os.path.join(folder, "pose-report.html")
    check_outputs([report], [data.filename, *_inputs(data)])
    _evaluate(data, "Simulated people", report=report, split="sequence", **options)


@work_command
@_data_options
@_methods_option
@click.option(
    "--split",
    type=click.Choice(["auto", "person", "sequence", "stretch"]),
    default="auto",
    help="What is left out; auto takes the first that the data allow.",
)
@_smooth_option
@predictions_option
@report_option
@seed_option
def evaluate(**options: Any) -> None:
    """Score methods on people, recordings or stretches that they have not seen.

    SOURCE is a video beside its MOTION (BVH, AMC, C3D, TRC or a table), or a table with the
    columns video, motion and person.
    """
    source = os.path.basename(os.path.normpath(options["source"]))
    data = _load(options, [options["report"], options["predictions"]])
    _evaluate(data, source, **options)


@work_command
@_data_options
@click.option("--output", "-o", type=MODEL_FILE, required=True, help="The model file to write.")
@click.option("--method", type=_METHODS, default="auto")
@seed_option
def fit(output: str, method: str, as_json: bool, **options: Any) -> None:
    """Train on every frame that has a pose, and save the model.

    SOURCE and MOTION are as for evaluate.
    """
    from sk_egoheight.evaluation._poses.evaluate import fit_poses
    from sk_egoheight.inference._poses.novelty import training_scenes
    from sk_egoheight.plotting._poses.overlay import usual_azimuth

    data = _load(options, [output])
    model = fit_poses(_pipeline(method, data, **options), data, for_strangers=True)
    frames, videos = len(data.poses), len(set(data.sequences))
    notes = {"task": "pose", "method": method, "frames": frames, "videos": videos}
    notes |= {"unit": data.unit, "target_names": data.target_names}
    notes["azimuth"] = usual_azimuth(model, data)
    sk.save_model(model, output, notes=notes | {"scenes": training_scenes(model, data)})
    if as_json:
        print_json({"model": output, **notes, "dropped_frames": data.n_dropped})
    else:
        click.echo(f"Wrote {printable(output)}: {method}, from {frames} frames.")


@work_command
@click.argument("paths", metavar="VIDEO...", nargs=-1, required=True)
@click.option("--model", required=True, help="A file from 'egoheight pose fit'.")
@click.option("--output", "-o", type=TABLE_FILE, help="Write poses and deviations to this table.")
@click.option("--video", type=VIDEO_FILE, help="Write the video with the body drawn over it.")
@_fps_option
@_smooth_option
def predict(
    paths: tuple[str, ...],
    model: str,
    output: str | None,
    video: str | None,
    fps: float | None,
    smooth: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Estimate the pose in each frame of each VIDEO, a file or a folder of frames.

    A frame with no person gets no number. A video that cannot be read, or that shows nobody,
    gets a reason; the others are still answered, and the exit status is 1.
    """
    from sk_egoheight.inference._model_files import open_model
    from sk_egoheight.inference._poses.videos import predict_videos, videos_table
    from sk_egoheight.io._tables.table import write_table

    if video:
        check_video_output(video, len(paths))
    check_outputs([output, video], [*paths, model])
    fitted, notes = open_model(model, "pose", **options)
    videos = [sk.Video(path, fps=fps) for path in paths]
    results = predict_videos(videos, fitted, notes, smooth, options["n_jobs"])
    records = [result.summary() for result in results]
    if output:
        write_table(videos_table(results), output)
    for result, record in zip(results, records, strict=True):
        listed = not output and record["frames"]
        if not as_json:
            print_video_summary(record)
            if listed:
                print_poses(result)
        elif listed:
            record["poses"] = json.loads(result.to_frame().to_json(orient="records"))
    if as_json:
        print_json({"videos": records, "output": output})
    if not all(result.answered for result in results):
        click.get_current_context().exit(1)
    if video:
        from sk_egoheight.plotting._poses.overlay import write_overlay

        write_overlay(video, results[0], float(notes.get("azimuth", 0)))


pose = click.Group(
    "pose",
    commands=[angles, demo, evaluate, fit, predict],
    help="Estimate a person's pose from images.",
)


def _inputs(data: Any) -> set[str]:
    skeletons = [
        entry.path
        for folder in {
            os.path.dirname(take) for take in set(data.takes) if take.lower().endswith(".amc")
        }
        for entry in os.scandir(folder)
        if entry.name.lower().endswith(".asf")
    ]
    return {*data.takes, *skeletons, *(frame.video.name for frame in data.frames)}


def _load(options: dict[str, Any], outputs: list[str | None]) -> Any:
    """Load the data, taking its options out of `options`."""
    source, motion, joints = (options.pop(name) for name in ("source", "motion", "joints"))
    if options["detector"] and not options["crop"]:
        raise click.UsageError("--detector finds the window, so it cannot go with --no-crop")
    check_outputs(outputs, [source, motion])
    data = sk.load_poses(
        source,
        motion,
        targets=options.pop("targets") or None,
        joints=parse_joints(joints),
        **{name: options.pop(name) for name in ("fps", "offset", "rate", "step", "angular")},
    )
    check_outputs(outputs, _inputs(data))
    if data.n_dropped:
        click.echo(f"Frames left out for want of a pose: {data.n_dropped}", err=True)
    return data


def _pipeline(
    method: str, data: Any, seed: int, detector: str | None = None, **options: Any
) -> Any:
    model = sk.make_pose_pipeline(method, angular=data.angular, random_state=seed, **options)
    if detector:
        model[0].set_params(detector=detector)
    return model


def _evaluate(
    data: Any, source: str, *, methods: list[str], split: str, smooth: bool = True, **options: Any
) -> None:
    from sk_egoheight import plotting
    from sk_egoheight.evaluation import evaluate_poses

    outputs = take_outputs(options)
    models = {method: _pipeline(method, data, **options) for method in methods}
    evaluation = evaluate_poses(data, models, split=split, smooth=smooth)
    deliver(
        source,
        evaluation.summary() | {"dropped_frames": data.n_dropped},
        print_pose_summary,
        lambda: evaluation.to_frame().round(5),
        lambda path: plotting.write_pose_report(evaluation, path, source=source),
        **outputs,
    )
