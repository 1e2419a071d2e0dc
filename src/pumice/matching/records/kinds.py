"""What kind of value a column holds, and its text without what does not count for that kind."""

from collections.abc import Mapping, Sequence
from typing import Literal, cast, get_args

import polars as pl

from pumice.matching.tokens import plain_text
from pumice.model.errors import InputError
from pumice.model.phrases import listed
from pumice.model.table import cells_of, require_columns
from pumice.values.calendar import read_dates
from pumice.values.missing import may_mean_missing
from pumice.values.types import ValueType, infer_type, name_words, settle_day_and_month

Kind = Literal["text", "name", "company", "address", "phone", "date", "time", "number", "code", "exact"]
KINDS: tuple[Kind, ...] = get_args(Kind)
_SAMPLE, _MOST_COLUMNS = 1000, 200
_MARKED = 0.2  # the share of values with a street's or a company's word that makes a column one of those
_PHONE_WORDS = {"phone", "telephone", "tel", "mobile", "cell", "fax"}
_PHONE_DIGITS = 9  # from the end, so that a country's or a trunk prefix does not count
_RANDOM_ID = "^[{]?(?i:[0-9a-f]-?){20,}[}]?$"
_STREETS = {
    "street": "st", "road": "rd", "avenue": "ave", "boulevard": "blvd", "drive": "dr", "lane": "ln", "court": "ct",
    "place": "pl", "square": "sq", "highway": "hwy", "parkway": "pkwy", "terrace": "ter", "crescent": "cres",
    "suite": "ste", "apartment": "apt", "floor": "fl", "strasse": "str", "straße": "str",
}  # fmt: skip
_DIRECTIONS = {
    "north": "n", "south": "s", "east": "e", "west": "w", "first": "1st", "second": "2nd", "third": "3rd",
    "fourth": "4th", "fifth": "5th", "sixth": "6th", "seventh": "7th", "eighth": "8th", "ninth": "9th", "tenth": "10th",
}  # fmt: skip
LEGAL_FORMS = {
    "incorporated": "inc", "corporation": "corp", "company": "co", "limited": "ltd", "l l c": "llc", "p l c": "plc",
    "g m b h": "gmbh", "international": "intl",
}  # fmt: skip


def is_row_id(name: str, cells: pl.Series) -> bool:
    """A serial number, perhaps with a prefix, or a random id: one that is unlike every other says nothing."""
    if cells.has_nulls() or len(cells) < 3 or cells.head(_SAMPLE).is_duplicated().any() or not cells.is_unique().all():
        return False
    if cells.str.contains(_RANDOM_ID).all() or name_words(name) in ({"id"}, {"uuid"}, {"guid"}):
        return True
    numbers = cells.str.extract("([0-9]{1,18})[^0-9]*$").cast(pl.Int64)
    is_dense = not numbers.has_nulls() and numbers.max() - numbers.min() < 10 * len(cells)  # type: ignore[operator]
    return bool(is_dense) and cells.str.replace("[0-9]{1,18}([^0-9]*)$", "$1").n_unique() <= 1 + len(cells) // 500


