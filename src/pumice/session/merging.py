"""Reviewing duplicates: the clusters side by side, the pairs that would teach most, and the step that merges."""

from collections.abc import Sequence
from typing import Any, cast

import polars as pl

from pumice.jobs.dedupe import Deduped, dedupe
from pumice.model.errors import InputError
from pumice.session.detection import rows_at
from pumice.session.editing import add_steps
from pumice.session.grid import Place
from pumice.session.history import Work
from pumice.session.session import Session
from pumice.session.studies import study
from pumice.steps import Dedupe
from pumice.steps.row_names import names_at

_PAGE = 10  # clusters, as in duplicates.js
_MEMBERS, _ASKED = 8, 5  # rows of a cluster that stand side by side, and doubtful pairs


def _step(work: Work, **fields: Any) -> Dedupe:
    same, different = ([(a, b) for a, b, said in work.pairs if said == wanted] for wanted in (True, False))
    return Dedupe(same=same, different=different, **fields)


def duplicates(session: Session, start: Place = 0, again: bool = False) -> dict[str, Any]:
    """A page of the clusters, in the order of their first rows, and the most doubtful pairs."""
    state = session.now
    table, answers = state.table, _step(state.work).answers(state.table, session.engine)
    confirmed = {row - 1 for *pair, is_same in answers if is_same for row in pair}

    def side_by_side(result: Deduped, places: Sequence[int]) -> dict[str, Any]:
        terms = result.explain(places[0] + 1, places[1] + 1).drop_nulls("bits")
        shown = list(places[:_MEMBERS])
        return {
            "places": shown,
            "size": len(places),
            "rows": rows_at(table, shown).rows(),
            "bits": dict(terms.select("column", "bits").rows()),
            "is_confirmed": confirmed.issuperset(shown),
        }

    def show(result: Deduped) -> dict[str, Any]:
        rows = result.clusters.to_frame("cluster").with_row_index("at").filter(pl.col("cluster").is_duplicated())
        clusters, scored = rows.group_by("cluster", maintain_order=True).agg("at")["at"], result.scored
        return {
            "total": len(clusters),
            "extra": rows.height - len(clusters),
            "answered": len(answers),
            "has_confirmed": bool(confirmed),
            "notes": result.notes,
            "clusters": [side_by_side(result, each.to_list()) for each in clusters[start : start + _PAGE]],
            "pairs": [
                side_by_side(result, [int(scored.left[at]), int(scored.right[at])])
                | {"chance": float(scored.chances[at])}
                for at in scored.doubtful(_ASKED)
            ],
        }

    def found() -> Deduped:
        return cast(Deduped, dedupe(table.collect(), decided=answers, engine=session.engine))

    return study(session, "duplicates", "Looking for duplicates", state.work.pairs, found, show, again)


def answer_pairs(session: Session, pairs: Sequence[tuple[Place, Place]], is_same: bool) -> None:
    """Say whether the rows at two places stand for one thing. Answers bind the clusters and train the model."""
    with session.lock:
        state, places = session.now, [at for pair in pairs for at in pair]
        if not pairs or any(a == b for a, b in pairs):
            raise InputError("An answer is about two different rows.")
        rows_at(state.table, places, [])
        names = names_at(session.engine, state.table, places)
        said = {(a, b): old for a, b, old in state.work.pairs}
        said |= {(min(pair), max(pair)): is_same for pair in zip(names[::2], names[1::2], strict=True)}
        session.change("Answer about duplicates", pairs=tuple((*pair, each) for pair, each in said.items()))


def merge_duplicates(session: Session, only_confirmed: bool = False) -> None:
    rules = {name: "first" for name in session.protected if name in session.now.table.types}
    add_steps(session, [_step(session.now.work, only_same=only_confirmed, rules=rules)])
