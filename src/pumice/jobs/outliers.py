"""`outliers`: score every row, say why the strange ones are, and what they have in common."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import polars as pl

from pumice.anomalies.column_tests import LEAST_VALUES, TESTS, ColumnTests
from pumice.anomalies.explanation import explain
from pumice.anomalies.features import Category, Feature, Measure, feature_of
from pumice.anomalies.row_tests import METHODS, RowTests
from pumice.engines.engine import Engine
from pumice.jobs.inputs import Input, Location, Reading, engine_for, load, named_columns, share_of, source_of
from pumice.jobs.outputs import Destination, check_files
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted, listed
from pumice.model.progress import quiet, tracked
from pumice.model.table import ROW, Table, cells_of
from pumice.values.cells import text_view

_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 1_000_000
_BLOCK_CELLS = 1 << 19  # scored at once; a cell can become a dozen coordinates
_ATTRIBUTE_VALUES = 20  # numbers with no more values than this may be versions or grades, and so may explain
_SCORE, _FLAG, _REASON = _ADDED = "outlier_score", "outlier", "outlier_reason"
_DIGITS = 4
_SHOWN = 10


def outliers(
    data: Input,
    output: Location | None = None,
    *,
    method: str | None = None,
    columns: str | Sequence[str] = (),
    by: str | Sequence[str] = (),
    threshold: float | None = None,
    share: float | str | None = None,
    linear: bool = False,
    explain_by: str | Sequence[str] = (),
    min_support: float | str = 0.2,
    min_risk_ratio: float = 3.0,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Outliers:
    """Give each row its `outlier_score`, `outlier` and `outlier_reason`, and explain the outliers as a set.

    >>> pay = pl.DataFrame({"salary": [98_000, 104_000, 101_000, 10_000, 97_500, 102_500, 99_000, 100_000]})
    >>> outliers(pay, method="mad").found.select("row", "outlier_reason").rows()
    [(4, 'salary is 10000, well below the median of 99000')]
    """
    engine, options = engine_for(engine, data), ReadOptions.given(**reading)
    method = method or ("mad" if by else "ensemble")
    _check_options(method, bool(by), threshold, share, min_risk_ratio)
    support, top = share_of(min_support, "--min-support"), None if share is None else share_of(share, "--share")
    source, destination = source_of(data, options, engine), Destination.of(output)
    if destination:
        destination.check_afresh()
        check_files([destination], *source.paths)
        destination.check_table(engine, source)
    table = load(engine, source, options)
    chosen, groups = named_columns(columns, table, "--columns"), named_columns(by, table, "--by")
    attributes, notes = named_columns(explain_by, table, "--explain-by"), list(table.layout.notes)
    if table.height < LEAST_VALUES:
        raise InputError(
            f"{source.name} has {counted(table.height, 'row')}. To tell what is usual takes {LEAST_VALUES}."
        )

    text = text_view(table.frame, table.types)
    sample = engine.sample(text, min(_SAMPLE_ROWS, max(2000, _SAMPLE_CELLS // len(table.columns))))
    features = {name: feature_of(name, sample, table.height, name in chosen) for name in table.columns}
    used = _usable(features, chosen, groups, method)
    tests: ColumnTests | RowTests
    if method in TESTS:
        measures = [each if linear else each.made_even(sample, groups) for each in used if isinstance(each, Measure)]
        tests = ColumnTests.learn(engine, text if by else sample.lazy(), table.height, TESTS[method], measures, groups)
        if untested := tests.untested_groups():
            notes.append(f"Not tested, for having under {LEAST_VALUES} values: {counted(untested, 'group')}.")
    else:
        tests = RowTests.learn(sample, table.height, METHODS[method], used, linear)
    if top is not None:
        threshold = np.quantile(tests.scores(sample).round(_DIGITS), 1 - top, method="lower")
    cut = tests.cut if threshold is None else float(threshold)

    suffix = ""
    while any(name + suffix in table.types for name in _ADDED):
        suffix += "_"
    if suffix:
        notes.append(f"The input has a column of the same name as a new one, so the new ones end in {suffix}.")
    scored = _scored(engine, table, tests, cut, suffix)
    flag, attributes = _FLAG + suffix, attributes or _attributes(features, sample)
    flagged = text_view(scored.frame, scored.types).with_columns(pl.col(flag) == "true")
    explanations = explain(engine, flagged, flag, attributes, support, min_risk_ratio)
    if destination:
        destination.write(engine, scored, None)
    return Outliers(scored, method, [each.name for each in used], cut, explanations, notes, destination, engine)


def _check_options(method: str, grouped: bool, threshold: float | None, share: object, min_risk_ratio: float) -> None:
    if method not in METHODS | TESTS:
        raise InputError(f"--method is {method!r}. The methods are {listed([*METHODS, *TESTS], 10)}.")
    if grouped and method not in TESTS:
        raise InputError(f"--by is for the tests of one column: {listed([*TESTS])}. Choose one, or drop --by.")
    if threshold is not None and share is not None:
        raise InputError("Give --threshold or --share, not both.")
    for option, number in ("--threshold", threshold or 0), ("--min-risk-ratio", min_risk_ratio):
        if not 0 <= number < math.inf:
            raise InputError(f"{option} is {number}. Give a number, 0 or more.")


def _usable(features: dict[str, Feature | None], chosen: list[str], groups: list[str], method: str) -> list[Feature]:
    """Those of the chosen columns, or of all, that the method can judge by."""
    needs = "numbers, dates or times" if method in TESTS else "numbers, dates, times, or values that repeat"
    kinds = (Measure,) if method in TESTS else (Measure, Category)
    usable = {name: each for name, each in features.items() if isinstance(each, kinds) and name not in groups}
    if unfit := [repr(name) for name in chosen if name not in usable]:
        raise InputError(f"--columns names {listed(unfit)}, but {method} needs {needs}, in a column that is not --by.")
    if not usable:
        raise InputError(f"No column has {needs}. If one was taken for an id, name it in --columns.")
    return [usable[name] for name in chosen or usable]


def _attributes(features: dict[str, Feature | None], sample: pl.DataFrame) -> list[str]:
    return [
        name
        for name, each in features.items()
        if isinstance(each, Category) or (each and cells_of(sample, name).n_unique() <= _ATTRIBUTE_VALUES)
    ]


def _scored(engine: Engine, table: Table, tests: ColumnTests | RowTests, cut: float, suffix: str) -> Table:
    types = table.types

    def block(rows: pl.DataFrame) -> pl.DataFrame:
        text = text_view(rows.lazy(), types).collect()
        scores = tests.scores(text).round(_DIGITS) if rows.height else np.zeros(0)
        reasons = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
        if len(odd := np.flatnonzero(scores > cut)):
            reasons = reasons.scatter(odd, tests.reasons(text[odd], cut))
        return rows.hstack(
            pl.DataFrame({_SCORE + suffix: scores, _FLAG + suffix: scores > cut, _REASON + suffix: reasons})
        )

    def scored(rows: pl.DataFrame) -> pl.DataFrame:
        blocks = list(rows.iter_slices(max(_BLOCK_CELLS // rows.width, 2000))) or [rows]
        return pl.concat(map(block, tracked(blocks, "Scoring", progress)))

    progress = engine.progress if engine.is_local else quiet
    return replace(table, frame=engine.transform(table.frame, scored), reshaped=True)


@dataclass(frozen=True, repr=False)
class Outliers:
    """The result of `outliers`."""

    table: Table  # the input, and last the three new columns
    method: str
    columns: list[str]  # that the scores come from
    threshold: float
    explanations: pl.DataFrame
    notes: list[str]
    destination: Destination | None
    engine: Engine

    @cached_property
    def data(self) -> Any:
        return self.engine.data(self.table.frame.drop(ROW))

    @cached_property
    def found(self) -> pl.DataFrame:
        """The `row`, score and reason of each outlier, the strangest first."""
        score, flag, reason = map(pl.col, self.table.columns[-len(_ADDED) :])
        odd = self.table.frame.filter(flag).select(pl.col(ROW).alias("row"), score.alias(_SCORE), reason.alias(_REASON))
        return self.engine.gather(odd).sort(_SCORE, descending=True, maintain_order=True)

    def to_dict(self) -> dict[str, Any]:
        return {
            "input": self.table.layout.source.name,
            "rows": self.table.height,
            "outliers": self.found.height,
            "method": self.method,
            "columns": self.columns,
            "threshold": self.threshold,
            "strangest": self.found.head(_SHOWN).to_dicts(),
            "explanations": self.explanations.to_dicts(),
            "notes": self.notes,
            "output": self.destination and str(self.destination),
        }

    def __repr__(self) -> str:
        return f"<Outliers {self.table.layout.source.name}: {self.found.height:,} of {self.table.height:,} rows>"

    def _repr_html_(self) -> str:
        return self.found._repr_html_()
