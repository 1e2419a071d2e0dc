"""Recipe: how to read the input, then steps in order, as YAML that a person can read and edit."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from pumice.model.errors import InputError, first_problem
from pumice.model.layout import ReadOptions
from pumice.model.phrases import listed, on_one_line
from pumice.model.source import Source
from pumice.model.step import STEPS, Step, TableName

VERSION = 1
_Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class _Loader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
    """The base loader leaves every scalar as text, so a typed 01001 or no stays as it was typed."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """PyYAML would keep the last of two equal keys, and so a second `steps:` would drop the first's."""
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} comes twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping


def read_yaml(text: str | bytes, name: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except RecursionError:
        raise InputError(f"{name} is nested too deeply. Check its brackets.") from None
    except yaml.YAMLError as error:
        problem = re.sub(r'\s+in "<[^>]*>",', " at", " ".join(str(error).split()))
        raise InputError(f"{name} is not valid YAML: {problem}.") from error


class Origin(BaseModel):
    """The run that made a recipe. On the same input, a replay reuses its guesses and must give its output."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input_sha256: str
    guessed: ReadOptions
    output_sha256: str | None = None


class Declared(ReadOptions):
    """A named input: its file, and how to read it. With no file, the call must give one."""

    file: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_file_name(cls, given: object) -> object:
        return {"file": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_local(self) -> Self:
        if "://" in self.file:
            raise ValueError("give a file; a recipe holds no URL")
        return self

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(exclude={"file"}))

    def entry(self) -> object:
        return {"file": self.file, **options} if (options := self.options.settled()) else self.file


class _Entry(BaseModel):
    model_config = ConfigDict(extra="allow")

    skip: bool = False


class _Document(BaseModel):
    model_config = ConfigDict(extra="forbid")

    recipe: int
    read: ReadOptions = ReadOptions()
    origin: Origin | None = None
    inputs: dict[TableName, Declared] = {}
    steps: list[_Entry] = []


@dataclass(frozen=True)
class Recipe:
    steps: tuple[Step, ...] = ()
    read: ReadOptions = field(default_factory=ReadOptions)  # holds for every main input
    origin: Origin | None = None
    inputs: Mapping[str, Declared] = field(default_factory=dict)
    skipped: tuple[tuple[int, Step], ...] = ()  # switched off; each with its place among all the entries

    @property
    def entries(self) -> list[tuple[Step, bool]]:
        """Every step in order, and whether it runs."""
        entries = [(step, True) for step in self.steps]
        for place, step in self.skipped:
            entries.insert(place, (step, False))
        return entries

    def having(self, entries: Sequence[tuple[Step, bool]]) -> Self:
        skipped = tuple((place, step) for place, (step, runs) in enumerate(entries) if not runs)
        return replace(self, steps=tuple(step for step, runs in entries if runs), skipped=skipped)

    def made_from(self, source: Source) -> bool:
        return self.origin is not None and self.origin.input_sha256 == source.sha256

    def options_for(self, source: Source) -> ReadOptions:
        """Another file is guessed at afresh: last month's encoding could garble it without a sign."""
        return self.read.over(self.origin.guessed) if self.origin and self.made_from(source) else self.read

    def giving(self, output_sha256: str | None) -> Self:
        """The same recipe, with the output to expect from its own input."""
        return replace(self, origin=self.origin and self.origin.model_copy(update={"output_sha256": output_sha256}))

    def to_yaml(self) -> str:
        head: dict[str, object] = {"recipe": VERSION, "read": self.read.settled()}
        if self.origin:
            head["origin"] = self.origin.model_dump(exclude_none=True)
        if self.inputs:
            head["inputs"] = {name: each.entry() for name, each in self.inputs.items()}
        parts = ["# Replay with: pumice apply recipe.yaml INPUT -o OUTPUT\n", _dump(head, flow=False)]
        parts.append("steps:\n" if self.entries else "steps: []\n")
        numbers = count(1)
        for step, runs in self.entries:
            sentence = on_one_line(step.describe())
            fields = {"step": step.name, **({} if runs else {"skip": True}), **step.to_dict()}
            nested = any(isinstance(value, list) for value in fields.values())
            parts.append(
                f"\n# {next(numbers) if runs else 'Off'}. {sentence}\n{_dump([fields], flow=None if nested else False)}"
            )
        return "".join(parts)

    @classmethod
    def from_yaml(cls, text: str | bytes, name: str = "The recipe") -> Self:
        loaded = read_yaml(text, name)
        # An emptied list of steps is left as a bare key, which this loader reads as "".
        fields = {key: value for key, value in loaded.items() if value != ""} if isinstance(loaded, dict) else {}
        if not isinstance(fields.get("recipe"), str):
            raise InputError(f"{name} is not a recipe: it has no line 'recipe: {VERSION}'. Give a run's recipe.yaml.")
        if fields["recipe"] != str(VERSION):
            raise InputError(f"{name} has format {fields['recipe']}, and this version reads {VERSION}. Upgrade Pumice.")
        try:
            document = _Document.model_validate(fields)
        except ValidationError as error:
            raise InputError(f"{name} has a fault in {first_problem(error)}.") from error
        entries = [
            (step_from(dict(entry.model_extra or {}), f"{name}, step {number}"), not entry.skip)
            for number, entry in enumerate(document.steps, 1)
        ]
        return cls((), document.read, document.origin, document.inputs).having(entries)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        with Source.of_file(Path(path)).open() as file:
            return cls.from_yaml(file.read(), str(path))


def _dump(data: object, flow: bool | None) -> str:
    return str(yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=flow, width=999))


def step_from(entry: dict[str, Any], place: str) -> Step:
    if not isinstance(name := entry.pop("step", ""), str):
        raise InputError(f"{place}: 'step' takes one name, such as trim.")
    if name not in STEPS:
        close = difflib.get_close_matches(name, STEPS, 1)
        advice = f"Did you mean {close[0]}?" if close else f"The steps are {listed(sorted(STEPS), len(STEPS))}."
        raise InputError(f"{place}: there is no step {name!r}. {advice}")
    try:
        return STEPS[name].model_validate(entry)
    except ValidationError as error:
        raise InputError(
            f"{place} ({name}) has a fault{' in' if error.errors()[0]['loc'] else ':'} {first_problem(error)}."
        ) from error
