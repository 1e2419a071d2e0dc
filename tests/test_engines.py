"""One suite for both engines: each job gives, on partitions, from disk and on Spark, what it gives in one piece."""

import gzip
import json
import random
import threading
from pathlib import Path

import polars as pl
import pytest
from conftest import ENGINES
from hypothesis import given
from hypothesis import strategies as st
from test_clean import places

import pumice
from pumice import LocalEngine
from pumice.engines import local
from pumice.engines.threads import each_in_threads
from pumice.formats.catalog import open_reader
from pumice.jobs.cluster.pieces import pieces_of
from pumice.model.layout import ReadOptions
from pumice.model.source import Source

ORDERS = Path(__file__).parent.parent / "examples" / "orders.csv"


@pytest.fixture(params=["small", "on disk", "spark"])
def other(request, monkeypatch):
    if request.param != "spark":
        yield LocalEngine(**ENGINES.get(request.param, {"partition_rows": 13}))
        return
    engine = pumice.SparkEngine(request.getfixturevalue("spark"), partition_rows=1000)
    monkeypatch.setattr(engine, "_fetch", None)  # so that no table can pass through the driver unnoticed
    yield engine


def in_pieces(engine, *paths, count=2):
    engine.piece_bytes = max(path.stat().st_size for path in paths) // count
    return engine


def rows(data):
    return (pl.DataFrame(data.toArrow()) if hasattr(data, "toArrow") else data).to_dicts()


def written(path):
    """A file, or a folder of parts, as one table."""
    return pumice.scan(path).collect().to_dicts()


def told(result):
    return {
        name: sorted(each) if name == "notes" else each
        for name, each in result.to_dict().items()
        if not name.startswith(("output", "folder", "bytes", "associations"))
    }


def firewall(count, late=None):
    rng = random.Random(5)
    for at in range(count):
        port = rng.choice([22, 53, 80, 443])
        fields = {
            "src": f"10.0.{at % 7}.{at % 200}",
            "port": port,
            "label": "allow-web-traffic" if port in (80, 443) else f"allow-{port % 2}-others",
            "dport": port,
            "zone": "lan",
            "box": "fw1",
        }
        yield f"time=2024-05-0{1 + at * 3 // count}T10:00:{at % 60:02} " + " ".join(
            f"{k}={v}" for k, v in (fields | (late or {}) if at == count - 5 else fields).items()
        )


QUOTED = 'Report, with a " quote\n\nid,note,town\n' + "".join(
    f'{at},"line one\n{at},two,""x""\n,,\nthree",Köln\n'
    if at % 3
    else f'{at},24" stand,Oslo,more\n' * (at == 51) + f"{at},x\n"
    for at in range(90)
)
ZEEK = "".join(
    f"#separator \\x09\n#fields\t{names}\n" + "".join(f"{at}\t{at % 5}\n" for at in range(150))
    for names in ("ts\tport", "ts\tproto")
)
FILES = {
    "quoted.csv": QUOTED.encode(),
    "late.csv": ("a;b\r\n" + "1;plain\r\n" * 300 + "2;Málaga, Köln, São Paulo\r\nTotal;3\r\n").encode("cp1252"),
    "conn.log": ZEEK.encode(),
    "events.jsonl": "".join(
        json.dumps({"n": at, **({"late": "x"} if at > 190 else {})}) + "\n" for at in range(200)
    ).encode()
    + b"not json",
    "fw.log.gz": gzip.compress("\n".join(firewall(200)).encode()),
}


@pytest.mark.parametrize("name", FILES)
def test_reading_and_the_way_back(other, save, tmp_path, name):
    source, step = save(FILES[name], name), "add number numbered=true"
    here, there = (pumice.transform(source, step, engine=each) for each in (None, in_pieces(other, source, count=4)))
    assert rows(there.data) == rows(here.data) and told(there) == told(here)
    assert there.table.layout.options == here.table.layout.options
    pumice.slim(source, tmp_path / "slim.parquet", engine=other)
    pumice.restore(tmp_path / "slim.parquet", tmp_path / "back", engine=other)
    assert (tmp_path / "back").read_bytes() == (gzip.decompress(FILES[name]) if name.endswith(".gz") else FILES[name])


