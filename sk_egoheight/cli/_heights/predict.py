"""The command that gives heights for videos."""

from typing import Any

import click

from sk_egoheight._utils.progress import above_bars
from sk_egoheight._utils.text import number, printable, span
from sk_egoheight.cli._common import device_option, report_option, trust_option, work_command
from sk_egoheight.cli._heights.known import known_options
from sk_egoheight.cli._outputs import TABLE_FILE, VIDEO_FILE, check_outputs, check_video_output
from sk_egoheight.cli._printing import print_json

_IMU_DROPPED = "the IMU table does not match the picture, so it was not used"


@work_command
@click.argument("paths", metavar="INPUT...", nargs=-1, required=True)
@click.option("--model", help="A file from `egoheight fit`. Without it, geometry alone is used.")
@trust_option
@click.option("--output", "-o", type=TABLE_FILE, help="Write one row a video to this table.")
@report_option
@click.option(
    "--video", type=VIDEO_FILE, help="Write the one clip with its floor and height drawn."
)
@known_options
@click.option("--distance", type=float, help="Length of the path walked, in metres.")
@device_option
def predict(
    paths: tuple[str, ...],
    model: str | None,
    trusted: tuple[str, ...],
    output: str | None,
    report: str | None,
    video: str | None,
    as_json: bool,
    device: str,
    **known: Any,
) -> None:
    """Estimate the camera's height in each video.

    An INPUT is a video, a folder of frames, a folder of videos, or a table with a video column.
    A table can give each row its own fov, speed, mount and so on.

    A video that cannot be read, or that supports no answer, gets a reason and no number.
    The others are still answered, and the exit status is 1.
    """
    from sk_egoheight.inference._heights.inputs import list_requests
    from sk_egoheight.inference._heights.predict import answer_heights, as_record, heights_table
    from sk_egoheight.inference._heights.request import GEOMETRY_ONLY

    context = click.get_current_context()
    for option in context.command.params if model else ():
        if option.name in (*GEOMETRY_ONLY, "priors") and known[option.name] is not None:
            raise click.UsageError(f"{option.opts[0]} works only without --model")
    work = {name: known.pop(name) for name in ("n_jobs", "memory")}
    scale = {name: known.pop(name) for name in ("priors", "insist")}
    requests = list_requests(paths, **known)
    videos = [request.video for request in requests]
    check_outputs([output, report, video], [*paths, model, known["imu"], *videos])
    if video:
        check_video_output(video, len(requests))
    fitted = None
    if model:
        from sk_egoheight.inference._model_files import open_model

        fitted, _ = open_model(model, "height", trusted, device=device, **work)

    answers, records = [], []
    stream = answer_heights(requests, fitted, **scale, **work)
    for request, answer in zip(requests, stream, strict=True):
        answers.append(answer)
        records.append(as_record(request, answer))
        with above_bars():
            if not answer.answered:
                click.echo(printable(_reason(records[-1])), err=True)
            elif not as_json:
                click.echo(printable(_sentence(records[-1])))
            has_imu, found = request.video.imu is not None, answer.estimate
            if has_imu and found and "accelerometer_cm" not in found.walk.errors:
                click.echo(printable(f"Note: {request.name}: {_IMU_DROPPED}"), err=True)
    if as_json:
        print_json(records)
    if output:
        from sk_egoheight.io._tables.write import write_table

        write_table(heights_table(records).round(2), output)
    if report:
        from sk_egoheight.plotting._walks.report import write_walk_report

        write_walk_report(videos, answers, report, **work)
    if video and answers[0].estimate:
        from sk_egoheight.plotting._walks.overlay import write_walk_video

        write_walk_video(requests[0].video, answers[0].estimate, video)
    if not all(answer.answered for answer in answers):
        context.exit(1)


def _reason(record: dict[str, Any]) -> str:
    kind, cause = ("Error", record["error"]) if record["error"] else ("Refused", record["refused"])
    return f"{kind}: {cause}" if record["video"] in cause else f"{kind}: {record['video']}: {cause}"


def _sentence(record: dict[str, Any]) -> str:
    parts = [f"{record['video']}: {number(record['height_cm'], 0)} cm"]
    if record["low_cm"] is not None:
        parts[0] += f" (90 %: {span((record['low_cm'], record['high_cm']), 0)})"
    if record.get("stature_cm"):
        ends = span((record["stature_low_cm"], record["stature_high_cm"]), 0)
        parts.append(f"stature {number(record['stature_cm'], 0)} cm ({ends})")
    if record.get("speed"):
        ends = span((record["speed_low"], record["speed_high"]), 2)
        parts.append(f"{number(record['speed'], 2)} m/s ({ends})")
    if record["rests_on"]:
        parts.append(f"from {record['rests_on']}")
    return "; ".join(parts)
