"""Standardisers for numbers and for units of measure."""

from typing import Annotated, Self

import polars as pl
from pydantic import AfterValidator

from pumice.engines.engine import Engine
from pumice.model.table import Table
from pumice.steps.column_step import Conversion
from pumice.steps.locales import LocaleName, number_marks
from pumice.values.numbers import DecimalMark, read_numbers
from pumice.values.numerals import EXACT, check_pattern, write_numbers
from pumice.values.units import conversion, is_unit

_FIGURE_AND_UNIT = r"^\s*(?P<figure>[-−+]?[0-9.,](?:[0-9.,'’\s]*[0-9])?(?:[eE][-+]?[0-9]+)?)\s*(?P<unit>.*?)\s*$"


def _number_format(pattern: str) -> str:
    """One that asks for too many digits even of 0.1 would leave every value as it was."""
    if write_numbers(pl.Series([0.1]), check_pattern(pattern)).has_nulls():
        raise ValueError(f"{pattern!r} asks for over 15 digits, which is the limit; give fewer")
    return pattern


class _OnNumbers(Conversion):
    is_quick = True
    locale: LocaleName | None = None  # of the input
    decimal_mark: DecimalMark | None = None  # the same, without naming a locale
    to_format: Annotated[str, AfterValidator(_number_format)] | None = None
    to_locale: LocaleName | None = None

    @property
    def keeps_type(self) -> bool:
        return not self.to_format and not self.to_locale

    def figures(self, text: pl.Series) -> pl.Series:
        return text.str.strip_chars()

    def settled(self, table: Table, engine: Engine) -> Self:
        """The decimal mark is the column's, if some numbers read only with that one and none only with the other."""
        if self.locale or self.decimal_mark:
            return self
        if table.types[self.column].is_numeric() or (
            table.layout.format == "excel" and self.column in getattr(table.layout.sheet, "models", ())
        ):
            return self.model_copy(update={"decimal_mark": "."})

        def signs(rows: pl.DataFrame) -> pl.DataFrame:
            return rows.select(
                pl.col("value").str.contains(_shows_decimal(*marks)).any().alias(marks) for marks in (".,", ",.")
            )

        point, comma = engine.map(table.frame.select(value=self.text(table)), signs).select(pl.all().any()).row(0)
        return self if point == comma else self.model_copy(update={"decimal_mark": "." if point else ","})

    def read(self, text: pl.Series) -> pl.DataFrame:
        """`plain` and `unit`. With no mark known, a number counts only if it cannot be read in two ways."""
        if mark := self.decimal_mark or (self.locale and number_marks(self.locale)[-1]):
            return _read(text, "," if mark == "," else ".")
        point, comma = _read(text, "."), _read(text, ",")
        clear = (point["plain"] == comma["plain"]).fill_null(True)
        return pl.DataFrame(
            a.zip_with(point["plain"].is_not_null(), b).set(~clear, None) for a, b in zip(point, comma, strict=True)
        )

    def written(self, numbers: pl.Series, default: str) -> pl.Series:
        pattern = self.to_format or "#,##" * bool(self.to_locale) + default
        return write_numbers(numbers, pattern, number_marks(self.to_locale) if self.to_locale else ",.")

    def unread(self, text: pl.Series, otherwise: str) -> pl.Series:
        either = _read(text, ".")["plain"].is_not_null() & _read(text, ",")["plain"].is_not_null()
        unsure = either & self.read(text)["plain"].is_null()
        advice = "may have a decimal point or a decimal comma; give decimal_mark= or locale="
        return pl.select(pl.when(unsure).then(pl.lit(advice)).otherwise(pl.lit(otherwise))).to_series()


def _shows_decimal(mark: str, group: str) -> str:
    """A pattern for the numbers that cannot have the two marks the other way round."""
    mark, group = f"[{mark}]", f"[{group}]"
    odd_part = rf"[0-9]+{mark}(?:[0-9]{{1,2}}|[0-9]{{4,}})|(?:0|[0-9]{{4,}}){mark}[0-9]+"
    grouped = rf"[0-9]{{1,3}}(?:(?:(?:{group}|[\s'’])[0-9]{{3}})+{mark}[0-9]+|(?:{group}[0-9]{{3}}){{2,}})"
    return rf"^[^0-9.,]*(?:{odd_part}|{grouped})[^0-9]*$"


