"""ingest, query and verify."""

from typing import Annotated

import typer

import pumice
from pumice.cli.options import (
    Json,
    Output,
    columns_option,
    file_option,
    output_option,
    with_reading_options,
    with_spark_options,
)
from pumice.cli.running import job

app = typer.Typer()


@app.command()
@with_spark_options
@with_reading_options
def ingest(
    context: typer.Context,
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="Where the logs are.")],
    output: Annotated[str, output_option("The archive: a folder, made if need be.", "ARCHIVE")],
    recipe: Annotated[str | None, file_option("How to read, change and slim.")] = None,
    time: Annotated[list[str] | None, columns_option("The columns that give a record's time.")] = None,
    tz: Annotated[str | None, typer.Option(metavar="ZONE", help="For times that name none. [default: UTC]")] = None,
    year: Annotated[int | None, typer.Option(metavar="N", help="Of a file's first record, if times name none.")] = None,
    quiet_for: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="A file that changed this recently waits for the next run.")
    ] = 60,
    keep_days: Annotated[
        int | None, typer.Option(metavar="N", help="Delete older records from the archive. By default none expire.")
    ] = None,
    json: Json = False,
) -> None:
    """Load each new record of a folder of logs into an archive, once. The logs themselves are never touched.

    \b
    Examples:
      pumice ingest /var/log/firewall -o archive
      pumice ingest /var/log/remote -o archive --tz Europe/Lisbon --keep-days 400
    """
    with job(context) as call:
        call(
            pumice.ingest,
            folder,
            output,
            recipe=recipe,
            time=time or (),
            tz=tz,
            year=year,
            quiet_for=quiet_for,
            keep_days=keep_days,
        )


@app.command()
@with_reading_options
def query(
    context: typer.Context,
    source: Annotated[str, typer.Argument(metavar="PATH", help="Any input, a slimmed file or an archive.")],
    sql: Annotated[
        str, typer.Argument(metavar="SQL", help="One SELECT over the table t, or a .sql file that holds it.")
    ],
    output: Output = None,
    json: Json = False,
) -> None:
    """Answer a SELECT as the raw table would. Without -o, show the first rows.

    \b
    Examples:
      pumice query archive "select srcip, count(*) as n from t where event_date = '2024-05-01' group by srcip"
      pumice query firewall.parquet "select * from t where dstport = 22" -o ssh.csv
      pumice query archive scanners.sql -o scanners.csv
    """
    with job(context) as call:
        call(pumice.query, source, sql, output)


@app.command()
def verify(
    context: typer.Context,
    archive: Annotated[str, typer.Argument(metavar="ARCHIVE", help="The folder that ingest wrote.")],
    sources: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="List its logs that are safe to delete.")
    ] = None,
    disk: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Say how many days fit in this, such as 500GB.")
    ] = None,
    json: Json = False,
) -> None:
    """Prove that an archive gives back every file, and show its size.

    \b
    Examples:
      pumice verify archive --sources /var/log/firewall
      pumice verify archive --disk 2TB
    """
    with job(context) as call:
        call(pumice.verify, archive, sources=sources, disk=disk)
