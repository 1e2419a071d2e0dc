"""SQL for a person or a scheduler to run. It knows no table's types, so orders are those of the columns' own."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Literal

from pumice.formats.postgres import quoted_name, table_parts
from pumice.model.compression import split_compression
from pumice.rules.checking.scales import Scale
from pumice.rules.checking.sql import ROW_NUMBER, Queries, quoted_text
from pumice.rules.language import AtLeast, FoundIn, Newest, Rule
from pumice.rules.predicates import Constant, Predicate, Test, one_line

Dialect = Literal["postgres", "duckdb", "spark"]
_FILES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".json", ".jsonl")


class _Untyped:
    exact = True

    def scale(self, predicate: Predicate) -> Scale | None:
        if isinstance(predicate, Test) or predicate.operator not in ("=", "!="):
            return None
        if isinstance(predicate.other, Constant):
            return "number" if predicate.other.is_number else "text"
        return "text" if predicate.other.column == predicate.cell.column else None

    def cell(self, name: str, scale: Scale | None) -> str:
        return f"NULLIF(CAST({quoted_name(name)} AS text), '')" if scale == "text" else quoted_name(name)

    def constant(self, constant: Constant, name: str, scale: Scale | None) -> str:
        return constant.text if constant.is_number else quoted_text(constant.text)

    def knows(self, pattern: str, name: str) -> bool:
        return True


def printed_sql(rules: Sequence[Rule], table: str, dialect: Dialect) -> list[str]:
    """Statements that each give no row if their rules hold."""
    import sqlglot

    return [
        f"-- {one_line(title)}\n{sqlglot.transpile(query, 'postgres', dialect, pretty=True)[0]};"
        for title, query in _statements(rules, ".".join(map(quoted_name, table_parts(table))))
    ]


def _statements(rules: Sequence[Rule], table: str) -> Iterator[tuple[str, str]]:
    spelling = _Untyped()
    dependencies = [rule for rule in rules if rule.kind == "dependency" and not rule.allow and not rule.warn]
    for group in [dependencies, *([rule] for rule in rules if rule not in dependencies)]:
        for title, query in (queries := Queries(spelling)).of(group):
            # Rows that tie in this order are alike to the rules, so any numbering of them gives the same answer.
            order = ", ".join(dict.fromkeys(quoted_name(name) for name, _ in queries.views))
            selected = ", ".join([f"ROW_NUMBER() OVER (ORDER BY {order}) AS {ROW_NUMBER}", *queries.selected()])
            t = f"SELECT {selected}, source.* FROM {table} source"
            rows = f"SELECT broken.pumice_line, t.* FROM ({query}) broken JOIN pumice_table t USING ({ROW_NUMBER})"
            query = f"WITH pumice_table AS ({t}) {rows}"
            yield (title, query) if group is dependencies else (str(group[0]), _past_allowance(group[0], query, table))
    sizes = [rule for rule in rules if isinstance(rule, AtLeast)] or [AtLeast(1)]
    for size in sizes:
        yield str(size), f"SELECT {size.line} AS pumice_line FROM {table} HAVING COUNT(*) < {size.rows}"
    for rule in rules:
        start = f"SELECT {rule.line} AS pumice_line"
        if isinstance(rule, Newest):
            newest, age = f"MAX({quoted_name(rule.column)})", f"INTERVAL '{int(rule.age.total_seconds())}' SECOND"
            limit = f"CURRENT_TIMESTAMP - {age}"  # a date without a time lasts until its day is over
            fresh = f"{newest} >= {limit} OR {newest} = CAST({limit} AS date)"
            stale = f"COUNT(*) > 0 AND NOT COALESCE({fresh}, FALSE)"
            yield str(rule), f"{start}, {newest} AS newest FROM {table} HAVING {stale}"
        elif isinstance(rule, FoundIn):
            is_file = PurePath(plain := split_compression(rule.table)[0]).suffix.lower() in _FILES
            other = ".".join(map(quoted_name, [PurePath(plain).stem] if is_file else table_parts(rule.table)))
            absent = f"{start}, ours.* FROM {table} ours WHERE {_absent_from(rule, other)}"
            yield str(rule), _past_allowance(rule, absent, table)


def _past_allowance(rule: Rule, query: str, table: str) -> str:
    if not rule.allow:
        return query
    most = f"{rule.allow[:-1]} * (SELECT COUNT(*) FROM {table}) / 100.0" if rule.allow.endswith("%") else rule.allow
    counted = f"SELECT COUNT(*) OVER () AS pumice_rows, q.* FROM ({query}) q"
    return f"SELECT * FROM ({counted}) counted WHERE pumice_rows > {most}"


def _absent_from(rule: FoundIn, other: str) -> str:
    """True for a row of `ours` that the other table lacks."""
    ours = [f"CAST(ours.{quoted_name(name)} AS text)" for name in rule.names]
    theirs = [f"CAST(theirs.{quoted_name(name)} AS text)" for name in rule.theirs]
    same = " AND ".join(f"{one} = {another}" for one, another in zip(ours, theirs, strict=True))
    return " AND ".join(
        [*(f"{cell} <> ''" for cell in ours), f"NOT EXISTS (SELECT 1 FROM {other} theirs WHERE {same})"]
    )
