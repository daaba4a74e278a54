"""Turns of phrase that messages share."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    """Such as `a, b and c`."""
    *first, last = list(words) or [""]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def sampled(words: Iterable[str], most: int = 5) -> str:
    """Such as `a, b and 7 more`."""
    every = list(words)
    return listed(every if len(every) <= most + 1 else [*every[:most], f"{len(every) - most:,} more"])


def by_object(reason: str) -> str:
    """The reason why source is unchecked, with the way that is always left."""
    return f"{reason}; check the built object with `piclint elf`"