def _read(text: pl.Series, mark: DecimalMark) -> pl.DataFrame:
    """The usual spellings take a short way round `read_numbers`."""
    group = "," if mark == "." else "."
    usual = text.str.contains(rf"^-?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+)(?:[{mark}][0-9]+)?$")
    plain = (
        text.str.replace_all(group, "", literal=True)
        .str.replace(mark, ".", literal=True)
        .set(~usual.fill_null(True), None)
        .alias("plain")
    )
    units, others = pl.Series("unit", dtype=pl.String).clear(len(text)), (~usual).arg_true()
    if len(others):
        read = read_numbers(text.gather(others), mark)
        plain, units = plain.scatter(others, read["plain"]), units.scatter(others, read["unit"])
    return pl.DataFrame([plain, units])


class Numbers(_OnNumbers):
    name = "numbers"
    positional = "column", "to_format"
    unit: str | None = None  # a currency or unit that may be dropped

    def describe(self) -> str:
        return f"{self.place} write the numbers {'plainly' if self.keeps_type else 'in one format'}."

    def settled(self, table: Table, engine: Engine) -> Self:
        """The column's own currency sign may go. Any other unit is part of what a value says."""
        settled = super().settled(table, engine)
        if self.unit is not None:
            return settled
        text = pl.col("value").str.extract(r"[A-Z]{0,2}\p{Sc}", 0)
        signs = engine.count(
            table.frame.select(value=self.text(table)).filter(pl.col("value").str.contains(r"\p{Sc}")).select(text)
        )
        return settled.model_copy(update={"unit": signs["value"].item()}) if signs.height == 1 else settled

    def converted(self, text: pl.Series) -> pl.Series:
        read = self.read(self.figures(text))
        plain = read["plain"]
        if read["unit"].count():
            plain = plain.set((read["unit"] != (self.unit or "")).fill_null(False), None)
        return plain if self.keeps_type else self.written(plain.cast(pl.Float64, strict=False), EXACT)

    def reason(self, text: pl.Series) -> pl.Series:
        has_unit = self.read(self.figures(text))["unit"].is_not_null()
        reasons = self.unread(self.figures(text), "is no number, or has too many digits for the format")
        return reasons.set(has_unit, "has a unit or currency; to drop it, name it with unit=")


def _unit(name: str) -> str:
    if not is_unit(name):
        raise ValueError(f"{name!r} is no unit that is known; try kg, mile, degC or MB")
    return name


class Units(_OnNumbers):
    name = "units"
    positional = "column", "to"
    to: Annotated[str, AfterValidator(_unit)]
    given: Annotated[str, AfterValidator(_unit)] | None = None  # of the numbers that have none
    bare: bool = False  # write no unit after the number

    def describe(self) -> str:
        return f"{self.place} convert the amounts to {self.to}."

    def figures(self, text: pl.Series) -> pl.Series:
        return text.str.extract(_FIGURE_AND_UNIT, 1)

    def converted(self, text: pl.Series) -> pl.Series:
        parts = text.str.extract_groups(_FIGURE_AND_UNIT).struct.unnest()
        known = [unit for unit in parts["unit"].unique().drop_nulls() if conversion(unit or self.given or "", self.to)]
        rates = [conversion(unit or self.given or "", self.to) or (0.0, 0.0) for unit in known]
        scale, offset = (
            parts["unit"].replace_strict(known, [rate[at] for rate in rates], default=None, return_dtype=pl.Float64)
            for at in (0, 1)
        )
        amounts = self.read(parts["figure"])["plain"].cast(pl.Float64, strict=False) * scale + offset
        amounts = amounts.round(10) if any(rate[1] for rate in rates) else amounts  # or 32 °F is a hair off 0 °C
        figures = self.written(amounts, "@" + "#" * 11)
        return figures if self.bare else figures + f" {self.to}"

    def reason(self, text: pl.Series) -> pl.Series:
        reasons = self.unread(self.figures(text), f"is no amount that converts to {self.to}")
        return reasons.set(text.str.contains(r"^[-+0-9.,\s]+$") & (not self.given), "has no unit; name one with given=")
