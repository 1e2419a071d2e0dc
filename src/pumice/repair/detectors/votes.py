"""Cells that contradict a dependency: the other rows with their key say something else.

A dissenting cell is damaged, or it is a true exception, or its group is the one in error. How often each happens is
learned from the table. Near-misses beyond those that chance would give are slips. Other dissent is noise if it is
scattered and the table is noisy, and true if it comes in blocks. Every dependency of a column votes on each cell: one
that the cell agrees with speaks for it, since then the accuser's key is the likelier fault.
"""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from pumice.model.table import ROW, column
from pumice.profiling.columns import ColumnProfile
from pumice.repair.elections import GROUP, Election
from pumice.repair.evidence import MANY_SLIPS, SAFE_DOUBT, WORTH_TELLING, evidence, quoted, sentence, shortened
from pumice.repair.own_kinds import explained_rows
from pumice.repair.scene import Scene
from pumice.rules.discovery.dependencies import JOINT, Dependency, key_of
from pumice.values.numerals import grouped
from pumice.values.spelling import DIFFERENT, RESPELLING, TWO_EDITS

_VALUE, _COUNT, _VOTES, _SIZE, _DOUBT = map(pl.col, ("value", "count", "votes", "size", "doubt"))
# The rate of dissent that is as likely true as noise: in a table without slips, and for each slip in its other cells.
_CALM, _NOISY, _MOST_NOISE = 0.06, 4, 0.15
_WILD = 0.1  # how seldom a true exception is of another type, or far outside the column's range
_WITNESSES = pl.Schema(
    {"witness": pl.Int32(), "strength": pl.Float64(), "tested": pl.Int64(), "is_given": pl.Boolean(), "by": pl.String()}
)
_APART = 12  # the odds, for each further column in which a row dissents, that it does so for a reason
_SECONDED = 4  # the odds by which a second dependency with the same winner speaks for it
_MOSTLY_EMPTY = 0.5  # of the cells of groups that have a value; past it, empty is the column's way


def votes(scene: Scene) -> Iterator[tuple[str, pl.DataFrame]]:
    held = {name: found for name in scene.view.columns if (found := Election.of(scene, name))}
    if not held:
        return
    # The table's own noise shows in its slips, and in the dissent from its firmest rules.
    slips, dissent = np.array([found.rates for found in held.values()]).T
    noise = (
        _CALM
        + _NOISY * float(slips.mean())
        + min(float(np.quantile(dissent, 0.25, method="lower")), _MOST_NOISE) * (len(held) > 3)
    )
    charged = {
        name: cells
        for name, election in held.items()
        if (election.rivals.height or scene.view.columns[name].profile.missing)
        and (cells := _charged(scene, name, election, noise)) is not None
    }
    strangers = _strangers(scene, charged)
    for name, cells in charged.items():
        cells = cells.join(strangers, [ROW, "by"], "left", maintain_order="left")
        cells = cells.with_columns(doubt=_DOUBT * pl.when("is_near").then(1).otherwise(pl.col("apart").fill_null(1)))
        # Daniel and Daniela, or Francis and Frances, share an account. Only many slips show that such names are slips.
        is_delicate = scene.view.columns[name].names_people and cells.filter("is_near")["value"].n_unique() < MANY_SLIPS
        may_be_meant = pl.col("coincidence") > (RESPELLING if is_delicate else TWO_EDITS)
        cells = cells.with_columns(is_slip=pl.col("is_near") & (~may_be_meant | pl.col("is_habit")))
        yield name, _verdicts(_with_confidence(cells, scene.view.columns[name].profile), held[name].dependencies)


