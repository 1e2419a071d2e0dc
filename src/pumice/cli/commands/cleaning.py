"""clean, profile, apply, restore and convert."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import pumice
from pumice.cli.options import (
    Append,
    Corrected,
    Exceptions,
    Force,
    Inputs,
    Json,
    NamedInputs,
    NoValues,
    OutputOrDatabase,
    Problems,
    Replace,
    RunFolder,
    ToTable,
    Written,
    by_name,
    columns_option,
    file_option,
    output_option,
    with_reading_options,
    with_spark_options,
)
from pumice.cli.running import job

app = typer.Typer()


Labels = Annotated[str | None, file_option("Rows from label, as you corrected them.")]


class Accept(StrEnum):
    safe = "safe"
    all = "all"
    none = "none"


def _default_folder(inputs: list[str], table: str | None) -> Path:
    from pumice.formats.postgres import is_url
    from pumice.store.run_folder import default_folder

    if is_url(inputs[0]):
        return default_folder((table or "query").replace(".", "_"))
    return default_folder("stdin" if inputs == ["-"] else inputs[0])


@app.command()
@with_spark_options
@with_reading_options
def clean(
    context: typer.Context,
    source: Inputs,
    output: RunFolder = None,
    accept: Annotated[
        Accept,
        typer.Option(
            help="Apply only repairs of evident damage; all that are likelier right than their cells; or none."
        ),
    ] = Accept.safe,
    rules: Annotated[str | None, file_option("Rules that you know.")] = None,
    labels: Labels = None,
    review: Annotated[str | None, file_option("Findings in which you changed status or suggestion.")] = None,
    reference: Annotated[str | None, file_option("A table that you trust.")] = None,
    previous: Annotated[str | None, typer.Option(metavar="DIR", help="Last month's run, whose decisions hold.")] = None,
    xlsx: Annotated[bool, typer.Option("--xlsx", help="Write findings.xlsx too.")] = False,
    protect: Annotated[
        list[str] | None, columns_option("Columns never to change. Their findings stay suggestions.")
    ] = None,
    key: Annotated[
        list[str] | None,
        columns_option("Columns that name a row: never changed, and in each finding. [default: the primary key]"),
    ] = None,
    log: Annotated[
        bool | None, typer.Option("--log/--no-log", help="A log is left as it is by default. Guessed if not given.")
    ] = None,
    slim: Annotated[bool, typer.Option("--slim", help="Also remove redundant columns, as a last step.")] = False,
    dedupe: Annotated[bool, typer.Option("--dedupe", help="Also merge duplicate rows, after the repairs.")] = False,
    no_values: NoValues = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace an earlier run folder. Files of your own in it are kept.")
    ] = False,
    highlight: Annotated[
        bool, typer.Option("--highlight", help="In a workbook, mark the changed cells and list them on a new sheet.")
    ] = False,
    to_table: ToTable = None,
    append: Append = False,
    replace: Replace = False,
    json: Json = False,
) -> None:
    """Find and repair a table's errors.

    Writes a folder with the cleaned table, the findings, a report, a recipe and the compressed original.

    \b
    Examples:
      pumice clean customers.csv
      pumice clean customers.csv -o out --key id --protect name,notes
      pumice clean orders.parquet --accept all --no-values
      pumice clean customers.csv --review customers-clean/findings.csv --force
      pumice clean june.csv --previous may-clean
      pumice clean book.xlsx --sheet Orders --highlight
      pumice clean postgresql://analyst@localhost/shop --table orders --to-table orders_clean
    """
    with job(context) as call:
        call(
            pumice.clean,
            source,
            output or _default_folder(source, context.params["table"]),
            accept=accept.value,
            rules=rules,
            labels=labels,
            review=review,
            reference=reference,
            previous=previous,
            xlsx=xlsx,
            protect=protect or (),
            key=key or (),
            log=log,
            slim=slim,
            dedupe=dedupe,
            values=not no_values,
            force=force,
            highlight=highlight,
            to_table=to_table,
            append=append,
            replace=replace,
        )


@app.command()
@with_reading_options
def label(
    context: typer.Context,
    source: Inputs,
    output: Annotated[str, output_option("A .csv or .xlsx file to correct.")],
    ask: Annotated[int, typer.Option(metavar="N", min=1, help="How many rows.")] = 20,
    labels: Labels = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Pick the rows whose correction would teach clean most.

    With --labels, they follow the rows of that earlier round.

    \b
    Examples:
      pumice label customers.csv --ask 20 -o labels.xlsx
      pumice label customers.csv --ask 10 --labels labels.xlsx -o labels.xlsx
    """
    with job(context) as call:
        call(pumice.label, source, output, ask=ask, labels=labels, force=force)


