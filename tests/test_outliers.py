import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import pumice
from pumice.anomalies.forest import total_depths
from pumice.anomalies.neighbours import References
from pumice.anomalies.space import on_grid

ROW_METHODS, COLUMN_METHODS = ["ensemble", "distance", "density", "isolation"], ["mad", "iqr", "zscore"]


def trips(rows=1000):
    rng = np.random.default_rng(5)
    km = rng.normal(30, 6, rows)
    return pl.DataFrame(
        {
            "trip": np.arange(rows),
            "phone": rng.choice(["Aster", "Birch", "Cedar", "Dahlia"], rows),
            "version": rng.choice(["v7", "v8", "v9", "v10"], rows),
            "km": km.round(1),
            "minutes": (2 * km + rng.normal(0, 1, rows)).round(1),
            "fuel": (km / 10 + rng.normal(0, 0.05, rows)).round(2),
            "day": np.datetime64("2024-01-01") + rng.integers(0, 300, rows),
        }
    ).cast(pl.String)


def changed(table, row, **cells):
    return table.with_columns(table[name].clone().scatter(row - 1, value) for name, value in cells.items())


def reasons(table, **options):
    return dict(pumice.outliers(table, **options).found.select("row", "outlier_reason").rows())


@pytest.mark.parametrize("method", ROW_METHODS + COLUMN_METHODS)
def test_a_wild_row_ranks_first_on_any_engine(method, engine):
    table = changed(changed(trips(300), 40, km="400", minutes="800", fuel="40"), 7, km=None, phone=None)
    result = pumice.outliers(table, method=method, share="0.3%", engine=engine)
    assert result.found["row"].to_list() == [40]
    assert "km is 400, well above the median of " in result.found["outlier_reason"][0]
    assert result.data.equals(pumice.outliers(table, method=method, share="0.3%").data)
    assert result.data.select(table.columns).equals(table)


SHAPES = {
    "normal": lambda rng: rng.normal(size=(3000, 3)),
    "wide": lambda rng: rng.normal(size=(500, 80)),
    "log-normal": lambda rng: rng.lognormal(size=(3000, 4)),
    "mostly zero": lambda rng: rng.lognormal(size=(3000, 2)) * (rng.random((3000, 2)) < 0.1),
    "flags": lambda rng: (rng.random((3000, 3)) < 0.03) * 1,
    "constant": lambda rng: np.ones((20, 2)),
    "tiny": lambda rng: rng.normal(size=(6, 2)),
}


@pytest.mark.parametrize("method", ["ensemble", "mad"])
@pytest.mark.parametrize("shape", SHAPES)
def test_ordinary_tables_have_nearly_none(shape, method):
    table = pl.DataFrame(SHAPES[shape](np.random.default_rng(1)))
    assert len(reasons(table, method=method)) <= table.height // 1000


ODDITIES = [
    ({"fuel": "300"}, "fuel is 300, well above the median of "),
    ({"fuel": "1e300"}, "fuel is 1e300, well above"),
    ({"day": "1970-01-01"}, "day is 1970-01-01, well before the median of 2024-0"),
    ({"phone": "Elm"}, "phone is Elm, which is rare"),
    ({"km": "16", "minutes": "88", "fuel": "1.6"}, "unusual together: minutes is 88, "),
]


@pytest.mark.parametrize(("cells", "reason"), ODDITIES)
def test_reasons(cells, reason):
    found = reasons(changed(trips(), 9, **cells))
    assert list(found) == [9]
    assert found[9].startswith(reason)


def test_blanks_and_ids_are_not_strange():
    table = changed(changed(trips(), 3, km="44", minutes=None, fuel="n/a", phone=None), 4, trip="1100")
    result = pumice.outliers(table)
    assert result.found.is_empty()
    assert result.columns == table.columns[1:]


def test_a_slip_stands_out_from_a_long_tail():
    table = changed(pl.DataFrame({"paid": np.random.default_rng(2).lognormal(3, 1, 2000)}), 5, paid=20_000)
    assert list(reasons(table)) == [5]
    assert len(reasons(table, linear=True)) > 1
    assert set(reasons(changed(table, 6, paid=0.001), method="mad")) == {5, 6}


