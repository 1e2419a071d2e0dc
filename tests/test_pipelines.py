"""Named tables, map, view and the exceptions file."""

import csv
import shutil
from datetime import date
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import pumice
from pumice import InputError, Recipe

SALES = "id,zip,n,price\n1,01067,9,3.40\n2,10115,10,21.5\n3,01067,1,100\n"
TOWNS = "zip,town\n01067, Dresden\n10115,Berlin\n"


def test_a_saved_recipe_takes_next_months_files(command, save):
    save(SALES, "may.csv"), save(TOWNS, "towns.csv"), save("zip;town\n01067;DD\n", "new.csv")
    steps = "towns: trim town", "large = select n > 5", "lookup towns on=zip"
    options = "--input", "towns=towns.csv", "--write", "large=large.csv", "--recipe", "r.yaml"
    assert command("transform", "may.csv", *steps, "-o", "a.csv", *options).exit_code == 0
    assert pl.read_csv("a.csv")["town"].to_list() == ["Dresden", "Berlin", "Dresden"]
    assert pl.read_csv("large.csv")["id"].to_list() == [1, 2]
    assert command("apply", "r.yaml", "may.csv", "-o", "b.csv").exit_code == 0
    assert Path("b.csv").read_bytes() == Path("a.csv").read_bytes()
    assert command("apply", "r.yaml", "may.csv", "--input", "towns=new.csv", "-o", "c.csv").exit_code == 0
    assert pl.read_csv("c.csv")["town"].to_list() == ["DD", None, "DD"]


RECIPE = """
recipe: 1
inputs: {sales: may.csv, towns: {file: towns.csv, separator: ","}, spare: spare.csv}
steps:
- {step: join, table: sales, file: towns, on: zip, result: both}
"""


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-o towns.csv", "never written to"),
        ("-o spare.csv", "never written to"),
        ("--write both=may.csv", "never written to"),
        ("--input sales=june.csv -o june.csv", "never written to"),
        ("--input sales=june.csv -o may.csv", "never written to"),
        ("-o a.csv --write both=a.csv", "same name"),
        ("-o a.csv --write neither=b.csv", "no table 'neither'"),
        ("-o a.csv --input sale=june.csv", "No step reads the input sale"),
        ("june.csv -o a.csv", "No step reads INPUT"),
        ("-o a.csv --input sales", "NAME=FILE"),
        ("-o a.csv --exceptions june.csv", "not replaced"),
        ("-o a.csv --exceptions e.parquet", ".xlsx"),
        ("-o a.csv --corrected june.csv", "no column exception_step"),
    ],
)
def test_a_wrong_call_writes_nothing(command, save, tmp_path, words, cause):
    files = {"may.csv": SALES, "june.csv": SALES, "spare.csv": SALES, "towns.csv": TOWNS, "r.yaml": RECIPE}
    for name, text in files.items():
        save(text, name)
    done = command("apply", "r.yaml", *words.split())
    assert (done.exit_code, cause in done.stderr) == (2, True), done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_frames_are_inputs_too(save):
    first = pumice.transform(
        save(SALES), ["b = trim id,zip", "b: append more"], inputs={"more": pl.DataFrame({"id": [4]})}
    )
    assert (first.table.height, first.tables["input"].height) == (4, 3)
    recipe = Recipe.from_yaml(first.recipe.to_yaml())
    assert pumice.apply(recipe, save(SALES), inputs={"more": save(SALES)}).table.height == 6
    with pytest.raises(InputError, match="--input more=FILE"):
        pumice.apply(recipe, save(SALES))


def test_a_column_may_be_called_table():
    assert pumice.transform(pl.DataFrame({"table": [1]}), "rename table=desk").data.columns == ["desk"]


