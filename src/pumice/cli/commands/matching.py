"""dedupe and link."""

import re
from pathlib import Path
from typing import Annotated

import typer

import pumice
from pumice.cli.options import Inputs, Json, Output, with_reading_options
from pumice.cli.running import job

app = typer.Typer()
Threshold = Annotated[str | None, typer.Option(metavar="SHARE", help="The least probability of a match.")]
Compared = Annotated[list[str] | None, typer.Option(metavar="COLS", help="Compare only these columns.")]


@app.command()
@with_reading_options
def dedupe(
    context: typer.Context,
    source: Inputs,
    output: Output = None,
    merge: Annotated[bool, typer.Option("--merge", help="Write one row for each cluster.")] = False,
    rule: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL=RULE", help="How to merge a column: frequent, longest, first, newest:COL, trusted:COL:A|B."
        ),
    ] = None,
    columns: Compared = None,
    block: Annotated[list[str] | None, typer.Option(metavar="COLS", help="Duplicates must be equal in these.")] = None,
    threshold: Threshold = None,
    answers: Annotated[
        Path | None, typer.Option(metavar="FILE", readable=False, help="Pairs that you have decided.")
    ] = None,
    ask: Annotated[int, typer.Option(metavar="N", min=0, help="Add the N most doubtful pairs to --answers.")] = 0,
    explain: Annotated[str, typer.Option(metavar="ROW,ROW", help="Show what each column says of two rows.")] = "",
    json: Json = False,
) -> None:
    """Find the rows that stand for the same person or thing.

    \b
    Examples:
      pumice dedupe customers.csv -o clusters.csv
      pumice dedupe customers.csv --merge --rule phone=newest:updated -o merged.csv
      pumice dedupe customers.csv --ask 20 --answers pairs.csv
    """
    with job(context) as call:
        rules = {name: how for name, _, how in (each.partition("=") for each in rule or ())}
        chosen = {"columns": columns or (), "block": block or (), **({"threshold": threshold} if threshold else {})}
        rows = [int(row) for row in re.findall("[0-9]+", explain)] or [0] * bool(explain)
        call(pumice.dedupe, source, output, merge=merge, rules=rules, answers=answers, ask=ask, explain=rows, **chosen)


@app.command()
@with_reading_options
def link(
    context: typer.Context,
    left: Annotated[str, typer.Argument(metavar="LEFT")],
    right: Annotated[str, typer.Argument(metavar="RIGHT")],
    output: Output = None,
    columns: Compared = None,
    threshold: Threshold = None,
    json: Json = False,
) -> None:
    """Pair the rows of two tables that stand for the same person or thing.

    \b
    Examples:
      pumice link ours.csv theirs.xlsx -o pairs.csv
      pumice link ours.csv theirs.xlsx --columns name=title,city -o pairs.csv
    """
    with job(context) as call:
        call(pumice.link, left, right, output, columns=columns or (), threshold=threshold or 0.5)
