"""Damage to how a value is stored rather than to what it says: encodings, white space, words for "missing"."""

import html
import re
from collections.abc import Iterator

import polars as pl

from pumice.repair.evidence import evidence, quoted, sentence
from pumice.repair.scene import Scene
from pumice.values.numerals import grouped
from pumice.values.spacing import WIDE_GAP, squeezed, trimmed

_HABIT = 0.5  # spacing that this share of a column has is the column's way, not an accident
# Hardly ever meant: a capital and a sign in the middle of a word, or the usual wrecks of quotes and symbols.
_GARBLED = r"\p{Ll}[ÂÃÄÅ][^\x00-\x7f]|[ÂÃÄÅ][^\x00-\x7f\p{L}]\p{L}|Ã[ªºŸœ]\p{L}|Â[£°©\xa0]|â[€\x80]|[\x80-\x9f]"
_DOUBLED, _ENTITY = r"(\p{L})''(\p{L})", "&(?:[a-zA-Z]{2,8}|#[0-9]{2,5}|#x[0-9a-fA-F]{2,4});"
_VALUE = pl.col("value")


def broken_encodings(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    tidy = scene.view.columns[name]
    if (garbled := tidy.changes.filter(pl.col("mended") != _VALUE)).height:
        mended, length = pl.col("mended"), _VALUE.str.len_chars()
        # One odd pair of characters can be meant, as in É™. A whole value that is UTF-8 twice over cannot.
        whole = (mended.str.len_bytes() == length) & (length - mended.str.len_chars() >= 2)
        known = mended.is_in(tidy.profile.counts["value"].implode())
        typical = whole | known | (_VALUE.str.contains(_GARBLED) & ~mended.str.contains(_GARBLED))
        yield evidence(
            scene.cells(name, garbled, tidied=False),
            kind="encoding",
            reason=sentence("decoded in the wrong encoding; in the right one it reads ", quoted(pl.col("tidy"))),
            suggestion=pl.col("tidy"),
            confidence=pl.when(typical).then(0.99).otherwise(0.85),
            damage=typical,
            surface=True,
        )
    if (lost := tidy.counts.filter(_VALUE.str.contains("\ufffd", literal=True))).height:
        reason = "a character was lost when the text was decoded, and \ufffd stands in its place"
        yield evidence(scene.cells(name, lost), kind="encoding", reason=reason, confidence=0.99)


def leftover_escapes(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    """O''Brien as SQL writes it, and R&amp;D as HTML does."""
    tidy = scene.view.columns[name]
    if tidy.profile.type.is_strict:
        return
    escaped = tidy.counts.filter(_VALUE.str.contains(f"{_DOUBLED}|{_ENTITY}"), ~_VALUE.str.contains("<[a-zA-Z/]"))
    if 0 < escaped["count"].sum() < _HABIT * tidy.profile.present:
        plain = (re.sub(_ENTITY, lambda found: html.unescape(found[0]), each) for each in escaped["value"])
        claims = escaped.select("value", suggestion=pl.Series(plain).str.replace_all(_DOUBLED, "${1}'${2}"))
        cells = scene.cells(name, claims.filter(pl.col("suggestion") != _VALUE))
        yield evidence(cells, kind="encoding", reason="an escape of SQL or HTML was left in the text", confidence=0.9)


def stray_spaces(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    tidy = scene.view.columns[name]
    counts, present = tidy.profile.counts, tidy.profile.present
    padded = tidy.changes.filter(pl.col("mended") == _VALUE)
    gapped = counts.filter(_VALUE.str.contains(WIDE_GAP), ~_VALUE.str.contains("\n", literal=True))
    blanks = {text: count for text, count in tidy.profile.missing_spellings.items() if text and not text.strip()}
    if not (padded.height or gapped.height or blanks):
        return
    if blanks:
        cells = scene.cells(name, pl.DataFrame({"value": list(blanks)}), tidied=False)
        reason, stray = "the cell holds only white space", sum(blanks.values()) < _HABIT * tidy.profile.rows
        yield evidence(
            cells, kind="whitespace", reason=reason, suggestion="", confidence=0.99, damage=stray, surface=True
        )

    def with_twin(values: pl.DataFrame, suggestion: pl.Expr) -> pl.DataFrame:
        twins = counts.select(suggestion="value", twins="count")
        values = values.select("value", "count", suggestion=suggestion).join(twins, "suggestion", "left")
        return values.with_columns(pl.col("twins").fill_null(0))

    twin = sentence(", and ", grouped(pl.col("twins")), " other rows say ", quoted(pl.col("suggestion")))
    twin = pl.when(pl.col("twins") > 1).then(twin).otherwise(pl.lit(""))
    # Closing a gap inside a value is sure only when that gives a value which the column prefers.
    gapped = with_twin(gapped, squeezed(_VALUE)).with_columns(damage=pl.col("twins") >= 3 * pl.col("count"))
    if gapped["count"].sum() >= _HABIT * present or tidy.profile.type.is_strict:
        gapped = gapped.filter("damage")
    yield evidence(
        scene.cells(name, gapped, tidied=False),
        kind="whitespace",
        reason=sentence("extra or no-break space inside the value", twin),
        confidence=pl.when("damage").then(0.995).otherwise(0.6),
        surface=True,
    )
    habit = padded["count"].sum() >= _HABIT * present
    # Indentation may show rank, as in a list of accounts.
    indented = _VALUE.str.contains(r"^(\s\s|\t)") & (pl.col("twins") == 0) & (not tidy.profile.type.is_strict)
    front, back = ~_VALUE.str.starts_with(pl.col("suggestion")), ~_VALUE.str.ends_with(pl.col("suggestion"))
    place = pl.when(front & back).then(pl.lit("around")).when(front).then(pl.lit("before")).otherwise(pl.lit("after"))
    yield evidence(
        scene.cells(name, with_twin(padded, trimmed(_VALUE)), tidied=False),
        kind="whitespace",
        reason=sentence("white space ", place, " the value", ", as in most of the column" if habit else twin),
        confidence=pl.when(indented | habit).then(0.7).otherwise(0.99),
        damage=~(indented | habit),
        surface=True,
    )


def disguised_blanks(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    """Only ever suggested: "n/a" and "unknown" may be two things to the person who typed them."""
    profile = scene.profile.columns[name]
    if spellings := [text for text in profile.missing_spellings if text.strip()]:
        among = f" in a column of {profile.type.label} values" if profile.type.is_strict else ""
        yield evidence(
            scene.cells(name, pl.DataFrame({"value": spellings}), tidied=False),
            kind="missing",
            reason=sentence(quoted(_VALUE), f" stands for a missing value{among}"),
            suggestion="",
            confidence=0.95 if profile.type.is_strict else 0.85,
            surface=True,
        )
