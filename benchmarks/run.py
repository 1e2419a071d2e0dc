"""Times each job as a command and as a library call, beside peers, and prints Markdown.

python benchmarks/run.py [ROWS...]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
import tables

import pumice

ROUNDS = 3
PUMICE = str(Path(sys.executable).with_name("pumice"))
# A small process starts each command, so that this one's memory is not counted in the peak.
PEAK = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, capture_output=True); "
PEAK += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss >> (20 if sys.platform == 'darwin' else 10))"
# No peer cleans a table unattended, so each does the least that its job takes: load, and summarise or save.
PEERS = {
    "pandas copy": "import pandas as p; p.read_csv({0!r}, dtype=str, keep_default_na=False).to_csv({1!r}, index=False)",
    "pandas describe": "import pandas as p; t = p.read_csv({0!r}); t.describe(include='all'); t.duplicated().sum()",
    "Polars copy": "import polars as p; p.scan_csv({0!r}, infer_schema=False).sink_csv({1!r})",
}


def timed(function):
    """The median seconds, after one round to warm the caches, and the last result."""
    laps = []
    for _ in range(ROUNDS + 1):
        start = time.perf_counter()
        result = function()
        laps.append(time.perf_counter() - start)
    return statistics.median(laps[1:]), result


def timed_command(*words):
    return timed(lambda: int(subprocess.check_output([sys.executable, "-c", PEAK, *map(str, words)])))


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
    peers = {
        name: timed_command(sys.executable, "-c", code.format(str(source), str(out))) for name, code in PEERS.items()
    }
    for words, call, peer in jobs:
        (seconds, peak), (in_library, _) = timed_command(PUMICE, *words), timed(call)
        print(f"| {rows:,} | {words[0]} | {seconds:.2f} | {in_library:.2f} | {peak} | {peer} | {peers[peer][0]:.2f} |")
    result = pl.read_csv(run / "clean.csv", infer_schema=False)
    changed, wrong, still_wrong = ((a != b).to_numpy() for a, b in ((result, dirty), (dirty, truth), (result, truth)))
    mended = (changed & ~still_wrong).sum()
    return f"| {rows:,} | {wrong.sum():,} | {mended / changed.sum():.4f} | {mended / wrong.sum():.4f} |"


def main():
    print("| rows | job | command, s | library, s | peak MB | peer | peer, s |\n" + "| --- " * 7 + "|")
    accuracy = []
    for rows in map(int, sys.argv[1:] or [1000, 100_000, 1_000_000]):
        with tempfile.TemporaryDirectory() as folder:
            accuracy.append(measure(rows, Path(folder)))
    print("\n| rows | damaged cells | precision | recall |", "| --- " * 4 + "|", *accuracy, sep="\n")


if __name__ == "__main__":
    main()
