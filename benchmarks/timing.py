"""Stopwatches for calls and commands, and Markdown for their results."""

import ast
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 3
PUMICE = str(Path(sys.executable).with_name("pumice"))
# A small process starts each command, so that this one's memory is not counted in the peak.
_PEAK = """
import resource, subprocess, sys, time
start = time.perf_counter()
try:
    status = subprocess.run(sys.argv[2:], capture_output=True, timeout=float(sys.argv[1]) or None).returncode
except subprocess.TimeoutExpired:
    status = None
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
print([status, time.perf_counter() - start, peak])
"""


def once(*words, patience=0):
    """The seconds and the peak MB of a command, or the seconds of a call."""
    if callable(words[0]):
        start = time.perf_counter()
        words[0]()
        return time.perf_counter() - start, ""
    said = subprocess.check_output([sys.executable, "-c", _PEAK, str(patience), *map(str, words)], text=True)
    status, seconds, peak = ast.literal_eval(said)
    if status is None:
        raise subprocess.TimeoutExpired(words, patience)
    if status not in (0, 1):
        raise subprocess.CalledProcessError(status, words)
    return seconds, peak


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
    laps = [once(*words) for _ in range(rounds + 1)]
    return statistics.median(seconds for seconds, _ in laps[1:] or laps), laps[-1][1]


def timed_python(code, rounds=ROUNDS):
    return timed_command(sys.executable, "-c", code, rounds=rounds)


def row(*cells):
    shown = (f"{c:.2f}" if isinstance(c, float) else f"{c:,}" if isinstance(c, int) else c for c in cells)
    print("| " + " | ".join(shown) + " |", flush=True)


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))
