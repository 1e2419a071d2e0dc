"""Where SQL calculates with a text column of numbers, or orders it, the column is cast. Elsewhere it stays as written.

Otherwise 9 would be the largest of 9 and 10, and 1 + 1 would be 11.
"""

from collections.abc import Callable, Mapping
from functools import cache

import polars as pl
from sqlglot import exp

from pumice.engines.sql_edits import spliced
from pumice.model.errors import InputError
from pumice.model.table import column

_EXACT = exp.Add, exp.Sub, exp.Mul, exp.Mod, exp.Neg, exp.Sum, exp.Min, exp.Max, exp.Abs, exp.Round, exp.Ordered
_INEXACT = exp.Div, exp.Avg, exp.Median, exp.Stddev, exp.StddevSamp, exp.Variance, exp.Pow, exp.Sqrt, exp.Ln, exp.Exp
_ORDERS = exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.Greatest, exp.Least, exp.Floor, exp.Ceil
_EQUALITIES = exp.EQ, exp.NEQ, exp.In
_NUMBER = r"^[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"
_CODE = r"^(?:0[0-9]+|[0-9]{19,})$"  # a number would lose its zeros, or its last digits
_MOST_DECIMALS = 9  # so that products of several still fit in 38 digits


def with_numbers(sql: str, tree: exp.Query, frames: Mapping[str, pl.LazyFrame]) -> str:
    """The SQL as it was typed, but for the casts."""

    @cache
    def type_of(name: str, table: str) -> str | None:
        named = {each.name for each in tree.find_all(exp.Table) if each.alias_or_name == table} & frames.keys()
        holders = [frames[each] for each in named or frames if frames[each].collect_schema().get(name) == pl.String]
        return _number_type(pl.concat(each.select(value=column(name)) for each in holders)) if holders else None

    casts = []
    for node in tree.find_all(exp.Column, exp.Literal):
        parts = node.parts if isinstance(node, exp.Column) else [node]
        if not all("start" in part.meta for part in parts) or not (user := _numeric_user(node)):
            continue
        start, end = parts[0].meta["start"], parts[-1].meta["end"] + 1
        cell = node if isinstance(node, exp.Column) else _numbered_column(node)
        if cell and (kind := _type_behind(cell, tree, type_of)):
            text = sql[start:end] if cell is node else exp.to_identifier(cell.name, quoted=True).sql()
            casts.append((start, end, f"CAST({text} AS {'DOUBLE' if isinstance(user, _INEXACT) else kind})"))
    return spliced(sql, casts)


def _numeric_user(node: exp.Expr) -> exp.Expr | None:
    """The operation that needs this value as a number, if one does."""
    user = node.parent
    while isinstance(user, exp.Paren | exp.Distinct | exp.Coalesce | exp.Nullif | exp.Case) or (
        isinstance(user, exp.If) and node.arg_key != "this"
    ):
        if any(each.is_string for each in user.iter_expressions()) or (
            isinstance(user, exp.Case) and node.arg_key == "this"
        ):
            return None
        node, user = user, user.parent
    if user is None or any(each.is_string for each in user.iter_expressions()):
        return None
    equals_number = isinstance(user, _EQUALITIES) and any(each.is_number for each in user.iter_expressions())
    return user if equals_number or isinstance(user, _EXACT + _INEXACT + _ORDERS) else None


def _numbered_column(number: exp.Expr) -> exp.Column | None:
    """The column that the 2 of ORDER BY 2 stands for."""
    query = number.parent and number.parent.parent and number.parent.parent.parent
    if not isinstance(number.parent, exp.Ordered) or not isinstance(query, exp.Query) or not number.is_int:
        return None
    if any(each.is_star for each in query.selects[: int(number.name)]):
        raise InputError(f"After SELECT *, order by a column's name, not by {number.name}.")
    chosen = query.selects[int(number.name) - 1 : int(number.name)]
    if not chosen or not isinstance(chosen[0].unalias(), exp.Column):
        return None
    cell = exp.column(chosen[0].alias_or_name)
    cell.parent = number.parent
    return cell


def _type_behind(cell: exp.Column, tree: exp.Query, type_of: Callable[[str, str], str | None]) -> str | None:
    """The type for the table's column that a name stands for, through any aliases. What is calculated needs none."""
    query = cell.find_ancestor(exp.Query)
    sees_own = isinstance(cell.parent, exp.Ordered) and not cell.table and not cell.find_ancestor(exp.Window)
    around = {id(each) for each in tree.find_all(exp.Query) if each is query or any(n is cell for n in each.walk())}
    for alias in tree.find_all(exp.Alias):
        is_own = alias.parent is query
        if alias.alias == cell.name and (sees_own if is_own else id(alias.parent) not in around):
            inner = alias.this
            return type_of(inner.name, inner.table) if isinstance(inner, exp.Column) else None
    return type_of(cell.name, cell.table)


def _number_type(cells: pl.LazyFrame) -> str | None:
    """If most cells are numbers, the others make the cast fail, which is better than ordering them all as text."""
    value = pl.col("value")
    is_number = value.str.contains(_NUMBER)
    share, is_code, decimals, is_float = (
        cells.select(
            share=is_number.mean(),
            is_code=value.str.contains(_CODE).any(),
            decimals=(value.str.len_bytes() - value.str.find(".", literal=True) - 1).filter(is_number).max(),
            is_float=(is_number & value.str.contains("[eE]")).any(),
        )
        .collect()
        .row(0)
    )
    if is_code or (share is not None and share <= 0.5):
        return None
    if is_float or (decimals or 0) > _MOST_DECIMALS:
        return "DOUBLE"
    return "BIGINT" if decimals is None else f"DECIMAL(38, {decimals})"