def _sample(cells: pl.Series) -> pl.Series:
    some = cells.drop_nulls().gather_every(cells.count() // _SAMPLE + 1)
    return some.filter(~may_mean_missing(some))


def _type_of(cells: pl.Series) -> ValueType:
    return settle_day_and_month(infer_type("", some := _sample(cells), False), some)


def kind_of(name: str, cells: pl.Series) -> Kind:
    """
    >>> kind_of("where", pl.Series(["12 Mill Road", "7 High St."])), kind_of("paid", pl.Series(["$1.50", "$20"]))
    ('address', 'number')
    """
    found, text = _type_of(cells), plain_text(_sample(cells)).drop_nulls()

    def share(pattern: str) -> float:
        return int(text.str.contains(pattern).sum()) / max(len(text), 1)

    if name_words(name) & _PHONE_WORDS and share("(?:[0-9] ?){7}") > 0.5:
        return "phone"
    if found.format:
        return "date" if found.name == "date" else "time"
    if found.name == "decimal" or found.unit:
        return "number"
    if share("^[0-9 ]+$") >= 0.8:
        return "code"
    if share(r"^(?:\S+ ){8}") > 0.2:
        return "text"
    for kind, words in ("address", _STREETS), ("company", LEGAL_FORMS):
        if share(rf" (?:{'|'.join([*words, *words.values()])})\b") >= _MARKED:
            return kind  # type: ignore[return-value]
    return "name" if share(r"^\D+$") >= 0.8 and share(r"^(?:\S+ ){3}") < 0.2 else "text"


def chosen_kinds(
    text: pl.DataFrame, names: Sequence[str], given: Mapping[str, str], notes: list[str]
) -> dict[str, Kind]:
    """The columns to compare: those named, or else all but ids. Each has the kind that is given, or that it looks."""
    require_columns(given, text.columns, "--compare")
    for kind in set(given.values()).difference(KINDS):
        raise InputError(f"There is no comparison {kind!r}. Give COLUMN=KIND, with one of {', '.join(KINDS)}.")
    ids = (
        [] if names else [name for name in text.columns if name not in given and is_row_id(name, cells_of(text, name))]
    )
    notes += [f"Left out as row ids: {listed(ids)}."] * bool(ids)
    wanted = [name for name in text.columns if name in given or (name in (names or text.columns) and name not in ids)]
    looks = text.head(_SAMPLE), text  # the first rows nearly always tell
    filled = [name for name in wanted if any(cells_of(rows, name).str.contains(r"[\pL\pN]").any() for rows in looks)]
    varied = [
        name
        for name in filled
        if name in given or any(cells_of(rows, name).drop_nulls().n_unique() > 1 for rows in looks)
    ]
    if len(filled := filled if names or text.height < 4 else varied or filled) > _MOST_COLUMNS:
        raise InputError(f"There are {len(filled):,} columns to compare, over {_MOST_COLUMNS}. Choose --columns.")
    return {name: cast(Kind, given.get(name)) or kind_of(name, cells_of(text, name)) for name in filled}


def comparable_text(kind: Kind, cells: pl.Series) -> pl.Series:
    """Null where a cell says nothing.

    >>> comparable_text("phone", pl.Series(["+44 20 7946 0123", "(020) 7946-0123 x5"])).to_list()
    ['079460123', '079460123']
    """
    cells = cells.set(may_mean_missing(cells), None)
    if kind == "exact":
        return cells
    if kind == "phone":
        digits = cells.str.replace(r"(?i)(?:x|ext)[ .]*[0-9]+\s*$", "").str.replace_all("[^0-9]", "")
        return digits.str.tail(_PHONE_DIGITS).replace("", None)
    text = plain_text(cells)
    if kind in ("date", "number"):
        return _by_value(cells, kind).fill_null(text)
    if short := {"address": _STREETS | _DIRECTIONS, "company": LEGAL_FORMS}.get(kind):
        spaced = " " + text + " "
        for _ in range(2):  # neighbours share the space between them
            spaced = spaced.str.replace_many([f" {word} " for word in short], [f" {word} " for word in short.values()])
        return spaced.str.strip_chars()
    return text


def _by_value(cells: pl.Series, kind: Kind) -> pl.Series:
    found, values = _type_of(cells), cells.drop_nulls().unique(maintain_order=True)
    if kind == "number":
        read = ValueType("decimal", decimal_mark=found.decimal_mark, unit=found.unit).read(values).cast(pl.String)
    else:
        is_month_first = (found.format or "").startswith("%m")
        read = read_dates(values, "mdy" if is_month_first else "dmy")["moment"].dt.to_string("%Y %m %d")
        # A slip can make a date impossible, and it is still close to the right one.
        turned = "$3 $1 $2" if is_month_first else "$3 $2 $1"
        read = read.fill_null(plain_text(values).str.replace("^([0-9]{2}) ([0-9]{2}) ([0-9]{4})$", turned))
    return cells.replace_strict(values, read, default=None, return_dtype=pl.String)
