"""The user's rules as material for the detectors: dependencies that vote, and rows to blame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pumice.engines.engine import Engine
from pumice.model.table import Table
from pumice.repair.scene import Breach, TidyView
from pumice.rules.checking.outcomes import not_found
from pumice.rules.checking.violations import blamed, lone_rows, scales_of, violations
from pumice.rules.discovery.dependencies import Dependency, counted_dependency
from pumice.rules.language import Determines, FoundIn, Rule, Unique
from pumice.rules.predicates import Comparison, Denial

_TRUST = 0.99  # the user knows that it holds, however dirty the table


def with_given(engine: Engine, view: TidyView, discovered: list[Dependency], rules: Sequence[Rule]) -> list[Dependency]:
    given = {}
    for rule in (rule for rule in rules if isinstance(rule, Determines) and rule.left):
        is_strict = not (rule.allow or rule.warn)
        for term in (term for term in rule.right if not term.value):
            found = counted_dependency(engine, view.frame, rule.left, term.column)
            strength = max(found.strength, _TRUST if is_strict else 0)
            given[found.rule] = replace(found, strength=strength, is_given=is_strict)
    tested = [found for found in given.values() if found.rows]
    return [*tested, *(found for found in discovered if found.rule not in given)]


def breaches(engine: Engine, table: Table, rules: Sequence[Rule], other: Callable[[str], Table]) -> Iterator[Breach]:
    scales = scales_of(engine, table)
    for rule in rules:
        if isinstance(rule, FoundIn):
            absent = engine.gather(not_found(engine, table, scales, rule, other(rule.table)))
            yield Breach(rule, rule.names, lone_rows(absent), None)
        for denial in rule.denials():
            if (rows := blamed(engine.gather(violations(engine, table.frame, [denial], scales)))).height:
                yield Breach(rule, _suspects(rule, denial), rows, denial.predicates[-1])


def _suspects(rule: Rule, denial: Denial) -> tuple[str, ...]:
    """The columns whose cell is likely the wrong one: not those that only say which rows the rule is about."""
    if isinstance(rule, Determines | Unique):
        return (denial.predicates[-1].cell.column,)
    telling = [each for each in denial.predicates if not isinstance(each, Comparison) or each.operator != "="]
    return tuple(dict.fromkeys(cell.column for each in telling or denial.predicates for cell in each.cells))
