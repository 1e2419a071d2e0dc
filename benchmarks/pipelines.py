"""Times match, cluster_values, view, map and merge_rows beside RapidFuzz, DuckDB and plain Polars. Prints Markdown.

python benchmarks/pipelines.py [VALUES [ROWS]]
"""

import sys

import duckdb
import numpy as np
import polars as pl
import tables
from rapidfuzz import process
from rapidfuzz.distance import OSA
from timing import heading, row, timed

import pumice

PEER_ROWS = 2000  # of all pairs; the peer's time is scaled up from these


def texts(count):
    """Distinct values of several shapes. Some products have a slip."""
    rng = np.random.default_rng(13)
    table = tables.damaged(tables.shipments(count), 0.3)
    names = table["product"].str.split(" ").list.first() + " " + table["town"]
    shapes = {
        "names": names,
        "emails": names.str.replace_all(" ", ".").str.to_lowercase() + "@example.com",
        "8 digits": pl.Series(rng.integers(10**7, 10**8, count)).cast(pl.String),
        "titles": table["product"] + " for " + table["town"] + " in " + table["region"],
    }
    return {shape: values.unique(maintain_order=True).to_frame("value") for shape, values in shapes.items()}


def all_pairs(values, distance, similarity):
    """Seconds for RapidFuzz's fastest distance with swaps, which is a little stricter, on every pair once."""
    scorer, cutoff, dtype = (OSA.distance, distance, np.uint8)
    if similarity:
        scorer, cutoff, dtype = OSA.normalized_similarity, similarity, np.float32
    part = values[:PEER_ROWS]
    seconds, _ = timed(
        lambda: process.cdist(part, values, scorer=scorer, score_cutoff=cutoff, dtype=dtype, workers=-1), 1
    )
    return seconds * len(values) / len(part) / 2


def matching(count):
    others = [f"{method}{what}" for method in ("sorted", "retrieval") for what in (", s", "'s recall")]
    heading("values", "count", "rule", "pairs", "exact, s", "RapidFuzz cdist, s", *others)
    data = texts(count)
    cases = [("names", 1, 0), ("names", 2, 0), ("emails", 2, 0), ("8 digits", 1, 0), ("titles", 0, 0.85)]
    for shape, distance, similarity in cases:
        rule = f"similarity={similarity}" if similarity else f"distance={distance}"
        (seconds, pairs), *rest = (
            timed(lambda m=m, r=rule, d=data[shape]: pumice.transform(d, f"match value {r} method={m}").table.height, 1)
            for m in ("exact", "sorted", "retrieval")
        )
        peer = all_pairs(data[shape]["value"].to_list(), distance, similarity)
        figures = (figure for lap, found in rest for figure in (lap, found / pairs))
        row(shape, data[shape].height, rule, pairs, seconds, peer, *figures)


def steps(rows):
    table = tables.damaged(tables.shipments(rows))
    totals = "SELECT town, sum({}) AS weight, count(*) AS n FROM t GROUP BY town ORDER BY town"
    key = pl.col("town").str.strip_chars().str.to_lowercase()
    firsts = ", ".join(f"mode({name})" for name in table.columns)
    database = duckdb.connect().register("t", table.to_arrow())
    cases = [
        ("view " + totals.format("weight"), "DuckDB", totals.format("weight::DECIMAL(18, 2)")),
        (
            r"map product pattern=\w+ into=word",
            "Polars",
            lambda: table.with_columns(word=pl.col("product").str.extract_all(r"\w+")).explode("word"),
        ),
        ("merge_rows postcode", "DuckDB", f"SELECT {firsts} FROM t GROUP BY postcode"),
        (
            "cluster_values town",
            "Polars, case only",
            lambda: table.with_columns(pl.col("town").mode().first().over(key)),
        ),
        *((f"cluster_values town {method}", "", None) for method in ("fingerprint", "ngram", "phonetic", "edit")),
    ]
    heading("step", "rows", "Pumice, s", "of which loading, s", "peer", "peer, s")
    loading = timed(lambda: pumice.transform(table, "reorder town"))[0]
    for step, name, peer in cases:
        call = (lambda sql=peer: database.sql(sql).pl()) if isinstance(peer, str) else peer
        seconds = timed(lambda step=step: pumice.transform(table, step).data)[0]
        row(step.partition(" SELECT")[0], rows, seconds, loading, name, timed(call)[0] if call else "")


if __name__ == "__main__":
    sizes = [*map(int, sys.argv[1:]), *(100_000, 1_000_000)[len(sys.argv) - 1 :]]
    matching(sizes[0])
    steps(sizes[1])
