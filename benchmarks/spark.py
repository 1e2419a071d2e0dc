"""Spark beside the local engine: time by size and by executors, what is shuffled, and the driver's memory.

Give `times`, `shuffles` or `memory` to run one part. `memory` needs 12 GB of disk.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from archiving import day_of_logs
from timing import PUMICE, heading, row

MB = 10**6
RULES = "dstport -> service\nsentbyte >= 0\n"
JOBS = {
    "slim": ["slim", "LOG", "-o", "out.parquet"],
    "profile": ["profile", "LOG"],
    "check": ["check", "LOG", "--rules", "log.rules"],
    "cell step": ["transform", "LOG", "case action upper", "-o", "out.log"],
    "sort": ["transform", "LOG", "sort srcip", "-o", "out.parquet"],
    "outliers": ["outliers", "LOG", "--columns", "sentbyte,rcvdbyte", "-o", "out.parquet"],
}


def log_of(megabytes, folder):
    path, day = folder / f"{megabytes}.log", 0
    with path.open("wb") as file:
        while file.tell() < megabytes * MB:
            file.write(day_of_logs(day := day + 1, min(megabytes * MB // 215, 470_000)))
    return path


def peak(process):
    """MB. Only Linux tells it of a running process."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next((int(line.split()[1]) // 1000 for line in lines if line.startswith("VmHWM")), 0)


def measured(job, log, executors):
    """Seconds, the peak MB of the driver's Python and of its JVM, and the MB that were shuffled and kept."""
    with tempfile.TemporaryDirectory(dir=log.parent) as folder:
        Path(folder, "log.rules").write_text(RULES)
        settings = "enabled=true", "compress=false", "logBlockUpdates.enabled=true", f"dir={Path(folder).as_uri()}"
        cluster = [
            "--spark",
            f"local-cluster[{executors},1,1024]",
            *(f"--spark-conf=spark.eventLog.{each}" for each in settings),
        ]
        words = [PUMICE, *(log if word == "LOG" else word for word in JOBS[job]), *(cluster if executors else ())]
        start, peaks = time.perf_counter(), [0, 0]
        with subprocess.Popen(
            words, cwd=folder, stdout=subprocess.DEVNULL, env=os.environ | {"TMPDIR": folder}
        ) as driver:
            while driver.poll() is None:
                try:
                    children = Path(f"/proc/{driver.pid}/task/{driver.pid}/children").read_text().split()
                    peaks = [max(peaks[0], peak(driver.pid)), max([peaks[1], *map(peak, children)])]
                except OSError:
                    pass
                time.sleep(0.1)
        assert driver.returncode < 2
        seconds, shuffled, kept = time.perf_counter() - start, 0, {}
        for line in (line for path in Path(folder).rglob("events_*") if path.suffix != ".crc" for line in path.open()):
            event = json.loads(line)
            shuffled += event.get("Task Metrics", {}).get("Shuffle Write Metrics", {}).get("Shuffle Bytes Written", 0)
            if (block := event.get("Block Updated Info")) and block["Block ID"].startswith("rdd"):
                kept[block["Block ID"]] = max(kept.get(block["Block ID"], 0), block["Disk Size"])
    return seconds, *peaks, shuffled / MB, sum(kept.values()) / MB


def times(folder):
    heading("slim, MB", "local, s", "one executor, s", "two executors, s")
    for megabytes in 10, 100, 1000:
        log = log_of(megabytes, folder)
        row(megabytes, *(measured("slim", log, executors)[0] for executors in (0, 1, 2)))


def shuffles(folder):
    heading("200 MB", "seconds", "shuffled, share of the input", "kept on disk")
    size = (log := log_of(200, folder)).stat().st_size / MB
    for job in JOBS:
        seconds, _, _, shuffled, kept = measured(job, log, 2)
        row(job, seconds, f"{shuffled / size:.3f}", kept / size)


def memory(folder):
    heading("slim, MB", "seconds", "driver's Python, MB", "driver's JVM, MB")
    for megabytes in 1000, 10_000:
        log = log_of(megabytes, folder)
        row(megabytes, *measured("slim", log, 2)[:3])
        log.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for part in (each for each in (times, shuffles, memory) if each.__name__ in (sys.argv[1:] or [each.__name__])):
            part(Path(temporary))
