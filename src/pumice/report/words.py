"""The wording that the page and the terminal share."""

from typing import TYPE_CHECKING

from pumice.model.layout import Layout
from pumice.model.phrases import counted, listed

if TYPE_CHECKING:
    from pumice.profiling.table import TableProfile

KINDS = {
    "dependency": "Contradicts a rule",
    "rule": "Breaks a given rule",
    "spelling": "Minority spelling",
    "format": "Minority format",
    "whitespace": "Stray white space",
    "encoding": "Broken encoding",
    "missing": "Missing value",
    "misfit": "Does not fit its column",
    "source": "Outvoted by other sources",
    "reference": "Differs from another table",
    "affix": "Stray prefix or suffix",
    "slide": "Slid into the next column",
    "outlier": "Far from the other numbers",
    "prediction": "Could be filled in",
    "learned": "Learned from your corrections",
    "remembered": "Accepted in an earlier run",
    "decided": "Your decision",
    "step": "Changed by a step",
    "duplicate": "Duplicate row",
}
_FORMATS = {
    "excel": "workbook",
    "json": "JSON",
    "jsonl": "JSON Lines",
    "parquet": "Parquet",
    "arrow": "Arrow",
    "zeek": "Zeek log",
    "w3c": "W3C log",
    "keyvalue": "key=value",
    "cef": "CEF",
    "leef": "LEEF",
    "timed": "log lines",
    "access": "access log",
    "evtx": "Windows event log",
    "pattern": "your pattern",
}
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces"}
_UNITS = "bytes", "kB", "MB", "GB", "TB", "PB"


def how_read(layout: Layout) -> str:
    layout = next((part for part in layout.parts if part.columns), layout)
    options = layout.options
    if layout.format != "delimited" or not options.separator:
        sheet = options.sheet and f"sheet {options.sheet!r}"
        return ", ".join(filter(None, [_FORMATS.get(layout.format, layout.format), sheet, options.encoding]))
    guesses = [
        options.encoding,
        _SEPARATORS.get(options.separator, f"separator {options.separator!r}") + " and spaces" * bool(options.padded),
        {"'": "single quotes", "": "no quotes"}.get(str(options.quote)),
        options.escape and "backslash escapes",
    ]
    return ", ".join(filter(None, guesses))


def number(value: float | str) -> str:
    """A quantile as shown. Years and other small integers take no comma."""
    if isinstance(value, str):
        return value
    return f"{value:,.12g}" if abs(value) >= 10_000 else f"{value:.8g}"


def repeats(profile: TableProfile) -> list[str]:
    """Sentences about the columns and rows that add nothing."""
    found = {
        "Empty columns": listed(profile.empty_columns, 12),
        "Constant columns": listed(profile.constant_columns, 12),
        "Identical columns": "; ".join(listed(group, 12) for group in profile.identical_columns[:12]),
        "Exact duplicates of an earlier row": profile.duplicates and counted(profile.duplicates, "row"),
    }
    return [f"{what}: {which}." for what, which in found.items() if which]


def size(count: int) -> str:
    """Bytes, to three digits.

    >>> size(999), size(999_400), size(999_700), size(2 * 10**15)
    ('999 bytes', '999 kB', '1 MB', '2 PB')
    """
    rounded = int(float(f"{count:.3g}"))  # before the unit is chosen, since rounding may reach the next
    power = min((len(str(rounded)) - 1) // 3, len(_UNITS) - 1)
    return f"{rounded / 1000**power:g} {_UNITS[power]}"


def savings(sizes: dict[str, int], is_estimate: bool) -> list[str]:
    """What slimming did to the size, beside gzip."""
    given, packed, ours = sizes["input"], max(sizes["gzip"], 1), sizes["table"] + sizes["restore"]
    change = (
        f"saves {size(given - ours)}, and a disk holds {given / ours:.1f} times the days"
        if ours < given
        else "saves nothing"
    )
    return [
        f"{size(given)} became {size(ours)}: that {change}.",
        f"gzip would give {'about ' * is_estimate}{size(packed)}, and {given / packed:.1f} times the days.",
    ]
