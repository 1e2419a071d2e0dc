"""Patching changed cells into a copy of a workbook, so that its other sheets, formulas, charts and styles survive."""

import copy
import io
import re
from datetime import datetime, time, timedelta
from typing import BinaryIO

import polars as pl
from python_calamine import SheetTypeEnum

from pumice.formats.excel.package import Element, Package, child, place, reference, set_text
from pumice.formats.excel.reading import cell_values, is_xlsx, open_workbook
from pumice.formats.excel.writing import write_workbook
from pumice.model.errors import InputError
from pumice.model.layout import Layout
from pumice.model.table import ROW

_MARK = "FFFFF2B3"  # a pale yellow
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?(e[+-]?[0-9]+)?")
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")  # the schema's order


def patch_workbook(layout: Layout, changes: pl.DataFrame, file: BinaryIO) -> None:
    """Make `changes` (ROW, column, text). If they also have `old` and `reason`, mark them and list them on a sheet."""
    workbook, content = open_workbook(layout.source)
    if not is_xlsx(content):
        titles = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        write_workbook(
            {title: cell_values(workbook.get_sheet_by_name(title, load_merged_cells=False)) for title in titles},
            saved := io.BytesIO(),
        )
        title = Package(saved).workbook.find("{*}sheets")[titles.index(str(layout.options.sheet))].get("name")
        content = saved.getvalue()
    else:
        title = layout.options.sheet
    package, sheet = Package(io.BytesIO(content)), layout.sheet
    assert sheet is not None
    if (locked := changes.join(sheet.locked, [ROW, "column"], "semi")).height:
        raise InputError(
            f"A step would overwrite a formula or a merged cell in {locked['column'][0]!r}, row {locked[ROW][0]:,}. "
            "Remove the step, or write to .csv."
        )
    cells, marker = _Cells(package, title), _Marker(package) if "reason" in changes.columns else None
    positions = {name: at for at, name in enumerate(layout.columns, sheet.first_position)}
    listing = [["Cell", "Column", "Before", "After", "Reason"]]
    for change in changes.sort(ROW, maintain_order=True).iter_rows(named=True):
        name, line = change["column"], sheet.lines[change[ROW] - 1]
        cells.set(cell := cells.at(line, positions[name]), change["text"], sheet.models.get(name))
        if marker:
            marker.mark(cell)
            listing.append([reference(line, positions[name]), name, change["old"], change["text"], change["reason"]])
    if marker:
        _write_list(package.add_sheet("Pumice changes"), listing)
    _ask_for_recalculation(package.workbook)
    package.write(file)


class _Cells:
    def __init__(self, package: Package, title: str) -> None:
        self._rows, line = {}, 0
        for row in package.tree(package.sheet_part(title)).iterfind("{*}sheetData/{*}row"):
            self._rows[line := int(row.get("r", line + 1))] = row
        settings = package.workbook.find("{*}workbookPr")
        from_1904 = settings is not None and settings.get("date1904") in ("1", "true")
        self._epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)

    def at(self, line: int, position: int) -> Element:
        """The cell, made if the sheet has none there."""
        row, before, at = self._rows[line], 0, -1
        for cell in row.iterfind("{*}c"):
            at = place(cell.get("r"))[1] if cell.get("r") else at + 1
            cell.set("r", reference(line, at))
            if at == position:
                return cell
            before += at < position
        row.attrib.pop("spans", None)
        row.insert(before, cell := child(row, "c", r=reference(line, position)))
        return cell

    def set(self, cell: Element, text: str | None, model: tuple[str, int] | None) -> None:
        """Give a cell a value of its column's usual kind, if the text is one."""
        if cell.find("{*}f") is not None:
            raise InputError(f"A step would overwrite the formula in {cell.get('r')}. Remove it, or write to .csv.")
        was_text = cell.attrib.pop("t", "n") not in ("n", "b") or not len(cell)
        cell[:] = []
        if text is None:
            return
        if not model or (value := self._stored(text, model[0])) is None:
            set_text(cell, text)
            return
        child(cell, "v").text = value
        if model[0] == "boolean":
            cell.set("t", "b")
        if was_text:  # it needs the number format that its neighbours have
            cell.set("s", self.at(model[1], place(cell.get("r"))[1]).get("s", "0"))

    def _stored(self, text: str, kind: str) -> str | None:
        if kind not in ("date", "time"):
            number = text if _NUMBER.fullmatch(text) else None
            return {"boolean": {"true": "1", "false": "0"}.get(text), "number": number}.get(kind)
        if kind == "time" and text.startswith("24"):  # Python reads the end of a day as 00:00
            return None
        try:
            moment = (
                datetime.fromisoformat(text)
                if kind == "date"
                else datetime.combine(self._epoch, time.fromisoformat(text))
            )
            days = (moment - self._epoch) / timedelta(days=1)
        except ValueError, TypeError:
            return None
        return repr(days) if re.match(r"\d+[-:]", text) and (kind == "time" or days > 60) else None


class _Marker:
    """Gives cells a fill, and keeps the rest of their style."""

    def __init__(self, package: Package) -> None:
        if (styles := package.styles) is None:
            raise InputError(
                "The workbook has no styles to mark cells with. Save it in a spreadsheet, or drop --highlight."
            )
        fills, self._styles = styles.find("{*}fills"), styles.find("{*}cellXfs")
        self._fill = str(len(fills))
        child(child(child(fills, "fill"), "patternFill", patternType="solid"), "fgColor", rgb=_MARK)
        fills.set("count", str(len(fills)))
        self._marked: dict[str, str] = {}

    def mark(self, cell: Element) -> None:
        if (plain := cell.get("s", "0")) not in self._marked:
            self._marked[plain] = str(len(self._styles))
            self._styles.append(style := copy.deepcopy(self._styles[int(plain)]))
            style.attrib.update({"fillId": self._fill, "applyFill": "1"})
            self._styles.set("count", str(len(self._styles)))
        cell.set("s", self._marked[plain])


def _write_list(data: Element, rows: list[list[str]]) -> None:
    for line, texts in enumerate(rows, 1):
        row = child(data, "row", r=str(line))
        for position, text in enumerate(texts):
            set_text(child(row, "c", r=reference(line, position)), text or "")


def _ask_for_recalculation(workbook: Element) -> None:
    """The results stored beside formulas may rest on cells that have changed."""
    if (settings := workbook.find("{*}calcPr")) is None:
        earlier = [part for name in _BEFORE_CALCULATION for part in workbook.iterfind("{*}" + name)]
        earlier[-1].addnext(settings := child(workbook, "calcPr"))
    settings.set("fullCalcOnLoad", "1")
