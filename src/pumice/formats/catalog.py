"""The one door: which format a source is in, and which an output's name asks for."""

import codecs
from collections.abc import Iterable
from functools import partial
from pathlib import PurePath
from typing import BinaryIO

import polars as pl

from pumice.formats.changes import Changes
from pumice.formats.columnar import ColumnarReader, patch_columnar, write_arrow, write_parquet
from pumice.formats.delimited import DelimitedReader
from pumice.formats.delimited_patching import patch_delimited
from pumice.formats.delimited_writer import write_delimited
from pumice.formats.evtx import EvtxReader
from pumice.formats.excel.writing import write_table_workbook
from pumice.formats.reader import Reader
from pumice.formats.records.json_writer import write_json_lines
from pumice.formats.records.patching import patch_records
from pumice.formats.records.reading import UNPARSED, RecordReader
from pumice.formats.records.recognition import recognise
from pumice.formats.several import SeveralReader
from pumice.formats.text import Text, guess_encoding
from pumice.model.compression import packing, split_compression
from pumice.model.errors import InputError
from pumice.model.layout import Format, Layout, ReadOptions
from pumice.model.source import Source
from pumice.model.table import ROW

_MARKS: dict[Format, tuple[bytes, ...]] = {
    "parquet": (b"PAR1\x15", b"PAR1\x16"),
    "arrow": (b"ARROW1\0\0", b"\xff\xff\xff\xff"),
    "excel": (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),
    "evtx": (b"ElfFile\0",),
}
_DOCUMENTS = (b"%pdf-", b"<?xml", b"<!doctype", b"<html", b"<table")
_WRITERS = {
    ".csv": partial(write_delimited, separator=","),
    ".tsv": partial(write_delimited, separator="\t"),
    ".xlsx": write_table_workbook,
    ".jsonl": write_json_lines,
    ".ndjson": write_json_lines,
    ".parquet": write_parquet,
    ".arrow": write_arrow,
}
_USUAL_SUFFIXES = {
    "delimited": ".csv",
    "excel": ".xlsx",
    **{name: f".{name}" for name in ("json", "jsonl", "parquet", "arrow", "evtx")},
}


def open_reader(source: Source, options: ReadOptions) -> Reader:
    if source.parts:
        return SeveralReader(source, options, open_reader)
    with source.open() as file:
        start = file.read(32)
    marked = (name for name, marks in _MARKS.items() if start.startswith(marks))
    found = options.format or next(marked, "parquet" if source.suffix.lower() == ".parquet" else None)
    if found in ("parquet", "arrow"):
        return ColumnarReader(source, found, options)
    if found == "evtx":
        return EvtxReader(source, options)
    if found == "excel":
        from pumice.formats.excel.reading import ExcelReader

        return ExcelReader(source, options)
    if not found and start.removeprefix(codecs.BOM_UTF8).lstrip().lower().startswith(_DOCUMENTS):
        raise InputError(f"{source.name} is a PDF, HTML or XML document. Save its table as CSV or xlsx.")
    encoding = options.encoding or guess_encoding(source)
    text = Text(source, encoding or "utf-8", lenient=True)  # a log stays one, whatever bytes got into it
    found = "pattern" if options.pattern else found or ("delimited" if options.separator else recognise(text.start))
    if found != "delimited":
        return RecordReader(text, found, options)
    if not encoding:
        raise InputError(f"{source.name} is a binary file, not a table. If it is text, give its --encoding.")
    return DelimitedReader(Text(source, encoding), options)


def becomes_xlsx(layout: Layout) -> bool:
    return layout.format == "excel" and layout.source.suffix.lower() in (".xls", ".xlsb", ".ods")


def own_suffix(layout: Layout) -> str:
    """The extension of a patched copy of the source, before any of a compression."""
    suffix = layout.source.suffix
    if becomes_xlsx(layout):
        return ".xlsx"
    return suffix if suffix[1:].isalnum() and not suffix[1:].isdigit() else _USUAL_SUFFIXES.get(layout.format, ".log")


def _suffix_of(name: str) -> str:
    return PurePath(split_compression(name)[0]).suffix.lower()


def is_own_format(layout: Layout, name: str) -> bool:
    """Whether an output's name asks for a patched copy of the source: of several files, a folder of copies."""
    return _suffix_of(name) in (("",) if layout.parts else ("", own_suffix(layout).lower()))


def check_written(name: str) -> None:
    if _suffix_of(name) not in _WRITERS:
        raise InputError(f"The extension of {name} names no format that Pumice writes. Use {', '.join(_WRITERS)}.")


def write_afresh(
    blocks: Iterable[pl.DataFrame],
    types: dict[str, pl.DataType],
    name: str,
    file: BinaryIO,
    bare: frozenset[str] = frozenset(),
) -> None:
    """Write in the format and compression that the extension of `name` asks for."""
    check_written(name)
    with packing(file, split_compression(name)[1]) as packed:
        if (write := _WRITERS[_suffix_of(name)]) is write_json_lines:
            write_json_lines(blocks, types, packed, bare)
        else:
            write(blocks, types, packed)  # type: ignore[operator]


def needs_whole_table(name: str) -> bool:
    """JSON Lines does: whether a column is all numbers shows only at its end."""
    return _WRITERS.get(_suffix_of(name)) is write_json_lines


def write_patched(layout: Layout, changes: Changes, file: BinaryIO, compression: str) -> None:
    """Write one source file with the `changes` to its rows made. With none, these are its bytes."""
    source, is_same = layout.source, not changes.begin(layout) and not becomes_xlsx(layout)
    if layout.format in ("excel", "evtx"):
        cells = changes.take(layout.height).with_columns(pl.col(ROW) + 1)
    if is_same and compression == source.compression:
        return source.copy_to(file, stored=True)
    with packing(file, compression) as packed:
        if is_same:
            source.copy_to(packed)
        elif layout.format == "excel":
            from pumice.formats.excel.patching import patch_workbook

            patch_workbook(layout, cells, packed)
        else:
            patchers = {"delimited": patch_delimited, "parquet": patch_columnar, "arrow": patch_columnar}
            patchers.get(layout.format, patch_records)(layout, changes, packed)


def storable(layout: Layout, name: str, cells: pl.DataFrame) -> pl.Series:
    """Which of a column's cells (ROW, value, suggestion) the source's format can take their suggestion in."""
    verdicts = []
    for part, rows_before in layout.spans():
        own = cells.filter(pl.col(ROW).is_between(rows_before + 1, rows_before + part.height))
        fits = pl.lit(name in part.columns and part.format != "evtx") & _encodable(part, own["suggestion"])
        if part.is_log or part.format in ("json", "jsonl"):
            fits &= pl.lit(name != UNPARSED) & (pl.col("value").is_not_null() | (not part.is_log))
        if part.sheet:
            locked = part.sheet.locked.filter(column=name)[ROW] + rows_before
            fits &= ~pl.col(ROW).is_in(locked.implode())
        verdicts.append(own.with_columns(fits=fits)["fits"])
    return pl.concat(verdicts)


def _encodable(layout: Layout, text: pl.Series) -> pl.Series:
    encoding = layout.options.encoding or "utf-8"
    if encoding.startswith("utf"):
        return text.is_not_null()
    characters = text.filter(text.str.contains(r"[^\x00-\x7f]")).str.split("").explode().unique()
    lacking = pl.Series([char for char in characters if not char.encode(encoding, "ignore")], dtype=pl.String)
    return ~text.str.contains_any(pl.lit(lacking).implode())
