"""A path on any file system that Hadoop knows, with the methods of `Path` that jobs use.

The driver asks Spark's own JVM. A Python worker cannot reach its executor's, so it starts a small one, as libhdfs
would. Bytes pass between the two through a private file.
"""

import io
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Self

from pumice.model.errors import InputError, PumiceError
from pumice.model.scratch import Scratch

_BUFFER = 8 << 20


class Status(NamedTuple):
    st_size: int
    st_mtime_ns: int

    @property
    def st_mtime(self) -> float:
        return self.st_mtime_ns / 1e9


def _context() -> Any:
    try:
        from pyspark import SparkContext
    except ImportError:
        return None
    return SparkContext._active_spark_context


@cache
def _settings_of(context: Any) -> bytes:
    context._jsc.hadoopConfiguration().writeXml(text := context._jvm.java.io.StringWriter())
    return zlib.compress(text.toString().encode())


@cache
def _own_jvm() -> Any:
    from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
    from pyspark.find_spark_home import _find_spark_home

    # YARN gives a container its class path. Elsewhere the jars are Spark's, and those that were sent with the job.
    paths = os.environ.get("CLASSPATH") or os.pathsep.join([str(Path(_find_spark_home(), "jars", "*")), "*"])
    java = shutil.which("java", path=(home := os.environ.get("JAVA_HOME")) and str(Path(home, "bin")))
    options = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    jar = next(
        (str(each) for folder in paths.split(os.pathsep) for each in Path(folder.rstrip("*")).glob("py4j*.jar")), ""
    )
    port, token = launch_gateway(
        jarpath=jar, classpath=paths, javaopts=options, die_on_exit=True, java_path=java, enable_auth=True
    )
    return JavaGateway(gateway_parameters=GatewayParameters(port=port, auth_token=token)).jvm


@cache
def _configured(settings: bytes) -> Any:
    java = _own_jvm()
    configuration = java.org.apache.hadoop.conf.Configuration()
    configuration.addResource(java.java.io.ByteArrayInputStream(zlib.decompress(settings)))
    return configuration


