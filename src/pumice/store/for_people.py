"""Tables that are made for a person to open, such as findings.csv: no cell of them is a live formula."""

from itertools import chain
from typing import BinaryIO

import polars as pl

from pumice.formats.excel.writing import write_workbook

# What a spreadsheet would run. Apostrophes before it count too, so that dropping one always gives the value back.
_FORMULA = r"^'*(?:[\s\x00]*[=+\-@＝＋－＠]|[\t\r])"
_NUMBER = r"^[+-](?:[0-9][0-9.,]*)?$"


def inert(text: pl.Expr) -> pl.Expr:
    return pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)).then("'" + text).otherwise(text)


def as_it_was(text: pl.Expr) -> pl.Expr:
    bare = text.str.strip_prefix("'")
    return pl.when(inert(bare) == text).then(bare).otherwise(text)


def write_text_workbook(frame: pl.DataFrame, file: BinaryIO) -> None:
    """Its columns are typed as text, so that 01907 stays that when a person types it."""
    write_workbook({"Sheet1": chain([frame.columns], frame.cast(pl.String).iter_rows())}, file, as_text=True)


def write_for_people(frame: pl.DataFrame, file: BinaryIO, separator: str = ",", header: bool = True) -> None:
    names = pl.DataFrame({"name": frame.columns}).select(inert(pl.col("name"))).to_series()
    frame = pl.DataFrame(dict(zip(names, frame, strict=True))).with_columns(inert(pl.col(pl.String)).name.keep())
    # Quoting all text keeps a semicolon in a value from starting a cell where that is the local separator.
    frame.write_csv(file, include_header=header, separator=separator, quote_style="non_numeric")