@given(
    st.lists(
        st.sampled_from(["a,b\n", '"x\ny",z\n', '"q""\n",1\n', ",\n", "\n", '5" x,c\n', 'c,"\n"\r\n', "é,d\n"]),
        max_size=40,
    ),
    st.integers(1, 30),
)
def test_pieces_have_the_rows_of_the_whole(records, size):
    def read(source, options):
        return [row for block in open_reader(source, options).blocks() for row in block.rows()]

    source, engine = Source("t.csv", "".join(["one,two\n", *records, "e,f\n"]).encode()), LocalEngine()
    options, engine.piece_bytes = (
        ReadOptions(separator=",", quote='"', escape="", skip_lines=0, header_rows=1, footer_rows=0),
        size,
    )
    pieces = pieces_of(engine, source, options)
    assert [row for each in pieces for row in read(each.source(), each.options)] == read(source, options)


def test_a_fault_in_a_piece_has_its_line_in_the_file():
    source, engine = Source("t.csv", b"a,b\n" + b"1,2\n" * 900 + b"3,\xff\n4,5\n"), LocalEngine()
    engine.piece_bytes = 1000
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pumice.jobs.cluster.pieces.BLOCK", 500)
        *others, last = pieces_of(engine, source, ReadOptions(encoding="utf-8"))
    with pytest.raises(pumice.InputError, match="line 902"):
        list(open_reader(last.source(), last.options).blocks())
    assert others


def test_several_files_of_other_columns(other, save, tmp_path):
    (tmp_path / "logs").mkdir()
    files = [
        save(text, f"logs/fw.log{end}")
        for end, text in ((".2", "a=1 b=2 d=4\n" * 99), (".1", ""), ("", "b=3 c=4 d=4\n" * 50))
    ]
    here, there = (
        pumice.slim(tmp_path / "logs", tmp_path / f"{at}.csv", types="empty,constant", engine=each)
        for at, each in enumerate([None, in_pieces(other, *files)])
    )
    assert told(there) == told(here)
    assert pumice.profile(tmp_path / "1.csv").to_dict()["rows"] == 149
    pumice.restore(tmp_path / "1.csv", tmp_path / "back")
    assert [(tmp_path / "back" / each.name).read_bytes() for each in files] == [each.read_bytes() for each in files]
    assert rows(pumice.transform(tmp_path / "logs", "drop d", engine=other).data) == rows(
        pumice.scan(tmp_path / "logs").drop("d").collect()
    )


def test_slim_mends_a_plan_that_late_rows_refute(other, save, tmp_path, monkeypatch):
    monkeypatch.setattr("pumice.formats.text.BLOCK", 1 << 15)
    monkeypatch.setattr("pumice.jobs.slim_input._SAMPLE_BYTES", 1 << 15)
    source = save("\n".join(firewall(2000, {"zone": "dmz", "label": "odd", "new": 1})), "fw.log")
    here, there = (
        pumice.slim(source, tmp_path / f"{at}.parquet", engine=each)
        for at, each in enumerate([None, in_pieces(other, source)])
    )
    assert there.removals == here.removals and there.exceptions == here.exceptions == {"label": 1}
    assert here.removed["constant"] == ["box"]
    assert written(tmp_path / "1.parquet") == written(source)


@pytest.mark.parametrize("most_values", [1_000_000, 10])
def test_profile(other, save, monkeypatch, most_values):
    source = save(pl.read_csv(ORDERS, infer_schema=False).select("order", "unit_price").write_csv())
    exact = told(pumice.profile(source))
    for module in "table", "many_values":
        monkeypatch.setattr(f"pumice.profiling.{module}.MOST_VALUES", most_values)
    assert told(pumice.profile(source, engine=in_pieces(other, source))) == exact


