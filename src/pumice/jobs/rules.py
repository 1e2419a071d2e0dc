"""`rules`: what follows from a rules file, and its SQL. No table is read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from pumice.jobs.inputs import Location
from pumice.jobs.outputs import Destination
from pumice.jobs.rule_files import RuleFile, Rules
from pumice.model.errors import InputError
from pumice.model.phrases import counted, listed
from pumice.model.source import Source
from pumice.rules.checking.printed_sql import Dialect, printed_sql
from pumice.rules.language import Rule
from pumice.rules.parsing import parse
from pumice.rules.predicates import Comparison
from pumice.rules.reasoning import conflict, minimal_cover, premises
from pumice.store.places import source_at

MOST_RULES = 20_000


@dataclass(frozen=True)
class Answer:
    """The result of `rules_consistent` and `rules_implies`. It is true if the answer is yes."""

    question: str
    passed: bool
    rules: list[Rule]  # those that conflict, or those from which the rule follows
    notes: list[str]

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        rules = [{"rule": str(rule), "line": rule.line} for rule in self.rules]
        return {self.question: self.passed, "rules": rules, "notes": self.notes}


@dataclass(frozen=True)
class Written:
    """The result of `rules_minimize` and `rules_sql`."""

    what: str
    parts: list[str]
    destination: Destination | None
    notes: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return ("\n\n" if self.what == "statements" else "\n").join(self.parts) + "\n"

    def to_dict(self) -> dict[str, Any]:
        return {self.what: self.parts, "notes": self.notes, "output": self.destination and str(self.destination)}


def rules_consistent(rules: Rules) -> Answer:
    """Whether any row can keep all the rules. If none can, `rules` has some that conflict."""
    conflicting = conflict(given := _few(RuleFile.of(rules)))
    return Answer("consistent", not conflicting, conflicting, [] if conflicting else _limits(given))


def rules_implies(rules: Rules, rule: str) -> Answer:
    """Whether every table that keeps the rules keeps this one too.

    >>> bool(rules_implies(["zip -> city", "city -> state"], "zip -> state"))
    True
    """
    given, goals = _few(RuleFile.of(rules)), parse(rule, "The rule")
    if len(goals) != 1:
        raise InputError("Ask about one rule, such as 'zip -> state'.")
    if (used := premises(given, goals[0])) is None:
        return Answer("implied", False, [], _limits([*given, *goals]))
    return Answer("implied", True, used, ["These rules conflict, so anything follows."] * bool(conflict(used)))


def rules_minimize(rules: Rules, output: Location | None = None, *, force: bool = False) -> Written:
    """A minimal cover: rules that say the same of filled cells, with nothing to spare."""
    given = _few(file := RuleFile.of(rules))
    if conflicting := conflict(given):
        lines = listed([rule.line for rule in conflicting], 12)
        raise InputError(f"The rules conflict, so they have no useful cover. Mend one of lines {lines}.")
    cover = list(map(str, minimal_cover(given)))
    note = f"{counted(len(given), 'rule')} became {len(cover):,}. A cell that no rule asks about is taken to be filled."
    return _saved(Written("rules", cover, Destination.of(output), [note]), file, force)


def rules_sql(
    rules: Rules, output: Location | None = None, *, table: str = "t", dialect: Dialect = "postgres"
) -> Written:
    """Statements that give the rows which break the rules, and no row if none does."""
    if dialect not in get_args(Dialect):
        raise InputError(f"The dialect is one of {', '.join(get_args(Dialect))}.")
    if not table.strip('."'):
        raise InputError("Give --table a name.")
    statements = printed_sql((file := RuleFile.of(rules)).rules(), table, dialect)
    return _saved(Written("statements", statements, Destination.of(output)), file, force=True)


def _few(file: RuleFile) -> list[Rule]:
    if len(rules := file.rules()) > MOST_RULES:
        raise InputError(f"There are {len(rules):,} rules, and the limit for reasoning is {MOST_RULES:,}.")
    return rules


def _limits(rules: Sequence[Rule]) -> list[str]:
    def is_beyond(rule: Rule) -> bool:
        predicates = [each for denial in rule.denials() for each in denial.predicates]
        plain = (
            each.operator in ("=", "!=") and len({cell.column for cell in each.cells}) == 1
            if isinstance(each, Comparison)
            else each.kind != "matches"
            for each in predicates
        )
        return not predicates or not all(plain)

    notes = []
    if lenient := [rule.line for rule in rules if rule.allow or rule.warn]:
        notes.append(f"Rules with allow or warn promise nothing, and were left out: line {listed(lenient, 12)}.")
    if any(map(is_beyond, rules)):
        notes.append(
            "Reasoning about orders, patterns and other tables is not complete, so it may have missed a proof."
        )
    return notes


def _saved(result: Written, file: RuleFile, force: bool) -> Written:
    if destination := result.destination:
        source = source_at(file.path) if file.path else Source("rules", b"")
        destination.check(source)
        destination.check_new(force, "It may hold your own edits")
        destination.write_text(result.text, source)
    return result
