"""Times each job as a command and as a library call, beside peers, and prints Markdown.

python benchmarks/cleaning.py [ROWS...]
"""

import sys
import tempfile
from pathlib import Path

import polars as pl
import tables
from timing import PUMICE, heading, row, timed, timed_command, timed_python

import pumice

# No peer cleans a table unattended, so each does the least that its job takes: load, and summarise or save.
PEERS = {
    "pandas copy": "import pandas as p; p.read_csv({0!r}, dtype=str, keep_default_na=False).to_csv({1!r}, index=False)",
    "pandas describe": "import pandas as p; t = p.read_csv({0!r}); t.describe(include='all'); t.duplicated().sum()",
    "Polars copy": "import polars as p; p.scan_csv({0!r}, infer_schema=False).sink_csv({1!r})",
}


def measure(rows, folder):
    truth = tables.shipments(rows)
    (dirty := tables.damaged(truth)).write_csv(source := folder / "input.csv")
    run, out = folder / "run", folder / "out.csv"
    jobs = [
        (["clean", source, "-o", run, "--force"], lambda: pumice.clean(source, run, force=True), "pandas copy"),
        (["profile", source], lambda: pumice.profile(source), "pandas describe"),
        (["apply", run, source, "-o", out], lambda: pumice.apply(run, source, out), "Polars copy"),
        (["convert", source, "-o", out], lambda: pumice.convert(source, out), "Polars copy"),
        (["restore", run, "-o", out, "--force"], lambda: pumice.restore(run, out, force=True), "Polars copy"),
    ]
    peers = {name: timed_python(code.format(str(source), str(out))) for name, code in PEERS.items()}
    for words, call, peer in jobs:
        (seconds, peak), (in_library, _) = timed_command(PUMICE, *words), timed(call)
        row(rows, words[0], seconds, in_library, peak, peer, peers[peer][0])
    result = pl.read_csv(run / "clean.csv", infer_schema=False)
    changed, wrong, still_wrong = ((a != b).to_numpy() for a, b in ((result, dirty), (dirty, truth), (result, truth)))
    mended = (changed & ~still_wrong).sum()
    return rows, int(wrong.sum()), f"{mended / changed.sum():.4f}", f"{mended / wrong.sum():.4f}"


def main():
    heading("rows", "job", "command, s", "library, s", "peak MB", "peer", "peer, s")
    accuracy = []
    for rows in map(int, sys.argv[1:] or [1000, 100_000, 1_000_000]):
        with tempfile.TemporaryDirectory() as folder:
            accuracy.append(measure(rows, Path(folder)))
    heading("rows", "damaged cells", "precision", "recall")
    for figures in accuracy:
        row(*figures)


if __name__ == "__main__":
    main()
