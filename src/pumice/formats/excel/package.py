"""An xlsx file as the zip of XML parts that it is (ECMA-376). Parts that are not touched are copied as they are."""

import posixpath
import re
import zipfile
from typing import Any, BinaryIO

from lxml import etree

from pumice.values.column_letters import column_letters, column_number

Element = Any  # lxml's own element types are private


def child(parent: Element, name: str, /, **attributes: str) -> Element:
    """A new last child in its parent's namespace, which differs between strict and transitional files."""
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name), attributes)


def reference(line: int, position: int) -> str:
    """A cell's name, from a line that counts from 1 and a position that counts from 0.

    >>> reference(7, 27), place("AB7")
    ('AB7', (7, 27))
    """
    return f"{column_letters(position + 1)}{line}"


def place(name: str) -> tuple[int, int]:
    letters = name.rstrip("0123456789")
    return int(name[len(letters) :]), column_number(letters.replace("$", "").upper()) - 1


def set_text(cell: Element, text: str) -> None:
    """An inline string, which no spreadsheet takes for a formula."""
    cell.set("t", "inlineStr")
    escaped = re.sub(
        r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)", lambda char: f"_x{ord(char[0]):04X}_", text
    )
    holder = child(child(cell, "is"), "t")
    holder.text = escaped
    holder.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


class Package:
    def __init__(self, file: BinaryIO) -> None:
        self.archive = zipfile.ZipFile(file)
        self._trees: dict[str, Element] = {}
        self._as_read: dict[str, bytes] = {}
        self.workbook_name = self._target("", self._relation("", "Type", "/officeDocument"))

    def tree(self, name: str) -> Element:
        """A part, to read or to change."""
        if name not in self._trees:
            self._trees[name] = etree.fromstring(
                self.archive.read(name), etree.XMLParser(resolve_entities=False, huge_tree=True)
            )
            if name.endswith(".rels"):  # the only parts that are read and often not changed
                self._as_read[name] = etree.tostring(self._trees[name])
        return self._trees[name]

    @property
    def workbook(self) -> Element:
        return self.tree(self.workbook_name)

    @property
    def styles(self) -> Element | None:
        relation = self._relation(self.workbook_name, "Type", "/styles")
        return None if relation is None else self.tree(self._target(self.workbook_name, relation))

    def sheet_part(self, title: str) -> str:
        sheet = next(sheet for sheet in self.workbook.iter("{*}sheet") if sheet.get("name") == title)
        wanted = sheet.get(self._id_attribute(sheet))
        relation = next(entry for entry in self._relations(self.workbook_name) if entry.get("Id") == wanted)
        return self._target(self.workbook_name, relation)

    def add_sheet(self, title: str) -> Element:
        """A new last sheet, with a number after its title if that is taken. Gives the element that holds its rows."""
        sheets = self.workbook.find("{*}sheets")
        number, titles = max(int(sheet.get("sheetId")) for sheet in sheets) + 1, [s.get("name").lower() for s in sheets]
        entry = child(
            sheets, "sheet", name=f"{title} {number}" if title.lower() in titles else title, sheetId=str(number)
        )
        entry.set(self._id_attribute(sheets[0]), relation_id := f"pumice{number}")
        target, like = f"worksheets/pumice{number}.xml", self._relation(self.workbook_name, "Type", "/worksheet")
        child(self._relations(self.workbook_name), "Relationship", Id=relation_id, Type=like.get("Type"), Target=target)
        name = posixpath.join(posixpath.dirname(self.workbook_name), target)
        kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"
        child(self.tree("[Content_Types].xml"), "Override", PartName="/" + name, ContentType=kind)
        space = etree.QName(sheets).namespace
        sheet = self._trees[name] = etree.Element(etree.QName(space, "worksheet"), nsmap={None: space})  # type: ignore[dict-item]
        child(child(sheet, "cols"), "col", min="2", max="5", width="32", customWidth="1")
        return child(sheet, "sheetData")

    def write(self, file: BinaryIO) -> None:
        with zipfile.ZipFile(file, "w") as copy:
            for name in dict.fromkeys([*self.archive.namelist(), *self._trees]):
                tree = self._trees.get(name)
                if name in self._as_read and etree.tostring(self._trees[name]) == self._as_read[name]:
                    tree = None
                content = (
                    self.archive.read(name) if tree is None else etree.tostring(tree, encoding="UTF-8", standalone=True)
                )
                copy.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

    def _relations(self, owner: str) -> Element:
        return self.tree(posixpath.join(posixpath.dirname(owner), "_rels", posixpath.basename(owner) + ".rels"))

    def _relation(self, owner: str, attribute: str, ending: str) -> Element:
        return next((entry for entry in self._relations(owner) if entry.get(attribute).endswith(ending)), None)

    @staticmethod
    def _target(owner: str, relation: Element) -> str:
        return str(posixpath.normpath(posixpath.join("/", posixpath.dirname(owner), relation.get("Target")))[1:])

    @staticmethod
    def _id_attribute(sheet: Element) -> str:
        return str(next(name for name in sheet.attrib if name.endswith("}id")))