@pytest.mark.parametrize(("method", "score"), [("mad", 97 * 0.67449), ("iqr", 48), ("zscore", 1.7883)])
def test_textbook_scores(method, score):
    result = pumice.outliers(pl.DataFrame({"x": [1, 2, 3, 4, 100]}), method=method, linear=True, threshold=1.5)
    assert result.found.select("row", "outlier_score").rows() == [(5, pytest.approx(score, abs=1e-3))]


def test_groups(engine):
    pay = np.random.default_rng(3).normal(np.tile([40_000, 70_000, 100_000], 100), 2000).round()
    staff = pl.DataFrame({"^grade$": ["A", "B", None] * 100 + ["Z"], "*": [*pay, 5.0]})
    result = pumice.outliers(changed(staff, 1, **{"^grade$": "B"}), by="^grade$", engine=engine)
    ((row, _, reason),) = result.found.rows()
    assert (row, reason[-13:]) == (1, "for ^grade$ B")
    assert "1 group" in result.notes[0]
    assert pumice.outliers(staff, engine=engine).columns == staff.columns


def test_explanation(engine):
    buggy = (pl.col("phone") == "Cedar") & (pl.col("version") == "v9")
    table = trips(1500).with_columns(minutes=pl.when(buggy).then(pl.lit("0.5")).otherwise("minutes"))
    table = changed(table, table.with_row_index().filter(~buggy)["index"][0] + 1, minutes="500")
    found = pumice.outliers(table, method="mad", columns="minutes", threshold=4, engine=engine).explanations
    count = table.filter(buggy).height
    assert found.row(0) == (["phone=Cedar", "version=v9"], count, count, count / (count + 1), 1500 - count)
    assert sorted(found["items"][1:].to_list()) == [["phone=Cedar"], ["version=v9"]]


def test_chance_explains_nothing():
    result = pumice.outliers(trips(), method="mad", share="3%", min_support=0.05, min_risk_ratio=1)
    assert result.found.height > 20
    assert result.explanations.is_empty()


def test_neighbours_are_those_of_brute_force():
    points, rows = on_grid(np.random.default_rng(4).normal(size=(3, 200))), np.arange(200)
    _, distances = References(points[:, :90], rows[:90]).nearest(points, rows)
    every = np.linalg.norm(points[:, :, None] - points[:, None, :90], axis=0) + np.eye(200, 90) * 1e9
    assert np.sort(distances) == pytest.approx(np.sort(every)[:, :20], abs=1e-3)


def test_descent_is_that_of_brute_force():
    rng = np.random.default_rng(6)
    points, axes, (cuts, depths) = rng.random((300, 4)), rng.integers(0, 4, (3, 256)), rng.random((2, 3, 256))

    def depth(point, tree, node=1):
        if node >= 256:
            return depths[tree, node - 256]
        return depth(point, tree, 2 * node + (point[axes[tree, node]] > cuts[tree, node]))

    expected = [sum(depth(point, tree) for tree in range(3)) for point in points]
    assert total_depths(points, axes, cuts, depths) == pytest.approx(expected)


def test_command_and_its_own_output_as_input(command):
    changed(trips(), 9, fuel="300").write_csv("in.csv")
    assert "Found 1 outlier in 1,000 rows" in command("outliers", "in.csv", "-o", "out.csv").stdout
    assert Path("out.csv").read_text().partition("\n")[0].endswith("day,outlier_score,outlier,outlier_reason")
    again = json.loads(command("outliers", "out.csv", "--columns", "fuel", "-o", "again.parquet", "--json").stdout)
    assert [each["row"] for each in again["strangest"]] == [9]
    assert pl.read_parquet("again.parquet")["outlier_"].arg_true().to_list() == [8]


REFUSALS = {
    "in.csv --method magic": "The methods are",
    "in.csv --method density --by phone": "--by is for",
    "in.csv --threshold 2 --share 1%": "not both",
    "in.csv --threshold nan": "--threshold is nan",
    "in.csv --share 7": "--share is 7",
    "in.csv --columns kms": "Did you mean 'km'",
    "in.csv --method mad --columns phone": "needs numbers",
    "in.csv -o in.csv": "input",
    "short.csv": "has 2 rows",
    "ids.csv": "taken for an id",
}


@pytest.mark.parametrize("words", REFUSALS)
def test_refusals(command, words):
    for name, table in {"in": trips(50), "short": trips(2), "ids": trips(50).select("trip")}.items():
        table.write_csv(f"{name}.csv")
    result = command("outliers", *words.split())
    assert (result.exit_code, REFUSALS[words] in result.stderr) == (2, True), result.stderr
