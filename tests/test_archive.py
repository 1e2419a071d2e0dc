"""ingest, query, verify and restore, on an archive of logs."""

import gzip
import os
import random
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

import pumice
from pumice import InputError

START = datetime(2024, 5, 1, tzinfo=UTC)
EXAMPLES = Path(__file__).parents[1] / "examples"
HEADERS = {
    "keyvalue": "",
    "jsonl": "",
    "csv": "time,n,srcip,dstip,dstport,service\n",
    "w3c": "#Fields: date time n srcip\n",
}


def line(n, form="keyvalue", source=None, target=None, port=None):
    at, port = START + timedelta(minutes=10 * n), port or [22, 80, 443][n * n % 7 % 3]
    cells = {"time": f"{at:%FT%TZ}", "n": n, "srcip": source or f"10.0.0.{n % 9}", "dstip": target or "10.1.0.1"}
    cells |= {"dstport": port, "service": f"tcp/{port}"}
    return {
        "keyvalue": " ".join(f"{name}={value}" for name, value in cells.items()),
        "jsonl": "{" + ",".join(f'"{name}":"{value}"' for name, value in cells.items()) + "}",
        "csv": ",".join(map(str, cells.values())),
        "w3c": f"{at:%F %T} {n} {cells['srcip']}",
    }[form] + "\n"


def log(numbers, form="keyvalue"):
    return (HEADERS[form] + "".join(line(n, form) for n in numbers)).encode()


