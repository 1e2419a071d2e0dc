"""Standardisers for phone numbers, e-mail addresses, URLs and IP addresses."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

import polars as pl
from pydantic import AfterValidator

from pumice.steps.column_step import Conversion
from pumice.values import contacts
from pumice.values.domains import PATTERNS


class _Standardiser(Conversion):
    what: ClassVar[str]
    standard: ClassVar[str] = "$^"  # a pattern for the plain values that need no change, and so no Python

    @abstractmethod
    def standardised(self, value: str) -> str | None: ...

    def describe(self) -> str:
        return f"{self.place} write each {self.what} in its standard form."

    def converted(self, text: pl.Series) -> pl.Series:
        places = (~text.str.contains(f"^(?:{self.standard})$")).arg_true()
        made = pl.Series(list(map(self.standardised, text.gather(places))), dtype=pl.String)
        return text.clone().scatter(places, made) if len(places) else text

    def reason(self, text: pl.Series) -> str:
        return f"is no valid {self.what}"


def _region(code: str) -> str:
    import phonenumbers

    if (region := code.upper().replace("UK", "GB")) not in phonenumbers.SUPPORTED_REGIONS:
        raise ValueError(f"{code!r} is no country's code; try US, GB or DE")
    return region


class Phones(_Standardiser):
    name = "phones"
    what = "phone number"
    positional = "column", "region"
    region: Annotated[str, AfterValidator(_region)] | None = None  # of the numbers that name no country
    to: contacts.PhoneStyle = "e164"

    def standardised(self, value: str) -> str | None:
        return contacts.phone_number(value, self.region, self.to)

    def reason(self, text: pl.Series) -> str:
        return "is not one whole phone number" + ("" if self.region else " with its country; give region=")


class Emails(_Standardiser):
    name = "emails"
    what = "e-mail address"
    standard = r"[a-z0-9]{1,30}(?:[._][a-z0-9]{1,15}){0,2}@(?:[a-z0-9]{1,40}\.){1,3}(?:com|org|net|edu|gov|[a-z]{2})"
    lower: bool = False  # the part before the @ too

    def standardised(self, value: str) -> str | None:
        address = contacts.email_address(value)
        return address and (address.lower() if self.lower else address)


class Urls(_Standardiser):
    name = "urls"
    what = "URL"
    standard = r"https?://[a-z0-9-]+(?:\.[a-z0-9-]+)*(?:/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*(?:/[A-Za-z0-9_~-]*)(?:\?[A-Za-z0-9=&._~-]*)?"
    scheme: Literal["http", "https"] | None = None  # for URLs that have none

    def standardised(self, value: str) -> str | None:
        return contacts.url(value, self.scheme)


class Ips(_Standardiser):
    name = "ips"
    what = "IP address"
    standard = PATTERNS["IP address"]

    def standardised(self, value: str) -> str | None:
        return contacts.ip_address(value)
