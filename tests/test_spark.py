"""What only a cluster has: DataFrames, lost executors, HDFS and YARN. All are real, and on this machine."""

import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
from test_archive import line, log
from test_clean import places
from test_docs import example
from test_engines import ORDERS, firewall, rows, told

import pumice
from pumice import InputError, PumiceError
from pumice.store.places import folder_at, whole_at


@pytest.fixture
def cluster(spark):
    return pumice.SparkEngine(spark, piece_bytes=ORDERS.stat().st_size // 2)


@pytest.fixture(scope="module")
def hdfs(tmp_path_factory):
    if not os.environ.get("PUMICE_TEST_HADOOP") and not os.environ.get("CI"):
        pytest.skip("needs PUMICE_TEST_HADOOP, a folder that .ci/fetch-hadoop has filled")
    import clusters

    with clusters.hdfs(tmp_path_factory.mktemp("hdfs")) as started:
        yield started


def test_a_dataframe_goes_in_and_comes_out_with_its_types(spark):
    people = [
        (" ann ", 1, Decimal("1.10"), date(2024, 1, 31), [1, 2]),
        ("bob", None, None, None, None),
        ("bob", 3, Decimal(2), None, []),
    ]
    given = spark.createDataFrame(people, "`a.b c` string, n int, pay decimal(5,2), day date, tags array<long>")
    result = pumice.transform(given, ["trim 'a.b c'"])
    assert result.data.dtypes == given.dtypes and result.changes == [1]
    assert [tuple(each) for each in result.data.collect()] == [("ann", *people[0][1:]), *people[1:]]
    assert [each["row"] for each in pumice.check(given, ["required n"]).violations.collect()] == [2]
    assert pumice.transform(given.limit(0), "drop n").data.columns == ["a.b c", "pay", "day", "tags"]
    with pytest.raises(InputError, match="has none"):
        pumice.clean(given, "run")


def test_types_that_spark_lacks_are_widened_inside_lists_and_structs(cluster):
    own = pl.select(
        s=pl.struct(n=pl.lit(200, pl.UInt8), kind=pl.lit("a", pl.Categorical)),
        ids=pl.concat_list(pl.lit(2**63, pl.UInt64)).list.to_array(1),
        took=pl.duration(seconds=1, time_unit="ns"),
    )
    assert rows(cluster.data(own.lazy())) == own.to_dicts()


def test_a_slimmed_part_shows_the_exceptions_of_the_whole(cluster, save, tmp_path):
    lines = list(firewall(600))
    rare = [f"time=2024-05-01T10:00:00 src=10.0.0.1 port=7 label={each} dport=7 zone=lan box=fw1" for each in "aab"]
    source = save("\n".join([*rare[:2], *lines, rare[2]]), "fw.log")
    for at, engine in enumerate([None, cluster]):
        pumice.slim(source, tmp_path / f"{at}.parquet", engine=engine)
    here, there = pl.read_parquet(tmp_path / "0.parquet"), pl.read_parquet(tmp_path / "1.parquet/*.parquet")
    assert there.equals(here) and here["label_exceptions"][-1] == "b"


def test_an_executor_that_is_killed_changes_no_answer(spark, cluster, tmp_path):
    @pumice.function
    def fatal_once(text):
        try:
            (tmp_path / "killed").touch(exist_ok=False)
        except FileExistsError:
            return text.upper()
        process = os.getpid()
        while Path(f"/proc/{process}/comm").read_text().strip() != "java":
            process = int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])
        assert b"CoarseGrainedExecutorBackend" in Path(f"/proc/{process}/cmdline").read_bytes()
        (tmp_path / "killed").write_text(str(process))
        os.kill(process, signal.SIGKILL)
        os._exit(1)

    if sys.platform != "linux":
        pytest.skip("finds its executor in /proc")
    steps = ["sort city", "call city fatal_once"]
    there = pumice.transform(ORDERS, steps, tmp_path / "out.parquet", engine=cluster)
    assert not Path(f"/proc/{int((tmp_path / 'killed').read_text())}").exists()
    here = pumice.transform(ORDERS, steps)
    assert told(there) == told(here) and pl.read_parquet(tmp_path / "out.parquet").equals(here.data)