RULES = ["zip -> city", "never a.pay > b.pay and a.rate < b.rate", "pay between 0 and 250 warn"]


def test_check_with_a_hot_key(other, save, tmp_path, monkeypatch):
    people = [
        ["zip", "city", "pay", "rate"],
        *([1 if at % 9 else at, "x" if at != 7 else "y", at, at if at != 200 else 190.5] for at in range(300)),
    ]
    monkeypatch.setattr("pumice.engines.engine._HOT", 150 / other.partition_rows)
    source, results = save(people), []
    for at, each in enumerate([None, in_pieces(other, source)]):
        results.append(
            pumice.check(source, RULES, tmp_path / f"{at}.csv", passing=tmp_path / f"ok{at}.parquet", engine=each)
        )
    assert told(results[1]) == told(results[0]) and [each.pairs for each in results[0].outcomes] == [265, 9, 0]
    assert [each.worst for each in results[1].outcomes] == [each.worst for each in results[0].outcomes]
    assert written(tmp_path / "1.csv") == written(tmp_path / "0.csv")
    assert written(tmp_path / "ok1.parquet") == written(tmp_path / "ok0.parquet")


def test_no_partition_holds_a_hot_key():
    engine, frame = (
        LocalEngine(partition_rows=10),
        pl.select(**{pumice.model.table.ROW: pl.int_range(1000)}, key=1).lazy(),
    )
    sizes = engine.gather(engine.pairs(frame, ["key"], lambda own: own.select(pl.len())))
    assert sizes["len"].max() <= 160


RECIPES = {
    "order": ["sort -unit_price,city", "add place numbered=true", "select quantity > 1", "fill_down gift within=city"],
    "reshape": [
        "keep order,city,status",
        "fold city,status",
        "unfold name value",
        "view SELECT city, count(*) n FROM t GROUP BY 1 ORDER BY 1",
    ],
    "tables": ["keep order,sku", "join more on=sku how=full take=price", "append more"],
    "cells": ["dates ordered", "edit city row=170 value=Bonn", "split sku - into=kind,number", "slim"],
}


@pytest.mark.parametrize("steps", RECIPES.values(), ids=RECIPES)
def test_steps(other, save, steps):
    more = {"more": save("sku,price\nTL-1001,1\nTL-1001,2\nXX,3\n,4\n", "more.csv")} if "append more" in steps else {}
    here, there = (
        pumice.transform(ORDERS, steps, inputs=more, engine=each) for each in (None, in_pieces(other, ORDERS))
    )
    assert rows(there.data) == rows(here.data) and told(there) == told(here) and there.recipe == here.recipe


def test_clean_its_folder_and_its_replay(other, save, tmp_path):
    source = save(
        pl.DataFrame(places([(3, "city", "birmxngham"), (99, "city", "boaz")]))
        .drop("id")
        .write_csv(separator=";", line_terminator="\r\n")
    )
    here, there = (
        pumice.clean(source, tmp_path / str(at), engine=each)
        for at, each in enumerate([None, in_pieces(other, source)])
    )
    assert told(there) == told(here) and there.recipe.steps == here.recipe.steps and here.findings.count("applied") == 1
    assert (tmp_path / "1/findings.csv").read_bytes() == (tmp_path / "0/findings.csv").read_bytes()
    pumice.apply(tmp_path / "1", source, tmp_path / "again.csv", engine=other)
    for table in tmp_path / "1/clean.csv", tmp_path / "again.csv":
        parts = [each.read_bytes() for each in (sorted(table.iterdir()) if table.is_dir() else [table])]
        assert (
            parts[0] + b"".join(each.removeprefix(b"zip;city\r\n") for each in parts[1:])
            == (tmp_path / "0/clean.csv").read_bytes()
        )
    pumice.restore(tmp_path / "1", tmp_path / "back.csv", engine=other)
    assert (tmp_path / "back.csv").read_bytes() == source.read_bytes()


