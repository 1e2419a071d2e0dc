"""What happens around every job: its progress, its result, and its one message on failure."""

import json
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any

import typer

import pumice
from pumice.cli.options import reading_options

_PATIENCE = 0.5  # seconds of work before a progress bar is worth showing


@contextmanager
def job(context: typer.Context, reads_table: bool = True, shows_progress: bool = True) -> Iterator[Callable[..., None]]:
    """Gives a function that calls a job with the command's reading options, and shows its result."""
    from pumice.cli import summaries
    from pumice.cli.terminal import printable
    from pumice.model.errors import message_of
    from pumice.model.functions import load_functions

    sessions = ExitStack()

    def call(function: Callable[..., Any], *arguments: object, **options: object) -> None:
        reading = reading_options(context)
        outputs = (str(context.params.get(name)).partition(".")[0] for name in ("output", "passing", "failing"))
        piped = "-" in outputs and function.__name__ not in ("clean", "profile")
        if piped and context.params["json"]:
            raise pumice.InputError("-o - and --json both want standard output. Give one of them.")
        with _progress_bar(shows_progress and not context.params["json"] and sys.stderr.isatty()) as progress:
            options |= {"engine": _engine(context, progress, sessions), **reading} if reads_table else {}
            result = function(*arguments, **options)
        if context.params["json"]:
            print(json.dumps(result.to_dict(), indent=2))
        else:
            with redirect_stdout(sys.stderr if piped else sys.stdout):
                summaries.show(function.__name__, result)
        if not getattr(result, "passed", True):
            raise typer.Exit(getattr(result, "exit_status", 1))

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a half-written draft is removed
    try:
        for path in context.find_root().params.get("functions") or ():
            load_functions(path)
        with sessions:
            yield call
    except (BrokenPipeError, SystemExit, typer.Exit):  # Rich exits when the reader of a pipe has gone
        raise
    except BaseException as error:  # a panic in Polars is not an Exception
        message, status = message_of(error)
    else:
        return
    print(f"pumice: {printable(message)}", file=sys.stderr)
    raise typer.Exit(status)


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