def test_a_folder_of_parts_is_whole_or_absent(cluster, save, tmp_path):
    source, output = save(b"n;town\n" + b"1;K\xf6ln\n" * 3000 + b"2;Bonn\n"), tmp_path / "out.csv"
    pumice.transform(source, "replace town Bonn=Ulm", output, engine=cluster)
    before = {each.name: each.read_bytes() for each in output.iterdir()}
    with pytest.raises(InputError, match="has no '東"):  # only the last part fails
        pumice.transform(source, "replace town Bonn=東京", output, engine=cluster)
    assert len(before) > 1 and {each.name: each.read_bytes() for each in output.iterdir()} == before
    (output / "mine.txt").touch()
    for place, cause in (output, "something else"), (source, "never written to"), ("-", "folder of parts"):
        with pytest.raises(InputError, match=cause):
            pumice.transform(source, "trim town", place, engine=cluster)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["input.csv", "out.csv"]


def test_a_task_that_outlives_its_job_leaves_no_draft(tmp_path):
    with pytest.raises(KeyError), folder_at(tmp_path / "out.csv", lambda: None) as draft:
        raise KeyError
    with pytest.raises(PumiceError, match="is gone"), whole_at(draft / "part-00001.csv"):
        pass
    assert not list(tmp_path.iterdir())


def test_parts_that_a_step_reads_are_not_replaced(cluster, save, tmp_path):
    (output := tmp_path / "old.csv").mkdir()
    save("sku,price\nTL-1001,1\n", "old.csv/part-00000.csv")
    with pytest.raises(InputError, match="never written to"):
        pumice.transform(ORDERS, {"step": "append", "file": str(output)}, output, engine=cluster)


