"""Compiled scanners that find the fields of JSON and key=value records without copying or converting them.

A scanner takes UTF-8 bytes and the bounds of the records in them. It gives:
- `fields`, a row for each: record, key, start, end and kind of the value. The span of a quoted value omits its quotes.
- `keys`, a row for each distinct key: the key of the object around it or -1, and its start and end.
- for each record, whether it is well formed. Only those that are have fields.
"""

import numpy as np
from numpy.typing import NDArray

from pumice.formats.records.grammar import PastLimit
from pumice.model.compiling import inlined, kernel

Bytes = NDArray[np.uint8]
Numbers = NDArray[np.int32]
Scan = tuple[Numbers, Numbers, NDArray[np.bool_]]

BARE, QUOTED, ESCAPED, NULL = range(4)
DEEPEST = 200
_TOO_DEEP = f"JSON nested over {DEEPEST} levels deep"
_QUOTE, _BACKSLASH, _COMMA, _COLON, _SPACE, _APOSTROPHE = b"\"\\,: '"
_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_ARRAY, _CLOSE_ARRAY = b"{}[]"
_FNV_PRIME, _GOLDEN_RATIO = 0x100000001B3, 0x1E3779B97F4A7C15
_MOST_KEYS = 1 << 16  # the limit on columns, and room for the objects around them
_IN_KEY = np.array([chr(byte).isalnum() or chr(byte) in "_.-@[]()/#" or byte > 127 for byte in range(256)])
_IN_LITERAL = np.array([byte < 128 and (chr(byte).isalnum() or chr(byte) in "+-.") for byte in range(256)])


@inlined
def _after_space(data: Bytes, at: int, end: int) -> int:
    while at < end and data[at] <= _SPACE:
        at += 1
    return at


