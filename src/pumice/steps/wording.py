"""A step as one line of words: its name, values in the order of `positional`, and `field=value` for the rest.

Before it, `result =` names what it makes, and `table:` what it works on.
"""

import re
import shlex
from collections.abc import Mapping
from typing import Any, get_origin

from pumice.model.errors import InputError
from pumice.model.recipe import read_yaml, step_from
from pumice.model.step import STEPS, TABLE_NAME, Step
from pumice.steps.column_step import comma_list

_REPEATED = "pattern", "example"  # settings that may be given several times
_LINE = rf"(?s)\s*(?:(?P<result>{TABLE_NAME})\s*=\s*)?(?:(?P<table>{TABLE_NAME})\s*:\s*)?(?P<step>\S*)(?P<rest>.*)"


def step_of(given: Step | str | Mapping[str, Any], place: str) -> Step:
    """
    >>> step_of("split name ', ' into=last,first", "Step 1").into
    ['last', 'first']
    """
    if isinstance(given, Step):
        return given
    if isinstance(given, Mapping):
        return step_from(dict(given), place)
    if not isinstance(given, str):
        raise InputError(f"{place} must be a text, a dict or a Step.")
    if re.search("[\ud800-\udfff]", given):  # how Python passes on such bytes
        raise InputError(f"{place} has bytes that are not UTF-8. Set the terminal, or save the script, to UTF-8.")
    if given.lstrip().startswith("{"):
        return step_from(read_yaml(given, place), place)
    line = re.match(_LINE, given).groupdict()  # type: ignore[union-attr]
    if (name := line["step"].replace("-", "_")) not in STEPS:
        return step_from({"step": name}, place)
    tables = {key: line[key] for key in ("table", "result") if line[key]}
    return step_from({"step": name, **tables, **_fields(STEPS[name], line["rest"], place)}, place)


def _fields(kind: type[Step], text: str, place: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if kind.takes_rest:  # a condition has its own quotes
        found = (
            re.match(r"(?s)(.*?)(?:^|\s)where[\s=]\s*(.*)", text)
            if kind.positional or re.match(r"\s*where\b", text)
            else None
        )
        text, rest = found.groups() if found else (text, "") if kind.positional else ("", text)
        fields |= {kind.takes_rest: rest.strip()} if rest.strip() else {}
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""  # patterns and paths keep their backslashes
    try:
        parts = list(words)
    except ValueError:
        raise InputError(
            f"{place} has a quote that is never closed. Put a value that has one in the other kind."
        ) from None
    mapping = next((name for name, field in kind.model_fields.items() if get_origin(field.annotation) is dict), None)
    waiting = list(kind.positional)
    for part in parts:
        key, is_pair, value = part.partition("=")
        if mapping and is_pair and not waiting and key not in kind.settings:
            fields.setdefault(mapping, {})[key] = value
        elif is_pair and (key := key.replace("-", "_")) in kind.model_fields:
            value = {r"\t": "\t", r"\n": "\n"}.get(value, value) if key == "separator" else value
            is_repeated = key in _REPEATED and get_origin(kind.model_fields[key].annotation) is list
            fields[key] = [*fields.get(key, []), value] if is_repeated else value
            waiting = [name for name in waiting if name != key]
        elif is_pair and key.isidentifier() and waiting[:1] not in (["pattern"], ["new"], ["value"]):
            raise InputError(f"{place} ({kind.name}) has no setting {key}=. It takes {', '.join(kind.model_fields)}.")
        elif waiting == ["columns"]:
            fields["columns"] = [*fields.get("columns", []), *filter(None, comma_list(part))]  # type: ignore[call-overload]
        elif waiting:
            fields[waiting.pop(0)] = part
        else:
            advice = (
                "Write old=new."
                if mapping
                else f"Quote a value that has spaces. It takes {', '.join(kind.model_fields)}."
            )
            raise InputError(f"{place} ({kind.name}) has one value too many: {part!r}. {advice}")
    return fields
