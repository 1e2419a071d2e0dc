"""Records whose fields are known by their place: between separators, or in the groups of a pattern."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from pumice.formats.dialect import Dialect
from pumice.formats.records.grammar import Escapes, Grammar, Parsed
from pumice.formats.records.groups import with_group
from pumice.formats.table_finder import column_names

FEWEST_UNNAMED = 11  # fields, for a line to be a record and not a sentence; Palo Alto's have dozens


@dataclass(frozen=True)
class Separated(Grammar):
    """Without `names`, any wide record fits, and its columns are numbered."""

    dialect: Dialect
    names: tuple[str, ...] | None = None
    unset: str | None = None  # the word for a field with no value
    empty: str | None = None  # and for an empty one
    escapes: Escapes = field(default_factory=Escapes)
    lists: frozenset[str] = frozenset()  # fields whose escapes stay, since they tell a comma from the list's own

    def parse(self, records: pl.Series) -> Parsed:
        quote = self.dialect.quote
        if quote and records.str.contains(quote, literal=True).any():
            rows = records.to_frame("record").select(self.dialect.cells(pl.col("record"))).to_series()
        else:
            rows = records.str.split(self.dialect.separator)
        widths = rows.list.len().fill_null(0)
        fits = widths >= FEWEST_UNNAMED if self.names is None else widths == len(self.names)
        names = self.names or column_names([], max(widths.filter(fits).unique(), default=0))
        words = {word: text for word, text in ((self.unset, None), (self.empty, "")) if word is not None}
        value = (pl.when(fits).then(pl.col("row").list.get(at, null_on_oob=True)) for at in range(len(names)))
        cells = rows.to_frame("row").select(text.replace(words).alias(str(at)) for at, text in enumerate(value))
        named = zip(names, cells, strict=True)
        return Parsed({name: text if name in self.lists else self.escapes.undo(text) for name, text in named}, fits)

    def rewrite(self, records: pl.Series, name: str, texts: pl.Series) -> pl.Series:
        fields = pl.select(self.dialect.fields(pl.lit(records))).to_series()
        names = list(self.names or column_names([], max(fields.list.len().unique())))
        if name not in names:
            return records
        at, text = names.index(name), pl.lit(texts).replace("", None)
        text = pl.coalesce(text if name in self.lists else self.escapes.make(text), pl.lit(self.unset, pl.String))
        new = [fields.list.head(at), self.dialect.written(text, pl.lit(False)), fields.list.slice(at + 1)]
        record = pl.concat_list(new).list.join(self.dialect.separator, ignore_nulls=False)
        return pl.select(pl.when(fields.list.len() > at).then(record).fill_null(records)).to_series()


class Zeek(Separated):
    """Zeek's tab-separated logs, whose directives name the fields and the words for no value."""

    def after(self, directive: str) -> Grammar:
        if given := re.fullmatch(r"#separator \\x([0-7][0-9A-Fa-f])", directive):
            return replace(self, dialect=Dialect(chr(int(given[1], 16)), quote=""))
        word, *values = directive.split(self.dialect.separator)
        if word == "#fields":
            return replace(self, names=tuple(column_names([values], len(values))))
        if word == "#types":
            return replace(
                self, lists=frozenset(n for n, kind in zip(self.names or (), values, strict=False) if "[" in kind)
            )
        if word == "#unset_field" and values:
            return replace(self, unset=values[0])
        return replace(self, empty=values[0]) if word == "#empty_field" and values else self


