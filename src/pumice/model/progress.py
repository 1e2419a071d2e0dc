"""How long work says where it is."""

from collections.abc import Callable, Iterator, Sequence

Progress = Callable[[str, float], None]  # what is being done, and the share of it that is done


def quiet(task: str, share: float) -> None:
    """Progress for those who show none."""


def tracked[T](items: Sequence[T], task: str, progress: Progress) -> Iterator[T]:
    for done, item in enumerate(items):
        progress(task, done / len(items))
        yield item
