"""Work in the background, which says where it is and can be cancelled."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from pumice.model.errors import message_of

_own = threading.local()


class Cancelled(Exception):
    """Ends a task from within, when it next reports progress."""


@dataclass
class Task:
    key: Hashable  # what it was asked
    doing: str
    share: float = 0.0
    result: Any = None
    error: str | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def state(self) -> str:
        if self.cancelled.is_set():
            return "cancelled"
        return "running" if not self.ended.is_set() else "failed" if self.error else "done"

    def cancel(self) -> None:
        if not self.ended.is_set():
            self.cancelled.set()


def progress(doing: str, share: float) -> None:
    """For the engine. Outside a task it does nothing."""
    if task := getattr(_own, "task", None):
        if task.cancelled.is_set():
            raise Cancelled
        task.doing, task.share = doing, share


class Tasks:
    """The latest task of each name."""

    def __init__(self) -> None:
        self.latest: dict[str, Task] = {}
        self._unfinished: list[Task] = []
        self._lock = threading.RLock()

    def start(self, name: str, key: Hashable, doing: str, work: Callable[[], Any], delay: float = 0) -> Task:
        """It takes the place of the last of that name, and begins when that has ended."""
        with self._lock:
            task, last = Task(key, doing), self.latest.get(name)
            if last:
                last.cancel()
            self.latest = self.latest | {name: task}
            self._unfinished = [each for each in (*self._unfinished, task) if not each.ended.is_set()]
        threading.Thread(target=_run, args=(task, last, work, delay), daemon=True).start()
        return task

    def of(self, name: str, key: Hashable, doing: str, work: Callable[[], Any], again: bool = False) -> Task:
        """The task for that question, started if there is none, or if it was cancelled and is wanted `again`."""
        with self._lock:
            last = self.latest.get(name)
            is_current = last and last.key == key and not (again and last.state in ("cancelled", "failed"))
            return last if last and is_current else self.start(name, key, doing, work)

    def cancel(self, *names: str) -> None:
        for name, task in self.latest.items():
            if name in names:
                task.cancel()

    def wait(self) -> None:
        while unfinished := [each for each in self._unfinished if not each.ended.is_set()]:
            unfinished[0].ended.wait()


def _run(task: Task, last: Task | None, work: Callable[[], Any], delay: float) -> None:
    _own.task = task
    try:
        if last:
            last.ended.wait()
        if not task.cancelled.wait(delay):
            task.result = work()
    except Cancelled:
        pass
    except BaseException as error:  # a panic in Polars is not an Exception
        task.error = message_of(error)[0]
    finally:
        task.ended.set()
