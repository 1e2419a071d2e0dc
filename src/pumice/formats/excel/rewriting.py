"""A sheet's table with other rows, as a new workbook that keeps the sheet's name, cell types and number formats.

Rows cannot be taken out of the workbook itself: formulas, names and charts refer to them by number.
"""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO

import polars as pl
from lxml import etree

from pumice.formats.excel.package import Package, place
from pumice.formats.excel.reading import KINDS, cell_text, cell_values, is_xlsx, open_workbook
from pumice.formats.excel.writing import Look, sheet_rows, write_workbook
from pumice.model.layout import Layout, Sheet


def rewrite_sheet(
    layout: Layout, blocks: Iterable[pl.DataFrame], types: dict[str, pl.DataType], file: BinaryIO
) -> None:
    workbook, content = open_workbook(layout.source)
    title, sheet = str(layout.options.sheet), layout.sheet
    assert sheet is not None
    positions = {name: at for at, name in enumerate(layout.columns, sheet.first_position) if name in types}
    mixed = [name for name in positions if types[name] == pl.String and name in sheet.models]
    cells = cell_values(workbook.get_sheet_by_name(title, load_merged_cells=False)) if mixed else []
    typed = {
        name: _typed([cells[line - 1][positions[name]] for line in sheet.lines], sheet.models[name][0])
        for name in mixed
    }
    looks = _looks(Package(io.BytesIO(content)), title, sheet, positions) if is_xlsx(content) else {}
    known, rows = [typed.get(name, {}) for name in types], sheet_rows(blocks, types)

    def retyped() -> Iterable[Sequence[Any]]:
        yield next(rows)
        for row in rows:
            yield [own.get(cell, cell) for own, cell in zip(known, row, strict=True)]

    write_workbook({title: retyped()}, file, looks=[looks.get(name, Look()) for name in types])


def _typed(cells: Sequence[Any], kind: str) -> dict[str, Any]:
    """One `n/a` makes a column of numbers text. This gives back the cells of its usual `kind`, by their text."""
    return {cell_text(cell): cell for cell in cells if KINDS.get(type(cell)) == kind}


def _looks(package: Package, title: str, sheet: Sheet, positions: Mapping[str, int]) -> dict[str, Look]:
    """A column's number format is that of its first cell of the usual kind."""
    widths, styles = dict[int, float](), dict[tuple[int, int], int]()
    models = {name: (sheet.models[name][1], at) for name, at in positions.items() if name in sheet.models}
    wanted, line = {line for line, _ in models.values()}, 0
    with package.archive.open(package.sheet_part(title)) as part:
        for _, element in etree.iterparse(part, tag=("{*}col", "{*}row"), resolve_entities=False, huge_tree=True):
            if element.tag.endswith("col"):
                span = range(int(element.get("min")) - 1, int(element.get("max")))
                widths |= dict.fromkeys(span, float(element.get("width", 0)))
            elif (line := int(element.get("r", line + 1))) > max(wanted, default=0):
                break
            elif line in wanted:
                at = -1
                for cell in element.iterfind("{*}c"):
                    at = place(cell.get("r"))[1] if cell.get("r") else at + 1
                    styles[line, at] = int(cell.get("s", 0))
            element.clear()
    formats = _number_formats(package)
    own = {name: formats.get(styles.get(model, 0)) for name, model in models.items()}
    return {name: Look(widths.get(at), own.get(name)) for name, at in positions.items()}


def _number_formats(package: Package) -> dict[int, str | int]:
    """For each style of a cell."""
    if (styles := package.styles) is None:
        return {}
    codes = {int(each.get("numFmtId")): each.get("formatCode") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    numbers = (int(each.get("numFmtId", 0)) for each in styles.iterfind("{*}cellXfs/{*}xf"))
    return {at: codes.get(number, number) for at, number in enumerate(numbers)}
