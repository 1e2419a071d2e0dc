"""Times dedupe and link as commands and as library calls, beside a configured Splink, and prints Markdown.

python benchmarks/matching.py [ROWS...]
"""

import sys
import tempfile
from pathlib import Path

import polars as pl
import tables
from timing import PUMICE, heading, row, timed, timed_command

import pumice

COLUMNS = "given", "family", "born", "street", "town", "email"


def splink(out, *sources):
    """With the settings that its tutorial would lead to."""
    import duckdb
    import splink.comparison_library as compare
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on

    database = duckdb.connect()
    for at, source in enumerate(sources):
        query = f"create table t{at} as select row_number() over () unique_id, * from read_csv(?, all_varchar=true)"
        database.execute(query, [source])
    keys = [block_on("given", "family"), block_on("born", "town"), block_on("street", "town"), block_on("email")]
    settings = SettingsCreator(
        link_type="link_only" if len(sources) > 1 else "dedupe_only",
        blocking_rules_to_generate_predictions=keys,
        comparisons=[compare.LevenshteinAtThresholds(name, [1, 2]) for name in COLUMNS],
    )
    api = DuckDBAPI(connection=database)
    linker = Linker([api.register(database.table(f"t{at}")) for at in range(len(sources))], settings, log_level=None)
    linker.training.estimate_probability_two_random_records_match(keys[-1:], recall=0.6)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=1)
    for key in keys[1], keys[3]:
        linker.training.estimate_parameters_using_expectation_maximisation(key)
    pairs = linker.inference.predict(threshold_match_probability=0.5)
    if len(sources) > 1:
        pairs.as_duckdbpyrelation().select("unique_id_l left_row, unique_id_r right_row").write_csv(out)
    else:
        clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, threshold_match_probability=0.9)
        clusters.as_duckdbpyrelation().order("unique_id").select("*, cluster_id as cluster").write_csv(out)


def cluster_f1(out, persons):
    both = pl.read_csv(out, columns=["cluster"]).with_columns(person=persons)
    found, true, right = (
        both.group_by(by).len().select((pl.col("len").cast(int) * (pl.col("len") - 1)).sum()).item()
        for by in ("cluster", "person", ["cluster", "person"])
    )
    return f"{2 * right / (found + true):.3f}"


def link_f1(out, left, right):
    found = pl.read_csv(out, columns=["left_row", "right_row"])
    correct = (left.gather(found["left_row"] - 1) == right.gather(found["right_row"] - 1)).sum()
    return f"{2 * correct / (found.height + right.is_in(left.implode()).sum()):.3f}"


def measure(rows, folder):
    table, rounds, out = tables.customers(rows), 3 if rows < 200_000 else 1, folder / "out.csv"
    is_first = table["person"].is_first_distinct() & (table["person"] % 10 > 0)
    parts = {"all": table, "left": table.filter(is_first), "right": table.filter(~is_first)}
    for name, part in parts.items():
        part.select(COLUMNS).write_csv(folder / f"{name}.csv")
    for job, names, score in ("dedupe", ["all"], cluster_f1), ("link", ["left", "right"], link_f1):
        sources, truth = [folder / f"{name}.csv" for name in names], [parts[name]["person"] for name in names]
        call, _ = timed(lambda: getattr(pumice, job)(*sources, out), rounds)  # noqa: B023
        ours = *timed_command(PUMICE, job, *sources, "-o", out, rounds=rounds), score(out, *truth)
        theirs = *timed_command(sys.executable, __file__, "splink", out, *sources, rounds=rounds), score(out, *truth)
        row(job, rows, call, *ours, *theirs)


if __name__ == "__main__" and sys.argv[1:2] == ["splink"]:
    splink(*sys.argv[2:])
elif __name__ == "__main__":
    heading("job", "rows", "call s", "command s", "MB", "F1", "Splink s", "MB", "F1")
    for size in map(int, sys.argv[1:] or (2000, 500_000)):
        with tempfile.TemporaryDirectory() as scratch:
            measure(size, Path(scratch))
