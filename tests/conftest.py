import csv
import io
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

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


@pytest.fixture(params=ENGINES.values(), ids=ENGINES)
def engine(request):
    return LocalEngine(**request.param)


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