def test_files_that_steps_name_go_along_to_the_executor(cluster, save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, _ = save("town\nBonn\nUlm\n"), save("town,state\nBonn,NW\n", "towns.csv")
    assert pumice.transform(source, "match town other=towns.csv distance=1", engine=cluster).table.height == 1
    result = pumice.transform(source, "lookup towns.csv on=town", exceptions="fix.csv", engine=cluster)
    assert result.exceptions["town"].to_list() == ["Ulm"]
    with pytest.raises(InputError, match="needs its key"):
        pumice.transform(source, "pseudonymize town key_file=my.key", exceptions="other.csv", engine=cluster)


def test_what_is_missing_is_named(command, orders, monkeypatch, tmp_path):
    assert "goes with --spark" in command("profile", orders, "--spark-conf", "a=b").stderr
    monkeypatch.setattr("pumice.store.hadoop._context", lambda: None)
    assert "Add --spark" in command("profile", "hdfs:///logs").stderr
    monkeypatch.setattr("pumice.engines.spark.starting.find_spec", lambda name: name != "pyspark")
    assert ".[spark]" in command("profile", orders, "--spark", "local").stderr
    monkeypatch.setattr("pumice.engines.spark.starting.find_spec", bool)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    assert (result := command("profile", orders, "--spark", "local")).exit_code == 2 and "Java 17" in result.stderr


def test_slim_and_restore_on_hdfs(hdfs, cluster, save, tmp_path):
    source = save("\n".join(firewall(300)), "fw 1%.log")
    hdfs.put(source, "/slim/in/fw 1%.log")
    there = pumice.slim(f"{hdfs.url}/slim/in/fw*", slimmed := f"{hdfs.url}/slim/out.parquet", engine=cluster)
    assert there.removed == pumice.slim(source).removed and len(hdfs.names("/slim/out.parquet")) > 3
    with pytest.raises(InputError, match="only copy"):
        pumice.slim(f"{hdfs.url}/slim/in", slimmed, engine=cluster)
    assert rows(pumice.scan(slimmed, engine=cluster)) == rows(pumice.scan(source).collect())
    pumice.restore(slimmed, f"{hdfs.url}/slim/back", engine=cluster)
    hdfs.get("/slim/back", tmp_path / "back")
    assert (tmp_path / "back" / source.name).read_bytes() == source.read_bytes()
    assert sorted(hdfs.names("/slim")) == ["back", "in", "out.parquet"]
    with pytest.raises(PumiceError, match="absent"):
        pumice.profile([f"{hdfs.url}/slim/in", f"{hdfs.url}/absent.csv"], engine=cluster)
    hdfs.put(source, "/drafts/.out.1.partial/part-00000.log")
    with pytest.raises(InputError, match="no file"):
        pumice.profile(f"{hdfs.url}/drafts/*/part-*", engine=cluster)


def test_a_run_folder_on_hdfs(hdfs, cluster, save, tmp_path):
    source = save(pl.DataFrame(places([(3, "city", "birmxngham")])).drop("id").write_csv())
    hdfs.put(source, "/run/in.csv")
    pumice.clean(f"{hdfs.url}/run/in.csv", run := f"{hdfs.url}/run/out", engine=cluster)
    with pytest.raises(InputError, match="--force"):
        pumice.clean(f"{hdfs.url}/run/in.csv", run, engine=cluster)
    other = f"{hdfs.url}/run/in.csv"
    for problems, cause in (other, "is the input"), (f"{run}/findings.csv", "part of a run folder"):
        with pytest.raises(InputError, match=cause):
            pumice.transform(source, "append other", inputs={"other": other}, problems=problems, engine=cluster)
    with pytest.raises(InputError, match="part of a run folder"):
        pumice.slim(source, f"{run}/clean.csv", engine=cluster)
    assert rows(pumice.apply(run, f"{hdfs.url}/run/in.csv", engine=cluster).data) == rows(pumice.clean(source).data)
    pumice.restore(run, tmp_path / "first.parquet", step=0, engine=cluster)
    assert pl.read_parquet(tmp_path / "first.parquet")["city"][3] == "birmxngham"
    hdfs.get("/run/out", tmp_path / "run")
    pumice.restore(tmp_path / "run", tmp_path / "back.csv")
    assert (tmp_path / "back.csv").read_bytes() == source.read_bytes()
    hdfs.put(save("no Parquet", "decisions"), "/run/out/decisions.parquet")
    with pytest.raises(InputError, match="damaged"):  # so they are read before their run is replaced
        pumice.clean(source, run, force=True, engine=cluster)


def test_an_archive_on_hdfs_and_its_port_scan_report(hdfs, spark, cluster, save, tmp_path):
    scan = "".join(line(300, "keyvalue", "1.1.1.1", f"10.2.0.{host}", 22) for host in range(25)).encode()
    hdfs.put(save(log(range(300))), "/ingest/logs/fw.log.1")
    archive, logs = f"{hdfs.url}/ingest/archive", f"{hdfs.url}/ingest/logs"
    with ThreadPoolExecutor(2) as threads:
        runs = list(threads.map(lambda _: pumice.ingest(logs, archive, quiet_for=0, engine=cluster), range(2)))
    assert sorted(sum(each.loaded.values()) for each in runs) == [0, 300]
    hdfs.put(save(scan), "/ingest/logs/fw.log")  # its source and port are constant, and so are not in its Parquet
    assert pumice.ingest(logs, archive, quiet_for=0, engine=cluster).loaded == {"fw.log": 25}
    exec(re.sub(r'since="[^"]*", ', "", example("spark.md", "python")), names := {"spark": spark, "archive": archive})
    assert [tuple(each)[:3] for each in names["scanners"].collect()] == [("1.1.1.1", "22", 25)]
    hdfs.get("/ingest/archive", tmp_path / "archive")
    assert pumice.verify(tmp_path / "archive").passed


def test_a_job_on_yarn_with_a_packed_environment(hdfs, tmp_path):
    import clusters

    hdfs.put(ORDERS, "/yarn/orders.csv")
    with clusters.packed_environment(tmp_path) as archive, clusters.yarn(tmp_path, hdfs) as yarn:
        packed = {
            "spark.yarn.dist.archives": f"{archive}#environment",
            "spark.pyspark.python": "./environment/bin/python",
        }
        settings = [f"--spark-conf={key}={value}" for key, value in (yarn.settings | packed).items()]
        words = [
            "transform",
            "hdfs:///yarn/orders.csv",
            "case city upper",
            "-o",
            "hdfs:///yarn/out.parquet",
            "--spark",
            "yarn",
            "--json",
        ]
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | yarn.environment
        done = subprocess.run(
            [Path(sys.executable).with_name("pumice"), *words, *settings],
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        assert yarn.applications() == [("pumice", "SUCCEEDED")]
    here = pumice.transform(ORDERS, "case city upper")
    hdfs.get("/yarn/out.parquet", tmp_path / "out")
    assert pl.read_parquet(tmp_path / "out").equals(here.data) and json.loads(done.stdout)["changed"] == sum(
        here.changes
    )
