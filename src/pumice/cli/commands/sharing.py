"""pseudonymize."""

from typing import Annotated

import typer

import pumice
from pumice.cli.options import Inputs, Json, Output, columns_option, file_option, with_reading_options
from pumice.cli.running import job

app = typer.Typer()


@app.command()
@with_reading_options
def pseudonymize(
    context: typer.Context,
    source: Inputs,
    columns: Annotated[list[str], columns_option("The columns whose values must go, separated by commas.")],
    key_file: Annotated[str, file_option("The secret behind the stand-ins. Made if missing, and never changed.")],
    output: Output = None,
    json: Json = False,
) -> None:
    """Give some columns' values keyed stand-ins wherever they appear.

    The table can then be shared. It also names the other columns that look personal.

    \b
    Examples:
      pumice pseudonymize events.jsonl --columns user,src_ip --key-file team.key -o extract.jsonl
    """
    with job(context) as call:
        call(pumice.pseudonymize, source, output, columns=columns, key_file=key_file)
