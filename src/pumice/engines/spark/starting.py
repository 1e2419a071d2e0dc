"""Starting a Spark session for a command, and telling its failures in one message."""

import base64
import os
import re
import shutil
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pumice.model.errors import InputError, PumiceError, missing_extra

OURS = "PUMICE_ERROR:"  # before one of our errors, encoded, in the text of a task's failure
_ON_THIS_MACHINE = r"local(\[.*\]|-cluster\[.*\])?"
_DEFAULTS = {
    "spark.app.name": "pumice",
    "spark.ui.enabled": "false",  # it would listen on every address, with no password
    "spark.ui.showConsoleProgress": "false",
    "spark.executorEnv.POLARS_MAX_THREADS": "1",  # Spark runs a task on each core
    "spark.executor.memoryOverhead": "2g",  # the work is done in Python, outside the heap
}


def session(master: str, settings: Mapping[str, str]) -> Any:
    if not all(map(find_spec, ("pyspark", "pandas"))):
        raise missing_extra("spark", "--spark")
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=home and str(Path(home, "bin"))):
        raise InputError(
            "--spark needs Java 17 or later. Install it, such as Debian's default-jre-headless, or mend JAVA_HOME."
        )
    warnings.filterwarnings("ignore", category=FutureWarning, module="pyspark")  # about pandas, which no job uses
    from pyspark.find_spark_home import _find_spark_home
    from pyspark.sql import SparkSession

    is_here = re.fullmatch(_ON_THIS_MACHINE, master)
    python = settings.get("spark.pyspark.python") or os.environ.get("PYSPARK_PYTHON") or sys.executable
    os.environ["PYSPARK_PYTHON"] = python  # PySpark reads no other
    os.environ.setdefault("SPARK_HOME", _find_spark_home())
    if is_here:
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("SPARK_SCALA_VERSION", "2.13")  # a local cluster's workers cannot tell it
    own = dict(_DEFAULTS)
    if "spark.log.level" not in settings:
        quiet = f"-Dlog4j2.configurationFile={Path(__file__).with_name('quiet.properties').as_uri()}"
        own |= {"spark.driver.defaultJavaOptions": quiet}
    with explained():
        return SparkSession.builder.master(master).config(map={**own, **settings}).getOrCreate()


def told(error: PumiceError) -> RuntimeError:
    return RuntimeError(OURS + base64.b64encode(f"{error.exit_status}{error}".encode(errors="replace")).decode())


@contextmanager
def explained() -> Iterator[None]:
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        yield
    except (Py4JError, PySparkException) as error:
        text = str(error)
        if found := re.search(OURS + "([A-Za-z0-9+/=]{8,})", text):
            said = base64.b64decode(found[1]).decode()
            raise (InputError if said[0] == str(InputError.exit_status) else PumiceError)(said[1:]) from None
        if re.search(
            r"No module named '(pumice|polars|pyarrow|pandas)|Cannot run program|PYTHON_VERSION_MISMATCH", text
        ):
            raise InputError(
                "The executors have no Python with Pumice in it. Send them a packed environment: see docs/spark.md."
            ) from error
        if "JAVA_GATEWAY_EXITED" in text:
            raise InputError(
                "Spark did not start; the lines above say why. Check --spark, and that Java is 17 or later."
            ) from error
        causes = re.findall(r"(?m)^(?:: |Caused by: )?(?:[\w$]+\.)*(\w*(?:Error|Exception): .*)", text)
        cause = (causes or text.strip().splitlines() or [type(error).__name__])[-1]
        raise PumiceError(
            f"Spark failed ({cause[:400]}). For its log, add --spark-conf spark.log.level=WARN."
        ) from error
