"""`slim` on a cluster. The driver plans on the first rows, tasks try the plan, and each then slims its own piece."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import groupby

import polars as pl

from pumice.engines.local import LocalEngine
from pumice.engines.spark.engine import SparkEngine
from pumice.formats.several import PARTS_INDEX
from pumice.jobs.cluster.pieces import Piece, pieces_of
from pumice.jobs.cluster.reading import Read, layout_of, load_on_cluster, opened, require_files
from pumice.jobs.cluster.writing import part_name, parts_at, write_table
from pumice.jobs.slim_input import SlimInput
from pumice.jobs.slim_output import Outcome, measured_sizes, written
from pumice.model.layout import Layout, ReadOptions
from pumice.model.scratch import scratch_folder
from pumice.model.source import Source
from pumice.model.table import ROW, column
from pumice.redundancy.planning import Plan, Trial, Wishes, tried
from pumice.redundancy.tallies import Tally
from pumice.store.places import Place, put, whole_at
from pumice.store.restore_file import beside
from pumice.store.run_folder import RESTORE, restored_names
from pumice.store.slimmed_parts import Index, SlimmedInput, SlimmedPiece


class SpreadInput(SlimInput):
    """Its sample is read on the driver, as it would be on one machine."""

    def __init__(self, spark: SparkEngine, source: Source, options: ReadOptions, keeps_text: bool = True) -> None:
        require_files(source, "slim")
        self.spark, self.pieces = spark, pieces_of(spark, source, options)
        files = list({each.file.name: each.file for each in self.pieces}.values())
        super().__init__(LocalEngine(), Source.of_many(files) if source.parts else files[0], options, keeps_text)
        self._layout: Layout | None = None

    @property
    def is_spread(self) -> bool:
        return True

    def layout(self) -> Layout:
        assert self._layout
        return self._layout

    def write_parts_plainly(self, place: Place) -> None:
        table = load_on_cluster(self.spark, self.source, self.options)
        kept = (column(name) for name in table.columns if not self.is_discarded(name))
        with parts_at(place, self.source, may_be_slimmed=True) as draft:
            write_table(self.spark, table.with_frame(table.frame.select(ROW, *kept)), draft, place.name, None)
        self._layout = table.layout

    def outcome(self, wishes: Wishes, place: Place | None, stages: list[str]) -> Outcome:
        pieces = self.pieces
        slimming = partial(_piece_input, bool(self.source.parts), self._keeps_text, self.is_discarded)

        agreed: dict[str, pl.DataFrame] = {}

        def attempt(trial: Trial) -> None:
            nonlocal agreed
            plan = trial.plan

            def tally(at: int) -> tuple[Tally, list[Read]]:
                source, given = slimming(pieces[at], False)
                own = Tally.of(plan, wishes, (block.cells for block in given.blocks()) if given else ())
                return own, [Read.of(pieces[at], source, given.readers[source.name] if given else None)]

            def merge(parts: list[tuple[Tally, list[Read]]]) -> tuple[Tally, list[Read]]:
                tallies, reads = [own for own, _ in parts], [read for _, own in parts for read in own]
                return Tally.merged(plan, wishes, tallies), reads

            self.spark.progress("Trying the plan", 0)
            whole, reads = self.spark.folded(len(pieces), tally, merge)
            self._layout = layout_of(self.source, self.options, pieces, reads)
            whole.tell(trial)
            agreed = whole.agreed()

        trial = tried(self.sample(), wishes, attempt)
        outcome, plan = Outcome(trial.plan, trial.height, trial.exceptions), trial.plan
        if not place:
            return outcome
        self.spark.progress("Writing", 0)
        with parts_at(place, self.source, may_be_slimmed=True) as draft:
            name = place.name
            made = self.spark.tasks(
                len(pieces),
                lambda at: _slim(
                    *slimming(pieces[at], True), pieces[at], wishes, plan, agreed, stages, draft / part_name(at, name)
                ),
            )
            by_file = groupby(zip(pieces, made, strict=True), lambda each: each[0].file.name)
            names = restored_names(self.source)
            files = [
                SlimmedInput(name=own, pieces=[each for _, (each, _) in found])
                for own, (_, found) in zip(names, by_file, strict=True)
            ]
            index = Index(
                input=self.source.name, several=bool(self.source.parts), is_values=self.is_values, files=files
            )
            with whole_at(draft / PARTS_INDEX) as file:
                file.write(index.model_dump_json(exclude_defaults=False).encode())
        sizes = {kind: sum(own.sizes.get(kind, 0) for _, own in made) for kind in ("input", "gzip", "table", "restore")}
        return replace(outcome, notes=tuple(dict.fromkeys(note for _, own in made for note in own.notes)), sizes=sizes)


def _piece_input(
    is_of_several: bool, may_keep_text: bool, is_discarded: Callable[[str], bool], piece: Piece, is_written: bool
) -> tuple[Source, SlimInput | None]:
    piece.file.check_unchanged()
    source, reader = opened(piece, is_of_several)
    if not reader or not any(block.width for block in reader.blocks()):
        return source, None
    given = SlimInput(LocalEngine(), source, piece.options, may_keep_text and is_written)
    given.is_discarded = is_discarded
    return source, given


def _slim(
    source: Source,
    given: SlimInput | None,
    piece: Piece,
    wishes: Wishes,
    plan: Plan,
    agreed: dict[str, pl.DataFrame],
    stages: list[str],
    place: Place,
) -> tuple[SlimmedPiece, Outcome]:
    if not given:  # it has no records, so it is small
        with source.open() as file:
            return SlimmedPiece(text=file.read()[len(piece.header) :].decode("latin-1")), Outcome(plan, 0, {})
    with scratch_folder() as here:
        outcome = written(given, wishes, path := (here / place.name), stages, plan=plan, agreed=agreed)
        put(beside(path), place.with_name(place.name + RESTORE))
        put(path, place)
        sizes = measured_sizes(source, path)
    sizes["input"] -= len(piece.header)
    return SlimmedPiece(part=place.name, header=len(piece.header)), replace(outcome, sizes=sizes)
