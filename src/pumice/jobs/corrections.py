"""Reading what a user gives back to `clean`: labels, reviewed findings, a reference table and last month's run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from pumice.engines.engine import Engine
from pumice.jobs.inputs import Input, Location, load_here, read_back, recipe_at, whole_number
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted
from pumice.model.source import Source
from pumice.model.table import ROW, Table, column, require_columns, unused
from pumice.repair.lessons import CELLS, DECISIONS, Lessons, Reference
from pumice.store import run_folder
from pumice.store.places import Place, place_of, source_at
from pumice.values.cells import as_typed, text_view
from pumice.values.spacing import trimmed
from pumice.values.spelling import likeness
from pumice.values.spreadsheets import is_resaved
from pumice.values.types import FALSE_WORDS, TRUE_WORDS

_ACCEPTED = ["applied", "apply", "accepted", "accept", "ok", *TRUE_WORDS]
_REJECTED = ["rejected", "reject", "keep", *FALSE_WORDS]
_OPEN = ["suggested", "flagged", ""]
_VALUE, _TRUTH, _SUGGESTION = map(pl.col, ("value", "truth", "suggestion"))


def row_column(table: Table) -> str:
    return unused("row", table.types)


def _numbered(rows: pl.DataFrame, name: str, table: Table, place: str) -> pl.DataFrame:
    number = whole_number(name)
    rows = rows.with_columns(pl.when(number.is_between(1, table.height)).then(number).alias(ROW))
    for at in rows[ROW].is_null().arg_true().head(1):
        raise InputError(f"Row {at + 1:,} of {place} needs a number from 1 to {table.height:,} under {name}.")
    return rows


def _as_read(engine: Engine, table: Table, cells: pl.DataFrame) -> pl.DataFrame:
    """Add the `value` of each ROW and `column`."""
    rows = engine.join(text_view(table.frame, table.types), cells.select(ROW).unique(), [ROW])
    parts = (
        rows.select(ROW, value=column(name).fill_null(""), column=pl.lit(name))
        for name in table.columns
        if name in cells["column"]
    )
    return cells.join(
        pl.concat([CELLS.to_frame().select(ROW, "value", "column"), *parts]), [ROW, "column"], maintain_order="left"
    )


def read_labels(engine: Engine, table: Table, given: Input, notes: list[str]) -> pl.DataFrame:
    """Every cell of the labelled rows."""
    place, rows, is_typed = read_back(given)
    known = {name.casefold().strip(): name for name in (row_column(table), *table.columns) if name not in rows.columns}
    rows = rows.rename(lambda name: name if name in table.types else known.pop(name.casefold().strip(), name))
    require_columns([number := row_column(table)], rows.columns, f"For {place}, --labels")
    if not (names := [name for name in table.columns if name in rows.columns]):
        raise InputError(f"{place} has none of the table's columns. Give a file that pumice label wrote.")
    rows = _numbered(rows, number, table, place).unique(ROW, keep="last", maintain_order=True)
    parts = (rows.select(ROW, column=pl.lit(name), truth=column(name).fill_null("")) for name in names)
    cells = _in_types(_as_read(engine, table, pl.concat(parts)), "truth", table)
    resaved = is_resaved(cells["value"], cells["truth"], is_typed)
    for row, name in cells.filter(resaved).select(ROW, "column").head(1).rows():
        count = counted(int(resaved.sum()), "change")
        notes.append(f"In {place}, {count} may be a spreadsheet's, so not yours. The first is in row {row:,}, {name}.")
    _check_same_rows(engine, table, cells := cells.filter(~resaved), place)
    return cells.select(CELLS.names())


def _in_types(cells: pl.DataFrame, role: str, table: Table) -> pl.DataFrame:
    """In a typed column, 71 is 71.0."""
    for name in (each for each, dtype in table.types.items() if dtype != pl.String and each in cells["column"]):
        cells = cells.with_columns(
            pl.when(column=name).then(as_typed(cells[role], table.types[name])).otherwise(role).alias(role)
        )
    return cells


def _check_same_rows(engine: Engine, table: Table, cells: pl.DataFrame, place: str) -> None:
    """Row numbers mean nothing in another file. There, a row's telling cells are unlike its labels, or another's."""
    start = engine.first(text_view(table.frame, table.types), 1000)
    counts = {name: start[name].n_unique() for name in cells["column"].unique()}
    sharpest = [name for name, count in counts.items() if count > 0.7 * start.height]
    sharpest = sharpest or [name for name, count in counts.items() if count > 10]
    telling = cells.filter(_VALUE != "", _TRUTH != "", pl.col("column").is_in(sharpest))
    if telling.is_empty() or len(counts) < 3:
        return
    holders = engine.count(
        pl.concat(
            text_view(table.frame, {name: table.types[name]})
            .select(column=pl.lit(name), truth=column(name))
            .filter(_TRUTH.is_in(own["truth"].implode()))
            for (name,), own in telling.partition_by("column", as_dict=True).items()
        )
    )
    telling = telling.with_columns(is_unlike=likeness(telling["value"], telling["truth"]) < 0.5).join(
        holders, ["column", "truth"], "left"
    )
    rows = telling.group_by(ROW).agg(
        is_foreign=((_VALUE != _TRUTH) & (pl.col("is_unlike") | pl.col("count").is_not_null())).all()
    )
    if (foreign := rows.filter("is_foreign")).height >= max(2, 0.6 * rows.height):
        raise InputError(
            f"{place} was made for other data: row {foreign[ROW].sort()[0]:,} is quite another there. Label this file."
        )


@dataclass(frozen=True)
class Review:
    """Findings as the user has left them."""

    place: str
    rows: pl.DataFrame
    is_typed: bool

    @classmethod
    def read(cls, engine: Engine, table: Table, given: Input) -> Self:
        place, rows, is_typed = read_back(given)
        require_columns(["row", "column", "value", "suggestion", "status"], rows.columns, f"For {place}, --review")
        rows = rows.with_columns(status=pl.col("status").fill_null("").str.strip_chars().str.to_lowercase())
        for at in (~rows["status"].is_in([*_ACCEPTED, *_REJECTED, *_OPEN])).arg_true().head(1):
            raise InputError(
                f"Row {at + 1:,} of {place} has the status {rows['status'][at]!r}. Give accepted or rejected."
            )
        rows = _numbered(rows, "row", table, place).drop_nulls("column")
        require_columns(rows["column"].unique().sort(), table.columns, place)
        kind = pl.col("kind") if "kind" in rows.columns else pl.lit(None, pl.String)
        rows = _as_read(
            engine, table, rows.select(ROW, "column", "status", "suggestion", kind=kind, shown=_VALUE.fill_null(""))
        )
        rows = _in_types(_in_types(rows, "suggestion", table), "shown", table)
        is_same = rows.select(trimmed(_VALUE) == trimmed(pl.col("shown"))).to_series() | is_resaved(
            rows["value"], rows["shown"], False
        )
        if len(stale := rows.filter(~is_same, ~pl.col("status").is_in(_OPEN))) > 0.2 * len(rows):
            raise InputError(
                f"{place} was made for other data: row {stale[ROW][0]:,} differs. For a new file, use --previous."
            )
        return cls(place, rows.filter(is_same).unique([ROW, "column"], keep="last", maintain_order=True), is_typed)

    def added_to(self, lessons: Lessons, fresh: Mapping[str, pl.DataFrame], notes: list[str]) -> Lessons:
        """What differs from the findings of a run without the review is a decision."""
        parts = (
            own.select(ROW, column=pl.lit(name), ours="suggestion", our_kind="kind", was="status")
            for name, own in fresh.items()
        )
        none = self.rows.clear().select(ROW, "column", ours="value", our_kind="value", was="value")
        rows = self.rows.join(pl.concat([none, *parts]), [ROW, "column"], "left", maintain_order="left")
        given, ours, status = rows["suggestion"].fill_null(""), rows["ours"].fill_null(""), pl.col("status")
        rows = rows.with_columns(
            is_ours=(given == ours) | is_resaved(ours, given, self.is_typed) | (given == ours.str.strip_chars())
        )
        is_changed = ~pl.col("is_ours") & _SUGGESTION.is_not_null() & status.is_in(_OPEN)
        # A finding of another kind comes from a run with other options, and its suggestion is not the user's.
        is_edited = is_changed & (pl.col("kind").fill_null(pl.col("our_kind")) == pl.col("our_kind")).fill_null(False)
        is_cleared = (status == "applied") & _SUGGESTION.is_null() & (pl.col("ours") != "").fill_null(False)
        wanted = pl.when("is_ours").then("ours").otherwise(_SUGGESTION.fill_null(""))
        is_accepted = (status.is_in(_ACCEPTED) & ~is_cleared) | is_edited
        rows = rows.with_columns(truth=pl.when(status.is_in(_REJECTED)).then(_VALUE).when(is_accepted).then(wanted))
        for chosen, advice in (
            (
                status.is_in(_ACCEPTED) & _TRUTH.is_null() & ~is_cleared,
                "is accepted without a suggestion. Type the value",
            ),
            (is_changed & ~is_edited, "has a suggestion that this run does not make. To apply it, set it to accepted"),
        ):
            for row, name in (found := rows.filter(chosen)).select(ROW, "column").head(1).rows():
                more = f" So for {found.height - 1:,} more." * (found.height > 1)
                notes.append(f"In {self.place}, row {row:,}, {name} {advice}.{more}")
        was_applied = pl.col("was").eq_missing("applied")
        is_untouched = was_applied & (status == "applied") & pl.col("is_ours")
        cells = pl.concat([lessons.cells, rows.drop_nulls("truth").filter(~is_untouched).select(CELLS.names())])
        untouched = rows.filter(is_untouched)
        return replace(
            lessons,
            cells=cells.unique([ROW, "column"], keep="last", maintain_order=True),
            held=rows.filter(was_applied, _TRUTH.is_null()).select(CELLS.names()),
            standing={
                name: own.join(untouched.filter(column=name), ROW, "semi").drop("status") for name, own in fresh.items()
            },
        )


def _bare(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def read_reference(engine: Engine, table: Table, given: Input, options: ReadOptions, name: str | None) -> Reference:
    """One with a `name` is an earlier run's result, and not trusted."""
    other = load_here(engine, given, options)
    ours = {_bare(each): each for each in table.columns}
    shared = {own: each for each in other.columns if (own := each if each in table.types else ours.get(_bare(each)))}
    if not shared and not name:
        raise InputError(
            f"{other.layout.source.name} has no column of the same name as one of the table's. Rename them."
        )
    cells = (trimmed(column(theirs)).replace("", None).alias(own) for own, theirs in shared.items())
    return Reference(
        name or other.layout.source.name, engine.gather(text_view(other.frame, other.types).select(cells)), not name
    )


