"""Encodings, digests and colours."""

import base64
import codecs
import colorsys
import hashlib
import html
import re
import zlib
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from pumice.synthesis.library.catalog import function, register

_HEX_PAIRS = r"^(?:0x)?(?:[0-9A-Fa-f]{2}[ :]?)+$"
_HEX_COLOUR = r"^#?(?:[0-9A-Fa-f]{3}){1,2}$"
_RGB = r"^(?i:rgb)?\(?\s*[0-9]{1,3}(?:\s*[, ]\s*[0-9]{1,3}){2}\s*\)?$"

register("url encoded", "{0}, URL-encoded", lambda text: quote(text, safe=""))
register("path encoded", "{0}, URL-encoded but for its slashes", lambda text: quote(text), cost=0.85)
register("form encoded", "{0}, form-encoded", lambda text: quote_plus(text), cost=0.85)
register("url decoded", "{0}, URL-decoded", lambda text: unquote(text, errors="strict"), gives="text to cut")
register("form decoded", "{0}, form-decoded", lambda text: unquote_plus(text, errors="strict"), cost=0.85)
register("html escaped", "{0}, escaped for HTML", lambda text: html.escape(text))
register("html unescaped", "{0}, its entities read", lambda text: html.unescape(text), cost=0.45)
register("to base64", "{0} in Base64", lambda text: base64.b64encode(text.encode()).decode())
register("to base32", "{0} in Base32", lambda text: base64.b32encode(text.encode()).decode())
register("to hex bytes", "the bytes of {0} in hexadecimal", lambda text: text.encode().hex())
register("to bits", "the bytes of {0} in binary", lambda text: " ".join(f"{byte:08b}" for byte in text.encode()))
register("rot13", "{0} in ROT13", lambda text: codecs.encode(text, "rot13"))
register("crc32", "the CRC-32 of {0}", lambda text: f"{zlib.crc32(text.encode()):08x}")
register("code point", "the code of the character {0}", lambda text: ord(text), r"(?s)\A.\Z", gives="number")
register("character", "the character with the code {0}", lambda text: chr(int(text)), "^[1-9][0-9]{1,3}$")
for _name in "md5", "sha1", "sha256", "sha512":
    register(
        _name,
        f"the {_name.upper()} of {{0}}",
        lambda text, name=_name: getattr(hashlib, name)(text.encode(), usedforsecurity=False).hexdigest(),
        gives="digest",
    )


@function("{0}, decoded from Base64", r"^[A-Za-z0-9+/_-]{2,}={0,2}$", gives="text to cut")
def from_base64(text: str) -> str:
    raw = base64.urlsafe_b64decode(text + "==")
    return raw.decode("utf-16-le" if raw[1:2] == b"\0" else "utf-8")  # as PowerShell encodes a command


@function("{0}, decoded from hexadecimal", _HEX_PAIRS)
def from_hex_bytes(text: str) -> str:
    return bytes.fromhex(text.removeprefix("0x").replace(":", "")).decode()


@function("{0}, decoded from binary", "^(?:[01]{8} ?)+$")
def from_bits(text: str) -> str:
    return bytes(int(byte, 2) for byte in re.findall("[01]{8}", text)).decode()


@function("{0}, its escapes read", r"\\")
def unescaped(text: str) -> str:
    named = {"n": "\n", "t": "\t", "r": "\r"}
    read = re.sub(
        r"\\(?:u([0-9A-Fa-f]{4})|x([0-9A-Fa-f]{2})|([ntr\\/\"']))",
        lambda found: named.get(found[3], found[3]) or chr(int(found[1] or found[2], 16)),
        text,
    )
    return read.encode("utf-16", "surrogatepass").decode("utf-16")


def _channels(text: str) -> bytes:
    if not re.match(_HEX_COLOUR, text):
        return bytes(map(int, re.findall("[0-9]+", text)))
    digits = text.removeprefix("#")
    return bytes.fromhex(digits if len(digits) == 6 else "".join(2 * digit for digit in digits))


@function("the colour {0} as red, green and blue", _HEX_COLOUR, gives="text to cut")
def colour_as_rgb(text: str) -> str:
    return ", ".join(map(str, _channels(text)))


@function("the colour {0} in hexadecimal", f"{_RGB}|{_HEX_COLOUR}")
def colour_as_hex(text: str) -> str:
    return _channels(text).hex()


@function("the colour {0} as hue, saturation and lightness", f"{_RGB}|{_HEX_COLOUR}", gives="text to cut")
def colour_as_hsl(text: str) -> str:
    hue, lightness, saturation = colorsys.rgb_to_hls(*(channel / 255 for channel in _channels(text)))
    return f"{360 * hue:.0f}, {100 * saturation:.0f}, {100 * lightness:.0f}"
