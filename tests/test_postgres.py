"""Against a real server, which PUMICE_TEST_POSTGRES names. .ci/run starts one."""

import json
import os
import random
import secrets
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl
import psycopg
import pytest
from doc_examples import DOCS, calls_in
from rule_oracles import random_rule, random_table

import pumice
from pumice import InputError, Recipe

SERVER = os.environ.get("PUMICE_TEST_POSTGRES")
pytestmark = pytest.mark.skipif(not SERVER and not os.environ.get("CI"), reason="PUMICE_TEST_POSTGRES is not set")


@pytest.fixture
def url():
    """A database of its own."""
    name = "pumice_" + secrets.token_hex(4)
    with psycopg.connect(SERVER, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        yield f"{SERVER.rpartition('/')[0]}/{name}"
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def sql(url):
    with psycopg.connect(url, autocommit=True) as connection:
        yield lambda statement: (cursor := connection.execute(statement)).description and cursor.fetchall()


def read(url, **options):
    return pumice.apply(Recipe(), url, **options).data


def test_types_survive_the_way_in_and_out(url, sql):
    sql("""CREATE TABLE "A ""b"" %s" (id int PRIMARY KEY, price numeric(6,2), free numeric, ok bool, day date,
           never date, at timestamptz, raw bytea, x float8, net inet, "no;te" text)""")
    sql("""INSERT INTO "A ""b"" %s" VALUES (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'NaN', NULL, ''),
           (1, 1.10, 2.500, true, '2024-01-31', 'infinity', '2024-01-31 10:00:00.5+01',
           '\\x00ff', 0.1, '10.0.0.1', E'a,"b"\\n\\\\.')""")
    first, second = read(url, table='A "b" %s').rows()
    moment = datetime(2024, 1, 31, 9, 0, 0, 500_000, UTC)
    assert first == (
        1,
        Decimal("1.10"),
        "2.500",
        True,
        date(2024, 1, 31),
        "infinity",
        moment,
        b"\0\xff",
        0.1,
        "10.0.0.1",
        'a,"b"\n\\.',
    )
    assert second[-2:] == (None, "")
    pumice.convert(url, table='A "b" %s', to_table="copy")
    assert sql('SELECT * FROM copy EXCEPT SELECT * FROM "A ""b"" %s"') == []
    assert sql("SELECT count(*) FROM copy") == [(2,)]


def test_json_and_hstore_flatten(url, sql):
    sql("CREATE EXTENSION hstore; CREATE TABLE t (j jsonb, h hstore, n int)")
    sql("""INSERT INTO t VALUES ('{"a": {"b": 1.10}}', 'k=>v', 1), ('[1]', NULL, 2)""")
    assert read(url, table="T").to_dicts() == [
        {"j": None, "j.a.b": "1.10", "h.k": "v", "n": 1},
        {"j": "[1]", "j.a.b": None, "h.k": None, "n": 2},
    ]


def test_documents_are_written_back_whole_with_their_repairs(url, sql):
    sql("CREATE EXTENSION hstore; CREATE TABLE t (id int PRIMARY KEY, j jsonb, h hstore)")
    sql("""INSERT INTO t SELECT n, jsonb_build_object('n', n, 'town', CASE n WHEN 4 THEN 'Lisobn' ELSE 'Lisbon' END),
           hstore('k', E'a"\\\\\\n') FROM generate_series(1, 12) n;
           INSERT INTO t VALUES (13, '{}', ''), (14, NULL, NULL)""")
    pumice.clean(url, table="t", to_table="mended")
    sql("""UPDATE t SET j = j || '{"town": "Lisbon"}' WHERE id = 4""")
    assert sql("SELECT * FROM mended ORDER BY id") == sql("SELECT * FROM t ORDER BY id")


def test_no_table_that_was_read_is_written(url, sql):
    sql("""CREATE TABLE p (n int) PARTITION BY LIST (n); CREATE TABLE p1 PARTITION OF p DEFAULT;
           INSERT INTO p VALUES (1), (2); CREATE VIEW v AS SELECT * FROM p WHERE n = 1""")
    for reading in {"query": "SELECT * FROM p LIMIT 1"}, {"table": "v"}, {"table": "p1"}:
        with pytest.raises(InputError, match="is the input"):
            pumice.convert(url, to_table="p", replace=True, **reading)


def test_appending_folds_names_and_leaves_generated_columns(url, sql):
    sql("CREATE TABLE t (id int, twice int GENERATED ALWAYS AS (2 * id) STORED)")
    pumice.convert(pl.DataFrame({"ID": ["4"], "twice": ["0"]}), url, to_table="t", append=True)
    assert sql("SELECT * FROM t") == [(4, 8)]


def test_a_query_cannot_write(url, sql):
    sql("CREATE SEQUENCE s")
    assert read(url, query="SELECT 1 AS a, '50%' AS a -- two").to_dicts() == [{"a": 1, "a_2": "50%"}]
    with pytest.raises(InputError, match="read-only"):
        read(url, query="SELECT nextval('s')")


def test_a_table_is_never_replaced_unasked_nor_half_written(url, sql):
    frame = pl.DataFrame({"n": [1, 2]})
    pumice.convert(frame, url, to_table="t")
    with pytest.raises(InputError, match="--append"):
        pumice.convert(frame, url, to_table="t")
    pumice.convert(frame, url, to_table="t", append=True)
    with pytest.raises(InputError, match="Nothing was written"):
        pumice.convert(pl.DataFrame({"n": ["3", "x"]}), url, to_table="t", replace=True)
    with pytest.raises(InputError, match="is the input"):
        pumice.convert(url, table="t", to_table="public.t", replace=True)
    assert sql("SELECT n FROM t") == [(1,), (2,), (1,), (2,)]
    pumice.convert(pl.DataFrame({"other": ["x"]}), url, to_table="t", replace=True)
    assert sql("SELECT other FROM t") == [("x",)]


def test_clean_carries_the_primary_key_and_no_password(url, sql, command):
    sql("CREATE TABLE shops (id int PRIMARY KEY, town text)")
    sql("INSERT INTO shops SELECT n * 10, CASE n WHEN 4 THEN 'Lisobn' ELSE 'Lisbon' END FROM generate_series(1, 12) n")
    password = psycopg.conninfo.conninfo_to_dict(url)["password"]
    done = command("clean", url, "--table", "shops", "--to-table", "shops_clean")
    assert pl.read_csv("shops-clean/findings.csv").select("id", "status").rows() == [(40, "applied")]
    assert pl.read_parquet("shops-clean/clean.parquet").rows() == sql("SELECT * FROM shops_clean ORDER BY id")
    assert sql("SELECT DISTINCT town FROM shops_clean") == [("Lisbon",)]
    command("restore", "shops-clean", "-o", "back.parquet")
    assert pl.read_parquet("back.parquet").rows() == sql("SELECT * FROM shops ORDER BY id")
    assert password not in done.output
    assert not any(password.encode() in path.read_bytes() for path in Path("shops-clean").iterdir())


@pytest.mark.parametrize("wrong", ["secret", "secret%zz", "sec@ret-secret"])
def test_no_message_has_the_password(url, command, wrong):
    password = psycopg.conninfo.conninfo_to_dict(url)["password"]
    for spelling in url, url.replace("postgresql", "postgress"):
        done = command("profile", spelling.replace(f":{password}@", f":{wrong}@"), "--table", "t")
        assert (done.exit_code, "secret" in done.output) == (2, False)


@pytest.mark.parametrize("kind", ["int", "text", "numeric(5,0)"])
@pytest.mark.parametrize("seed", range(2))
def test_a_check_in_the_database_agrees_with_the_local_one(url, sql, seed, kind):
    rng = random.Random(seed)
    table = random_table(rng, 40, 4)
    sql(f"CREATE TABLE t (id int PRIMARY KEY, {', '.join(f'{name} {kind}' for name in table.columns)})")
    pumice.convert(table.with_row_index("id", 1).reverse(), url, to_table="t", append=True)
    rules = [random_rule(rng, table.columns) for _ in range(30)]
    local = pumice.check(table, rules).violations.select("line", "row", "conflicts", "conflicts_with")
    for number, rule in enumerate(rules, 1):  # alone, so that no other rule brings its rows out
        inside = pumice.check(url, [rule], table="t").violations
        assert inside.select(local.columns[1:]).equals(local.filter(line=number).drop("line")), rule
        assert inside["id"].equals(inside["row"])
    if kind != "text":
        printed = [sql(f"SELECT * FROM ({part.rstrip(';')}) q") for part in pumice.rules_sql(rules).parts]
        assert {(row[0], row[-5]) for rows in printed for row in rows} == set(local.select("line", "row").rows())


def test_values_and_names_in_a_check_stay_data(url, sql):
    sql("""CREATE TABLE "o'; --" ("a ""b"" %s" text, price text, day text, x float8, at timestamptz, ok bool,
           doc jsonb);
           INSERT INTO "o'; --" VALUES (E'it''s \\\\', '1.234,50 €', '31/01/2024', 1, now(), true, '{"k": 1}'),
           ('é', '9,00 €', '01/03/2024', 'NaN', now(), false, '{"k": 1}'),
           ('', '12,00 €', '28/02/2024', 2.5, NULL, NULL, NULL);
           CREATE TABLE known (x float8); INSERT INTO known VALUES (1)""")
    wanted = {
        '`a "b" %s` in ("it\'s \\")': [2],
        '`a "b" %s` matches "\\w"': [1],
        'required `a "b" %s`': [3],
        "price < 1000": [1],
        'day < "2024-02-15"': [2, 3],
        "never a.price > b.price and a.day < b.day": [1, 2, 3],
        'never a.x = "1"': [1],
        "x > 2": [1, 2],
        'ok = "true" -> x = 2': [1],
        'x in table "known"': [2, 3],
        "newest at within 1 hour": [],
        "unique doc.k": [1, 2],
    }
    for rule, rows in wanted.items():
        result = pumice.check(url, [rule], table="o'; --")
        assert (result.violations["row"].to_list(), result.passed) == (rows, not rows), rule


def test_a_file_is_loaded_only_if_it_passes(url, sql, save):
    source = save("id\n1\n1\n")
    assert not pumice.check(source, ["unique id"], database=url, to_table="t").passed
    assert sql("SELECT to_regclass('t')") == [(None,)]
    assert pumice.check(source, ["required id"], database=url, to_table="t").passed
    assert sql("SELECT count(*) FROM t") == [(2,)]


@pytest.mark.parametrize(
    ("rule", "rows"),
    [
        ('never a.ip = "10.0.0.1"', 1),
        ('code in ("ab", "cd")', 0),
        ('never a.ratio matches "1[.]0"', 1),
        ('amount in table "known" (id)', 1),
        ('never a.day > "2030-01-01"', 1),
    ],
)
def test_the_verdict_is_the_same_when_all_rows_are_read_out(url, sql, tmp_path, rule, rows):
    sql("CREATE TABLE t (ip inet, code char(5), ratio float8, amount numeric(10,2), day date)")
    sql("INSERT INTO t VALUES ('10.0.0.1', 'ab', 1, 10, 'infinity'), ('10.0.0.2', 'cd', 2.5, 2.5, '2020-01-01')")
    sql("CREATE TABLE known AS SELECT 10 AS id")
    for passing in None, tmp_path / "passing.csv":
        assert pumice.check(url, [rule], table="t", passing=passing).outcomes[0].rows == rows


def test_a_nightly_check_names_the_table_and_the_rows_as_the_database_does(url, sql, command, save):
    sql("CREATE SCHEMA sales; CREATE TABLE sales.orders (id int PRIMARY KEY, town text)")
    sql("INSERT INTO sales.orders VALUES (70, 'Oslo'), (90, NULL)")
    call = "check", url, "--rules", save("required town", "a.rules"), "--table"
    assert "id=90" in command(*call, "sales.orders").stdout
    told = json.loads(command(*call, "sales.orders", "--json").stdout)
    assert (told["input"], told["rules"][0]["first"]) == ("sales.orders", [{"row": 2, "key": {"id": "90"}}])
    assert "needs its schema" in command(*call, "orders").stderr
    assert "PGPASSWORD" in command("profile", url.replace("@", "x@"), "--table", "t").stderr


def test_the_manuals_commands_run(url, sql, command, save):
    sql("CREATE TABLE orders AS SELECT n AS id, n % 2 = 0 AS paid FROM generate_series(1, 99) n")
    save("id,paid\n100,true\n", "june.csv")
    for words in calls_in(DOCS / "postgresql.md"):
        done = command(*(url if word.startswith("postgresql://") else word for word in words))
        assert done.exit_code == 0, (words, done.stderr)
    assert sql("SELECT count(*) FROM orders") == [(100,)]
