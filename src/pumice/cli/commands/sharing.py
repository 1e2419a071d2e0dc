"""pseudonymize."""

from typing import Annotated

import typer

import pumice
from pumice.cli.options import Inputs, Json, Output, with_reading_options
from pumice.cli.running import job

app = typer.Typer()


@app.command()
@with_reading_options
def pseudonymize(
    context: typer.Context,
    source: Inputs,
    columns: Annotated[
        list[str], typer.Option(metavar="COLS", help="The columns whose values must go, separated by commas.")
    ],
    key_file: Annotated[
        str, typer.Option(metavar="FILE", help="The secret behind the stand-ins. It is made if it does not exist.")
    ],
    output: Output = None,
    json: Json = False,
) -> None:
    """Give some columns' values keyed stand-ins wherever they appear, so that the table can be shared.

    \b
    Examples:
      pumice pseudonymize events.jsonl --columns user,src_ip --key-file team.key -o extract.jsonl
    """
    with job(context) as call:
        call(pumice.pseudonymize, source, output, columns=columns, key_file=key_file)
