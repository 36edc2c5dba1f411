"""The commands that work on a table of walks."""

import os
from functools import partial
from typing import Any

import click

from sk_egoheight._utils.text import printable
from sk_egoheight.cli._common import device_option, report_option, seed_option, work_command
from sk_egoheight.cli._evaluation import (
    output_evaluation,
    predictions_option,
    print_height_summary,
    take_outputs,
)
from sk_egoheight.cli._outputs import MODEL_FILE, check_outputs
from sk_egoheight.cli._printing import print_json
from sk_egoheight.pipelines._methods import HEIGHT_METHODS

_methods_option = partial(
    click.option,
    "--method",
    "methods",
    type=click.Choice(HEIGHT_METHODS),
    multiple=True,
    help="Repeat to compare several.",
)
_use_option = click.option(
    "--use",
    type=click.Choice(["speed", "distance"]),
    multiple=True,
    help="Give this column to the methods. It fixes the scale, and so makes the task easier.",
)


@work_command
@click.option("--folder", default="egoheight-demo", help="Where the walks and the report go.")
@click.option("--people", default=5, type=click.IntRange(min=2), help="Six walks each.")
@_methods_option(default=["auto", "two-stream"])
@report_option
@seed_option
def demo(folder: str, people: int, report: str | None, **options: Any) -> None:
    """Simulate a few walks, leave one person out, and write a report."""
    from sk_egoheight.datasets import make_egoheights
    from sk_egoheight.datasets._simulation import renderer_digest

    name = f"walks-{people}-people-seed-{options['seed']}-{renderer_digest('walks')}"
    data = make_egoheights(
        os.path.join(folder, name),
        n_people=people,
        random_state=options["seed"],
        n_jobs=options["n_jobs"],
    )
    report = report or os.path.join(folder, "report.html")
    check_outputs([report], data.videos)
    _evaluate(data, "Simulated walks", report=report, **options)


@work_command
@click.argument("labels")
@_methods_option(default=["auto"])
@click.option(
    "--split",
    type=click.Choice(["person", "static-to-dynamic", "dynamic-to-static"]),
    default="person",
    help="Leave one person out, or also train on one background and test on the other.",
)
@click.option("--same-people", is_flag=True, help="Across backgrounds, train on everyone.")
@click.option(
    "--check-footage/--no-check-footage",
    default=True,
    help="Leave out the videos that show no single walk. Measuring that takes most of hog's time.",
)
@_use_option
@predictions_option
@report_option
@seed_option
@device_option
def evaluate(labels: str, **options: Any) -> None:
    """Score methods on people that they have not seen.

    LABELS is a table with the columns video, height_cm and person.
    """
    outputs = [options["report"], options["predictions"]]
    data = _load(labels, options["methods"], options.pop("use"), outputs)
    _evaluate(data, os.path.basename(labels), **options)


@work_command
@click.argument("labels")
@click.option("--output", "-o", type=MODEL_FILE, required=True, help="The model file to write.")
@click.option("--method", type=click.Choice(HEIGHT_METHODS), default="auto")
@_use_option
@seed_option
@device_option
def fit(labels: str, output: str, method: str, seed: int, as_json: bool, **options: Any) -> None:
    """Train on every walk in LABELS, and save the model."""
    from sk_egoheight._core.metadata import fit_by_group
    from sk_egoheight.persistence import save_model
    from sk_egoheight.pipelines import make_height_pipeline

    data = _load(labels, [method], options.pop("use"), [output])
    model = make_height_pipeline(method, random_state=seed, **options)
    fit_by_group(model, data.videos, data.heights, data.groups)
    videos, people = len(data.videos), len(set(data.groups))
    notes = {"task": "height", "method": method, "videos": videos, "people": people}
    save_model(model, output, notes=notes)
    if as_json:
        print_json({"model": output, **notes})
    else:
        click.echo(f"Wrote {printable(output)}: {method}, from {videos} videos of {people} people.")


def _load(labels: str, methods: list[str], use: tuple[str, ...], outputs: list[str | None]) -> Any:
    from sk_egoheight.datasets import load_egoheights
    from sk_egoheight.pipelines._height import shortest_video

    check_outputs(outputs, [labels])
    data = load_egoheights(labels, min_seconds=max(map(shortest_video, methods)), use=use or None)
    check_outputs(outputs, data.videos)
    return data


def _evaluate(data: Any, source: str, *, seed: int, **options: Any) -> None:
    from sk_egoheight import plotting
    from sk_egoheight.evaluation import evaluate_heights

    outputs = take_outputs(options)
    evaluation = evaluate_heights(data, random_state=seed, **options)
    output_evaluation(
        source,
        evaluation.summary(),
        print_height_summary,
        lambda: evaluation.predictions.round(2),
        lambda path: plotting.write_height_report(evaluation, path, source=source),
        **outputs,
    )
