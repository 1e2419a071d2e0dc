"""The parts of URLs, host names, paths, IP addresses and user agents."""

import ipaddress
import re
from functools import cache, lru_cache
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import SplitResult, urlsplit

from pumice.synthesis.library.catalog import RARE, function, register
from pumice.values.contacts import email_address

_URL = r"^(?:[A-Za-z][\w+.-]*://\S+|(?:[^\s@/]+@)?[\w-]+(?:\.[\w-]+)*\.\p{L}{2,}\.?(?:[:/?#]\S*)?)$"
_PLAIN_HOST = re.compile(r"[a-z]+://([A-Za-z0-9.-]+)(?:[/?#]|$)")
_PATH = r"[/\\.]"
_IP = r"^(?:[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9A-Fa-f.]*:[0-9A-Fa-f:.]+)"
_ADDRESS, _NETWORK, _AGENT = _IP + "$", _IP + "(?:/[0-9.]+)?$", r"^[\w .-]+/[0-9v]"


def _url(text: str) -> SplitResult:
    return urlsplit(text if "://" in text else "//" + text)


for _part in "scheme", "port", "path", "query", "fragment":
    register(f"url {_part}", f"the {_part} of the URL {{0}}", lambda t, part=_part: getattr(_url(t), part) or "", _URL)


@function("the host of {0}", _URL, 0.45, "text to cut")
def host(text: str) -> str:
    plain = _PLAIN_HOST.match(text)  # five times as fast
    return plain[1].lower() if plain else _url(text).hostname or ""


@function("the host of {0} without www", _URL, 0.6)
def bare_host(text: str) -> str:
    return host(text).removeprefix("www.")


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(only_icann=True)  # the list is in the package


@function("the registered domain of {0}", _URL, 0.8, "text to cut")
def registered_domain(text: str) -> object:
    return _suffixes().privatesuffix(host(text))


@function("the public suffix of {0}", _URL, 0.8)
def public_suffix(text: str) -> object:
    return _suffixes().publicsuffix(host(text))


@function("the subdomain of {0}", _URL, 0.8)
def subdomain(text: str) -> str:
    return host(text).removesuffix(str(registered_domain(text))).removesuffix(".")


register("to punycode", "{0} in Punycode", lambda text: text.encode("idna").decode(), _URL, 0.9)
register("from punycode", "{0}, decoded from Punycode", lambda text: text.encode().decode("idna"), _URL, 0.9)
register("refanged", "{0}, refanged", lambda t: re.sub(r"[\[(]([.:@]|://)[\])]", r"\1", t).replace("hxxp", "http"))
register(
    "is e-mail address",
    "{0} is an e-mail address",
    lambda text: "@" in text and bool(email_address(text)),
    "",
    0.3,
    "truth",
)

# Windows paths take either slash.
register("file name", "the file name in {0}", lambda text: PureWindowsPath(text).name, _PATH, 0.5, "text to cut")
register("file stem", "the file name in {0} without its extension", lambda text: PureWindowsPath(text).stem, _PATH)
register("extension", "the extension of {0}", lambda text: PureWindowsPath(text).suffix[1:])
register("folder name", "the name of the folder of {0}", lambda text: PureWindowsPath(text).parent.name, _PATH)
register("folder", "the folder of {0}", lambda text: re.sub(r"[/\\][^/\\]*$", "", text), r"[/\\]")

_address = ipaddress.ip_address
register("ip number", "the IP address {0} as a number", lambda text: int(_address(text)), _ADDRESS)
register("from ip number", "{0} as an IP address", lambda text: _address(int(text)), "^[0-9]{7,39}$")
register(
    "ip hex", "the IP address {0} in hexadecimal", lambda t: _address(t).packed.hex(), _ADDRESS, gives="text to cut"
)
register("from ip hex", "{0} as an IP address", lambda text: _address(int(text, 16)), "^(?:0x)?[0-9A-Fa-f]{8}$")
register("short ip", "the IP address {0}, compressed", lambda text: _address(text).compressed, _ADDRESS)
register("long ip", "the IP address {0} in full", lambda text: _address(text).exploded, _ADDRESS)
register("reverse dns", "the reverse DNS name of {0}", lambda text: _address(text).reverse_pointer, _ADDRESS)
register("ip version", "the IP version of {0}", lambda text: _address(text).version, _ADDRESS)
register("is private ip", "{0} is a private address", lambda text: _address(text).is_private, _ADDRESS, 0.4, "truth")
register(
    "netmask of prefix", "the netmask for /{0}", lambda t: ipaddress.ip_network(f"0.0.0.0/{t}").netmask, "^[0-9]{1,2}$"
)
register(
    "prefix of netmask", "the prefix length of {0}", lambda t: ipaddress.ip_network(f"0.0.0.0/{t}").prefixlen, "^255"
)
for _name, _field in {
    "first address": "network_address",
    "last address": "broadcast_address",
    "netmask": "netmask",
    "size": "num_addresses",
}.items():
    register(
        f"network {_name}",
        f"the {_name} of the network {{0}}",
        lambda text, field=_field: getattr(ipaddress.ip_network(text, strict=False), field),
        _NETWORK,
        gives="number" if _name == "size" else "text",
    )


@function("{0} is an IP address", cost=0.3, gives="truth")
def is_ip_address(text: str) -> bool:
    try:
        return bool(_address(text).version)
    except ValueError:
        return False


@lru_cache(64)
def _agent(text: str) -> Any:
    import ua_parser

    return ua_parser.parse(text).with_defaults()


for _name, (_kind, _fields) in {
    "browser": ("user_agent", ["family"]),
    "browser's major version": ("user_agent", ["major"]),
    "browser's version": ("user_agent", ["major", "minor", "patch", "patch_minor"]),
    "operating system": ("os", ["family"]),
    "operating system's version": ("os", ["major", "minor", "patch"]),
    "device": ("device", ["family"]),
}.items():
    register(
        _name,
        f"the {_name} in the user agent {{0}}",
        lambda text, kind=_kind, fields=_fields: ".".join(
            filter(None, (getattr(getattr(_agent(text), kind), field) for field in fields))
        ),
        _AGENT,
        RARE,
        "text to cut",
        slow=True,
    )
