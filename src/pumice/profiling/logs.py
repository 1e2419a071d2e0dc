"""Telling a log from a table that people keep. In a log the odd record is the evidence, so it must not be mended."""

from collections.abc import Sequence

import polars as pl

from pumice.model.phrases import listed
from pumice.model.table import ROW, cells_of
from pumice.profiling.columns import ColumnProfile
from pumice.values.types import name_words

_LOG_WORDS = {
    *("src", "dst", "ip", "port", "proto", "protocol", "bytes", "packets", "pkts", "nat", "ttl", "tcp", "dns", "http"),
    *("event", "eventid", "severity", "facility", "syslog", "log", "logon", "signin", "audit", "signature", "alert"),
    *("host", "hostname", "pid", "process", "thread", "logger", "session", "agent", "uri", "referer", "request"),
    *("level", "action", "outcome", "result", "message", "msg", "sensor", "device", "latency", "computer"),
    *("user", "username", "login", "reading", "source", "destination", "verdict", "rule"),
}
_TIME_WORDS = {"time", "timestamp", "ts", "epoch", "datetime", "eventtime"}
_IN_ORDER = 0.9  # several writers, or a buffer, leave some records out of order
_EPOCH = r"^[12][0-9]{9}(?:[0-9]{3}){0,3}(?:\.[0-9]+)?$"


def log_signs(columns: Sequence[ColumnProfile], sample: pl.DataFrame) -> str | None:
    """Why the table looks written by a machine, or None if it does not."""
    sample = sample.sort(ROW)
    clocks = [profile for profile in columns if _is_clock(profile, cells_of(sample, profile.name))]
    running = [profile.name for profile in clocks if _runs_in_order(profile, cells_of(sample, profile.name))]
    addresses = [profile.name for profile in columns if profile.type.name == "ip"]
    worded = [profile.name for profile in columns if name_words(profile.name) & _LOG_WORDS]
    named = [name for name in worded if name not in addresses]
    ticking = any(_ticks(profile, sample) for profile in clocks if profile.name in running)
    weight = bool(clocks) + bool(running) + ticking + min(len(addresses), 2) + min(len(named), 2)
    if not (weight >= 3 and (clocks or addresses)) and not (len(worded) >= 3 and 2 * len(worded) >= len(columns)):
        return None
    signs = [
        f"{running[0]} runs in time order" if running else clocks and f"{clocks[0].name} holds times",
        addresses and f"{addresses[0]} holds IP addresses",
        named and f"it has {'columns' if len(named) > 1 else 'a column'} named {listed(named, 3)}",
    ]
    return "; ".join(sign for sign in signs if isinstance(sign, str))


def _is_clock(profile: ColumnProfile, sample: pl.Series) -> bool:
    if profile.type.name in ("datetime", "time"):
        midnights = sample.str.contains("00:00:00").sum() == sample.count()
        return not midnights and (profile.type.name == "datetime" or "%S" in str(profile.type.format))
    named = bool(name_words(profile.name) & _TIME_WORDS)
    return named and sample.str.contains(_EPOCH + "|[0-9]:[0-9]{2}:[0-9]{2}").sum() > 0.9 * len(sample)


def _ticks(profile: ColumnProfile, sample: pl.DataFrame) -> bool:
    """Times that no person's acts would have: at even steps, or finer than a second."""
    cells = cells_of(sample, profile.name)
    if 2 * cells.str.contains(":[0-9]{2}[.,][0-9]*[1-9]|^[0-9]{10}").sum() > len(cells):
        return True
    if not profile.type.is_strict:  # such as syslog's times, which have no year
        return False
    steps = profile.type.read(cells).to_physical().diff()
    steps = steps.filter((sample[ROW].diff() == 1) & (steps != 0))
    return len(steps) > 3 and 2 * steps.value_counts()["count"].sort()[-1] > len(steps)


def _runs_in_order(profile: ColumnProfile, sample: pl.Series) -> bool:
    times = profile.type.read(sample).drop_nulls()
    earlier, later = times.head(-1), times.tail(-1)
    forward, backward = int((later > earlier).sum()), int((later < earlier).sum())
    return forward + backward >= 4 and max(forward, backward) >= _IN_ORDER * (forward + backward)
