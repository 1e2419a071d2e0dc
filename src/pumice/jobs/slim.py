"""`slim`: measure redundancy, remove it, and keep the way back."""

import dataclasses
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, cast

from pumice.engines.engine import Engine
from pumice.formats.text import whole_text
from pumice.jobs.cluster.writing import check_parts
from pumice.jobs.inputs import Input, Location, Reading, engine_for, local_path, slimmed_notes, source_of
from pumice.jobs.outputs import Destination, file_at
from pumice.jobs.slim_input import SlimInput
from pumice.jobs.slim_output import Outcome, measured, table_format, written
from pumice.jobs.slim_result import Slimmed
from pumice.model.compression import split_compression
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import listed
from pumice.model.source import Source
from pumice.redundancy.planning import Plan
from pumice.redundancy.removals import CHOSEN, KINDS, Kind
from pumice.report.redundancy import report_files
from pumice.steps import Slim
from pumice.store.places import Place, place_of
from pumice.store.restore_file import RestoreFile, beside
from pumice.store.run_folder import RESTORE, check_output_file

if TYPE_CHECKING:
    from pumice.jobs.cluster.slimming import SpreadInput


Names = str | Sequence[str]


def slim(
    data: Input,
    output: Location | None = None,
    *,
    types: Names | None = None,
    single: bool = False,
    keep: Names = (),
    drop: Names = (),
    for_report: Input | None = None,
    discard: bool = False,
    protect: Names = (),
    delimiter: str | None = None,
    singles: Location | Sequence[str] | None = None,
    subtables: Location | Sequence[str] | None = None,
    target: str | None = None,
    reporter: str | None = None,
    same: Names = (),
    report: Location | None = None,
    recipe: Location | None = None,
    force: bool = False,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Slimmed:
    """Measure a table's redundancy. With `output`, write the table without it, and a restore file beside it.

    >>> import polars as pl
    >>> slim(pl.DataFrame({"id": [1, 2], "zone": "lan", "copy": [1, 2], "port": [80, 22]})).levels["total"]
    0.5
    """
    engine, options = engine_for(engine, data), ReadOptions.given(**reading)
    is_choosing = bool(keep) or for_report is not None
    kinds = _kinds(types, [] if is_choosing or discard else list(KINDS))
    if discard and not (is_choosing or drop):
        raise InputError("--discard is for columns that you choose. Give --keep, --drop or --for-report.")
    if single and not kinds:
        raise InputError("--single applies each type by itself, and none applies here. Name them with --types.")
    if single and recipe:
        raise InputError("--single makes a decision for each type, and a recipe holds one. Leave out --single.")
    given = input_for(engine, source := source_of(data, options, engine), options, not discard)
    if given.is_spread and not given.is_whole and (reporter or same):
        raise InputError("--reporter and --same compare all records in one process. Leave out --spark, or that option.")
    notes, kept = _report_fields(for_report, given) if for_report is not None else ([], [])
    wanted = {"--keep": keep, "--drop": drop, "--protect": protect, "--same": same}
    wanted |= {"--target": [target] if target else [], "--reporter": [reporter] if reporter else []}
    names = {option: given.named(each, option) for option, each in wanted.items()}
    step = Slim(
        types=kinds,
        keep=[*names["--keep"], *kept, *names["--protect"]] if is_choosing else None,
        drop=names["--drop"],
        discard=discard,
        protect=[*names["--protect"], *names["--target"]],
        delimiter=delimiter,
        singles=given.named(_lines(singles), "--singles"),
        subtables=_lines(subtables),
    )
    needed = [name for option in ("--protect", "--target", "--reporter", "--same") for name in names[option]]
    if clash := [name for name in (needed if discard else names["--protect"]) if step.is_chosen(name)]:
        raise InputError(
            f"{clash[0]} is chosen to leave the table, and another option needs it. Give only one of them."
        )
    place, report = None if output is None else place_of(output), local_path(report) if report else None
    others = [place_of(each) for each in (for_report, singles, subtables) if isinstance(each, str | Path)]
    if saved := file_at(recipe):
        saved.check(source, *others)
        if place and saved.place and str(saved.place.resolve()).removesuffix(RESTORE) == str(place.resolve()):
            raise InputError("--recipe names a file that -o writes. Give it another name.")
    result = slim_with(step, given, place, single, force, others)
    result = dataclasses.replace(
        result,
        notes=[*result.notes, *notes],
        target=target,
        reporter=reporter,
        same=names["--same"],
        report=report,
    )
    if saved:
        saved.write_text(result.recipe.to_yaml(), source)
    if report:
        for name, text in report_files(result):
            Destination.at(report / name).write_text(text, source)
    return result


def input_for(engine: Engine, source: Source, options: ReadOptions, keeps_text: bool) -> SlimInput:
    if engine.is_local:
        return SlimInput(engine, source, options, keeps_text)
    from pumice.jobs.cluster.reading import spark_of
    from pumice.jobs.cluster.slimming import SpreadInput

    return SpreadInput(spark_of(engine), source, options, keeps_text)


def _kinds(given: Names | None, default: list[Kind]) -> list[Kind]:
    if given is None:
        return default
    names = [
        name.strip().lower() for entry in ([given] if isinstance(given, str) else given) for name in entry.split(",")
    ]
    if unknown := [name for name in names if name not in KINDS]:
        raise InputError(f"There is no type {unknown[0]!r}. The types are {listed(KINDS, len(KINDS))}.")
    return cast(list[Kind], list(dict.fromkeys(names)))


def _lines(given: Location | Sequence[str] | None) -> list[str]:
    if not isinstance(given, str | os.PathLike):
        return list(given or ())
    return [line.strip() for line in whole_text(Source.of_file(local_path(given))).splitlines() if line.strip()]


def _report_fields(report: Input, given: SlimInput) -> tuple[list[str], list[str]]:
    """Notes, and the log's columns that a report uses or may use."""
    from pumice.matching.fields import match_fields

    theirs = SlimInput(given.engine, source_of(report, ReadOptions()), ReadOptions(), keeps_text=False).sample()
    matches = match_fields(theirs, given.sample())
    notes = [f"Kept {m.log}, which may be the report's {m.report}." for m in matches if m.decision == "possible"]
    notes += [f"Kept {listed(m.others)}, which may also be the report's {m.report}." for m in matches if m.others]
    notes += [
        f"No field was found for the report's {m.report}; name it with --keep." for m in matches if m.decision == "none"
    ]
    return notes, [
        name for each in matches if each.log and each.decision != "none" for name in (each.log, *each.others)
    ]


def slim_with(
    step: Slim,
    given: SlimInput,
    path: Place | None,
    single: bool = False,
    force: bool = False,
    others: Sequence[Place | None] = (),
) -> Slimmed:
    if all(map(step.is_chosen, given.names)) and (given.is_whole or not step.keep):
        raise InputError("No column would be left in the table. Choose one to keep.")
    steps = [step.model_copy(update={"types": [kind]}) for kind in step.types] if single else [step]
    paths = [path and (_named_for(path, each.types[0]) if single else path) for each in steps]
    for each in filter(None, paths):
        _check_output(each, given, force, others, bool(step.types) or not step.discard)
    if step.discard:
        given.named(step.drop, "The list of columns to discard")  # or a renamed one would stay, unnoticed
        given.is_discarded = step.is_chosen
    outcomes = [_outcome(each, given, place) for each, place in zip(steps, paths, strict=True)]
    layout, gone = given.layout(), {each.column for outcome in outcomes for each in outcome.plan.removals}
    notes = [
        *layout.notes,
        *slimmed_notes(given.source),
        *dict.fromkeys(note for each in outcomes for note in each.notes),
    ]
    if back := [
        each.column for each in step.removals or () if each.column in layout.columns and each.column not in gone
    ]:
        notes.append(f"No longer redundant, and so kept: {listed(back, 20)}.")
    if absent := [name for name in (*step.drop, *(step.keep or ())) if name not in layout.columns]:
        notes.append(f"This input has no {listed(absent, 20)}.")
    repeats = re.compile("|".join(["unparsed", *(re.escape(name) + "_[0-9]+" for name in step.drop)]))
    if step.discard and (risky := [n for n in layout.columns if repeats.fullmatch(n) and not step.is_chosen(n)]):
        notes.append(f"Values of the discarded columns may still be in {listed(risky)}. To be sure, discard those too.")
    return Slimmed(step, layout, outcomes, list(filter(None, paths)), notes, given)


def _outcome(step: Slim, given: SlimInput, place: Place | None) -> Outcome:
    spread = cast("SpreadInput", given) if given.is_spread else None
    if not place:
        return spread.outcome(step.wishes(), None, []) if spread else measured(given, step.wishes())
    if step.discard and not step.types:
        if spread:
            spread.write_parts_plainly(place)
        else:
            given.write_plainly(Destination.at(place))
            # It was the way back from what the table held before.
            beside(local_path(str(place))).unlink(missing_ok=True)
        kept = tuple(name for name in given.layout().columns if not step.is_chosen(name))
        return Outcome(Plan(kept, ()), given.layout().height, {})
    is_chosen = any(map(step.is_chosen, given.names)) and not step.discard
    wishes = step.wishes(typed=table_format(Path(place.name)) == "parquet" and not given.is_typed)
    stages = [CHOSEN] * is_chosen + list(step.types)
    return spread.outcome(wishes, place, stages) if spread else written(given, wishes, local_path(str(place)), stages)


def _named_for(path: Place, kind: str) -> Place:
    name, compression = split_compression(path.name)
    return path.with_name(f"{Path(name).stem}.{kind}{Path(name).suffix}{compression}")


def _check_output(
    place: Place, given: SlimInput, force: bool, others: Sequence[Place | None], restorable: bool
) -> None:
    if restorable:
        table_format(Path(place.name))
    if given.is_spread:
        check_output_file(place, *others, slims=True)
        return check_parts(place, given.source, may_be_slimmed=force)
    path, source = local_path(str(place)), given.source
    for each in path, beside(path):
        check_output_file(each, *source.paths, *others, slims=True)
    if force or not beside(path).exists():
        return
    advice = "Give -o another name, or replace it with slim --force."
    try:
        earlier = RestoreFile.open(beside(path)).manifest
    except InputError as error:
        raise InputError(f"{beside(path)} exists, and cannot be read. {advice}") from error
    if earlier.input_sha256 != source.sha256:
        raise InputError(f"{beside(path)} may be part of the only copy of an earlier {earlier.input}. {advice}")
