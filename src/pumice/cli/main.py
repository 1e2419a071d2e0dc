"""The commands. Each is a few lines over the library function of its name."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import pumice
from pumice.cli.running import job

app = typer.Typer(
    help="Clean tables on your own machine. Every change is explained, and the original can always be had back.",
    epilog="Start with: pumice clean customers.csv",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print the user's data
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


class Accept(StrEnum):
    safe = "safe"
    all = "all"
    none = "none"


def _reading(metavar: str, explanation: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{explanation} Guessed if not given.")


# Whether a path can be read is for the job to say, in its own words.
Input = Annotated[Path, typer.Argument(metavar="INPUT", readable=False, help="Delimited text or Parquet.")]
OutputFile = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", readable=False, help="Its extension picks the format.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
NoValues = Annotated[bool, typer.Option("--no-values", help="Leave the data's values out of the HTML page.")]
Encoding = Annotated[str | None, _reading("NAME", "The text's encoding, such as cp1252.")]
Separator = Annotated[str | None, _reading("CHAR", "What stands between cells: a character, or 'tab'.")]
Quote = Annotated[str | None, _reading("CHAR", "The quote character, or '' for none.")]
Escape = Annotated[str | None, _reading("CHAR", "A backslash if one escapes quotes, or ''.")]
SkipLines = Annotated[int | None, _reading("N", "Lines above the header.")]
HeaderRows = Annotated[int | None, _reading("N", "Rows of the header; 0 if there is none.")]
FooterRows = Annotated[int | None, _reading("N", "Rows of totals or notes at the end.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"pumice {pumice.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command()
def clean(
    context: typer.Context,
    source: Input,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", readable=False, help="The run folder. [default: NAME-clean]"),
    ] = None,
    accept: Annotated[
        Accept, typer.Option(help="Apply only repairs of evident damage, all that are likely right, or none.")
    ] = Accept.safe,
    protect: Annotated[list[str] | None, typer.Option(metavar="COLS", help="Columns never to change.")] = None,
    key: Annotated[
        list[str] | None,
        typer.Option(metavar="COLS", help="Columns that name a row: never changed, and in each finding."),
    ] = None,
    log: Annotated[
        bool | None, typer.Option("--log/--no-log", help="A log is left as it is by default. Guessed if not given.")
    ] = None,
    no_values: NoValues = False,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier run folder.")] = False,
    json: Json = False,
    encoding: Encoding = None,
    separator: Separator = None,
    quote: Quote = None,
    escape: Escape = None,
    skip_lines: SkipLines = None,
    header_rows: HeaderRows = None,
    footer_rows: FooterRows = None,
) -> None:
    """Find and repair a table's errors.

    Writes a folder with the cleaned table, the findings, a report, a recipe and the compressed original.

    \b
    Examples:
      pumice clean customers.csv
      pumice clean customers.csv -o out --key id --protect name,notes
      pumice clean orders.parquet --accept all --no-values
    """
    with job(context) as call:
        call(
            pumice.clean,
            source,
            output or Path(f"{source.stem}-clean"),
            accept=accept.value,
            protect=protect or (),
            key=key or (),
            log=log,
            values=not no_values,
            force=force,
        )


@app.command()
def profile(
    context: typer.Context,
    source: Input,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", readable=False, help="Also write an HTML page.")
    ] = None,
    no_values: NoValues = False,
    json: Json = False,
    encoding: Encoding = None,
    separator: Separator = None,
    quote: Quote = None,
    escape: Escape = None,
    skip_lines: SkipLines = None,
    header_rows: HeaderRows = None,
    footer_rows: FooterRows = None,
) -> None:
    """Show each column's type, gaps and values, and what repeats.

    \b
    Examples:
      pumice profile customers.csv
      pumice profile customers.csv -o profile.html
      pumice profile orders.parquet --json
    """
    with job(context) as call:
        if no_values and not output:
            raise pumice.InputError("--no-values is for the page. Add -o profile.html.")
        call(pumice.profile, source, output, values=not no_values)


@app.command()
def apply(
    context: typer.Context,
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", readable=False, help="A recipe.yaml, or a run folder.")],
    source: Input,
    output: OutputFile,
    json: Json = False,
    encoding: Encoding = None,
    separator: Separator = None,
    quote: Quote = None,
    escape: Escape = None,
    skip_lines: SkipLines = None,
    header_rows: HeaderRows = None,
    footer_rows: FooterRows = None,
) -> None:
    """Replay a recipe, on the same file or on next month's.

    \b
    Examples:
      pumice apply may-clean/recipe.yaml june.csv -o june-clean.csv
    """
    with job(context) as call:
        call(pumice.apply, recipe, source, output)


@app.command()
def restore(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="PATH", readable=False, help="A run folder.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", readable=False, help="Where to write.")],
    step: Annotated[int | None, typer.Option(metavar="N", help="The table after step N of the recipe.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")] = False,
    json: Json = False,
) -> None:
    """Give back a run's input byte for byte, or the table after any step.

    \b
    Examples:
      pumice restore customers-clean -o original.csv
      pumice restore customers-clean --step 2 -o halfway.csv
    """
    with job(context) as call:
        call(pumice.restore, folder, output, step=step, force=force)


@app.command()
def convert(
    context: typer.Context,
    source: Input,
    output: OutputFile,
    json: Json = False,
    encoding: Encoding = None,
    separator: Separator = None,
    quote: Quote = None,
    escape: Escape = None,
    skip_lines: SkipLines = None,
    header_rows: HeaderRows = None,
    footer_rows: FooterRows = None,
) -> None:
    """Write the table as it was read: CSV or TSV in UTF-8, or Parquet.

    \b
    Examples:
      pumice convert export.txt -o plain.csv
      pumice convert export.txt --encoding cp1252 --skip-lines 3 -o table.parquet
    """
    with job(context) as call:
        call(pumice.convert, source, output)


def run() -> None:
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app()
