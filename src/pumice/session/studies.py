"""Analyses of the table as it stands. Each runs in the background, and answers with its `state` until it is done."""

from collections.abc import Callable, Hashable
from typing import Any

import polars as pl

from pumice.jobs.check import check
from pumice.jobs.discover import discover
from pumice.jobs.outliers import Outliers, outliers
from pumice.matching.value_clusters import Method
from pumice.model.errors import InputError
from pumice.model.table import ROW, cells_of
from pumice.report.graphs import as_svg
from pumice.rules.checking.outcomes import Outcome
from pumice.rules.checking.violations import scales_of
from pumice.session.detection import rows_at, rules_of
from pumice.session.filters import Filter
from pumice.session.session import Session, State
from pumice.steps import ClusterValues, Slim

_PLOTTED = 3000  # ordinary rows; the page draws a node for each
_LISTED, _VIOLATIONS = 300, 50  # clusters or outliers, and rows that break a rule


def study(
    session: Session,
    name: str,
    doing: str,
    asked: Hashable,
    work: Callable[[], Any],
    show: Callable[[Any], dict[str, Any]],
    again: bool,
) -> dict[str, Any]:
    task = session.tasks.of(name, (session.now.stages[-1], asked), doing, work, again)
    return {"state": task.state, "error": task.error, **(show(task.result) if task.state == "done" else {})}


def rows_of(session: Session, wanted: Filter) -> pl.Series:
    """The places of the rows that an analysis names."""
    if wanted.kind == "marked":
        found = session.detected.found
        return (found.filter(column=wanted.column) if wanted.column else found)["at"].unique()
    if wanted.kind == "rule":
        return _outcome(session, session.now, wanted.text).violations[ROW] - 1
    task = session.tasks.latest.get("outliers")
    if not task or task.state != "done" or task.key != (session.now.stages[-1], wanted.text):
        raise InputError("The table has changed since the outliers were found. Remove that filter.")
    return task.result.found["row"] - 1  # type: ignore[no-any-return]


def _outcome(session: Session, state: State, line: str) -> Outcome:
    def checked() -> Outcome:
        table = state.table
        if len(rules := rules_of([line], table.columns)) != 1:
            raise InputError("Write one rule, such as: zip -> city")
        rows = table.with_frame(table.frame.select(ROW, pl.selectors.by_name(rules[0].columns or table.columns[:1])))
        return check(rows.collect(), [line], engine=session.engine).outcomes[-1]

    return state.memo(("rule", line), checked)


def proposed_rules(session: Session, again: bool = False) -> dict[str, Any]:
    """Those that the table nearly follows, and that the user has not decided."""
    state = session.now
    decided = [*state.work.rules, *state.work.rejected_rules]
    return study(
        session,
        "rules",
        "Looking for rules",
        None,
        lambda: discover(state.table.collect(), engine=session.engine).rules,
        lambda rules: {"rules": rules.filter(~pl.col("rule").is_in(decided)).to_dicts()},
        again,
    )


def approved_rules(session: Session) -> list[dict[str, Any]]:
    """Each with the rows that break it."""
    state = session.now

    def judged(line: str) -> dict[str, Any]:
        try:
            return _outcome(session, state, line).to_dict() | {"rule": line}
        except InputError as error:
            return {"rule": line, "error": str(error)}

    return [judged(line) for line in state.work.rules if not line.lstrip().startswith("#")]


def violations(session: Session, rule: str) -> dict[str, Any]:
    """The first rows that break a rule, those in the most conflicts first."""
    state = session.now
    outcome = _outcome(session, state, rule)
    first = outcome.violations.sort("pairs", descending=True, maintain_order=True).head(_VIOLATIONS)
    names = list(dict.fromkeys(outcome.rule.columns))
    rows = rows_at(state.table, first[ROW] - 1, names).rows()
    return {**outcome.to_dict(), "columns": names, "examples": rows, "conflicts": first["pairs"].to_list()}