class W3c(Separated):
    """The W3C extended log format, as IIS writes it. A new #Fields may come at any line."""

    def after(self, directive: str) -> Grammar:
        word, _, names = directive.partition(":")
        if word.lower() != "#fields":
            return self
        separator = next((mark for mark in "\t," if mark in names.strip()), self.dialect.separator)
        fields = re.split(r"[\s,]+", names.strip())
        return replace(self, names=tuple(column_names([fields], len(fields))), dialect=Dialect(separator))

    def _for(self, records: pl.Series) -> W3c:
        """CloudFront names its fields with spaces, and writes them with tabs."""
        tabs = records.str.count_matches("\t").min() if self.dialect.separator == " " else None
        return replace(self, dialect=Dialect("\t")) if tabs == len(self.names or "") - 1 > 0 else self

    def parse(self, records: pl.Series) -> Parsed:
        own = self._for(records)
        return Separated.parse(own, records.str.strip_chars_end(" ") if own.dialect.separator == " " else records)

    def rewrite(self, records: pl.Series, name: str, texts: pl.Series) -> pl.Series:
        return Separated.rewrite(self._for(records), records, name, texts)


@dataclass(frozen=True)
class Pattern(Grammar):
    """A regular expression for the whole of a record. A group may hold a record of an `inner` grammar."""

    expression: str
    unset: str | None = None
    escapes: Escapes = field(default_factory=Escapes)
    inner: Mapping[str, Grammar] = field(default_factory=dict)
    verbatim: frozenset[str] = frozenset()  # groups with no escapes and no word for unset

    def parse(self, records: pl.Series) -> Parsed:
        fits, cells = records.str.contains(self.expression).fill_null(False), {}
        groups = records.str.extract_groups(self.expression).struct.unnest()
        nested: list[tuple[str, pl.Series]] = []
        for name in filter(lambda name: not name.isdigit(), groups.columns):
            text = groups[name]
            if name in self.inner:
                inside = self.inner[name].parse(text)
                nested += ((key, values.set(~inside.fits, None)) for key, values in inside.cells.items())
                if (text := text.set(inside.fits | (text == "") | (text == "-"), None)).count():
                    cells[name] = text
            elif name in self.verbatim:
                cells[name] = text
            else:
                cells[name] = self.escapes.undo(text if self.unset is None else text.replace(self.unset, None))
        return Parsed(cells | {self._outer_name(name): values for name, values in nested}, fits)

    def _outer_name(self, name: str) -> str:
        return f"{name}_2" if f"(?P<{name}>" in self.expression else name

    def rewrite(self, records: pl.Series, name: str, texts: pl.Series) -> pl.Series:
        def written(_: pl.Series) -> pl.Series:
            if name in self.verbatim or name in self.inner:
                return texts.fill_null("")
            return pl.select(self.escapes.make(pl.lit(texts).replace("", None))).to_series().fill_null(self.unset or "")

        if f"(?P<{name}>" in self.expression:
            return with_group(records, self.expression, name, written)
        stem, new = name.removesuffix("_2"), records
        for group, grammar in self.inner.items():  # the first that has a place for it
            inside = partial(grammar.rewrite, name=stem if self._outer_name(stem) == name else name, texts=texts)
            new = new.zip_with(new != records, with_group(records, self.expression, group, inside))
        return new


@dataclass(frozen=True)
class FirstOf(Grammar):
    """Each record is read by the first grammar that it fits."""

    choices: tuple[Grammar, ...]

    def parse(self, records: pl.Series) -> Parsed:
        cells: dict[str, pl.Series] = {}
        fits = pl.repeat(False, len(records), eager=True)
        for grammar in self.choices:
            if fits.all():
                break
            parsed = grammar.parse(records.set(fits, None))
            if (taken := parsed.fits & ~fits).any():
                cells |= {name: new.zip_with(taken, cells.get(name, new)) for name, new in parsed.cells.items()}
                fits |= taken
        return Parsed(cells, fits)

    def rewrite(self, records: pl.Series, name: str, texts: pl.Series) -> pl.Series:
        records, left = records.clone(), pl.int_range(len(records), eager=True)
        for grammar in self.choices:
            if len(taken := left.filter(fits := grammar.parse(records.gather(left)).fits)):
                records.scatter(taken, grammar.rewrite(records.gather(taken), name, texts.gather(taken)))
            if (left := left.filter(~fits)).is_empty():
                break
        return records
