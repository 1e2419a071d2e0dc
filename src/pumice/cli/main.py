"""The program: its commands, and where it starts."""

import gc
import logging
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import pumice
from pumice.cli.commands import (
    archiving,
    cleaning,
    matching,
    outliers,
    rules,
    sharing,
    slimming,
    transforming,
    workbench,
)
from pumice.cli.running import stops


class _Program(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            if "://" in (said := getattr(error, "message", "")):  # it repeats an argument, password and all
                error.message = str(pumice.InputError(said))
            raise


app = typer.Typer(
    cls=_Program,
    help="Clean tables on your own machine. Every change is explained, and the original can always be had back.",
    epilog="Start with: pumice clean customers.csv",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print the user's data
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

app.add_typer(cleaning.app)
app.add_typer(workbench.app)
app.add_typer(transforming.app)
app.add_typer(slimming.app)
app.add_typer(archiving.app)
app.add_typer(sharing.app)
app.add_typer(matching.app)
app.add_typer(outliers.app)
app.add_typer(rules.app)
app.add_typer(rules.group, name="rules")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"pumice {pumice.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
    functions: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE.py", readable=False, help="Run this file first, for the functions that it registers."
        ),
    ] = None,
) -> None:
    pass


def run() -> None:
    stops.listen()
    if not os.environ.get("PUMICE_TRACEBACK"):
        sys.unraisablehook = lambda _: None  # a writer that was cut short fails again as it is collected
    for name in "stdout", "stderr":
        stream = getattr(sys, name) or Path(os.devnull).open("w")  # noqa: SIM115  (it is None if the caller closed it)
        stream.reconfigure(errors="backslashreplace")
        setattr(sys, name, stream)
    if "://" in "".join(sys.argv[1:2]):  # the usual message would repeat it, password and all
        print("pumice: Give a command before the URL, such as profile or clean.", file=sys.stderr)
        sys.exit(2)
    logging.getLogger("pumice").setLevel(logging.INFO)
    logging.getLogger("pumice").addHandler(logging.StreamHandler())
    gc.set_threshold(100_000)  # imports make many objects, and a job makes few cycles
    app(windows_expand_args=False)  # it would expand * and %NAME% in SQL, steps and patterns; globs are our own job
