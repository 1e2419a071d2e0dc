"""slim and fields."""

from typing import Annotated

import typer

import pumice
from pumice.cli.options import (
    Inputs,
    Json,
    SavedRecipe,
    choice_option,
    columns_option,
    file_option,
    output_option,
    with_reading_options,
    with_spark_options,
)
from pumice.cli.running import job

app = typer.Typer()
TYPES = "empty", "constant", "subtable", "duplicate", "recoded", "determined", "computed"


@app.command()
@with_spark_options
@with_reading_options
def slim(
    context: typer.Context,
    source: Inputs,
    output: Annotated[str | None, output_option("A .parquet, .csv or .tsv. Without it, only measure.")] = None,
    types: Annotated[list[str] | None, choice_option("A,B", "In order, of: {}. [default: all]", TYPES)] = None,
    single: Annotated[
        bool, typer.Option("--single", help="Apply each type to the original, with an output for each.")
    ] = False,
    keep: Annotated[list[str] | None, columns_option("Keep only these in the table.")] = None,
    drop: Annotated[list[str] | None, columns_option("Take these out of the table too.")] = None,
    for_report: Annotated[str | None, file_option("Keep only the fields that this report uses.")] = None,
    discard: Annotated[
        bool, typer.Option("--discard", help="Leave the columns chosen against out of FILE.restore too.")
    ] = False,
    protect: Annotated[list[str] | None, columns_option("Never remove these.")] = None,
    delimiter: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What follows a sub-table's name. Guessed.")
    ] = None,
    singles: Annotated[str | None, file_option("The columns that belong to no sub-table, one a line.")] = None,
    subtables: Annotated[str | None, file_option("The names of the sub-tables, one a line.")] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="Name the columns that say nothing about this one.")
    ] = None,
    reporter: Annotated[
        str | None, typer.Option(metavar="COL", help="The column that names each record's source.")
    ] = None,
    same: Annotated[
        list[str] | None, columns_option("Records that agree on these are repeats. By default all.")
    ] = None,
    report: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Write an HTML report, and the graphs as SVG and GraphML."),
    ] = None,
    recipe: SavedRecipe = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the slimmed copy of another input.")] = False,
    json: Json = False,
) -> None:
    """Remove redundant columns, and keep the way back in FILE.restore.

    It proves that the two files give back the input's bytes before it puts them in place.

    \b
    Examples:
      pumice slim firewall.log -o firewall.parquet
      pumice restore firewall.parquet -o original.log
      pumice slim incidents.csv --types empty,constant,subtable --report redundancy
      pumice slim ips.csv --for-report weekly.xlsx -o ips.parquet --recipe ips.yaml
    """
    with job(context) as call:
        choice = {
            "keep": keep or (),
            "drop": drop or (),
            "for_report": for_report,
            "discard": discard,
            "protect": protect or (),
        }
        grouping = {"delimiter": delimiter, "singles": singles, "subtables": subtables}
        insights = {"target": target, "reporter": reporter, "same": same or (), "report": report}
        call(
            pumice.slim,
            source,
            output,
            types=types,
            single=single,
            recipe=recipe,
            force=force,
            **choice,
            **grouping,
            **insights,
        )


@app.command()
@with_reading_options
def fields(
    context: typer.Context,
    report: Annotated[str, typer.Argument(metavar="REPORT", help="A table with the report's headers; rows help.")],
    log: Annotated[str, typer.Argument(metavar="LOG", help="An input. The reading options are for it.")],
    false_match: Annotated[str | None, typer.Option(metavar="SHARE", help="The error level for a match.")] = None,
    false_miss: Annotated[str | None, typer.Option(metavar="SHARE", help="The error level for none.")] = None,
    json: Json = False,
) -> None:
    """Say which field of a log each column of a report uses.

    \b
    Examples:
      pumice fields weekly.xlsx firewall.log
    """
    with job(context) as call:
        from pumice.jobs.inputs import share_of

        given = {"false_match": false_match, "false_miss": false_miss}
        levels = {name: share_of(level, "--" + name.replace("_", "-")) for name, level in given.items() if level}
        call(pumice.fields, report, log, **levels)