def read_decisions(folder: Place, schema: pl.Schema = DECISIONS) -> pl.DataFrame:
    if not (path := folder / run_folder.DECISIONS).is_file():
        return schema.to_frame()
    try:
        with source_at(path, may_be_empty=True).open_stored() as file:
            found = pl.read_parquet(file.read()).cast(DECISIONS)
        return pl.concat([schema.to_frame(), found], how="diagonal").select(schema.names())
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} is damaged. Use a backup of the folder, or remove that file.") from error


def _check_unreviewed(folder: Path) -> None:
    """A run that replaces this folder would take the user's edits with it."""
    for path in run_folder.findings_in(folder):
        written = run_folder.RunFolder.open(folder).written().get(path.name)
        if Source(path.name, path).sha256 != written if written else _has_own_status(path):
            raise InputError(
                f"{path} has been edited, and this run would replace it. Add --review {path}, or delete that file."
            )


def _has_own_status(findings: Path) -> bool:
    """The one edit that shows without knowing what was written."""
    try:
        rows = read_back(findings)[1]
    except InputError:
        return False
    return "status" in rows.columns and not rows["status"].is_in(["applied", *_OPEN]).all()


def read_lessons(
    engine: Engine,
    table: Table,
    labels: Input | None,
    review: Input | None,
    references: Sequence[Input],
    previous: Location | None,
    replaced: Place | None,
    notes: list[str],
) -> Lessons:
    if isinstance(replaced, Path) and review is None:
        _check_unreviewed(replaced)
    others, folders = [read_reference(engine, table, each, ReadOptions(), None) for each in references], []
    if previous is not None:
        run = run_folder.RunFolder.open(folder := place_of(previous))
        folders.append(folder)
        read = recipe_at(folder / run_folder.RECIPE).read
        options = ReadOptions() if read.table or read.query else read
        others.append(read_reference(engine, table, str(folder / run.manifest.output), options, "the earlier run"))
    if isinstance(review, str | Path) and (place_of(review).parent / run_folder.MANIFEST).is_file():
        folders.append(place_of(review).parent)  # a second review keeps the first's decisions
    folders += [replaced] if replaced else []  # no decision goes with the run that it was made in
    decisions = pl.concat([DECISIONS.to_frame(), *map(read_decisions, dict.fromkeys(folders))])
    if replaced and previous is None and review is None and decisions.height:
        notes.append(
            f"Your earlier decisions in {replaced} still hold. To drop them, delete its {run_folder.DECISIONS}."
        )
    cells = CELLS.to_frame() if labels is None else read_labels(engine, table, labels, notes)
    return Lessons(cells, decisions=decisions, references=tuple(others), is_next_month=previous is not None)
