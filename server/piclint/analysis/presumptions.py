"""Where the build is guessed, some references that look faulty are likelier to be sound."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from piclint.analysis.symbols import Symbols
from piclint.analysis.unit_text import UnitText
from piclint.languages import C, language_of
from piclint.model.assembly import Argument, Immediate, Instruction, Item, Label, Listing, Memory, Register
from piclint.model.build import Build, Seems
from piclint.model.references import Reference
from piclint.model.statement import HOLE
from piclint.model.symbols import Binding, Kind, Linkage, Relocation, Symbol, Use
from piclint.platforms.elf.judge import heeds_binding, linked
from piclint.targets.base import Target

_HIDING_MACRO = re.compile(r"(?i)\w*(?:hidden|private_extern)\w*\W+([\w.$()\s]+)")
_HIDING_DIRECTIVE = re.compile(r"(?im)^\s*\.(hidden\s.*)")
ENTRIES = ("_start", "Reset_Handler")  # a program's, and a Cortex-M chip's
_NOT_ELF = ("windows.h", "os2.h", "dos.h", "dpmi.h", "go32.h")
_KERNELS_OWN = ("linux/linkage.h", "linux/init.h", "linux/export.h", "asm/asm-offsets.h")
_OF_OFFSETS = ("*off.h", "*offs.h", "*offset*.h", "*assym*", "*.s", "*.inc")  # which a build generates
_STACK = {Register(name) for name in ("esp", "rsp")}
_LIKE_AN_OFFSET = re.compile(r"_*[a-z]?[A-Z][A-Z\d]+(_\w*)?")  # PT_EIP, TASK_state, oESP
_LIKE_A_NUMBER = re.compile(r"_*[A-Z][A-Z\d]*(_+[A-Z\d]+)+|_*(NR\d*|SYS)_\w+|E[A-Z]{3,}|SIG[A-Z]{2,6}")
_BIT_OPERATION = re.compile(r"(and|x?or|test|bt[src]?|s[ha][lr]|r[oc][lr]|imul|int|ret|enter)[bwlq]?")
# Nothing that is position-independent fits an address in these.
_TOO_FEW_BITS = 16
_MANY_CONSTANTS = 3  # so many tables are seldom all in another library


class Presumption(StrEnum):
    """What a name is taken for, where the build is not known. Each is listed as unchecked, once a file."""

    CONSTANT = (
        "a name here, and perhaps others in this file, is taken for a constant from a header that was not "
        "found; supply that with -I, -D or -p"
    )
    PREFIXED = (
        "this file seems to put an underscore in front of C's names, so it is taken to be for another "
        "object format; state its --target"
    )
    HIDDEN = (
        "a name here, and perhaps others in this file, is taken to be hidden, as a macro or another "
        "file seems to say; supply the missing headers with -I or -p"
    )
    KEPT_LOCAL = (
        "a name here, and perhaps others in this file, is taken to bind within the library, since the build "
        "files pass -Bsymbolic, hide symbols or make only programs; state the build with --link, "
        "--symbolic or -p"
    )
    OTHER_SYSTEM = (
        "this file includes a header of DOS, OS/2 or Windows, or only Visual Studio builds it, so its "
        "addresses are not judged as ELF's; state its --target"
    )
    NO_SYMBOL = (
        "a name here, and perhaps others in this file, is taken for a macro, a label or a register, since "
        "only lines that were not understood could define it; check the object with `piclint elf`"
    )
    FREESTANDING = (
        "this file is taken for start-up or kernel code, which no shared library holds, so its addresses are "
        "not judged; state its --link"
    )
    PROGRAM = (
        "this file is taken for part of a program, which may reach its own variables and thread-locals "
        "directly; state its --link"
    )
    FIXED_ADDRESS = (
        "the build files make only programs, and pass -no-pie, so this file's addresses are not judged; "
        "state its --link"
    )
    TEST_INPUT = (
        "this assembly lies among tests or examples, so it is taken to be in no library, and its addresses "
        "are not judged; state its --link"
    )


@dataclass(eq=False)
class Presumptions:
    """For one statement or assembly file."""

    listing: Listing
    references: list[Reference]
    unread: list[Item]
    is_file: bool
    header_missing: bool
    build: Build
    target: Target
    symbols: Symbols
    linkage: Callable[[str], Linkage]
    text: UnitText
    function: str | None

    def of(self, reference: Reference) -> Presumption | None:
        if self._is_prefixed:
            return Presumption.PREFIXED
        if self.is_for_other_system:
            return Presumption.OTHER_SYSTEM
        if self.is_freestanding:
            return Presumption.FREESTANDING
        if presumption := by_build_files(self.build):
            return presumption
        if self._may_be_no_symbol(reference):
            return Presumption.NO_SYMBOL
        if self._suits_program(reference):
            return Presumption.PROGRAM
        if heeds_binding(reference.relocation, self.build):
            is_label = self.symbols.label(reference.symbol.name) is not None
            if is_kept_local(reference.relocation, self._linked(reference), self.build, is_label):
                return Presumption.KEPT_LOCAL
            if self._seems_hidden(reference.symbol):
                return Presumption.HIDDEN
        return self._by_missing_header(reference) if self.header_missing else None

    def _suits_program(self, reference: Reference) -> bool:
        if reference.kind is Kind.TLS_LOCAL_EXEC:
            return self.has_main or (self._is_link_guessed and Seems.PROGRAM in self.build.seems)
        is_bound = heeds_binding(reference.relocation, self.build)
        return is_bound and self.has_main and self._is_defined(reference)

    @property
    def _is_link_guessed(self) -> bool:
        return "link" in self.build.assumed and not self.build.configured and self.build.is_elf

    @cached_property
    def has_main(self) -> bool:
        """So that it is a program, whatever else the tree makes. A lone C file may be a library's trial."""
        if not self._is_link_guessed:
            return False
        if self.is_file:
            return self.symbols.label("main") is not None and self.symbols.is_global("main")
        main = self.symbols.by_source_name("main") if Seems.BUILT in self.build.seems else None
        return main is not None and main.defined

    def _by_missing_header(self, reference: Reference) -> Presumption | None:
        if is_used_as_constant(reference):
            return Presumption.CONSTANT
        if reference.symbol.binding is Binding.UNKNOWN and self.linkage(reference.symbol.name).seems_macro:
            return Presumption.CONSTANT
        if heeds_binding(reference.relocation, self.build):
            return None
        # Where macros are known to be missing, a name that no file defines is likelier one of them.
        if may_be_offset(reference) and (self.unread or self._may_be_generated(reference)):
            return None if self._is_defined(reference) else Presumption.CONSTANT
        return None

    def _may_be_generated(self, reference: Reference) -> bool:
        """As the offsets of a structure's members are, or a set of codes."""
        is_member = _is_like_member(reference) and self.text.lacks_header(_OF_OFFSETS)
        return is_member or reference in self._like_constants

    @cached_property
    def _like_constants(self) -> set[Reference]:
        unknown = (each for each in self.references if may_be_offset(each) and not self._is_defined(each))
        found = {each for each in unknown if _is_like_member(each) or isinstance(_as_meant(each), Immediate)}
        return found if len({each.symbol.name for each in found}) >= _MANY_CONSTANTS else set()

    def _linked(self, reference: Reference) -> Symbol:
        return linked(reference.symbol, self.linkage)

    def _is_defined(self, reference: Reference) -> bool:
        """In the unit, or elsewhere in the tree."""
        symbol = self._linked(reference)
        return symbol.defined or bool(symbol.definitions)

    def _seems_hidden(self, symbol: Symbol) -> bool:
        """Some text hides it, and what was read does not settle whether the build takes that text."""
        if not (self.header_missing or "link" in self.build.assumed):
            return False
        if symbol.name in self._hidden_here:
            return True
        symbol = linked(symbol, self.linkage)
        return symbol.seems_hidden and (self.header_missing or not symbol.defined)

    @cached_property
    def _hidden_here(self) -> set[str]:
        """By a macro that is missing, or in any branch of an assembly file."""
        lines = [item.text.text for item in self.unread]
        labels = (each for each in self.listing.items if self.is_file and isinstance(each, Label))
        for file in {each.text.origin.outermost.file for each in labels}:
            lines += _HIDING_DIRECTIVE.findall(file.text)
        uses = filter(None, map(_HIDING_MACRO.match, lines))
        return {name for use in uses for name in re.findall(r"[\w.$]+", use[1])}

    def _may_be_no_symbol(self, reference: Reference) -> bool:
        name = reference.symbol.name
        if reference.symbol.binding is not Binding.UNKNOWN:
            return False
        is_lost = any(f"{HOLE}{name}:" in line for line in self._lines_with_holes)
        return (is_lost or name in self._in_unread) and not self._is_defined(reference)

    @cached_property
    def _lines_with_holes(self) -> list[str]:
        """A label that follows an undefined macro is lost with that macro's line."""
        items = () if self.is_file else self.listing.items
        return [item.text.text for item in items if HOLE in item.text.text]

    @cached_property
    def _in_unread(self) -> set[str]:
        """The arguments of lines such as `define(mask, %mm2)`. With one alone, `ENTRY(f)` makes a label."""
        lines = (re.findall(r"[\w.$]+", item.text.text)[1:] for item in self.unread if self.is_file)
        return {word for arguments in lines if arguments[1:] for word in arguments}

    @cached_property
    def is_for_other_system(self) -> bool:
        if by_build_files(self.build) is Presumption.OTHER_SYSTEM:
            return True
        return "target" in self.build.assumed and self.build.is_elf and self.text.lacks_header(_NOT_ELF)

    @cached_property
    def is_freestanding(self) -> bool:
        if not {"target", "link"} <= self.build.assumed:
            return False
        if by_build_files(self.build) is Presumption.FREESTANDING or self.text.lacks_header(_KERNELS_OWN):
            return True
        if self.function in ENTRIES or any(map(self.symbols.label, ENTRIES)):
            return True
        return self.is_file and (self._calls_main or self._is_privileged)

    @property
    def _calls_main(self) -> bool:
        calls = (each.symbol for each in self.references if each.relocation.use is Use.CALL)
        return any(symbol.name == "main" and not symbol.defined for symbol in calls)

    @property
    def _is_privileged(self) -> bool:
        pattern = re.compile(self.target.privileged, re.IGNORECASE)
        return any(
            "code16" in each.modes or pattern.match(each.text.text) for each in self.listing.instructions
        )

    @cached_property
    def _is_prefixed(self) -> bool:
        """Whether it spells C's names as a.out, COFF and Mach-O do."""
        if not ("target" in self.build.assumed and self.build.is_elf):
            return False
        names = {each.symbol.name for each in self.references if each.symbol.binding is Binding.UNKNOWN}
        if any(re.match(r"__Z[LN\d]", name) for name in names):  # C++'s
            return True
        prefixed = [name for name in names if re.match("_[a-z]", name)]
        if 2 * sum(map(self._is_c_name_with_prefix, prefixed)) >= len(names) > 0:
            return True
        homes = (place.path for name in prefixed for place in self.linkage(name).places)
        is_mostly = 2 * len(prefixed) > len(names) and all(language_of(path) is not C for path in homes)
        return is_mostly and self._exports_only_prefixed

    def _is_c_name_with_prefix(self, name: str) -> bool:
        is_known = self.symbols.by_source_name(name[1:]) or self.linkage(name[1:]).places
        return bool(is_known) and not self.linkage(name).places

    @property
    def _exports_only_prefixed(self) -> bool:
        """And gives none a `.type`, as code for ELF does."""
        marked = self.listing.attributes.items()
        exported = {name: marks for name, marks in marked if "global" in marks and self.symbols.label(name)}
        is_prefixed = all(re.match("_[a-z]", name) for name in exported)
        return bool(exported) and is_prefixed and not any("function" in each for each in exported.values())


