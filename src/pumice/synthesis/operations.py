"""The operations on text that FlashFill-style programs are made of, each for one value and for a column."""

from collections.abc import Callable
from functools import partial, reduce

import polars as pl

from pumice.synthesis.program import DOUBT, OPERATIONS, Node, Operation, value_of, values_of
from pumice.synthesis.tokens import items_of, pattern_of, place_in_words, spans_of, token_in_words
from pumice.values.domains import compiled

_MARK = "\ufffe"  # a noncharacter
BLANKS = " \t\r\n\u00a0"
TRUE, FALSE = "true", "false"
# The text that a cut keeps, given where its token starts and ends.
SIDES: dict[str, Callable[[str, int, int], str]] = {
    "match": lambda text, start, end: text[start:end],
    "after": lambda text, _, end: text[end:],
    "from": lambda text, start, _: text[start:],
    "before": lambda text, start, _: text[:start],
    "through": lambda text, _, end: text[:end],
}
ORDERS: dict[str, Callable[[list[str]], list[str]]] = {
    "in order": list,
    "reversed": lambda items: items[::-1],
    "sorted": sorted,
    "sorted as numbers": lambda items: sorted(items, key=lambda item: (len(item), item)),
    "without repeats": lambda items: list(dict.fromkeys(items)),
}


def item_at[T](items: list[T], place: int) -> T | None:
    return items[place - (place > 0)] if 0 < abs(place) <= len(items) else None


def _list_item(lists: pl.Series, place: int) -> pl.Series:
    return lists.list.get(place - (place > 0), null_on_oob=True)


def _cut(side: str, text: str, token: str, place: str) -> str | None:
    span = item_at(spans_of(text, token), int(place))
    return span and SIDES[side](text, *span)


def _cut_many(side: str, text: pl.Series, token: str, number: str) -> pl.Series:
    pattern, place = pattern_of(token), int(number)
    if side == "match":
        return text.str.extract(pattern, 0) if place == 1 else _list_item(text.str.extract_all(pattern), place)
    if place == 1:
        start = text.str.find(pattern)
        if (text.str.len_bytes() == text.str.len_chars()).all():  # `find` counts bytes
            if side in ("after", "through"):
                start += len(token) - 1 if token[0] == "=" else text.str.extract(pattern, 0).str.len_bytes()
            return text.str.slice(start) if side in ("after", "from") else text.str.head(start)
    marked = text.str.replace_all(pattern, "${0}" + _MARK if side in ("after", "through") else _MARK + "${0}")
    parts = marked.str.split(_MARK)
    count = parts.list.len().cast(pl.Int64)
    keep = (
        pl.first().list.slice(place)
        if side in ("after", "from")
        else pl.first().list.head(place if place > 0 else (pl.lit(count) + place).clip(0))
    )
    kept = parts.to_frame().select(keep).to_series()
    return kept.list.join("").set((count <= abs(place)).fill_null(True), None)


def _cut_in_words(side: str, text: str, token: str, place: str) -> str:
    found = f"the {place_in_words(place)} {token_in_words(token)}"
    return f"{found} in {text[:]}" if side == "match" else f"({text[:]} {side} {found})"


def _field(text: str, separator: str, place: str) -> str | None:
    found = item_at(text.split(separator), int(place)) if separator in text else None
    return found and found.strip(BLANKS)


def _field_many(text: pl.Series, separator: str, place: str) -> pl.Series:
    fields = text.str.split(separator)
    return _list_item(fields, int(place)).str.strip_chars(BLANKS).set((fields.list.len() < 2).fill_null(True), None)


def _each(text: str, token: str, order: str, joint: str, body: Node) -> str | None:
    results = [value_of(body, [item]) for item in ORDERS[order](items_of(text, token))]
    return None if None in results else joint.join(results)  # type: ignore[arg-type]


