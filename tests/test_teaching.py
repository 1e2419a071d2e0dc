"""Labels, reviews, last month's decisions and reference tables."""

import openpyxl
import polars as pl
import pytest
from test_clean import places

import pumice
from pumice import InputError
from pumice.values.spreadsheets import is_resaved


def verdicts(result):
    frame = result.findings.frame.drop_nulls("column")
    return {(row, name): rest for row, name, *rest in frame.select("row", "column", "suggestion", "status").rows()}


def with_row(table, numbers):
    return table.with_row_index("row", 1).filter(pl.col("row").is_in(numbers)).cast(pl.String)


def test_a_transformation_is_learned_and_only_suggested(engine):
    names = [(f"{a}{b}son", f"{b.title()}{a.lower()}a") for a in ("Al", "Be", "Co", "Du") for b in ("rt", "nn", "v")]
    truth = pl.DataFrame({"name": [f"{first} {last}" for last, first in names]})
    dirty = pl.DataFrame({"name": [f"{last}, {first}" for last, first in names[:8]] + truth["name"][8:].to_list()})
    labels = with_row(truth, [1, 2, 6, 12])
    assert pumice.clean(dirty, labels=labels, accept="all", engine=engine).data.equals(truth)
    assert pumice.clean(dirty, labels=labels).findings.having("applied")["row"].to_list() == [1, 2, 6]


def test_labels_that_confirm_exceptions_save_the_others():
    table = pl.DataFrame(places([(at * 25 + 1, "city", town) for at, town in enumerate(["ely", "rye", "ayr", "looe"])]))
    assert pumice.clean(table, accept="all").findings.count("applied") == 4
    assert pumice.clean(table, accept="all", labels=with_row(table, [2, 27, 52])).findings.count("applied") == 0


def reports(minority_is_right):
    truth = {f"item {n}": str(100 + 7 * n) for n in range(30)}
    rows = [
        (source, item, price if (source in "de") == minority_is_right else str(int(price) + 1))
        for item, price in truth.items()
        for source in "abcde"
    ]
    return pl.DataFrame(rows, ["source", "item", "price"], orient="row"), truth


def test_labels_show_which_sources_to_trust():
    table, truth = reports(True)
    right = table.with_columns(price=pl.col("item").replace(truth))
    assert pumice.clean(table, labels=with_row(right, [1, 6, 11, 16, 21]), accept="all").data.equals(right)


def test_rounds_of_labels_build_on_each_other(save, command, tmp_path):
    source = save(pl.DataFrame(places([(3, "city", "hoover"), (60, "city", None)])).write_csv())
    command("label", source, "--ask", 2, "-o", file := tmp_path / "labels.xlsx")
    sheet = (book := openpyxl.load_workbook(file)).active
    assert [cell.value for cell in sheet["A"]] == ["row", "4", "61"] and sheet["D2"].number_format == "@"
    sheet["D2"] = "leeds"
    book.save(file)
    assert "may hold your corrections" in command("label", source, "-o", file).stderr
    again = pumice.label(source, file, ask=3, labels=file).data
    assert again["row"].n_unique() == 5 and again["city"][0] == "leeds"
    assert pumice.clean(source, labels=file).data["city"][3] == "leeds"
    (book := openpyxl.load_workbook(file)).create_sheet("my notes")
    book.save(file)
    assert "other sheets" in command("label", source, "--labels", file, "-o", file).stderr


def test_nothing_is_learned_from_what_a_spreadsheet_did(save):
    table = pl.DataFrame({"zip": [f"019{n:02}" for n in range(30)], "day": "2024-03-01", "sum": "=1+1"})
    labels = save("row,zip,day,sum\n1,1900,3/1/2024,'=1+1\n2,1901,3/1/2024,'=1+1\n3,1902,3/1/2024,'=1+1\n", "l.csv")
    result = pumice.clean(table, labels=labels, accept="all")
    assert result.data.equals(table) and "6 changes may be a spreadsheet's" in result.notes[0]


@pytest.mark.parametrize(("text", "message"), [("row,city\n999,x\n", "from 1 to 125"), ("row,x\n1,y\n", "none of")])
def test_faulty_labels_are_refused(text, message, save):
    with pytest.raises(InputError, match=message):
        pumice.clean(pl.DataFrame(places()), labels=save(text))


def test_labels_for_another_file_are_refused():
    table = pl.DataFrame(places())
    with pytest.raises(InputError, match="made for other data"):
        pumice.clean(table[5:], labels=with_row(table, [1, 40, 80, 110]))


def test_one_correction_does_not_rename_a_real_value(tmp_path):
    table = pl.DataFrame({"id": [f"r{n}" for n in range(52)], "name": ["Maria", "Marta"] * 26})
    labels = pl.DataFrame({"row": ["1"], "name": ["Marta"]})
    assert pumice.clean(table, tmp_path / "may", labels=labels, accept="all").findings.count("applied") == 1
    assert pumice.clean(table, previous=tmp_path / "may").findings.count("applied") == 1
    assert pumice.clean(table, tmp_path / "may", force=True).data["name"][0] == "Marta"


