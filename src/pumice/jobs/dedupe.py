"""`dedupe`: find the rows that stand for one thing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import polars as pl

from pumice.engines.engine import Engine
from pumice.jobs.cluster.matching import Matched, matched
from pumice.jobs.inputs import (
    Input,
    Location,
    Reading,
    engine_for,
    load,
    local_path,
    named_columns,
    share_of,
    source_of,
)
from pumice.jobs.matchable import Records, Scored, as_table, check_outputs
from pumice.jobs.outputs import Destination, file_at
from pumice.jobs.questions import Prompt, Questions
from pumice.jobs.workbook_outputs import write_reshaped
from pumice.matching.records.deduping import THRESHOLD, Deduper, Duplicates
from pumice.matching.records.kernels import Ints
from pumice.matching.records.kinds import Kind, chosen_kinds
from pumice.matching.records.merging import check_rules
from pumice.matching.records.scoring import Answers, Scorer, chance_of
from pumice.matching.records.training import whole_comparers
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted
from pumice.model.table import ROW, Table, column, require_columns, unused
from pumice.report.matches import clusters_page
from pumice.report.page import notebook_frame
from pumice.steps.dedupe import Answer, answers_of, merged_rows, text_in_memory
from pumice.store.match_model import CLUSTER, Settings, is_model, read_model, write_model


def dedupe(
    data: Input,
    output: Location | None = None,
    *,
    merge: bool = False,
    rules: Mapping[str, str] | None = None,
    columns: str | Sequence[str] = (),
    compare: Mapping[str, str] | None = None,
    block: str | Sequence[str] = (),
    threshold: float | str | None = None,
    answers: Location | None = None,
    decided: Sequence[Answer] = (),
    ask: int = 0,
    prompt: Prompt | None = None,
    explain: Sequence[int] = (),
    report: Location | None = None,
    model: Location | None = None,
    save_model: Location | None = None,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Deduped | Matched:
    """Give each row its `cluster`. With `merge`, make one row of each cluster, by `rules` for its columns.

    >>> firms = pl.DataFrame({"firm": ["Acme Tools Ltd", "Borax Works", "ACME Tools Limited"]})
    >>> dedupe(firms).clusters.to_list()
    [1, 2, 1]
    """
    engine, options = engine_for(engine, data), ReadOptions.given(**reading)
    if not engine.is_local:
        files = {"answers": answers, "report": report, "model": model, "save_model": save_model}
        comparing = {"columns": columns, "compare": compare, "block": block, "threshold": threshold}
        asking = {"decided": decided, "ask": ask, "prompt": prompt, "explain": explain}
        return matched(
            dedupe, engine, [data], output, options, files, {"merge": merge, "rules": rules, **comparing, **asking}
        )
    least = None if threshold is None else share_of(threshold, "--threshold")
    if model and (columns or compare or block):
        raise InputError("A saved model has its own columns, comparisons and blocks. Drop those options, or --model.")
    questions, source = Questions.of(answers, ask, prompt), source_of(data, options)
    destination, page, kept = Destination.of(output), file_at(report), file_at(save_model)
    read = [local_path(each) for each in (not ask and answers, model != save_model and model) if each]
    check_outputs([destination, questions.written], [page, kept], source, *read)
    if kept and kept.path and kept.path.is_file() and not is_model(kept.path):
        raise InputError(f"{kept} exists and is no model. Give --save-model another name.")
    table = load(engine, source, options)
    check_rules(rules or {}, table.columns)
    text, notes = text_in_memory(engine, table), list(table.layout.notes)
    saved, known = None, np.zeros(0, np.int32)
    if model:
        saved, old = read_model(local_path(model))
        require_columns(old.drop(CLUSTER).columns, table.columns, "The model")
        known, kinds, keys = old[CLUSTER].to_numpy(), saved.kinds, saved.block
        text = pl.concat([text.clear(), old.drop(CLUSTER), text], how="diagonal")
    else:
        kinds = chosen_kinds(text, named_columns(columns, table, "--columns"), compare or {}, notes)
        keys = named_columns(block, table, "--block")
    if not kinds:
        raise InputError(f"{source.name} has nothing to compare: it needs a row, and words or digits that are no ids.")
    least = least if least is not None else saved.threshold if saved else THRESHOLD
    records = Records(text, (own := range(len(known), text.height), own))
    records.check_pair(explain)
    if not all(a != b and min(a, b) > 0 and max(a, b) <= table.height for a, b, _ in decided):
        raise InputError(f"decided= takes two different row numbers up to {table.height:,}, and True or False.")
    given = answers_of([(a + len(known), b + len(known), is_same) for a, b, is_same in decided])
    said = questions.earlier(records).followed_by(given)

    engine.progress("Matching", 0)
    deduper = Deduper(text, kinds, keys, np.append(said.left, said.right), known)

    def solve(said: Answers) -> tuple[Duplicates, Scored]:
        scorer = _restored(saved, deduper).calibrated(deduper.placed(said)) if saved else deduper.fit(said)
        found = deduper.cluster(scorer, said, least)
        chances = chance_of(found.bits)
        return found, Scored(records, scorer, deduper.places, found.left, found.right, chances, found.clusters)

    found, scored, said = questions.settle(solve, said, source, notes)
    if broken := int(((found.clusters[said.left] == found.clusters[said.right]) != said.is_match).sum()):
        notes.append(f"{counted(broken, 'answer')} could not hold, since other answers or saved clusters contradict.")
    merging = dict(rules or {}) if merge or rules else None
    result = Deduped(table, scored, kinds, least, merging, tuple(explain), notes, destination, engine)
    if destination:
        notes += write_reshaped(engine, as_table(result.data, table), destination)
    if page:
        page.write_text(result.report(), source)
    if kept:
        cells = text.select(map(column, dict.fromkeys([*kinds, *keys]))).with_columns(**{CLUSTER: found.clusters})
        with kept.file(source) as file:
            write_model(file, _settings(deduper, scored.scorer, keys, least), cells)
    return result


def _settings(deduper: Deduper, scorer: Scorer, block: list[str], threshold: float) -> Settings:
    return Settings(
        kinds={each.name: each.kind for each in deduper.columns},
        block=block,
        threshold=threshold,
        swaps=[(each.name, other) for each in deduper.columns for other in each.swaps],
        by_columns=scorer.by_rarity,
        model=scorer.model,
        rivals=scorer.rivals,
        shift=scorer.shift,
    )


def _restored(saved: Settings, deduper: Deduper) -> Scorer:
    columns = {each.name: each for each in deduper.columns}
    for one, other in saved.swaps:
        columns[one].allow_swaps_with(columns[other])
    comparers = deduper.columns if saved.by_columns else whole_comparers(deduper.columns, deduper.vectors)
    return Scorer(comparers, saved.model, saved.rivals, saved.by_columns, saved.shift)


@dataclass(frozen=True, repr=False)
class Deduped:
    """The result of `dedupe`. In a notebook it shows as the report."""

    table: Table  # the input
    scored: Scored
    kinds: dict[str, Kind]  # of the columns that were compared
    threshold: float
    rules: Mapping[str, str] | None  # if rows are merged
    explained: tuple[int, ...]
    notes: list[str]
    destination: Destination | None
    engine: Engine

    @property
    def _numbers(self) -> Ints:
        return self.scored.topics[self.scored.records.sides[0].start :]

    @property
    def clusters(self) -> pl.Series:
        return pl.Series(unused("cluster", self.table.types), self._numbers)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.unique(self._numbers, return_counts=True)[1]

    @property
    def known(self) -> int:
        """The rows that joined a saved model's clusters."""
        return int((self._numbers <= self.scored.topics[: self.scored.records.sides[0].start].max(initial=0)).sum())

    @cached_property
    def data(self) -> pl.DataFrame:
        if self.rules is None:
            return self.engine.gather(self.table.frame).drop(ROW).with_columns(self.clusters)
        members = unused("rows", self.table.types)
        made = merged_rows(self.engine, self.table, self._numbers, self.rules, members).collect()
        return made.insert_column(made.width - 1, self.clusters.unique(maintain_order=True))

    def explain(self, one: int, other: int) -> pl.DataFrame:
        """For two rows, each comparison's `level`, and the `bits` that it speaks for a match or against."""
        return self.scored.explain(one, other)

    def report(self) -> str:
        """The HTML page."""
        return clusters_page(self)

    def to_dict(self) -> dict[str, Any]:
        return {
            "input": self.table.layout.source.name,
            "rows": self.table.height,
            "clusters": len(self.sizes),
            "duplicates": self.table.height - len(self.sizes),
            "known": self.known,
            "columns": self.kinds,
            "explanation": self.explain(*self.explained).to_dicts() if self.explained else None,
            "notes": self.notes,
            "output": self.destination and str(self.destination),
        }

    def __repr__(self) -> str:
        return f"<Deduped {self.table.layout.source.name}: {self.table.height:,} rows in {len(self.sizes):,} clusters>"

    def _repr_html_(self) -> str:
        return notebook_frame(self.report())