def _each_many(text: pl.Series, token: str, order: str, joint: str, body: Node) -> pl.Series:
    item = pl.element()
    arranged = {
        "reversed": item.reverse(),
        "sorted": item.sort(),
        "sorted as numbers": item.sort_by(item.str.len_chars(), item),
        "without repeats": item.unique(maintain_order=True),
    }
    lists = text.str.extract_all(pattern_of(token))
    lists = lists if order == "in order" else lists.list.eval(arranged[order])
    if body[0] != "input":
        items = lists.explode().drop_nulls().unique()
        lists = lists.list.eval(
            item.replace_strict(items, values_of(body, [items]), default=None, return_dtype=pl.String)
        )
    return lists.list.join(joint, ignore_nulls=False)


def _agreed(*values: str | None) -> str | None:
    distinct = set(values) - {None}
    return DOUBT if len(distinct) > 1 else next(iter(distinct), None)


def _agreed_many(*values: pl.Expr) -> pl.Expr:
    first = pl.coalesce(values)
    return pl.when(pl.any_horizontal(value != first for value in values)).then(pl.lit(DOUBT)).otherwise(first)


def _if(test: str | None, then: str | None, otherwise: str | None = None) -> str | None:
    return {TRUE: then, FALSE: otherwise, DOUBT: then if then == otherwise else DOUBT}.get(test or "")


def _if_many(test: pl.Expr, then: pl.Expr, otherwise: pl.Expr | None = None) -> pl.Expr:
    otherwise = pl.lit(None, pl.String) if otherwise is None else otherwise
    doubtful = pl.when(then.eq_missing(otherwise)).then(then).otherwise(pl.lit(DOUBT))
    return pl.when(test == TRUE).then(then).when(test == FALSE).then(otherwise).when(test == DOUBT).then(doubtful)


def _if_in_words(test: str, then: str, otherwise: str = "") -> str:
    return f"(if {test}: {then}; otherwise {otherwise})" if otherwise else f"{then}, where {test}"


def truth(holds: object) -> str:
    return TRUE if holds else FALSE


def _slice_in_words(kept: str, dropped: str, text: str, count: str) -> str:
    size = str(count).lstrip("-")
    amount = "character" if size == "1" else f"{size} characters"
    return f"({text} without its {dropped} {amount})" if "-" in str(count) else f"the {kept} {amount} of {text}"


def _long_enough(text: pl.Series, count: str, cut: pl.Series) -> pl.Series:
    return cut.set((text.str.len_chars() < -int(count)).fill_null(True), None) if int(count) < 0 else cut


def _lookup(text: str, *entries: str) -> str | None:
    return dict(zip(entries[::2], entries[1::2], strict=True)).get(text)


