"""The one door: which format a source is in, and which an output's name asks for."""

import codecs
from collections.abc import Callable
from pathlib import PurePath
from typing import BinaryIO

import polars as pl

from pumice.formats.delimited import DelimitedReader
from pumice.formats.delimited_writer import patch_delimited
from pumice.formats.parquet import ParquetReader, patch_parquet
from pumice.formats.reader import Reader
from pumice.model.errors import InputError
from pumice.model.layout import Layout, ReadOptions, Source

PATCHERS: dict[str, Callable[[Layout, pl.DataFrame, BinaryIO], None]] = {
    "delimited": patch_delimited,
    "parquet": patch_parquet,
}
SEPARATORS = {".csv": ",", ".tsv": "\t"}
_PARQUET = (".parquet", ".pq")
_UNREAD = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a workbook or a zip archive. Save the table as CSV",
    (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ"): "compressed. Unpack it first",
    (b'{"', b"[{", b"{\n", b"[\n", b"{\r", b"[\r"): "JSON. Save the table as CSV or Parquet",
    (b"%PDF-", b"<?xml", b"<!DOCTYPE", b"<!doctype", b"<html"): "a document, not a table. Export the table as CSV",
}


def open_reader(source: Source, options: ReadOptions) -> Reader:
    with source.open() as file:
        start = file.read(16).removeprefix(codecs.BOM_UTF8)
    if start.startswith((b"PAR1\x15", b"PAR1\x16")) or PurePath(source.name).suffix.lower() in _PARQUET:
        return ParquetReader(source, options)
    for marks, what in _UNREAD.items():
        if start.startswith(marks) and not options.separator:
            raise InputError(f"{source.name} is {what}.")
    return DelimitedReader(source, options)


def own_suffix(layout: Layout) -> str:
    """The extension of a file in the source's own format."""
    return PurePath(layout.source.name).suffix or (".parquet" if layout.format == "parquet" else ".csv")


def is_own_format(layout: Layout, name: str) -> bool:
    return PurePath(name).suffix.lower() in ("", own_suffix(layout).lower())


def fresh_format(name: str) -> str:
    """`parquet`, or the extension of a delimited format."""
    suffix = PurePath(name).suffix.lower()
    if suffix not in (*SEPARATORS, *_PARQUET):
        raise InputError(f"The extension of {name} names no format that Pumice writes. Use .csv, .tsv or .parquet.")
    return "parquet" if suffix in _PARQUET else suffix


def can_hold(layout: Layout, text: pl.Series) -> pl.Series:
    """Whether the source's encoding has every character of each text."""
    encoding = layout.options.encoding or "utf-8"
    if encoding.startswith("utf"):
        return text.is_not_null()
    characters = text.filter(text.str.contains(r"[^\x00-\x7f]")).str.split("").explode().unique()
    lacking = pl.Series([char for char in characters if not char.encode(encoding, "ignore")], dtype=pl.String)
    return ~text.str.contains_any(pl.lit(lacking).implode())
