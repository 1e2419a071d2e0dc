"""The secret that stand-ins are derived from."""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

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
    with writing(path):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            print(secrets.token_hex(32), file=draft, flush=True)
            os.fsync(draft.fileno())
            os.link(draft.name, path)
            return True
    return False
