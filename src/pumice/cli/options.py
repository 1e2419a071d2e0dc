"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Annotated, Any

import typer

import pumice


def output_option(text: str, metavar: str = "FILE") -> Any:
    return typer.Option("--output", "-o", metavar=metavar, help=text)


def columns_option(text: str) -> Any:
    return typer.Option(metavar="COLS", help=text)


def file_option(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text)


def choice_option(metavar: str, text: str, choices: Sequence[str]) -> Any:
    """The choices go in place of {} in the help, and to the shell. The job is the one that checks them."""
    return typer.Option(metavar=metavar, help=text.format(", ".join(choices)), autocompletion=lambda: list(choices))


Inputs = Annotated[
    list[str], typer.Argument(metavar="INPUT", help="Files of one kind, a folder, a glob, - or a postgresql:// URL.")
]
Output = Annotated[str | None, output_option("The result. Its extension picks the format; - is standard output.")]
OutputOrDatabase = Annotated[
    str | None,
    output_option("The result. Its extension picks the format; - is standard output. Or a postgresql:// URL."),
]
RunFolder = Annotated[str | None, output_option("The run folder. [default: NAME-clean]", "DIR")]
Problems = Annotated[str | None, file_option("Write every value that a step could not handle, with the reason.")]
Exceptions = Annotated[str | None, file_option("Hold back the rows that a step cannot handle, and write them here.")]
Corrected = Annotated[list[str] | None, file_option("An exceptions file that you corrected. Give the oldest first.")]
NamedInputs = Annotated[
    list[str] | None, typer.Option("--input", metavar="NAME=FILE", help="The file for a table that steps name.")
]
Written = Annotated[list[str] | None, typer.Option("--write", metavar="NAME=FILE", help="Also write a named table.")]
SavedRecipe = Annotated[
    str | None, typer.Option("--recipe", metavar="FILE", help="Save the steps, to replay with apply.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")]
Columns = Annotated[list[str] | None, columns_option("Use only these columns, separated by commas.")]
NoValues = Annotated[bool, typer.Option("--no-values", help="Leave the data's values out of the HTML page.")]
ToTable = Annotated[
    str | None, typer.Option(metavar="NAME", help="Write the table into PostgreSQL, in one transaction.")
]
Append = Annotated[bool, typer.Option("--append", help="With --to-table: add to a table that exists.")]
Replace = Annotated[bool, typer.Option("--replace", help="With --to-table: replace a table that exists.")]

# Named here, since their home imports Polars. A test holds the two together.
FORMATS = (
    *("delimited", "excel", "json", "jsonl", "parquet", "arrow"),
    *("zeek", "w3c", "keyvalue", "cef", "leef", "syslog", "timed", "access", "evtx"),
)
READING: dict[str, tuple[Any, str, str]] = {
    "format": (str, "NAME", "The input's format: {}; or csv, tsv, xlsx or ndjson. Guessed, like the options below."),
    "sheet": (str, "NAME", "A workbook's sheet, by name or by its number from 1."),
    "encoding": (str, "NAME", "The text's encoding, such as cp1252."),
    "separator": (str, "CHAR", "What stands between cells: a character, or 'tab'."),
    "quote": (str, "CHAR", "The quote character, or '' for none."),
    "escape": (str, "CHAR", "A backslash if one escapes quotes, or ''."),
    "skip_lines": (int, "N", "Lines above the header."),
    "header_rows": (int, "N", "Rows of the header; 0 if there is none."),
    "footer_rows": (int, "N", "Rows of totals or notes at the end."),
    "pattern": (str, "REGEX", "Read each line with this expression; its named groups are the columns."),
    "table": (str, "NAME", "With a postgresql:// URL: the table to read."),
    "query": (str, "SQL", "With a postgresql:// URL: the SELECT to read."),
}
SPARK: dict[str, tuple[Any, str, str]] = {
    "spark": (str, "MASTER", "Run on Spark: local[*], spark://HOST:PORT or yarn. Files may then be on hdfs://."),
    "spark_conf": (list[str], "K=V", "A setting for Spark. Give it once for each."),
}


def by_name(pairs: list[str] | None, option: str) -> dict[str, str]:
    """The files of an option that is given as NAME=FILE."""
    files: dict[str, str] = {}
    for name, _, file in (pair.partition("=") for pair in pairs or ()):
        if not file or name in files:
            raise pumice.InputError(f"{option} takes NAME=FILE, once for each name.")
        files[name] = file
    return files


def reading_options(context: typer.Context) -> dict[str, Any]:
    return {name: value for name, value in context.params.items() if name in READING}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for reading an input. They reach the job through the command's context."""
    return _with(command, READING)


def with_spark_options(command: Callable[..., None]) -> Callable[..., None]:
    return _with(command, SPARK)


def _with(command: Callable[..., None], added: dict[str, tuple[Any, str, str]]) -> Callable[..., None]:
    @wraps(command)
    def without_them(**arguments: object) -> None:
        command(**{name: value for name, value in arguments.items() if name not in added})

    def option(name: str, metavar: str, text: str) -> Any:
        return (
            choice_option(metavar, text, FORMATS)
            if name == "format"
            else typer.Option("--" + name.replace("_", "-"), metavar=metavar, help=text)
        )

    options = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, option(name, metavar, text)],
        )
        for name, (kind, metavar, text) in added.items()
    ]
    signature = inspect.signature(command)
    without_them.__signature__ = signature.replace(parameters=[*signature.parameters.values(), *options])  # type: ignore[attr-defined]
    without_them.__annotations__ = command.__annotations__ | {each.name: each.annotation for each in options}
    return without_them
