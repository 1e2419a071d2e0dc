"""A folder's index: JSON that names the version of its format, and may end with a checksum."""

import hashlib
import re

from pydantic import BaseModel, Field, ValidationError, create_model

from pumice.model.errors import InputError
from pumice.store.places import Place, source_at

_SEAL = re.compile(rb',"checksum":"[^"]{64}"}\s*\Z')


def sealed(text: bytes) -> bytes:
    """A JSON object with one more key: the SHA-256 of all that stands before it."""
    return b'%b,"checksum":"%b"}' % (text[:-1], hashlib.sha256(text[:-1]).hexdigest().encode())


def read_index[Index: BaseModel](path: Place, model: type[Index], key: str, version: int, if_damaged: str) -> Index:
    """The version under `key` is read first, since a later format may fit `model` in nothing else."""
    with source_at(path, may_be_empty=True).open() as file:
        text = file.read()
    damaged = InputError(f"{path} is damaged. {if_damaged}")
    try:
        head = create_model("Head", version=(int, Field(alias=key))).model_validate_json(text)
        if (found := dict(head)["version"]) != version:
            raise InputError(f"{path.parent} has format {found}, and this version reads {version}. Upgrade Pumice.")
        if (seal := _SEAL.search(text[-100:])) and sealed(text[: -len(seal[0])] + b"}") != text.rstrip():
            raise damaged
        return model.model_validate_json(text)
    except ValidationError as error:
        raise damaged from error
