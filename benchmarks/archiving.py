"""Times ingest beside slim, and query beside zgrep, on daily firewall logs. Prints Markdown.

python benchmarks/archiving.py [DAYS [LINES]]
"""

import gzip
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path
from subprocess import run

import numpy as np
import polars as pl
from timing import PUMICE, heading, row, timed, timed_command

import pumice

START, WANTED = datetime(2024, 5, 1), "10.0.3.17"


def day_of_logs(day, lines):
    rng = np.random.default_rng(day)
    seconds, service = np.sort(rng.integers(0, 86_400, lines)), rng.zipf(1.6, lines) % 40
    at = pl.lit(START + timedelta(day)) + pl.duration(seconds=pl.Series(seconds))

    def numbers(values):
        return pl.lit(pl.Series(values))

    text = pl.format(
        'date={} time={} devname="edge-1" type="traffic" level="notice" tz="+0000" srcip=10.0.{}.{} srcport={} '
        'dstip=198.51.{}.{} dstport={} service="tcp/{}" action="{}" policyid={} sentbyte={} rcvdbyte={}\n',
        at.dt.date(),
        at.dt.time(),
        *map(numbers, (rng.integers(0, 8, lines), rng.integers(1, 250, lines), rng.integers(1024, 65_536, lines))),
        *map(numbers, (rng.zipf(1.3, lines) % 250, rng.zipf(1.3, lines) % 250, 20 + 11 * service, 20 + 11 * service)),
        *map(
            numbers,
            (np.where(service % 5, "accept", "deny"), service % 7, *rng.lognormal(7, 2, (2, lines)).astype(int)),
        ),
    )
    return pl.select(text.str.join("")).item().encode()


def once(*words):
    start = time.perf_counter()
    output = run(list(map(str, words)), check=True, capture_output=True).stdout
    return time.perf_counter() - start, output


def measure(days, lines, folder):
    logs, archive = folder / "logs", folder / "archive"
    logs.mkdir()
    for day in range(days):
        (logs / f"fw.log.{days - day}.gz").write_bytes(gzip.compress(day_of_logs(day, lines), 1))
    files = sorted(logs.iterdir())
    slim = sum(once(PUMICE, "slim", each, "-o", folder / f"{each.name}.parquet")[0] for each in files[:3]) / len(
        files[:3]
    )
    heading("job", "command, s", "library, s", "peer", "peer, s")
    row(
        "ingest, for each day",
        once(PUMICE, "ingest", logs, "-o", archive, "--quiet-for", 0)[0] / days,
        "",
        "slim",
        slim,
    )
    row("ingest, with nothing new", once(PUMICE, "ingest", logs, "-o", archive)[0], "", "", "")
    counting = f"select count(*) from t where srcip = '{WANTED}'"
    ports = "select dstport, count(distinct srcip), sum(sentbyte) from t where action = 'deny' group by dstport"
    for name, sql, searched in (
        ("count, one day", f"{counting} and event_date = '{START.date()}'", [logs / f"fw.log.{days}.gz"]),
        (f"count, {days} days", counting, files),
        (f"sums by port, {days} days", ports, []),
    ):
        command, _ = timed_command(PUMICE, "query", archive, sql)
        call, answer = timed(lambda sql=sql: pumice.query(archive, sql).data)
        seconds, lines = once("zgrep", "-hcF", f"srcip={WANTED} ", *searched) if searched else ("", b"")
        assert not searched or answer.item() == sum(map(int, lines.split())) > 0
        row(name, command, call, "zgrep" * bool(searched), seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(*[*map(int, sys.argv[1:]), *(30, 720_000)[len(sys.argv) - 1 :]], Path(scratch))
