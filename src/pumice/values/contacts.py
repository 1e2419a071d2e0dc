"""The standard spelling of a phone number, an e-mail address, a URL and an IP address. None for what is not one."""

import ipaddress
import re
from typing import Literal
from urllib.parse import quote, urlsplit

PhoneStyle = Literal["e164", "international", "national"]
_DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21, "ws": 80, "wss": 443}


def phone_number(text: str, region: str | None, style: PhoneStyle = "e164") -> str | None:
    """`region` is the country of numbers that are written without theirs.

    >>> phone_number("020 7946 0018", "GB")
    '+442079460018'
    """
    import phonenumbers

    try:
        number = phonenumbers.parse(text, region, keep_raw_input=True)
    except phonenumbers.NumberParseException:
        return None
    # The library skips words around a number, and E.164 has no place for an extension.
    words = set(re.findall(r"[^\W\d]+", text.lower())) - {"tel", "phone", "x", "ext", "extension"}
    whole = phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE
    if words or not whole or (number.extension and style == "e164"):
        return None
    abroad = style == "national" and region and number.country_code != phonenumbers.country_code_for_region(region)
    return phonenumbers.format_number(
        number, getattr(phonenumbers.PhoneNumberFormat, "INTERNATIONAL" if abroad else style.upper())
    )


def email_address(text: str) -> str | None:
    """The domain is put in small letters. The part before it may tell case apart, so it stays.

    >>> email_address("mailto:Ann@Example.COM")
    'Ann@example.com'
    """
    from email_validator import EmailNotValidError, validate_email

    try:
        bare = re.sub(r"(?i)^mailto:", "", text.strip())
        return validate_email(
            bare, check_deliverability=False, allow_display_name=True, test_environment=True
        ).normalized
    except EmailNotValidError:
        return None


def url(text: str, scheme: str | None = None) -> str | None:
    """The normal form of RFC 3986, sections 6.2.2 and 6.2.3. `scheme` is for URLs that have none.

    >>> url("HTTP://Example.com:80/a/../%7euser?q=a b")
    'http://example.com/~user?q=a%20b'
    """
    text = text.strip()
    has_scheme = bool(re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", text))
    try:
        parts = urlsplit(whole := text if has_scheme else "//" + text)
        port = parts.port
    except ValueError:
        return None
    host = parts.hostname or ""
    named = re.fullmatch(r"[\w-]+(?:\.[\w-]+)*\.?", host) and (has_scheme or ("." in host and "@" not in parts.netloc))
    if not (named or ":" in host) or re.search(r"[\x00-\x1f]", text):
        return None
    scheme = parts.scheme or scheme
    user, at, _ = parts.netloc.rpartition("@")
    place = user + at + (f"[{host}]" if ":" in host else host)
    place += "" if port in (None, _DEFAULT_PORTS.get(scheme or "")) else f":{port}"
    after_path = whole.partition("//")[2][len(parts.netloc) + len(parts.path) :]
    path = _without_dots(_percent_encoded(parts.path)) or "/" * bool(scheme)
    return f"{scheme}://" * bool(scheme) + place + path + _percent_encoded(after_path)


def _percent_encoded(text: str) -> str:
    def normal(escape: re.Match[str]) -> str:
        char = chr(int(escape[0][1:], 16))
        return char if re.match("[A-Za-z0-9._~-]", char) else escape[0].upper()

    return re.sub("%[0-9A-Fa-f]{2}", normal, quote(text, safe="%/:?#[]@!$&'()*+,;="))


def _without_dots(path: str) -> str:
    kept: list[str] = []
    for segment in path.split("/"):
        if segment == ".." and len(kept) > 1:
            kept.pop()
        elif segment not in (".", ".."):
            kept.append(segment)
    return "/".join(kept) + "/" * path.endswith(("/.", "/.."))


def ip_address(text: str) -> str | None:
    """As in RFC 5952, with any prefix length. Leading zeros are refused: some programs read them as octal.

    >>> ip_address("2001:0DB8:0:0::1"), ip_address("010.1.1.1")
    ('2001:db8::1', None)
    """
    text = text.strip()
    try:
        address = (
            ipaddress.ip_interface(text) if "/" in text else ipaddress.ip_address(re.sub(r"^\[(.*)\]$", r"\1", text))
        )
    except ValueError:
        return None
    mapped = None if "/" in text else getattr(address, "ipv4_mapped", None)
    return f"::ffff:{mapped}" if mapped else str(address)
