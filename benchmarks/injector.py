"""Seeded, realistic damage to a table of text. An empty cell is null.

A kind of damage is a function of the table's rows, a column and a random source. It settles what is systematic about
the damage in that column, and returns a function from a row to its new cells, by column; or None if it does not apply.
"""

import random
import re
from collections import Counter
from datetime import datetime
from decimal import Decimal
from functools import wraps

import polars as pl

_KEYS = "1234567890", "qwertyuiop", "asdfghjkl", "zxcvbnm"
_NEIGHBOURS = {
    key: [near for other in _KEYS[max(y - 1, 0) : y + 2] for near in other[max(x - 1, 0) : x + 2] if near != key]
    for y, line in enumerate(_KEYS)
    for x, key in enumerate(line)
}
_LOOK_ALIKES = [
    pair.split(">") for pair in ("o>0", "O>0", "0>O", "l>1", "1>l", "I>l", "i>l", "S>5", "5>S", "B>8", "8>B", "m>rn")
] + [["e", "c"], ["h", "b"], ["u", "v"], ["d", "cl"]]
_DATE_FORMATS = "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d", "%m/%d/%y"
_AMOUNT = re.compile(r"([$€£]?)(-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?)(%| ?[A-Za-z]{1,3})?")
_MOST = 0.8  # of a column's values, for it to hold dates or amounts


def _cell_by_cell(choose):
    """A kind of damage, from a function of a column's values that gives a function of one value."""

    @wraps(choose)
    def kind(rows, at, rng):
        values = [row[at] for row in rows if row[at]]
        harm = values and choose(values, rng)
        return (lambda row: {at: harm(row[at])}) if harm else None

    return kind


@_cell_by_cell
def typo(values, rng):
    def slip(value):
        at = rng.choice([at for at, char in enumerate(value) if char.isalnum()] or [0])
        before, char, after = value[:at], value[at], value[at + 1 :]
        keys = _NEIGHBOURS.get(char.lower(), "e")
        near = rng.choice([key for key in keys if key.isdigit() == char.isdigit()])
        near = near.upper() if char.isupper() else near
        slips = near + after, near + after, after, char + char + after, char + near + after
        return before + rng.choice([*slips, after[:1] + char + after[1:]]) or value

    return slip


@_cell_by_cell
def ocr(values, rng):
    def misread(value):
        places = [(m.start(), m.end(), new) for old, new in _LOOK_ALIKES for m in re.finditer(old, value)]
        start, end, new = rng.choice(places or [(0, 0, "")])
        return value[:start] + new + value[end:]

    return misread


@_cell_by_cell
def substitution(values, rng):
    """One character stands for a few others, wherever they are in a damaged cell."""
    common = [char for char, _ in Counter("".join(values)).most_common(12) if char.isalnum()]
    old, new = rng.sample(common, min(len(common), 3)), rng.choice("?#_*qzk")
    return lambda value: value.replace(rng.choice([char for char in old if char in value] or [new]), new)


@_cell_by_cell
def affix(values, rng):
    form = rng.choice(["{}*", "{};", "'{}", "{} (old)", "#{}", "{}_1", "{}.", '"{}"', "{}&nbsp;", "x{}", "{} [1]"])
    return form.format


@_cell_by_cell
def case(values, rng):
    return lambda value: rng.choice([value.upper(), value.lower(), value.title()])


@_cell_by_cell
def spacing(values, rng):
    def spaced(value):
        return rng.choice([value + " ", " " + value, *(value.replace(" ", gap, 1) for gap in ("  ", "", "\u00a0"))])

    return spaced


@_cell_by_cell
def blank(values, rng):
    return lambda value: None


@_cell_by_cell
def disguised_blank(values, rng):
    numbers = ["-999", "9999999", "-1"] * _are_amounts(values) + ["1900-01-01"] * bool(_date_format(values))
    spellings = rng.sample(["N/A", "n/a", "NULL", "-", "?", "unknown", "#N/A", "missing", *numbers], 2)
    return lambda value: rng.choice(spellings)


@_cell_by_cell
def other_value(values, rng):
    return lambda value: rng.choice(values)