@inlined
def _closing_quote(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """From just inside a string: where it closes (`end` or more if it does not), and its kind."""
    kind, quote = QUOTED, data[at - 1]
    while at < end and data[at] != quote:
        if data[at] == _BACKSLASH:
            kind = ESCAPED
            at += 1
        at += 1
    return at, kind


@inlined
def _after_last_comma(data: Bytes, at: int, end: int) -> int:
    """Pass over a comma that nothing follows in its object or its line, as people type."""
    if at < end and data[at] == _COMMA:
        following = _after_space(data, at + 1, end)
        if following == end or data[following] == _CLOSE_OBJECT:
            return following
    return at


@kernel
def _after_brackets(data: Bytes, at: int, end: int, depth: int) -> int:
    """From an opening bracket, or from `depth` inside one: the place after the one that closes it, or -1."""
    while at < end:
        byte = data[at]
        if byte == _QUOTE:
            at = _closing_quote(data, at + 1, end)[0]
        elif byte in (_OPEN_OBJECT, _OPEN_ARRAY):
            depth += 1
            if depth > DEEPEST:
                raise PastLimit(_TOO_DEEP)
        elif byte in (_CLOSE_OBJECT, _CLOSE_ARRAY):
            depth -= 1
            if depth == 0:
                return at + 1
        at += 1
    return -1


@kernel
def _key_table(size: int) -> tuple[NDArray[np.int64], Numbers]:
    """Room for the keys in `size` bytes: a hash table of digests and key numbers, whose last row counts them."""
    slots = 8
    while slots < min(size, 2 * _MOST_KEYS):
        slots *= 2
    return np.zeros((slots + 1, 2), np.int64), np.empty((slots, 3), np.int32)


@inlined
def _key(data: Bytes, start: int, end: int, parent: int, known: NDArray[np.int64], keys: Numbers) -> int:
    """The number of a key, which is given one if it is new."""
    digest = (parent + 2) * _GOLDEN_RATIO
    for at in range(start, end):
        digest = (digest ^ data[at]) * _FNV_PRIME
    digest, mask = digest | 1 << 62, len(keys) - 1  # never 0, which marks a free slot
    slot = (digest ^ digest >> 32) & mask
    while known[slot, 0] != digest and known[slot, 0] != 0:
        slot = (slot + 1) & mask
    if known[slot, 0] == 0:
        key = known[-1, 0]
        if key == _MOST_KEYS:
            raise PastLimit("over 50,000 different keys")
        known[slot, 0], known[slot, 1], known[-1, 0] = digest, key, key + 1
        keys[key, 0], keys[key, 1], keys[key, 2] = parent, start, end
    return int(known[slot, 1])


@inlined
def _put(field: Numbers, record: int, key: int, start: int, end: int, kind: int) -> None:
    field[0], field[1], field[2], field[3], field[4] = record, key, start, end, kind


@kernel
def scan_json(data: Bytes, bounds: NDArray[np.int64]) -> Scan:
    """Each record is an object. Objects inside it give their own fields; an array is one bare value."""
    known, keys = _key_table(len(data))
    fields = np.empty((len(data) // 4 + 1, 5), np.int32)
    sound, count = np.zeros(len(bounds) - 1, np.bool_), 0
    for record in range(len(sound)):
        end, first_field, parent, depth = bounds[record + 1], count, -1, 1
        at = _after_space(data, bounds[record], end)
        if at == end or data[at] != _OPEN_OBJECT:
            continue
        at = _after_space(data, at + 1, end)
        sound[record] = at < end and data[at] == _CLOSE_OBJECT and _after_space(data, at + 1, end) == end
        while at < end and data[at] == _QUOTE:
            key_start, key_end = at + 1, _closing_quote(data, at + 1, end)[0]
            at = _after_space(data, key_end + 1, end)
            start = _after_space(data, at + 1, end)
            if start >= end or data[at] != _COLON:
                break
            key, kind = _key(data, key_start, key_end, parent, known, keys), BARE
            at = _after_space(data, start + 1, end)
            if data[start] == _OPEN_OBJECT and at < end and data[at] == _QUOTE:
                parent, depth = key, depth + 1
                if depth > DEEPEST:
                    raise PastLimit(_TOO_DEEP)
                continue
            if data[start] == _QUOTE:
                start += 1
                stop, kind = _closing_quote(data, start, end)
            elif data[start] in (_OPEN_OBJECT, _OPEN_ARRAY):
                stop = _after_brackets(data, start, end, 0)
            else:
                stop = start
                while stop < end and _IN_LITERAL[data[stop]]:
                    stop += 1
                if stop == start + 4 and data[start] == ord("n") and data[start + 1] == ord("u"):
                    kind = NULL
            if stop >= end or stop < start + (kind == BARE):
                break
            _put(fields[count], record, key, start, stop, kind)
            count += 1
            at = _after_space(data, stop + (kind in (QUOTED, ESCAPED)), end)
            at = _after_last_comma(data, at, end)
            while depth and at < end and data[at] == _CLOSE_OBJECT:
                parent, depth, at = (
                    keys[parent, 0] if parent >= 0 else -1,
                    depth - 1,
                    _after_last_comma(data, _after_space(data, at + 1, end), end),
                )
            sound[record] = depth == 0 and at == end
            if depth == 0 or at == end or data[at] != _COMMA:
                break
            at = _after_space(data, at + 1, end)
        if not sound[record]:
            count = first_field
    return fields[:count], keys[: known[-1, 0]], sound


@kernel
def find_objects(data: Bytes, openers: NDArray[np.int64], wrapped: bool) -> tuple[NDArray[np.int64], int]:
    """The span of each outermost whole object, and where the first thing is that is neither one nor punctuation.

    `openers` are spans to pass over: the starts of the objects that only wrap a list of records.
    """
    spans, count, at, opener = np.empty((len(data) // 2 + 1, 2), np.int64), 0, 0, 0
    while at < len(data):
        while opener < len(openers) and openers[opener, 0] < at:
            opener += 1
        if opener < len(openers) and openers[opener, 0] == at:
            at = openers[opener, 1]
        elif data[at] == _QUOTE and wrapped:  # the wrapper's other keys
            end = _after_brackets(data, at, len(data), 1)
            if end < 0:
                break
            at = end
        elif data[at] <= _SPACE or data[at] in (_COMMA, _OPEN_ARRAY, _CLOSE_ARRAY, _CLOSE_OBJECT):
            at += 1
        else:
            end = _after_brackets(data, at, len(data), 0) if data[at] == _OPEN_OBJECT else -1
            if end < 0:
                break
            spans[count, 0], spans[count, 1] = at, end
            count, at = count + 1, end
    return spans[:count], at


@inlined
def _after_key(data: Bytes, at: int, end: int) -> int:
    while at < end and _IN_KEY[data[at]]:
        at += 1
    return at


@kernel
def scan_pairs(
    data: Bytes, bounds: NDArray[np.int64], assign: int, separator: int, quotes: bool, escapes: bool
) -> Scan:
    """A value is in quotes, or runs to the separator before the next key. With `escapes`, it may hold backslashes."""
    known, keys = _key_table(len(data))
    fields = np.empty((len(data) + 1, 5), np.int32)
    sound, count = np.ones(len(bounds) - 1, np.bool_), 0
    for record in range(len(sound)):
        at, end, first_field = bounds[record], bounds[record + 1], count
        while end > at and data[end - 1] in (_SPACE, separator) and not (end - 1 > at and data[end - 2] == _BACKSLASH):
            end -= 1
        while True:
            while at < end and data[at] in (_SPACE, separator):
                at += 1
            if at >= end:
                break
            key_end = _after_key(data, at, end)
            assigned = key_end < end and data[key_end] == assign
            if key_end == at or not (
                assigned or (count > first_field and (key_end == end or data[key_end] == separator))
            ):
                sound[record], count = False, first_field
                break
            key = _key(data, at, key_end, -1, known, keys)
            start = stop = key_end + 1
            kind = BARE
            if not assigned:  # a flag is its own value
                start, stop = at, key_end
            elif quotes and start < end and data[start] in (_QUOTE, _APOSTROPHE):
                stop, kind = _closing_quote(data, start + 1, end)
                if stop + 1 == end or (stop + 1 < end and data[stop + 1] in (_SPACE, separator)):
                    start += 1
                else:
                    stop, kind = start, BARE
            while assigned and kind == BARE and stop < end:
                if data[stop] == separator:
                    following = _after_space(data, stop + 1, end)
                    after = _after_key(data, following, end)
                    if following < after < end and data[after] == assign:
                        break
                    stop = max(stop, following - 1)
                stop += 2 if escapes and data[stop] == _BACKSLASH else 1
            stop = min(stop, end)
            _put(fields[count], record, key, start, stop, kind)
            count, at = count + 1, stop + (kind != BARE)
    return fields[:count], keys[: known[-1, 0]], sound
