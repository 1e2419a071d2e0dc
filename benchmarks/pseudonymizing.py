"""Times pseudonymize as a command and as a library call, beside convert, and prints Markdown.

python benchmarks/pseudonymizing.py [ROWS...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import PUMICE, heading, row, timed, timed_command

import pumice


def logins(rows):
    """A user for every 50 rows and an address for every 10. Both come again in a message that never repeats."""
    rng = np.random.default_rng(19)
    host = pl.col("host")
    user = pl.format("staff{}", "person")
    address = pl.format("10.{}.{}.{}", host // 65536, host // 256 % 256, host % 256)
    draws = {"person": rng.integers(0, rows // 50 + 1, rows), "host": rng.integers(0, rows // 10 + 1, rows)}
    return pl.DataFrame(draws).select(
        event=pl.int_range(rows),
        user=user,
        address=address,
        folder=pl.format(r"C:\Users\{}\Documents", user),
        message=pl.format("Session {} opened for {} from {}", pl.int_range(rows), user.str.to_uppercase(), address),
    )


def measure(rows, folder):
    rounds, out, key = 3 if rows < 200_000 else 1, folder / "out.csv", folder / "team.key"
    logins(rows).write_csv(source := folder / "logins.csv")
    call, _ = timed(lambda: pumice.pseudonymize(source, out, columns="user,address", key_file=key), rounds)
    words = "pseudonymize", source, "--columns", "user,address", "--key-file", key, "-o", out
    command = timed_command(PUMICE, *words, rounds=rounds)
    assert b"staff" not in out.read_bytes().lower()
    row(rows, "pseudonymize", call, *command)
    call, _ = timed(lambda: pumice.convert(source, out), rounds)
    row(rows, "convert", call, *timed_command(PUMICE, "convert", source, "-o", out, rounds=rounds))


if __name__ == "__main__":
    heading("rows", "job", "call s", "command s", "MB")
    for size in map(int, sys.argv[1:] or (5000, 1_000_000)):
        with tempfile.TemporaryDirectory() as scratch:
            measure(size, Path(scratch))
