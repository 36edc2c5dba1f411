"""Time the package beside its peers: `python -m benchmarks.speed [--all] [AREA ...]`."""

import importlib
from collections.abc import Iterator
from dataclasses import replace

import click

from benchmarks.speed._timing import CLOCKS, Comparison, measure

TABLES = {
    "Commands": ["commands"],
    "Video and descriptors": ["video", "features", "vanishing"],
    "Models": ["workflow", "network", "gaussian_process", "pose"],
    "Files and kinematics": ["files", "body"],
}
AREAS = [area for areas in TABLES.values() for area in areas]
HEADER = "| Work | Peer | Ours, s | Peer, s | Times as fast |\n|---|---|--:|--:|--:|"


def _comparisons(areas: list[str], every_row: bool) -> Iterator[Comparison]:
    for area in areas:
        module = importlib.import_module(f"benchmarks.speed.{area}")
        for part in ("headline", "further") if every_row else ("headline",):
            yield from getattr(module, part, tuple)()


@click.command()
@click.argument("areas", nargs=-1, type=click.Choice(AREAS))
@click.option("--all", "every_row", is_flag=True, help="Every row of every area.")
@click.option("--match", default="", help="Only the rows whose name holds this text.")
@click.option("--busy", is_flag=True, help="On a loaded machine: one thread, processor time.")
def main(areas: tuple[str, ...], every_row: bool, match: str, busy: bool) -> None:
    """Print the tables of docs/performance.md, or every row of the given AREAS."""
    for title, own in TABLES.items():
        if not (chosen := [area for area in own if area in (areas or AREAS)]):
            continue
        print(f"### {title}\n\n{HEADER}")
        for case in _comparisons(chosen, every_row or bool(areas)):
            if match in case.work:
                timed = replace(case, threads=1) if busy else case
                ours, theirs = measure(timed, CLOCKS["cpu" if busy else "wall"])
                figures = f"{ours:.3g} | {theirs:.3g} | {theirs / ours:.1f}"
                print(f"| {case.work} | {case.peer} | {figures} |", flush=True)
        print()


if __name__ == "__main__":
    main()
