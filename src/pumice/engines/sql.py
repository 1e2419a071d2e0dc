"""One SELECT over named frames, and nothing else: no other statement, no table function and no file."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager

import polars as pl
import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from pumice.engines.sql_numbers import with_numbers
from pumice.model.errors import InputError
from pumice.model.phrases import listed

_DIALECT = "duckdb"  # the nearest to that of Polars
_USER = re.compile(r"(?i)user\b(?![\w(])")  # a common column, which Polars takes for a function
_CHANGING = exp.DDL, exp.DML, exp.Into, exp.Command
_UNORDERED = exp.Group, exp.Join, exp.Distinct, exp.SetOperation


def tables_in(sql: str) -> list[str]:
    """The tables that a SELECT reads. Anything but one SELECT is refused.

    >>> tables_in("WITH big AS (SELECT * FROM orders) SELECT * FROM big JOIN towns USING (zip)")
    ['towns', 'orders']
    """
    return _tables(parsed(sql))


def selected(sql: str, frames: Mapping[str, pl.LazyFrame]) -> pl.LazyFrame:
    """The SELECT's result. Collect it within `explained`, since some faults show only then."""
    tree = parsed(sql := respelled(sql, _USER, '"{}"'.format))
    if absent := [name for name in _tables(tree) if name not in frames]:
        raise InputError(f"There is no table {absent[0]!r}. The tables are {listed(list(frames), 12)}.")
    read = {name: frames[name] for name in _tables(tree)}
    # Polars has a parser of its own, so it too is told that files are out of bounds.
    context = pl.SQLContext(read, allow_file_reads=False, allow_file_writes=False)
    with explained():
        frame = context.execute(with_numbers(sql, tree, read), eager=False)
        names = frame.collect_schema().names()
    is_arbitrary = tree.find(*_UNORDERED) and not tree.args.get("order")  # it would differ from run to run
    return frame.sort(pl.nth(range(len(names))), nulls_last=True) if is_arbitrary else frame


def respelled(sql: str, pattern: re.Pattern[str], spell: Callable[[str], str]) -> str:
    """The SQL with what the pattern matches rewritten, outside quotes and comments."""
    parsed(sql)
    for token in reversed(sqlglot.tokenize(sql, _DIALECT)):
        if found := pattern.match(sql, token.start):
            sql = sql[: token.start] + spell(found[0]) + sql[found.end() :]
    return sql


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        advice = " Cells are text: use CAST, or TRY_CAST to pass over those that do not convert."
        raise InputError(f"The SQL cannot run: {cause}.{advice * ('str' in cause)}") from error


def parsed(sql: str) -> exp.Query:
    try:
        statements = [each for each in sqlglot.parse(sql, _DIALECT) if each and not isinstance(each, exp.Semicolon)]
    except SqlglotError as error:
        near = error.errors[0].get("highlight") if isinstance(error, ParseError) and error.errors else None
        raise InputError(f"The SQL has a fault {f'near {near!r}' if near else 'in its quotes'}.") from error
    if len(statements) != 1 or not isinstance(tree := statements[0], exp.Query) or tree.find(*_CHANGING):
        raise InputError("Give one SELECT, and no other statement.")
    for source in (each.this for each in tree.find_all(exp.Table, exp.Lateral)):
        if (
            not isinstance(source, exp.Identifier | exp.Subquery | exp.Unnest)
            or sql[source.meta.get("start", 0)] == "'"
        ):
            raise InputError(
                f"A SELECT reads only declared tables, not files or table functions: {source.sql(_DIALECT)}."
            )
    return tree


def _tables(tree: exp.Query) -> list[str]:
    return list(dict.fromkeys(each.name for each in tree.find_all(exp.Table, bfs=False) if not _is_own(each)))


def _is_own(table: exp.Table) -> bool:
    """Whether a WITH above it defines the name. In the definition itself, the name is still the outer table's."""
    node: exp.Expr | None = table
    inside = []
    while node := node and node.parent:
        inside.append(id(node))
        if isinstance(node, exp.Query):
            for definition in node.ctes:
                if id(definition) in inside:
                    break
                if definition.alias == table.name:
                    return True
    return False


def columns_in(sql: str) -> set[str] | None:
    """Every name in a SELECT that may be a column's, or None if it may use any."""
    tree = parsed(sql)
    is_open = any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star))
    names = {each.name for each in tree.find_all(exp.Identifier)}
    is_open |= bool(tree.find(exp.Columns)) or any(name.startswith("^") for name in names)
    return None if is_open or any(join.method for join in tree.find_all(exp.Join)) else names


def bounds_in(sql: str, names: Collection[str]) -> tuple[list[str], list[str]]:
    """The texts that one of those columns is at least, and at most, in every row that the SELECT reads.

    >>> bounds_in("SELECT * FROM t WHERE day >= '2024-05-01' AND (day < '2024-06-01' OR urgent)", ["day"])
    (['2024-05-01'], [])
    """
    tables, lows, highs = list(parsed(sql).find_all(exp.Table)), list[str](), list[str]()
    select = tables[0].parent_select if len(tables) == 1 else None
    if (
        not select
        or select.args.get("joins")
        or tables[0].alias_column_names
        or not (where := select.args.get("where"))
    ):
        return lows, highs

    def bare(node: exp.Expr) -> exp.Expr:
        is_date = (
            isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEMPORAL_TYPES) and not node.to.is_type("time")
        )
        return node.this if is_date else node

    for term in where.this.unnest().flatten() if isinstance(where.this.unnest(), exp.And) else [where.this.unnest()]:
        if not isinstance(term, exp.Between | exp.EQ | exp.GT | exp.GTE | exp.LT | exp.LTE):
            continue
        ends = (term.args["low"], term.args["high"]) if isinstance(term, exp.Between) else (term.expression,) * 2
        if (
            isinstance(cell := bare(term.this), exp.Column)
            and cell.name in names
            and all(bare(end).is_string for end in ends)
        ):
            lows += [bare(ends[0]).name] * (not isinstance(term, exp.LT | exp.LTE))
            highs += [bare(ends[1]).name] * (not isinstance(term, exp.GT | exp.GTE))
    return lows, highs
