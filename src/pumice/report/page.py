"""One offline HTML page for a profile or a run. It shows counts and a few examples, so its size is bounded."""

import html
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from pumice.model.findings import SCHEMA, Findings, Status
from pumice.model.layout import Layout
from pumice.model.step import Step
from pumice.profiling.table import TableProfile
from pumice.report.rendering import rendered
from pumice.rules.discovery.dependencies import Dependency

_MOST_COLUMNS = 200
_MOST_RULES = 60
_MOST_GROUPS = 60  # of one column's findings with one status
_MOST_EXAMPLES = 400  # with one status, shared among its groups
_MOST_IN_GROUP = 25


@dataclass(frozen=True)
class Run:
    findings: Findings
    dependencies: Sequence[Dependency]
    steps: Sequence[Step]
    accept: str


@dataclass(frozen=True)
class Group:
    """The findings of one status in one column."""

    column: str | None
    total: int
    kinds: list[tuple[str, int]]
    examples: list[dict[str, object]]  # like findings stand together, with their `count`


def render_page(layout: Layout, profile: TableProfile, notes: Sequence[str], run: Run | None, values: bool) -> str:
    """Without `values`, the page has names and counts but nothing from a cell."""
    context: dict[str, object] = {"layout": layout, "profile": profile, "notes": notes, "run": run, "values": values}
    columns = list(profile.columns.values())
    if run:
        tally = {row["column"]: row for row in run.findings.tally("column").iter_rows(named=True)}
        if len(columns) > _MOST_COLUMNS:
            columns.sort(key=lambda column: column.name not in tally)
        context |= {
            "tally": tally,
            "kinds": run.findings.tally("kind").to_dicts(),
            "rules": _rules(run.dependencies),
            "groups": {status: _groups(run.findings, status, values) for status in ("applied", "suggested", "flagged")},
        }
    return rendered("page.html", **context, columns=columns[:_MOST_COLUMNS])


def notebook_frame(page: str) -> str:
    """The page in a frame, which keeps its styles apart from the notebook's."""
    return f'<iframe sandbox srcdoc="{html.escape(page)}" style="width:100%;height:640px;border:0"></iframe>'


def _rules(dependencies: Sequence[Dependency]) -> list[Dependency]:
    """Each column's best rule, and then the others."""
    seen: dict[str, Dependency] = {}
    for dependency in dependencies:
        seen.setdefault(dependency.dependent, dependency)
    return [*seen.values(), *(other for other in dependencies if seen[other.dependent] is not other)][:_MOST_RULES]


def _groups(findings: Findings, status: Status, values: bool) -> list[Group]:
    parts = findings.having(status).select(SCHEMA.names()).partition_by("column", as_dict=True)
    busiest = sorted(parts.items(), key=lambda part: (-part[1].height, part[0][0] or ""))[:_MOST_GROUPS]
    each = min(_MOST_IN_GROUP, _MOST_EXAMPLES // max(len(busiest), 1))
    return [
        Group(
            name,
            part.height,
            part.group_by("kind").len().sort("len", "kind", descending=[True, False]).rows(),
            _examples(part, each) if values else [],
        )
        for (name,), part in busiest
    ]


def _examples(findings: pl.DataFrame, most: int) -> list[dict[str, object]]:
    """The commonest changes, the kinds taking turns."""
    alone = pl.when(pl.col("column").is_null()).then("reason")  # findings about rows have no value to share
    alike = findings.group_by("kind", "value", "suggestion", alone=alone).agg(
        pl.col("row", "reason", "confidence").first(), count=pl.len()
    )
    ranked = alike.sort("count", "row", descending=[True, False])
    turns = ranked.with_columns(turn=pl.int_range(pl.len()).over("kind")).filter(pl.col("turn") < most)
    return turns.sort("turn", maintain_order=True).head(most).sort("count", "row", descending=[True, False]).to_dicts()
