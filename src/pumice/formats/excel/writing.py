"""Writing a new xlsx workbook. Text is always written as text, so =1+1 is no formula and 007 no number."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, BinaryIO

import polars as pl

from pumice.model.errors import InputError
from pumice.model.scratch import scratch_folder
from pumice.model.table import column
from pumice.values.cells import as_text

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
_DIGITS = 15  # that Excel keeps of a number
_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
_FIRST_TRUE_DAY = date(1900, 3, 1)  # Excel's calendar is wrong before it


@dataclass(frozen=True)
class Look:
    """How a column is shown."""

    width: float | None = None
    number_format: str | int | None = None  # a code, or the number of a built-in one


def write_table_workbook(blocks: Iterable[pl.DataFrame], types: dict[str, pl.DataType], file: BinaryIO) -> None:
    write_workbook({"Sheet1": sheet_rows(blocks, types)}, file)


def sheet_rows(blocks: Iterable[pl.DataFrame], types: dict[str, pl.DataType]) -> Iterator[Sequence[Any]]:
    """The header and then each row, with text for what a sheet has no type for."""

    def held(dtype: pl.DataType) -> bool:
        exact_moment = isinstance(dtype, pl.Datetime) and not dtype.time_zone
        return dtype.is_numeric() or exact_moment or dtype in (pl.Date, pl.Time, pl.Boolean)

    cells = [column(name) if held(dtype) else as_text(column(name), dtype).alias(name) for name, dtype in types.items()]
    taken, height = [], 0
    for block in blocks:  # counted first, since a full sheet takes a long time to write
        _check_size(height := height + block.height, len(types))
        taken.append(block)
    yield list(types)
    for block in taken:
        yield from block.select(cells).iter_rows()


def write_workbook(
    sheets: dict[str, Iterable[Sequence[Any]]], file: BinaryIO, as_text: bool = False, looks: Sequence[Look] = ()
) -> None:
    import xlsxwriter

    # XlsxWriter keeps the cells in files of its own, and leaves them after a failure.
    with scratch_folder() as room, xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": room}) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1)})  # the same input gives the same bytes
        formats = {kind: workbook.add_format({"num_format": code}) for kind, code in _FORMATS.items()}
        for title, rows in sheets.items():
            sheet = workbook.add_worksheet(title.translate(dict.fromkeys(map(ord, "[]:*?/\\"), "_"))[:31])
            own = {}
            for at, look in enumerate(looks):
                if look.width:
                    sheet.set_column(at, at, look.width)
                if look.number_format:
                    own[at] = workbook.add_format({"num_format": look.number_format})
            for line, row in enumerate(rows):
                if as_text and not line:
                    sheet.set_column(0, len(row) - 1, 18, workbook.add_format({"num_format": "@"}))
                    sheet.freeze_panes(1, 0)
                _check_size(line, len(row))
                for at, cell in enumerate(row):
                    if cell is not None:
                        _write_cell(sheet, line, at, cell, own.get(at), formats)


def _check_size(below_header: int, width: int) -> None:
    if below_header >= _MOST_ROWS or width > _MOST_COLUMNS:
        raise InputError(f"A sheet holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns. Use .csv or .parquet.")


def _write_cell(sheet: Any, line: int, at: int, cell: Any, own: Any, formats: dict[type, Any]) -> None:
    """The column's `own` format, if it has one, comes before that of the cell's type."""
    kind = type(cell)
    if kind is bool:
        sheet.write_boolean(line, at, cell)
    elif (kind is float and math.isfinite(cell)) or (
        kind in (int, Decimal) and len(Decimal(cell).as_tuple().digits) <= _DIGITS
    ):
        sheet.write_number(line, at, cell, own)
    elif kind in formats and not (isinstance(cell, date) and cell.toordinal() < _FIRST_TRUE_DAY.toordinal()):
        sheet.write_datetime(line, at, cell, own or formats[kind])
    elif len(text := str(cell)) > _LONGEST_TEXT:
        raise InputError(
            f"A cell in row {line:,} is longer than the {_LONGEST_TEXT:,} characters that a sheet holds. Use .csv."
        )
    elif text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup
        sheet.write_rich_string(line, at, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(line, at, text)
