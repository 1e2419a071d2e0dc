"""Units of measure, by Pint, under the spellings that tables use. A conversion is a scale and an offset."""

import re
from functools import cache, lru_cache
from itertools import permutations
from typing import Any, NamedTuple

# Spellings that Pint lacks, or takes for something that no table means: mb for a millibarn, C for a coulomb.
_ALIASES = {
    **{"c": "degC", "f": "degF", "℃": "degC", "℉": "degF", "k": "kelvin", "centigrade": "degC"},
    **{"kb": "kB", "mb": "MB", "gb": "GB", "tb": "TB", "b": "B", "kib": "KiB", "mib": "MiB", "gib": "GiB"},
    **{"sqft": "ft**2", "sqm": "m**2", "fl oz": "floz", "oz": "floz", "kmh": "km/h", "kmph": "km/h", "kwh": "kWh"},
    **{"m": "minute", "'": "foot", '"': "inch", "st": "stone", "mt": "tonne"},
}
_UNCLEAR = {"gr", "ton", "tons"}  # grams or grains; long, short or metric
# Pint puts a prefix on anything, and so reads ft or pt as a tiny mass.
_PREFIXED = {
    "meter", "gram", "second", "liter", "byte", "bit", "watt", "watt_hour", "joule", "pascal", "newton", "hertz",
    "volt", "ampere", "ampere_hour", "calorie", "bar", "ohm", "mole",
}  # fmt: skip
_FAMILIES = (
    "mm cm m km inch foot yard mile nmi",
    "mg g kg tonne ounce pound stone short_ton long_ton carat troy_ounce",
    "ml l m**3 floz cup pint quart gallon tablespoon teaspoon imperial_gallon imperial_pint foot**3 oil_barrel",
    "cm**2 m**2 km**2 hectare inch**2 foot**2 yard**2 mile**2 acre",
    "m/s km/h mph knot foot/s",
    "ms s minute hour day week year",
    "degC degF kelvin",
    "Pa kPa hPa bar psi atm mmHg inHg",
    "J kJ cal kcal kWh BTU",
    "W kW hp metric_horsepower",
    "bit B kB MB GB TB KiB MiB GiB TiB",
    "degree radian",
    "N lbf kgf",
)


class Conversion(NamedTuple):
    scale: float
    offset: float


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry(on_redefinition="ignore")
    registry.define("international_acre = 43560 * foot ** 2")  # Pint's acre is of the survey foot, which is retired
    return registry


@lru_cache(4096)
def _unit(spelling: str) -> Any:
    # Pint would work out 9**9**9, so only what looks like a unit is passed on.
    if not re.fullmatch(r"(?:[^\W\d]|[° /²³]){1,40}(?:(?:\*\*|\^)?[23])?", spelling):
        return None
    try:
        for word in re.findall(r"[^\W\d²³]+", spelling):
            for prefix, unit, _ in _registry().parse_unit_name(word)[:1]:
                if word.lower() in _UNCLEAR or (prefix and unit not in _PREFIXED):
                    return None
        return _registry().parse_units(
            re.sub(r"^acres?$", "international_acre", re.sub(r"(?<=\w)([23])$", r"**\1", spelling))
        )
    except Exception:  # its parser raises many kinds
        return None


def _readings(spelling: str) -> list[Any]:
    bare = spelling.strip().removesuffix(".")
    small = bare.lower()
    alias = _ALIASES.get(small, "")
    # Mb is a megabit, but mb and MB are bytes.
    spellings = [alias, bare] if small in ("c", "f") or (small.endswith("b") and not bare.istitle()) else [bare, alias]
    spellings += [small, re.sub(r"^sq(?:uare|\.)? ?(\w+)$", r"\1**2", small), small.replace(" ", "_")]
    return [unit for each in spellings if each and (unit := _unit(each)) is not None]


def is_unit(spelling: str) -> bool:
    return bool(_readings(spelling))


@lru_cache(4096)
def conversion(given: str, wanted: str) -> Conversion | None:
    """How to turn a number of one unit into a number of another. None if they do not measure the same thing.

    >>> conversion("KM", "m"), conversion("km", "kg")
    (Conversion(scale=1000.0, offset=0.0), None)
    """
    for target in _readings(wanted)[:1]:
        for unit in _readings(given):
            base, target_base = (_registry().Quantity(1.0, each).to_base_units().units for each in (unit, target))
            if base == target_base:  # to Pint, bytes and degrees are alike plain numbers
                zero, many = (_registry().Quantity(amount, unit).to(target).magnitude for amount in (0.0, 1e6))
                return Conversion(float(f"{(many - zero) / 1e6:.15g}"), float(f"{zero:.13g}"))
    return None


@cache
def common_conversions() -> list[Conversion]:
    pairs = (pair for family in _FAMILIES for pair in permutations(family.split(), 2))
    return list(dict.fromkeys(found for pair in pairs if (found := conversion(*pair))))
