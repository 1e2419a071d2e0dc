"""Damages clean tables, cleans them, and prints Markdown on the repairs, the harm done and the calibration.

python benchmarks/repairing.py [CLEAN.csv...]
"""

import sys
from pathlib import Path

import polars as pl
from clean_tables import TABLES
from injector import KINDS, inject
from timing import heading, row

import pumice

RATE = 0.03
DAMAGES = {**{kind: [kind] for kind in KINDS}, "mix": list(KINDS)}
SETTINGS = "all", "safe"
BINS = 0.1, 0.3, 0.5, 0.7, 0.9, 0.98


def cells(table):
    """Column after column."""
    return pl.concat([each.alias("cell") for each in table]).fill_null("")


def trial(clean, dirty):
    """The counts of cells, and each finding about a cell with whether that `is_wrong` and its suggestion `is_right`."""
    truth, given = cells(clean), cells(dirty)
    results = {accept: pumice.clean(dirty, accept=accept) for accept in SETTINGS}
    counts = {"cells": len(truth), "damaged": (given != truth).sum()}
    for accept, result in results.items():
        changed = (after := cells(result.data)) != given
        counts |= {f"changed {accept}": changed.sum(), f"mended {accept}": (changed & (after == truth)).sum()}
    findings = results["all"].findings.frame.drop_nulls(["row", "column"])
    starts = {name: at * clean.height for at, name in enumerate(clean.columns)}
    places = findings["column"].replace_strict(starts, return_dtype=pl.Int64) + findings["row"] - 1
    return counts, findings.select(
        "confidence",
        "suggestion_confidence",
        is_wrong=(given != truth).gather(places),
        is_right=pl.col("suggestion") == truth.gather(places),
    )


def share(part, whole):
    return f"{part / whole:.3f}" if whole else "-"


def print_repairs(counts, by):
    heading(by, "damaged cells", "precision", "recall", "F1", "default precision", "default recall")
    groups = counts.partition_by(by, as_dict=True) | {("all",): counts}
    for (name,), group in groups.items():
        total = group.drop("table", "damage").sum().row(0, named=True)
        damaged, figures = total["damaged"], {}
        for accept in SETTINGS:
            figures[accept] = [share(total[f"mended {accept}"], of) for of in (total[f"changed {accept}"], damaged)]
        f1 = share(2 * total["mended all"], total["changed all"] + damaged)
        row(name, damaged, *figures["all"], f1, *figures["safe"])


def print_harm(counts):
    heading("undamaged table", "cells", "changed in 1,000, accepting all", "by default")
    for each in counts.iter_rows(named=True):
        row(each["table"], each["cells"], *(1000 * each[f"changed {accept}"] / each["cells"] for accept in SETTINGS))


def print_calibration(findings, claim, outcome, title):
    heading(f"`{claim}`", "findings", "mean", title)
    claims = findings.select(claim=claim, outcome=outcome).drop_nulls()
    edges, error = (0, *BINS, 1), 0
    binned = claims.group_by(bin=pl.sum_horizontal(pl.col("claim") >= edge for edge in BINS))
    for at, count, claimed, seen in binned.agg(pl.len(), pl.mean("claim", "outcome")).sort("bin").rows():
        row(f"{edges[at]} to {edges[at + 1]}", count, f"{claimed:.3f}", f"{seen:.3f}")
        error += count * abs(claimed - seen)
    print(f"\nExpected calibration error: {share(error, claims.height)}")


def main():
    tables = {name: make() for name, make in TABLES.items()}
    tables |= {path: pl.read_csv(Path(path), infer_schema=False) for path in sys.argv[1:]}
    counts, findings = [], []
    for name, clean in tables.items():
        for damage, kinds in {"none": [], **DAMAGES}.items():
            dirty = inject(clean, kinds, RATE, seed=f"{Path(name).name} {damage}")
            if not kinds or not dirty.equals(clean):
                counted, found = trial(clean, dirty)
                counts.append({"table": name, "damage": damage, **counted})
                findings.append(found)
    counts, findings = pl.DataFrame(counts), pl.concat(findings)
    for by in "damage", "table":
        print_repairs(counts.filter(pl.col("damage") != "none"), by)
    print_harm(counts.filter(damage="none"))
    print_calibration(findings, "confidence", "is_wrong", "share wrong")
    print_calibration(findings, "suggestion_confidence", "is_right", "share right")


if __name__ == "__main__":
    main()