def test_corrections_take_their_columns_type():
    table = pl.DataFrame({"kg": [1.5, 2.5], "ok": [True, True]})
    labels = pl.DataFrame({"row": ["2"], "kg": ["71"], "ok": ["FALSE"]})
    assert pumice.clean(table, labels=labels).data.row(1) == (71.0, False)


def test_rejecting_one_repair_leaves_the_others():
    table = pl.DataFrame({"state": ["Delivered", "Returned"] * 50 + ["Deliverd", "Delivred", "Retruned", "Returnd"]})
    findings = pumice.clean(table).findings.frame.drop_nulls("column")
    findings[0, "status"] = "rejected"
    assert pumice.clean(table, review=findings).findings.having("applied")["row"].to_list() == [102, 103, 104]


RESAVED = [
    ("09:30", "9:30"),
    ("2024-01-01", "45292"),
    ("5 Jan 2024", "5-Jan-24"),
    ("12E3", "1.20E+04"),
    (".5", "0.5"),
    ("(12)", "-12"),
    ("東京", "??"),
]
MEANT = [("123456789012", "123456789013"), ("12,500", "12500"), ("5%", "5"), ("31/01/2024", "2024-01-31")]


def test_what_a_spreadsheet_does_is_told_from_what_a_person_does():
    before, after = map(pl.Series, zip(*RESAVED, *MEANT, strict=True))
    assert is_resaved(before, after, False).to_list() == [True] * len(RESAVED) + [False] * len(MEANT)


def test_a_review_is_applied_and_remembered(save, tmp_path):
    changes = [(3, "city", "hoover"), (30, "city", "cowarts"), (60, "city", None), (80, "city", "opelikx")]
    source, run = save(pl.DataFrame(places(changes)).write_csv()), tmp_path / "may"
    pumice.clean(source, run)
    findings = pl.read_csv(run / "findings.csv", infer_schema=False)
    findings = findings.with_columns(status=pl.Series(["Accepted", "rejected", "suggested", "suggested"]))
    findings[2, "suggestion"] = "albertville"
    findings.write_csv(run / "findings.csv")
    result = pumice.clean(source, run, review=run / "findings.csv", force=True)
    wanted = ["birmingham", "cowarts", "albertville", "opelikx"]
    assert result.data["city"][[3, 30, 60, 80]].to_list() == wanted and (31, "city") not in verdicts(result)
    assert pumice.apply(run, source).data.equals(result.data)

    june = pl.DataFrame(places([(5, "city", "hoover"), (33, "city", "cowarts"), (110, "city", "killen")]))
    later = verdicts(pumice.clean(june.with_columns(id="j" + pl.col("id")), tmp_path / "june", previous=run))
    assert later == {(6, "city"): ["birmingham", "applied"], (111, "city"): ["florence", "suggested"]}
    assert (tmp_path / "june" / "decisions.parquet").exists()


def test_last_months_value_is_only_suggested(tmp_path):
    may = pl.DataFrame({"id": [f"C{n}" for n in range(30)], "street": [f"{n * 7} Mill Road" for n in range(30)]})
    pumice.clean(may, tmp_path / "may")
    june = may.clone()
    june[4, "street"] = "1 Park Lane"
    result = pumice.clean(june, previous=tmp_path / "may", accept="all")
    assert verdicts(result) == {(5, "street"): ["28 Mill Road", "suggested"]}


def test_a_reference_repairs_and_vouches(engine):
    towns = pl.DataFrame({"ZIP": ["1", "2", "3", "4", "5"], "Town": ["Alder", "Birch", "Cedar", "Damson", "Elder"]})
    table = pl.DataFrame(
        {"zip": [*"11111111234512"], "town": [*["Alder"] * 8, "Birch", "Cedra", "Oak", "Elder", None, "Birch"]}
    )
    assert verdicts(pumice.clean(table, reference=towns, engine=engine)) == {
        (10, "town"): ["Cedar", "applied"],
        (11, "town"): ["Damson", "suggested"],
        (13, "town"): ["Alder", "suggested"],
    }


def test_findings_are_reviewed_in_a_workbook(save, command, tmp_path):
    source = save(pl.DataFrame(places([(3, "city", "hoover"), (60, "city", "selma")])).write_csv())
    assert command("clean", source, "--xlsx", "-o", "run").exit_code == 0
    book = openpyxl.load_workbook(file := tmp_path / "run" / "findings.xlsx")
    names, *rows = book.active.rows
    findings = [{name.value: cell for name, cell in zip(names, row, strict=True)} for row in rows]
    next(each for each in findings if each["value"].value == "hoover")["status"].value = "accepted"
    book.save(file)
    assert pumice.clean(source, review=file).data.to_dicts() == places([(60, "city", "selma")])
