"""Text that a faulty export has stuck to the front or the end of many values. It can be as common as the truth."""

import re
from collections.abc import Iterator

import polars as pl

from pumice.profiling.columns import commonest
from pumice.repair.evidence import evidence
from pumice.repair.scene import Scene, TidyColumn

_VALUE, _COUNT, _AFFIX = map(pl.col, ("value", "count", "affix"))
_SEARCHED = 30_000  # values
_SYMBOLS = r"[-+=/\\*#~^|_@!?]*[*#~^|_][-+=/\\*#~^|_@!?]*"
_MOST_SHARE = 0.4  # of the values; more make it the column's way
_MEANINGFUL = re.compile("(?i)non-?|un|in|im|dis|de|re|pre|sub|ex|anti")


def stuck_affixes(scene: Scene) -> Iterator[tuple[str, pl.DataFrame]]:
    found = {name: _affixes(tidy) for name, tidy in scene.view.columns.items() if _may_have_any(tidy)}
    if not found:
        return
    # Symbols that one column shows to be stray are so in the others.
    twins, having = pl.col("twins"), pl.col("having")
    everywhere = pl.concat(found.values()).filter("is_symbol").group_by("affix").sum()
    proved = everywhere.filter(having >= 4, twins >= 2)["affix"].to_list()
    for name, affixes in found.items():
        tidy = scene.view.columns[name]
        symbols = _AFFIX.is_in(proved) & (having <= _MOST_SHARE * tidy.counts.height) & ((twins > 0) | (having >= 4))
        # Letters are stray if the column is much the same list twice, with them and without.
        doubled = ~pl.col("is_symbol") & (twins >= 0.8 * having) & (pl.col("covered") >= 0.6 * tidy.profile.present)
        doubled &= (twins >= 3) | (pl.col("breaks_case") & (pl.col("covered") >= 0.95 * tidy.profile.present))
        stray = affixes.filter(symbols | doubled).sort("at_end", "affix")
        for at_end, affix, count in stray.select("at_end", "affix", "twins").rows():
            if at_end or not _MEANINGFUL.fullmatch(affix):
                yield name, _without(scene, name, affix, at_end, confidence=0.9 if count >= 3 else 0.7)


def _without(scene: Scene, name: str, affix: str, at_end: bool, confidence: float) -> pl.DataFrame:
    stem = (_VALUE.str.strip_suffix if at_end else _VALUE.str.strip_prefix)(affix)
    values = scene.view.columns[name].counts.filter(stem != "", stem != _VALUE).select("value", suggestion=stem)
    reason = f"'{affix}' is stuck to the {'end' if at_end else 'front'}; other values are written without it"
    return evidence(scene.cells(name, values), kind="affix", reason=reason, confidence=confidence)


def _may_have_any(tidy: TidyColumn) -> bool:
    kind = tidy.profile.type
    return tidy.counts.height > 1 and (tidy.profile.misfits > 0 or not (kind.is_number or kind.format))


def _affixes(tidy: TidyColumn) -> pl.DataFrame:
    """Each with the values `having` it, those that have `twins` without it, and the rows `covered` by such pairs."""
    counts = tidy.counts if tidy.counts.height <= _SEARCHED else commonest(tidy.counts, _SEARCHED)
    letters = (2, 3, 4) if 4 * counts.height <= tidy.profile.present else ()
    patterns = [(_SYMBOLS, True), *((rf"\p{{L}}{{{size}}}", False) for size in letters)]
    parts = (
        counts.lazy().select(
            "value", "count", at_end=at_end, is_symbol=is_symbol,
            affix=_VALUE.str.extract(rf"[\pL\pN.)]({pattern})$" if at_end else rf"^({pattern})[\pL\pN(]"),
        )
        for pattern, is_symbol in patterns
        for at_end in (True, False)
    )  # fmt: skip
    stem = pl.when("at_end").then(_VALUE.str.strip_suffix(_AFFIX)).otherwise(_VALUE.str.strip_prefix(_AFFIX))
    split = pl.concat(parts).drop_nulls("affix").with_columns(stem=stem)
    split = split.join(counts.lazy().select(stem="value", plain="count"), "stem", "left")
    is_twin = (2 * pl.col("plain") >= _COUNT).fill_null(False)
    breaks_case = pl.col("stem").str.contains(r"^\p{Lu}{2,}$") & _AFFIX.str.contains(r"^\p{Ll}+$") & pl.col("at_end")
    return (
        split.group_by("at_end", "affix", "is_symbol")
        .agg(
            having=pl.len(),
            twins=is_twin.sum(),
            covered=(_COUNT + pl.col("plain")).filter(is_twin).sum(),
            breaks_case=breaks_case.all(),
        )
        .collect(engine="in-memory")
    )
