"""Records whose fields carry their names: JSON objects and key=value pairs."""

import json
from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.formats.reader import check_width
from pumice.formats.records.grammar import Escapes, Grammar, Parsed, PastLimit, backslashed
from pumice.values.cells import as_json
from pumice.values.splicing import Offsets, cut_at, joined, spliced

if TYPE_CHECKING:
    from pumice.formats.records.scanners import Scan

JSON_LITERAL = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false"
_MOST_REPEATS = 10_000
_RECORD, _KEY, _START, _END, _KIND = range(5)


@dataclass
class _Scanned:
    """A scan, with its fields sorted into named columns."""

    data: bytes
    bounds: Offsets
    scan: Scan
    names: list[str]  # of the keys

    @cached_property
    def columns(self) -> dict[str, NDArray[np.int64]]:
        """The fields of each column, in the order in which columns first appear. A repeated key becomes key_2."""
        fields, codes = self.scan[0], {name: code for code, name in enumerate(dict.fromkeys(self.names))}
        code_of_field = np.array([codes[name] for name in self.names], np.uint16)[fields[:, _KEY]]
        order = np.argsort(code_of_field, kind="stable")
        groups = np.split(order, np.cumsum(np.bincount(code_of_field, minlength=len(codes)))[:-1])
        columns = {}
        for stem, group in zip(codes, groups, strict=False):
            name, turn = stem, 1
            while len(group):
                first = np.diff(fields[group, _RECORD], prepend=-1) > 0
                columns[name], group = group[first], group[~first]
                while name in codes or name in columns:
                    turn += 1
                    name = f"{stem}_{turn}"
                if turn > _MOST_REPEATS:
                    raise PastLimit(f"a record that repeats a key over {_MOST_REPEATS:,} times")
        return dict(sorted(columns.items(), key=lambda column: column[1][0]))

    def values(self) -> pl.Series:
        """The text of every field as written."""
        offsets = np.append(self.scan[0][:, _START : _END + 1].ravel(), len(self.data))
        return cut_at(self.data, offsets).gather_every(2)


class KeyedGrammar(Grammar):
    @abstractmethod
    def _scan(self, data: NDArray[np.uint8], bounds: NDArray[np.int64]) -> Scan: ...

    @abstractmethod
    def _decoded(self, values: pl.Series, kinds: NDArray[np.int32]) -> pl.Series: ...

    @abstractmethod
    def _written(self, texts: pl.Series, quoted: pl.Expr) -> pl.Expr: ...

    def _name(self, key: str) -> str:
        return key

    def _added(self, records: pl.Series, name: str, texts: pl.Series) -> pl.Series:
        return records

    def _scanned(self, records: pl.Series) -> _Scanned:
        data, bounds = joined(records)
        scan = self._scan(np.frombuffer(data, np.uint8), bounds)
        names: list[str] = []
        for parent, start, end in scan[1].tolist():
            name = self._name(data[start:end].decode())
            names.append(name if parent < 0 else f"{names[parent]}.{name}")
        return _Scanned(data, bounds, scan, names)

    def parse(self, records: pl.Series) -> Parsed:
        from pumice.formats.records.scanners import ESCAPED, QUOTED

        scanned = self._scanned(records)
        fields, _, sound = scanned.scan
        kinds = np.ascontiguousarray(fields[:, _KIND])
        check_width(len(scanned.columns), "The input")  # before a cell is made for each column of each record
        values = self._decoded(scanned.values(), kinds).append(pl.Series([None], dtype=pl.String)).rechunk()
        places = np.full((len(scanned.columns), len(records)), len(fields), np.uint32)  # the null at the end
        owners, quoted = np.ascontiguousarray(fields[:, _RECORD]), (kinds == QUOTED) | (kinds == ESCAPED)
        for column, chosen in zip(places, scanned.columns.values(), strict=True):
            column[owners[chosen]] = chosen
        grid = values[places.ravel()]
        cells = {name: grid.slice(at * len(records), len(records)) for at, name in enumerate(scanned.columns)}
        strings = frozenset(name for name, chosen in scanned.columns.items() if quoted[chosen].any())
        return Parsed(cells, pl.Series(sound), strings)

    def rewrite(self, records: pl.Series, name: str, texts: pl.Series) -> pl.Series:
        from pumice.formats.records.scanners import ESCAPED, QUOTED

        scanned = self._scanned(records)
        owners, _, starts, ends, kinds = scanned.scan[0][scanned.columns.get(name, [])].T
        quoted = (kinds == QUOTED) | (kinds == ESCAPED)
        written = pl.select(self._written(texts.gather(owners), pl.lit(pl.Series(quoted)))).to_series()
        records = cut_at(*spliced(scanned.data, scanned.bounds, starts - quoted, ends + quoted, written))
        lacking = texts.is_not_null().scatter(owners, False).arg_true()
        if lacking.is_empty():
            return records
        return records.scatter(lacking, self._added(records.gather(lacking), name, texts.gather(lacking)))


