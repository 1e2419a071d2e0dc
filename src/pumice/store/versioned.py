"""Reading a folder's index, which is JSON that names the version of its format."""

from typing import TypeVar

from pydantic import BaseModel, Field, ValidationError, create_model

from pumice.model.errors import InputError
from pumice.store.places import Place, source_at

Index = TypeVar("Index", bound=BaseModel)


def read_index(path: Place, model: type[Index], key: str, version: int, if_damaged: str) -> Index:
    """The version under `key` is read first, since a later format may fit `model` in nothing else."""
    with source_at(path).open() as file:
        text = file.read()
    try:
        head = create_model("Head", version=(int, Field(alias=key))).model_validate_json(text)
        if (found := dict(head)["version"]) != version:
            raise InputError(f"{path.parent} has format {found}, and this version reads {version}. Upgrade Pumice.")
        return model.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"{path} is damaged. {if_damaged}") from error