@pytest.fixture
def logs(tmp_path):
    """Writes a log that is no longer being written."""

    def write(name, data, modified=START + timedelta(days=30)):
        (path := tmp_path / "logs" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        os.utime(path, (modified.timestamp(),) * 2)
        return path

    write.folder, write.archive = tmp_path / "logs", tmp_path / "archive"
    write.ingest = lambda **options: pumice.ingest(write.folder, write.archive, **options)
    write.numbers = lambda: pumice.query(write.archive, "select n from t order by n").data["n"].cast(int).to_list()
    return write


def restored(archive):
    pumice.restore(archive, folder := archive.with_name("back"))
    return sorted(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("form", HEADERS)
def test_each_record_is_loaded_once_as_a_file_grows_and_rotates(form, logs):
    whole = log(range(400), form)
    for size in len(log(range(100), form)), len(log(range(201), form)) - 9, len(whole):
        logs("fw.log", whole[:size])
        assert logs.ingest().passed
    logs("fw.log.1.gz", gzip.compress(whole))
    logs("fw.log", new := log(range(400, 420), form))
    assert logs.ingest().loaded == {"fw.log": 20} and logs.ingest().known == 2
    assert logs.numbers() == [*range(420)]
    assert restored(logs.archive) == sorted([whole, new])
    assert [path.name for path in sorted(logs.archive.glob("source=fw.log/*"))] == [
        f"date=2024-05-0{n}" for n in (1, 2, 3)
    ]


def test_a_closing_comment_is_kept(logs):
    logs("u.log", data := log(range(5), "w3c"))
    logs.ingest()
    logs("u.log", data + b"#End\n")
    assert logs.ingest().loaded == {} and restored(logs.archive) == [data + b"#End\n"]
    assert pumice.verify(logs.archive, sources=logs.folder).unsafe == {}


def test_a_live_file_waits_and_a_bad_one_is_reported(logs, command):
    logs("a.log", log(range(5)))
    logs("b.log", log(range(5, 9)), datetime.now(UTC))
    logs("c.log.gz", gzip.compress(log(range(9, 900)))[:-40])
    logs("empty.log", b"")
    result = command("ingest", logs.folder, "-o", logs.archive)
    assert result.exit_code == 2 and "c.log.gz is not loaded" in result.stderr and "next run: b.log" in result.stdout
    logs("a.log.1", log(range(3)))
    assert "shorter or edited" in logs.ingest().failed["a.log.1"] and logs.numbers() == [*range(5)]


def test_small_files_are_compacted(logs):
    files = [log(range(n * 5, n * 5 + 5)) for n in range(10)]
    for n, data in enumerate(files):
        logs(f"fw-20240501{n:02}.log", data)
    assert logs.ingest().compacted == 10 and len(list(logs.archive.rglob("*.parquet"))) == 1
    assert logs.numbers() == [*range(50)] and restored(logs.archive) == sorted(files)


def test_nothing_expires_unasked_or_comes_back(logs):
    logs("fw.log", log(range(5)))
    assert logs.ingest().expired == 0 and logs.ingest(keep_days=30).expired == 5
    logs("fw.log.1", log(range(5)))
    assert logs.ingest().loaded == {} and logs.numbers() == []
    assert set(pumice.verify(logs.archive, sources=logs.folder).unsafe.values()) == {"has expired from the archive"}


def test_kills_and_two_runs_at_once(logs):
    rng = random.Random(1)
    for n in range(24):
        logs(f"fw.log.{n + 1}", log(range(n * 25, n * 25 + 25)))
    words = [sys.executable, "-c", "from pumice.cli.main import run; run()", "ingest", logs.folder, "-o", logs.archive]

    def parts():
        return set(logs.archive.rglob("*part-*"))

    for _ in range(6):
        before, run = parts(), subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while parts() <= before and run.poll() is None:
            time.sleep(0.01)
        time.sleep(rng.random() * 0.5)
        run.kill()
        run.wait()
        assert not pumice.scan(logs.archive).collect()["event_time"].is_duplicated().any()
    runs = [subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0] and logs.numbers() == [*range(600)]
    assert len(pumice.verify(logs.archive, sources=logs.folder).safe) == 24 and not list(
        logs.archive.rglob("*.partial")
    )


SYSLOG = "Dec 31 23:30:00 web sshd[1]: one\nJan  1 00:30:00 web sshd[1]: two\n"
TIMES = [
    ('{"ts":1714521600.25,"id":1}\n', {}, ["2024-05-01 00:00:00.250"], "from ts"),
    ('date=2024-05-01 time=02:00:00 tz="+0200" a=1\n', {}, ["2024-05-01 00:00:00"], "date and time and tz"),
    (SYSLOG, {}, ["2023-12-31 23:30:00", "2024-01-01 00:30:00"], "year is 2023, assumed"),
    (
        SYSLOG,
        {"year": 2020, "tz": "Asia/Tokyo"},
        ["2020-12-31 14:30:00", "2020-12-31 15:30:00"],
        "Asia/Tokyo, as given",
    ),
    ('{"Time":"2024-05-01 08:00:00","UtcTime":"2024-05-01 00:00:00"}\n', {}, ["2024-05-01 00:00:00"], "not from Time"),
    (
        '{"a":"2024-05-01 08:00:00","b":"2024-05-02 08:00:00"}\n',
        {"time": "b", "tz": "-03:30"},
        ["2024-05-02 11:30:00"],
        "from b",
    ),
    ("time,a\n03/05/2024 10:00,x\n", {}, ["2024-05-03 10:00:00"], "the day comes first"),
    ("a,b\n1,x\n", {}, ["2024-05-31 00:00:00"], "file's date"),
]


@pytest.mark.parametrize(("text", "options", "times", "said"), TIMES)
def test_event_times(text, options, times, said, logs):
    logs("x.log", text.encode())
    assert said in logs.ingest(**options).notes[0] and said in str(pumice.verify(logs.archive).to_dict()["files"])
    assert pumice.scan(logs.archive).collect()["event_time"].dt.to_string("%F %T%.f").to_list() == times


@pytest.mark.parametrize(
    "sql",
    [
        "select srcip, service, count(*) as c, sum(dstport) as s from t where n > 9 group by srcip, service",
        "select count(*) from t",
        "select time, dstip from t where service = 'tcp/22' order by n desc limit 3",
    ],
)
def test_every_form_answers_as_the_raw_log(sql, logs, tmp_path):
    raw = logs("fw.log", log(range(500)))
    logs.ingest()
    wanted = pumice.query(raw, sql).data
    assert pumice.slim(raw, tmp_path / "s.parquet", drop="srcip").removed.keys() > {"chosen", "constant"}
    pumice.slim(raw, tmp_path / "s.csv")
    for place in logs.archive, tmp_path / "s.parquet", tmp_path / "s.csv.restore":
        assert pumice.query(place, sql).data.equals(wanted)
    assert pumice.scan(tmp_path / "s.parquet").collect().equals(pumice.scan(raw).collect())


def test_other_days_are_not_read(logs):
    logs("fw.log", log(range(432)))
    logs.ingest()
    next(logs.archive.glob("*/date=2024-05-01/*.parquet")).write_bytes(b"damaged")
    for where in "event_date = '2024-05-02'", "event_time >= '2024-05-02' and event_time < '2024-05-03 00:00:00'":
        assert pumice.query(logs.archive, f"select count(*) from t where {where}").data.item() == 144
    assert pumice.scan(logs.archive, since="2024-05-03").collect().height == 144
    result = pumice.verify(logs.archive, sources=logs.folder, disk="1MB")
    assert not result.passed and not result.safe and result.retention == int(1e6 / result.sizes["bytes"].mean())


def test_a_recipe_changes_answers_and_no_bytes(logs, tmp_path):
    raw = logs("fw.log", data := log(range(20)))
    pumice.transform(raw, ["select dstport = 22", "rename srcip=client"], recipe=tmp_path / "r.yaml")
    logs.ingest(recipe=tmp_path / "r.yaml")
    rows = pumice.query(logs.archive, "select client, n, event_time from t").data
    assert rows["event_time"].to_list() == [
        START.replace(tzinfo=None) + timedelta(minutes=10 * int(n)) for n in rows["n"]
    ]
    assert 0 < rows["client"].count() < 20 and restored(logs.archive) == [data]


def test_the_scan_reports(logs):
    scans = [("1.1.1.1", f"10.2.0.{n}", 22) for n in range(25)] + [("2.2.2.2", "10.2.0.1", n) for n in range(1, 31)]
    scans += [("3.3.3.3", f"10.2.0.{host}", port) for host in range(6) for port in range(1, 7)]
    logs("fw.log", log(range(300)) + "".join(line(300, "keyvalue", *each) for each in scans).encode())
    logs.ingest()
    found = [
        pumice.query(logs.archive, (EXAMPLES / f"{kind}-scan.sql").read_text()).data
        for kind in ("horizontal", "vertical", "box")
    ]
    assert [each[:, :3].rows() for each in found] == [
        [("1.1.1.1", "22", 25)],
        [("2.2.2.2", "10.2.0.1", 30)],
        [("3.3.3.3", 6, 36)],
    ]


def test_what_is_refused(logs, command, tmp_path):
    logs("fw.log", log(range(5)))
    with pytest.raises(InputError, match="not an archive"):
        pumice.ingest(tmp_path, logs.folder)
    logs.ingest()
    with pytest.raises(InputError, match="inside the archive"):
        pumice.query(logs.archive, "select 1 from t", logs.archive / "answer.csv")
    command("query", logs.archive, "select n from t", "-o", tmp_path / "o.csv")
    assert pl.read_csv(tmp_path / "o.csv")["n"].to_list() == [*range(5)]
    assert "Safe to delete" in command("verify", logs.archive, "--sources", logs.folder).stdout


def test_a_recipe_does_not_replace_its_key(logs, tmp_path):
    key = tmp_path / "team.key"
    with pytest.raises(InputError, match="never written to"):
        pumice.transform(logs("fw.log", log(range(5))), f"pseudonymize srcip key_file={key}", recipe=key)


def test_hosts_with_equal_lines_are_kept_apart(logs):
    for host, count in ("10.0.0.1", 1), ("10.0.0.2", 1), ("101/fw.log.1", 2):
        logs(host, log(range(count)))
    logs.ingest()
    counts = pumice.query(logs.archive, "select event_source, count(*) from t group by event_source").data
    assert counts.rows() == [("10.0.0.1", 1), ("10.0.0.2", 1), ("101_fw.log", 2)]


def test_a_log_that_is_trimmed_at_its_head(logs):
    logs("fw.log", first := log(range(100)))
    logs.ingest()
    logs("fw.log", second := log(range(20, 130)))
    assert logs.ingest().loaded == {"fw.log": 30} and logs.numbers() == [*range(130)]
    assert restored(logs.archive) == sorted([first, second])


def test_a_record_that_was_cut_inside_its_quotes(logs):
    whole = b'n,text\n0,a\n1,"two\nlines"\n2,c\n'
    for data in whole[: whole.index(b"lines")], whole:
        logs("a.csv", data)
        assert logs.ingest().passed
    assert logs.numbers() == [0, 1, 2] and restored(logs.archive) == [whole]


def test_a_lost_part_is_loaded_again(logs):
    logs("fw.log", data := log(range(300)))
    logs.ingest()
    next(logs.archive.glob("*/date=2024-05-02/*.parquet")).unlink()
    assert logs.ingest().loaded == {"fw.log": 144} and logs.numbers() == [*range(300)]
    assert restored(logs.archive) == [data]


def test_times_and_names_in_a_query(logs):
    logs("fw.log", log(range(20)).replace(b"srcip", b"user"))
    logs.ingest()
    for where, count in {
        "event_time >= '2024-05-01T05:00:00+02:00'": 2,
        "event_time < timestamp '2024-05-01 00:30:00'": 3,
        "event_time < now() - interval '1 day' and user = '10.0.0.1'": 3,
    }.items():
        assert pumice.query(logs.archive, f"select count(*) from t where {where}").data.item() == count
    with pytest.raises(InputError, match="is a time"):
        pumice.query(logs.archive, "select * from t where event_time > 1900000000")


def test_lines_that_end_in_carriage_returns(logs):
    logs("fw.log", data := log(range(200)).replace(b"\n", b"\r"))
    assert logs.ingest().passed and logs.numbers() == [*range(200)] and restored(logs.archive) == [data]


def test_files_are_chosen_for_restoring_by_name(logs, command, tmp_path):
    logs("fw.log", wanted := log(range(30)))
    logs("proxy.log", log(range(30, 60)))
    logs.ingest()
    assert command("restore", logs.archive, "--files", "fw.log*", "-o", "back").exit_code == 0
    assert [path.read_bytes() for path in (tmp_path / "back").rglob("*") if path.is_file()] == [wanted]


@pytest.mark.parametrize(
    ("catalog", "message"),
    [('{"archive": 2, "files": 7}', "format 2.*Upgrade"), ('{"archive": 1, "files": 7}', "damaged"), ("{", "damaged")],
)
def test_a_later_catalog_is_told_from_a_damaged_one(catalog, message, logs):
    logs("fw.log", log(range(30)))
    logs.ingest()
    (logs.archive / "archive.json").write_text(catalog)
    with pytest.raises(InputError, match=message):
        logs.numbers()


def test_a_log_read_in_many_blocks_and_cuts_has_the_times_that_it_has_in_one(tmp_path, monkeypatch):
    """Only the last lines tell that the day comes first, and the first have no time."""
    days = [""] * 30 + [f"{day:02}/03/2024 10:00:00" for day in (1, 2, 13) for _ in range(60)]
    (log := tmp_path / "fw.csv").write_text("at,n\n" + "".join(f"{day},{n}\n" for n, day in enumerate(days)))
    monkeypatch.setattr("pumice.formats.text.BLOCK", 100)
    monkeypatch.setattr("pumice.model.span._BLOCK", 70)
    monkeypatch.setattr("pumice.jobs.log_survey._MOST_ROWS", 100)
    pumice.ingest(log, archive := tmp_path / "archive", time="at", quiet_for=0, header_rows=1)
    counts = pumice.query(archive, "select event_date, count(*) as n from t group by 1 order by 1").data
    assert counts.cast(str).rows() == [("2024-03-01", "90"), ("2024-03-02", "60"), ("2024-03-13", "60")]
    [back] = pumice.restore(archive, tmp_path / "back").output.iterdir()
    assert back.read_bytes() == log.read_bytes()


def test_the_live_file_of_a_rotation_is_not_called_safe_to_delete(tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for day, name in enumerate(("fw.csv.1", "fw.csv"), 1):
        (logs / name).write_text(f"time,n\n2024-05-0{day} 10:00:00,{day}\n")
        os.utime(logs / name, (0, 1_715_000_000))
    pumice.ingest(logs, archive := tmp_path / "archive")
    assert pumice.verify(archive, sources=logs).safe == [str(logs / "fw.csv.1")]


def test_a_query_of_a_damaged_part_gives_no_answer(tmp_path):
    (log := tmp_path / "fw.csv").write_text("time,n\n2024-05-01 10:00:00,1\n")
    pumice.ingest(log, archive := tmp_path / "archive", quiet_for=0)
    [part] = archive.rglob("*.parquet")
    part.write_bytes(part.read_bytes().replace(b"parquet-cpp", b"parquet-CPP"))
    with pytest.raises(pumice.InputError, match="damaged"):
        pumice.query(archive, "select count(*) from t")


def test_a_given_year_is_that_of_the_first_time_that_lacks_one(tmp_path):
    stamps = "2023-03-01T00:00:00Z", "Mar  1 10:00:00", "Mar  5 10:00:00", "Mar  9 10:00:00"
    (log := tmp_path / "messages").write_text("".join(f"{stamp} h a: m\n" for stamp in stamps))
    pumice.ingest(log, archive := tmp_path / "archive", year=2023, quiet_for=0)
    assert pumice.scan(archive).collect()["event_time"].dt.year().to_list() == [2023] * 4
