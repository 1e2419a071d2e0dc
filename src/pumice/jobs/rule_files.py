"""How every job gets its rules, and the tables that they refer to."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pumice.engines.engine import Engine
from pumice.formats.text import whole_text
from pumice.jobs.inputs import load_here
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.table import Table
from pumice.rules.language import FoundIn, Rule
from pumice.rules.parsing import parse
from pumice.store.places import Place, place_of, source_at

type Rules = str | os.PathLike[str] | Sequence[str]  # a file, or its lines
_LARGEST = 20 << 20


@dataclass(frozen=True)
class RuleFile:
    text: str
    path: Place | None = None
    _tables: dict[str, Table] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Rules) -> Self:
        if not isinstance(given, str | os.PathLike):
            found = cls("\n".join(given))
        elif isinstance(given, str) and ("->" in given or "\n" in given) and not os.path.exists(given):  # noqa: PTH110
            raise InputError(
                "A rule is given where the name of a rules file is needed. In Python, give a list of rules."
            )
        elif (source := source_at(path := place_of(given))).size > _LARGEST:
            raise InputError(f"{path} is over {_LARGEST >> 20} MB, the limit for rules. Is it the table?")
        else:
            found = cls(whole_text(source), path)
        if not found.rules():  # any slip is told before the table is read
            raise InputError(f"{found.path or 'The list'} has no rules. Write one a line, such as: zip -> city")
        return found

    def rules(self, columns: Sequence[str] | None = None) -> list[Rule]:
        return parse(self.text, str(self.path or "The rules"), columns)

    def place_of(self, name: str) -> Place:
        if not isinstance(own := place_of(name), Path) or own.is_absolute():
            return own
        return (self.path.parent if self.path else Path()) / own.as_posix()

    @property
    def paths(self) -> list[Place | None]:
        """All that it reads."""
        return [self.path, *(self.place_of(rule.table) for rule in self.rules() if isinstance(rule, FoundIn))]

    def table(self, engine: Engine, name: str) -> Table:
        if name not in self._tables:
            self._tables[name] = load_here(engine, str(self.place_of(name)), ReadOptions())
        return self._tables[name]
