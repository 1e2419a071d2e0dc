"""Bytes to text, a block at a time."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pumice.model.errors import InputError
from pumice.model.source import Source

BLOCK = 1 << 23  # characters; enough for Polars to use every core on one block
TELLING = 1 << 16  # bytes that an encoding is guessed from
# What tables are saved in today. Offered every encoding it knows, chardet picks exotic ones for short files.
_LIKELIEST = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be", "cp1252"]
_LIKELY = [
    *_LIKELIEST,
    *(f"cp{page}" for page in (850, 866, 874, 932, 949, 1250, 1251, *range(1253, 1258))),
    *("gb18030", "big5", "euc-jp", "koi8-r", "iso-8859-2", "mac-roman"),
]
_TELLING_LETTERS = 4  # fewer different bytes than this cannot tell one code page from another


def guess_encoding(source: Source) -> str | None:
    """None for what does not look like text."""
    if source.encoding:
        return source.encoding
    import chardet

    sample = _telling_bytes(source)
    likely = _LIKELY if len(set(sample) - set(range(128))) >= _TELLING_LETTERS else _LIKELIEST
    found = chardet.detect(sample, include_encodings=likely, compat_names=False)["encoding"]
    return found and codecs.lookup(found).name


def _telling_bytes(source: Source) -> bytes:
    """The lines beyond ASCII, wherever they are: the others read the same in every encoding."""
    with source.open() as file:
        sample, before, block = bytearray(), b"", file.read(TELLING)
        if 10 * block.count(0) > len(block):  # UTF-16, UTF-32, or no text at all
            return block
        while len(sample) < TELLING and block:
            if not block.isascii():
                block = before[before.rfind(b"\n") + 1 :] + block + file.readline(BLOCK)
                sample += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
            before, block = block, file.read(4 * TELLING)
    lines = bytes(sample).replace(b"\x1b", b"").splitlines(keepends=True)  # colour codes do not make a file binary
    # A few stray lines must not turn a UTF-8 file into another: they are refused by number when it is read.
    sound = [line for line in lines if line.decode(errors="ignore").encode() == line]
    return b"".join(sound if 2 * len(sound) > len(lines) else lines)


@dataclass
class Text:
    """One pass over a source as text, with its line ends and any byte-order mark as they are."""

    source: Source
    encoding: str
    lenient: bool = False  # show bytes that are not text as \xHH: a log is evidence, and cannot be mended
    escaped: bool = False  # whether there were any
    share_read: float = 0.0

    @cached_property
    def codec(self) -> str:
        """The codec that keeps a byte-order mark as a character, so that writing back gives the same bytes."""
        if self.encoding not in ("utf-16", "utf-32"):
            return self.encoding.removesuffix("-sig")
        with self.source.open() as file:
            big_endian = file.read(4).startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
        return self.encoding + ("-be" if big_endian else "-le")

    @cached_property
    def _first(self) -> str:
        return next(self._blocks(0), "")

    @cached_property
    def start(self) -> str:
        """The first block."""
        return self._shown(self._first)

    def rest(self) -> Iterator[str]:
        return map(self._shown, self._blocks(len(self._first)))

    def plain_rest(self, quote: str) -> Iterator[str | bytes]:
        """`rest`, but whole lines of ASCII with no quote and no CR stay bytes, which spares copying them thrice."""
        if self.codec not in ("utf-8", "ascii") or self.source.compression:
            yield from self.rest()
            return
        at, skip = len(self._first.encode()), len(self._first)
        with self.source.open() as file:
            while at + 2 * BLOCK < self.source.size:  # the end may have a footer
                file.seek(at + BLOCK)
                size = BLOCK + len(file.readline(BLOCK // 2))
                file.seek(at)
                block = file.read(size)
                if not block.isascii() or block[-1:] != b"\n" or b"\r" in block or (quote and quote.encode() in block):
                    break
                at, skip, self.share_read = at + size, skip + size, at / self.source.size
                yield block
        yield from self._blocks(skip, at)

    def _shown(self, block: str) -> str:
        if not self.lenient or block.isascii():
            return block
        shown, count = re.subn("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:02x}", block)
        self.escaped |= count > 0
        return shown

    def _blocks(self, skip: int, at: int = 0) -> Iterator[str]:
        """From so many characters on, which are `at` bytes if that is known."""
        size, read = self.source.likely_size, skip
        errors = "surrogateescape" if self.lenient else "strict"
        try:
            with io.TextIOWrapper(
                self.source.open(), self.codec, errors, newline="\n"
            ) as file:  # so that none is translated
                file.buffer.seek(at) if at else file.read(skip)
                # A block that ends with a line is not cut and copied again further on.
                while block := file.read(BLOCK):
                    block += file.readline(BLOCK // 2)
                    read += len(block)
                    self.share_read = read / size
                    yield block
        except UnicodeError as error:
            with io.TextIOWrapper(self.source.open(), self.codec, errors="replace") as file:
                line = next((number for number, text in enumerate(file, 1) if "\ufffd" in text), 1)
                line += self.source.lines_before
            raise InputError(
                f"{self.source.name} is not valid {self.encoding} near line {line:,}. Mend that line, or give the "
                "file's --encoding; latin-1 reads any bytes."
            ) from error

    def escapes(self) -> list[int]:
        """Where in the source each byte is that was shown as \\xHH."""
        places, before = [], 0
        for block in self._blocks(0) if self.escaped else ():
            for at, piece in enumerate(re.split("([\udc80-\udcff])", block)):
                places += [before] * (at % 2)
                before += len(piece.encode(self.codec, "surrogateescape"))
        return places

    def encode(self, text: str) -> bytes:
        try:
            return text.encode(self.codec)
        except UnicodeEncodeError as error:
            raise InputError(
                f"The input's encoding, {self.encoding}, has no {error.object[error.start]!r}, which a step writes. "
                "Save the input as UTF-8 first, with pumice convert."
            ) from error


def whole_text(source: Source) -> str:
    """A small file that a person wrote."""
    if not (encoding := guess_encoding(source)):
        raise InputError(f"{source.name} is not a text file. Save it as plain text.")
    text = Text(source, encoding)
    return "".join([text.start, *text.rest()]).removeprefix("\ufeff")
