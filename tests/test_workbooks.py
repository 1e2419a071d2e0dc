"""Workbooks. openpyxl makes and checks them, as a reader and writer independent of ours."""

import zipfile
from datetime import date, datetime, time

import openpyxl
import polars as pl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font

import pumice
from pumice import InputError, Recipe
from pumice.steps import Replace


def values(path, sheet=0):
    return [list(row) for row in openpyxl.load_workbook(path).worksheets[sheet].values]


@pytest.fixture
def book(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Orders")
    sheet["A1"] = "Orders in March"
    rows = [[None, f"0{n}", "Lisbon", n, date(2024, 3, n), f"=D{n + 3}*2"] for n in range(1, 13)]
    rows[2][2], rows[4][3], rows[5][4], rows[6][3] = "Lisobn", " 5 ", "6 Mar 2024", "#N/A"
    for row in [[], [None, "code", "town", "items", "sent", "double"], *rows, [None, "Total", None, 71]]:
        sheet.append(row or [None])
    sheet["C6"].font = Font(bold=True)
    (chart := BarChart()).add_data(Reference(sheet, 4, 4, 4, 15))
    sheet.add_chart(chart)
    book.save(path := tmp_path / "book.xlsx")
    return path


def test_the_table_is_found_in_its_sheet(book):
    result = pumice.apply(Recipe(), book)
    assert result.data.columns == ["code", "town", "items", "sent", "double"]
    assert result.data.rows()[6] == ("07", "Lisbon", "#N/A", "2024-03-07", None)
    assert result.data.height == 12
    notes = " ".join(result.notes)
    assert all(part in notes for part in ["sheet 'Orders'", "Lines 1 to 2", "Line 16 is a total", "12 formulas"])


def test_a_sheet_is_chosen_by_name_or_number(book):
    assert pumice.profile(book, sheet=1).layout.columns == pumice.profile(book, sheet="sheet").layout.columns
    with pytest.raises(InputError, match="It has 'Sheet' and 'Orders'"):
        pumice.profile(book, sheet="Sales")


def test_changes_are_patched_into_a_copy(book, tmp_path):
    pumice.clean(book, tmp_path / "run", accept="all")
    wanted, cleaned = values(book, 1), tmp_path / "run" / "clean.xlsx"
    wanted[5][2], wanted[7][3], wanted[8][4], wanted[9][3] = "Lisbon", 5, datetime(2024, 3, 6), None
    assert values(cleaned, 1) == wanted
    assert openpyxl.load_workbook(cleaned)["Orders"]["C6"].font.bold
    with zipfile.ZipFile(book) as before, zipfile.ZipFile(cleaned) as after:
        differing = [name for name in before.namelist() if before.read(name) != after.read(name)]
    assert sorted(differing) == ["xl/workbook.xml", "xl/worksheets/sheet2.xml"]
    assert pumice.apply(tmp_path / "run", book, tmp_path / "again.xlsx").output.read_bytes() == cleaned.read_bytes()
    assert pumice.restore(tmp_path / "run", tmp_path / "back.xlsx").output.read_bytes() == book.read_bytes()


def test_highlight_marks_and_lists_the_changes(book, tmp_path):
    pumice.clean(book, tmp_path / "run", highlight=True)
    cleaned = openpyxl.load_workbook(tmp_path / "run" / "clean.xlsx")
    assert [cleaned["Orders"][cell].fill.patternType for cell in ("C5", "C6")] == [None, "solid"]
    assert cleaned["Orders"]["C6"].font.bold
    assert list(cleaned["Pumice changes"].values)[1][:4] == ("C6", "town", "Lisobn", "Lisbon")


def test_a_formula_is_never_overwritten(tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(source := tmp_path / "book.xlsx") as book:
        (sheet := book.add_worksheet()).write_column(0, 0, ["town"] + ["Lisbon"] * 9)
        sheet.write_formula(10, 0, '="Lis"&"obn"', value="Lisobn")
    assert pumice.clean(source, accept="all").findings.frame.select("suggestion", "status").rows() == [
        ("Lisbon", "suggested")
    ]
    with pytest.raises(InputError, match="formula"):
        pumice.apply(Recipe((Replace(column="town", values={"Lisobn": "x"}),)), source, tmp_path / "out.xlsx")


def test_text_stays_text_and_types_stay_types(tmp_path):
    texts = ["=1+1", "007", " a\r\nb ", "_x000A_", "<r>x</r>", "\x01", "https://example.org"]
    frame = pl.DataFrame({"text": texts, "n": range(7), "x": 0.5, "day": date(2024, 1, 2), "ok": True})
    pumice.convert(frame.with_columns(long=2**60), out := tmp_path / "out.xlsx")
    assert pumice.apply(Recipe(), out).data.equals(frame.with_columns(long=pl.lit(str(2**60))))
    assert openpyxl.load_workbook(out).active["A2"].data_type == "s"
    for text in texts:
        pumice.apply(Recipe((Replace(column="text", values={"007": text}),)), out, patched := tmp_path / "patched.xlsx")
        assert pumice.apply(Recipe(), patched).data["text"][1] == text


def test_the_end_of_a_day_does_not_become_its_start(tmp_path):
    book = openpyxl.Workbook()
    for row in (["closes"], [time(18)], [time(19)], [time(20)], ["never"]):
        book.active.append(row)
    book.save(source := tmp_path / "hours.xlsx")
    step = Replace(column="closes", values={"18:00:00": "24:00:00", "19:00:00": "23:00:00"})
    pumice.apply(Recipe((step,)), source, out := tmp_path / "out.xlsx")
    assert values(out) == [["closes"], ["24:00:00"], [time(23)], [time(20)], ["never"]]


def test_what_a_sheet_cannot_hold_is_refused(tmp_path):
    with pytest.raises(InputError, match="32,767 characters"):
        pumice.convert(pl.DataFrame({"a": ["x" * 40_000]}), tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == []


def test_an_ods_file_comes_back_as_xlsx(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    cell = f"<table:table-row>{cell}</table:table-row>"
    rows = "".join(map(cell.format, ["town"] + ["Lisbon"] * 9 + ["Lisobn"]))
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    table = f'<table:table table:name="T">{rows}</table:table>'
    body = f"<office:body><office:spreadsheet>{table}</office:spreadsheet></office:body>"
    with zipfile.ZipFile(source := tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {spaces}>{body}</office:document-content>")
    pumice.clean(source, tmp_path / "run")
    assert values(tmp_path / "run" / "clean.xlsx") == [["town"]] + [["Lisbon"]] * 10
    assert pumice.restore(tmp_path / "run", tmp_path / "back.ods").output.read_bytes() == source.read_bytes()
    assert values(pumice.restore(tmp_path / "run", tmp_path / "0.xlsx", step=0).output)[-1] == ["Lisobn"]


@pytest.fixture
def customers(tmp_path):
    """As a program exports it: a cover, a title, formats, and a total that was never worked out."""
    book = openpyxl.Workbook()
    for row in ["Owner", "Sales"], ["Period", "Q4"]:
        book.active.append(row)
    sheet = book.create_sheet("Customers")
    rows = [[f"Shop {n}", 1000 + n, date(2024, 1, n), n + 0.5] for n in range(1, 25)]
    rows[3][2:] = "unknown", "n/a"
    for row in [["Customers"], [None], ["name", "zip", "since", "sales"], *rows, rows[0]]:
        sheet.append(row)
        for cell, code in zip(sheet[sheet.max_row][1:], ["00000", "DD.MM.YYYY", "0.00"], strict=False):
            cell.number_format = code
    sheet.append(["Total", None, None, "=SUM(D4:D28)"])
    sheet.column_dimensions["A"].width = 40
    book.save(path := tmp_path / "customers.xlsx")
    return path


def test_a_cover_of_labels_and_a_total_without_a_result_are_passed_over(customers):
    assert pumice.apply(Recipe(), customers).data["name"].to_list() == [f"Shop {n}" for n in [*range(1, 25), 1]]


def test_merged_rows_keep_their_types_and_formats(customers, tmp_path):
    result = pumice.dedupe(customers, out := tmp_path / "merged.xlsx", merge=True, block="name")
    sheet = openpyxl.load_workbook(out)["Customers"]
    assert [(cell.value, cell.number_format) for cell in sheet[2][1:4]] == [
        (1001, "00000"),
        (datetime(2024, 1, 1), "DD.MM.YYYY"),
        (1.5, "0.00"),
    ]
    assert (sheet.max_row, sheet["C5"].value, int(sheet.column_dimensions["A"].width)) == (25, "unknown", 40)
    assert "other sheets" in result.notes[-1]


@pytest.mark.parametrize(
    "call",
    [
        "convert in.csv",
        "pseudonymize in.csv --columns a --key-file k",
        "dedupe in.csv",
        "link in.csv in.csv",
        "check in.csv --rules a.rules",
        "query in.csv a.sql",
    ],
)
def test_one_sheet_never_replaces_several(command, customers, save, call):
    for name, content in {"in.csv": "a,b\nx,1\n", "a.rules": "unique a", "a.sql": "select * from t"}.items():
        save(content, name)
    before = customers.read_bytes()
    assert "other sheets" in command(*call.split(), "-o", customers).stderr
    assert customers.read_bytes() == before


def test_clean_with_dedupe_keeps_types_and_formats_too(customers, tmp_path):
    assert "other sheets" in pumice.clean(customers, tmp_path / "run", dedupe=True).notes[-1]
    cell = openpyxl.load_workbook(tmp_path / "run" / "clean.xlsx")["Customers"]["D2"]
    assert (cell.value, cell.number_format) == (1.5, "0.00")


@pytest.mark.parametrize(
    "write",
    [
        lambda data, book: pumice.associations(data, book),
        lambda data, book: pumice.transform(data, "numbers a", problems=book),
    ],
)
def test_a_report_does_not_replace_a_workbook_of_several_sheets(save, tmp_path, write):
    (book := openpyxl.Workbook()).create_sheet("notes")
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(pumice.InputError, match="other sheets"):
        write(save("a,b\nx,y\nx,y\n"), path)
    assert "notes" in openpyxl.load_workbook(path).sheetnames
