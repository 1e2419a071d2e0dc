"""The step that gives each cluster of a column's values its commonest spelling."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field

from pumice.engines.engine import Engine
from pumice.matching.value_clusters import Method, value_mapping
from pumice.model.phrases import counted
from pumice.model.table import Table
from pumice.steps.column_step import ColumnStep
from pumice.steps.replace import Replace


class ClusterValues(ColumnStep):
    """Once settled it is only its `values`, which a person can edit."""

    name = "cluster_values"
    positional = "column", "method"
    method: Method = "spelling"
    size: Annotated[int, Field(ge=1, le=10)] = 2  # of an n-gram
    distance: Annotated[int, Field(ge=1, le=10)] = 1
    # With its last entry deleted, the mapping is a bare key in YAML.
    values: Annotated[dict[str, str] | None, BeforeValidator(lambda given: {} if given == "" else given)] = None

    def describe(self) -> str:
        found = "values" if self.values is None else counted(len(self.values), "value")
        return f"In {self.column}, replace {found} with a commoner spelling."

    def settled(self, table: Table, engine: Engine) -> Self:
        if self.values is not None:
            return self
        counts = engine.count(table.frame.select(value=self.text(table)).drop_nulls())
        mapping = value_mapping(counts, self.method, self.size, self.distance)
        return self.model_copy(update={"values": dict(zip(*(cells.to_list() for cells in mapping), strict=True))})

    def apply(self, table: Table, engine: Engine) -> Table:
        return Replace(column=self.column, values=self.values).apply(table, engine) if self.values else table