def _strangers(scene: Scene, charged: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Rows that dissent in most of what one key decides, with the odds that they stand `apart` for a reason.

    A parcel to another address differs in street, town and postcode, and that is not three errors.
    """
    decided = Counter(JOINT.join(found.determinants) for found in scene.dependencies)
    far = (
        cells.filter(_VALUE.is_not_null(), ~pl.col("is_near"), ~pl.col("is_wild")).select(ROW, "by")
        for cells in charged.values()
    )
    counts = pl.concat([pl.DataFrame(schema={ROW: pl.Int64, "by": pl.String}), *far]).group_by(ROW, "by").len()
    most = counts.filter(
        pl.col("len") > 1, 2 * pl.col("len") > pl.col("by").replace_strict(decided, return_dtype=pl.Int64)
    )
    return most.select(ROW, "by", apart=_APART ** (pl.col("len") - 1.0))


def _with_doubt(cells: pl.DataFrame, noise: float, distinct: int) -> pl.DataFrame:
    """Add to each dissenting cell the odds, its `doubt`, that it is right."""
    is_near = pl.col("is_near")
    is_close = pl.col("is_close") & ~is_near
    is_far = ~is_near & ~is_close
    # Where another dependency backs a cell, its dissent is the key's doing, and tells nothing of this column's noise.
    counts = _VALUE.is_not_null() & (pl.col("backing") < 0.5)

    def rows(chosen: pl.Expr, *within: str) -> pl.Expr:
        return (counts & chosen).sum().over("witness", *within).cast(pl.Float64)

    def values(chosen: pl.Expr) -> pl.Expr:
        return rows(chosen & pl.col("is_first"))

    rate, copies = pl.col("rate"), _COUNT.cast(pl.Float64)
    cells = cells.with_columns(
        is_first=pl.struct(*GROUP, "value").is_first_distinct(),
        rate=rows(~is_near) / pl.col("tested"),
        # How much of the dissent elsewhere has this value: a default or a stuck form repeats itself.
        heat=(rows(~is_near, "value") - copies).clip(0) / rows(~is_near).clip(1),
    )
    expected = (_SIZE * rate * (pl.col("heat") + 0.5 / distinct)).clip(1e-3)
    # The odds against noise making this many copies of one value in one group, from Poisson's tail.
    cells = cells.with_columns(surprise=((copies - 1) * (copies / expected / 2.7).log()).clip(0, 12).exp())
    # True exceptions are alone twice as often as in pairs, by Ewens' formula.
    true = (2 * values(~is_near & (pl.col("surprise") > 20)) / (values(~is_near) + 2)).clip(0, 0.8)
    true = 0.04 + true / (1 - true) + (rate / noise) ** 3
    true = pl.when("is_given").then(0.01).otherwise(true)
    true *= (pl.median("votes").over("witness") / _VOTES).sqrt().clip(0.5, 2)
    chance = (
        pl.when(is_near)
        .then(pl.col("coincidence") * ((values(~is_near) + 2) / (values(is_near) + 1)).clip(0, 1))
        .when(is_close)
        .then((0.3 * (values(is_far) + 2) / (values(is_close) + 1)).clip(0.05, 1))
        .otherwise(1.0)
    ) * pl.when(pl.col("is_wild") & ~is_near).then(_WILD).otherwise(1.0)
    repeats = (
        pl.when(pl.col("is_habit") | pl.col("is_wild"))
        .then(1.0)
        .when(is_near)
        .then(copies)
        .when("is_given")
        .then(1.0)
        .otherwise("surprise")
    )
    # A winner is weak if it has few votes, a close second, or a group in which hardly any two rows agree.
    second = pl.when(_VALUE.is_not_null()).then(_COUNT).max().over(GROUP)
    scattered = 0.2 / _VOTES + (second > _COUNT) * (second / _VOTES).clip(0, 1) ** 2 + 0.15 * _SIZE / _VOTES**2
    # Each vote of lead makes it less likely that the winner is the damaged one.
    outvoting = (0.08 + rows(pl.lit(True)) / pl.col("tested") / 2) ** (pl.col("best") - pl.col("score")).clip(0, 6)
    doubt = (true + scattered) * chance * repeats + outvoting * pl.when(is_near).then(0.3).otherwise(1.0)
    return cells.with_columns(doubt=doubt)


def _gaps(election: Election) -> pl.DataFrame:
    """An empty cell's place in each group that has a winner."""
    groups = pl.concat(
        found.groups.filter(_SIZE == 1).select("key", "size", "winner", "votes", witness=pl.lit(at, pl.Int32))
        for at, found in enumerate(election.dependencies)
    )
    elected = election.ballots.filter(pl.col("winner") == _VALUE, ~pl.col("tied")).select(groups.columns)
    return pl.concat([groups, elected]).with_columns(suggestion="winner", tied=False, is_near=False)


def _charged(scene: Scene, name: str, election: Election, noise: float) -> pl.DataFrame | None:
    """A line for each dissenting or empty cell and each witness against it."""
    tidy, dependencies = scene.view.columns[name], election.dependencies
    charges = election.rivals.with_columns(
        is_near=pl.col("coincidence") < DIFFERENT,
        is_wild=pl.lit(tidy.is_wild(election.rivals["value"]) & ~tidy.is_wild(election.rivals["winner"])),
    )
    if tidy.profile.missing:
        charges = pl.concat([charges, _gaps(election)], how="diagonal")
    keys = {str(at): key_of(found.left) for at, found in enumerate(dependencies)}
    own = [charges.filter(witness=at) for at in range(len(dependencies))]

    def suspects(rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.filter(_VALUE.is_null() | _VALUE.is_in(election.rivals["value"].unique().implode()))
        charged = (
            rows.join(each, left_on=[at, "value"], right_on=["key", "value"], how="semi", nulls_equal=True)
            for at, each in zip(keys, own, strict=True)
        )
        return pl.concat(charged).unique(ROW)

    rows = scene.engine.map(scene.view.frame.select(ROW, value=column(name), **keys), suspects)
    if rows.is_empty():
        return None
    seats = rows.unpivot(index=[ROW, "value"], variable_name="witness", value_name="key").cast({"witness": pl.Int32})
    about = [
        (at, found.strength, found.rows, found.is_given, JOINT.join(found.determinants))
        for at, found in enumerate(dependencies)
    ]
    seats = seats.join(pl.DataFrame(about, _WITNESSES, orient="row"), "witness")
    backed = seats.join(election.ballots, [*GROUP, "value"]).with_columns(
        backing=pl.col("strength") ** 2 * (_COUNT - 1) / (_SIZE - 0.7)
    )
    backing = backed.filter(pl.col("winner") == _VALUE).group_by(ROW).agg(pl.max("backing"))
    cells = seats.join(charges, [*GROUP, "value"], nulls_equal=True).join(backing, ROW, "left").sort(ROW, "witness")
    witnesses = (found.determinants[0] for found in dependencies if len(found.left) == 1)
    explained = explained_rows(scene, [name, *witnesses], cells.filter(_VALUE.is_not_null(), ~pl.col("tied"))[ROW])
    cells = cells.filter(~explained)
    return _with_doubt(cells.with_columns(pl.col("backing").fill_null(0.0)), noise, tidy.counts.height)


def _with_confidence(cells: pl.DataFrame, profile: ColumnProfile) -> pl.DataFrame:
    is_empty, strength = _VALUE.is_null(), pl.col("strength")
    empties = is_empty.sum().over(GROUP).cast(pl.Int64)
    gap_rate = is_empty.sum().over("witness") / (is_empty.sum().over("witness") + profile.present)
    # Many empty cells in a group are a fact about it.
    meant = 0.02 + (gap_rate / _MOSTLY_EMPTY) ** 4 + 0.05 * (empties / _VOTES) ** 2
    meant += 3 * (profile.missing / profile.present - gap_rate / (1 - gap_rate)).clip(0)  # whole groups are empty
    wrong_fill = (_SIZE - _VOTES + 0.1) / _SIZE * 0.5 + (1 - strength) / _VOTES
    doubt = pl.when(is_empty).then(meant + wrong_fill).otherwise(_DOUBT / (1 - pl.col("backing")) ** 2)
    cells = cells.with_columns(doubt=doubt, size=_SIZE + pl.when(is_empty).then(empties).otherwise(0))
    sure = (1 / (1 + _DOUBT) * 10**6).round()  # in whole millionths, so that the order of a sum cannot matter
    seconds = pl.when(pl.col("suggestion").is_not_null()).then((sure.sum().over(ROW, "suggestion") - sure) / 10**6)
    confidence = 1 / (1 + _DOUBT / _SECONDED ** seconds.fill_null(0))
    return cells.with_columns(confidence=pl.when("tied").then(confidence.clip(0, 0.5)).otherwise(confidence))


def _verdicts(cells: pl.DataFrame, dependencies: list[Dependency]) -> pl.DataFrame:
    def group(found: Dependency) -> pl.Expr:
        keys = pl.col("key").str.splitn(JOINT, len(found.left)).struct
        parts = [sentence(name, " ", shortened(keys[at])) for at, name in enumerate(found.determinants)]
        return sentence(" rows with ", pl.concat_str(parts, separator=" and "))

    say = pl.when(_VOTES > 1).then(pl.lit(" say ")).otherwise(pl.lit(" says "))
    vote = sentence(grouped(_VOTES), " of ", grouped(_SIZE), pl.col("group"), say, quoted(pl.col("winner")))
    stalemate = sentence(
        "the ", grouped(_SIZE), pl.col("group"), " disagree, and no value has more votes than the rest"
    )
    outvoted = (_VOTES >= 2 * _COUNT) | (pl.col("is_habit") & (_VOTES > _COUNT))
    return evidence(
        cells.filter(pl.col("confidence") >= WORTH_TELLING).with_columns(
            group=pl.coalesce(pl.when(witness=at).then(group(found)) for at, found in enumerate(dependencies))
        ),
        kind=pl.when(_VALUE.is_null()).then(pl.lit("missing")).otherwise(pl.lit("dependency")),
        reason=pl.when("tied").then(stalemate).otherwise(vote),
        damage=(pl.col("is_slip") & outvoted & (1 - pl.col("confidence") <= SAFE_DOUBT)).fill_null(False),
        witness=pl.col("by"),
    )
