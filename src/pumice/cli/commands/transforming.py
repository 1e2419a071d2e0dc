"""transform and fill."""

from typing import Annotated

import typer

import pumice
from pumice.cli.options import (
    Append,
    Corrected,
    Exceptions,
    Inputs,
    Json,
    NamedInputs,
    Output,
    OutputOrDatabase,
    Problems,
    Replace,
    SavedRecipe,
    ToTable,
    Written,
    by_name,
    columns_option,
    with_reading_options,
    with_spark_options,
)
from pumice.cli.running import job

app = typer.Typer()


@app.command()
@with_spark_options
@with_reading_options
def transform(
    context: typer.Context,
    source: Annotated[
        str, typer.Argument(metavar="INPUT", help="A file, a folder, a quoted glob, - or a postgresql:// URL.")
    ],
    steps: Annotated[list[str], typer.Argument(metavar="STEP", help="Each step in its own quotes.")],
    output: OutputOrDatabase = None,
    recipe: SavedRecipe = None,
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
    """Run steps on a table. Without -o, show the first rows of the result.

    \b
    Columns:  add NAME VALUE          copy COL NEW            drop COLS      keep COLS
              rename OLD=NEW          tidy_headers            reorder COLS
              merge COLS into=NEW     split COL SEP into=A,B  divide COL into=A,B where CONDITION
              fold COLS into=K,V      unfold NAMES VALUES
    Rows:     select CONDITION        remove CONDITION        sort COLS
    Cells:    replace COL OLD=NEW     format COL PATTERN NEW  edit COL row=N value=V
              trim COL                fill_down COL           case COL upper    unicode COL ascii
              dates COL FORMAT        numbers COL FORMAT      units COL UNIT    phones COL COUNTRY
              emails COL    urls COL    ips COL    fix_encoding COL    call COL FUNCTION
    Tables:   append FILE             join FILE on=COLS       lookup FILE on=COLS
              view SELECT ...         map COL pattern=REGEX into=NEW
    Matching: match COLS distance=N   cluster PAIRS           merge_rows COLS   cluster_values COL METHOD
    Names:    RESULT = STEP           TABLE: STEP

    \b
    Examples:
      pumice transform people.csv 'split name , into=last,first' 'phones phone US' -o tidy.csv
      pumice transform sales.csv 'dates sold order=dmy' 'select total > 100' 'sort -total' -o large.xlsx
      pumice transform places.csv "split place into=city,state example='Salem OR|Salem|OR'" --recipe places.yaml
      pumice transform people.csv 'pairs = match name distance=2' 'cluster pairs' 'merge_rows cluster' -o one.csv
    """
    with job(context) as call:
        options = {"to_table": to_table, "append": append, "replace": replace}
        call(
            pumice.transform,
            source,
            steps,
            output,
            recipe=recipe,
            problems=problems,
            inputs=by_name(inputs, "--input"),
            write=by_name(write, "--write"),
            exceptions=exceptions,
            corrected=corrected or (),
            **options,
        )


@app.command()
@with_reading_options
def fill(
    context: typer.Context,
    source: Inputs,
    column: Annotated[str, typer.Option(metavar="NAME", help="The column in which you typed two or three cells.")],
    output: Output = None,
    using: Annotated[
        list[str] | None, columns_option("The columns that it is made from. Guessed if not given.")
    ] = None,
    recipe: SavedRecipe = None,
    problems: Problems = None,
    json: Json = False,
) -> None:
    """Complete a column from the cells that you filled in. Without -o, show the first rows.

    A cell that the examples leave in doubt stays empty, and its row is named as the next example to give.

    \b
    Examples:
      pumice fill people.csv --column initials -o filled.csv
      pumice fill book.xlsx --column domain --using url --recipe domain.yaml -o filled.xlsx
    """
    with job(context) as call:
        call(pumice.fill, source, column, output, using=using or (), recipe=recipe, problems=problems)
