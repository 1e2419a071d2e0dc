"""Stand-ins for IP addresses that share as many leading bits as the originals do.

As in Crypto-PAn, each bit is flipped or not by a keyed function of the bits before it. Here that function is HMAC,
and one digest holds the 255 choices for a whole byte.
"""

from contextlib import suppress
from ipaddress import IPv6Address

import numpy as np
import polars as pl

from pumice.values.domains import PATTERNS
from pumice.values.pseudonyms.keys import Key

IPV4 = PATTERNS["IP address"]
_IPV6_LIKE = "[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}"
_IPV4_ENDPOINT = rf"^(?:\[?::ffff:)?({IPV4})\]?(?:[:/#][0-9]+)?$"
_IPV6_ENDPOINT = rf"^\[?({_IPV6_LIKE})(?:%[0-9]+)?(?:\](?::[0-9]+)?|/[0-9]+)?$"


def address_stand_ins(values: pl.Series, key: Key) -> pl.DataFrame:
    """`text` and `stand_in` for each address within folded values. An IPv6 address comes in each usual spelling."""
    fours = values.str.extract_all(IPV4).explode().drop_nulls().unique().alias("text")
    octets = fours.str.split(".").explode().drop_nulls().cast(pl.UInt8).to_numpy().reshape(-1, 4)
    hidden = (pl.lit(pl.Series(each)) for each in _permuted(octets, key).T)
    pairs = fours.to_frame().with_columns(stand_in=pl.concat_str(*hidden, separator="."))

    sixes = _parsed(values.str.replace_all(f"::ffff:{IPV4}", "").str.extract_all(_IPV6_LIKE).explode())
    packed = np.frombuffer(b"".join(address.packed for address in sixes.values()), np.uint8).reshape(-1, 16)
    spelled = [
        (text, str(IPv6Address(new.tobytes())))
        for (written, address), new in zip(sixes.items(), _permuted(packed, key), strict=True)
        for text in {written, *_spellings(address)}
    ]
    return pl.concat([pairs, pl.DataFrame(spelled, pairs.schema, orient="row")]).unique("text")


def address_of(value: pl.Expr) -> pl.Expr:
    """What may be the address, in a folded value that has at most a port or a mask besides."""
    return pl.coalesce(value.str.extract(_IPV4_ENDPOINT), value.str.extract(_IPV6_ENDPOINT))


def _parsed(candidates: pl.Series) -> dict[str, IPv6Address]:
    addresses = {}
    for text in candidates.filter(candidates != "::").unique():
        with suppress(ValueError):
            addresses[text] = IPv6Address(text)
    return addresses


def _spellings(address: IPv6Address) -> tuple[str, str, str]:
    """Compressed, as Windows writes it, and in full. Python's own would end a mapped IPv4 address in decimal.

    >>> _spellings(IPv6Address("::ffff:a01:203"))
    ('::ffff:a01:203', '0:0:0:0:0:ffff:a01:203', '0000:0000:0000:0000:0000:ffff:0a01:0203')
    """
    full = address.packed.hex(":", 2)
    groups = [group.lstrip("0") or "0" for group in full.split(":")]
    return ":".join([":", *groups[5:]]) if address.ipv4_mapped else address.compressed, ":".join(groups), full


def _permuted(addresses: np.ndarray, key: Key) -> np.ndarray:
    """A row of bytes for each address."""
    hidden, prefixes = addresses.copy(), np.zeros(len(addresses), np.int64)
    purpose = b"address%d" % addresses.shape[1]
    for at, octet in enumerate(addresses.T):
        _, examples, prefixes = np.unique(prefixes, return_index=True, return_inverse=True)
        digests = b"".join(key.digest(purpose, prefix.tobytes()) for prefix in addresses[examples, :at])
        choices = np.frombuffer(digests, np.uint8).reshape(-1, 32)
        for bit in range(8):
            node = (octet.astype(np.int64) | 256) >> (8 - bit)  # the bits so far, behind a 1 that tells how many
            hidden[:, at] ^= ((choices[prefixes, node >> 3] >> (node & 7) & 1) << (7 - bit)).astype(np.uint8)
        prefixes = prefixes * 256 + octet
    return hidden
