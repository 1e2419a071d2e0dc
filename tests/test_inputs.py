"""Compression, several files, Arrow, and standard input and output."""

import bz2
import gzip
import lzma
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
from typer.testing import CliRunner

import pumice
from pumice import InputError, Recipe
from pumice.cli.main import app
from pumice.formats import text

DIRTY = ("n,town\n" + "".join(f"{n},Lisbon\n" for n in range(9)) + "9,Lisobn\n").encode()
CLEAN = DIRTY.replace(b"Lisobn", b"Lisbon")
CODECS = {
    ".gz": (gzip.compress, gzip.decompress),
    ".bz2": (bz2.compress, bz2.decompress),
    ".xz": (lzma.compress, lzma.decompress),
    ".zst": (
        lambda data: pa.compress(data, "zstd", asbytes=True),
        lambda data: pa.decompress(data, len(CLEAN), "zstd", asbytes=True),
    ),
}


@pytest.mark.parametrize("suffix", CODECS)
def test_compressed_files(save, tmp_path, suffix):
    pack, unpack = CODECS[suffix]
    source = save(pack(DIRTY[:20]) + pack(DIRTY[20:]), "in.csv" + suffix)
    pumice.clean(source, run := tmp_path / "run")
    assert unpack((run / f"clean.csv{suffix}").read_bytes()) == CLEAN
    assert pumice.apply(run, source, tmp_path / "plain.csv").output.read_bytes() == CLEAN
    assert pumice.restore(run, tmp_path / "back.csv").output.read_bytes() == DIRTY
    pumice.clean(source, run, accept="none", force=True)
    assert (run / f"clean.csv{suffix}").read_bytes() == source.read_bytes()
    with pytest.raises(InputError, match="cut short"):
        pumice.profile(save(pack(DIRTY)[:-9], "cut"))


@pytest.fixture
def logs(save, tmp_path):
    (tmp_path / "logs").mkdir()
    files = {
        "a.csv": DIRTY,
        "a.csv.1": b"",
        "a.csv.2": b"town;zip\nLisbon;01\n",
        "a.csv.10.gz": gzip.compress(b"n\n77\n"),
    }
    for name, content in (files | {".hidden": b"\0"}).items():
        save(content, f"logs/{name}")
    return tmp_path / "logs"


def test_rotated_files_are_one_table_oldest_first(logs, tmp_path):
    for given in logs, logs / "a.*":
        lines = pumice.convert(given, tmp_path / "all.csv").output.read_text().splitlines()
        assert lines[:4] == ["n,town,zip", "77,,", ",Lisbon,01", "0,Lisbon,"]


def test_dated_files_come_before_the_current_one(save, tmp_path):
    for name in "secure", "secure-20240108", "secure-20240101":
        save(f"name\n{name}\n", name)
    assert pumice.apply(Recipe(), tmp_path).data["name"].to_list() == ["secure-20240101", "secure-20240108", "secure"]


@pytest.mark.parametrize(
    "call", ["clean a.csv -o URL", "profile a.csv -o URL", "apply URL a.csv -o b.csv", "profile jdbc:URL"]
)
def test_a_url_in_the_wrong_place_shows_no_password(command, save, call):
    source = save(DIRTY, "a.csv")
    done = command(*call.replace("URL", "postgresql://u:secret@localhost/db").split())
    assert (done.exit_code, "secret" in done.output, list(source.parent.iterdir())) == (2, False, [source])


def test_several_files_come_back_as_many(logs, tmp_path, engine):
    def contents(folder):
        return {path.name: path.read_bytes() for path in folder.glob("a*")}

    result = pumice.clean(logs, run := tmp_path / "run", engine=engine)
    assert result.findings.frame.select("row", "file", "file_row").rows() == [(12, "a.csv", 10)]
    assert contents(run / "clean") == contents(logs) | {"a.csv": CLEAN}
    assert contents(pumice.apply(run, logs, tmp_path / "again").output) == contents(run / "clean")
    unpacked = contents(logs) | {"a.csv.10": b"n\n77\n"}
    del unpacked["a.csv.10.gz"]
    assert contents(pumice.restore(run, tmp_path / "back").output) == unpacked
    assert contents(pumice.restore(run, tmp_path / "step", step=0).output) == unpacked


def test_files_of_two_kinds_are_refused(save):
    with pytest.raises(InputError, match="one kind"):
        pumice.profile([save(DIRTY), save('{"a":1}\n', "b.jsonl")])