def by_build_files(build: Build) -> Presumption | None:
    """What holds for a whole file, whatever its text."""
    if "target" in build.assumed and build.is_elf and Seems.FOR_WINDOWS in build.seems:
        return Presumption.OTHER_SYSTEM
    if not {"target", "link"} <= build.assumed:
        return None
    if Seems.FREESTANDING in build.seems:
        return Presumption.FREESTANDING
    if Seems.TEST_INPUT in build.seems:
        return Presumption.TEST_INPUT
    return Presumption.FIXED_ADDRESS if build.is_elf and Seems.FIXED_ADDRESS in build.seems else None


def is_kept_local(relocation: Relocation, symbol: Symbol, build: Build, is_label: bool) -> bool:
    """Whether the build files suggest that a symbol, as the linker sees it, binds within the library."""
    if "link" not in build.assumed or relocation.kind.is_tls:
        return False
    if Seems.SYMBOLIC in build.seems:
        return not symbol.foreign
    if Seems.HIDDEN_BY_DEFAULT not in build.seems:
        return False
    # The compiler's flag does nothing to what assembly defines.
    if symbol.definitions:
        return all(language_of(place.path) is C for place in symbol.definitions)
    return symbol.defined and not is_label


def _is_like_member(reference: Reference) -> bool:
    """It is added to one register."""
    place = reference.field.argument
    return isinstance(place, Memory) and place.base is not None and place.index is None


