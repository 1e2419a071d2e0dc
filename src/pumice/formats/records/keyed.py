"""Records whose fields carry their names: JSON objects and key=value pairs."""

import json
import re
from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.formats.records.grammar import Escapes, Grammar, Parsed, PastLimit, backslashed

if TYPE_CHECKING:
    from pumice.formats.records.scanners import Scan

JSON_LITERAL = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false"
_MOST_REPEATS = 10_000
_RECORD, _KEY, _START, _END, _KIND = range(5)


@dataclass
class _Scanned:
    """A scan, with its fields sorted into named columns."""

    data: bytes
    scan: "Scan"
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
        import pyarrow as pa

        # Read as Arrow's offsets, the spans make every other string a value, with nothing copied.
        offsets = np.append(self.scan[0][:, _START : _END + 1].ravel(), len(self.data)).astype(np.int64)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.data)]
        return pl.Series(pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)).gather_every(2)


class KeyedGrammar(Grammar):
    @abstractmethod
    def _scan(self, data: NDArray[np.uint8], bounds: NDArray[np.int64]) -> "Scan": ...

    @abstractmethod
    def _decoded(self, values: pl.Series, kinds: NDArray[np.int32]) -> pl.Series: ...

    @abstractmethod
    def _written(self, text: str | None, quoted: bool) -> str: ...

    def _name(self, key: str) -> str:
        return key

    def _added(self, record: str, name: str, text: str) -> str:
        return record

    def _scanned(self, data: bytes, lengths: NDArray[np.int64]) -> _Scanned:
        scan = self._scan(np.frombuffer(data, np.uint8), np.cumsum(np.append(0, lengths)))
        names: list[str] = []
        for parent, start, end in scan[1].tolist():
            name = self._name(data[start:end].decode())
            names.append(name if parent < 0 else f"{names[parent]}.{name}")
        return _Scanned(data, scan, names)

    def parse(self, records: pl.Series) -> Parsed:
        from pumice.formats.records.scanners import ESCAPED, QUOTED

        records = records.fill_null("")
        data = records.str.join("").cast(pl.Binary).item()
        scanned = self._scanned(data, records.str.len_bytes().to_numpy().astype(np.int64))
        fields, _, sound = scanned.scan
        kinds = np.ascontiguousarray(fields[:, _KIND])
        values = self._decoded(scanned.values(), kinds).append(pl.Series([None], dtype=pl.String)).rechunk()
        places = np.full((len(scanned.columns), len(records)), len(fields), np.uint32)  # the null at the end
        owners, quoted = np.ascontiguousarray(fields[:, _RECORD]), (kinds == QUOTED) | (kinds == ESCAPED)
        for column, chosen in zip(places, scanned.columns.values(), strict=True):
            column[owners[chosen]] = chosen
        grid = values[places.ravel()]
        cells = {name: grid.slice(at * len(records), len(records)) for at, name in enumerate(scanned.columns)}
        strings = frozenset(name for name, chosen in scanned.columns.items() if quoted[chosen].any())
        return Parsed(cells, pl.Series(sound), strings)

    def rewrite(self, record: str, name: str, text: str | None) -> str:
        from pumice.formats.records.scanners import ESCAPED, QUOTED

        scanned = self._scanned(data := record.encode(), np.array([len(data)]))
        if name not in scanned.columns:
            return record if text is None else self._added(record, name, text)
        *_, start, end, kind = scanned.scan[0][scanned.columns[name][0]].tolist()
        quoted = kind in (QUOTED, ESCAPED)
        return data[: start - quoted].decode() + self._written(text, quoted) + data[end + quoted :].decode()


class Json(KeyedGrammar):
    """Nested keys become a.b. Numbers and arrays stay as they were written."""

    def _scan(self, data: NDArray[np.uint8], bounds: NDArray[np.int64]) -> "Scan":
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

    def _written(self, text: str | None, quoted: bool) -> str:
        if text is not None and not quoted and (re.fullmatch(JSON_LITERAL, text) or _is_array(text)):
            return text
        return json.dumps(text, ensure_ascii=False)

    def _added(self, record: str, name: str, text: str) -> str:
        inside, brace, after = record.rpartition("}")
        comma = "" if inside.rstrip().endswith("{") else ","
        return f"{inside}{comma}{self._written(name, True)}:{self._written(text, True)}{brace}{after}"


def _unescaped(text: str) -> str:
    """A JSON string's text. What cannot be decoded stays as written."""
    try:
        return str(json.loads(f'"{text}"', strict=False)).encode(errors="backslashreplace").decode()
    except ValueError:
        return text


def _is_array(text: str) -> bool:
    try:
        return isinstance(json.loads(text), list)
    except (ValueError, RecursionError):
        return False


@dataclass(frozen=True)
class Pairs(KeyedGrammar):
    """key=value, as in logfmt, FortiGate, Check Point and the extensions of CEF and LEEF."""

    separator: str = " "
    assign: str = "="
    in_quotes: Escapes | None = field(default_factory=lambda: backslashed('"'))  # None: a quote is only text
    outside: Escapes = field(default_factory=Escapes)

    def _scan(self, data: NDArray[np.uint8], bounds: NDArray[np.int64]) -> "Scan":
        from pumice.formats.records.scanners import scan_pairs

        quotes, escapes = self.in_quotes is not None, bool(self.outside.meanings)
        return scan_pairs(data, bounds, ord(self.assign), ord(self.separator), quotes, escapes)

    def _decoded(self, values: pl.Series, kinds: NDArray[np.int32]) -> pl.Series:
        from pumice.formats.records.scanners import BARE, ESCAPED

        for kind, escapes in (ESCAPED, self.in_quotes), (BARE, self.outside):
            if escapes and escapes.meanings and len(places := np.flatnonzero(kinds == kind)):
                values = values.scatter(places, escapes.undo(values[places]))
        return values

    def _written(self, text: str | None, quoted: bool) -> str:
        text = text or ""
        if self.in_quotes and (quoted or re.search(rf'[\s"{re.escape(self.separator + self.assign)}]', text)):
            return f'"{self.in_quotes.make(text)}"'
        return self.outside.make(text)
