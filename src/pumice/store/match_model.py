"""A saved model of `dedupe`: Parquet with the compared cells and the cluster of every row, and the rest as JSON."""

import hashlib
from pathlib import Path
from typing import BinaryIO

import polars as pl
from pydantic import BaseModel, ConfigDict

from pumice.matching.fellegi_sunter import Model
from pumice.matching.records.kinds import Kind
from pumice.model.errors import InputError
from pumice.model.source import Source
from pumice.store.slimmed import digest_values

VERSION = "1"
CLUSTER = "__pumice_cluster__"
_VERSION_KEY, _SETTINGS_KEY, _CHECKSUM_KEY = "pumice.match_model", "pumice.settings", "pumice.checksum"
_UNREADABLE = pl.exceptions.PolarsError, pl.exceptions.PanicException


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kinds: dict[str, Kind]
    block: list[str]
    threshold: float
    swaps: list[tuple[str, str]]
    by_columns: bool  # or else whole records are compared
    model: Model
    rivals: tuple[Model, ...]
    shift: float


def _checksum(settings: str, rows: pl.DataFrame) -> str:
    digest = hashlib.sha256(repr([settings, *rows.columns]).encode())
    for block in rows.iter_slices():
        digest_values(digest, block)
    return digest.hexdigest()


def write_model(file: BinaryIO, settings: Settings, rows: pl.DataFrame) -> None:
    text = settings.model_dump_json()
    rows.write_parquet(
        file, metadata={_VERSION_KEY: VERSION, _SETTINGS_KEY: text, _CHECKSUM_KEY: _checksum(text, rows)}
    )


def is_model(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return _VERSION_KEY in pl.read_parquet_metadata(file)
    except _UNREADABLE:
        return False


def read_model(path: Path) -> tuple[Settings, pl.DataFrame]:
    with Source.of_file(path).open() as file:
        data = file.read()
    try:
        written = pl.read_parquet_metadata(data)
        if written[_VERSION_KEY] != VERSION:
            raise InputError(
                f"{path} has format {written[_VERSION_KEY]}, and this version reads {VERSION}. Upgrade Pumice."
            )
        text, rows = written[_SETTINGS_KEY], pl.read_parquet(data)
        if written.get(_CHECKSUM_KEY) not in (None, _checksum(text, rows)):
            raise ValueError("the checksum does not match")
        return Settings.model_validate_json(text), rows
    except (*_UNREADABLE, OSError, KeyError, ValueError) as error:
        raise InputError(f"{path} is not a model, or is damaged. Give a file that --save-model wrote.") from error
