"""A run folder that executors write and read. It is an ordinary one, but for its table being a folder of parts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from pumice.engines.engine import Engine
from pumice.jobs.cluster.reading import learn_digests, require_files, spark_of
from pumice.jobs.cluster.writing import check_apart, write_table
from pumice.model.compression import packing
from pumice.model.errors import InputError
from pumice.model.scratch import scratch_folder
from pumice.model.source import Source
from pumice.model.table import Table
from pumice.store import run_folder
from pumice.store.places import Place, folder_at, put, source_at, whole_at
from pumice.store.run_folder import MANIFEST, Manifest, RunFolder


def check_run_folder(place: Place, source: Source, force: bool) -> None:
    require_files(source, "A run folder")
    check_apart(place, source)
    if isinstance(place, Path):
        run_folder.files_to_replace(place, source, force)
    if not place.exists() or (place.is_dir() and not (names := {each.name for each in place.iterdir()})):
        return
    if not place.is_dir() or MANIFEST not in names or not names <= set(RunFolder.open(place).files):
        raise InputError(f"{place} holds files that are not from a run. Give -o a new or empty folder.")
    if not force:
        raise run_folder.in_the_way(place)


@contextmanager
def run_folder_at(
    engine: Engine, place: Place, force: bool, table: Table, manifest: Manifest, changed: list[str]
) -> Iterator[Path]:
    """The original and the table go straight there. The small files are written into the folder that this gives."""
    source, files = table.layout.source, table.layout.source.files
    with (
        folder_at(place, partial(check_run_folder, place, source, force)) as draft,
        scratch_folder() as here,
    ):

        def keep(at: int) -> None:
            with whole_at(draft / manifest.originals[at].stored) as file, packing(file, ".zst") as packed:
                files[at].copy_to(packed)

        engine.tasks(len(files), keep)
        write_table(
            spark_of(engine), table, draft / manifest.output, manifest.output, None if table.reshaped else changed
        )
        (here / MANIFEST).write_bytes(manifest.to_bytes())
        yield here
        for path in here.iterdir():
            put(path, draft / path.name)
        source.check_unchanged()


def stored_source(engine: Engine, run: RunFolder) -> Source:
    """The input, as it lies compressed in the folder."""
    files = [replace(source_at(run.path / each.stored, True), name=each.restored_as) for each in run.manifest.originals]
    source = Source.of_many(files) if run.manifest.several else files[0]
    learn_digests(spark_of(engine), source)
    if source.sha256 != run.manifest.input_sha256:
        raise InputError(f"{run.path} is damaged: it does not hold the input's bytes. Use a backup of the folder.")
    return source
