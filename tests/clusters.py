"""Real HDFS and YARN on loopback, from Hadoop's minicluster, and a packed environment for executors.

PUMICE_TEST_HADOOP names the folder that .ci/fetch-hadoop filled. Each cluster writes its log into its own folder.
"""

import os
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import pyspark
from py4j.java_gateway import GatewayParameters, JavaGateway
from py4j.protocol import Py4JJavaError, Py4JNetworkError

CHECKOUT = Path(__file__).resolve().parent.parent
SPARK_JARS = Path(pyspark.__file__).parent / "jars"
LOOPBACK = "127.0.0.1"
# These JVMs live for too short a time to repay the optimizing compiler.
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
LOGGING = """\
rootLogger.level = warn
rootLogger.appenderRef.main.ref = main
appender.main.type = Console
appender.main.name = main
appender.main.target = SYSTEM_ERR
appender.main.layout.type = PatternLayout
appender.main.layout.pattern = %d %p %c{1}: %m%n
"""


class Hdfs:
    """A remote path is absolute, or a URL that starts with `url`. A copy takes the very name it is given."""

    def __init__(self, jvm, cluster):
        self.url = f"hdfs://{LOOPBACK}:{cluster.getNameNodePort()}"
        self._files = cluster.getFileSystem()
        self._path = jvm.org.apache.hadoop.fs.Path

    def put(self, local, remote):
        self._files.copyFromLocalFile(self._local(local), self._path(remote))

    def get(self, remote, local):
        # The last argument asks for the raw local file system, which writes no .crc files.
        self._files.copyToLocalFile(False, self._path(remote), self._local(local), True)

    def names(self, remote):
        return sorted(status.getPath().getName() for status in self._files.listStatus(self._path(remote)))

    def _local(self, path):
        return self._path("file", None, str(Path(path).resolve()))


class Yarn:
    def __init__(self, client, folder):
        self._client = client
        self.environment = {
            "HADOOP_CONF_DIR": str(folder / "conf"),
            "SPARK_LOCAL_DIRS": str(folder / "tmp"),
            "SPARK_LOCAL_IP": LOOPBACK,
        }
        java_options = " ".join(QUICK_START)
        self.settings = {
            "spark.yarn.jars": f"local:{SPARK_JARS}/*",  # read in place, not uploaded
            "spark.yarn.am.memory": "512m",
            "spark.yarn.am.extraJavaOptions": java_options,
            "spark.yarn.maxAppAttempts": "1",
            "spark.yarn.report.interval": "200ms",
            "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": LOOPBACK,
            "spark.executorEnv.SPARK_LOCAL_IP": LOOPBACK,
            "spark.executor.instances": "1",
            "spark.executor.memory": "1g",
            "spark.executor.extraJavaOptions": java_options,
            "spark.driver.host": LOOPBACK,
            "spark.ui.enabled": "false",
        }

    def applications(self):
        """Each application's name and final status, oldest first. One that still runs is UNDEFINED."""
        deadline = time.monotonic() + 10  # YARN hears of the end a moment after the driver has stopped
        while True:
            reports = sorted(self._client.getApplications(), key=lambda report: report.getStartTime())
            found = [(report.getName(), report.getFinalApplicationStatus().name()) for report in reports]
            if all(status != "UNDEFINED" for _, status in found) or time.monotonic() > deadline:
                return found
            time.sleep(0.2)


@contextmanager
def hdfs(folder):
    """HDFS with one data node."""
    folder = Path(folder).resolve() / "hdfs"
    settings = {
        "hdfs.minidfs.basedir": folder / "data",
        "hadoop.tmp.dir": folder / "tmp",
        "dfs.replication": 1,
    }
    with _java(folder) as jvm:
        hadoop = jvm.org.apache.hadoop
        builder = hadoop.hdfs.MiniDFSCluster.Builder(_configure(hadoop.hdfs.HdfsConfiguration(), settings))
        cluster = builder.numDataNodes(1).build()
        cluster.waitActive()
        yield Hdfs(jvm, cluster)


