"""Numbers in other notations: bases, numerals, words, fractions, spans of time and sizes."""

import math
import re
from datetime import datetime, timedelta
from fractions import Fraction
from functools import cache

from pumice.synthesis.library.catalog import RARE, function, register
from pumice.values.calendar import MONTHS
from pumice.values.column_letters import column_letters, column_number
from pumice.values.domains import PATTERNS, compiled
from pumice.values.units import conversion

_WHOLE, _PLAIN = "^[0-9]{1,40}$", r"^-?[0-9,]*\.?[0-9]+$"
_BASES = {"binary": (2, "b", "[01]"), "octal": (8, "o", "[0-7]"), "hexadecimal": (16, "x", "[0-9A-Fa-f]")}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_AMOUNTS = rf"({PATTERNS['number']})\s*(\p{{L}}[\p{{L}}/²³]*|['\"])"


def _float(text: str) -> float:
    return float(text.replace(",", ""))


for _name, (_base, _code, _digit) in _BASES.items():
    _takes = f"^(?:0{_code}|#)?{_digit}{{1,128}}$"
    register(
        f"from {_name}", f"{{0}} read as {_name}", lambda t, b=_base: int(t.lstrip("#"), b), _takes, gives="number"
    )
    register(f"to {_name}", f"{{0}} in {_name}", lambda text, code=_code: format(int(text), code), _WHOLE)
for _name, _call in {"square root": math.sqrt, "logarithm": math.log, "decimal logarithm": math.log10}.items():
    register(_name, f"the {_name} of {{0}}", lambda text, call=_call: call(_float(text)), _PLAIN, 1.0, "number")
register("square", "the square of {0}", lambda text: _float(text) ** 2, _PLAIN, 1.0, "number")
register("magnitude", "{0} without its sign", lambda text: text.removeprefix("-"), _PLAIN, 0.5, "number")
for _name, _total in {
    "sum": math.fsum,
    "largest": max,
    "smallest": min,
    "mean": lambda n: math.fsum(n) / len(n),
}.items():
    register(
        _name,
        f"the {_name} of the numbers in {{0}}",
        lambda text, total=_total: total([_float(each) for each in compiled(PATTERNS["number"]).findall(text)]),
        "[0-9][^0-9.]+[0-9]",
        0.9,
        "number",
    )
