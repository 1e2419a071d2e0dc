"""Stopwatches for calls and commands, and Markdown for their results."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 3
PUMICE = str(Path(sys.executable).with_name("pumice"))
# A small process starts each command, so that this one's memory is not counted in the peak.
_PEAK = "import resource as r, subprocess as s, sys; assert s.run(sys.argv[1:], capture_output=True).returncode < 2; "
_PEAK += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss >> (20 if sys.platform == 'darwin' else 10))"


def timed(function, rounds=ROUNDS):
    """The median seconds, after one round to warm the caches, and the last result."""
    laps = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        result = function()
        laps.append(time.perf_counter() - start)
    return statistics.median(laps[1:]), result


def timed_command(*words, rounds=ROUNDS):
    """The median seconds, and the peak MB."""
    return timed(lambda: int(subprocess.check_output([sys.executable, "-c", _PEAK, *map(str, words)])), rounds)


def timed_python(code, rounds=ROUNDS):
    return timed_command(sys.executable, "-c", code, rounds=rounds)


def row(*cells):
    shown = (f"{c:.2f}" if isinstance(c, float) else f"{c:,}" if isinstance(c, int) else c for c in cells)
    print("| " + " | ".join(shown) + " |", flush=True)


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))
