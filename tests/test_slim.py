import gzip
import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal
from xml.etree import ElementTree

import duckdb
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pumice
from pumice import InputError, LocalEngine, PumiceError
from pumice.formats import text
from pumice.jobs import slim_output
from pumice.redundancy.graph import Graph


def events(count=600, seed=1):
    rng, rows = random.Random(seed), []
    for n in range(count):
        host, rule, sent, received = rng.randrange(40), rng.randrange(12), rng.randrange(9999), rng.randrange(9999)
        second = 1_700_000_000 + 7 * n + rng.randrange(7)
        rows.append(
            {
                "at": f"{datetime.fromtimestamp(second, UTC):%F %T}",
                "epoch": second,
                "vendor": "Acme",
                "note": None,
                "src_ip": f"192.0.2.{host}",
                "peer_ip": f"192.0.2.{host}",
                "country": f"Land {host % 7}",
                "rule": f"rule {rule}",
                "rule_uuid": f"{random.Random(rule).getrandbits(64):016x}",
                "sent": sent,
                "received": received,
                "total": sent + received,
                "again": received,
                "message": f"{sent} bytes from 192.0.2.{host} under rule {rule}",
            }
        )
    return pl.DataFrame(rows).cast(pl.String)


REMOVED = {
    "empty": ["note"],
    "constant": ["vendor"],
    "subtable": ["peer_ip"],
    "duplicate": ["again"],
    "recoded": ["epoch", "rule_uuid"],
    "determined": ["country"],
    "computed": ["total", "message"],
}


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a small file is planned on its start, and streamed."""
    monkeypatch.setattr(text, "BLOCK", 12_000)
    return LocalEngine(memory_budget=100_000)


def restored(table, name="back"):
    pumice.restore(table, back := table.with_name(name), force=True)
    return back.read_bytes()


@pytest.mark.parametrize("output", ["o.parquet", "o.csv", "o.tsv.gz"])
def test_every_type_goes_and_the_bytes_come_back(save, tmp_path, output):
    source = save(events().write_csv())
    result = pumice.slim(source, tmp_path / output)
    assert (result.removed, result.levels["total"], result.notes) == (REMOVED, 9 / 14, [])
    assert restored(tmp_path / output) == source.read_bytes()
    for step, width in (0, 14), (2, 12), (7, 5):
        pumice.restore(tmp_path / output, stage := tmp_path / f"{step}.csv", step=step)
        table = pl.read_csv(stage, infer_schema=False)
        assert table.width == width and table.equals(events().select(table.columns))


def test_the_parquet_has_real_types_for_other_tools(save, tmp_path):
    rows = "at,n,code,price,ok,day\n2024-01-01T10:00:00+02:00,1,007,1.50,true,01/02/2024\n"
    pumice.slim(save(rows + "2024-01-01T11:00:00+02:00,2,008,2.25,false,03/04/2024\n"), out := tmp_path / "o.parquet")
    found = duckdb.sql(f"SELECT epoch(\"at\"), n, code, price, ok, day FROM '{out}'").fetchall()[0]
    assert found == (datetime(2024, 1, 1, 8, tzinfo=UTC).timestamp(), 1, "007", Decimal("1.50"), True, "01/02/2024")


def test_late_rows_mend_the_plan_and_exceptions_stay_visible(save, tmp_path, small_blocks):
    table = events(3000)
    for row, name, value in (
        (2500, "vendor", "Other"),
        (2600, "country", None),
        (2700, "country", "(empty)"),
        (2800, "sent", "01"),
    ):
        table[row, name] = value
    source = save(table.with_columns(twin="vendor").write_csv())
    result = pumice.slim(source, out := tmp_path / "o.parquet", engine=small_blocks)
    assert not result.given.is_whole and result.notes == []
    assert (result.removed["constant"], result.removed["duplicate"], result.exceptions["country"]) == (
        [],
        ["again", "twin"],
        2,
    )
    stored = pl.read_parquet(out)
    assert stored["country_exceptions"].is_not_null().arg_true().to_list() == [2600, 2700]
    assert (stored["sent"].dtype, stored["received"].dtype) == (pl.String, pl.Int64)
    assert restored(out) == source.read_bytes()


def test_a_late_key_and_a_column_that_is_kept_for_good(save, tmp_path, small_blocks):
    source = save(events(2000).write_ndjson() + '{"late":1,"sent":"5"}\n', "in.jsonl")
    assert pumice.slim(source, out := tmp_path / "o.parquet", engine=small_blocks).notes == []
    assert restored(out) == source.read_bytes()
    pumice.slim(source, out := tmp_path / "o.csv", keep="sent,late", discard=True, engine=small_blocks)
    assert pl.read_csv(out).row(-1, named=True) == {"sent": 5, "late": "1"}
    plain = save(events(3000).write_csv())
    pumice.slim(plain, out, keep="country,rule", discard=True, engine=small_blocks)
    assert (
        pl.read_csv(out).equals(events(3000).select("country", "rule")) and not out.with_name("o.csv.restore").exists()
    )


TEXTS = {
    "a.csv": b'Title\r\n\r\na;b;c\r\n"x";"1;2";\r\n\r\n y;"say ""hi""";24"\r\nz\r\n"Total";3;4',
    "b.csv": "\ufeffa,b\n\u00e9,1\n\u00fc,2\n".encode("utf-16-le"),
    "c.jsonl": b'{"a": "x\\/y", "b": {"c": [1, 2]}}\n\n{"b":{"c":null},"a":"\\u00e9\\n"}\nnot json\n{"a":""}\n',
    "d.json": b'[\n {"a": 1, "b": "x"},\n {"a": 2, "b": "y"}\n]\n',
    "e.log": b'a=1 b="x y" c=\xff\xfe\n# note\na=2 b="q\\"" c=3\r\na=3 b=z c=\\xff\n',
    "f.log": b"Jan  5 10:00:00 host sshd[1]: one\nJan  5 10:00:01 host cron: two\n",
    "g.csv": b"a,b\n",
    "h.csv": b"a,b\n1,2\n",
}


