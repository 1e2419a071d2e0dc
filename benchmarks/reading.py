"""Times `convert` on each kind of input, beside bare Polars where it can read that kind.

python benchmarks/reading.py [ROWS...]
"""

import sys
import tempfile
from pathlib import Path

import polars as pl
import tables
from timing import PUMICE, heading, row, timed, timed_command, timed_python

import pumice

PEERS = {
    "csv": "p.scan_csv({0!r}, infer_schema=False).sink_parquet({1!r})",
    "jsonl": "p.read_ndjson({0!r}).write_parquet({1!r})",
    "xlsx": "p.read_excel({0!r}).write_parquet({1!r})",
}
MOST_IN_A_WORKBOOK = 100_000


def write_key_values(table, path):
    pairs = (pl.format(f'{name}="{{}}"', name) for name in table.columns)
    table.select(pl.concat_str(pairs, separator=" ")).write_csv(path, include_header=False, quote_style="never")


def measure(rows, folder):
    table, out = tables.shipments(rows), folder / "out.parquet"
    writers = {"csv": pl.DataFrame.write_csv, "jsonl": pl.DataFrame.write_ndjson, "key=value": write_key_values}
    if rows <= MOST_IN_A_WORKBOOK:
        writers["xlsx"] = pl.DataFrame.write_excel
    for kind, write in writers.items():
        write(table, source := folder / f"input.{kind.replace('key=value', 'log')}")
        seconds, peak = timed_command(PUMICE, "convert", source, "-o", out)
        in_library, _ = timed(lambda source=source: pumice.convert(source, out))
        peer = kind in PEERS and timed_python("import polars as p; " + PEERS[kind].format(str(source), str(out)))[0]
        row(rows, kind, f"{source.stat().st_size / 1e6:.1f}", seconds, in_library, peak, peer or "")


if __name__ == "__main__":
    heading("rows", "input", "MB", "command, s", "library, s", "peak MB", "Polars command, s")
    for rows in map(int, sys.argv[1:] or [1000, 100_000, 1_000_000, 5_000_000]):
        with tempfile.TemporaryDirectory() as folder:
            measure(rows, Path(folder))
