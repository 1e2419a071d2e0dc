"""What happens around every job: its progress, its result, and its one message on failure."""

import json
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from typing import Any

import typer

import pumice
from pumice.cli.options import reading_options
from pumice.model.errors import message_of, writing
from pumice.model.scratch import clear_scratch

_PATIENCE = 0.5  # seconds of work before a progress bar is worth showing
_TIDYING = 2  # seconds in which a second signal is let pass: timeout, and a terminal that closes, send two


@contextmanager
def job(context: typer.Context, reads_table: bool = True, shows_progress: bool = True) -> Iterator[Callable[..., None]]:
    """Gives a function that calls a job with the command's reading options, and shows its result."""
    sessions = ExitStack()

    def call(function: Callable[..., Any], *arguments: object, **options: object) -> None:
        from pumice.cli import summaries

        reading = reading_options(context)
        outputs = (str(context.params.get(name)).partition(".")[0] for name in ("output", "passing", "failing"))
        piped = "-" in outputs and function.__name__ not in ("clean", "profile")
        if piped and context.params["json"]:
            raise pumice.InputError("-o - and --json both want standard output. Give one of them.")
        with _progress_bar(shows_progress and not context.params["json"] and sys.stderr.isatty()) as progress:
            options |= {"engine": _engine(context, progress, sessions), **reading} if reads_table else {}
            result = function(*arguments, **options)
        with _summarising():
            if context.params["json"]:
                print(json.dumps(result.to_dict(), indent=2))
            else:
                with redirect_stdout(sys.stderr if piped else sys.stdout):
                    summaries.show(function.__name__, result)
        if not getattr(result, "passed", True):
            raise typer.Exit(getattr(result, "exit_status", 1))

    try:
        from pumice.model.functions import load_functions

        clear_scratch()
        for path in context.find_root().params.get("functions") or ():
            load_functions(path)
        with sessions:
            yield call
    except SystemExit, typer.Exit:
        raise
    except BaseException as error:  # a panic in Polars is not an Exception
        from pumice.cli.terminal import printable

        # A library may turn the interruption of its callback into an error of its own.
        is_stopped = stops.last is not None and not isinstance(error, pumice.PumiceError)
        message, status = message_of(KeyboardInterrupt() if is_stopped else error)
    else:
        return
    with suppress(OSError):  # the terminal may be gone
        print(f"pumice: {printable(message)}", file=sys.stderr)
    _drop_unwritable()
    raise typer.Exit(status)


class _Stops:
    """Makes each signal to stop an exception, so that drafts are removed on the way out."""

    last: float | None = None

    def listen(self) -> None:
        """Before Polars is imported, which adds its own handler to the one that it finds."""
        for number in (each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._stop)

    def _stop(self, number: int, _: object) -> None:
        if number not in (signal.SIGINT, signal.SIGTERM):
            signal.raise_signal(signal.SIGTERM)  # which the workbench's server takes over
        elif self.last is None or time.monotonic() - self.last > _TIDYING:
            self.last = time.monotonic()
            raise KeyboardInterrupt


stops = _Stops()


@contextmanager
def _summarising() -> Iterator[None]:
    """The work is done by now, so a reader that has seen enough, as `head` has, does not change the exit status."""
    try:
        with writing("standard output"):
            yield
            sys.stdout.flush()
    except BrokenPipeError, SystemExit:  # Rich exits when the reader of a pipe has gone
        _drop_unwritable()


def _drop_unwritable() -> None:
    """Or else Python tries again as it exits, and then prints its own message and changes the status."""
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _engine(context: typer.Context, progress: Callable[[str, float], None], sessions: ExitStack) -> Any:
    master, pairs = (
        context.params.get("spark"),
        [each.partition("=") for each in context.params.get("spark_conf") or ()],
    )
    if not all(key and sign for key, sign, _ in pairs) or (pairs and not master):
        raise pumice.InputError("--spark-conf takes KEY=VALUE, and goes with --spark MASTER.")
    if not master:
        return pumice.LocalEngine(progress=progress)
    from pumice.engines.spark.starting import session

    progress("Starting Spark", 0)
    sessions.enter_context(spark := session(master, {key: value for key, _, value in pairs}))
    return pumice.SparkEngine(spark, progress=progress)


@contextmanager
def _progress_bar(wanted: bool) -> Iterator[Callable[[str, float], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    from pumice.cli.terminal import printable

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, started = bar.add_task("", total=1), time.monotonic()
    with ExitStack() as shown:

        def progress(doing: str, share: float) -> None:
            bar.update(task, description=printable(doing), completed=min(share, 0.99))
            if wanted and not bar.live.is_started and time.monotonic() - started > _PATIENCE:
                shown.enter_context(bar)

        yield progress