for _name, _start, _unit, _takes in (
    ("Unix seconds", datetime(1970, 1, 1), timedelta(seconds=1), r"^[0-9]{1,11}(?:\.[0-9]+)?$"),
    ("Unix milliseconds", datetime(1970, 1, 1), timedelta(milliseconds=1), "^[0-9]{11,14}$"),
    ("spreadsheet days", datetime(1899, 12, 30), timedelta(days=1), r"^[0-9]{5}(?:\.[0-9]+)?$"),
    ("Windows ticks", datetime(1601, 1, 1), timedelta(microseconds=1), "^1[0-9]{17}$"),
):
    register(
        f"from {_name.lower()}",
        f"{{0}} read as {_name}",
        lambda t, start=_start, unit=_unit: start + unit * (int(t) // 10 if len(t) == 18 and t.isdigit() else float(t)),
        _takes,
        0.4,
        "date",
    )


@function("{0} read as a time of day", "^[0-2]?[0-9][0-5][0-9](?:[0-5][0-9])?$", 0.4, "date")
def clock_without_colons(text: str) -> str:
    return ":".join(re.findall("..", text.zfill(len(text) + len(text) % 2)))


@function("{0} read as a month", r"^(?:0?[1-9]|1[0-2]|\p{L}{3,9}\.?)$", 0.6, "date")
def month(text: str) -> str:
    number = (
        int(text) if text.isdigit() else 1 + [name.startswith(text.lower().rstrip(".")) for name in MONTHS].index(True)
    )
    return f"{MONTHS[number - 1]} 1"


@function("{0} read with a decimal comma", r"^-?[0-9][0-9. \u00a0]*(?:,[0-9]+)?$", 0.4, "number")
def decimal_comma(text: str) -> str:
    return re.sub(r"[. \u00a0]", "", text).replace(",", ".")


@function("the amount in {0}, negative in brackets", r"^\s*\(?-?\p{Sc}?\s*-?[0-9][0-9,.]*\)?-?\s*$", 0.5, "number")
def accounting_amount(text: str) -> str:
    return "-" * ("(" in text or "-" in text) + re.sub("[^0-9.]", "", text)


@function("the value of the fraction {0}", r"^-?(?:[0-9]+[ -])?[0-9]+(?:/[0-9]+)?$", gives="number")
def fraction(text: str) -> float:
    return float(sum(map(Fraction, re.split("[ -]", text.lstrip("-"))))) * (-1 if text[0] == "-" else 1)


@function("{0} as a fraction", r"^[0-9]*\.[0-9]{1,12}$")
def as_fraction(text: str) -> Fraction:
    return Fraction(text)


@function("the seconds in {0}", r"^[0-9]+(?::[0-5]?[0-9]){1,2}(?:\.[0-9]+)?$", 0.5, "number")
def clock_seconds(text: str) -> float:
    return sum(float(part) * 60**at for at, part in enumerate(reversed(text.split(":"))))


@function("the angle {0} in degrees", r"""^-?[0-9]+\s*[°d]\s*[0-9.]+\s*['′m]""", gives="number")
def degrees(text: str) -> float:
    size = sum(float(part) / 60**at for at, part in enumerate(re.findall(r"[0-9.]+", text)))
    return -size if re.search("^-|[SW]$", text) else size


@function("the number in {0}, with its K, M or B", r"^\p{Sc}?[0-9][0-9.,]* ?[KkMmBbGT]?n?$", gives="number")
def unabbreviated(text: str) -> float:
    power = {"K": 3, "M": 6, "B": 9, "G": 9, "T": 12}.get(text.removesuffix("n")[-1].upper(), 0)
    return float(re.sub("[^0-9.]", "", text) + f"e{power}")


def _shortened(text: str, step: int, suffixes: list[str], decimals: int, trimmed: bool) -> str:
    size, at = _float(text), 0
    while round(abs(size), decimals) >= step and at + 1 < len(suffixes):
        size, at = size / step, at + 1
    figure = f"{size:.{decimals if at else 0}f}"
    return (figure.rstrip("0").rstrip(".") if trimmed and "." in figure else figure) + suffixes[at]


for _name, _step, _suffixes in (
    ("thousands", 1000, ["", "K", "M", "B", "T"]),
    ("bytes by 1000", 1000, [" B", " KB", " MB", " GB", " TB"]),
    ("bytes by 1024", 1024, [" B", " KB", " MB", " GB", " TB"]),
    ("binary bytes", 1024, [" B", " KiB", " MiB", " GiB", " TiB"]),
):
    for _decimals, _trimmed in (0, False), (1, False), (2, False), (1, True), (2, True):
        _style = "0" + ("." + "#0"[not _trimmed] * _decimals) * (_decimals > 0)
        register(
            f"{_name} as {_style}",
            f"{{0}} shortened to {_name}, as {_style}",
            lambda text, how=(_step, _suffixes, _decimals, _trimmed): _shortened(text, *how),
            _PLAIN,
            0.9 + 0.15 * _trimmed,
        )


@function("the bytes in {0}, by 1024", r"(?i)^[0-9.]+ ?[KMGT]?i?B?$", gives="number")
def binary_size(text: str) -> float:
    figure, prefix = re.findall("([0-9.]+) ?([KMGT]?)", text.upper())[0]
    return float(figure) * (1024 ** ("KMGT".index(prefix) + 1) if prefix else 1)


def _amount(text: str, unit: str) -> float:
    """The sum of the amounts in a text such as `5 ft 3 in` or `1h 20m`."""
    found = compiled(_AMOUNTS).findall(re.sub(r"^P(?=[0-9T])|(?<=^P)T|(?<=D)T", "", text))
    rates = [conversion(given.lower() if unit == "s" else given, unit) for _, given in found]
    if not found or None in rates:
        raise ValueError
    return sum(
        _float(figure) * rate.scale + rate.offset for (figure, _), rate in zip(found, rates, strict=True) if rate
    )


for _name, _symbol in {"metres": "m", "grams": "g", "seconds": "s", "litres": "l", "bytes": "B", "°C": "degC"}.items():
    register(
        f"in {_name}",
        f"{{0}} in {_name}",
        lambda t, unit=_symbol: _amount(t, unit),
        f"^.?.?{_AMOUNTS}",
        RARE,
        "number",
        slow=True,
    )


@function("{0} in Roman numerals", "^[1-9][0-9]{0,3}$")
def to_roman(text: str) -> str | None:
    import roman

    return str(roman.toRoman(int(text))) if int(text) < 4000 else None


@function(
    "the Roman numeral {0}", "^(?i:M{0,3}(?:CM|CD|D?C{0,3})(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3}))$", gives="number"
)
def from_roman(text: str) -> int | None:
    import roman

    return int(roman.fromRoman(text.upper())) if text else None


@function("{0} as an ordinal", _WHOLE, 0.5)
def ordinal(text: str) -> str:
    return text + ("th" if text[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}.get(text[-1], "th"))


def _spelled(text: str, kind: str = "cardinal") -> str:
    from num2words import num2words

    return str(num2words(int(text.replace(",", "")), to=kind)).replace(",", "")


_COUNT = "^[0-9,]{1,19}$"
register(
    "in words", "{0} in words", lambda text: _spelled(text).replace(" and", ""), _COUNT, RARE, "text to cut", slow=True
)
register(
    "in words with and", "{0} in words", lambda text: _spelled(text), _COUNT, RARE + 0.05, "text to cut", slow=True
)
register("ordinal in words", "{0} as an ordinal word", lambda text: _spelled(text, "ordinal"), _COUNT, RARE, slow=True)


@cache
def _number_words() -> dict[str, int]:
    return {_spelled(str(number)): number for number in (*range(20), *range(20, 100, 10))} | {"a": 1}


@function("the number that {0} spells", r"(?i)^(?:zer|one|tw|th|fo|fi|si|se|ei|ni|te|el|a )[a-z ,-]*$", 1.0, "number")
def from_words(text: str) -> int:
    total = group = 0
    for word in re.findall("[a-z]+", text.lower().replace(" and ", " ")):
        if word == "hundred":
            group *= 100
        elif word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        else:
            group += _number_words()[word]
    return total + group


@function("the number of the spreadsheet column {0}", "^[A-Z]{1,3}$", 0.9, "number")
def from_column_letters(text: str) -> int:
    return column_number(text)


@function("the letters of spreadsheet column {0}", "^[1-9][0-9]{0,4}$", 0.9)
def to_column_letters(text: str) -> str:
    return column_letters(int(text))


@function("{0} passes the Luhn check", "^[0-9 -]{8,}$", 1.0, "truth")
def passes_luhn(text: str) -> bool:
    digits = map(int, reversed(re.sub("[ -]", "", text)))
    return sum(sum(divmod(digit * (1 + at % 2), 10)) for at, digit in enumerate(digits)) % 10 == 0


@function("{0} is even", "^-?[0-9]+$", 0.9, "truth")
def is_even(text: str) -> bool:
    return text[-1] in "02468"
