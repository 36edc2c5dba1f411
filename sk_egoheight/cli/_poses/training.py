"""The commands that learn poses from motion capture."""

import os
from typing import Any

import click

from sk_egoheight import datasets, persistence, pipelines
from sk_egoheight._utils.text import printable
from sk_egoheight.cli._common import option_group, report_option, seed_option, work_command
from sk_egoheight.cli._evaluation import (
    output_evaluation,
    predictions_option,
    print_pose_summary,
    take_outputs,
)
from sk_egoheight.cli._outputs import MODEL_FILE, check_outputs
from sk_egoheight.cli._poses.angles import joint_option, rate_option, up_option
from sk_egoheight.cli._printing import print_json
from sk_egoheight.pipelines._methods import POSE_METHODS


def _parse_person(_context: Any, _option: Any, text: str | None) -> Any:
    if text is None or text.strip().isdecimal():
        return text and int(text)
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter("give a number from 0, or a pixel as X,Y") from None
    return x, y


_METHODS = click.Choice(POSE_METHODS)
_methods_option = click.option(
    "--method", "methods", type=_METHODS, multiple=True, default=["auto"], help="Repeat to compare."
)
fps_option = click.option("--fps", type=float, help="The frame rate of a folder of frames.")
smooth_option = click.option("--smooth/--no-smooth", default=True, help="Remove the jitter.")
person_option = click.option(
    "--person",
    callback=_parse_person,
    metavar="N|X,Y",
    help="Whom to follow: counted from 0 at the left, or at a pixel.",
)
_data_options = option_group(
    click.argument("source"),
    click.argument("motion", required=False),
    fps_option,
    click.option("--offset", type=float, help="The capture's time at the first frame, in seconds."),
    rate_option,
    click.option("--step", type=click.IntRange(min=1), default=1, help="Use every Nth frame."),
    click.option("--target", "targets", multiple=True, help="Keep this angle or point; repeat."),
    joint_option,
    up_option,
    click.option("--angles/--positions", "angular", default=None, help="What to learn."),
    click.option("--crop/--no-crop", default=True, help="Off if the frames are already windows."),
    click.option("--detector", metavar="MODEL", help="Find the person with this object detector."),
    person_option,
)


@work_command
@click.option("--folder", default="egoheight-demo", help="Where the videos and the report go.")
@click.option("--people", default=2, type=click.IntRange(1, 100), help="Six videos each.")
@click.option("--seconds", default=6.0, help="The length of each video.")
@_methods_option
@report_option
@seed_option
def demo(folder: str, people: int, seconds: float, report: str | None, **options: Any) -> None:
    """Render people who walk, jog and box, leave recordings out, and write a report."""
    data = datasets.make_poses(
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
@smooth_option
@predictions_option
@report_option
@seed_option
def evaluate(**options: Any) -> None:
    """Score methods on people, recordings or stretches that they have not seen.

    SOURCE is a video beside its MOTION (BVH, AMC, C3D, TRC or a table), or a table with the
    columns video, motion and person.
    """
    source = os.path.basename(os.path.normpath(options["source"]))
    data = _load(options, [options["report"], options["predictions"]], options["methods"])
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
    from sk_egoheight.plotting._poses.overlay import usual_azimuth

    data = _load(options, [output], [method])
    model = fit_poses(_pipeline(method, data, **options), data, by_person=True)
    frames, videos = len(data.poses), len(set(data.sequences))
    notes = {"task": "pose", "method": method, "frames": frames, "videos": videos}
    notes |= {"unit": data.unit, "target_names": data.target_names}
    notes["azimuth"] = usual_azimuth(model, data)
    persistence.save_model(model, output, notes=notes)
    if as_json:
        print_json({"model": output, **notes, "dropped_frames": data.n_dropped})
    else:
        click.echo(f"Wrote {printable(output)}: {method}, from {frames} frames.")


def _inputs(data: Any) -> set[str]:
    folders = {os.path.dirname(take) for take in set(data.takes) if take.lower().endswith(".amc")}
    files = [entry.path for folder in folders for entry in os.scandir(folder)]
    skeletons = [path for path in files if path.lower().endswith(".asf")]
    return {*data.takes, *skeletons, *(frame.video.name for frame in data.frames)}


def _load(options: dict[str, Any], outputs: list[str | None], methods: list[str]) -> Any:
    """Load the data, taking its options out of `options`."""
    source, motion = options.pop("source"), options.pop("motion")
    if options["detector"] and not options["crop"]:
        raise click.UsageError("--detector finds the window, so it cannot go with --no-crop")
    if options["person"] is not None and "keypoints" not in methods:
        raise click.UsageError("--person is for --method keypoints")
    if "keypoints" in methods and options["angular"] is None:
        options["angular"] = True  # It learns angles, which joint centres give too.
    check_outputs(outputs, [source, motion])
    names = ("joints", "up", "fps", "offset", "rate", "step", "angular")
    given = {name: options.pop(name) for name in names}
    data = datasets.load_poses(source, motion, targets=options.pop("targets") or None, **given)
    check_outputs(outputs, _inputs(data))
    if data.n_dropped:
        click.echo(f"Frames left out for want of a pose: {data.n_dropped}", err=True)
    return data


def _pipeline(
    method: str,
    data: Any,
    seed: int,
    detector: str | None = None,
    person: Any = None,
    **options: Any,
) -> Any:
    model = pipelines.make_pose_pipeline(method, angular=data.angular, random_state=seed, **options)
    if method == "keypoints":
        if detector:
            raise click.UsageError("--method keypoints finds the person itself, with no --detector")
        model[0].set_params(person=person)
    elif detector:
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
    output_evaluation(
        source,
        evaluation.summary() | {"dropped_frames": data.n_dropped},
        print_pose_summary,
        lambda: evaluation.to_frame().round(5),
        lambda path: plotting.write_pose_report(evaluation, path, source=source),
        **outputs,
    )
