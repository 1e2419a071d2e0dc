"""The parts of people's names and phone numbers."""

import re
from functools import lru_cache
from typing import Any

from pumice.synthesis.library.catalog import RARE, function, register
from pumice.values.contacts import phone_number

_NAME = r"""^[\p{L}\p{M}.,'’"() -]{1,80}$"""
_PHONE = r"^\+?[0-9 ()./-]{7,24}$"
_WITH_COUNTRY = r"^\+[0-9 ()./-]{7,24}$"
_COMPANY_FORMS = (
    r"inc|incorporated|corp|corporation|co|company|ltd|limited|llc|llp|lp|plc|gmbh|ag|s\.?a|b\.?v|n\.?v|pty"
)


@lru_cache(64)
def _name(text: str) -> Any:
    import nameparser

    return nameparser.parse(text)


for _part, _words in {
    "given": "given name",
    "middle": "middle name",
    "family": "family name",
    "title": "title",
    "suffix": "suffix",
    "nickname": "nickname",
}.items():
    register(
        f"{_part} of name",
        f"the {_words} in {{0}}",
        lambda text, part=_part: getattr(_name(text), part),
        _NAME,
        0.75,
        "text to cut",
        slow=True,
    )


@function("the name {0}, capitalised", _NAME, RARE)
def capitalised_name(text: str) -> str:
    return re.sub(r"\bMc([a-z])", lambda found: "Mc" + found[1].upper(), text.title())


@function("the company {0} without its legal form", cost=1.0)
def company_name(text: str) -> str:
    return re.sub(rf"(?i)(?:,?\s+(?:&\s+)?(?:{_COMPANY_FORMS})\.?)+$", "", text)


for _style in "e164", "international", "national":
    register(
        f"phone as {_style}",
        f"the phone number {{0}} in {_style} form, North American if it names no country",
        lambda text, style=_style: phone_number(text, "US", style),
        _PHONE,
        RARE,
        "text to cut",
        slow=True,
    )


@function("the country of the phone number {0}", _WITH_COUNTRY, RARE, "text to cut", slow=True)
def phone_country(text: str) -> str | None:
    import phonenumbers

    number = phone_number(text, None)
    return number and phonenumbers.region_code_for_number(phonenumbers.parse(number))


@function("the calling code of the phone number {0}", _WITH_COUNTRY, RARE, slow=True)
def calling_code(text: str) -> int | None:
    import phonenumbers

    return phonenumbers.parse(number).country_code if (number := phone_number(text, None)) else None
