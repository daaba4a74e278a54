"""The x86 registers. A general register's family is named by its 64-bit form on both targets."""

import re
from typing import NamedTuple


class GeneralRegister(NamedTuple):
    family: str
    size: int  # in bytes


def _general() -> dict[str, GeneralRegister]:
    spellings = [(f"r{r}x", f"e{r}x", f"{r}x", f"{r}l", f"{r}h") for r in "abcd"]
    table = {
        name: GeneralRegister(n[0], size)
        for n in spellings
        for name, size in zip(n, (8, 4, 2, 1, 1), strict=True)
    }
    others = [(f"r{r}", f"e{r}", r, f"{r}l") for r in ("si", "di", "bp", "sp")]
    others += [(f"r{n}", f"r{n}d", f"r{n}w", f"r{n}b") for n in range(8, 32)]
    for names in others:
        table |= {
            name: GeneralRegister(names[0], size) for name, size in zip(names, (8, 4, 2, 1), strict=True)
        }
    return table


GENERAL = _general()
_OTHER = re.compile(r"[xyzt]?mm\d+|st(\(\d\))?|[c-gs]s|(cr|dr|db|tr|k|bnd)\d+|[er]i[pz]")
_ONLY_64_BIT = re.compile(r"r\w+|(si|di|bp|sp)l|[xyz]mm([89]|\d\d)|tmm\d|eip")


def is_register(name: str) -> bool:
    return name in GENERAL or _OTHER.fullmatch(name) is not None


def needs_64_bit(name: str) -> bool:
    return is_register(name) and _ONLY_64_BIT.fullmatch(name) is not None


def clobber_name(clobber: str) -> str:
    """A clobber list may write a register with `%` or `#` in front."""
    return clobber.lstrip("%#")
