"""What is known of the macros that a NASM file asks for, before any line of it is read."""

import re

from piclint.check.nasm.directives import outline
from piclint.check.nasm.sources import Sources
from piclint.index.names import Stance, stance
from piclint.model.build import Build
from piclint.targets import TARGETS

_WORD = re.compile(r"[a-z0-9]+")
_OTHER_TOOLS = re.compile(
    r"prefix|underscores?|obj32|omf|aoutb?|coff|win\d\d|macho\d+|(ms)?dos|borland|watcom|[mty]asm"
)


class Macros:
    def __init__(self, sources: Sources, build: Build) -> None:
        self.stated = dict(build.macros)
        self._build = build
        self._target = TARGETS[build.target]
        self._defined = frozenset[str]().union(*(outline(source.text).defined for source in sources.all))

    def is_pic(self, name: str) -> bool:
        return "pic" in _WORD.findall(name.lower())

    def is_open(self, name: str) -> bool:
        """Whether the macro is left to a build that piclint does not know."""
        if self._build.configured or name in self.stated or self.is_builtin(name):
            return False
        if name in self._defined:
            return self.is_pic(name)  # files force it on for Mach-O or Windows
        # Where names are pasted together, as x86inc's `m8` is, only capitals mark those of the build.
        return "" not in self._defined or not name.islower()

    def is_builtin(self, name: str) -> bool:
        return (
            name.startswith("__")
            and name.isupper()
            and stance(name.strip("_"), self._target) is Stance.UNKNOWN
        )

    def implied(self, name: str) -> bool | None:
        """Whether every ELF build for the target defines the macro, or none does."""
        words = set(_WORD.findall(name.lower()))
        bits = 8 * self._target.pointer_size
        if (known := stance(name.strip("_"), self._target)) is not Stance.UNKNOWN:
            return known is not Stance.OFF
        if f"elf{96 - bits}" in words or any(map(_OTHER_TOOLS.fullmatch, words)):
            return "no" in words
        if words & {"elf", f"elf{bits}", f"{bits}bit", "linux", "unix"}:
            return "no" not in words
        return None