@pytest.mark.parametrize("output", ["o.parquet", "o.csv"])
@pytest.mark.parametrize("name", TEXTS)
def test_odd_files_come_back_from_their_cells(save, tmp_path, name, output):
    result = pumice.slim(save(TEXTS[name], name), tmp_path / output)
    assert restored(tmp_path / output) == TEXTS[name]
    assert not any("holds it whole" in note for note in result.notes)


@settings(max_examples=40)
@given(
    st.lists(
        st.sampled_from([b"a", b"1", b",", b",", b'"', b"\n", b"\n", b"\r", b" ", b"=", b"\xc3\xa9", b"{}"]),
        max_size=40,
    )
)
def test_any_bytes_are_refused_or_come_back(tmp_path_factory, pieces):
    (source := tmp_path_factory.mktemp("any") / "in.txt").write_bytes(content := b"".join(pieces))
    try:
        pumice.slim(source, out := source.with_name("o.csv"))
    except InputError:
        return
    assert restored(out) == content


def test_several_files_and_their_sources(save, tmp_path):
    files = {"x.log.1.gz": gzip.compress(b"a=1 b=2\na=1 b=2\na=2 b=2\n"), "x.log": b"b=2 a=2\na=3 c=4", "x.log.2": b""}
    result = pumice.slim([save(content, name) for name, content in files.items()], out := tmp_path / "o.parquet")
    assert [(s.source, s.level, s.reputation) for s in result.sources] == [
        ("x.log", 0, 0.5),
        ("x.log.1.gz", 1 / 3, 0.5),
    ]
    pumice.restore(out, tmp_path / "back")
    back = {path.name: path.read_bytes() for path in (tmp_path / "back").iterdir()}
    assert back == {"x.log.1": gzip.decompress(files["x.log.1.gz"]), "x.log": files["x.log"], "x.log.2": b""}


@pytest.mark.parametrize("output", ["o.parquet", "o.csv"])
def test_typed_values_come_back(tmp_path, output):
    table = pl.DataFrame(
        {
            "n": [1, 2],
            "x": [1.5, float("nan")],
            "s": ["", None],
            "d": date(2024, 1, 1),
            "l": [[1], []],
            "m": [[1], []],
            "b": [b"\0", None],
        }
    ).with_columns(c=pl.col("n").cast(pl.String).cast(pl.Categorical), none=None)
    assert pumice.slim(table, tmp_path / output, drop="x").levels["total"] == 6 / 9
    pumice.restore(tmp_path / output, back := tmp_path / "back.parquet")
    assert pl.read_parquet(back).equals(table) and pl.read_parquet(back).schema == table.schema