def test_the_example_recipe(command, orders, tmp_path):
    shutil.copytree(orders.parent, tmp_path / "examples")
    assert command("apply", "examples/authors.yaml", "-o", "authors.csv", "--exceptions", "fix.csv").exit_code == 0
    assert pl.read_csv("authors.csv").row(0) == ("Marta Kowalska", "Lakeside Institute", 3)
    assert pl.read_csv("fix.csv")["venue"].to_list() == ["JTB"]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT price, zip FROM t WHERE n > 5 ORDER BY price", [("3.40", "01067"), ("21.5", "10115")]),
        ("SELECT max(n), min(zip), sum(price * n) AS total FROM t", [("10", "01067", "345.60")]),
        ("SELECT n + id FROM t WHERE price = 3.4 OR zip LIKE '1%'", [("10",), ("12",)]),
        ("SELECT n FROM t ORDER BY 1 DESC", [("10",), ("9",), ("1",)]),
        ("SELECT n AS m FROM t ORDER BY m", [("1",), ("9",), ("10",)]),
        ("WITH t AS (SELECT n AS m FROM t) SELECT max(m) FROM t", [("10",)]),
        ("SELECT max(n) FROM (SELECT n / 4 AS n FROM t) AS q", [("2.5",)]),
        ("SELECT max(CASE WHEN id < 3 THEN n END) FROM t", [("10",)]),
        ("SELECT zip, sum(n) AS n FROM input GROUP BY zip ORDER BY n, zip", [("01067", "10"), ("10115", "10")]),
        (
            "SELECT town, avg(s.n) FROM t s JOIN towns USING (zip) GROUP BY town;",
            [(" Dresden", "5.0"), ("Berlin", "10.0")],
        ),
    ],
)
def test_a_view_calculates_with_numbers_and_keeps_their_text(save, engine, sql, expected):
    inputs = {"towns": save(TOWNS, "towns.csv")} if "towns" in sql else {}
    assert (
        pumice.transform(save(SALES), f"view {sql}", inputs=inputs, engine=engine).data.cast(pl.String).rows()
        == expected
    )


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT * FROM read_csv('{}')", "only declared tables"),
        ("SELECT * FROM '{}'", "only declared tables"),
        ("SELECT * FROM t WHERE id IN (SELECT id FROM read_csv('{}'))", "only declared tables"),
        ("WITH x AS (SELECT * FROM read_parquet('{}')) SELECT * FROM t", "only declared tables"),
        ('SELECT * FROM "{}"', "no table"),
        ("COPY t TO '{}'", "one SELECT"),
        ("SELECT * FROM t; DROP TABLE t", "one SELECT"),
        ("DELETE FROM t", "one SELECT"),
        ("SELECT * INTO u FROM t", "one SELECT"),
        ("SELECT FROM WHERE (", "has a fault"),
        ("SELECT 'open FROM t", "has a fault"),
        ("SELECT * FROM t ORDER BY 2", "column's name"),
        ("SELECT nothing FROM t", "nothing"),
        ("SELECT max(n) FROM t", "n/a"),
    ],
)
def test_a_view_refuses(save, sql, cause):
    source = save("id,n\n1,9\n2,10\n3,n/a\n")
    with pytest.raises(InputError, match=cause):
        pumice.transform(source, "view " + sql.format(source))


def test_map_makes_a_row_of_each_match(engine):
    data = pl.DataFrame({"items": ["2 x pen, 10 x ink", "none", None], "id": [1, 2, 3]})
    result = pumice.transform(data, r"map items pattern='(?P<n>\d+) x (?P<item>\w+)'", engine=engine)
    assert result.data.drop("items").rows() == [("2", "pen", 1), ("10", "ink", 1), (None, None, 2), (None, None, 3)]
    assert result.problems.select("row", "value").rows() == [(2, "none")]
    assert pumice.transform(data.head(1), r"map items pattern=\d+ into=n").data["n"].to_list() == ["2", "10"]


def test_map_calls_a_function(engine, monkeypatch):
    monkeypatch.setattr("pumice.model.functions._REGISTERED", {})
    pumice.function("years")(lambda first, last: range(int(first), int(last) + 1))
    data = pl.DataFrame({"a": ["2020", "x", "2020", "2022"], "b": ["2021", "1", "2021", "2021"]})
    result = pumice.transform(data, "map a,b function=years into=year", engine=engine)
    assert result.data["year"].to_list() == ["2020", "2021", None, "2020", "2021", None]
    assert [reason[:23] for reason in result.problems["reason"]] == ["years raised ValueError", "years gave no row"]


