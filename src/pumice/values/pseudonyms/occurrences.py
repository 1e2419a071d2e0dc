"""Where many texts stand in many cells."""

import polars as pl

_MOST_AUTOMATON_BYTES = 500_000  # of wanted text; an automaton for more takes longer to build than Numba to load


def occurrences(cells: pl.Series, wanted: pl.Series) -> pl.DataFrame:
    """`cell`, `start`, `end` and `text` for each place of each wanted text, overlaps included."""
    wanted = wanted.filter(wanted.str.len_bytes() <= (cells.str.len_bytes().max() or 0))  # each is dear to prepare
    search = _by_hashes if wanted.str.len_bytes().sum() > _MOST_AUTOMATON_BYTES else _by_automaton
    return search(cells, wanted).with_columns(end=pl.col("start") + pl.col("text").str.len_chars())


def _by_automaton(cells: pl.Series, wanted: pl.Series) -> pl.DataFrame:
    cell = pl.col("value").str
    found = cells.to_frame("value").with_columns(
        cell=pl.int_range(pl.len()), text=cell.extract_many(pl.lit(wanted).implode(), overlapping=True)
    )
    found = found.filter(pl.col("text").list.len() > 0)
    present = pl.lit(found["text"].explode().drop_nulls().unique()).implode()  # often far fewer
    found = found.select("cell", start=cell.find_many(present, overlapping=True), text="text")
    return found.explode("start", "text").cast({"start": pl.Int64})


def _by_hashes(cells: pl.Series, wanted: pl.Series) -> pl.DataFrame:
    from pumice.values.pseudonyms.prefix_search import likely_places

    cell, start, which = likely_places(cells, wanted).T
    found = pl.DataFrame({"cell": cell, "start": start, "text": wanted.gather(which)})
    there = pl.lit(cells).gather(pl.col("cell")).str.slice(pl.col("start"))
    return found.filter(there.str.starts_with(pl.col("text")))
