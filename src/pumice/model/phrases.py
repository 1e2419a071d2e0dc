"""The small pieces of English that messages share."""

from collections.abc import Sequence


def counted(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Sequence[object], most: int = 5, total: int = 0) -> str:
    """The first few of a list, which may itself be the start of `total` items.

    >>> listed(["a", "b", "c"]), listed([1, 2, 3, 4], most=2)
    ('a, b and c', '1, 2 and 2 more')
    """
    words = [str(item) for item in items[:most]]
    if left_out := max(total, len(items)) - len(words):
        words.append(f"{left_out:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def shortened(text: str, most: int) -> str:
    """
    >>> shortened("Lisbon", 6), shortened("Lisbon", 4)
    ('Lisbon', 'Lis…')
    """
    return text if len(text) <= most else text[: most - 1] + "…"


def on_one_line(text: str) -> str:
    """The text with a space for each line break, or other character that does not print."""
    return "".join(char if char.isprintable() else " " for char in text)