class Json(KeyedGrammar):
    """Nested keys become a.b. Numbers and arrays stay as they were written."""

    def _scan(self, data: NDArray[np.uint8], bounds: NDArray[np.int64]) -> Scan:
        from pumice.formats.records.scanners import scan_json

        return scan_json(data, bounds)

    def _name(self, key: str) -> str:
        return _unescaped(key) if "\\" in key else key

    def _decoded(self, values: pl.Series, kinds: NDArray[np.int32]) -> pl.Series:
        from pumice.formats.records.scanners import ESCAPED, NULL

        if len(escaped := np.flatnonzero(kinds == ESCAPED)):
            written = values[escaped]
            # Polars refuses or garbles what is not strict JSON, and halves of surrogate pairs.
            regular = written.str.contains(
                r'^(?:[^\\\x00-\x1f]|\\["\\/bfnrt]|\\u(?:[0-9a-cefA-CEF][0-9a-fA-F]|[dD][0-7])[0-9a-fA-F]{2})*$'
            )
            text = ('"' + written.set(~regular, "") + '"').str.json_decode(pl.String)
            if len(others := (~regular).arg_true()):
                text = text.scatter(others, [_unescaped(value) for value in written[others]])
            values = values.scatter(escaped, text)
        return values.set(pl.Series(kinds == NULL), None) if (kinds == NULL).any() else values

    def _written(self, texts: pl.Series, quoted: pl.Expr) -> pl.Expr:
        text, bracketed = pl.lit(texts), texts.filter(texts.str.contains(r"^\s*\[")).unique()
        is_value = text.str.contains(f"^(?:{JSON_LITERAL})$") | text.is_in(list(filter(_is_array, bracketed)))
        return pl.when(~quoted & is_value).then(text).otherwise(as_json(text, pl.String()).fill_null("null"))

    def _added(self, records: pl.Series, name: str, texts: pl.Series) -> pl.Series:
        parts = records.str.extract_groups(r"(?s)^(?P<inside>.*)(?P<after>\}.*)$").struct.unnest()
        comma = pl.when(~pl.col("inside").str.contains(r"\{\s*$")).then(pl.lit(",")).otherwise(pl.lit(""))
        key, value = pl.lit(json.dumps(name, ensure_ascii=False) + ":"), self._written(texts, pl.lit(True))
        return parts.select(pl.concat_str("inside", comma, key, value, "after").fill_null(records)).to_series()


def _unescaped(text: str) -> str:
    """A JSON string's text. What cannot be decoded stays as written."""
    try:
        return str(json.loads(f'"{text}"', strict=False)).encode(errors="backslashreplace").decode()
    except ValueError:
        return text


def _is_array(text: str) -> bool:
    try:
        return isinstance(json.loads(text), list)
    except ValueError, RecursionError:
        return False


@dataclass(frozen=True)
class Pairs(KeyedGrammar):
    """key=value, as in logfmt, FortiGate, Check Point and the extensions of CEF and LEEF."""

    separator: str = " "
    assign: str = "="
    in_quotes: Escapes | None = field(default_factory=lambda: backslashed('"'))  # None: a quote is only text
    outside: Escapes = field(default_factory=Escapes)

    def _scan(self, data: NDArray[np.uint8], bounds: NDArray[np.int64]) -> Scan:
        from pumice.formats.records.scanners import scan_pairs

        quotes, escapes = self.in_quotes is not None, bool(self.outside.meanings)
        return scan_pairs(data, bounds, ord(self.assign), ord(self.separator), quotes, escapes)

    def _decoded(self, values: pl.Series, kinds: NDArray[np.int32]) -> pl.Series:
        from pumice.formats.records.scanners import BARE, ESCAPED

        for kind, escapes in (ESCAPED, self.in_quotes), (BARE, self.outside):
            if escapes and escapes.meanings and len(places := np.flatnonzero(kinds == kind)):
                values = values.scatter(places, escapes.undo(values[places]))
        return values

    def _written(self, texts: pl.Series, quoted: pl.Expr) -> pl.Expr:
        text = pl.lit(texts).fill_null("")
        if not self.in_quotes:
            return self.outside.make(text)
        quoted |= text.str.contains(rf'[\s"\x{ord(self.separator):02x}\x{ord(self.assign):02x}]')
        return pl.when(quoted).then('"' + self.in_quotes.make(text) + '"').otherwise(self.outside.make(text))
