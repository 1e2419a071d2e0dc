"""Step: one declarative change, as plain data, and the registry that finds a step by its name."""

from abc import abstractmethod
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from pumice.model.table import Table

STEPS: dict[str, type["Step"]] = {}


class Step(BaseModel):
    """A subclass that sets `name` can be used in a recipe."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
    name: ClassVar[str]

    @classmethod
    def __pydantic_init_subclass__(cls, **_: object) -> None:
        if "name" in vars(cls):
            STEPS[cls.name] = cls

    @property
    @abstractmethod
    def reads(self) -> tuple[str, ...]:
        """The columns that the table must have."""

    @property
    @abstractmethod
    def writes(self) -> tuple[str, ...]:
        """The columns that may change."""

    @abstractmethod
    def describe(self) -> str:
        """One sentence. It names columns but no values, so a report without values can show it."""

    @abstractmethod
    def apply(self, table: Table) -> Table:
        """The table after this step."""
