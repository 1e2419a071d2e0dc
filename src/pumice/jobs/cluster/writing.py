"""A table as a folder of parts, which executors write and which appears whole or not at all."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import PurePath
from typing import TYPE_CHECKING, BinaryIO

import polars as pl

from pumice.engines.changes import changes_by_column
from pumice.engines.engine import by_bounds
from pumice.formats.catalog import check_written, own_suffix, write_afresh, write_patched
from pumice.formats.changes import NO_CHANGES, Changes
from pumice.formats.several import PARTS_INDEX
from pumice.model.compression import split_compression
from pumice.model.errors import InputError
from pumice.model.source import Source
from pumice.model.table import ROW, Table
from pumice.store.places import Place, folder_at, is_within, places_of, whole_at
from pumice.store.run_folder import check_output_file

if TYPE_CHECKING:
    from pumice.engines.spark.engine import SparkEngine


def part_name(number: int, like: str) -> str:
    """With the extensions of `like`."""
    name, compression = split_compression(like)
    return f"part-{number:05}{PurePath(name).suffix}{compression}"


def check_apart(place: Place, source: Source) -> None:
    if any(is_within(each, place) for each in places_of(source)):
        raise InputError(
            f"The output {place} is the input or holds it, and that is never written to. Give -o another name."
        )


def check_parts(place: Place, source: Source, may_be_slimmed: bool = False) -> None:
    """Only an earlier folder of parts is replaced."""
    check_apart(place, source)
    if not place.exists():
        return
    check_output_file(place, slims=True)
    names = [each.name for each in place.iterdir()] if place.is_dir() else [""]
    if PARTS_INDEX in names and not may_be_slimmed:
        raise InputError(
            f"{place} is slimmed, and may be a log's only copy. Give -o another name, or use slim --force."
        )
    if not all(re.fullmatch(r"part-[0-9]{5,}(\.\w+)*", name) or name == PARTS_INDEX for name in names):
        raise InputError(
            f"On Spark the output is a folder of parts, and {place} is something else. Give -o another name."
        )


@contextmanager
def parts_at(place: Place, source: Source, may_be_slimmed: bool = False) -> Iterator[Place]:
    with folder_at(place, partial(check_parts, place, source, may_be_slimmed)) as draft:
        yield draft
        source.check_unchanged()


def write_parts(
    engine: SparkEngine,
    frame: pl.LazyFrame,
    folder: Place,
    name: str,
    write: Callable[[pl.DataFrame, BinaryIO], None],
) -> None:
    """A partition with no rows has no part, unless it is the first."""
    check_written(name)

    def part(number: int, rows: pl.DataFrame) -> None:
        if rows.height or not number:
            with whole_at(folder / part_name(number, name)) as file:
                write(rows, file)

    engine.each_numbered(frame, part)


def write_table(engine: SparkEngine, table: Table, folder: Place, name: str, changed: Iterable[str] | None) -> None:
    """Given the `changed` columns, each part is a patched copy of a piece of the input."""
    engine.progress("Writing", 0)
    if changed is None:
        types, bare = table.types, table.layout.bare
        return write_parts(
            engine,
            table.frame.drop(ROW),
            folder,
            name,
            lambda rows, file: write_afresh([rows], types, name, file, bare),
        )
    pieces, suffix = table.layout.pieces, own_suffix(next(each for each, _ in table.layout.spans() if each.columns))
    lasts, compression = list(accumulate(layout.height for _, layout in pieces)), split_compression(name)[1]

    def part(number: int, changes: pl.DataFrame) -> None:
        piece, layout = pieces[number]
        before = lasts[number] - layout.height
        layout = replace(layout, source=replace(piece.source(), rows_before=before))
        own = Changes([changes.with_columns(pl.col(ROW) - before)])
        if layout.columns:
            with whole_at(folder / part_name(number, "part" + suffix + compression)) as file:
                write_patched(layout, own, file, compression)

    frames = list(changes_by_column(table.original, table, dict.fromkeys(changed)))
    engine.deliver(pl.concat([NO_CHANGES.lazy(), *frames]), len(pieces), partial(by_bounds, lasts), part)
