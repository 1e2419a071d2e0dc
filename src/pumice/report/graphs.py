"""The graph of a table's columns, as SVG and as GraphML."""

from collections.abc import Collection
from html import escape

from pumice.model.phrases import on_one_line
from pumice.redundancy.graph import Graph

_LINE, _WIDTH, _INDENT = 15, 280, 26  # pixels
_COLUMNS, _LETTERS = 4, 38  # of the picture, and of a label that fits in _WIDTH
_STYLE = (
    "text{font:11px ui-monospace,monospace;fill:#1c2330}.t{font-weight:700}"
    ".x{fill:#b23b47;text-decoration:line-through}"
    "path{fill:none;stroke:#9aa4b5}circle{fill:#e0b400}circle.t{fill:#17795a}circle.x{fill:#b23b47}"
)


def _text(name: str) -> str:
    return escape(on_one_line(name), quote=False)


def as_svg(graph: Graph, leaving: Collection[str] = ()) -> str:
    """Each sub-table stands over its own columns, like a page of an index, so no edges cross however many there are.

    The columns that are `leaving` are struck out.
    """
    singles = {name: name for name in graph.singles if name in graph.present}
    lines: list[tuple[str | None, str, str | None]] = [(None, own, name) for own, name in singles.items()]
    for title, columns in graph.subtables.items():
        lines += [(title, title, None), *((title, own, name) for own, name in columns.items())] if columns else []
    height = max(-(-len(lines) // _COLUMNS), min(len(lines), 12), 1)
    parts, top = [], 0
    for at, (table, label, name) in enumerate(lines):
        x, y = 10 + at // height * _WIDTH, 12 + at % height * _LINE
        top = 0 if at % height == 0 else top
        if table is not None and name is not None:
            parts.append(f'<path d="M{x} {top}V{y}H{x + _INDENT - 12}"/>')
            x += _INDENT - 10
        elif name is not None:  # the loop of a single column
            parts.append(f'<path d="M{x} {y}c-10-9-10 9 0 0"/>')
        else:
            top = y
        kind = "x" if name in leaving else "t" if table is None or name is None else ""
        shown = label if len(label) <= _LETTERS else f"{label[: _LETTERS // 2 - 1]}…{label[-_LETTERS // 2 :]}"
        parts.append(f'<circle class="{kind}" cx="{x}" cy="{y}" r="3.5"/><text class="{kind}" x="{x + 8}" y="{y + 4}">')
        parts.append(f"{_text(shown)}<title>{_text(name or label)}</title></text>")
    width, tall = _WIDTH * max(-(-len(lines) // height), 1), height * _LINE + 10
    start = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{tall}" viewBox="0 0 {width} {tall}">'
    return f'{start}<style>{_STYLE}</style><rect width="100%" height="100%" fill="#fff"/>{"".join(parts)}</svg>\n'


def as_graphml(graph: Graph) -> str:
    """A column's name is one node, whichever sub-tables have it."""
    keys = (
        f'<key id="{key}" for="{of}" attr.name="{key}" attr.type="string"/>'
        for key, of in (("label", "node"), ("kind", "node"), ("column", "edge"))
    )
    linked = {node for edge in graph.edges.values() for node in edge}
    nodes = (
        f'<node id="n{at}"><data key="label">{_text(name)}</data><data key="kind">{kind}</data></node>'
        for at, (kind, name) in enumerate(graph.nodes)
        if at in linked
    )
    edges = (
        f'<edge source="n{a}" target="n{b}"><data key="column">{_text(name)}</data></edge>'
        for name, (a, b) in graph.edges.items()
    )
    start = '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    return "\n".join([start, *keys, '<graph edgedefault="directed">', *nodes, *edges, "</graph></graphml>\n"])