@dataclass(frozen=True)
class Remote:
    root: str  # the scheme and the authority
    path: PurePosixPath
    settings: bytes = field(repr=False, compare=False)  # the driver's, for executors

    @classmethod
    def at(cls, url: str) -> Self:
        scheme, authority, path = re.fullmatch(r"(?s)([^:]+):(?://([^/]*))?(.*)", url).groups()  # type: ignore[union-attr]
        if not (context := _context()):
            raise InputError(f"Files on {scheme}:// are reached through Spark. Add --spark MASTER, such as local[*].")
        place = cls(f"{scheme}://{authority or ''}", PurePosixPath("/", path), _settings_of(context))
        with place._asked() as (system, own):
            return replace(place, root=f"{scheme}://{system.makeQualified(own).toUri().getRawAuthority() or ''}")

    def __str__(self) -> str:
        return self.root + str(self.path)

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=self.path / name)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def suffix(self) -> str:
        return self.path.suffix

    @property
    def parent(self) -> Self:
        return replace(self, path=self.path.parent)

    def with_name(self, name: str) -> Self:
        return replace(self, path=self.path.with_name(name))

    def resolve(self) -> Self:
        return replace(self, path=PurePosixPath(os.path.normpath(self.path).replace(os.sep, "/")))

    def is_relative_to(self, other: object) -> bool:
        return isinstance(other, Remote) and self.root == other.root and self.path.is_relative_to(other.path)

    def exists(self) -> bool:
        with self._asked() as (system, own):
            return bool(system.exists(own))

    def is_dir(self) -> bool:
        with self._asked() as (system, own):
            return bool(system.isDirectory(own))

    def is_file(self) -> bool:
        with self._asked() as (system, own):
            return bool(system.isFile(own))

    def stat(self) -> Status:
        with self._asked() as (system, own):
            return _status(system.getFileStatus(own))

    def iterdir(self) -> list[Self]:
        with self._asked() as (system, own):
            return [self / each.getPath().getName() for each in system.listStatus(own)]

    def files(self) -> dict[Self, Status]:
        """All that it stands for, as a file, a folder or a glob. Hidden ones too."""
        found = {}
        with self._asked() as (system, own):
            for match in [system.getFileStatus(own)] if system.exists(own) else system.globStatus(own) or ():
                listing = system.listFiles(match.getPath(), True)
                while listing.hasNext():
                    each = listing.next()
                    found[replace(self, path=PurePosixPath(each.getPath().toUri().getPath()))] = _status(each)
        return found

    def mkdir(self, mode: int = 0o700) -> None:
        with self._asked() as (system, own):
            system.mkdirs(own.getParent())
            system.mkdirs(own, self._java.org.apache.hadoop.fs.permission.FsPermission(f"{mode:o}"))

    def rename(self, target: Remote) -> None:
        """The target must not be there. Hadoop would move a folder into it."""
        with self._asked() as (system, own):
            if system.exists(target._own) or not system.rename(own, target._own):
                raise PumiceError(f"Cannot put {target} in place. Another run may have written it meanwhile.")

    def replace(self, target: Remote) -> None:
        """In one step, where the file system can."""
        hadoop = self._java.org.apache.hadoop.fs
        with self._asked() as (system, own):
            if not system.exists(target._own):
                return self.rename(target)
            options = _array(self._java, hadoop.Options.Rename.OVERWRITE)
            hadoop.FileContext.getFileContext(own.toUri(), system.getConf()).rename(own, target._own, options)

    def remove(self) -> None:
        """With all that is in it, if it is there."""
        with self._asked() as (system, own):
            system.delete(own, True)

    def put(self, local: Path) -> None:
        """As a file that only the user can read."""
        java = self._java
        with self._asked() as (system, own):
            system.mkdirs(own.getParent())
            written = system.create(own, False)
            system.setPermission(own, java.org.apache.hadoop.fs.permission.FsPermission("600"))
            java.org.apache.hadoop.io.IOUtils.copyBytes(
                java.java.io.FileInputStream(str(local)), written, 1 << 16, True
            )

    def get(self, local: Path, start: int = 0, length: int | None = None) -> None:
        java = self._java
        with self._asked() as (system, own):
            length = system.getFileStatus(own).getLen() if length is None else length
            (read := system.open(own, 1 << 16)).seek(start)
            target = java.java.io.FileOutputStream(str(local))
            try:
                java.org.apache.commons.io.IOUtils.copyLarge(read, target, 0, length)
            finally:
                read.close()
                target.close()

    def open(self) -> io.BufferedReader:
        return io.BufferedReader(_Reading(self), _BUFFER)

    @contextmanager
    def leased(self) -> Iterator[bool]:
        """Whether this process is now the only one that has the file open to write. A dead one's lease runs out."""
        from py4j.protocol import Py4JJavaError

        with self._asked() as (system, own):
            try:
                held = system.append(own) if system.exists(own) else system.create(own, False)
            except Py4JJavaError as error:
                if not re.search("AlreadyBeingCreated|RecoveryInProgress|FileAlreadyExists", str(error)):
                    raise
                held = None
        try:
            yield held is not None
        finally:
            if held is not None:
                with self._asked():
                    held.close()

    @property
    def _java(self) -> Any:
        return context._jvm if (context := _context()) else _own_jvm()

    @property
    def _own(self) -> Any:
        scheme, _, authority = self.root.partition("://")
        return self._java.org.apache.hadoop.fs.Path(scheme, authority or None, str(self.path))

    @contextmanager
    def _asked(self) -> Iterator[tuple[Any, Any]]:
        from py4j.protocol import Py4JJavaError
        from pyspark.errors import PySparkException

        try:
            settings = context._jsc.hadoopConfiguration() if (context := _context()) else _configured(self.settings)
            yield (own := self._own).getFileSystem(settings), own
        except (Py4JJavaError, PySparkException) as error:
            said = str(error.java_exception.toString() if isinstance(error, Py4JJavaError) else error).splitlines()[0]
            is_the_call = re.search(
                "FileNotFound|AccessControl|UnsupportedFileSystem|UnknownHost|ClassNotFound|Incomplete", said
            )
            raise (InputError if is_the_call else PumiceError)(
                f"Cannot use {self}: {said.rpartition('Exception: ')[2][:300]}"
            ) from error


def _status(found: Any) -> Status:
    return Status(found.getLen(), found.getModificationTime() * 10**6)


def _array(java: Any, only: Any) -> Any:
    made = java.java.lang.reflect.Array.newInstance(only.getClass(), 1)
    made[0] = only
    return made


class _Reading(io.RawIOBase):
    def __init__(self, place: Remote) -> None:
        self._place, self._size, self._at, self._scratch = place, place.stat().st_size, 0, Scratch()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        if (length := min(len(buffer), self._size - self._at)) <= 0:
            return 0
        with self._scratch.file() as (path, _):
            self._place.get(path, self._at, length)
        with path.open("rb") as fetched:
            self._at += (count := fetched.readinto(buffer))
        path.unlink()
        return count

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(_BUFFER), b""))
