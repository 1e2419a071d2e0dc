"""The report of `slim`. It has names and counts, and of the data's values only the names of sources."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pumice.report.graphs import as_graphml, as_svg
from pumice.report.rendering import rendered

if TYPE_CHECKING:
    from pumice.jobs.slim_result import Slimmed


def redundancy_page(result: Slimmed) -> str:
    stages = [
        (kind, as_svg(before, result.removed[kind]), as_svg(after)) if result.removed[kind] else (kind, "", "")
        for kind, before, after in result.graphs()
    ]
    return rendered("redundancy.html", result=result, stages=stages)


def report_files(result: Slimmed) -> Iterator[tuple[str, str]]:
    """Each file's name and text. A stage's number is the one that `restore --step` takes."""
    yield "report.html", redundancy_page(result)
    graphs = [("input", result.graph), *((kind, after) for kind, _, after in result.graphs())]
    for number, (name, graph) in enumerate(graphs):
        yield from ((f"{number}-{name}.svg", as_svg(graph)), (f"{number}-{name}.graphml", as_graphml(graph)))