OPERATIONS.update(
    {side: Operation(partial(_cut_in_words, side), partial(_cut, side), partial(_cut_many, side)) for side in SIDES}
    | {
        "field": Operation(
            lambda text, separator, place: f"the {place_in_words(place)} part of {text} split at {separator}",
            _field,
            _field_many,
        ),
        "head": Operation(
            partial(_slice_in_words, "first", "last"),
            lambda text, count: text[: int(count)] if len(text) >= -int(count) else None,
            lambda text, count: _long_enough(text, count, text.str.head(int(count))),
        ),
        "tail": Operation(
            partial(_slice_in_words, "last", "first"),
            lambda text, count: text[-int(count) :] if len(text) >= -int(count) else None,
            lambda text, count: _long_enough(text, count, text.str.tail(int(count))),
        ),
        "trim": Operation("{0}, trimmed", lambda text: text.strip(BLANKS), lambda text: text.str.strip_chars(BLANKS)),
        "upper": Operation("{0} in capitals", lambda text: text.upper(), lambda text: text.str.to_uppercase()),
        "lower": Operation("{0} in small letters", lambda text: text.lower(), lambda text: text.str.to_lowercase()),
        "title": Operation("{0} in title case", lambda text: text.title(), lambda text: text.str.to_titlecase()),
        "sentence": Operation(
            "{0} with only its first letter a capital",
            lambda text: text[:1].upper() + text[1:].lower(),
            lambda text: text.str.head(1).str.to_uppercase() + text.str.slice(1).str.to_lowercase(),
        ),
        "pad start": Operation(
            "{0} padded in front with {2} to {1!s} characters",
            lambda text, width, filler: text.rjust(int(width), filler),
            lambda text, width, filler: text.str.pad_start(int(width), filler),
        ),
        "pad end": Operation(
            "{0} padded behind with {2} to {1!s} characters",
            lambda text, width, filler: text.ljust(int(width), filler),
            lambda text, width, filler: text.str.pad_end(int(width), filler),
        ),
        "replace": Operation(
            lambda text, token, new: (
                f"({text} with each {token_in_words(token)} {f'as {new}' if str(new) else 'removed'})"
            ),
            lambda text, token, new: compiled(pattern_of(token)).sub(lambda _: new, text),
            lambda text, token, new: text.str.replace_all(pattern_of(token), new.replace("$", "$$")),
        ),
        "each": Operation(
            lambda text, token, order, joint, body: (
                f"(for each {token_in_words(token)} in {text}, {order!s}: {body}; joined by {joint})"
            ),
            _each,
            _each_many,
            loops=True,
        ),
        "count": Operation(
            lambda text, token: f"how often {text} has a {token_in_words(token)}",
            lambda text, token: str(len(spans_of(text, token))),
            lambda text, token: text.str.count_matches(pattern_of(token)),
        ),
        "has": Operation(
            lambda text, token: f"{text} has a {token_in_words(token)}",
            lambda text, token: truth(spans_of(text, token)),
            lambda text, token: text.str.contains(pattern_of(token)),
        ),
        "is": Operation(
            lambda text, token: f"{text} is a {token_in_words(token)}",
            lambda text, token: truth(compiled(pattern_of(token)).fullmatch(text)),
            lambda text, token: text.str.contains(f"^(?:{pattern_of(token)})$"),
        ),
        "starts": Operation(
            lambda text, token: f"{text} starts with a {token_in_words(token)}",
            lambda text, token: truth(compiled(pattern_of(token)).match(text)),
            lambda text, token: text.str.contains(f"^(?:{pattern_of(token)})"),
        ),
        "ends": Operation(
            lambda text, token: f"{text} ends with a {token_in_words(token)}",
            lambda text, token: truth(compiled(rf"(?:{pattern_of(token)})\Z").search(text)),
            lambda text, token: text.str.contains(f"(?:{pattern_of(token)})$"),
        ),
        "equals": Operation(
            "{0} is {1}",
            lambda left, right: None if None in (left, right) else truth(left == right),
            lambda left, right: left == right,
            combines=True,
        ),
        "lookup": Operation(
            lambda text, *entries: f"the answer given for the same {text}",
            _lookup,
            lambda text, *entries: text.replace_strict(
                entries[::2], entries[1::2], default=None, return_dtype=pl.String
            ),
        ),
        "join": Operation(
            lambda *parts: " + ".join(parts),
            lambda *parts: None if None in parts else "".join(parts),
            lambda *parts: pl.concat_str(parts),
            combines=True,
        ),
        "or": Operation(
            "({0}, or else {1})",
            lambda first, second: second if first is None else first,
            lambda first, second: pl.coalesce(first, second),
            combines=True,
        ),
        "agreed": Operation(lambda *rivals: rivals[0][:], _agreed, _agreed_many, combines=True),
        "if": Operation(_if_in_words, _if, _if_many, combines=True),
    }
)


def agreed(rivals: list[Node]) -> Node:
    """What the rivals that apply all give; DOUBT if they differ."""
    distinct = list(dict.fromkeys(rivals))
    return distinct[0] if len(distinct) == 1 else ("agreed", *distinct)


def chained(start: Node, steps: list[tuple[str, ...]]) -> Node:
    """Each step is an operation's name and its constants."""
    return reduce(lambda node, step: (step[0], node, *step[1:]), steps, start)
