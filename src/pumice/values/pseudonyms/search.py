"""Putting stand-ins wherever their values appear in text, and leaving every other byte."""

import polars as pl

from pumice.values.pseudonyms.caseless import Caseless
from pumice.values.pseudonyms.occurrences import occurrences

# For each reach but "anywhere", the characters that would make a match a piece of something longer.
_LONGER = {"word": r"[\p{L}\p{M}\p{N}]", "number": "[0-9]", "address": "[0-9a-f]"}
_ESCAPE = r"(?:\\[nrt]|\\u[0-9a-f]{4}|\\x[0-9a-f]{2}|%[0-9a-f]{2})$"  # it ends in a letter or digit, yet parts words
_LONGEST_ESCAPE = 6
_START, _END, _CELL = pl.col("start"), pl.col("end"), pl.col("cell")


def replacements(cells: pl.Series, sought: pl.DataFrame) -> pl.DataFrame:
    """`value` and `stand_in` for each of some distinct cells that holds a sought text.

    Of two matches, one inside the other, the longer wins. Two that only overlap are both replaced.
    """
    if cells.is_empty():
        return pl.DataFrame(schema={"value": pl.String, "stand_in": pl.String})
    caseless = Caseless.of(cells)
    spans = occurrences(caseless.text, sought["text"]).join(sought, "text").drop("text")
    spans = _standing_alone(spans, caseless.text).drop("reach")
    start, end = (_CELL * (1 << 32) + side for side in (_START, _END))
    spans = caseless.as_written(spans.sort(start, -end)).filter(end > end.cum_max().shift(fill_value=-1))

    written = pl.lit(cells).gather(_CELL).str
    done = pl.when(_CELL.shift() == _CELL).then(_END.shift()).otherwise(0)
    gap = written.slice(done, (_START - done).clip(0))
    is_last = _CELL.ne_missing(_CELL.shift(-1))
    rest = pl.when(is_last).then(written.slice(_END)).otherwise(pl.lit(""))
    made = spans.select("cell", stand_in=gap + pl.col("stand_in") + rest)
    made = made.set_sorted("cell").group_by("cell", maintain_order=True).agg(pl.col("stand_in").str.join())
    return made.select(cells.gather(made["cell"]).alias("value"), "stand_in")


def _standing_alone(spans: pl.DataFrame, cells: pl.Series) -> pl.DataFrame:
    kept = [spans.filter(reach="anywhere")]
    text = pl.lit(cells).gather(_CELL).str
    before = text.slice((_START - _LONGEST_ESCAPE).clip(0), _START.clip(None, _LONGEST_ESCAPE))
    after = text.slice(_END, 1)
    for reach, longer in _LONGER.items():
        begins = ~before.str.contains(longer + "$") | before.str.contains(_ESCAPE)
        kept.append(spans.filter(reach=reach).filter(begins & ~after.str.contains(longer)))
    return pl.concat(kept)