def test_discover(other, save):
    source = save(pl.DataFrame(places([(3, "city", "hoover")])).write_csv())
    for every in False, True:
        here, there = (
            pumice.discover(source, engine=each, **({"all": True, "kind": "fd,key"} if every else {}))
            for each in (None, in_pieces(other, source))
        )
        assert there.rules.equals(here.rules) and here.rules.height


@pytest.mark.parametrize("by", [(), "kind"])
def test_outliers(other, save, tmp_path, by):
    source = save([["kind", "size"], *([at % 3, 100 + at * 7 % 20 if at != 150 else 9000] for at in range(200))])
    here, there = (
        pumice.outliers(source, tmp_path / f"{at}.parquet", by=by, engine=each)
        for at, each in enumerate([None, in_pieces(other, source)])
    )
    assert told(there) == told(here) and here.found["row"].to_list() == [151]
    assert written(tmp_path / "1.parquet") == written(tmp_path / "0.parquet")


def test_dedupe_and_link(other, save, tmp_path):
    source = save("firm\nAcme Tools Ltd\nBorax Works\nCedar Mills\nACME Tools Limited\nDelta Freight\n")
    second = save("name\nBorax Works\nZeta\nCedar Mills\nDelta Freight\n", "second.csv")
    here, there = (
        pumice.dedupe(source, merge=True, report=tmp_path / f"{at}.html", engine=each)
        for at, each in enumerate([None, in_pieces(other, source)])
    )
    assert rows(there.data) == rows(here.data) and told(there) == told(here) and len(rows(here.data)) == 4
    assert (tmp_path / "1.html").read_bytes() == (tmp_path / "0.html").read_bytes()
    here, there = (
        pumice.link(source, second, tmp_path / f"{at}.csv", columns="firm=name", engine=each)
        for at, each in enumerate([None, other])
    )
    assert written(tmp_path / "1.csv") == written(tmp_path / "0.csv") != [] and told(there) == told(here)


def test_ingest_scan_and_restore(other, save, tmp_path):
    (tmp_path / "logs").mkdir()
    lines = [line + "\n" for line in firewall(90)]
    files = [
        save("".join(lines[:60]), "logs/fw.log"),
        save("".join(lines[:60]), "logs/copy.log"),
        save("".join(lines[70:]), "logs/vpn.log"),
    ]
    for grown in "", "".join(lines[60:70]):
        files[0].write_text("".join(lines[:60]) + grown)
        here, there = (
            pumice.ingest(tmp_path / "logs", tmp_path / str(at), quiet_for=0, engine=each)
            for at, each in enumerate([None, other])
        )
        assert (there.loaded, there.known, there.failed) == (here.loaded, here.known, here.failed)
    scanned, expected = pumice.scan(tmp_path / "1", engine=other), pumice.scan(tmp_path / "0").collect()
    assert sorted(rows(scanned.collect() if other.is_local else scanned), key=lambda row: row["src"]) == rows(
        expected.sort("src")
    )
    assert pumice.verify(tmp_path / "1").passed and expected.height == 90
    pumice.restore(tmp_path / "1", tmp_path / "back", engine=other)
    assert {each.read_bytes() for each in (tmp_path / "back").iterdir()} == {
        files[0].read_bytes(),
        files[2].read_bytes(),
    }


def test_threads_that_spill_at_once_keep_their_files(monkeypatch):
    together, scratch = threading.Barrier(2, timeout=30), local.Scratch

    def made_by_both():
        together.wait()
        return scratch()

    monkeypatch.setattr(local, "Scratch", made_by_both)
    engine = local.LocalEngine()
    frames = each_in_threads(lambda n: engine._spill(pl.DataFrame({"n": [n]})), [1, 2])
    assert [frame.collect().item() for frame in frames] == [1, 2]
