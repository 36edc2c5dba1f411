"""Height on real footage: `python -m benchmarks.real_height [PART ...]`."""

import os

import click

from benchmarks.geometry import _print_table
from benchmarks.real_height import _tables
from benchmarks.real_height._clips import Clip, labelled_clips, unlabelled_clips
from benchmarks.real_height._scores import SCORES
from benchmarks.real_height._solver import solver
from benchmarks.real_height._variants import FAULTS, HARMLESS

PARTS = ("accuracy", "invariance", "faults", "speed", "solver")
UNLABELLED_WALKS = ("backwards", "crossing", "flat", "pavement", "run")  # Level, at true speed.


def _print_moves(clips: list[Clip], setting: str, changes: tuple[str, ...]) -> None:
    header = (f"Given {setting}", "Unchanged, cm", *changes)
    _print_table(header, _tables.moves(clips, setting, changes))


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option(
    "--threads",
    type=click.IntRange(min=1),
    default=os.cpu_count(),
    help="For both sides of `speed`. Every core by default.",
)
def main(parts: tuple[str, ...], threads: int) -> None:
    """Print the tables in Markdown."""
    parts = parts or PARTS
    labelled, unlabelled = labelled_clips(), unlabelled_clips()
    if "accuracy" in parts:
        results = _tables.run_methods(labelled)
        _print_table(("Footage", "Given, or peer", *SCORES), _tables.summary(results))
        _print_table(("Clip", "Truth, cm", *_tables.METHODS), _tables.whole_clips(results))
        _print_table(("Clip with no truth", "Given nothing, cm"), _tables.unlabelled(unlabelled))
    if "invariance" in parts:
        walks = [clip for clip in unlabelled if clip.name in UNLABELLED_WALKS]
        _print_moves(labelled, "distance and fov", tuple(HARMLESS))
        _print_moves(labelled + walks, "nothing", tuple(HARMLESS))
    if "faults" in parts:
        walks = [clip for clip in labelled if clip.kind == "walk"]
        _print_moves(walks, "distance and fov", tuple(FAULTS))
    if "speed" in parts:
        from benchmarks.real_height._speed import speed  # Its timer loads torch.

        header = ("Ours, s", "Script, s", "Times as fast", "Ours, cm", "Script, cm")
        _print_table((f"Clip (threads: {threads})", *header), speed(labelled, threads))
    if "solver" in parts:
        _print_table(("Clip", "Ours, ms", "COLMAP, ms", "Times as fast"), solver(labelled))


if __name__ == "__main__":
    main()
