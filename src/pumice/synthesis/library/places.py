"""The parts of postal addresses in the United States, and the names and codes of countries, states and languages."""

from functools import cache, lru_cache

from pumice.synthesis.library.catalog import RARE, function, register

_ADDRESS = r"^(?=.*[0-9])(?=.*\p{L}{2}).{0,200}\s.*\s"
_NAME = r"^\p{L}[\p{L} .,'()-]{1,50}$"
_PARTS = {
    "house number": ("AddressNumber",),
    "street": ("StreetName",),
    "street address": ("AddressNumber", "StreetName"),
    "unit": ("Occupancy", "Subaddress"),
    "city": ("PlaceName",),
    "state": ("StateName",),
    "postal code": ("ZipCode",),
}


@lru_cache(64)
def _labelled(text: str) -> list[tuple[str, str]]:
    import usaddress

    words: list[tuple[str, str]] = usaddress.parse(text)
    last, label = words[-1]
    # With no code after it, a state that is spelled out is taken for the end of the city.
    if label == "PlaceName" and words[-2][1] == label and last.casefold() in _entries("state"):
        words[-1] = last, "StateName"
    return words


def _address_part(text: str, labels: tuple[str, ...]) -> str:
    return " ".join(word for word, label in _labelled(text) if label.startswith(labels)).strip(",;")


for _part, _labels in _PARTS.items():
    register(
        f"{_part} of address",
        f"the {_part} in the address {{0}}",
        lambda text, labels=_labels: _address_part(text, labels),
        _ADDRESS,
        RARE,
        "text to cut",
        slow=True,
    )


@cache
def _entries(kind: str) -> dict[str, dict[str, str]]:
    """Each entry's spellings by their kind, under each of those spellings."""
    import pycountry
    from babel import Locale

    english = Locale("en")
    if kind == "country":
        entries = [
            {"code": c.alpha_2, "long code": c.alpha_3, "name": english.territories[c.alpha_2], "ISO name": c.name}
            for c in pycountry.countries
        ]
        aliases = {"uk": "gb", "great britain": "gb", "united states of america": "us", "uae": "ae", "turkey": "tr"}
    elif kind == "state":
        states = (each for country in ("CA", "US") for each in pycountry.subdivisions if each.country_code == country)
        entries, aliases = [{"code": each.code[3:], "name": each.name} for each in sorted(states, key=str)], {}
    else:
        entries = [{"code": code, "name": name} for code, name in english.languages.items() if len(code) == 2]
        aliases = {}
    found = {spelling.casefold(): entry for entry in entries for spelling in entry.values()}
    return found | {alias: found[code] for alias, code in aliases.items()}


for _kind, _forms in {
    "country": ("code", "long code", "name", "ISO name"),
    "state": ("code", "name"),
    "language": ("code", "name"),
}.items():
    for _form in _forms:
        register(
            f"{_kind} {_form}",
            f"the {_form} of the {_kind} {{0}}",
            lambda text, kind=_kind, form=_form: _entries(kind)[text.replace(".", "").casefold()][form],
            _NAME,
            0.9 + 0.15 * (_form == "ISO name"),
            slow=True,
        )


@function("the code of the state in the address {0}", _ADDRESS, RARE + 0.15, slow=True)
def state_code_of_address(text: str) -> str:
    return _entries("state")[_address_part(text, _PARTS["state"]).casefold()]["code"]
