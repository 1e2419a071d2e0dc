"""Writing a workbook's table after its rows or columns have changed."""

from pumice.engines.engine import Engine
from pumice.jobs.outputs import Destination
from pumice.model.table import ROW, Table

LEFT_BEHIND = "{} has only this table's values. Any other sheets, titles, totals and formulas are not in it."


def write_reshaped(engine: Engine, table: Table, destination: Destination) -> list[str]:
    """From a sheet to a workbook, cells keep their types and number formats. Gives the notes."""
    layout = table.layout
    if not (layout.sheet and engine.is_local and destination.name.lower().endswith(".xlsx")):
        destination.write(engine, table, None)
        return []
    from pumice.formats.excel.rewriting import rewrite_sheet

    with destination.file(layout.source) as file:
        rewrite_sheet(layout, engine.partitions(table.frame.drop(ROW)), table.types, file)
    return [LEFT_BEHIND.format(destination.name)]
