"""Step: one declarative change, as plain data, and the registry that finds a step by its name."""

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import BaseModel, ConfigDict

from pumice.model.table import Table

if TYPE_CHECKING:
    from pumice.engines.local import LocalEngine

STEPS: dict[str, type["Step"]] = {}


class Step(BaseModel):
    """A subclass that sets `name` can be used in a recipe."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)
    name: ClassVar[str]
    positional: ClassVar[tuple[str, ...]] = ()  # the fields that a line of words may give without their names
    takes_rest: ClassVar[str] = ""  # the field that the end of such a line goes to, as it is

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
    def files(self) -> tuple[Path, ...]:
        """The other files that it reads."""
        return ()

    @property
    def moves_rows(self) -> bool:
        """Whether it may add, remove or reorder rows."""
        return False

    @abstractmethod
    def describe(self) -> str:
        """One sentence. Those of `clean` name columns but no values, so a report without values can show them."""

    def settled(self, table: Table, engine: "LocalEngine") -> Self:
        """The step with what it would guess from this table filled in, so that a saved recipe guesses nothing."""
        return self

    @abstractmethod
    def apply(self, table: Table, engine: "LocalEngine") -> Table:
        """The table after this step, which is settled."""
