"""An input on a cluster: its files, their digests, and the table that tasks read from their pieces."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import Any, Self

import polars as pl

from pumice.engines.engine import Engine
from pumice.engines.spark.engine import SparkEngine
from pumice.formats.catalog import open_reader
from pumice.formats.reader import OddLines, Reader
from pumice.formats.several import gather_files, is_blank, layout_of_several
from pumice.jobs.cluster.pieces import Piece, pieces_of
from pumice.model.errors import InputError
from pumice.model.layout import Layout, ReadOptions
from pumice.model.source import Source
from pumice.model.table import Table
from pumice.store.hadoop import Remote
from pumice.store.places import Place, RemoteSource, remote_files, source_at

_NO_SOURCE = Source("", b"")


def spark_of(engine: Engine) -> SparkEngine:
    assert isinstance(engine, SparkEngine)
    return engine


@dataclass(frozen=True)
class FrameSource(Source):
    """A Spark DataFrame, which has no bytes."""

    frame: Any = field(default=None, repr=False, compare=False)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"frame": None}


def require_files(source: Source, purpose: str) -> None:
    if isinstance(source, FrameSource):
        raise InputError(
            f"{purpose} gives back the input's bytes, and a Spark DataFrame has none. Write it as Parquet first."
        )


def source_on_cluster(places: Sequence[Place]) -> Source:
    if all(isinstance(each, Path) for each in places):
        return gather_files([each.absolute() for each in places if isinstance(each, Path)])
    if not all(isinstance(each, Remote) for each in places):
        raise InputError("Some inputs are on this machine, and some are not. Give files of one file system.")
    if len(places) == 1 and places[0].is_file():
        return source_at(places[0])
    found: dict[Remote, tuple[int, int]] = {}
    for place in (each for each in places if isinstance(each, Remote)):
        if not (own := remote_files(place)) and not re.search(r"[*?\[{]", str(place.path)) and not place.exists():
            raise InputError(f"{place} does not exist. Check its name and folder.")
        found |= own
    if not found:
        raise InputError(f"There is no file in or like {places[0]}. Check its name.")
    root = os.path.commonpath([file.path.parent for file in found]).replace(os.sep, "/")
    return Source.of_many(
        [RemoteSource.at(file, str(file.path.relative_to(PurePosixPath(root))), stamp) for file, stamp in found.items()]
    )


def learn_digests(engine: SparkEngine, source: Source) -> None:
    """So that the driver does not read the files to tell their SHA-256."""
    if files := [each for each in source.files if "sha256" not in vars(each) and not isinstance(each, FrameSource)]:
        for file, digest in zip(files, engine.tasks(len(files), lambda at: files[at].sha256), strict=True):
            vars(file)["sha256"] = digest


@dataclass(frozen=True)
class Read:
    """What a task tells of its piece."""

    layout: Layout  # with no source, and with no note on lines
    odd_lines: list[OddLines]
    lines: int

    @classmethod
    def of(cls, piece: Piece, source: Source, reader: Reader | None) -> Self:
        if not reader:
            return cls(Layout(_NO_SOURCE, "delimited", ReadOptions(), (), 0), [], 0)
        layout, odd = reader.layout(), reader.odd_lines()
        if piece.end is None:
            return cls(replace(layout, source=_NO_SOURCE), [], 0)
        notes = tuple(note for note in layout.notes if not any(note in each.notes() for each in odd))
        assert isinstance(source.content, bytes)
        return cls(
            replace(layout, source=_NO_SOURCE, notes=notes),
            odd,
            source.content.count(b"\n") - piece.header.count(b"\n"),
        )


def opened(piece: Piece, is_of_several: bool) -> tuple[Source, Reader | None]:
    source = piece.source()
    is_skipped = is_of_several and piece.end is None and is_blank(source)
    return source, None if is_skipped else open_reader(source, piece.options)


def layout_of(source: Source, options: ReadOptions, pieces: Sequence[Piece], reads: Sequence[Read]) -> Layout:
    """As one reader of it all would give it."""
    by_file = [list(own) for _, own in groupby(zip(pieces, reads, strict=True), lambda each: each[0].file.name)]
    files = [_of_file(file, own) for file, own in zip(source.files, by_file, strict=True)]
    whole = layout_of_several(source, options, files) if source.parts else files[0]
    if not whole.columns:
        raise InputError(f"{source.name} has no header and no rows.")
    spans = tuple(
        (piece, replace(read.layout, columns=file.columns))
        for own, file in zip(by_file, files, strict=True)
        for piece, read in own
    )
    return replace(whole, pieces=spans)


def _of_file(file: Source, own: Sequence[tuple[Piece, Read]]) -> Layout:
    layouts, odd, before = [read.layout for _, read in own], [each.emptied() for each in own[0][1].odd_lines], 0
    for piece, read in own:
        for whole, part in zip(odd, read.odd_lines, strict=True):
            whole.take_in(part, piece.header.count(b"\n"), before)
        before += read.lines
    columns = tuple(dict.fromkeys(name for each in layouts for name in each.columns))
    return replace(
        layouts[0],
        source=file,
        options=layouts[0].options.model_copy(update={"footer_rows": layouts[-1].options.footer_rows}),
        columns=columns,
        height=sum(each.height for each in layouts),
        notes=(
            *dict.fromkeys(note for each in layouts for note in each.notes),
            *(note for each in odd for note in each.notes()),
        ),
        bare=frozenset(
            name for name in columns if all(name in each.bare or name not in each.columns for each in layouts)
        ),
    )


def load_on_cluster(engine: SparkEngine, source: Source, options: ReadOptions) -> Table:
    engine.progress(f"Reading {source.name}", 0)
    if isinstance(source, FrameSource):
        frame = engine.read_frame(source.frame)
        columns, height = tuple(frame.collect_schema().names()[1:]), engine.height(frame)
        return Table(
            frame,
            frame,
            height,
            Layout(source, "parquet", ReadOptions(format="parquet"), columns, height),
            reshaped=True,
        )
    pieces, is_of_several = pieces_of(engine, source, options), bool(source.parts)

    def read(at: int) -> tuple[Iterator[pl.DataFrame], Callable[[], Read]]:
        pieces[at].file.check_unchanged()  # also when a lost executor's share is read again
        own, reader = opened(pieces[at], is_of_several)
        return reader.blocks() if reader else iter(()), lambda: Read.of(pieces[at], own, reader)

    frame, reads = engine.spread(len(pieces), read)
    layout = layout_of(source, options, pieces, reads)
    return Table(frame, frame, layout.height, layout)
