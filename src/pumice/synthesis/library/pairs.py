"""Functions of two inputs: one is a text, and the other a place in it or something to look for."""

from collections.abc import Callable

from pumice.synthesis.library.catalog import register
from pumice.synthesis.operations import item_at

_LONGEST = 10_000  # the search hands these any number that a row has, such as an id


def _place(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError
    return number


_COUNTED: dict[str, tuple[str, Callable[[str, int], str | None]]] = {
    "character at": ("character {1} of {0}", lambda text, place: text[place - 1]),
    "first characters": ("the first {1} characters of {0}", lambda text, count: text[:count]),
    "last characters": ("the last {1} characters of {0}", lambda text, count: text[-count:]),
    "before place": ("{0} before character {1}", lambda text, place: text[: place - 1]),
    "from place": ("{0} from character {1}", lambda text, place: text[place - 1 :]),
    "after place": ("{0} after character {1}", lambda text, place: text[place:]),
    "word at": ("word {1} of {0}", lambda text, place: item_at(text.split(), place)),
    "repeated": ("{0}, {1} times", lambda text, count: text * count if count <= _LONGEST else None),
    "zero padded": (
        "{0} padded with zeros to {1} characters",
        lambda t, width: t.zfill(width) if width <= _LONGEST else None,
    ),
}
for _name, (_words, _call) in _COUNTED.items():
    register(_name, _words, lambda text, number, call=_call: call(text, _place(number)), cost=0.5)

for _mark in ",;|/\\-_.:":
    register(
        f"part between {_mark}",
        f"part {{1}} of {{0}} split at {_mark!r}",
        lambda text, number, mark=_mark: text.split(mark)[_place(number) - 1].strip() if mark in text else None,
        cost=0.5,
    )

register("without", "{0} without {1}", lambda text, part: text.replace(part, ""), cost=0.5)
register("text after", "{0} after {1}", lambda text, part: text.split(part, 1)[1], cost=0.5, gives="text to cut")
register("text before", "{0} before {1}", lambda text, part: text[: text.index(part)], cost=0.5, gives="text to cut")
register("occurrences", "how often {0} has {1}", lambda text, part: text.count(part), cost=0.5)
register("occurrences in any case", "how often {0} has {1}, in any case", lambda t, p: t.lower().count(p.lower()))
register("place of", "where {0} has {1}", lambda text, part: text.index(part) + 1, gives="number")
register("contains", "{0} contains {1}", lambda text, part: part in text, cost=0.1, gives="truth")
register(
    "contains in any case", "{0} contains {1}, in any case", lambda t, p: p.lower() in t.lower(), "", 0.25, "truth"
)
register("begins with", "{0} begins with {1}", lambda text, part: text.startswith(part), cost=0.25, gives="truth")
register("finishes with", "{0} ends with {1}", lambda text, part: text.endswith(part), cost=0.25, gives="truth")
register("same in any case", "{0} is {1}, in any case", lambda a, b: a.lower() == b.lower(), cost=0.15, gives="truth")
