"""What a sample of a column's values says: their kind, and which other columns hold the same ones."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.matching.fellegi_sunter import UNKNOWN, Levels
from pumice.model.table import column
from pumice.values.cells import as_text
from pumice.values.domains import PATTERNS
from pumice.values.missing import may_mean_missing

OTHER_KIND, SAME_KIND, PLAIN_SHARED, FEW_SHARED, SOME_SHARED, MOST_SHARED = range(6)

_KINDS = {  # the first that fits; all but the last are attributes in the vocabulary
    "mac": PATTERNS["MAC address"],
    "time": rf"(?:{PATTERNS['date']}|{PATTERNS['time']}).*|1[0-9]{{9}}\.[0-9]+",
    "ip": rf"{PATTERNS['IP address']}|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*",
    "email": PATTERNS["e-mail address"],
    "url": r"[a-z]+://\S+",
    "hash": "[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}",
    "digits": r"-?[0-9][0-9,]*(?:\.[0-9]+)?",
}
_CONVERTIBLE = {"digits": "plain", "time": "plain", "text": "plain"}  # epochs become dates, and codes become words
_BY_CHANCE = r"^(?:-?[0-9]{1,2}|true|false|yes|no|.)$"  # unrelated columns share these
_MOST = 0.75  # of the distinct values
_ENOUGH = 3  # values in common that chance does not explain


@dataclass(frozen=True)
class FieldValues:
    kind: str | None  # None without values
    distinct: frozenset[str]
    telling: frozenset[str]

    @property
    def attribute(self) -> str | None:
        return None if self.kind in ("digits", "text") else self.kind


_NO_VALUES = FieldValues(None, frozenset(), frozenset())


def read_values(rows: pl.DataFrame) -> list[FieldValues]:
    if rows.is_empty():
        return [_NO_VALUES] * rows.width
    texts = rows.select(
        as_text(column(name), dtype).alias(str(at)) for at, (name, dtype) in enumerate(rows.schema.items())
    )
    value = pl.col("value")
    # A spreadsheet writes 443 as 443.0, and a time with a space for the T.
    plain = value.str.strip_chars().str.to_lowercase().str.replace(r"^(-?[0-9]+)\.0+$", "$1")
    plain = plain.str.replace(r"^([0-9]{4}-[0-9]{2}-[0-9]{2})[t ]([0-9:]{8}).*", "$1 $2")
    cells = texts.unpivot().drop_nulls().unique().with_columns(plain)
    kind = pl.coalesce(
        *(pl.when(value.str.contains(f"^(?:{pattern})$")).then(pl.lit(name)) for name, pattern in _KINDS.items()),
        pl.lit("text"),
    )
    columns = (
        cells.filter(~may_mean_missing(cells["value"]))
        .with_columns(kind=kind, chance=value.str.contains(_BY_CHANCE))
        .group_by("variable")
        .agg("value", "kind", telling=value.filter(~pl.col("chance")))
    )
    found = [_NO_VALUES] * rows.width
    for at, values, kinds, telling in columns.iter_rows():
        commonest, count = Counter(kinds).most_common(1)[0]
        usual = commonest if count >= _MOST * len(kinds) else "text"
        found[int(at)] = FieldValues(usual, frozenset(values), frozenset(telling))
    return found


def value_levels(left: Sequence[FieldValues], right: Sequence[FieldValues]) -> Levels:
    """How each pair's values agree. Overlap is a share of the smaller set, as either sample may be the larger."""
    levels = np.full((len(left), len(right)), UNKNOWN, np.int8)
    wanted = frozenset().union(*(values.distinct for values in left))
    holders = defaultdict(list)
    for at, values in enumerate(right):
        for value in values.distinct & wanted:
            holders[value].append(at)
    families = np.array([_CONVERTIBLE.get(values.kind or "", values.kind or "") for values in right])
    sizes, telling_sizes = np.array([(len(values.distinct), len(values.telling)) for values in right]).T

    def shared(values: frozenset[str]) -> NDArray[np.intp]:
        return np.bincount(np.array([at for value in values for at in holders.get(value, ())], int), None, len(right))

    for row, values in enumerate(left):
        if values.kind is None:
            continue
        telling = shared(values.telling)
        share = telling / np.minimum(len(values.telling), telling_sizes).clip(1)
        ladder = {
            UNKNOWN: sizes == 0,
            MOST_SHARED: (telling >= _ENOUGH) & (share >= _MOST),
            SOME_SHARED: (telling >= _ENOUGH) & (share >= 1 - _MOST),
            FEW_SHARED: share >= 1 - _MOST,
            PLAIN_SHARED: shared(values.distinct) >= _MOST * np.minimum(len(values.distinct), sizes),
            SAME_KIND: families == _CONVERTIBLE.get(values.kind, values.kind),
        }
        levels[row] = np.select(list(ladder.values()), list(ladder), OTHER_KIND)
    return levels
