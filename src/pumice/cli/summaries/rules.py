"""The results of the jobs on rules."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pumice.cli.terminal import printable, say, table
from pumice.model.phrases import counted, listed

if TYPE_CHECKING:
    from pumice.jobs.associations import Associated
    from pumice.jobs.check import Checked
    from pumice.jobs.discover import Discovered
    from pumice.jobs.rules import Answer, Written
    from pumice.rules.checking.outcomes import Outcome

_SHOWN = 10
_MOST_RULES = 40
_NEXT = (
    "Delete those that are accidents, and add what you know, such as: age between 0 and 120",
    "Then give the file to check or clean with --rules.",
)


def _print(text: str) -> None:
    """A terminal gets no control characters. A file or a pipe gets what -o would write, whatever its code page."""
    if sys.stdout.isatty():
        print("\n".join(map(printable, text.split("\n"))), end="")
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())


def _discovered(result: Discovered) -> None:
    if not result.destination:
        return _print(result.lines().str.join("\n").item() + "\n")
    count = result.rules.height
    say(f"Found {counted(count, 'rule')} in {result.name}. Wrote {result.destination}.", style="bold")
    say(*(f"  {rule}" for rule in result.rules["rule"].head(_SHOWN)), *["  ..."] * (count > _SHOWN))
    if result.on_columns:
        say(f"The file ends with {counted(result.on_columns, 'rule')} on the values of single columns.")
    return say(*_NEXT) if count else None


def _where(outcome: Outcome, result: Checked) -> str:
    def named(row: int) -> str:
        return " ".join(f"{name}={cell or ''}" for name, cell in result.keys.get(row, {}).items()) or f"{row:,}"

    return outcome.fault or listed(list(map(named, outcome.worst)), 3, outcome.rows)


def _share(outcome: Outcome) -> str:
    """Rounded up, so that it can be given to `allow`."""
    return f"{-(-1000 * outcome.rows // outcome.height) / 10:g}%" if outcome.rows else ""


def _checked(result: Checked) -> None:
    broken = sorted(
        (each for each in result.outcomes if each.status != "passed"), key=lambda each: each.status != "failed"
    )
    failed = sum(each.status == "failed" for each in broken)
    verdict = f"{failed:,} of {counted(len(result.outcomes), 'rule')} failed" if failed else "The check passed"
    say(f"{verdict}: {result.name}, {counted(result.height, 'row')}.", style="bold")
    if broken:
        lines = (
            (each.status, each.rule, each.rows, _share(each), each.pairs or "", _where(each, result))
            for each in broken[:_MOST_RULES]
        )
        table(["", "rule", "rows", "share", "pairs", "look first at"], lines, numeric=(2, 3, 4))
    if len(broken) > _MOST_RULES:
        say(f"  and {len(broken) - _MOST_RULES:,} more; --json has them all.")
    if any(not each.rule.line for each in broken):
        say("To let an empty table pass, add the rule: at least 0 rows")
    if result.written:
        say(f"Wrote {listed(result.written, 4)}.")
    elif any(each.rows for each in broken):
        say("For every such row, add -o violations.csv.")


def _associated(result: Associated) -> None:
    count, first = result.summary
    least = f"each in {result.min_count:,} or more of {counted(result.baskets, 'basket')}"
    say(f"Found {counted(count, result.what)}, {least}.", style="bold")
    if count:
        cells = (
            [", ".join(c) if isinstance(c, list) else f"{c:.3g}" if isinstance(c, float) else c for c in row]
            for row in first.rows()
        )
        table(first.columns, cells, numeric=[at for at, dtype in enumerate(first.dtypes) if dtype.is_numeric()])
    if result.destination:
        say(f"Wrote {result.destination}.")
    elif count > first.height or not count:
        say("For them all, add -o rules.csv." if count else "Try a lower --min-support or --min-confidence.")


def _answered(result: Answer) -> None:
    if result.question == "consistent":
        say("The rules are consistent." if result else "No row with these cells filled can keep these rules together:")
    else:
        reason = "It follows from:" if result.rules else "It holds in any table."
        say(reason if result else "It does not follow.")
    say(*(f"  line {rule.line}: {rule}" for rule in result.rules))


def _written(result: Written) -> None:
    say(f"Wrote {result.destination}.") if result.destination else _print(result.text)


SUMMARIES: dict[str, Callable[[Any], None]] = {
    "discover": _discovered,
    "check": _checked,
    "associations": _associated,
    "rules_consistent": _answered,
    "rules_implies": _answered,
    "rules_minimize": _written,
    "rules_sql": _written,
}