def decide_rule(session: Session, rule: str, approve: bool) -> None:
    """An approved rule also guides the search for errors."""
    with session.lock:
        work = session.now.work
        if approve:
            _outcome(session, session.now, rule := " ".join(rule.splitlines()).strip())
        kept, rejected = ([each for each in lines if each != rule] for lines in (work.rules, work.rejected_rules))
        (kept if approve else rejected).append(rule)
        session.change(
            f"{'Approve' if approve else 'Reject'} a rule", rules=tuple(kept), rejected_rules=tuple(rejected)
        )


def spellings(session: Session, column: str, method: Method = "spelling", again: bool = False) -> dict[str, Any]:
    """Clusters of a column's values, the largest first, each led by its commonest."""
    table = session.now.table
    text = session.columns.of(table, column).text

    def clustered() -> dict[str, Any]:
        mapping = ClusterValues(column=column, method=method).settled(table, session.engine).values or {}
        leaders = {new: new for new in mapping.values()} | mapping
        members = pl.DataFrame([list(leaders), list(leaders.values())], dict.fromkeys(["value", "new"], pl.String))
        members = members.join(session.engine.count(text.to_frame().lazy()), "value").sort(
            pl.col("value") != pl.col("new"), -pl.col("count"), "value"
        )
        clusters = members.group_by("new").agg(members=pl.struct("value", "count"), rows=pl.sum("count"))
        return {"clusters": clusters.sort(-pl.col("rows"), "new").head(_LISTED).to_dicts(), "total": clusters.height}

    return study(session, "spellings", "Clustering values", (column, method), clustered, dict, again)


def strange_rows(
    session: Session, method: str = "ensemble", across: str | None = None, up: str | None = None, again: bool = False
) -> dict[str, Any]:
    """The outliers with their reasons, and points to plot: they, and a sample of the other rows."""
    table = session.now.table

    def show(result: Outliers) -> dict[str, Any]:
        scales, strangest = scales_of(session.engine, table), result.found.head(_LISTED)
        axes = [name for name in result.columns if scales.can_order(name)]
        sample = session.engine.sample(result.table.frame.select(ROW), _PLOTTED)[ROW]
        places = pl.concat([strangest["row"], sample]).unique(maintain_order=True) - 1
        score, flag = result.table.columns[-3:-1]
        scored = rows_at(result.table, places, [score, flag])
        # Unless the user has chosen, the columns that the reasons name most.
        likely = sorted(axes, key=lambda name: -int(strangest["outlier_reason"].str.contains(name, literal=True).sum()))
        wanted = [
            given if given in axes else None if given == "" else next(iter(likely[at:]), None)
            for given, at in ((across, 1), (up, 0))
        ]

        def axis(name: str | None, otherwise: pl.Series) -> dict[str, Any]:
            scale = scales.natural(name) if name else "number"
            values = scales.read(cells_of(rows_at(table, places, [name]), name), name, scale) if name else otherwise
            values = values.dt.epoch("ms") if scale == "moment" else values.cast(pl.Float64)
            return {"column": name, "scale": scale, "values": values.set(~values.is_finite(), None).to_list()}

        return {
            "total": result.found.height,
            "axes": axes,
            "across": axis(wanted[0], places + 1),
            "up": axis(wanted[1], scored[score]),
            "places": places.to_list(),
            "is_outlier": (scored[flag] == "true").to_list(),
            "strangest": strangest.with_columns(
                at=pl.col("row") - 1, row=rows_at(table, strangest["row"] - 1, [])[ROW]
            ).to_dicts(),
            "explanations": result.explanations.to_dicts(),
        }

    def scored() -> Outliers:
        return outliers(table.collect(), method=method, engine=session.engine)

    return study(session, "outliers", "Scoring rows", method, scored, show, again)


def redundancy(session: Session, again: bool = False) -> dict[str, Any]:
    """The columns that others give, each with its `inputs`."""
    table = session.now.table

    def found() -> dict[str, Any]:
        step = Slim(protect=session.protected).settled(table, session.engine)
        removals = [
            {"column": each.column, "kind": each.kind, "inputs": each.reads, "reason": each.reason}
            for each in step.removals or ()
        ]
        picture = as_svg(step.graph(table.columns), [each.column for each in step.removals or ()])
        return {"removals": removals, "picture": picture}

    return study(session, "redundancy", "Looking for redundant columns", None, found, dict, again)