def test_files_that_disagree_on_a_type_lose_nothing(tmp_path):
    pl.DataFrame({"id": [2**60 + 1]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame({"id": [0.5]}).write_parquet(tmp_path / "2.parquet")
    assert pumice.apply(Recipe(), tmp_path).data["id"].to_list() == [str(2**60 + 1), "0.5"]


def test_a_column_that_starts_late_is_not_lost(save, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 32)
    pumice.convert(save('{"a":1}\n' * 20 + '{"b":2}\n', "in.jsonl"), out := tmp_path / "out.csv")
    assert out.read_text() == "a,b\n" + "1,\n" * 20 + ",2\n"


@pytest.mark.parametrize("write", [pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream])
def test_arrow(tmp_path, write):
    write(pl.read_csv(DIRTY), source := tmp_path / "in.arrow")
    pumice.clean(source, tmp_path / "run")
    assert pl.read_ipc(pumice.convert(tmp_path / "run" / "clean.arrow", tmp_path / "b.arrow").output).equals(
        pl.read_csv(CLEAN)
    )


def test_standard_input_and_output(command):
    def piped(*arguments):
        return CliRunner().invoke(app, arguments, input=gzip.compress(DIRTY))

    assert piped("convert", "-", "-o", "-").stdout_bytes == DIRTY
    assert piped("convert", "-", "-o", "-.jsonl").stdout.startswith('{"n":"0","town":"Lisbon"}\n')
    assert piped("clean", "-").exit_code == 0
    assert gzip.decompress(Path("stdin-clean/clean.csv.gz").read_bytes()) == CLEAN
    assert command("restore", "stdin-clean", "-o", "-").stdout_bytes == DIRTY


def test_twenty_thousand_columns(save, tmp_path):
    source = save([[f"c{at}" for at in range(20_000)], list(range(20_000))])
    assert pumice.convert(source, tmp_path / "out.csv").output.read_bytes() == source.read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("csv", "a;b\n1;2\n", ["a", "b"]),
        ("TSV", "a,b,c\td\n1,2,3\t4\n", ["a,b,c", "d"]),
        ("ndjson", '{"a": 1}\n', ["a"]),
    ],
)
def test_a_format_may_be_named_by_its_extension(save, tmp_path, name, content, columns):
    assert pumice.convert(save(content, "input"), tmp_path / "out.xlsx", format=name).columns == columns
    assert pumice.convert(tmp_path / "out.xlsx", tmp_path / "out.csv", format="xlsx").columns == columns


@pytest.mark.parametrize(("is_windows", "colon"), [(False, ":"), (True, "：")])
@pytest.mark.parametrize(("job", "stored"), [("clean", "run"), ("slim", "slim.parquet"), ("ingest", "archive")])
def test_only_windows_restores_a_colon_as_a_stand_in(save, tmp_path, monkeypatch, job, stored, is_windows, colon):
    (tmp_path / "logs").mkdir()
    logs = {f"conn.{hour}:00.log": f"time,port\n2024-05-01 {hour}:00:00,80\n" for hour in (10, 11)}
    for name, lines in logs.items():
        save(lines, f"logs/{name}")
    getattr(pumice, job)(tmp_path / "logs", tmp_path / stored, **({"quiet_for": 0} if job == "ingest" else {}))
    assert not list(tmp_path.glob("run/original/*:*"))
    monkeypatch.setattr("pumice.store.file_names._IS_WINDOWS", is_windows)
    pumice.restore(tmp_path / stored, tmp_path / "back")
    restored = {path.name.rpartition("-")[2]: path.read_text() for path in (tmp_path / "back").iterdir()}
    assert restored == {name.replace(":", colon): lines for name, lines in logs.items()}


def test_the_footer_of_one_file_takes_no_change_of_the_next(save, tmp_path, engine):
    texts = {"a.csv": "x,n\naa,1\nbb,2\ncc,3\nTotal,6\n", "b.csv": "x,n\ndd,1\nee,2\nff,3\nTotal,6\n"}
    pumice.transform(
        [save(text, name) for name, text in texts.items()], "case x upper", tmp_path / "out", engine=engine
    )
    assert (tmp_path / "out/a.csv").read_text() == "x,n\nAA,1\nBB,2\nCC,3\nTotal,6\n"
    assert (tmp_path / "out/b.csv").read_text() == "x,n\nDD,1\nEE,2\nFF,3\nTotal,6\n"
