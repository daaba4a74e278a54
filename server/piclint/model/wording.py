"""Turns of phrase that messages share."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    """Such as `a, b and c`."""
    *first, last = list(words) or [""]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def by_object(reason: str) -> str:
    """The reason why source is unchecked, with the way that is always left."""
    return f"{reason}; check the built object with `piclint elf`"
