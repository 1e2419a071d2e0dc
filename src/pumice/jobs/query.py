"""`query`: one SELECT over any input, slimmed file or archive. `scan` gives the same table as a lazy frame."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Unpack

import polars as pl

from pumice.engines.engine import Engine
from pumice.engines.local import LocalEngine
from pumice.engines.sql import bounds_in, columns_in, explained, selected
from pumice.engines.sql_times import in_utc
from pumice.formats.catalog import write_afresh
from pumice.formats.text import whole_text
from pumice.jobs.inputs import Input, Location, Reading, local_path, source_of
from pumice.jobs.outputs import Destination
from pumice.jobs.rebuilding import DAY, TIME, archive_at, local_place, spread_frame, whole_frame
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.source import Source
from pumice.model.table import require_columns
from pumice.store.archive import is_archive
from pumice.store.places import place_of


def scan(
    data: Input,
    *,
    since: date | str | None = None,
    until: date | str | None = None,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Any:
    """Every column of the raw table, as a lazy Polars frame; with a SparkEngine, as a Spark DataFrame.

    Of an archive, `since` and `until` choose the UTC days, both included.
    """
    try:
        days = [date.fromisoformat(str(each)) if each else None for each in (since, until)]
    except ValueError:
        raise InputError("since= and until= take days, such as 2024-05-01.") from None
    engine, options = engine or LocalEngine(), ReadOptions.given(**reading)
    place = place_of(data) if isinstance(data, str | os.PathLike) and not engine.is_local else local_place(data)
    if any(days) and not (place and is_archive(place)):
        raise InputError("since= and until= are for an archive.")
    first, last = days[0] or date.min, days[1] or date.max
    frame = (
        whole_frame(data, engine, options, None, first, last)[0]
        if engine.is_local
        else spread_frame(data, place, engine, options, first, last)
    )
    frame = frame.filter(pl.col(DAY).is_between(first, last)) if any(days) else frame
    return frame if engine.is_local else engine.data(frame)


def query(
    data: Input,
    sql: Location,
    output: Location | None = None,
    *,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Answered:
    """Run one SELECT over the table `t`. `sql` is its text, or the name of a .sql file.

    >>> query(pl.DataFrame({"port": ["9", "80", "443"]}), "select max(port) from t").data.item()
    443
    """
    engine, options = engine or LocalEngine(), ReadOptions.given(**reading)
    sql = _statement(sql)
    sql = in_utc(sql, TIME) if (archive := archive_at(data)) else sql
    lows, highs = bounds_in(sql, (TIME, DAY))
    days = max(_days(lows, -1), default=date.min), min(_days(highs, 1), default=date.max)
    source = Source("", b"") if archive else source_of(data, options)
    if destination := Destination.of(output):
        destination.check_afresh()
        destination.check(source)
        if archive and destination.path and destination.path.resolve().is_relative_to(archive.resolve()):
            raise InputError(f"The output {destination} is inside the archive. Give -o another place.")
    frame, columns, notes = whole_frame(data if archive else source, engine, options, columns_in(sql), *days)
    try:
        answer = selected(sql, {"t": frame.with_columns(pl.col(TIME).dt.replace_time_zone(None)) if archive else frame})
    except InputError as error:
        # Polars would list as valid only the columns that were rebuilt for this query.
        require_columns(re.findall('unable to find column "(.*?)"', str(error)), columns, "The SQL")
        raise
    with explained():
        if not destination:
            rows = answer.collect(engine="streaming")
            return Answered(rows, rows.height, None, notes)
        return Answered(None, _write(answer, destination, source), destination, notes)


def _write(answer: pl.LazyFrame, destination: Destination, source: Source) -> int:
    """Gives the number of rows."""
    height = 0

    def blocks() -> Iterator[pl.DataFrame]:
        nonlocal height
        yield answer.clear().collect()  # an answer with no rows still has a header
        for block in answer.collect_batches():
            height += block.height
            yield block

    with destination.file(source) as file:
        write_afresh(blocks(), dict(answer.collect_schema()), destination.name, file)
    return height


def _statement(given: Location) -> str:
    if isinstance(given, str) and not (given.lower().endswith(".sql") and not re.search(r"(?i)\bselect\s", given)):
        return given
    return whole_text(Source.of_file(local_path(given)))


def _days(texts: list[str], outward: int) -> list[date]:
    """A time with a zone of its own may be on the next day in UTC."""
    found = (re.fullmatch(r"([0-9]{4}-[0-9]{2}-[0-9]{2})([ T][0-9:.]*)?(.*)", each) for each in texts)
    days = ((pl.Series([each[1]]).str.to_date("%F", strict=False).item(), bool(each[3])) for each in found if each)
    return [day + timedelta(outward * has_zone) for day, has_zone in days if day and 1 < day.year < 9999]


@dataclass(frozen=True, repr=False)
class Answered:
    """The result of `query`."""

    data: pl.DataFrame | None  # unless it was written
    rows: int
    destination: Destination | None
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        rows = None if self.data is None else json.loads(self.data.write_json())
        output = self.destination and str(self.destination)
        return {"rows": self.rows, "data": rows, "notes": self.notes, "output": output}

    def __repr__(self) -> str:
        return f"<Answered: {self.rows:,} rows>" if self.data is None else repr(self.data)