def test_a_workbook_is_kept_whole(tmp_path):
    events(30).write_excel(source := tmp_path / "in.xlsx")
    assert "holds it whole" in pumice.slim(source, tmp_path / "o.parquet").notes[-1]
    assert restored(tmp_path / "o.parquet") == source.read_bytes()


def test_damage_is_named(save, tmp_path):
    pumice.slim(save(events(50).write_csv()), table := tmp_path / "o.csv")
    for path in table, tmp_path / "o.csv.restore":
        sound = path.read_bytes()
        for damaged in (
            sound[:-1],
            *(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in (3, 15, 99, len(sound) - 35)),
        ):
            path.write_bytes(damaged)
            with pytest.raises(InputError, match=f"{path.name} (is damaged|is not a restore|has format)"):
                pumice.restore(table, tmp_path / "back")
        path.write_bytes(sound)
    assert not (tmp_path / "back").exists()


def test_nothing_is_written_without_proof_or_over_an_only_copy(save, tmp_path, monkeypatch):
    pumice.slim(save("a,b\n1,2\n3,4\n"), out := tmp_path / "o.csv")
    with pytest.raises(InputError, match="only copy"):
        pumice.slim(save("a,b\n5,6\n"), out)
    monkeypatch.setattr(slim_output, "digest_values", lambda digest, rows: digest.update(b"other"))
    with pytest.raises(PumiceError, match="nothing was written"):
        pumice.slim(events(5), tmp_path / "typed.parquet")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["input.csv", "o.csv", "o.csv.restore"]


def test_the_graph_and_its_matrices():
    columns = ["id", "src_ip", "src_port", "dst_ip"]
    graph = Graph.by_delimiter(columns)
    assert [name for _, name in graph.nodes] == ["id", "src", "dst", "ip", "port"]
    assert graph.adjacency().tolist()[:3] == [[1, 0, 0, 0, 0], [0, 0, 0, 1, 1], [0, 0, 0, 1, 0]]
    assert graph.without(["id"]).adjacency().sum() == 3
    assert graph.weighted({"id": 7, "src_ip": "a", "src_port": None, "dst_ip": "b"})[1:3, 3:].tolist() == [
        ["a", ""],
        ["b", None],
    ]
    listed = Graph.by_lists(["a b c", "a b d", "a x", "ab"], ["a x"], ["a", "a b"])
    assert (listed.singles, listed.subtables) == (["a x", "ab"], {"a b": {"c": "a b c", "d": "a b d"}})


def test_order_single_and_the_report(command, save, tmp_path):
    source = save("id,a_<x>,a_z,b_<x>,b_z\n1,p,k,p,k\n2,q,k,q,k\n")

    def removed(*words):
        return json.loads(command("slim", source, *words, "--json").stdout)["removed"]

    assert removed("--types", "constant,subtable") == {"constant": ["a_z", "b_z"], "subtable": ["b_<x>"]}
    assert removed("--types", "subtable,constant") == {"subtable": ["b_<x>", "b_z"], "constant": ["a_z"]}
    single = removed("--types", "subtable,constant", "--single", "-o", "o.csv", "--report", "r")
    assert single == {"subtable": ["b_<x>", "b_z"], "constant": ["a_z", "b_z"]}
    assert restored(tmp_path / "o.constant.csv") == restored(tmp_path / "o.subtable.csv") == source.read_bytes()
    assert len(ElementTree.parse(tmp_path / "r/1-subtable.graphml").findall(".//{*}edge")) == 3
    assert len(ElementTree.parse(tmp_path / "r/0-input.svg").findall("{*}text")) == 7
    assert "<x>" not in (tmp_path / "r/report.html").read_text()


def test_a_recipe_keeps_what_is_no_longer_redundant(command, save, tmp_path):
    command("slim", save(events().write_csv()), "--drop", "at", "--recipe", "r.yaml")
    june = events(seed=2).with_columns(vendor=pl.lit("New"), note="sent", country="received", extra=pl.lit("x"))
    done = command("apply", "r.yaml", source := save(june.write_csv()), "-o", "june.parquet")
    assert "No longer redundant, and so kept: note and country" in done.stderr
    assert {"vendor", "at", "total"}.isdisjoint(
        kept := pl.read_parquet_schema(tmp_path / "june.parquet")
    ) and "extra" in kept
    assert restored(tmp_path / "june.parquet") == source.read_bytes()


