"""Private folders for unfinished work. The maker of one holds a lock in it, which the system lets go when the process
ends in any way. So a later run can tell what a killed one has left from what a live one is using.
"""

import os
import re
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_LOCK = ".lock"  # a file, since NFS shares the locks of files among machines and not those of folders


def try_lock(descriptor: int) -> bool | None:
    """False if another has the lock, and None where there are no locks."""
    if sys.platform == "win32":
        return None
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return False if isinstance(error, BlockingIOError) else None
    return True


def _hold(folder: Path, until: ExitStack) -> bool | None:
    """As `try_lock`. It is False too if another run has cleared the folder meanwhile."""
    try:
        descriptor = os.open(folder / _LOCK, os.O_RDWR | os.O_CREAT, 0o600)
    except FileNotFoundError:
        return False
    until.callback(os.close, descriptor)
    return try_lock(descriptor) and os.fstat(descriptor).st_nlink > 0


@contextmanager
def held_folder(parent: Path, prefix: str, suffix: str = "", keeps: str = "") -> Iterator[Path]:
    """A new folder, which is removed when the block ends, unless it then has an entry named `keeps`."""
    while True:
        with ExitStack() as until:
            (folder := parent / f"{prefix}{secrets.token_hex(4)}{suffix}").mkdir(0o700)
            until.callback(_remove, folder, keeps)
            if _hold(folder, until) is not False:  # or else another run found it before it was locked
                yield folder
                return


def _remove(folder: Path, keeps: str) -> None:
    if not (keeps and (folder / keeps).exists()):
        shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned(parent: Path, pattern: re.Pattern[str], rescue: Callable[[Path], None] = lambda _: None) -> None:
    """Remove the user's own folders of such a name that no process holds. One stays if `rescue` fails on it."""
    if sys.platform == "win32" or not os.access(parent, os.R_OK) or not parent.is_dir():
        return
    for folder in [parent / name for name in os.listdir(parent) if pattern.fullmatch(name)]:  # noqa: PTH208  (faster)
        with suppress(OSError), ExitStack() as until:
            if not folder.is_symlink() and folder.stat().st_uid == os.geteuid() and _hold(folder, until):
                rescue(folder)
                shutil.rmtree(folder)
