"""dedupe and link."""

import re
from typing import Annotated, Any

import typer

import pumice
from pumice.cli.options import (
    Columns,
    Inputs,
    Json,
    Output,
    columns_option,
    file_option,
    with_reading_options,
    with_spark_options,
)
from pumice.cli.running import job

app = typer.Typer()
Threshold = Annotated[
    str | None,
    typer.Option(metavar="SHARE", help="The least probability of a match. [default: 0.3 for dedupe, 0.5 for link]"),
]
Kinds = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COL=KIND",
        help="Compare a column as text, name, company, address, phone, date, time, number, code or exact.",
    ),
]
Block = Annotated[list[str] | None, columns_option("A match must be equal in these columns.")]
Answers = Annotated[str | None, file_option("Pairs that you have decided.")]
Ask = Annotated[
    int, typer.Option(metavar="N", min=0, help="Ask about the N most doubtful pairs: in --answers, or else here.")
]
Here = Annotated[bool, typer.Option("--here", help="Ask in the terminal, and save the replies in --answers.")]
Explain = Annotated[str, typer.Option(metavar="ROW,ROW", help="Show what each column says of two rows.")]
Report = Annotated[str | None, file_option("Write an HTML report.")]


def _assignments(given: list[str] | None) -> dict[str, str]:
    return {name or how: how * bool(name) for name, _, how in (each.rpartition("=") for each in given or ())}


def _prompts(context: typer.Context) -> bool:
    return bool(context.params["here"] or (context.params["ask"] and not context.params["answers"]))


def _shared(context: typer.Context) -> dict[str, Any]:
    """The options that both commands have, as the library takes them."""
    from pumice.cli.summaries.matching import ask_here

    given = context.params
    rows = [int(row) for row in re.findall("[0-9]+", given["explain"])] or [0] * bool(given["explain"])
    return {
        **{name: given[name] for name in ("threshold", "answers", "report")},
        **{name: list(given[name] or ()) for name in ("columns", "block")},
        "compare": _assignments(given["compare"]),
        "explain": rows,
        "ask": given["ask"] or 10 * given["here"],
        "prompt": ask_here if _prompts(context) else None,
    }


@app.command()
@with_spark_options
@with_reading_options
def dedupe(
    context: typer.Context,
    source: Inputs,
    output: Output = None,
    merge: Annotated[bool, typer.Option("--merge", help="Write one row for each cluster.")] = False,
    rule: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL=RULE",
            help="Merge, and choose a column's cell by: frequent, longest, first, newest:COL, trusted:COL:A|B.",
        ),
    ] = None,
    columns: Columns = None,
    compare: Kinds = None,
    block: Block = None,
    threshold: Threshold = None,
    answers: Answers = None,
    ask: Ask = 0,
    here: Here = False,
    explain: Explain = "",
    report: Report = None,
    model: Annotated[str | None, file_option("Match against a saved model's clusters.")] = None,
    save_model: Annotated[str | None, file_option("Save the model and the clusters.")] = None,
    json: Json = False,
) -> None:
    """Find the rows that stand for the same person or thing.

    The result has the rows in order, plus cluster.

    \b
    Examples:
      pumice dedupe customers.csv -o clusters.csv --report duplicates.html
      pumice dedupe customers.csv --merge --rule phone=newest:updated -o merged.csv
      pumice dedupe customers.csv --ask 20 --answers pairs.csv
      pumice dedupe march.csv --model customers.model --save-model customers.model -o clusters.csv
    """
    with job(context, shows_progress=not _prompts(context)) as call:
        own = {"merge": merge, "rules": _assignments(rule), "model": model, "save_model": save_model}
        call(pumice.dedupe, source, output, **own, **_shared(context))


@app.command()
@with_spark_options
@with_reading_options
def link(
    context: typer.Context,
    left: Annotated[str, typer.Argument(metavar="LEFT", help="An input. The reading options are for both.")],
    right: Annotated[str, typer.Argument(metavar="RIGHT", help="The other.")],
    output: Output = None,
    columns: Columns = None,
    compare: Kinds = None,
    block: Block = None,
    threshold: Threshold = None,
    answers: Answers = None,
    ask: Ask = 0,
    here: Here = False,
    explain: Explain = "",
    report: Report = None,
    json: Json = False,
) -> None:
    """Pair the rows of two tables that stand for the same person or thing.

    The result has left_row, right_row, probability, then both rows. A name that both have gets left_ or right_
    before it.

    \b
    Examples:
      pumice link ours.csv theirs.xlsx -o pairs.csv
      pumice link ours.csv theirs.xlsx --columns name=title,city --ask 10 -o pairs.csv
    """
    with job(context, shows_progress=not _prompts(context)) as call:
        call(pumice.link, left, right, output, **_shared(context))
