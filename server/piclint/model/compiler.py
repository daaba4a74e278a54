"""The compiler of a recorded command."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

_APPLE = re.compile(r"apple|(darwin|macosx?|ios|tvos|watchos|xros)[\d.]*")
_WINDOWS = re.compile(r"mingw\w*|cygwin|msys|windows|win32|msvc[\d.]*|uefi")


class ObjectFormat(StrEnum):
    ELF = "elf"
    MACH_O = "macho"
    PE = "pe"


@dataclass(frozen=True)
class Compiler:
    """The empty one is the host's, with nothing stated."""

    machine: str = ""  # as its triple spells it, such as `armv7a`
    system: tuple[str, ...] = ()  # the triple's other parts, such as `linux` and `android24`
    version: int | None = None  # the major one, if its name tells
    flags: tuple[str, ...] = ()  # those besides -m that bear on predefined macros, the link or a fix

    @property
    def object_format(self) -> ObjectFormat:
        if any(map(_APPLE.fullmatch, self.system)):
            return ObjectFormat.MACH_O
        return ObjectFormat.PE if any(map(_WINDOWS.fullmatch, self.system)) else ObjectFormat.ELF

    @property
    def is_msvc(self) -> bool:
        """Whether it follows Microsoft's ABI, and not MinGW's or Cygwin's."""
        is_gnu = any(part.startswith(("mingw", "gnu", "cyg", "msys")) for part in self.system)
        return self.object_format is ObjectFormat.PE and not is_gnu

    @property
    def has_narrow_long(self) -> bool:
        """Whether `long` has 4 bytes though pointers have 8: on Windows, but not under Cygwin."""
        return self.object_format is ObjectFormat.PE and {"cygwin", "msys", "cygnus"}.isdisjoint(self.system)

    @property
    def is_android(self) -> bool:
        return any(part.startswith("android") for part in self.system)

    @property
    def is_gnu_linux(self) -> bool:
        """Whether Debian's defaults are a fair guess."""
        return not self.system or ("linux" in self.system and self.system[-1].startswith(("linux", "gnu")))

    def is_on(self, feature: str) -> bool | None:
        """By the last of `-fFEATURE`, `-fFEATURE=...` and `-fno-FEATURE`. None if there is none."""
        given = (flag.partition("=")[0] for flag in reversed(self.flags))
        last = next((flag for flag in given if flag in (f"-f{feature}", f"-fno-{feature}")), None)
        return None if last is None else last == f"-f{feature}"


def last_of(flags: Sequence[str], *choices: str) -> str:
    """Of flags that overrule one another, the one that counts. Empty if there is none."""
    return next((flag for flag in reversed(flags) if flag in choices), "")


def value_of(flags: Sequence[str], prefix: str) -> str:
    """What follows the prefix in the last flag that has it. Empty if there is none."""
    return next((flag.removeprefix(prefix) for flag in reversed(flags) if flag.startswith(prefix)), "")
