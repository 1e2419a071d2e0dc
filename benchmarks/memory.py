"""The peak memory of the commands that stream, on a firewall log as CSV or as key=value. Prints Markdown.

python benchmarks/memory.py [--gb N] [--kind csv|log] [--jobs a,b] [--keep FOLDER]
"""

import argparse
import filecmp
import re
import shutil
import tempfile
from itertools import count
from pathlib import Path

from archiving import day_of_logs
from timing import PUMICE, heading, once, row

RULES = "dstport -> service\nservice -> action\nnever a.srcport < 1024\nunique date, time, srcip, srcport\n"
RECIPE = "recipe: 1\nsteps:\n- {step: case, column: action, to: upper}\n"
DAILY = 2_000_000  # lines


def write_log(path, size):
    with path.open("wb") as file:
        for day in count():
            text = day_of_logs(day, DAILY)
            if path.suffix == ".csv":
                names = re.findall(rb"(\w+)=", text[: text.index(b"\n")])
                for name in names:
                    text = text.replace(name + b"=", b"")
                text = (b",".join(names) + b"\n") * (day == 0) + text.translate(bytes.maketrans(b" ", b","), b'"')
            file.write(text)
            if file.tell() >= size:
                return


def measure(folder, given):
    if not (log := folder / "logs" / f"fw.{given.kind}").exists():
        log.parent.mkdir(parents=True)
        write_log(log, given.gb * 1e9)
    (rules := folder / "fw.rules").write_text(RULES)
    (recipe := folder / "recipe.yaml").write_text(RECIPE)
    slimmed, out, archive = folder / "slim.parquet", folder / f"out.{given.kind}", folder / "archive"
    jobs = {
        "convert": [log, "-o", folder / "plain.parquet"],
        "profile": [log],
        "slim": [log, "-o", slimmed, "--force"],
        "restore": [slimmed, "-o", out],
        "check": [log, "--rules", rules, "-o", folder / "violations.csv"],
        "apply": [recipe, log, "-o", out],
        "ingest": [log.parent, "-o", archive, "--quiet-for", 0],
    }
    heading(f"{log.stat().st_size / 1e9:.1f} GB of {given.kind}", "s", "peak MB")
    for name in given.jobs or jobs:
        row(name, *once(PUMICE, name, *jobs[name]))
        assert name != "restore" or filecmp.cmp(log, out, shallow=False)
        out.unlink(missing_ok=True)
        shutil.rmtree(archive, ignore_errors=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--gb", type=float, default=10)
    parser.add_argument("--kind", choices=["csv", "log"], default="log")
    parser.add_argument("--jobs", type=lambda given: given.split(","))
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(arguments.keep or Path(scratch), arguments)