def may_be_offset(reference: Reference) -> bool:
    """Whether an undeclared name is an immediate, is added to a base register, or is in capitals."""
    argument = _as_meant(reference)
    is_based = isinstance(argument, Memory) and argument.base is not None
    is_absolute = reference.kind in (Kind.ABSOLUTE, Kind.ABSOLUTE_NARROW)
    is_unknown = reference.symbol.binding is Binding.UNKNOWN
    return (
        is_unknown
        and is_absolute
        and (is_based or isinstance(argument, Immediate) or reference.symbol.name.isupper())
    )


def is_used_as_constant(reference: Reference) -> bool:
    """Whether a name that nothing declares is spelt and used as a number is, and not as an address.

    Offsets and flags often come from a header that the build generates.
    """
    symbol, field, item = reference.symbol, reference.field, reference.item
    absolute = reference.kind in (Kind.ABSOLUTE, Kind.ABSOLUTE_NARROW)
    if symbol.binding is not Binding.UNKNOWN or not absolute:
        return False
    argument = _as_meant(reference)
    if isinstance(argument, Memory):  # a field of a structure
        based = argument.base is not None or argument.segment in ("fs", "gs")
        return argument.base in _STACK or (based and _LIKE_AN_OFFSET.fullmatch(symbol.name) is not None)
    if _LIKE_A_NUMBER.fullmatch(symbol.name) or field.bits <= _TOO_FEW_BITS:
        return True
    if not isinstance(argument, Immediate) or not isinstance(item, Instruction):
        return False
    return _BIT_OPERATION.fullmatch(item.mnemonic) is not None or item.arguments[-1] in _STACK


def _as_meant(reference: Reference) -> Argument | None:
    """In Intel syntax a bare name is a place in memory, unless it proves to be a constant."""
    argument, item = reference.field.argument, reference.item
    if "intel" in item.modes and isinstance(item, Instruction) and isinstance(argument, Memory):
        is_bare = not re.search(r"(?i)[\[:]|\bptr\b", item.argument_text(reference.field.position).text)
        return Immediate(argument.displacement) if is_bare and argument.displacement else argument
    return argument
