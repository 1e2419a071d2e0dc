"""Times slim and restore beside gzip, Zstandard and plain Parquet, and compares their sizes. Prints Markdown.

python benchmarks/slimming.py [ROWS...]
"""

import sys
import tempfile
from pathlib import Path

import polars as pl
import tables
from timing import PUMICE, heading, row, timed, timed_command, timed_python

import pumice

PEERS = {
    "gzip": "import subprocess as s; s.run(['gzip', '-6', '-c', {0!r}], stdout=open({1!r}, 'wb'))",
    "Zstandard": "import pyarrow as a; o = a.output_stream({1!r}, 'zstd'); o.upload(open({0!r}, 'rb')); o.close()",
}


def measure(rows, folder):
    table = tables.shipments(rows).with_columns(carrier=pl.lit("Post"), note=pl.lit(None, pl.String))
    table = table.with_columns(label=pl.format("{} of {} to {}", "weight", "product", "town"))
    table.write_parquet(plain := folder / "plain.parquet")
    for name, write in ("csv", table.write_csv), ("jsonl", table.write_ndjson):
        write(source := folder / f"input.{name}")
        out, back, packed = folder / f"{name}-{rows}.parquet", folder / "back", folder / "packed"
        seconds, peak = timed_command(PUMICE, "slim", source, "-o", out, rounds=1)
        in_library, result = timed(lambda source=source, out=out: pumice.slim(source, out), 1)
        restoring = timed_command(PUMICE, "restore", out, "-o", back, "--force", rounds=1)[0]
        assert back.read_bytes() == source.read_bytes()
        peers = [
            (timed_python(code.format(str(source), str(packed)), 1)[0], packed.stat().st_size)
            for code in PEERS.values()
        ]
        sizes = result.sizes["table"] + result.sizes["restore"], peers[1][1], plain.stat().st_size
        times = seconds, in_library, peak, restoring, peers[0][0], peers[1][0]
        row(rows, name, source.stat().st_size / 1e6, *times, *(size / peers[0][1] for size in sizes))


if __name__ == "__main__":
    times = "command, s", "library, s", "peak MB", "restore, s", "gzip, s", "Zstandard, s"
    heading("rows", "input", "MB", *times, "size over gzip", "Zstandard's", "plain Parquet's")
    with tempfile.TemporaryDirectory() as scratch:
        for count in map(int, sys.argv[1:] or (10_000, 1_000_000)):
            measure(count, Path(scratch))
