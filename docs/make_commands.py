"""Writes commands.md from the program's own help: python docs/make_commands.py"""

import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from typer import Context
from typer.main import get_command

from pumice.cli.main import app
from pumice.cli.options import READING, SPARK

PAGE = Path(__file__).with_name("commands.md")
_HEAD = """\
# Commands

<!-- Made from the program's help. Change that, then run: python docs/make_commands.py -->

[Running Pumice](running.md) has what holds for every command: inputs, outputs, `--json` and the exit status."""
_TOPICS = {
    "archive.md": "ingest query verify",
    "cleaning.md": "clean",
    "examples.md": "fill",
    "fields.md": "fields",
    "matching.md": "dedupe link",
    "outliers.md": "outliers",
    "profile.md": "profile",
    "pseudonymize.md": "pseudonymize",
    "rules.md": "discover check associations rules",
    "run-folder.md": "apply restore",
    "running.md#outputs": "convert",
    "slim.md": "slim",
    "steps.md": "transform",
    "teaching.md#labels": "label",
    "workbench.md": "ui",
}
_SHARED = {"Reading options": READING, "Spark options": SPARK}


def commands(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        yield from commands(command, f"{name} ") if hasattr(command, "commands") else [(prefix + name, command)]


def _table(command: Any, parameters: Iterable[Any]) -> str:
    lines = ["| option | meaning |", "| --- | --- |"]
    for parameter in parameters:
        name, text = parameter.get_help_record(Context(command))
        name = parameter.metavar if parameter.param_type_name == "argument" else name
        cells = f"`{name}`", re.sub(r"([*<])", r"\\\1", " ".join(text.split()))
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines)


def _is_shared(parameter: Any) -> bool:
    return any(parameter.name in group for group in _SHARED.values())


def _section(name: str, command: Any) -> Iterator[str]:
    usage = " ".join(command.collect_usage_pieces(Context(command))[1:]).replace("{", "").replace("}", "")
    yield f"## pumice {name} {usage}"
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        if paragraph.startswith("\b\nExamples:"):
            yield "```sh\n" + textwrap.dedent(paragraph.split("\n", 2)[2]) + "\n```"
        else:
            yield f"```{paragraph[1:]}\n```" if paragraph.startswith("\b") else paragraph
    yield _table(command, (each for each in command.params if not _is_shared(each)))
    names = {each.name for each in command.params}
    shared = [f"[{title}](#{title.lower().replace(' ', '-')})" for title, own in _SHARED.items() if names >= set(own)]
    (topic,) = (page for page, own in _TOPICS.items() if name.split()[0] in own.split())
    yield f"Also takes: {', '.join(shared)}. " * bool(shared) + f"See [{topic.partition('#')[0]}]({topic})."


def page() -> str:
    root: Any = get_command(app)
    clean, own = root.commands["clean"], dict(commands(root))
    parts = [_HEAD, "## Before the command", _table(root, root.params)]
    for title, group in _SHARED.items():
        parts += [f"## {title}", _table(clean, (each for each in clean.params if each.name in group))]
    parts += [part for name, command in own.items() for part in _section(name, command)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_bytes(page().encode())
