"""What a locale says of numbers and dates, by Babel."""

from typing import Annotated

import polars as pl
from pydantic import AfterValidator

from pumice.values.calendar import MONTHS
from pumice.values.domains import compiled


def _known(name: str) -> str:
    from babel import Locale, UnknownLocaleError

    try:
        return str(Locale.parse(name.replace("-", "_")))
    except ValueError, UnknownLocaleError:
        raise ValueError(f"{name!r} is no locale; try de, fr_CH or en_US") from None


LocaleName = Annotated[str, AfterValidator(_known)]


def number_marks(locale: str) -> str:
    """The mark between thousands, and the decimal one."""
    from babel.numbers import get_decimal_symbol, get_group_symbol

    return get_group_symbol(locale) + get_decimal_symbol(locale)


def in_english(text: pl.Series, locale: str) -> pl.Series:
    """Dates with their months in English, and without their weekdays and the locale's small words."""
    from babel import Locale

    known, words = Locale.parse(locale), dict[str, str]()
    for formats in known.date_formats, known.datetime_formats:
        quoted = (
            each for pattern in formats.values() for each in str(getattr(pattern, "pattern", pattern)).split("'")[1::2]
        )
        words |= {word: " " for each in quoted for word in compiled(r"\p{L}+").findall(each.lower())}
    for context in "format", "stand-alone":
        for width in "abbreviated", "wide":
            words |= {
                name.lower().rstrip("."): ""
                for name in known.days[context][width].values()
                if name.lower().rstrip(".") not in words
            }
            words |= {name.lower().rstrip("."): MONTHS[at - 1] for at, name in known.months[context][width].items()}
    words |= {"er": "", "年": "-", "月": "-", "日": "", "년": "-", "월": "-", "일": ""}
    pieces = text.str.to_lowercase().str.extract_all(r"[\p{L}\p{M}]+(?:-feira)?|[^\p{L}\p{M}]+")
    return pieces.list.eval(pl.element().replace(words)).list.join("").str.replace_all(r"\s+", " ")
