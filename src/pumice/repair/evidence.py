"""Evidence: one detector's claim about one cell. A cell may gather several, and `weighing` makes them one finding."""

from collections.abc import Callable, Iterator

import polars as pl

from pumice.model.table import ROW
from pumice.repair.scene import Scene

# A detector looks at one column, and yields frames made by `evidence`.
Detector = Callable[[Scene, str], Iterator[pl.DataFrame]]

SAFE_DOUBT = 0.04  # the most doubt with which a near-miss counts as damage
WORTH_TELLING = 0.35  # under a half, so that two cells which contradict each other are both told of
MANY_SLIPS = 8  # in a column of people's names, before any is taken for damage
DECIDED = "decided"  # the kind of a finding that the user made or accepted
SCHEMA = pl.Schema(
    {
        ROW: pl.Int64,
        "kind": pl.String,
        "reason": pl.String,
        "confidence": pl.Float64,
        "suggestion": pl.String,
        "suggestion_confidence": pl.Float64,
        "damage": pl.Boolean,  # the cell is damaged, not just rare: it may change by default
        "surface": pl.Boolean,  # about how the value is stored, so any claim about the value itself comes first
        "witness": pl.String,  # the columns whose values speak for the suggestion, with JOINT between them
    }
)


def evidence(cells: pl.DataFrame, **fields: pl.Expr | str | float | bool | None) -> pl.DataFrame:
    """Claims in SCHEMA, from the columns of `cells` and from `fields`, where a string is itself and not a column."""
    given = {name: field if isinstance(field, pl.Expr) else pl.lit(field) for name, field in fields.items()}
    cells = cells.with_columns(**given)
    has_suggestion = "suggestion" in cells.columns
    sureness = pl.when(pl.col("suggestion").is_not_null()).then("confidence") if has_suggestion else pl.lit(None)
    defaults = {"suggestion_confidence": sureness, "damage": pl.lit(False), "surface": pl.lit(False)}
    absent = {name: defaults.get(name, pl.lit(None)) for name in SCHEMA if name not in cells.columns}
    return cells.with_columns(**absent).select(pl.col(name).cast(dtype) for name, dtype in SCHEMA.items())


def shortened(text: pl.Expr) -> pl.Expr:
    return pl.when(text.str.len_chars() > 60).then(text.str.head(57) + "…").otherwise(text)


def quoted(text: pl.Expr) -> pl.Expr:
    """A value as a reason shows it."""
    return "'" + shortened(text) + "'"


def sentence(*parts: str | pl.Expr) -> pl.Expr:
    """A reason from text and expressions. Unlike `pl.format`, it takes braces in a column's name for text."""
    return pl.concat_str(pl.lit(part) if isinstance(part, str) else part for part in parts)