def test_clean_removes_columns_as_a_step(save, tmp_path, engine):
    source = save(events().write_csv())
    result = pumice.clean(source, run := tmp_path / "run", slim=True, accept="none", protect="vendor", engine=engine)
    assert result.data.columns == ["at", "vendor", "src_ip", "rule", "sent", "received"]
    assert pumice.apply(run, source).data.equals(pl.read_csv(run / "clean.csv", infer_schema=False))
    assert pumice.apply(run, source, skip=[1]).data.width == 14


def test_a_reports_fields(save, tmp_path):
    result = pumice.slim(
        save(events().write_csv()), out := tmp_path / "o.csv", for_report=save("Source IP,Country\n", "r.csv")
    )
    assert {"src_ip", "country"} <= set(pl.read_csv(out).columns) and "sent" in result.removed["chosen"]


def test_what_is_only_reported():
    rng = random.Random(3)
    kinds = [rng.randrange(8) for _ in range(2000)]
    table = pl.DataFrame({"kind": kinds, "near": [k if rng.random() > 0.04 else rng.randrange(8) for k in kinds]})
    table = table.with_columns(
        noise=pl.Series([rng.random() for _ in kinds]), bad=(pl.col("kind") > 4) ^ (pl.int_range(2000) % 9 == 0)
    )
    result = pumice.slim(table, target="bad")
    assert [{each.column, each.other} for each in result.associations] == [{"kind", "near"}]
    assert (result.unrelated, result.levels["total"]) == (["noise"], 0)


def test_no_other_command_replaces_a_slimmed_file(save, tmp_path):
    pumice.slim(source := save("a,b\n1,2\n3,4\n"), out := tmp_path / "o.csv")
    for write in pumice.convert, lambda data, path: pumice.slim(data, recipe=f"{path}.restore"):
        with pytest.raises(InputError, match="only copy"):
            write(source, out)
    out.rename(tmp_path / "moved.csv")
    with pytest.raises(InputError, match="only copy"):
        pumice.slim(save("a,b\n5,6\n"), out)


def test_discarding_beside_other_types(save, tmp_path):
    pumice.slim(save(events().write_csv()), out := tmp_path / "o.parquet", drop="rule", discard=True, types="constant")
    pumice.restore(out, back := tmp_path / "back.parquet")
    assert pl.read_parquet(back).equals(events().drop("rule"))


@pytest.mark.parametrize("discard", [False, True])
def test_keeping_only_a_late_field(save, tmp_path, small_blocks, discard):
    source = save(events(2000).write_ndjson() + '{"late":"x"}\n', "in.jsonl")
    pumice.slim(source, out := tmp_path / "o.parquet", keep="late", discard=discard, engine=small_blocks)
    assert pl.read_parquet(out)["late"].to_list() == [None] * 2000 + ["x"]


@pytest.mark.parametrize("output", ["o.parquet", "o.csv"])
def test_names_that_look_like_patterns(save, tmp_path, output):
    header, _, rows = events().write_csv().partition("\n")
    for old, new in ("at", "^a$"), ("country", "*"), ("sent", "^s.*$"), ("rule", "^r$"), ("message", "^m$"):
        header = header.replace(old, new, 1)
    source = save(f"{header}\n{rows}")
    result = pumice.slim(source, tmp_path / output, report=tmp_path / "r", header_rows=1)
    assert (result.levels["total"], restored(tmp_path / output)) == (9 / 14, source.read_bytes())


def test_the_users_lists_and_a_column_of_sources(command, save):
    source = save("by,ip,net a x,net b x\nfw,1,p,p\nfw,1,q,q\nids,1,r,r\nids,2,s,s\n")
    lists = "--singles", save("by\nip\n", "singles.txt"), "--subtables", save("net a\nnet b\n", "tables.txt")
    done = command("slim", source, *lists, "--types", "subtable", "--reporter", "by", "--same", "ip", "--json")
    result = json.loads(done.stdout)
    assert result["removed"] == {"subtable": ["net b x"]}
    assert [(s["source"], s["level"], s["reputation"]) for s in result["sources"]] == [("fw", 0.5, 1), ("ids", 0, 0.5)]
