"""What `slim` has removed, and what else it can tell of a table's redundancy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from pumice.jobs.inputs import local_path
from pumice.jobs.slim_input import SlimInput
from pumice.jobs.slim_output import GZIPPED, Outcome, measured_sizes
from pumice.model.layout import Layout
from pumice.model.table import column
from pumice.redundancy import insights
from pumice.redundancy.graph import Graph
from pumice.redundancy.removals import CHOSEN, Removal
from pumice.report.page import notebook_frame
from pumice.report.redundancy import redundancy_page
from pumice.steps import Recipe, Slim
from pumice.store.places import Place


@dataclass(frozen=True, repr=False)
class Slimmed:
    """The result of `slim`."""

    step: Slim
    layout: Layout
    outcomes: list[Outcome]  # with `single`, one for each type
    outputs: list[Place]
    notes: list[str]
    given: SlimInput
    target: str | None = None
    reporter: str | None = None
    same: Sequence[str] = ()
    report: Path | None = None

    @cached_property
    def removals(self) -> list[Removal]:
        discarded = (name for name in self.layout.columns if self.step.discard and self.step.is_chosen(name))
        found = (each for outcome in self.outcomes for each in outcome.plan.removals)
        every = [*(Removal(column=name, kind="chosen", formula="stored") for name in discarded), *found]
        return list({(each.kind, each.column): each for each in every}.values())

    @cached_property
    def removed(self) -> dict[str, list[str]]:
        """The columns of each type, in the order of the stages."""
        stages = [CHOSEN] * any(each.kind == CHOSEN for each in self.removals) + list(self.step.types)
        return {kind: [each.column for each in self.removals if each.kind == kind] for kind in stages}

    @property
    def levels(self) -> dict[str, float]:
        gone = {**self.removed, "total": list({each.column for each in self.removals})}
        return {kind: len(names) / len(self.layout.columns) for kind, names in gone.items()}

    @property
    def exceptions(self) -> dict[str, int]:
        return {name: count for outcome in self.outcomes for name, count in outcome.exceptions.items() if count}

    @cached_property
    def graph(self) -> Graph:
        """Of the input."""
        return self.step.graph(self.layout.columns)

    def graphs(self) -> Iterator[tuple[str, Graph, Graph]]:
        """Each stage, with the graph before and after it."""
        before = self.graph
        for kind, names in self.removed.items():
            yield kind, before, (after := before.without(names))
            before = after if len(self.outcomes) == 1 or kind == CHOSEN else before

    @property
    def recipe(self) -> Recipe:
        return Recipe((self.step.having(self.outcomes[0].plan),), self.given.options)

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Bytes: of the `input` after decompression, of that in `gzip`, and of the `table` and its `restore` file."""
        if len(self.outputs) != 1:
            return {}
        return (
            self.outcomes[0].sizes
            if self.given.is_spread
            else measured_sizes(self.layout.source, local_path(str(self.outputs[0])))
        )

    @property
    def is_gzip_estimated(self) -> bool:
        return self.sizes["input"] > GZIPPED

    @property
    def _left(self) -> list[str]:
        gone = {each.column for each in self.removals}
        return [name for name in self.given.names if name not in gone]

    @cached_property
    def associations(self) -> list[insights.Association]:
        return insights.associations(self.given.sample(), self._left)

    @cached_property
    def unrelated(self) -> list[str]:
        """The columns that are left and say nothing about the target."""
        return insights.unrelated_to(self.target, self.given.sample(), self._left) if self.target else []

    @cached_property
    def sources(self) -> list[insights.SourceLevel]:
        """Each file is a source, unless a column names them. It takes one more pass."""

        def records() -> Iterator[pl.DataFrame]:
            for block in self.given.blocks():
                names = [
                    name for name in block.cells.columns if name != self.reporter and name in (self.same or [name])
                ]
                named = (
                    column(self.reporter)
                    if self.reporter in block.cells.columns and self.reporter
                    else pl.lit(None, pl.String)
                )
                source = named.fill_null("(none)") if self.reporter else pl.lit(block.reader.source.name)
                digests = insights.record_digests(block.cells.select(map(column, names)) if names else block.cells)
                yield block.cells.with_columns(source=source).select("source", record=pl.lit(digests))

        return insights.source_levels(records()) if self.given.is_whole or not self.given.is_spread else []

    @property
    def has_sources(self) -> bool:
        """Whether repeats were asked for, or cost little."""
        is_wanted = self.reporter or self.same or self.report or self.layout.parts
        return self.given.is_whole or bool(is_wanted and not self.given.is_spread)

    def to_dict(self) -> dict[str, Any]:
        sources = (
            [{**vars(s), "level": s.level, "reputation": s.reputation} for s in self.sources]
            if self.has_sources
            else None
        )
        return {
            "input": self.layout.source.name,
            "rows": self.layout.height,
            "columns": len(self.layout.columns),
            "removed": self.removed,
            "levels": self.levels,
            "reasons": {each.column: each.reason for each in self.removals},
            "exceptions": self.exceptions,
            "bytes": self.sizes,
            "associations": [vars(each) for each in self.associations],
            "unrelated": self.unrelated,
            "sources": sources,
            "notes": self.notes,
            "outputs": list(map(str, self.outputs)),
        }

    def __repr__(self) -> str:
        return f"<Slimmed {self.layout.source.name}: {self.levels['total']:.0%} of the columns removed>"

    def _repr_html_(self) -> str:
        return notebook_frame(redundancy_page(self))
