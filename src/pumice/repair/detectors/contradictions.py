"""Cells that contradict a dependency: the other rows with their key say something else.

Every dependency of a column votes on each of its cells. One that the cell contradicts is a witness against it; one
that it agrees with speaks for it, since then the witness's key is the likelier fault.
"""

from collections.abc import Iterator

import polars as pl

from pumice.model.table import ROW, column
from pumice.repair.evidence import SAFE_DOUBT, evidence, quoted, sentence, shortened
from pumice.repair.near_misses import with_coincidence
from pumice.repair.own_kinds import explained_rows
from pumice.repair.scene import Scene
from pumice.rules.discovery.dependencies import JOINT, Dependency, key_of
from pumice.values.numerals import grouped
from pumice.values.spelling import DIFFERENT

_WORTH_TELLING = 0.45  # just under a half, so that two rows which contradict each other are both told of
_VALUE, _COUNT, _VOTES, _SIZE = map(pl.col, ("value", "count", "votes", "size"))


def contradictions(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    dependencies = [found for found in scene.dependencies if found.dependent == name]
    if not dependencies:
        return
    established = _established(dependencies)
    charges = [_charged_cells(scene, found, established) for found in dependencies]
    suspects = pl.concat(charge.select(ROW) for charge in charges).unique()
    if suspects.is_empty():
        return
    backing = _backing(scene, dependencies, suspects)
    exceptions = pl.concat(charge.filter(_VALUE.is_not_null(), ~pl.col("tied"))[ROW] for charge in charges)
    explained = explained_rows(scene, name, exceptions)
    for dependency, charge in zip(dependencies, charges, strict=True):
        others = backing.filter(pl.col("witness") != _witness(dependency)).group_by(ROW).agg(pl.max("backing"))
        charge = charge.join(others, ROW, "left").with_columns(pl.col("backing").fill_null(0.0))
        yield _verdicts(charge.filter(~explained), dependency)


def _witness(dependency: Dependency) -> str:
    return JOINT.join(dependency.determinants)


def _weight(dependency: Dependency, agreeing: pl.Expr) -> pl.Expr:
    """How far to believe that `agreeing` of the other rows in a group tell a cell's true value."""
    return dependency.strength**2 * agreeing / (_SIZE - 0.7)


def _established(dependencies: list[Dependency]) -> pl.Series:
    """The values that are no slip: they win a vote somewhere, or commonly lead their group in the best dependency."""
    leading = _COUNT.filter(_COUNT == _VOTES).sum()
    own = dependencies[0].pairs.group_by("value").agg(wins=3 * leading > _COUNT.sum())
    seconded = [found.seconded for found in dependencies]
    return pl.concat([own.filter("wins")["value"], *seconded]).unique()


def _charged_cells(scene: Scene, dependency: Dependency, established: pl.Series) -> pl.DataFrame:
    """The cells that differ from their group's winner, or are empty where it has one."""
    tidy = scene.view.columns[dependency.dependent]
    rivals = dependency.pairs.filter((pl.col("winner") != _VALUE) | pl.col("tied"))
    rivals = rivals.with_columns(suggestion=pl.when(~pl.col("tied")).then("winner"))
    rivals = with_coincidence(rivals, tidy).with_columns(
        coincidence=pl.when(_VALUE.is_in(established.implode())).then(DIFFERENT).otherwise("coincidence")
    )
    # Where nearly every exception is a near-miss, the exceptions are typing, not life.
    near = rivals.filter(pl.col("coincidence") < DIFFERENT).height
    odds = min(1.0, (rivals.height - near + 2) / (near + 1))
    rivals = rivals.with_columns(chance=pl.when(pl.col("coincidence") < DIFFERENT).then(pl.col("coincidence") * odds))
    if tidy.profile.missing:
        gaps = dependency.groups.with_columns(suggestion="winner", size=_SIZE + 1)
        rivals = pl.concat([rivals, gaps], how="diagonal")
    if rivals.is_empty():
        return rivals.with_columns(pl.lit(0, pl.Int64).alias(ROW))
    cells = scene.engine.join(_keyed(scene, dependency), rivals, ["key", "value"])
    # Many empty cells in a group are a fact about it, so they count against its winner too.
    empties = pl.len().over("key", _VALUE.is_null()).cast(pl.Int64)
    return cells.with_columns(
        count=_COUNT.fill_null(empties), size=_SIZE + pl.when(_VALUE.is_null()).then(empties - 1).otherwise(0)
    )


def _keyed(scene: Scene, dependency: Dependency) -> pl.LazyFrame:
    return scene.view.frame.select(ROW, key=key_of(dependency.left), value=column(dependency.dependent))


def _backing(scene: Scene, dependencies: list[Dependency], suspects: pl.DataFrame) -> pl.DataFrame:
    """For each suspect and `witness`, how strongly the witness's group agrees with the cell as it is."""
    names = {dependencies[0].dependent, *(name for found in dependencies for name in found.determinants)}
    rows = scene.engine.join(scene.view.frame.select(ROW, *map(column, names)), suspects, [ROW])
    return pl.concat(
        rows.select(ROW, key=key_of(found.left), value=column(found.dependent))
        .join(found.pairs, ["key", "value"])
        .select(ROW, witness=pl.lit(_witness(found)), backing=_weight(found, _COUNT - 1))
        for found in dependencies
    )


def _verdicts(cells: pl.DataFrame, dependency: Dependency) -> pl.DataFrame:
    tied, chance, backing = pl.col("tied"), pl.col("chance"), pl.col("backing")
    against = _weight(dependency, _VOTES)
    doubt = (1 - against) * chance.fill_null(1.0) / (1 - backing).pow(2)
    confidence = pl.when(tied).then(dependency.strength**2 / 2 * (1 - backing)).otherwise(against / (against + doubt))
    outvoted = (_VOTES >= 2 * _COUNT) & (2 * _VOTES > _SIZE)
    keys = pl.col("key").str.splitn(JOINT, len(dependency.left)).struct
    parts = [sentence(name, " ", shortened(keys[at])) for at, name in enumerate(dependency.determinants)]
    group = sentence(" rows with ", pl.concat_str(parts, separator=" and "))
    vote = sentence(
        grouped(_VOTES),
        " of ",
        grouped(_SIZE),
        group,
        pl.when(_VOTES > 1).then(pl.lit(" say ")).otherwise(pl.lit(" says ")),
    )
    stalemate = sentence("the ", grouped(_SIZE), group, " disagree, and no value has more votes than the rest")
    return evidence(
        cells.with_columns(confidence=confidence).filter(pl.col("confidence") >= _WORTH_TELLING),
        kind=pl.when(_VALUE.is_null()).then(pl.lit("missing")).otherwise(pl.lit("dependency")),
        reason=pl.when(tied).then(stalemate).otherwise(sentence(vote, quoted(pl.col("winner")))),
        damage=chance.is_not_null() & outvoted & (1 - pl.col("confidence") <= SAFE_DOUBT),
        witness=_witness(dependency),
    )
