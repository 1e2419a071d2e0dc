import csv
import io
import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

import pumice
from pumice import LocalEngine
from pumice.cli.main import app

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("EXAMPLES", 120)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ENGINES = {"one partition": {}, "many": {"partition_rows": 37}, "on disk": {"partition_rows": 64, "memory_budget": 0}}


@pytest.fixture(scope="session")
def spark():
    """Two real executors. One session serves all tests, since a process can have only one."""
    if not (find_spec("pyspark") and shutil.which("java")) and not os.environ.get("CI"):
        pytest.skip("needs the extra spark, and Java")
    from pumice.engines.spark.starting import session

    with session("local-cluster[2,1,1024]", {}) as started:
        yield started


@pytest.fixture(params=["spark"] if os.environ.get("PUMICE_TEST_ENGINE") == "spark" else ENGINES)
def engine(request):
    """PUMICE_TEST_ENGINE=spark runs every test that takes an engine on Spark instead, which is slow."""
    if request.param != "spark":
        return LocalEngine(**ENGINES[request.param])
    engine = pumice.SparkEngine(request.getfixturevalue("spark"), partition_rows=64)
    engine.data = lambda frame: frame.collect()
    return engine


@pytest.fixture
def orders():
    return Path(__file__).parent.parent / "examples" / "orders.csv"


@pytest.fixture
def save(tmp_path):
    """Saves bytes, text or rows as a file."""

    def save(content, name="input.csv"):
        if isinstance(content, list):
            csv.writer(text := io.StringIO(), lineterminator="\n").writerows(content)
            content = text.getvalue()
        (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PUMICE_TRACEBACK", raising=False)
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)))
