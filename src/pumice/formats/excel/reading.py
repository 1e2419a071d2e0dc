"""Reading a sheet of an xlsx, xls or ods workbook. A column of one type keeps it; a mixed one is text."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from pumice.formats.excel.package import Package, place
from pumice.formats.reader import Reader, footer_lines, header_notes
from pumice.formats.table_finder import column_names, count_footer_rows, count_header_rows, count_titles, reach
from pumice.model.errors import InputError
from pumice.model.layout import Layout, ReadOptions, Sheet
from pumice.model.phrases import counted, listed
from pumice.model.source import Source
from pumice.model.table import ROW

_ENDS = 200  # rows at each end of a sheet in which its titles and totals are looked for
_COVER_ROWS = 20  # a sheet of labels and values, such as "Owner: Sales", is no longer
_EXACT = 2**53  # up to here a float is a whole number exactly
KINDS = {
    int: "number",
    float: "number",
    date: "date",
    datetime: "date",
    bool: "boolean",
    time: "time",
    timedelta: "span",
}
_FORMULA = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="(\w+)"[^>/]*>\s*<(?:\w+:)?f\b([^>]*)>')
Area = tuple[tuple[int, int], tuple[int, int]]  # the line and position of its first and last cell


def open_workbook(source: Source) -> tuple[CalamineWorkbook, bytes]:
    with source.open() as file:
        content = file.read()
    try:
        return CalamineWorkbook.from_filelike(io.BytesIO(content)), content
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{source.name} is not a workbook that can be read ({error}). "
            "If it is a zip archive, unpack it; if it has a password, save it without."
        ) from error


def is_xlsx(content: bytes) -> bool:
    """As against xls, xlsb and ods."""
    if not content.startswith(b"PK"):
        return False
    names = zipfile.ZipFile(io.BytesIO(content)).namelist()
    return "[Content_Types].xml" in names and "xl/workbook.bin" not in names


def cell_values(sheet: CalamineSheet) -> list[list[Any]]:
    """From cell A1 on. An error, such as #DIV/0!, is its text."""
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    return [[cell.value if type(cell) is CellError else cell for cell in row] for row in rows]


def cell_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXACT:
        return str(int(cell))
    return "" if cell is None else str(cell).lower() if isinstance(cell, bool) else str(cell)


def _column(name: str, cells: Sequence[Any]) -> pl.Series:
    types = set(map(type, cells)) - {type(None)}
    if types and types <= {int, float}:
        numbers = pl.Series(name, cells, pl.Float64, strict=False)
        if not (numbers == numbers.floor()).all():
            return numbers
        if (numbers.abs() < _EXACT).all():
            return numbers.cast(pl.Int64)
    if types == {date, datetime}:
        return pl.Series(name, [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells])
    if len(types) == 1 and not types & {str, int, float}:
        return pl.Series(name, cells)
    return pl.Series(name, cells if types <= {str} else list(map(cell_text, cells)), pl.String).replace("", None)


