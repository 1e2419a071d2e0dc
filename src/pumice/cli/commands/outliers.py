"""outliers."""

from typing import Annotated

import typer

import pumice
from pumice.cli.options import (
    Columns,
    Inputs,
    Json,
    Output,
    choice_option,
    columns_option,
    with_reading_options,
    with_spark_options,
)
from pumice.cli.running import job

app = typer.Typer()
METHODS = "ensemble", "distance", "density", "isolation", "mad", "iqr", "zscore"


@app.command()
@with_spark_options
@with_reading_options
def outliers(
    context: typer.Context,
    source: Inputs,
    output: Output = None,
    method: Annotated[
        str | None, choice_option("NAME", "One of: {}. The last three test each column. [default: ensemble]", METHODS)
    ] = None,
    columns: Columns = None,
    by: Annotated[list[str] | None, columns_option("Test each column within these groups, by default by mad.")] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="SCORE", help="Outliers score above this. By default it is worked out.")
    ] = None,
    share: Annotated[
        str | None, typer.Option("--share", metavar="SHARE", help="Outliers are this share of the rows, such as 1%.")
    ] = None,
    linear: Annotated[bool, typer.Option("--linear", help="Make no allowance for skewed columns.")] = False,
    explain_by: Annotated[
        list[str] | None, columns_option("Explain the outliers by only these columns' values.")
    ] = None,
    min_support: Annotated[
        str, typer.Option(metavar="SHARE", help="The least share of the outliers that an explanation covers.")
    ] = "20%",
    min_risk_ratio: Annotated[
        float, typer.Option(metavar="RATIO", help="How many times likelier an explanation must make an outlier.")
    ] = 3.0,
    json: Json = False,
) -> None:
    """Find the strange rows, say why each is, and what they have in common.

    The result has the rows in order, plus outlier_score, outlier and outlier_reason.

    \b
    Examples:
      pumice outliers trips.csv -o scored.csv
      pumice outliers staff.csv --columns salary --by grade
      pumice outliers trips.csv --method isolation --share 1% --explain-by phone,version
    """
    with job(context) as call:
        scoring = {"method": method, "columns": columns or (), "by": by or (), "linear": linear}
        explaining = {"explain_by": explain_by or (), "min_support": min_support, "min_risk_ratio": min_risk_ratio}
        call(pumice.outliers, source, output, threshold=threshold, share=share, **scoring, **explaining)
