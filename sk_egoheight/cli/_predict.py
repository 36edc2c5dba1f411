"""The command that gives heights for videos."""

from typing import Any

import click

import sk_egoheight as sk
from sk_egoheight._utils.text import number, printable, span
from sk_egoheight.cli._common import (
    check_outputs,
    device_option,
    open_model,
    report_option,
    work_command,
)
from sk_egoheight.cli._printing import print_json


@work_command
@click.argument("paths", metavar="VIDEO...", nargs=-1, required=True)
@click.option("--model", help="A file from `egoheight fit`. Without it, geometry alone is used.")
@click.option("--fov", type=float, help="Degrees across the picture's longer side.")
@click.option("--fps", type=float, help="Frames captured a second: for folders and slow motion.")
@click.option("--speed", type=float, help="Walking speed in m/s.")
@click.option("--distance", type=float, help="Length of the path walked, in metres.")
@click.option("--step-length", type=float, help="Length of one step, in metres.")
@click.option("--ceiling", type=float, help="Height of the ceiling, in cm.")
@click.option("--path-width", type=float, help="Width of the corridor or path, in metres.")
@click.option(
    "--mount", type=click.Choice(["waist", "chest", "head", "hand"]), help="Adds the stature."
)
@click.option(
    "--insist", is_flag=True, help="Keep these values where the footage contradicts them."
)
@report_option
@device_option
def predict(
    paths: tuple[str, ...],
    model: str | None,
    report: str | None,
    as_json: bool,
    n_jobs: int,
    memory: str | None,
    device: str,
    insist: bool,
    **known: Any,
) -> None:
    """Estimate the camera's height in each VIDEO, a file or a folder of frames.

    A video that cannot be read, or that supports no answer, gets a reason and no number.
    The others are still answered, and the exit status is 1.
    """
    check_outputs([report], [*paths, model])
    facts = {fact: known.pop(fact) for fact in ("fps", "fov", "speed", "distance")}
    videos = [sk.Video(path, **facts) for path in paths]
    if model is None:
        from sk_egoheight.inference._heights import answer_from_geometry

        answers = answer_from_geometry(videos, n_jobs, memory=memory, insist=insist, **known)
    else:
        from sk_egoheight.inference._height_models import answer_with_model

        for name, value in known.items():
            if value is not None:
                raise click.UsageError(f"--{name.replace('_', '-')} works only without --model")
        fitted, _ = open_model(model, "height", n_jobs=n_jobs, memory=memory, device=device)
        if insist:
            fitted.set_params(**{k: True for k in fitted.get_params() if k.endswith("insist")})
        answers = answer_with_model(fitted, videos)

    records = [{"video": p, **answer.as_record()} for p, answer in zip(paths, answers, strict=True)]
    if as_json:
        print_json(records)
    for record in records:
        if record["height_cm"] is None:
            click.echo(printable(_reason(record)), err=True)
        elif not as_json:
            click.echo(printable(_sentence(record)))
    if report:
        from sk_egoheight.plotting._walks import write_walk_report

        write_walk_report(videos, answers, report)
    if any(answer.height_cm is None for answer in answers):
        click.get_current_context().exit(1)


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
    cues = [cue["name"] for cue in record.get("cues", ()) if cue["share"] >= 0.05]
    return "; ".join(parts + ["from " + ", ".join(cues)] * bool(cues))
