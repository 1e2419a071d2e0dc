"""Where a table came from and how it was read: all that is needed to write it back."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Annotated, Any, Literal, Self, get_args

import polars as pl
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from pumice.model.errors import InputError, first_problem
from pumice.model.source import Source

Log = Literal["zeek", "w3c", "keyvalue", "cef", "leef", "syslog", "timed", "access", "evtx", "pattern"]
Format = Literal["delimited", "excel", "json", "jsonl", "parquet", "arrow", Log]
LOGS = get_args(Log)
_BY_EXTENSION: dict[str, Format] = {"csv": "delimited", "tsv": "delimited", "ndjson": "jsonl"}
_BY_EXTENSION |= {"xlsx": "excel", "xls": "excel", "ods": "excel"}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


class ReadOptions(BaseModel):
    """How to read a file. What is left at None is worked out from the file."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    format: Format | None = None
    sheet: str | None = None  # a name, or a number from 1
    pattern: str | None = None  # a regular expression whose named groups are the columns
    table: str | None = None  # of a database
    query: str | None = None
    encoding: str | None = None
    separator: str | None = None
    quote: Literal['"', "'", ""] | None = None
    escape: Literal["\\", ""] | None = None
    padded: bool | None = None  # a space follows each separator
    skip_lines: Annotated[int, Field(ge=0)] | None = None
    header_rows: Annotated[int, Field(ge=0, le=5)] | None = None
    footer_rows: Annotated[int, Field(ge=0, le=100)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _format_by_extension(cls, given: object) -> object:
        """csv leaves the separator to be guessed, since many such files have semicolons."""
        if not isinstance(given, dict) or not isinstance(name := given.get("format"), str):
            return given
        tab = {"separator": "\t"} if name.lower() == "tsv" and given.get("separator") is None else {}
        return {**given, "format": _BY_EXTENSION.get(name.lower(), name), **tab}

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return None if name is None else codecs.lookup(io.TextIOWrapper(io.BytesIO(), name).encoding).name
        except LookupError:
            raise ValueError(f"{name!r} is not a text encoding; try utf-8 or cp1252") from None

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        separator = given and _SEPARATOR_NAMES.get(given, given)
        if separator is not None and (len(separator.encode()) != 1 or separator in "\r\n\"'" or separator.isalnum()):
            raise ValueError("give one ASCII punctuation mark, such as ';', or the word tab")
        return separator

    @classmethod
    def given(cls, **options: object) -> Self:
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            raise InputError(f"Wrong reading option {first_problem(error)}.") from error

    def settled(self) -> dict[str, object]:
        return self.model_dump(exclude_none=True)

    def over(self, other: ReadOptions) -> ReadOptions:
        """These options, with `other` filling the gaps."""
        return other.model_copy(update=self.settled())


@dataclass(frozen=True)
class Sheet:
    """Where a table's cells are in a workbook."""

    lines: list[int]  # of each row
    first_position: int  # of the first column, from 0
    locked: pl.DataFrame  # ROW and `column` of formulas and merged cells
    models: dict[str, tuple[str, int]]  # for a column that is not mostly text: its usual kind, and a line that has it


@dataclass(frozen=True)
class Layout:
    source: Source
    format: Format
    options: ReadOptions  # every guess filled in
    columns: tuple[str, ...]  # as read
    height: int
    notes: tuple[str, ...] = ()  # lines that are not plain rows; a note never quotes a value
    parts: tuple[Layout, ...] = ()  # one for each of several files, in the order of their rows
    bare: frozenset[str] = frozenset()  # the columns whose text is JSON as it stands: numbers, booleans, arrays
    sheet: Sheet | None = field(default=None, repr=False)
    pieces: tuple[tuple[Any, Layout], ...] = field(default=(), repr=False)  # on a cluster: what each task has read

    def spans(self) -> Iterator[tuple[Layout, int]]:
        """The layout of each file, with the number of rows before its own."""
        parts = self.parts or (self,)
        return zip(parts, accumulate((part.height for part in parts), initial=0), strict=False)

    @property
    def is_log(self) -> bool:
        """Whether only machines write the format."""
        return self.format in LOGS
