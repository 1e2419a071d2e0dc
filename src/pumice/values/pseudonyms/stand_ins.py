r"""What to hide, given some values, and what takes its place.

A value is hidden part by part, so `CORP\ann`, `ann@corp` and `Ann` all have one stand-in for ann. A stand-in depends
on nothing but the key and its own part without letter case.
"""

import json
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote, quote_plus

import polars as pl

from pumice.model.errors import PumiceError
from pumice.values.missing import may_mean_missing
from pumice.values.pseudonyms.addresses import address_of, address_stand_ins
from pumice.values.pseudonyms.caseless import Caseless
from pumice.values.pseudonyms.keys import Key

_PREFIX, _BYTES = "px", 8  # among a million values, two share 64 bits under one key in 37 million
_CONSONANTS = str.maketrans("0123456789abcdef", "bcdfghjkmnpqrstv")  # which spell no name or number by chance
STAND_IN = f"{_PREFIX}[b-v]{{{2 * _BYTES}}}"

_LEAST_DIGITS = 5  # a shorter number is as likely a year, a port or a count
_LEAST_FREE_BYTES = 4  # shorter text is inside too many other words
_JOINT = r"[\\/@$<>;|]"
_PIECES = rf"(?:\s*{_JOINT}\s*)+|[^\s{_JOINT}]+(?:\s+[^\s{_JOINT}]+)*"
_NAME = r"^[\p{L}\p{M}'’.-]+(?:,? +[\p{L}\p{M}'’.-]+){1,3}$"
_NO_ONE = ["null", "none", "unknown", "undefined"]  # other words for "missing" are names too: Nan, Nat, Blank
# Alone, these parts of paths and of built-in accounts point to no one, and they are all over a log.
_COMMON = [
    *("users", "home", "windows", "system32", "appdata", "local", "temp", "tmp", "usr", "var", "bin", "etc", "www"),
    *("http:", "https:", "nt", "authority", "network", "service", "system"),
]
_TEXT = pl.col("text")


@dataclass(frozen=True, repr=False)
class StandIns:
    whole: pl.DataFrame  # `value` as written and `stand_in`, for the chosen columns
    sought: pl.DataFrame  # `text` without case, its `stand_in`, and its `reach`: anywhere, word, number or address
    unsought: int  # the values that are too short to be told from other text

    @classmethod
    def of(cls, values: pl.Series, key: Key) -> Self:
        given = _without_placeholders(values)
        every = pl.concat([given, _without_placeholders(_json_leaves(given))]).unique()
        rows = every.to_frame("value").with_columns(text=Caseless.of(every.str.strip_chars()).text)
        addresses = address_stand_ins(rows["text"], key)
        rows = rows.with_columns(address=address_of(_TEXT)).join(
            addresses.rename({"text": "address"}), "address", "left"
        )
        endpoints = rows.drop_nulls("stand_in").select("value", stand_in=_around("address", pl.col("stand_in")))
        rows = rows.filter(pl.col("stand_in").is_null()).select("value", "text")

        pieces = _pieces(rows["text"].unique())
        parts = pieces.filter(~pl.col("is_joint"))["piece"].unique().alias("text")
        words, secret = _words(parts), Caseless.of(pl.Series("text", [key.secret.decode(errors="replace")])).text
        tokens = _tokens(pl.concat([parts, words, secret]).unique(), addresses, key)
        joined = (
            pieces.join(tokens.rename({"text": "piece"}), "piece", "left", maintain_order="left")
            .group_by("text")
            .agg(pl.coalesce("stand_in", "piece").str.join())
        )

        def alone(texts: pl.Series) -> pl.DataFrame:
            return tokens.filter(_TEXT.is_in(texts.implode()), ~_TEXT.is_in(_COMMON), ~_TEXT.str.contains("^.:$"))

        sought = pl.concat(
            [
                addresses.with_columns(
                    reach=pl.when(_TEXT.str.contains(":")).then(pl.lit("address")).otherwise(_reach())
                ),
                pl.concat([joined, alone(pl.concat([parts, secret]))]).with_columns(reach=_reach()),
                alone(words).with_columns(reach=pl.when(_reach().is_not_null()).then(pl.lit("word"))),
            ]
        )
        sought = sought.drop_nulls("reach").unique("text", keep="first", maintain_order=True)
        sought = pl.concat([sought, _escaped(sought, rows)]).unique("text", keep="first")
        whole = pl.concat([endpoints, rows.join(joined, "text").drop("text")])
        return cls(whole, sought, joined.filter(_reach().is_null()).height)


def _around(old: str, new: pl.Expr) -> pl.Expr:
    """The text with `new` for its part `old`."""
    sides = _TEXT.str.split(pl.col(old)).list
    return sides.first() + new + sides.slice(1).list.join(pl.col(old))


