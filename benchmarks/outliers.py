"""Times outliers as a command and as a library call, beside scikit-learn's isolation forest, and prints Markdown.

python benchmarks/outliers.py [ROWS...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import PUMICE, heading, row, timed, timed_command

import pumice

METHODS = "ensemble", "isolation", "distance", "density", "mad"


def trips(rows):
    """The table, and which rows are odd: one in 200 has a cell from elsewhere in its column's range, or beyond it."""
    rng = np.random.default_rng(17)
    km = rng.gamma(4, 3, rows)
    minutes = km * rng.normal(2, 0.15, rows) + 3
    measures = {
        "km": km,
        "minutes": minutes,
        "fuel": km * rng.normal(0.07, 0.005, rows),
        "battery": minutes * rng.normal(0.2, 0.02, rows),
        "temperature": rng.normal(12, 7, rows),
        "signal": rng.normal(-80, 8, rows),
    }
    is_odd, harmed = rng.random(rows) < 0.005, rng.integers(0, len(measures), rows)
    for at, values in enumerate(measures.values()):
        values += (is_odd & (harmed == at)) * rng.uniform(3, 9, rows) * values.std()
    labels = {
        "trip": np.arange(1, rows + 1),
        "phone": rng.choice(["Aster", "Birch", "Cedar", "Dahlia"], rows),
        "version": rng.choice(["v8", "v9", "v10"], rows, p=[0.2, 0.5, 0.3]),
    }
    return pl.DataFrame(labels | {name: values.round(2) for name, values in measures.items()}), is_odd


def peer(source, out):
    """It is spared the id and the categories, and gives no reasons."""
    from sklearn.ensemble import IsolationForest

    table = pl.read_csv(source)
    points = table.select(pl.col(pl.Float64)).to_numpy()
    scores = -IsolationForest(random_state=0, n_jobs=-1).fit(points).score_samples(points)
    table.with_columns(outlier_score=scores, outlier=scores > 0.5).write_csv(out)


def accuracy(out, is_odd):
    """ROC AUC, and the precision and recall of `outlier`."""
    found = pl.read_csv(out, columns=["outlier_score", "outlier"])
    odd, flags = is_odd.sum(), found["outlier"].to_numpy()
    area = (found["outlier_score"].rank().filter(is_odd).sum() - odd * (odd + 1) / 2) / (odd * (len(is_odd) - odd))
    right = (flags & is_odd).sum()
    return f"{area:.3f}", f"{right / flags.sum():.3f}" if flags.any() else "-", f"{right / odd:.3f}"


def measure(rows, folder):
    (table, is_odd), rounds, out = trips(rows), 3 if rows < 200_000 else 1, folder / "out.csv"
    table.write_csv(source := folder / "trips.csv")
    for method in METHODS:
        call, _ = timed(lambda: pumice.outliers(source, out, method=method), rounds)  # noqa: B023
        command = timed_command(PUMICE, "outliers", source, "--method", method, "-o", out, rounds=rounds)
        row(rows, method, call, *command, *accuracy(out, is_odd))
    call, _ = timed(lambda: peer(source, out), rounds)
    command = timed_command(sys.executable, __file__, "peer", source, out, rounds=rounds)
    row(rows, "scikit-learn IsolationForest", call, *command, *accuracy(out, is_odd))


if __name__ == "__main__" and sys.argv[1:2] == ["peer"]:
    peer(*sys.argv[2:])
elif __name__ == "__main__":
    heading("rows", "method", "call s", "command s", "MB", "ROC AUC", "precision", "recall")
    for size in map(int, sys.argv[1:] or (5000, 1_000_000)):
        with tempfile.TemporaryDirectory() as scratch:
            measure(size, Path(scratch))
