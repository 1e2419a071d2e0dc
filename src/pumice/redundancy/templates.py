"""A text as a template and cells: its fixed parts, with a slot wherever a cell of its row is written.

Nothing here knows a format. A template is read off one row, and used for the others that it reproduces.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.formats.dialect import Dialect
from pumice.model.table import cells_of

_CONTROLS = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
_QUOTED = {"\\": "\\\\", '"': '\\"'}
_JSON = {chr(code): f"\\u{code:04x}" for code in range(32)} | _QUOTED | _CONTROLS | {"\b": "\\b", "\f": "\\f"}
# How a slot may write its cell, besides as a field of delimited text. The first that fits a row is taken.
_ESCAPES: dict[str, dict[str, str]] = {
    "json": _JSON,
    "": {},
    "slashed": _JSON | {"/": "\\/"},
    "html": _JSON | {char: f"\\u{ord(char):04x}" for char in "<>&"},
    "cef": {"\\": "\\\\", "=": "\\="} | _CONTROLS,
    "quotes": {'"': '\\"'},
}
_PIECES = 1 << 20  # to put together at once
_OCCURRENCES = 200


class Template(NamedTuple):
    texts: tuple[str, ...]  # one more than the slots
    slots: tuple[tuple[str, str], ...]  # a column, and how it is written


type Derive = Callable[[str, Mapping[str, str | None]], Template]


@lru_cache(16)
def _translation(way: str) -> dict[int, str]:
    return str.maketrans(_ESCAPES[way])


def _written(cells: pl.Series, way: str) -> pl.Series:
    if way in _ESCAPES:
        return (cells.str.replace_many(_ESCAPES[way]) if way else cells).fill_null("")
    when, separator, quote, escape = way[0], way[1], way[2:3], way[3:]
    quoted = {"!": pl.lit(True), "?": pl.col("value").is_not_null(), "-": pl.lit(False)}[when]
    return (
        cells.to_frame()
        .select(Dialect(separator, quote, escape).written(pl.col("value"), quoted))
        .to_series()
        .fill_null("")
    )


def render(templates: Sequence[Template], chosen: NDArray[np.int64], cells: pl.DataFrame) -> pl.Series:
    """Each row in its template. All pieces are picked from one pool, so the number of templates does not matter."""
    used, chosen = np.unique(chosen, return_inverse=True)
    own = [templates[at] for at in used]
    step = max(_PIECES // max((2 * len(each.texts) for each in own), default=1), 1)
    parts = [_rendered(own, chosen[at : at + step], cells[at : at + step]) for at in range(0, len(chosen), step)]
    return pl.concat(parts) if parts else pl.Series(dtype=pl.String)


def _rendered(templates: list[Template], chosen: NDArray[np.int64], cells: pl.DataFrame) -> pl.Series:
    import pyarrow as pa

    texts = {text: at for at, text in enumerate(dict.fromkeys(text for each in templates for text in each.texts))}
    slots = {slot: at for at, slot in enumerate(dict.fromkeys(slot for each in templates for slot in each.slots))}
    pool = pl.concat(
        [pl.Series("value", list(texts), pl.String), *(_written(cells_of(cells, n), w) for n, w in slots)], rechunk=True
    )
    starts: list[int] = []  # in the pool; a slot's is that of the first row
    for each in templates:
        for text, slot in zip(each.texts, [*each.slots, None], strict=True):
            starts += [texts[text], len(texts) + slots[slot] * len(chosen)] if slot else [texts[text]]
    sizes, places = np.array([2 * len(each.slots) + 1 for each in templates]), np.array(starts)
    counts = sizes[chosen]
    ends = np.cumsum(counts)
    picked = places[np.repeat((np.cumsum(sizes) - sizes)[chosen] - ends + counts, counts) + np.arange(ends[-1])]
    pieces = pool.gather(
        (picked + (picked >= len(texts)) * np.repeat(np.arange(len(chosen)), counts)).astype(np.uint32)
    )
    # Arrow lays strings end to end, so every row's last offset makes the rows.
    flat = pieces.to_arrow(compat_level=pl.CompatLevel.oldest())
    offsets = np.frombuffer(flat.buffers()[1], np.int64)[np.append(0, ends)]
    return pl.Series(
        pa.Array.from_buffers(pa.large_string(), len(chosen), [None, pa.py_buffer(offsets), flat.buffers()[2]])
    )


def found_in(text: str, cells: Mapping[str, str | None], ways: Sequence[str] = tuple(_ESCAPES)) -> Template:
    """Each cell where it stands behind its own name, or else where it next stands alone."""
    spans: list[tuple[int, int, tuple[str, str]]] = []
    taken = bytearray(len(text))

    def places(value: str, start: int) -> Iterator[tuple[int, int, str]]:
        for written, way in {value.translate(_translation(way)): way for way in reversed(ways)}.items():
            for origin in dict.fromkeys([start, 0]):
                at = origin - 1
                for _ in range(_OCCURRENCES):
                    if (at := text.find(written, at + 1)) < 0:
                        break
                    end = at + len(written)
                    joined = (text[at - 1 : at + 1].isalnum() and at > 0) or (
                        text[end - 1 : end + 1].isalnum() and end < len(text)
                    )
                    if not joined and taken.find(1, at, end) < 0:
                        yield at, end, way

    left = {name: value for name, value in cells.items() if value}
    for by_name in True, False:
        cursor = 0
        for name, value in list(left.items()):
            key = re.sub(r"^.*\.|_[0-9]+$", "", name)
            for at, end, way in places(value, cursor):
                before = text[max(at - len(key) - 8, 0) : at]
                if not by_name or (before.rstrip("\"': =\t").endswith(key) and re.search("[:=]", before[-4:])):
                    spans.append((at, cursor := end, (name, way)))
                    taken[at:end] = b"\1" * (end - at)
                    del left[name]
                    break
    spans.sort()
    bounds = zip([0, *(end for _, end, _ in spans)], [*(at for at, _, _ in spans), None], strict=True)
    return Template(tuple(text[start:end] for start, end in bounds), tuple(slot for _, _, slot in spans))


def delimited(dialect: Dialect) -> Derive:
    """For delimited text, whose rows differ only in which fields are quoted."""

    def derive(record: str, cells: Mapping[str, str | None]) -> Template:
        body = record.removesuffix("\n").removesuffix("\r")
        fields = pl.select(dialect.fields(pl.lit(body))).item().to_list()
        quoted = [bool(dialect.quote) and field.strip(" ")[:1] == dialect.quote for field in fields]
        all_are = all(is_quoted or not field.strip(" ") for field, is_quoted in zip(fields, quoted, strict=True))
        texts, slots = [""], []
        for field, is_quoted, (name, value) in zip(fields, quoted, cells.items(), strict=False):
            must = any(mark in (value or "") for mark in (dialect.separator, dialect.quote or "\n", "\r", "\n"))
            when = "!" if is_quoted and not value else "?" if all_are or (is_quoted and not must) else "-"
            when = "!" if when == "?" and all(quoted) else when
            texts[-1] += " " * (field.startswith(" ") and not (value or "").startswith(" "))
            slots.append(
                (name, "" if must and not is_quoted else when + dialect.separator + dialect.quote + dialect.escape)
            )
            texts.append(dialect.separator)
        texts[-1] = "".join(dialect.separator + field for field in fields[len(slots) :]) + record[len(body) :]
        return Template(tuple(texts), tuple(slots))

    return derive


def plain(names: Sequence[str], marks: str) -> Template:
    """Cells as they are, with a separator between them and a line end behind."""
    return Template(("", *marks[0] * (len(names) - 1), marks[1:]), tuple((name, "") for name in names))
