"""ui."""

from typing import Annotated

import typer

import pumice
from pumice.cli.options import RunFolder, reading_options, with_reading_options
from pumice.cli.running import job

app = typer.Typer()


@app.command()
@with_reading_options
def ui(
    context: typer.Context,
    source: Annotated[
        list[str] | None, typer.Argument(metavar="INPUT", help="An input or a run folder. Or choose a file there.")
    ] = None,
    output: RunFolder = None,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port on 127.0.0.1; 0 is any that is free.")
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Open the workbench in a browser, to look, review and transform.

    Every action is saved as a step. The first line on standard output is the address.

    \b
    Examples:
      pumice ui customers.csv
      pumice ui customers-clean
      pumice ui firewall.log --port 8765 --no-browser
    """
    with job(context):
        pumice.ui(source, output, port=port, browser=not no_browser, **reading_options(context))
