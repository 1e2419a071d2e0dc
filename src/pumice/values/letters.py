"""Words and letters in plainer forms."""

import unicodedata

from pumice.values.domains import compiled


def without_accents(text: str) -> str:
    """
    >>> without_accents("Crème brûlée, 東京")
    'Creme brulee, 東京'
    """
    if text.isascii():
        return text
    # In many other scripts the marks are vowels.
    bare = compiled(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+").sub("", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", bare)


def ascii_only(text: str) -> str:
    from anyascii import anyascii

    return text if text.isascii() else str(anyascii(text))


def plain_words(text: str) -> list[str]:
    """
    >>> plain_words("parseXMLFile_v2 (new)")
    ['parse', 'XML', 'File', 'v2', 'new']
    """
    spaced = compiled(r"(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})").sub(" ", text)
    return compiled(r"[\p{L}\p{M}\p{N}]+").findall(spaced)


def capitalised_words(text: str) -> str:
    """
    >>> capitalised_words("o'neil's 3RD-floor flat")
    "O'Neil's 3rd-Floor Flat"
    """
    return compiled(r"\b[OoDd]['’](?=\p{L}{3})|[\p{L}\p{N}][\p{L}\p{M}\p{N}'’]*").sub(
        lambda word: word[0].capitalize(), text
    )