@app.command()
@with_spark_options
@with_reading_options
def profile(
    context: typer.Context,
    source: Inputs,
    output: Annotated[str | None, output_option("Also write an HTML page.")] = None,
    no_values: NoValues = False,
    json: Json = False,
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
@with_spark_options
@with_reading_options
def apply(
    context: typer.Context,
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help="A recipe.yaml, or a run folder.")],
    source: Annotated[
        list[str] | None,
        typer.Argument(metavar="INPUT", help="As for clean. Not needed if the recipe declares its inputs."),
    ] = None,
    output: OutputOrDatabase = None,
    skip: Annotated[list[int] | None, typer.Option(metavar="N", help="Leave out step N, and so undo it.")] = None,
    problems: Problems = None,
    exceptions: Exceptions = None,
    corrected: Corrected = None,
    inputs: NamedInputs = None,
    write: Written = None,
    to_table: ToTable = None,
    append: Append = False,
    replace: Replace = False,
    json: Json = False,
) -> None:
    """Replay a recipe, on the same file or on next month's.

    It tells what each step changed, and which steps found nothing to do.

    \b
    Examples:
      pumice apply may-clean/recipe.yaml june.csv -o june-clean.csv
      pumice apply steps.yaml may.csv --skip 2 -o may-tidy.csv
      pumice apply orders.yaml --input orders=june.csv -o totals.csv --exceptions fix.csv
    """
    with job(context) as call:
        if not output and not to_table and not write:
            raise pumice.InputError("Give -o FILE, or -o - for standard output.")
        call(
            pumice.apply,
            recipe,
            source or None,
            output,
            skip=skip or (),
            problems=problems,
            inputs=by_name(inputs, "--input"),
            write=by_name(write, "--write"),
            exceptions=exceptions,
            corrected=corrected or (),
            to_table=to_table,
            append=append,
            replace=replace,
        )


@app.command()
@with_spark_options
def restore(
    context: typer.Context,
    folder: Annotated[str, typer.Argument(metavar="PATH", help="A run folder, slimmed file or archive.")],
    output: Annotated[str, output_option("A file, -, or for several files a folder.")],
    step: Annotated[
        int | None, typer.Option(metavar="N", help="The table after step N of the recipe, or type N of slim.")
    ] = None,
    files: Annotated[str | None, typer.Option(metavar="GLOB", help="Of an archive, only the files named so.")] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Give back the input of clean, slim or ingest, byte for byte.

    That is after decompression, and its SHA-256 is checked. With --step, it writes the table as apply would.

    \b
    Examples:
      pumice restore customers-clean -o original.csv
      pumice restore customers-clean --step 2 -o halfway.csv
      pumice restore firewall.parquet -o original.log
    """
    with job(context) as call:
        call(pumice.restore, folder, output, step=step, files=files, force=force)


@app.command()
@with_reading_options
def convert(
    context: typer.Context,
    source: Inputs,
    output: OutputOrDatabase = None,
    to_table: ToTable = None,
    append: Append = False,
    replace: Replace = False,
    json: Json = False,
) -> None:
    """Write the table as it was read, in another format.

    That is CSV, TSV, xlsx, JSON Lines, Parquet, Arrow or PostgreSQL.

    \b
    Examples:
      pumice convert export.txt -o plain.csv
      pumice convert export.txt --encoding cp1252 --skip-lines 3 -o table.parquet
      pumice convert 'logs/auth.log*' -o auth.csv.gz
      pumice convert orders.xlsx -o postgresql://analyst@localhost/shop --to-table orders --append
    """
    with job(context) as call:
        call(pumice.convert, source, output, to_table=to_table, append=append, replace=replace)
