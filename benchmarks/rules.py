"""Times discovery, checking and itemsets as warm library calls, beside Desbordante, pyfim and mlxtend.

python benchmarks/rules.py
"""

import sys
import tempfile
from pathlib import Path

import desbordante
import fim
import numpy as np
import pandas as pd
import polars as pl
import tables
from mlxtend.frequent_patterns import fpgrowth
from mlxtend.preprocessing import TransactionEncoder
from timing import PUMICE, heading, row, timed, timed_command

import pumice


def survey(rows, width):
    """Skewed answers from few options, each a little like the one before."""
    rng, columns = np.random.default_rng(3), {}
    hidden = rng.random(rows)
    for at in range(width):
        hidden = np.where(rng.random(rows) < 0.6, hidden, rng.random(rows))
        columns[f"q{at}"] = "a" + pl.Series((hidden**2 * rng.choice([3, 6, 15, 60])).astype(int)).cast(pl.String)
    return pl.DataFrame(columns)


def tills(count, items, length):
    """Baskets made of a few popular bundles each."""
    rng = np.random.default_rng(4)
    bundles = [rng.choice(items, 1 + rng.poisson(length / 2.5), replace=False) for _ in range(2 * items)]
    picks = (2 * items * rng.random((count, 2)) ** 3).astype(int)
    return "".join(" ".join(map(str, {*bundles[a], *bundles[b]})) + "\n" for a, b in picks)


def mined(algorithm, source, results, load=None, **options):
    miner = algorithm()
    miner.load_data(table=(str(source), ",", True), **load or {})
    miner.execute(**options)
    return len(getattr(miner, results)())


def race(task, ours, peer, theirs):
    (seconds, found), (their_seconds, their_found) = timed(ours), timed(theirs, rounds=1)
    row(task, found, seconds, peer, their_found, their_seconds, f"{their_seconds / seconds:.1f}")


def discovery(folder):
    survey(20_000, 14).write_csv(answers := folder / "answers.csv")
    survey(5000, 10).write_csv(narrow := folder / "narrow.csv")
    survey(20_000, 22).unique(maintain_order=True).write_csv(wide := folder / "wide.csv")
    # Desbordante takes no dates.
    dated = tables.damaged(tables.shipments(10_000))
    dated.with_columns(pl.col("sent").rank("dense")).write_csv(shipments := folder / "shipments.csv")

    def ours(source, kind, **options):
        return lambda: pumice.discover(source, kind=kind, all=True, **options).rules.height

    hyfd, tane = desbordante.fd.algorithms.HyFD, desbordante.afd.algorithms.Tane
    race("exact, 20,000 × 22", ours(wide, "fd"), "HyFD", lambda: mined(hyfd, wide, "get_fds", threads=2))
    for name, source in ("20,000 × 14", answers), ("10,000 × 9", shipments):
        race(
            f"approximate, {name}",
            ours(source, "fd", max_error=0.02),
            "Tane",
            lambda source=source: mined(tane, source, "get_fds", error=0.02, afd_error_measure="g3"),
        )
    conditional = {"cfd_minsup": 250, "cfd_minconf": 0.95, "cfd_max_lhs": 3}
    race(
        "conditional, 5,000 × 10",
        ours(narrow, "cfd", max_error=0.05),
        "FDFirst",
        lambda: mined(desbordante.cfd.algorithms.Default, narrow, "get_cfds", **conditional),
    )
    for error in 0, 0.001:
        race(
            f"denial, error {error}, 10,000 × 9",
            ours(shipments, "dc", max_error=error, max_size=20),
            "FastADC",
            lambda error=error: mined(
                desbordante.dc.algorithms.Default, shipments, "get_dcs", evidence_threshold=error, threads=2
            ),
        )


def itemsets(folder):
    for name, text, least in ("sparse", tills(100_000, 1000, 10), 60), ("dense", tills(10_000, 60, 18), 400):
        (source := folder / "baskets.txt").write_text(text)

        def ours(source=source, least=least):
            return pumice.associations(source, baskets=True, itemsets=True, min_count=least).data.height

        def read(source=source):
            return [line.split() for line in source.read_text().splitlines()]

        def with_mlxtend(least=least, read=read):
            flags = pd.DataFrame(TransactionEncoder().fit_transform(read()))
            return len(fpgrowth(flags, (least - 0.5) / len(flags)))

        race(f"itemsets, {name}", ours, "pyfim", lambda least=least: len(fim.fpgrowth(read(), supp=-least)))
        race(f"itemsets, {name}", ours, "mlxtend", with_mlxtend)


def commands(folder):
    (rules := folder / "my.rules").write_text(
        "unique shipment\npostcode -> town\nweight between 0 and 100\n"
        "never a.postcode = b.postcode and a.sent > b.sent and a.weight > b.weight\n"
    )
    for rows in 1000, 100_000, 1_000_000:
        tables.damaged(tables.shipments(rows)).write_csv(source := folder / "input.csv")
        for words, call in (
            (["discover", source], lambda source=source: pumice.discover(source)),
            (["check", source, "--rules", rules], lambda source=source: pumice.check(source, rules)),
        ):
            seconds, peak = timed_command(PUMICE, *words)
            row(rows, words[0], seconds, timed(call)[0], peak)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        heading("task", "found", "seconds", "peer", "peer found", "peer, s", "speed-up")
        for part in discovery, itemsets, commands:
            if part is commands:
                heading("rows", "job", "command, s", "library, s", "peak MB")
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(scratch))
