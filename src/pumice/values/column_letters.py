"""The letters that a spreadsheet names its columns by: bijective base 26, in which A is 1 and AA is 27."""

from string import ascii_uppercase

_BASE = len(ascii_uppercase)


def column_letters(number: int) -> str:
    """
    >>> [column_letters(number) for number in (1, 26, 27, 703)]
    ['A', 'Z', 'AA', 'AAA']
    """
    letters = ""
    while number:
        number, last = divmod(number - 1, _BASE)
        letters = ascii_uppercase[last] + letters
    return letters


def column_number(letters: str) -> int:
    """
    >>> column_number("AB")
    28
    """
    number = 0
    for letter in letters:
        number = _BASE * number + ord(letter) - ord("A") + 1
    return number