@contextmanager
def yarn(folder, hdfs):
    """YARN with one node manager. As on a real cluster, a path without a scheme means one on `hdfs`."""
    folder = Path(folder).resolve() / "yarn"
    shared = {"fs.defaultFS": hdfs.url, "dfs.replication": 1}
    settings = {
        **shared,
        "hadoop.tmp.dir": folder / "tmp",
        "yarn.resourcemanager.bind-host": LOOPBACK,
        "yarn.nodemanager.bind-host": LOOPBACK,
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 100,
        "yarn.minicluster.yarn.nodemanager.resource.memory-mb": 8192,
        "yarn.scheduler.capacity.root.queues": "default",
        "yarn.scheduler.capacity.root.default.capacity": 100,
        "yarn.scheduler.capacity.maximum-am-resource-percent": 1,
        # A full disk or a JVM's virtual size says nothing about the job under test.
        "yarn.nodemanager.disk-health-checker.enable": "false",
        "yarn.nodemanager.vmem-check-enabled": "false",
    }
    with _java(folder) as jvm:
        hadoop = jvm.org.apache.hadoop
        cluster = hadoop.yarn.server.MiniYARNCluster("cluster", 1, 1, 1)
        # Containers have sessions of their own, so they outlive the JVM unless the node manager ends them.
        stop = hadoop.service.CompositeService.CompositeServiceShutdownHook(cluster)
        hadoop.util.ShutdownHookManager.get().addShutdownHook(stop, 30)
        cluster.init(_configure(hadoop.yarn.conf.YarnConfiguration(), settings))
        cluster.start()
        if not cluster.waitForNodeManagersToConnect(30_000):
            raise TimeoutError(f"The node manager did not connect: see {folder / 'log'}")
        live = cluster.getConfig()
        addresses = [f"yarn.resourcemanager.{name}" for name in ("address", "scheduler.address", "webapp.address")]
        _write_site(folder / "conf" / "core-site.xml", shared)
        _write_site(folder / "conf" / "yarn-site.xml", {name: live.get(name) for name in addresses})
        client = hadoop.yarn.client.api.YarnClient.createYarnClient()
        client.init(live)
        client.start()
        yield Yarn(client, folder)


@contextmanager
def packed_environment(folder):
    """The path of a packed virtual environment with this checkout's pumice. YARN brings PySpark itself."""
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    archive = folder / "environment.tar.gz"
    with TemporaryDirectory(dir=folder) as environment:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
        install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", environment]
        # Without the refresh, uv may reuse a wheel built from older sources.
        pumice = ["--refresh-package", "pumice", "--constraint", CHECKOUT / "constraints.txt", CHECKOUT]
        subprocess.run([*install, *pumice], cwd=folder, check=True)
        # Stored, not compressed: it never leaves this machine, and packing and unpacking take far less time.
        with tarfile.open(archive, "w:gz", compresslevel=0) as tar:
            tar.add(environment, ".")
    try:
        yield archive
    finally:
        archive.unlink()


@contextmanager
def _java(folder):
    """A JVM that exits when its standard input closes, as it does even if this process is killed."""
    (folder / "tmp").mkdir(parents=True)
    (folder / "log4j2.properties").write_text(LOGGING)
    # YARN starts its containers with $JAVA_HOME/bin/java.
    java_home = os.environ.get("JAVA_HOME") or str(Path(shutil.which("java")).resolve().parents[1])
    command = [
        Path(java_home, "bin", "java"),
        *QUICK_START,
        "-Xmx1g",
        "--add-opens=java.base/java.lang=ALL-UNNAMED",
        "-Djava.net.preferIPv4Stack=true",
        f"-Djava.io.tmpdir={folder / 'tmp'}",
        f"-Dlog4j2.configurationFile={folder / 'log4j2.properties'}",
        *("-classpath", f"{SPARK_JARS}/*{os.pathsep}{Path(os.environ['PUMICE_TEST_HADOOP']).resolve()}/*"),
        *("py4j.GatewayServer", "--die-on-broken-pipe", "--enable-auth", "0"),
    ]
    options = {"cwd": folder, "env": {**os.environ, "JAVA_HOME": java_home}, "text": True}
    with (
        (folder / "log").open("w") as log,
        # Its own session spares it a signal to the tests' process group, so that it can clean up.
        subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=log, start_new_session=True, **options) as process,
    ):
        port, token = process.stdout.readline().strip(), process.stdout.readline().strip()
        if not token:
            raise RuntimeError(f"Java did not start: see {folder / 'log'}")
        gateway = JavaGateway(gateway_parameters=GatewayParameters(port=int(port), auth_token=token))
        try:
            yield gateway.jvm
        except Py4JJavaError as error:
            with suppress(Py4JNetworkError):  # the error of another JVM that has gone
                error.add_note(str(error))  # its text can be had only while the JVM runs
            raise
        finally:
            gateway.close()


def _configure(configuration, settings):
    for name, value in settings.items():
        configuration.set(name, str(value))
    return configuration


def _write_site(path, settings):
    root = ElementTree.Element("configuration")
    for name, value in settings.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = name
        ElementTree.SubElement(entry, "value").text = str(value)
    path.parent.mkdir(exist_ok=True)
    ElementTree.ElementTree(root).write(path)