@_cell_by_cell
def unit_slip(values, rng):
    factor = Decimal(rng.choice(["1000", "100", "0.001", "0.01"]))

    def scaled(number):
        places = Decimal(number).as_tuple().exponent
        product = (Decimal(number) * factor).normalize()
        return f"{product:.{max(-places, -product.as_tuple().exponent, 0)}f}"

    return _are_amounts(values) and _respelling(scaled)


@_cell_by_cell
def number_format(values, rng):
    forms = [
        lambda number: f"{Decimal(number):,}",
        lambda number: number.replace(".", ","),
        lambda number: f"{Decimal(number):,}".translate(str.maketrans(",.", ".,")),
        lambda number: number + ("0" if "." in number else ".0"),
    ]
    visible = [form for form in map(_respelling, forms) if any(form(value) != value for value in values[:50])]
    return _are_amounts(values) and visible and rng.choice(visible)


@_cell_by_cell
def date_format(values, rng):
    own = _date_format(values)
    others = rng.sample([each for each in _DATE_FORMATS if each != own], 2)
    return own and (lambda value: day.strftime(rng.choice(others)) if (day := _date(value, own)) else value)


@_cell_by_cell
def mojibake(values, rng):
    def misdecoded(value):
        return "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in value.encode())

    return not all(map(str.isascii, values)) and misdecoded


def swap(rows, at, rng):
    return (lambda row: {at: row[at + 1], at + 1: row[at]}) if at + 1 < len(rows[0]) else None


def slide(rows, at, rng):
    """A cell's last word starts the next cell."""

    def slid(row):
        kept, _, word = row[at].rpartition(" ")
        return {at: kept, at + 1: f"{word} {row[at + 1] or ''}".strip()} if kept else {}

    return slid if at + 1 < len(rows[0]) else None


KINDS = {
    kind.__name__: kind
    for kind in (
        *(typo, ocr, substitution, affix, case, spacing, blank, disguised_blank),
        *(other_value, swap, slide, unit_slip, date_format, number_format, mojibake),
    )
}


def _are_amounts(values):
    """Whole numbers of one width are more likely years or codes."""
    amounts = [value for value in values if _AMOUNT.fullmatch(value)]
    digits = [value for value in values if value.isdigit()]
    are_codes = len(digits) >= _MOST * len(values) and len(set(map(len, digits))) == 1 and len(digits[0]) > 3
    return len(amounts) >= _MOST * len(values) and not are_codes


def _respelling(spell):
    return lambda value: m[1] + spell(m[2]) + (m[3] or "") if (m := _AMOUNT.fullmatch(value)) else value


def _date(value, pattern):
    try:
        return datetime.strptime(value, pattern)
    except ValueError:
        return None


def _date_format(values):
    fits = {pattern: sum(bool(_date(value, pattern)) for value in values[:100]) for pattern in _DATE_FORMATS}
    best = max(fits, key=fits.get)
    return best if fits[best] >= _MOST * len(values[:100]) else None


def inject(clean, kinds=tuple(KINDS), rate=0.03, seed=0):
    """`clean` with damage in about `rate` of the cells that the `kinds`, names in KINDS, can harm.

    As in real tables, some columns and some rows' sources suffer far more than others. No cell is harmed twice.
    """
    rng, rows = random.Random(seed), clean.rows()
    kinds = [KINDS[name] for name in ([kinds] if isinstance(kinds, str) else kinds)]
    dirty, proneness = [list(row) for row in rows], _proneness(clean, rng)
    for at in range(clean.width if rows else 0):
        harms = [harm for kind in kinds if (harm := kind(rows, at, rng))]
        own_rate = rate * rng.gammavariate(2, 0.5)
        for row, new, prone in zip(rows, dirty, proneness, strict=True):
            if harms and row[at] and rng.random() < own_rate * prone:
                cells = rng.choice(harms)(row)
                if all(new[place] == row[place] for place in cells):
                    for place, value in cells.items():
                        new[place] = value
    return pl.DataFrame(dirty, clean.schema, orient="row")


def _proneness(clean, rng):
    """For each row, 1 on average. The first column of a few values stands for whoever entered the row."""
    origins = next((cells.to_list() for cells in clean if 3 <= cells.n_unique() <= 40), [None] * clean.height)
    sloppiness = {origin: rng.expovariate(1) for origin in dict.fromkeys(origins)}
    total = sum(map(sloppiness.get, origins))
    return [sloppiness[origin] * len(origins) / total for origin in origins]
