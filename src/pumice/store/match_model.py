"""A saved model of `dedupe`: Parquet with the compared cells and the cluster of every row, and the rest as JSON."""

import hashlib
import io
from pathlib import Path
from typing import BinaryIO

import polars as pl
from pydantic import BaseModel, ConfigDict

from pumice.matching.fellegi_sunter import Model
from pumice.matching.records.kinds import Kind
from pumice.model.errors import InputError
from pumice.model.source import Source

VERSION = "1"
CLUSTER = "__pumice_cluster__"
_VERSION_KEY, _SETTINGS_KEY, _CHECKSUM_KEY = "pumice.match_model", "pumice.settings", "pumice.checksum"
_SEAL = "pumice-sha256:"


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


def _sealed(data: bytes) -> bytes:
    """With the SHA-256 of the file, taken with zeros in its place. It is checked before Polars reads a damaged byte."""
    before, mark, after = data.rpartition(_SEAL.encode())
    if not mark:  # a model need not have one
        return data
    digest = hashlib.sha256(before + mark + b"0" * 64 + after[64:])
    return before + mark + digest.hexdigest().encode() + after[64:]


def write_model(file: BinaryIO, settings: Settings, rows: pl.DataFrame) -> None:
    metadata = {_VERSION_KEY: VERSION, _SETTINGS_KEY: settings.model_dump_json(), _CHECKSUM_KEY: _SEAL + "0" * 64}
    rows.write_parquet(buffer := io.BytesIO(), metadata=metadata)
    file.write(_sealed(buffer.getvalue()))


def is_model(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return _VERSION_KEY in pl.read_parquet_metadata(file)
    except pl.exceptions.PolarsError:
        return False


def read_model(path: Path) -> tuple[Settings, pl.DataFrame]:
    with Source.of_file(path).open() as file:
        data = file.read()
    try:
        if _sealed(data) != data:
            raise ValueError("the checksum does not match")
        written = pl.read_parquet_metadata(data)
        if written[_VERSION_KEY] != VERSION:
            raise InputError(
                f"{path} has format {written[_VERSION_KEY]}, and this version reads {VERSION}. Upgrade Pumice."
            )
        return Settings.model_validate_json(written[_SETTINGS_KEY]), pl.read_parquet(data)
    except (pl.exceptions.PolarsError, KeyError, ValueError) as error:
        raise InputError(f"{path} is not a model, or is damaged. Give a file that --save-model wrote.") from error
