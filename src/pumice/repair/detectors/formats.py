"""Values in another format than their column's, and values that fit no format. None is damage, so none is applied."""

import re
from collections.abc import Iterator

import polars as pl

from pumice.profiling.columns import commonest
from pumice.repair.evidence import evidence
from pumice.repair.scene import Scene, TidyColumn
from pumice.values.dates import has_date, has_time, paddings, possible_formats, read_moments, spelled_out
from pumice.values.numbers import read_numbers, unit_key
from pumice.values.shapes import shape_of
from pumice.values.structure import Structure
from pumice.values.types import FALSE_WORDS, TRUE_WORDS

_MAJORITY = 0.6  # of the cells, for a format to be the column's
_UNIFORM = 0.9  # of the cells, for every other shape to be worth a look
_SHAPES_TRIED = 30
_VALUE, _COUNT = pl.col("value"), pl.col("count")


def minority_formats(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    tidy = scene.view.columns[name]
    kind = tidy.profile.type
    by_type = {"boolean": _booleans, "code": _codes, "integer": _numbers, "decimal": _numbers}
    if restyle := _moments if kind.format else by_type.get(kind.name):
        for claims in restyle(tidy):
            cells = scene.cells(name, claims.filter(pl.col("suggestion").ne_missing(_VALUE)))
            yield evidence(cells, kind="format", confidence=0.85)


def misfits(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    tidy = scene.view.columns[name]
    kind = tidy.profile.type
    if tidy.profile.misfits:
        odd = tidy.counts.filter(~pl.col("fits"))
        if kind.is_number:
            wanted = f"a number in {kind.unit}" if kind.unit else "a plain number"
        else:
            wanted = f"a valid {kind.label}{f' ({kind.detail})' if kind.detail else ''}"
        reason = f"not {wanted}, unlike most of the column"
        yield evidence(scene.cells(name, odd), kind="misfit", reason=reason, confidence=0.8)
    elif kind.name == "code" and (structure := _usual_structure(tidy, _UNIFORM)):
        odd = _unlike(tidy, structure)
        odd = odd.filter(_COUNT.sum().over(shape_of(_VALUE)) <= 0.02 * tidy.profile.present + 1)
        reason = f"nearly all the column is shaped like '{_example(tidy, structure)}'"
        yield evidence(scene.cells(name, odd), kind="misfit", reason=reason, confidence=0.6)


def _claims(values: pl.DataFrame, suggestion: pl.Expr | pl.Series, reason: str) -> pl.DataFrame:
    return values.with_columns(suggestion=suggestion).select("value", "suggestion", reason=pl.lit(reason))


def _moments(tidy: TidyColumn) -> Iterator[pl.DataFrame]:
    kind = tidy.profile.type
    usual, odd = str(kind.format), tidy.counts.filter(~pl.col("fits"))
    if kind.rival_format or "%#z" in usual or odd.is_empty():  # a value without an offset cannot be given one
        return
    odd = odd.with_columns(shape=shape_of(_VALUE))
    shapes = commonest(odd.group_by("shape").agg(_COUNT.sum(), _VALUE.min()), _SHAPES_TRIED)
    spellings = {tuple(possible_formats(example)) for example in shapes["value"]}
    for patterns in sorted(filter(None, spellings)):
        # Only a format with the same parts converts without loss or invention.
        readings = {
            pattern: read_moments(odd["value"], pattern) for pattern in patterns if _parts(pattern) == _parts(usual)
        }
        if not readings:
            continue
        best, *rivals = sorted(readings, key=lambda pattern: -readings[pattern].count())
        sure = read = readings[best].is_not_null()
        for rival in rivals:
            if not (readings[rival].count() < readings[best].count() and (read | readings[rival].is_null()).all()):
                sure = sure & (readings[rival] == readings[best]).fill_null(True)
        reason = f"written {spelled_out(best)}; the column is {spelled_out(usual)}"
        yield _claims(odd.filter(sure), readings[best].filter(sure).dt.strftime(_as_written(tidy, usual)), reason)
        reason = f"the day or the month could come first; the column is {spelled_out(usual)}"
        yield _claims(odd.filter(read & ~sure), pl.lit(None, pl.String), reason)


def _parts(pattern: str) -> tuple[object, ...]:
    zones = re.findall("%#z|UTC|GMT", pattern, re.IGNORECASE)
    return has_date(pattern), has_time(pattern), "%d" in pattern, "%S" in pattern, zones


def _as_written(tidy: TidyColumn, pattern: str) -> str:
    """The pattern with or without leading zeros, as the column has it."""
    examples = commonest(tidy.counts.filter("fits"), 200)["value"]
    moments = read_moments(examples, pattern)
    styles = paddings(pattern)
    styles += [style.replace("%p", "%P") for style in styles]
    return max(styles, key=lambda style: (moments.dt.strftime(style) == examples).sum())


def _numbers(tidy: TidyColumn) -> Iterator[pl.DataFrame]:
    kind, counts = tidy.profile.type, tidy.counts
    dressed = counts.filter(_VALUE.str.contains(rf"[^0-9{kind.decimal_mark}eE+-]"))
    if dressed.is_empty():
        return
    read = dressed.hstack(read_numbers(dressed["value"], kind.decimal_mark))
    plain, unit = pl.col("plain").str.replace(".", kind.decimal_mark, literal=True), pl.col("unit")
    bare = counts.join(dressed, "value", "anti")
    if bare["count"].sum() >= _MAJORITY * tidy.profile.present:
        large = bare.filter(_VALUE.str.contains("^-?[0-9]{4}"))["count"].sum()
        if large > read.filter("fits", unit.is_null())["count"].sum():
            yield _claims(read.filter("fits", unit.is_null()), plain, "the column's numbers are written plainly")
        priced = read.filter("fits", unit.str.contains(r"\p{Sc}"))
        yield _claims(priced, plain, "the column's numbers have no currency sign")
        other = dressed.hstack(read_numbers(dressed["value"], "," if kind.decimal_mark == "." else "."))
        other = other.filter(~pl.col("fits"), pl.col("number").is_not_null(), unit.is_null())
        yield _claims(other, plain, f"the column's decimal mark is '{kind.decimal_mark}'")
        return
    if (grouped := read.filter("fits", unit.is_null()))["count"].sum() > (1 - _MAJORITY) * tidy.profile.present:
        yield _claims(grouped, plain, "programs read a number more easily without its thousands separators")
    suffixed = read.filter(unit_key(unit) == pl.lit(kind.unit, pl.String), _VALUE.str.ends_with(unit))
    suffixed = suffixed.with_columns(figure=_VALUE.str.strip_suffix(unit).str.strip_chars_end())
    suffixed = suffixed.with_columns(ending=_VALUE.str.strip_prefix(pl.col("figure")))
    for ending, count in commonest(suffixed.group_by(value="ending").agg(_COUNT.sum()), 1).iter_rows():
        if count >= _MAJORITY * tidy.profile.present:
            odd = suffixed.filter(pl.col("number") != 1)  # 1 day, 2 days
            yield _claims(odd, pl.col("figure") + ending, f"the column writes its unit as '{ending}'")


def _booleans(tidy: TidyColumn) -> Iterator[pl.DataFrame]:
    for words in (*TRUE_WORDS, "1"), (*FALSE_WORDS, "0"):
        spellings = tidy.counts.filter(_VALUE.str.to_lowercase().is_in(words))
        for usual in commonest(spellings, 1)["value"]:
            yield _claims(spellings, pl.lit(usual), f"the column writes this as '{usual}'")


def _codes(tidy: TidyColumn) -> Iterator[pl.DataFrame]:
    structure = _usual_structure(tidy, _MAJORITY)
    if not structure or (odd := _unlike(tidy, structure)).is_empty():
        return
    example = _example(tidy, structure)
    if example.isdigit() and tidy.counts["value"].str.starts_with("0").any():
        short = odd.filter(
            _VALUE.str.contains(f"^[1-9][0-9]{{{max(len(example) - 3, 0)},{max(len(example) - 2, 0)}}}$")
        )
        yield _claims(
            short, _VALUE.str.zfill(len(example)), f"leading zeros lost: the column has {len(example)} digits"
        )
    # The same letters and digits, with the example's punctuation and case between them.
    parts = re.findall(r"[0-9]+|[A-Za-z]+|[^0-9A-Za-z]+", example)
    runs = [part for part in parts if part.isascii() and part.isalnum()]
    groups = (f"([0-9]{{{len(run)}}})" if run.isdigit() else f"([A-Za-z]{{{len(run)}}})" for run in runs)
    pattern = r"^\(?" + r"[\s().\-_/]*".join(groups) + "$"
    numbers = iter(range(1, len(runs) + 1))
    template = "".join(f"${{{next(numbers)}}}" if part in runs else part.replace("$", "$$") for part in parts)
    alike, restyled = odd.filter(_VALUE.str.contains(pattern)), _VALUE.str.replace(pattern, template)
    restyled = restyled.str.to_uppercase() if example.isupper() else restyled
    yield _claims(alike, restyled, f"the column is written like '{example}'")


def _usual_structure(tidy: TidyColumn, least_share: float) -> Structure | None:
    structure = tidy.profile.structures[0]
    return structure if structure.share >= least_share and structure.fits(tidy.counts["value"]).any() else None


def _unlike(tidy: TidyColumn, structure: Structure) -> pl.DataFrame:
    return tidy.counts.filter(~structure.fits(tidy.counts["value"]))


def _example(tidy: TidyColumn, structure: Structure) -> str:
    return str(commonest(tidy.counts.filter(structure.fits(tidy.counts["value"])), 1)["value"].item())
