"""discover, check, associations, and the `rules` group."""

from enum import StrEnum
from typing import Annotated

import typer

import pumice
from pumice.cli.options import (
    Append,
    Columns,
    Force,
    Inputs,
    Json,
    Output,
    Replace,
    ToTable,
    choice_option,
    columns_option,
    file_option,
    output_option,
    with_reading_options,
    with_spark_options,
)
from pumice.cli.running import job

app = typer.Typer()
group = typer.Typer(
    help="Reason about a rules file, or print its SQL.",
    epilog="Examples: pumice rules consistent shop.rules",
    no_args_is_help=True,
)
RulesArgument = Annotated[str, typer.Argument(metavar="RULES", help="A rules file.")]
File = Annotated[str | None, output_option("A text file. [default: standard output]")]
KINDS = "fd", "key", "cfd", "dc"


class Dialect(StrEnum):
    postgres = "postgres"
    duckdb = "duckdb"
    spark = "spark"


@app.command()
@with_spark_options
@with_reading_options
def discover(
    context: typer.Context,
    source: Inputs,
    output: File = None,
    kind: Annotated[list[str] | None, choice_option("A,B", "One or more of: {}. [default: all]", KINDS)] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every minimal rule that holds exactly.")] = False,
    columns: Columns = None,
    top: Annotated[
        int, typer.Option(metavar="N", help="The length of the list, before the rules on single columns.")
    ] = 50,
    max_size: Annotated[int | None, typer.Option(metavar="N", help="The most columns on a left side.")] = None,
    max_error: Annotated[str, typer.Option(metavar="SHARE", help="With --all: violations to let pass.")] = "0",
    min_support: Annotated[str, typer.Option(metavar="SHARE", help="With --all: rows that meet a condition.")] = "5%",
    force: Force = False,
    json: Json = False,
) -> None:
    """Find the rules that a table follows, in spite of its dirty cells, best first.

    By default the list ends with rules on single columns: required, a list of values, not negative.

    \b
    Examples:
      pumice discover customers.csv -o customers.rules
      pumice discover customers.csv --kind fd,key --all
      pumice discover customers.csv --kind fd --all --max-error 1%
    """
    with job(context) as call:
        limits = {"top": top, "max_size": max_size, "max_error": max_error, "min_support": min_support}
        kinds = kind or KINDS
        call(pumice.discover, source, output, kind=kinds, all=everything, columns=columns or (), force=force, **limits)


@app.command()
@with_spark_options
@with_reading_options
def check(
    context: typer.Context,
    source: Inputs,
    rules: Annotated[str, file_option("The rules, one a line.")],
    output: Annotated[str | None, output_option("A row for each rule and row that breaks it.")] = None,
    key: Annotated[list[str] | None, columns_option("Columns that name a row. [default: the primary key]")] = None,
    passing: Annotated[str | None, file_option("Write the rows that break no rule.")] = None,
    failing: Annotated[str | None, file_option("Write the others. A rule that only warns does not count.")] = None,
    database: Annotated[
        str | None, typer.Option(metavar="URL", help="Where --to-table is. It is loaded only if the check passes.")
    ] = None,
    to_table: ToTable = None,
    append: Append = False,
    replace: Replace = False,
    json: Json = False,
) -> None:
    """List every row that breaks a rule. The exit status is 1 if the check fails.

    \b
    Examples:
      pumice check orders.csv --rules shop.rules -o violations.csv
      pumice check orders.csv --rules shop.rules --passing good.csv --failing bad.csv
      pumice check postgresql://analyst@localhost/shop --table orders --rules shop.rules
      pumice check orders.csv --rules shop.rules --database postgresql://analyst@localhost/shop --to-table orders
    """
    with job(context) as call:
        loading = {"database": database, "to_table": to_table, "append": append, "replace": replace}
        call(pumice.check, source, rules, output, key=key or (), passing=passing, failing=failing, **loading)


