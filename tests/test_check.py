import json
import random
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import duckdb
import polars as pl
import pytest
from rule_oracles import broken, random_rule, random_table

import pumice
from pumice import InputError
from pumice.rules.checking import conflicts
from pumice.rules.parsing import parse


def failing_rows(frame, rule):
    return pumice.check(pl.DataFrame(frame), [rule]).violations["row"].to_list()


def assert_as_brute_force(result, rows):
    for outcome in result.outcomes:
        partners, pairs = broken(outcome.rule, rows)
        found = {row: shown for row, _, shown in outcome.violations.rows()}
        assert found == {row: sorted(others)[:5] for row, others in partners.items()}, outcome.rule
        assert outcome.pairs == pairs, outcome.rule


@pytest.mark.parametrize("seed", range(4))
def test_any_rule_is_checked_as_by_brute_force(seed, engine):
    rng = random.Random(seed)
    table = random_table(rng, 70, 4)
    rules = [random_rule(rng, table.columns) for _ in range(30)]
    assert_as_brute_force(pumice.check(table, rules, engine=engine), table.to_dicts())


@pytest.mark.parametrize("seed", range(6))
def test_many_orders_in_large_groups(seed, monkeypatch):
    monkeypatch.setattr(conflicts, "_SMALL", 3)
    rng = random.Random(seed)
    table = random_table(rng, 90, 4, most=[4, 30])
    signs = ["<", "<=", ">", ">=", "!="]
    rules = ["never " + " and ".join(f"a.{c} {rng.choice(signs)} b.{c}" for c in table.columns[:n]) for n in (2, 3, 4)]
    assert_as_brute_force(pumice.check(table, rules), table.to_dicts())


