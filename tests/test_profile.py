import random

import polars as pl
import pytest

import pumice


def profiled(values, name="x"):
    return pumice.profile(pl.DataFrame({name: values}, {name: pl.String})).columns[name]


TYPES = [
    (["1", "-20", "300"], "integer", ""),
    (["1.0", "2.0"], "integer", ""),
    (["1.5", "2", "1e3"], "decimal", ""),
    (["1.234,5", "2,75"], "decimal", "decimal comma"),
    (["$1,200.50", "$3"], "decimal", "$"),
    (["12 kg", "3 KG", "4kgs"], "integer", "kg"),
    (["１２.５", "3"], "decimal", ""),
    (["01001", "35233"], "code", ""),
    (["89014103211118510720", "89014103211118510721"], "code", ""),
    (["AB-12", "CD-345"], "code", ""),
    (["2024-01-31", "2024-02-01"], "date", "YYYY-MM-DD"),
    (["31/01/2024", "01/02/2024"], "date", "DD/MM/YYYY"),
    (["1/31/24", "2/1/24"], "date", "MM/DD/YY"),
    (["01/02/2024", "03/04/2024"], "date", "DD/MM/YYYY or MM/DD/YYYY"),
    (["5 Jan 2024", "17 May 2023"], "date", "DD Mon YYYY"),
    (["2024-01-31T10:00:00Z", "2024-01-31T10:00:00.5+01:00"], "datetime", "YYYY-MM-DDThh:mm:ss±zone"),
    (["7:10 a.m.", "11:45 p.m."], "time", "hh:mm am/pm"),
    (["yes", "No", "Y"], "boolean", ""),
    (["M", "F", "F", "F"], "category", ""),
    (["10.0.0.1", "2001:db8::1"], "ip", ""),
    (["1.2.10", "1.3.0"], "code", ""),
    (["a@example.org", "b.c@example.com"], "email", ""),
    (["https://example.org/a", "www.example.org"], "url", ""),
    (["left at the door", "rang twice, no answer"], "text", ""),
    ([None, "N/A"], "empty", ""),
]


@pytest.mark.parametrize(("values", "name", "detail"), TYPES)
def test_types(values, name, detail):
    column = profiled(values)
    assert (column.type.name, column.type.detail, column.misfits) == (name, detail, 0)


def test_one_date_anywhere_settles_day_and_month():
    column = profiled(["01/02/2024", "03/04/2024"] * 40_000 + ["12/31/2024"])
    assert (column.type.format, column.type.rival_format) == ("%m/%d/%Y", None)


def test_a_spreadsheets_day_numbers_are_pointed_out():
    assert "day numbers" in pumice.profile(pl.DataFrame({"due_date": ["45292", "45300"]})).notes[0]


def test_undecided_dates_are_said_so_and_not_ordered():
    result = pumice.profile(pl.DataFrame({"paid": ["01/02/2024", "03/04/2024"]}))
    assert "day or the month" in result.notes[0]
    assert result.to_dict()["columns"][0]["quantiles"] is None


@pytest.mark.parametrize(
    ("values", "missing"),
    [
        (["NO", "NL", "NA", "N/A"], ["N/A"]),
        (["EMEA", "APAC", "NA"], []),
        (["1", "2", "NA", "-", "unknown", " ", None], ["", " ", "-", "NA", "unknown"]),
        (["Oslo", "Rome", "NA", "null", "?"], ["?", "NA", "null"]),
        (["None", "Mild", "Severe"], []),
        (["Fe", "Na", "Cu"], []),
        (["Mae", "Nan", "Null", "NaN"], ["NaN"]),
        (["+", "-", "+"], []),
    ],
)
def test_missing_depends_on_the_column(values, missing):
    assert sorted(profiled(values).missing_spellings) == missing


def test_summaries_agree_with_plain_python(engine):
    rng = random.Random(1)
    numbers = [rng.choice([rng.randrange(50), 7]) for _ in range(501)]
    words = [rng.choice(["A-1", "B-22", "C-3"]) for _ in numbers]
    frame = pl.DataFrame({"n": numbers, "word": words, "twin": words, "same": "k", "none": None})
    result = pumice.profile(frame, engine=engine).to_dict()
    n, word = result["columns"][:2]
    assert n["quantiles"] == dict(zip(["min", "p25", "median", "p75", "max"], sorted(numbers)[::125], strict=True))
    assert (n["distinct"], n["top_values"][0]) == (len(set(numbers)), {"value": "7", "count": numbers.count(7)})
    assert word["structures"][0]["structure"] == "<1 capital>-<digits 1-22>"
    assert result["duplicate_rows"] == 501 - len(set(zip(numbers, words, strict=True)))
    assert (result["empty_columns"], result["constant_columns"]) == (["none"], ["same"])
    assert result["identical_columns"] == [["word", "twin"]]


def test_columns_with_the_same_values_in_other_rows_are_not_identical():
    assert pumice.profile(pl.DataFrame({"a": [1, 2], "b": [2, 1]})).table.identical_columns == []


def test_a_log_whose_times_have_no_year_is_known_as_one():
    times = [f"Apr  5 07:{at // 60:02}:{at % 60:02}" for at in range(200)]
    table = pl.DataFrame({"timestamp": times, "host": "gate", "src_ip": [f"10.0.0.{at}" for at in range(200)]})
    assert "timestamp runs in time order" in pumice.profile(table).table.log_signs