@app.command()
@with_reading_options
def associations(
    context: typer.Context,
    source: Inputs,
    output: Output = None,
    baskets: Annotated[bool, typer.Option("--baskets", help="A basket a line, with spaces between items.")] = False,
    by: Annotated[
        str | None, typer.Option(metavar="COL", help="An item a row: the column that names its basket.")
    ] = None,
    columns: Columns = None,
    itemsets: Annotated[bool, typer.Option("--itemsets", help="Frequent itemsets, not rules.")] = False,
    min_count: Annotated[
        int | None, typer.Option(metavar="N", help="The fewest baskets with an itemset. By default at least two.")
    ] = None,
    min_support: Annotated[str | None, typer.Option(metavar="SHARE", help="The same as a share. [default: 1%]")] = None,
    min_confidence: Annotated[str, typer.Option(metavar="SHARE", help="How often a rule must be right.")] = "50%",
    max_size: Annotated[int | None, typer.Option(metavar="N", help="The most items in a set.")] = None,
    antecedent: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ITEM", help="Only rules with all these on the left. A column's name stands for any value."
        ),
    ] = None,
    consequent: Annotated[
        list[str] | None, typer.Option(metavar="ITEM", help="Only rules with one of these on the right.")
    ] = None,
    json: Json = False,
) -> None:
    """Find items, or a table's values, that occur together. Without -o, show the first ten.

    \b
    Examples:
      pumice associations tills.txt --baskets --min-support 0.5% -o rules.csv
      pumice associations lines.csv --by order --columns product --itemsets -o sets.csv
      pumice associations alerts.csv --consequent action=deny
    """
    with job(context) as call:
        shape = {"baskets": baskets, "by": by, "columns": columns or (), "itemsets": itemsets, "max_size": max_size}
        least = {"min_count": min_count, "min_support": min_support, "min_confidence": min_confidence}
        sides = {"antecedent": antecedent or (), "consequent": consequent or ()}
        call(pumice.associations, source, output, **shape, **least, **sides)


@group.command()
def consistent(context: typer.Context, rules: RulesArgument, json: Json = False) -> None:
    """Tell whether any row can keep all the rules, or which of them conflict.

    \b
    Examples:
      pumice rules consistent shop.rules
    """
    with job(context, reads_table=False) as call:
        call(pumice.rules_consistent, rules)


@group.command(context_settings={"ignore_unknown_options": True})  # a rule may start with ->
def implies(
    context: typer.Context,
    rules: RulesArgument,
    rule: Annotated[str, typer.Argument(metavar="RULE", help="One rule, in quotes.")],
    json: Json = False,
) -> None:
    """Tell whether a rule follows from the others, and from which.

    \b
    Examples:
      pumice rules implies shop.rules 'zip -> state'
    """
    with job(context, reads_table=False) as call:
        call(pumice.rules_implies, rules, rule)


@group.command()
def minimize(
    context: typer.Context, rules: RulesArgument, output: File = None, force: Force = False, json: Json = False
) -> None:
    """Drop the rules, and the parts of rules, that follow from the rest.

    \b
    Examples:
      pumice rules minimize shop.rules -o short.rules
    """
    with job(context, reads_table=False) as call:
        call(pumice.rules_minimize, rules, output, force=force)


@group.command()
def sql(
    context: typer.Context,
    rules: RulesArgument,
    output: File = None,
    name: Annotated[str, typer.Option("--table", metavar="NAME", help="The table to check.")] = "t",
    dialect: Annotated[Dialect, typer.Option(help="The database.")] = Dialect.postgres,
    json: Json = False,
) -> None:
    """Print SQL that finds the rows which break the rules.

    \b
    Examples:
      pumice rules sql shop.rules --table sales.orders --dialect duckdb
    """
    with job(context, reads_table=False) as call:
        call(pumice.rules_sql, rules, output, table=name, dialect=dialect.value)