def correct(path, changes):
    """Replace cells as a person would, in an editor or a spreadsheet."""
    if Path(path).suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        for cell in (cell for row in book.active for cell in row if cell.value in changes):
            cell.value = changes[cell.value]
        return book.save(path)
    with Path(path).open(newline="") as file:
        rows = [[changes.get(cell, cell) for cell in row] for row in csv.reader(file)]
    with Path(path).open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows(rows)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_corrected_rows_re_enter_at_their_step(command, save, suffix):
    save("d;n;zip\r\n2024-01-31;1;01067\r\nsoon;two;01067\r\n2024-02-01;three;01067\r\n")
    first, second = "first" + suffix, "second" + suffix

    def run(*options):
        return command("transform", "input.csv", "dates d", "numbers n", "-o", "out.csv", *options)

    assert "2 rows went to" in run("--exceptions", first).stdout
    assert pl.read_csv("out.csv").height == 1
    assert run("--exceptions", first).exit_code == 0  # nothing in it is the user's yet
    correct(first, {"soon": "3 March 2024", "three": "3", "01067": "1067"})
    saved = Path(first).read_bytes()
    for options in ("--exceptions", first), ("--corrected", first, "--problems", first):
        assert (run(*options).exit_code, Path(first).read_bytes()) == (2, saved)
    assert "1 row went to" in run("--corrected", first, "--exceptions", second).stdout
    correct(second, {"two": "2"})
    assert run("--corrected", first, "--corrected", second, "--exceptions", "third.csv").exit_code == 0
    assert (
        Path("out.csv").read_bytes() == b"d;n;zip\r\n2024-01-31;1;01067\r\n2024-03-03;2;01067\r\n2024-02-01;3;01067\r\n"
    )
    assert run("--corrected", "third.csv").exit_code == 0


@pytest.mark.parametrize("name", ["fix.csv", "fix.tsv", "fix.xlsx"])
def test_odd_cells_come_back_as_they_were(tmp_path, name):
    odd = [
        "=1+1",
        "'=1",
        "''-5",
        "-5",
        "'a",
        "@x",
        "\tx",
        " a ",
        'a"b',
        "a\nb",
        "a\r\nb",
        "a;b",
        "#",
        "NA",
        "007",
        "é",
        " ",
    ]
    data = pl.DataFrame({"d": "soon", "=note": odd, "day": date(2024, 1, 2), "list": [[1]] * len(odd)})
    file = tmp_path / name
    assert pumice.transform(data, "dates d", exceptions=file).table.height == 0
    assert pumice.transform(data, "dates d", exceptions=file).exceptions.height == len(odd)
    if name == "fix.tsv":
        file.write_bytes(file.read_bytes().replace(b"soon", b"2024-05-06"))
    else:
        correct(file, {"soon": "2024-05-06"})
    assert pumice.transform(data, "dates d", corrected=file).data.equals(data.with_columns(d=pl.lit("2024-05-06")))


def test_only_the_failing_part_of_a_split_row_is_held_back(tmp_path, engine):
    data, steps, file = pl.DataFrame({"n": ["1;x;x;2"]}), ["split n ; rows=true", "numbers n"], tmp_path / "fix.csv"
    assert pumice.transform(data, steps, exceptions=file, engine=engine).data["n"].to_list() == ["1", "2"]
    head, one, other = file.read_text().splitlines()
    file.write_text("\n".join([head, other.replace('"x"', "8"), one.replace('"x"', "7")]))
    assert pumice.transform(data, steps, corrected=file, engine=engine).data["n"].to_list() == ["1", "7", "8", "2"]


def test_a_correction_never_hits_a_stranger(tmp_path):
    may, file = pl.DataFrame({"id": ["a", "b"], "n": ["x", "y"]}), tmp_path / "fix.csv"
    pumice.transform(may, "numbers n", exceptions=file)
    correct(file, {"x": "1", "y": "2"})
    june = pumice.transform(pl.DataFrame({"id": ["c", "a"], "n": ["x", "x"]}), "numbers n", corrected=file)
    assert june.data["n"].to_list() == ["x", "1"]
    assert any("1 corrected row went unused" in note for note in june.notes)