def test_pairs_are_counted_without_being_listed():
    numbers = pl.int_range(200_000, eager=True)
    table = pl.DataFrame({"up": numbers, "down": -numbers, "same": 1})
    rules = ["never a.up > b.up and a.down < b.down", "same -> up", "unique same"]
    assert {outcome.pairs for outcome in pumice.check(table, rules).outcomes} == {200_000 * 199_999 // 2}


@pytest.mark.parametrize("seed", range(3))
def test_printed_sql_finds_the_same_rows_in_duckdb(seed):
    rng = random.Random(seed)
    table = random_table(rng, 40, 4)
    rules = [random_rule(rng, table.columns) for _ in range(40)]
    database = duckdb.connect()
    database.register("t", table.cast(pl.Int64).with_row_index("id", 1).to_arrow())
    answers = [database.sql(statement).pl() for statement in pumice.rules_sql(rules, dialect="duckdb").parts]
    found = {pair for answer in answers if answer.height for pair in answer.select("pumice_line", "id").rows()}
    assert found == set(pumice.check(table, rules).violations.select("line", "row").rows())


def test_any_number_of_dependencies_makes_two_queries():
    rules = [f'a = "{n}", b -> c, d = "it\'s {n}"' for n in range(50)]
    for dialect in "postgres", "duckdb", "spark":
        assert sum("VALUES" in part for part in pumice.rules_sql(rules, dialect=dialect).parts) == 2


@pytest.mark.parametrize(
    ("cells", "rule", "rows"),
    [
        (["9", "10", "abc", None, "-1"], "x between 0 and 9", [2, 3, 5]),
        (["1.234,50 €", "999,00 €", "12,00 €"], "x < 1000", [1]),
        (["31/01/2024", "01/03/2024", "31/02/2024", "02/02/2024"], 'x <= "2024-02-15"', [2, 3]),
        ([date(2024, 1, 31), date(2024, 3, 1)], 'x > "1 Feb 2024"', [1]),
        (["0.00", "0", "1"], "never a.x = 0", [1, 2]),
        (["0.00", "0", "1"], 'never a.x = "0"', [2]),
        (["01001", "1001"], "x in (01001)", [2]),
        ([1.0, 2.5], 'x in ("1")', [2]),
        ([True, False], 'x in ("TRUE")', [2]),
        (["1700000000000000001", "1700000000000000002"], "x > 1700000000000000001", [1]),
        (["12345", "123456", None], 'x matches "[0-9]{5}"', [2]),
        (["a", "", None, "NA"], "required x", [2, 3]),
        ([None, None, "a"], "unique x", []),
    ],
)
def test_values(cells, rule, rows):
    assert failing_rows({"x": cells}, rule) == rows


def test_dates_that_read_two_ways_are_not_ordered():
    with pytest.raises(InputError, match="day or the month"):
        failing_rows({"x": ["01/02/2024", "03/04/2024"]}, "never a.x < b.x")


def test_allow_warn_and_the_whole_table():
    today = datetime.now(UTC).date()
    table = pl.DataFrame({"x": [None, *range(99)], "day": today - timedelta(days=3)})
    rules = [
        "required x allow 1%",
        "required x allow 0.9%",
        "required x warn",
        "at least 100 rows",
        "at least 101 rows",
    ]
    rules += ["newest day within 4 days", "newest day within 1 day"]
    statuses = [outcome.status for outcome in pumice.check(table, rules).outcomes]
    assert statuses == ["allowed", "failed", "warned", "passed", "failed", "passed", "failed"]


def test_an_empty_table_fails_unless_allowed(save):
    assert not pumice.check(empty := save("id,name\n"), ["unique id"]).passed
    assert pumice.check(empty, ["unique id", "id > 0", "at least 0 rows"]).passed


def test_the_command_splits_a_file_and_looks_in_another(command, save):
    source = save('id,land,note\n1,DE,x\n1,FR,=1+1\n2,XX,y\n3,FR,\n4,DE,"a,b"\n')
    save("code\nDE\nFR\n", "lands.csv")
    rules = save("\ufeffunique id\r\nland in table “lands.csv” (code)\r\nrequired note warn\r\n", "my.rules")
    outputs = "-o", "v.csv", "--passing", "good.csv", "--failing", "bad.csv"
    result = command("check", source, "--rules", rules, *outputs, "--json")
    assert result.exit_code == 1
    assert [(rule["rows"], rule["pairs"]) for rule in json.loads(result.stdout)["rules"]] == [(2, 1), (1, 0), (1, 0)]
    assert Path("good.csv").read_text() == 'id,land,note\n3,FR,\n4,DE,"a,b"\n'
    assert pl.read_csv("bad.csv")["id"].to_list() == [1, 1, 2]
    assert pl.read_csv("v.csv").select("row", "conflicts_with", "note").row(1) == (2, 1, "'=1+1")
    assert "2 of 3 rules failed" in command("check", source, "--rules", rules).stdout
    assert command("check", source, "--rules", rules, "-o", "lands.csv").exit_code == 2


@pytest.mark.parametrize(
    ("line", "column", "fix"),
    [
        ("zip => city", 5, "Did you mean '->'"),
        ("uniqe id", 1, "Did you mean 'unique'"),
        ("never end < start", 7, "Write a.end"),
        ("country = UK, zip -> city", 11, 'double quotes: "UK"'),
        ("measure code -> name", 9, "backticks"),
        ('a = "x -> b', 5, "never closed"),
        ("zip -> city allow 200%", 19, "such as 0.1%"),
        ("age between 9 and 1", 19, "between 1 and 9"),
        ('zip matches "("', 13, "regular expression"),
        ("never a.zip = b.zip or a.x = 1", 21, "'and'"),
        ("sent > 2024-01-31", 8, '"2024-01-31"'),
        ("zip -> citty", 8, "Did you mean 'city'"),
    ],
)
def test_a_slip_is_shown_with_its_place_and_a_fix(line, column, fix):
    with pytest.raises(InputError, match=f"line 2, column {column}: ") as error:
        parse(f"# mine\n{line}", columns=["zip", "city"])
    assert fix in str(error.value)


def test_rules_read_back_as_they_are_written():
    rng = random.Random(1)
    text = "\n".join(random_rule(rng, ["x", "`a ``b`` #`", "`never`", "größe"]) for _ in range(300))
    rules = parse(text + '\nx, y in table "a ""b"".csv" (p, `q r`) allow 3 warn\nnewest x within 1 hour')
    assert parse("\n".join(map(str, rules))) == rules


def test_the_employees_of_the_book():
    """After example 1.1 of Ilyas and Chu's Data Cleaning: one cell is in both violations, and mending it mends both."""
    columns = {"name": ["t1", "t2", "t3", "t4"], "level": [5, 8, 6, 7], "zip": ["10001", "87101", "10001", "10001"]}
    table = pl.DataFrame(columns | {"state": ["NM", "NM", "NY", "NY"], "salary": [110, 80, 120, 130]})
    rules = ["zip -> state", "never a.state = b.state and a.level > b.level and a.salary < b.salary"]
    found = pumice.check(table, rules).violations
    assert found.select("line", "row").rows() == [(1, 1), (1, 3), (1, 4), (2, 1), (2, 2)]
    cleaned = pumice.clean(table, rules=rules, accept="all")
    assert cleaned.findings.having("applied").select("row", "column", "suggestion").rows() == [(1, "state", "NY")]
    assert pumice.check(cleaned.data, rules).passed


def test_clean_follows_a_list_and_a_dependency_of_two_columns():
    rows = [(str(n % 4), str(n % 5), f"{['Oslo', 'Lima', 'Bern'][n % 20 % 3]}", "closed") for n in range(200)]
    rows[7], rows[8], rows[9] = (*rows[7][:2], "Liam", "closed"), (*rows[8][:3], "closde"), (*rows[9][:3], "close")
    table = pl.DataFrame(rows, ["x", "y", "town", "status"], orient="row")
    result = pumice.clean(table, rules=["x, y -> town", 'status in ("closed", "close")'])
    assert result.findings.frame.filter(pl.col("kind") != "duplicate").select(
        "value", "suggestion", "status"
    ).rows() == [
        ("Liam", "Lima", "applied"),
        ("closde", "closed", "applied"),
    ]
    assert pumice.apply(pumice.Recipe.from_yaml(result.recipe.to_yaml()), table).data.equals(result.data)


@pytest.mark.parametrize(("allow", "rows"), [("1", 2), ("2", 0), ("50%", 0), ("49%", 2)])
def test_printed_sql_keeps_an_allowance(allow, rows):
    database = duckdb.connect()
    database.sql("CREATE TABLE t AS FROM (VALUES (1, 'a'), (1, 'b'), (2, 'c'), (3, 'd')) v (zip, city)")
    statements = pumice.rules_sql([f"zip -> city allow {allow}"], dialect="duckdb").parts
    assert sum(len(database.sql(statement).fetchall()) for statement in statements) == rows


def test_columns_named_like_the_reports_own():
    table = pl.DataFrame({"row": ["1"], "input_row": [None]})
    assert pumice.check(table, ["required input_row"]).violations.columns[-2:] == ["input_input_row", "input_row"]


@pytest.mark.parametrize(
    "rule", ["a -> b", "unique a", "unique a, b", "never a.a = b.a and a.b < b.b", "never a.b >= b.b"]
)
def test_a_crowd_of_equal_rows_has_the_same_violations_in_any_partitions(rule):
    draw = random.Random(3)
    table = pl.DataFrame({name: draw.choices([1, 2, 3, None], [90, 6, 2, 2], k=1500) for name in "ab"})
    whole = pumice.check(table, [rule]).violations
    assert whole.height > 1000
    assert pumice.check(table, [rule], engine=pumice.LocalEngine(partition_rows=12)).violations.equals(whole)


def test_a_key_names_the_rows_to_look_at(engine):
    frame = pl.DataFrame({"id": ["a", "b"], "town": ["Oslo", None]})
    told = pumice.check(frame, ["required town"], key="id", engine=engine).to_dict()
    assert told["rules"][0]["first"] == [{"row": 2, "key": {"id": "b"}}]


@pytest.mark.parametrize("names", [("a.csv", "a.csv"), ("-", "-")])
def test_two_outputs_never_share_a_place(command, orders, save, names):
    done = command("check", orders, "--rules", save("unique order", "a.rules"), "-o", names[0], "--failing", names[1])
    assert (done.exit_code, "Two outputs" in done.stderr) == (2, True)