def _without_placeholders(values: pl.Series) -> pl.Series:
    word = values.str.strip_chars().str.to_lowercase()
    is_placeholder = may_mean_missing(values) & (word.is_in(_NO_ONE) | ~word.str.contains("^[a-z]+$"))
    return values.filter(~is_placeholder & ~word.str.contains(r"^[[:punct:]\s]*$"))


def _json_leaves(values: pl.Series) -> pl.Series:
    """The strings and numbers in those values that are arrays or objects."""
    leaves: list[str] = []
    for text in values.filter(values.str.contains(r"^\s*[\[{]")):
        with suppress(ValueError, RecursionError):
            waiting = [json.loads(text, parse_int=str, parse_float=str)]
            for node in waiting:
                if isinstance(node, str):
                    leaves.append(node.encode(errors="replace").decode())
                elif isinstance(node, list | dict):
                    waiting.extend(node.values() if isinstance(node, dict) else node)
    return pl.Series(leaves, dtype=pl.String)


def _pieces(texts: pl.Series) -> pl.DataFrame:
    """Each `text` with each `piece` of it, in order. A date, a number or a JSON value is one piece."""
    is_compound = _TEXT.str.contains(_JOINT) & _TEXT.str.contains(r"(?s)^[^\[{].*\p{L}|^\p{L}")
    frame = texts.to_frame("text")
    compound = frame.filter(is_compound).with_columns(piece=_TEXT.str.extract_all(_PIECES)).explode("piece")
    pieces = pl.concat([frame.filter(~is_compound).with_columns(piece=_TEXT), compound])
    return pieces.with_columns(is_joint=is_compound & pl.col("piece").str.contains(_JOINT))


def _words(parts: pl.Series) -> pl.Series:
    """What may stand for a part by itself: each word of a person's name, and the first label of a dotted name."""
    names = parts.filter(parts.str.contains(_NAME)).str.extract_all(r"[\p{L}\p{M}'’-]+").explode()
    # As in jdoe (John Doe), or CN=Eve Adams,OU=IT.
    mixed = parts.filter(parts.str.contains('[(="]') & ~parts.str.contains(r"^[\[{]")).str.replace_all(r"\w+=", " ")
    names = pl.concat([names, mixed.str.extract_all(r"\p{L}[\w.'’-]*\w").explode()])
    return pl.concat([names, parts.str.extract(r"^(\p{L}[\w-]+)(?:\.[\w-]+)+$")]).drop_nulls()


def _tokens(texts: pl.Series, addresses: pl.DataFrame, key: Key) -> pl.DataFrame:
    """`text` and `stand_in`."""
    plain = texts.filter(~texts.is_in(addresses["text"].implode()))
    made = [_PREFIX + key.digest(b"text", text.encode())[:_BYTES].hex().translate(_CONSONANTS) for text in plain]
    tokens = pl.DataFrame({"text": plain, "stand_in": made}, addresses.schema)
    if tokens["stand_in"].n_unique() < tokens.height:
        raise PumiceError("With this key two values would get one stand-in. Use another key file.")
    return pl.concat([tokens, addresses])


def _reach() -> pl.Expr:
    """Where a text is taken for the value. Null is nowhere but in the chosen columns."""
    size = _TEXT.str.len_bytes()
    return (
        pl.when(_TEXT.str.contains(r"^-?[0-9.]+$"))
        .then(pl.when(size >= _LEAST_DIGITS).then(pl.lit("number")))
        .when(size >= _LEAST_FREE_BYTES)
        .then(pl.lit("anywhere"))
        .when(size > 1)
        .then(pl.lit("word"))
    )


def _escaped(sought: pl.DataFrame, values: pl.DataFrame) -> pl.DataFrame:
    """The same texts as JSON and URLs write them, where that differs. Parts are found between any joints."""
    special = sought.filter(pl.col("reach") != "address").join(values, "text", "left")
    special = special.filter(pl.coalesce("value", "text").str.contains(r"[^A-Za-z0-9._~\\/@$-]"))
    spelled = [
        (spelling.lower(), stand_in, reach)
        for text, stand_in, reach, value in special.iter_rows()
        for cased in {text, *_cases(unicodedata.normalize("NFC", text)), *_cases((value or text).strip())}
        for spelling in {json.dumps(cased)[1:-1], quote(cased), quote_plus(cased)}
        if spelling != cased
    ]
    return pl.DataFrame(spelled, sought.schema, orient="row").sort(pl.all())


def _cases(text: str) -> set[str]:
    """Beyond ASCII, a capital has an escape of its own."""
    return set() if text.isascii() else {text, text.lower(), text.upper(), text.title()}
