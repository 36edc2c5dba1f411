"""The options and the handling of errors that every command shares."""

import functools
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from sk_egoheight._utils.atomic import remove_unfinished
from sk_egoheight._utils.extras import import_extra
from sk_egoheight._utils.faults import CacheWarning, UnusedColumnWarning
from sk_egoheight._utils.text import printable
from sk_egoheight.cli._outputs import REPORT_FILE, overwrite_option

seed_option = click.option("--seed", type=int, default=0, help="Makes the run repeatable.")
report_option = click.option("--report", type=REPORT_FILE, help="Write an HTML page here.")
device_option = click.option("--device", default="auto", help="cpu or cuda, for the networks.")
trust_option = click.option(
    "--trust",
    "trusted",
    metavar="MODULE.NAME",
    multiple=True,
    help="Let the model use this class or function of your own.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

_WORK_OPTIONS = [
    json_option,
    click.option(
        "--jobs", "-j", "--n-jobs", "n_jobs", default=-1, help="Jobs at once; -1: one a core."
    ),
    click.option(
        "--cache",
        "memory",
        type=click.Path(file_okay=False),
        help="Keep features in this folder, so that a rerun resumes.",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler."),
    overwrite_option,
]


def option_group(*options: Any) -> Callable[[Any], Any]:
    """Make one decorator of several options, which the help then lists in this order."""
    return lambda function: functools.reduce(lambda f, option: option(f), options[::-1], function)


def work_command(function: Callable[..., None]) -> click.Command:
    """Make a command that gets `as_json`, `n_jobs` and `memory`.

    It runs with progress bars, on `--scheduler` if given, and ends in a message, not a
    traceback, when its input is at fault.
    """

    @functools.wraps(function)
    def run(scheduler: str | None, **arguments: Any) -> None:
        from sk_egoheight._utils.progress import showing_progress

        with reporting_faults(), showing_progress(), ExitStack() as cluster:
            if scheduler:
                from joblib import parallel_config

                cluster.enter_context(import_extra("distributed", "dask").Client(scheduler))
                cluster.enter_context(parallel_config(backend="dask"))
            function(**arguments)

    command = click.command()(run)
    for option in _WORK_OPTIONS:
        option(command)
    return command


@contextmanager
def reporting_faults() -> Iterator[None]:
    """End in a message, not a traceback, when the input is at fault."""
    try:
        with _removing_partial_files(), _printing_notes():
            yield
    except BrokenPipeError:  # As after `| head`. Click ends quietly.
        raise
    except (ValueError, OSError, ModuleNotFoundError) as error:
        named = isinstance(error, OSError) and error.filename and error.strerror
        message = f"{error.filename}: {error.strerror}" if named else str(error)  # type: ignore[union-attr]
        raise click.ClickException("\n".join(map(printable, message.splitlines()))) from error


@contextmanager
def _removing_partial_files() -> Iterator[None]:
    """SIGTERM and SIGHUP run no `finally`, and Ctrl-C runs none in the worker threads."""

    def end(number: int, _: object) -> None:
        remove_unfinished()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with ExitStack() as stack:
        stack.callback(remove_unfinished)
        if threading.current_thread() is threading.main_thread():
            for number in (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")):
                if signal.getsignal(number) == signal.SIG_DFL:  # nohup has chosen otherwise.
                    stack.callback(signal.signal, number, signal.signal(number, end))
        yield


@contextmanager
def _printing_notes() -> Iterator[None]:
    """Print a warning about the columns of a table, or a full cache disk, as one plain line."""
    show = warnings.showwarning

    def note(message: Any, category: Any, *place: Any, **options: Any) -> None:
        if category not in (UnusedColumnWarning, CacheWarning):
            show(message, category, *place, **options)
        elif (text := printable(message)) not in shown:
            shown.add(text)
            click.echo(f"Note: {text}", err=True)

    shown: set[str] = set()
    with warnings.catch_warnings(action="always", category=UnusedColumnWarning):
        warnings.showwarning = note
        yield
