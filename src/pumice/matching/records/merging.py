"""One record from each cluster, by a rule for each column."""

from collections.abc import Callable, Mapping, Sequence

import polars as pl

from pumice.model.errors import InputError
from pumice.model.table import ROW, cells_of, column, require_columns
from pumice.values.cells import as_text
from pumice.values.missing import may_mean_missing

RULES = "frequent, longest, first, newest:COLUMN and trusted:COLUMN:BEST|NEXT"
_LONGEST = 10_000  # characters; among equally frequent values, length decides up to here


def check_rules(rules: Mapping[str, str], names: Sequence[str]) -> None:
    require_columns(rules, names, "--rule")
    for rule in (each for each in rules.values() if each not in ("frequent", "longest", "first")):
        if not rule.startswith(("newest:", "trusted:")) or not (name := _arguments(rule)[0]):
            raise InputError(f"There is no merging rule {rule!r}. The rules are {RULES}.")
        require_columns([name], names, f"The rule {rule!r}")


def _arguments(rule: str) -> tuple[str, str]:
    """The column that a rule looks at, and the sources that it trusts."""
    kind, _, rest = rule.partition(":")
    return rest.rpartition(":")[::2] if kind == "trusted" else (rest, "")


def merged(
    rows: pl.DataFrame, clusters: pl.Series, rules: Mapping[str, str], ordered: Callable[[str], pl.Series]
) -> pl.DataFrame:
    """Each cluster's row, in order. Any value beats an empty cell or n/a, and a tie goes to the earlier row.

    `ordered` gives a column as dates or numbers.
    """
    names = [name for name in rows.columns if name != ROW]
    check_rules(rules, names)
    firsts = clusters.arg_unique()
    shared = clusters.is_duplicated().arg_true()
    made = {}
    for name in names:
        text = rows.select(value=as_text(column(name), rows.schema[name]))["value"]
        ranks = _ranks(rules.get(name, "frequent"), rows, ordered)
        cells = (
            pl.DataFrame({"cluster": clusters, "value": text})
            .with_row_index()
            .with_columns(given=ranks[0])[shared]
            .drop_nulls("value")
        )
        best = (
            cells.with_columns(is_value=~may_mean_missing(cells["value"]), rank=ranks[1])
            .sort("is_value", "rank", descending=True, nulls_last=True, maintain_order=True)
            .unique("cluster", keep="first")
            .sort("cluster")
        )
        made[name] = cells_of(rows, name).gather(firsts.clone().scatter(best["cluster"] - 1, best["index"]))
    return pl.DataFrame(made)


def _ranks(rule: str, rows: pl.DataFrame, ordered: Callable[[str], pl.Series]) -> tuple[pl.Expr, pl.Expr]:
    """What to add to every row as `given`, and each cell's rank by the rule: the highest wins."""
    kind = rule.partition(":")[0]
    length = pl.col("value").str.len_chars()
    plain = {
        "frequent": pl.len().cast(pl.Int64).over("cluster", "value") * _LONGEST + length.clip(0, _LONGEST - 1),
        "longest": length,
        "first": pl.lit(0),
    }
    if rule in plain:
        return pl.lit(0), plain[rule]
    name, sources = _arguments(rule)
    if kind == "newest":
        return pl.lit(ordered(name)), pl.col("given")
    trust = {source: -at for at, source in enumerate(sources.split("|"))}
    return pl.lit(cells_of(rows, name).cast(pl.String).replace_strict(trust, default=None)), pl.col("given")
