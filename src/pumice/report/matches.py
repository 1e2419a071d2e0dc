"""The report of `dedupe` and `link`: how the scores are spread, what each comparison weighs, and what is in doubt."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from pumice.matching.records.scoring import chance_of
from pumice.report.rendering import rendered

if TYPE_CHECKING:
    from pumice.jobs.dedupe import Deduped
    from pumice.jobs.link import Linked
    from pumice.jobs.matchable import Scored

_BINS = 20
_PAIRS, _CLUSTERS = 25, 40  # the most that are shown, so that the page stays small
_MEMBERS, _COLUMNS = 12, 14  # and of each cluster
_SURE = 0.95  # a chance above it, or as near to 0, is in no doubt


def clusters_page(result: Deduped) -> str:
    sizes, rows = result.sizes, result.table.height
    tiles = {"rows": rows, "clusters": len(sizes), "rows that repeat another": rows - len(sizes)}
    return _page(result, "Duplicates", result.table.layout.source.name, tiles, list(_doubtful_clusters(result)))


def links_page(result: Linked) -> str:
    left, right = result.tables
    tiles = {"left rows": left.height, "right rows": right.height, f"links, {result.relation}": result.data.height}
    return _page(result, "Links", f"{left.layout.source.name} and {right.layout.source.name}", tiles, None)


def _page(result: Deduped | Linked, topic: str, title: str, tiles: dict[str, int], clusters: object) -> str:
    scored = result.scored
    counts = np.histogram(scored.chances, _BINS, (0, 1))[0]
    weights = [
        (
            comparer.name,
            [(label, float(np.log2(ratio))) for label, ratio in zip(comparer.labels, each.ratios(), strict=True)],
        )
        for comparer, each in zip(scored.scorer.comparers, scored.scorer.model.comparisons, strict=True)
    ]
    heights = np.log1p(counts) / np.log1p(counts.max(initial=1))
    context = {"topic": topic, "title": title, "tiles": tiles, "clusters": clusters}
    bins = [
        (at / _BINS, int(count), float(height)) for at, (count, height) in enumerate(zip(counts, heights, strict=True))
    ]
    pairs = list(_doubtful_pairs(scored))
    return rendered("matches.html", **context, result=result, bins=bins, weights=weights, pairs=pairs)


def _doubtful_pairs(scored: Scored) -> Iterator[tuple[int, int, float, pl.DataFrame]]:
    chosen = [at for at in scored.doubtful(_PAIRS) if 1 - _SURE < scored.chances[at] < _SURE]
    for one, other in zip(*scored.records.numbers(scored.left[chosen], scored.right[chosen]), strict=True):
        why = scored.explain(int(one), int(other))
        yield int(one), int(other), float(chance_of(np.array(why["bits"].sum()))), why


def _doubtful_clusters(result: Deduped) -> Iterator[dict[str, object]]:
    """Those whose scored pairs are least likely on average."""
    scored, text = result.scored, result.scored.records.text
    is_inside = scored.topics[scored.left] == scored.topics[scored.right]
    pairs = pl.DataFrame({"cluster": scored.topics[scored.left[is_inside]], "chance": scored.chances[is_inside]})
    means = pairs.group_by("cluster").agg(pl.mean("chance").round(6)).filter(pl.col("chance") < _SURE)
    for cluster, chance in means.sort("chance", "cluster").head(_CLUSTERS).rows():
        members = np.flatnonzero(scored.topics == cluster)
        cells = text[members[:_MEMBERS], list(result.kinds)[:_COLUMNS]]
        rows = zip((members[:_MEMBERS] - scored.records.sides[0].start + 1).tolist(), cells.rows(), strict=True)
        yield {"number": cluster, "chance": chance, "size": len(members), "columns": cells.columns, "rows": list(rows)}
