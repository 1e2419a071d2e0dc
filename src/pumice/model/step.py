"""Step: one declarative change, as plain data, and the registry that finds a step by its name."""

import re
from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field

from pumice.model.errors import InputError
from pumice.model.table import Table

if TYPE_CHECKING:
    from pumice.engines.engine import Engine

STEPS: dict[str, type[Step]] = {}
MAIN = "input"  # the table that a step works on, unless it names another
TABLE_NAME = r"[^\W\d]\w*"  # a plain word, so that SQL can use it and no one takes it for a file
TableName = Annotated[str, Field(pattern=f"^{TABLE_NAME}$")]


def checked_name(name: str) -> str:
    if not re.fullmatch(TABLE_NAME, name):
        raise InputError(f"{name!r} cannot name a table. Use a word of letters, digits and underscores.")
    return name


class Step(BaseModel):
    """A subclass that sets `name` can be used in a recipe."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)
    name: ClassVar[str]
    positional: ClassVar[tuple[str, ...]] = ()  # the fields that a line of words may give without their names
    settings: ClassVar[tuple[str, ...]] = ()  # the fields that such a line may name, where other pairs go to a mapping
    takes_rest: ClassVar[str] = ""  # the field that the end of such a line goes to, as it is
    reads_files: ClassVar[bool] = True  # whether one of its `others` may be a file
    spreads: ClassVar[bool] = False  # it keeps to the engine's operations; if not, a cluster runs it in one process

    table: TableName | None = None  # the one that it works on
    result: TableName | None = None  # a name for what it makes; without one, that takes the table's place

    @classmethod
    def __pydantic_init_subclass__(cls, **_: object) -> None:
        if "name" in vars(cls):
            STEPS[cls.name] = cls

    @property
    def reads(self) -> tuple[str, ...]:
        """The columns that the table must have."""
        return ()

    @property
    def writes(self) -> tuple[str, ...]:
        """The columns whose cells may change."""
        return ()

    @property
    def subject(self) -> str:
        """The name of the table that `apply` gets."""
        return self.table or MAIN

    @property
    def target(self) -> str:
        """The name of the table that `apply` gives."""
        return self.result or self.table or MAIN

    @property
    def secrets(self) -> tuple[Path, ...]:
        """The files that it reads and that are no tables."""
        return ()

    @property
    def others(self) -> tuple[str, ...]:
        """The other tables that it reads, each by its name in the recipe or by its file."""
        return ()

    @property
    def moves_rows(self) -> bool:
        """Whether it may add, remove or reorder rows."""
        return False

    def to_dict(self) -> dict[str, Any]:
        """Its fields as plain data, without those that are at their defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @abstractmethod
    def describe(self) -> str:
        """One sentence. Those of `clean` name columns but no values, so a report without values can show them."""

    def settled(self, table: Table, engine: Engine) -> Self:
        """The step with what it would guess from this table filled in, so that a saved recipe guesses nothing."""
        return self

    @abstractmethod
    def apply(self, table: Table, engine: Engine) -> Table:
        """The table after this step, which is settled."""
