"""What piclint must know about an object format, its assembler and its linker."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from piclint.model.build import Build
from piclint.model.references import Field, Reference
from piclint.model.symbols import Kind, Linkage, Relocation, Section, Symbol
from piclint.targets.base import Target

KEEP_TO_ELF = "put it under `#ifdef __ELF__`"


@dataclass(frozen=True)
class Verdict:
    rule: str
    condition: str | None = None  # completes "a fault only if ..."; None when the fault is certain

    @property
    def conditions(self) -> tuple[str, ...]:
        return (self.condition,) if self.condition else ()


class Objection(NamedTuple):
    """To a spelling that belongs to another platform."""

    message: str
    help: str


class Platform(ABC):
    name: str  # for messages
    targets: tuple[str, ...]
    symbol_prefix = ""  # what the compiler puts before a C name
    has_red_zone = True
    patches_read_only = False  # whether the loader may write an address anywhere
    pointer_section: str  # the directive for constant data that holds addresses
    # The directives that name a section, besides `.text`, `.data` and `.bss`.
    section_directives: Mapping[str, Section] = {}

    def adapt(self, target: Target) -> None:
        """Gives a copy of the target this platform's comments and calling convention."""
        return

    def section(self, argument: str) -> Section | None:
        """What `.section` names. None leaves it to ELF's rules."""
        return None

    def refused_directive(self, word: str, argument: str) -> Objection | None:
        return None

    def relocation(self, target: Target, field: Field, modifier: str | None) -> tuple[str, Kind] | None:
        return target.relocation(field, modifier)

    def objection(self, reference: Reference, is_near: bool, build: Build) -> Objection | None:
        """`is_near` says that the symbol may be a label in the reference's own section."""
        return None

    @abstractmethod
    def linked(self, symbol: Symbol, linkage_of: Callable[[str], Linkage]) -> Symbol:
        """As the linker sees it, once it has read the other units."""

    @abstractmethod
    def judge(self, relocation: Relocation, symbol: Symbol, build: Build) -> Verdict | None: ...

    @abstractmethod
    def binds_locally(self, symbol: Symbol, build: Build) -> bool: ...

    @abstractmethod
    def advice(self, target: Target, rule: str, reference: Reference, binds_locally: bool) -> str:
        """How to write the reference in assembly alone."""


_ELF_DIRECTIVES = (".hidden", ".protected", ".internal", ".symver", ".local")
_ELF_TYPE = re.compile(r"""[^,;]+,\s*[@%#"]?(function|object|notype|STT_\w+)"?\s*""")


def elf_directive(word: str, argument: str, platform: str) -> Objection | None:
    """COFF has a `.type` and a `.size` of its own, which take one number."""
    is_elfs = (word == ".type" and _ELF_TYPE.fullmatch(argument)) or (word == ".size" and "," in argument)
    if is_elfs or word in _ELF_DIRECTIVES:
        return Objection(f"`{word}` is ELF's, and {platform} has no such directive", KEEP_TO_ELF)
    return None