class ExcelReader(Reader):
    def _blocks(self) -> Iterator[pl.DataFrame]:
        workbook, content = open_workbook(self.source)
        self._notes: list[str] = []
        try:
            sheet = self._chosen_sheet(workbook, is_xlsx(content))
            rows = cell_values(sheet)
        except CalamineError as error:
            raise InputError(f"{self.source.name} is damaged ({error}). Save it again.") from error
        formulas = _formulas(content, sheet.name) if is_xlsx(content) else []
        unworked = {
            (line, at)
            for (line, at), _ in formulas
            if line > len(rows) or at >= len(rows[0]) or rows[line - 1][at] is None
        }
        header, lines = self._find_table(rows, sheet.name, unworked)
        columns = list(zip(*(rows[line - 1] for line in (*header, *lines)), strict=True))
        used = [at for at, cells in enumerate(columns) if any(cell not in (None, "") for cell in cells)]
        columns = columns[used[0] : used[-1] + 1]
        names = column_names([[cell_text(cells[at]) for cells in columns] for at in range(len(header))], len(columns))
        body = {name: cells[len(header) :] for name, cells in zip(names, columns, strict=True)}
        frame = pl.DataFrame([_column(name, cells) for name, cells in body.items()])
        merged = [((a + 1, b), (c + 1, d)) for (a, b), (c, d) in (is_xlsx(content) and sheet.merged_cell_ranges) or []]
        self._sheet = Sheet(
            lines, used[0], _cells_in([*formulas, *merged], lines, used[0], names), _models(body, lines)
        )
        if unworked:
            count = counted(len(unworked), "formula")
            self._notes.append(f"No stored result for {count}, read as empty. Open the workbook and save it.")
        if not is_xlsx(content):
            self._notes.append(
                "A cleaned copy of this workbook is xlsx, with its values but no formulas or formatting."
            )
        yield frame

    def layout(self) -> Layout:
        return self._layout("excel", self._guessed, self._notes, sheet=self._sheet)

    def _chosen_sheet(self, workbook: CalamineWorkbook, with_merges: bool) -> CalamineSheet:
        load = partial(workbook.get_sheet_by_name, load_merged_cells=with_merges)
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names, wanted = [sheet.name for sheet in sheets], self.options.sheet
        if wanted is not None:
            numbered = {str(number): name for number, name in enumerate(names, 1)}
            if (name := (numbered | {name.casefold(): name for name in names}).get(wanted.casefold())) is None:
                raise InputError(
                    f"{self.source.name} has no sheet {wanted!r}. It has {listed(list(map(repr, names)), 20)}."
                )
            return load(name)
        shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
        # A cover sheet is a few lines of text, or of labels and values; the first other sheet is the table.
        tables = (sheet for sheet in map(load, shown) if sheet.height > 1 < sheet.width)
        chosen = next(tables, None) or max(map(load, shown), key=lambda sheet: sheet.height)
        if chosen.width == 2 and chosen.height <= _COVER_ROWS:
            chosen = next((sheet for sheet in tables if sheet.width > 2 and sheet.height > _COVER_ROWS), chosen)
        if others := [repr(name) for name in shown if name != chosen.name]:
            self._notes.append(f"This is sheet {chosen.name!r}. For {listed(others, 10)}, give --sheet.")
        return chosen

    def _find_table(
        self, rows: list[list[Any]], title: str, unworked: set[tuple[int, int]]
    ) -> tuple[list[int], list[int]]:
        """The lines of the header and of the rows. `unworked` has the formulas with no stored result."""
        given, margin = (
            self.options,
            min((at for row in rows[:_ENDS] for at, cell in enumerate(row) if cell is not None), default=0),
        )

        def texts(lines: Sequence[int]) -> list[list[str]]:
            return [list(map(cell_text, rows[line - 1][margin:])) for line in lines]

        everything = range(1, len(rows) + 1)
        skipped = count_titles(texts(everything[:_ENDS])) if given.skip_lines is None else given.skip_lines
        filled = [
            line
            for line in everything[skipped:]
            if any(cell is not None and str(cell).strip() for cell in rows[line - 1])
        ]
        if not filled:
            raise InputError(f"Sheet {title!r} of {self.source.name} has no table. Give another --sheet.")
        header_rows = count_header_rows(texts(filled[:_ENDS])) if given.header_rows is None else given.header_rows
        header, lines = filled[:header_rows], filled[header_rows:]
        tail = texts(range(lines[0], lines[-1] + 1)[-_ENDS:]) if lines else []
        for at in range(len(tail[-1]) if tail else 0):
            if (lines[-1], margin + at) in unworked and (lines[-1] - 1, margin + at) not in unworked:
                tail[-1][at] = str(_EXACT)  # a lone formula under a column stands for a number as large as its sum
        footer_rows = (
            count_footer_rows(tail, reach(texts(filled[:1])[0])) if given.footer_rows is None else given.footer_rows
        )
        kept, footer = max(len(lines) - footer_rows, 0), footer_lines()
        footer.add(pl.Series(lines[kept:]))
        skipped = skipped if any(map(reach, texts(everything[:skipped]))) else 0
        self._guessed = ReadOptions(sheet=title, skip_lines=skipped, header_rows=header_rows, footer_rows=footer_rows)
        self._notes += [*header_notes(self._guessed, max(header, default=0)), *footer.notes()]
        return header, lines[:kept]


def _formulas(content: bytes, title: str) -> list[Area]:
    """Where formulas are. That of an array fills a whole area."""
    package, areas = Package(io.BytesIO(content)), []
    for name, attributes in _FORMULA.findall(package.archive.read(package.sheet_part(title))):
        array = b'"shared"' not in attributes and re.search(rb'\bref="(\w+):(\w+)"', attributes)
        first, last = array.groups() if array else (name, name)
        areas.append((place(first.decode()), place(last.decode())))
    return areas


def _cells_in(areas: list[Area], lines: list[int], first_position: int, names: list[str]) -> pl.DataFrame:
    """ROW and `column` of the table's cells in these areas."""
    spans = pl.DataFrame([(*first, *last) for first, last in areas], dict.fromkeys("abcd", pl.Int64), orient="row")
    last = pl.col("d").clip(upper_bound=first_position + len(names))
    cells = (
        spans.select(line=pl.int_ranges("a", pl.col("c") + 1), at=pl.int_ranges("b", last + 1))
        .explode("line")
        .explode("at")
    )
    rows = pl.DataFrame({"line": lines, ROW: range(1, len(lines) + 1)}, {"line": pl.Int64, ROW: pl.Int64})
    columns = pl.DataFrame({"column": names, "at": range(first_position, first_position + len(names))})
    return cells.join(rows, "line").join(columns, "at").select(ROW, "column").unique()


def _models(body: dict[str, tuple[Any, ...]], lines: list[int]) -> dict[str, tuple[str, int]]:
    models = {}
    for name, cells in body.items():
        types = Counter(map(type, cells))
        del types[type(None)]
        for usual, _ in types.most_common(1):
            if usual in KINDS:
                models[name] = (
                    KINDS[usual],
                    next(line for line, cell in zip(lines, cells, strict=True) if type(cell) is usual),
                )
    return models
