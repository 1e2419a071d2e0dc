"""Bytes to text, a block at a time."""

import codecs
import io
from collections.abc import Iterator

from pumice.model.errors import InputError
from pumice.model.layout import Source

BLOCK = 1 << 23  # characters; enough for Polars to use every core on one block
_SAMPLE = 1 << 16
# What tables are saved in today. Offered every encoding it knows, chardet picks exotic ones for short files.
_LIKELIEST = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be", "cp1252"]
_LIKELY = [
    *_LIKELIEST,
    *(f"cp{page}" for page in (850, 866, 874, 932, 949, 1250, 1251, *range(1253, 1258))),
    *("gb18030", "big5", "euc-jp", "koi8-r", "iso-8859-2", "mac-roman"),
]
_TELLING_LETTERS = 4  # fewer different bytes than this cannot tell one code page from another


def guess_encoding(source: Source) -> str:
    import chardet

    sample = _telling_bytes(source)
    likely = _LIKELY if len(set(sample) - set(range(128))) >= _TELLING_LETTERS else _LIKELIEST
    found = chardet.detect(sample, include_encodings=likely, compat_names=False)["encoding"]
    if found is None:
        raise InputError(f"{source.name} is a binary file, not a table. If it is text, give its --encoding.")
    return codecs.lookup(found).name


def _telling_bytes(source: Source) -> bytes:
    """The lines beyond ASCII, wherever they are: the others read the same in every encoding."""
    with source.open() as file:
        head = file.read(_SAMPLE)
        if 10 * head.count(0) > len(head):  # UTF-16, UTF-32, or no text at all
            return head
        file.seek(0)
        sample = bytearray()
        while len(sample) < _SAMPLE and (block := file.read(_SAMPLE) + file.readline(BLOCK)):
            if not block.isascii():
                sample += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
    lines = bytes(sample).replace(b"\x1b", b"").splitlines(keepends=True)  # colour codes do not make a file binary
    # A few stray lines must not turn a UTF-8 file into another: they are refused by number when it is read.
    sound = [line for line in lines if line.decode(errors="ignore").encode() == line]
    return b"".join(sound if 2 * len(sound) > len(lines) else lines)


def exact_codec(source: Source, encoding: str) -> str:
    """The codec that keeps a byte-order mark as a character, so that writing back gives the same bytes."""
    if encoding not in ("utf-16", "utf-32"):
        return encoding.removesuffix("-sig")
    with source.open() as file:
        return encoding + ("-be" if file.read(4).startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le")


def text_blocks(source: Source, encoding: str) -> Iterator[str]:
    """The text, with its line ends and any byte-order mark as they are."""
    codec = exact_codec(source, encoding)
    try:
        with io.TextIOWrapper(source.open(), codec, newline="") as file:
            while block := file.read(BLOCK):
                yield block
    except UnicodeError as error:
        with io.TextIOWrapper(source.open(), codec, errors="replace") as file:
            line = next((number for number, text in enumerate(file, 1) if "\ufffd" in text), 1)
        raise InputError(
            f"{source.name} is not valid {encoding} near line {line:,}. Mend that line, or give the file's --encoding; "
            "latin-1 reads any bytes."
        ) from error
