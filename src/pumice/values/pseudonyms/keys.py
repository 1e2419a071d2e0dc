"""The secret that stand-ins are derived from."""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Self

from pumice.model.errors import InputError, writing

_LEAST_BYTES, _LEAST_DISTINCT = 20, 8  # whoever knows one value and its stand-in can try keys at leisure
_MOST_BYTES = 4096  # a longer file was named by mistake


@dataclass(frozen=True)
class Key:
    secret: bytes = field(repr=False)
    notes: tuple[str, ...] = ()

    @classmethod
    def at(cls, path: Path) -> Self:
        """The key in a file, which is made if there is none."""
        notes = []
        if not path.exists() and _create(path):
            notes.append(f"Made a new key, {path}. Keep it to get the same stand-ins again, and never share it.")
        if not path.is_file() or path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is not a key file. Name a file that does not exist, and a key is made there.")
        secret = path.read_bytes().strip()  # an editor may add a line end
        if len(secret) < _LEAST_BYTES or len(set(secret)) < _LEAST_DISTINCT:
            raise InputError(
                f"The key in {path} is too easy to guess: it needs {_LEAST_BYTES} varied characters or more. "
                "Name a file that does not exist, and a key is made there."
            )
        if os.name == "posix" and path.stat().st_mode & 0o044:
            notes.append(f"Others may read the key. Run: chmod 600 {path}")
        return cls(secret, tuple(notes))

    def digest(self, purpose: bytes, message: bytes) -> bytes:
        return hmac.digest(self.secret, purpose + b"\0" + message, "sha256")


def _create(path: Path) -> bool:
    """False if another run was first. Unlike a rename, a link never replaces a file."""
    key = secrets.token_hex(32).encode() + b"\n"
    with writing(path):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft, suppress(FileExistsError):
            _write(draft, key)
            try:
                os.link(draft.name, path)
            except OSError:  # exFAT and some network shares have no links
                _create_in_place(path, key)
            return True
    return False


def _create_in_place(path: Path, key: bytes) -> None:
    """It too replaces no file. A run that looks meanwhile finds an empty one, and refuses that."""
    file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    try:
        with file:
            _write(file, key)
    except BaseException:
        path.unlink()
        raise


def _write(file: IO[bytes], key: bytes) -> None:
    file.write(key)
    file.flush()
    os.fsync(file.fileno())
