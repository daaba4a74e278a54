"""Mach-O, as clang assembles it and Apple's linker links it.

ld64.lld lets an address in `__TEXT`, or one in 32 bits, pass. Apple's linker does not, and it decides.
"""

from collections.abc import Callable
from dataclasses import replace

from piclint.model.assembly import Instruction, Literal
from piclint.model.build import Build
from piclint.model.references import Field, Reference
from piclint.model.symbols import Binding, Kind, Linkage, Relocation, Section, Symbol, Use
from piclint.platforms.base import KEEP_TO_ELF, Objection, Platform, Verdict, elf_directive
from piclint.platforms.elf import judge as elf
from piclint.targets.base import Target
from piclint.targets.load_store import advised_register

_MODIFIERS = {
    "x86-64": {
        "gotpcrel": ("X86_64_RELOC_GOT", Kind.GOT_SLOT),
        "tlvp": ("X86_64_RELOC_TLV", Kind.TLS_DYNAMIC),
    },
    "aarch64": {
        "page": ("ARM64_RELOC_PAGE21", Kind.PC_RELATIVE),
        "pageoff": ("ARM64_RELOC_PAGEOFF12", Kind.CONSTANT),
        "gotpage": ("ARM64_RELOC_GOT_LOAD_PAGE21", Kind.GOT_SLOT),
        "gotpageoff": ("ARM64_RELOC_GOT_LOAD_PAGEOFF12", Kind.CONSTANT),
        "tlvppage": ("ARM64_RELOC_TLVP_LOAD_PAGE21", Kind.TLS_DYNAMIC),
        "tlvppageoff": ("ARM64_RELOC_TLVP_LOAD_PAGEOFF12", Kind.TLS_DYNAMIC),
    },
}
_PREFIXES = {"x86-64": "X86_64_RELOC_", "aarch64": "ARM64_RELOC_"}
_PLAIN = {Kind.PLT: "BRANCH", Kind.PC_RELATIVE: "SIGNED"}
# By ELF's modifier.
RESPELLINGS = {None: "PAGE", "lo12": "PAGEOFF", "got": "GOTPAGE", "got_lo12": "GOTPAGEOFF"}
_IN_TEXT = ("const", "cstring", "static_const", "literal4", "literal8", "literal16")
_IN_DATA = ("const_data", "static_data", "mod_init_func", "mod_term_func", "tdata", "tlv")
_SECTIONS = {
    **{f".{name}": Section(f"__TEXT,__{name}") for name in _IN_TEXT},
    **{f".{name}": Section(f"__DATA,__{name}", writable=True) for name in _IN_DATA},
}
_KNOWN_SECTIONS = {"__TEXT,__text": ".text", "__DATA,__data": ".data"}


class MachO(Platform):
    name = "Mach-O"
    targets = ("x86-64", "aarch64")
    symbol_prefix = "_"
    pointer_section = ".section __DATA,__const"
    section_directives = _SECTIONS

    def adapt(self, target: Target) -> None:
        if target.name == "aarch64":
            target.comment = r"(?://|;)[^\n]*|^[ \t]*#[^\n]*"
            target.separator = "%%"

    def section(self, argument: str) -> Section | None:
        segment, _, rest = "".join(argument.split()).partition(",")
        name = f"{segment},{rest.partition(',')[0]}"
        if not rest or segment.startswith("."):
            return None
        is_loaded = segment not in ("__DWARF", "__LD")
        return Section(_KNOWN_SECTIONS.get(name, name), is_loaded, is_loaded and segment != "__TEXT")

    def refused_directive(self, word: str, argument: str) -> Objection | None:
        if word in (".section", ".pushsection") and "," not in argument:
            return Objection(
                "a Mach-O section needs a segment and a name", f"write `{word} __TEXT,__const`, or the like"
            )
        if word == ".weak":
            return Objection("Mach-O has no `.weak`", f"write `.weak_definition`, or {KEEP_TO_ELF}")
        return elf_directive(word, argument, self.name)

    def relocation(self, target: Target, field: Field, modifier: str | None) -> tuple[str, Kind] | None:
        if known := _MODIFIERS[target.name].get(modifier or ""):
            return known
        if _is_slot_in_data(field, modifier):
            return "ARM64_RELOC_POINTER_TO_GOT", Kind.GOT_SLOT
        found = target.relocation(field, modifier)
        return found and (_PREFIXES[target.name] + _PLAIN.get(found[1], "UNSIGNED"), found[1])

    def objection(self, reference: Reference, is_near: bool, build: Build) -> Objection | None:
        item, modifier, name = reference.item, reference.modifier, reference.symbol.name
        is_arm = build.target == "aarch64"
        if modifier in _MODIFIERS[build.target] or _is_slot_in_data(reference.field, modifier):
            return None
        is_page = isinstance(item, Instruction) and item.mnemonic == "adrp"
        if is_arm and modifier in RESPELLINGS and (modifier or is_page):
            spelt = f"`:{modifier}:`" if modifier else "a bare symbol in `adrp`"
            return Objection(f"{spelt} is ELF's spelling", f"write `{name}@{RESPELLINGS[modifier]}`")
        if modifier:
            cure = "drop it: the linker adds a stub by itself" if modifier == "plt" else KEEP_TO_ELF
            return Objection(f"Mach-O has no `{modifier}` modifier", cure)
        if is_arm and not is_near and _is_short(reference):
            return Objection(
                f"Mach-O has no relocation by which this could reach `{name}`, outside its section",
                "use `b` or `bl`, or `adrp` with `@PAGE` and `@PAGEOFF`",
            )
        return None

    def linked(self, symbol: Symbol, linkage_of: Callable[[str], Linkage]) -> Symbol:
        """Assembly defines it with the underscore, and C without."""
        found = elf.linked(symbol, linkage_of)
        if found.defined or found.definitions or not symbol.name.startswith("_"):
            return found
        return elf.linked(replace(symbol, link_name=symbol.name[1:]), linkage_of)

    def judge(self, relocation: Relocation, symbol: Symbol, build: Build) -> Verdict | None:
        if not relocation.section.loaded or symbol.binding is Binding.CONSTANT:
            return None
        if relocation.kind in (Kind.ABSOLUTE, Kind.ABSOLUTE_NARROW):
            return elf.judge_absolute(relocation)
        is_distance = relocation.kind is Kind.PC_RELATIVE and relocation.use is not Use.CALL
        if is_distance and not self.binds_locally(symbol, build):
            return Verdict("preemptible-reference", f"`{symbol.name}` comes from another module")
        return None

    def binds_locally(self, symbol: Symbol, build: Build) -> bool:
        """Nothing is preempted, so a definition in the same link will do."""
        return symbol.defined or bool(symbol.definitions) or elf.binds_locally(symbol, build)

    def advice(self, target: Target, rule: str, reference: Reference, binds_locally: bool) -> str:
        name = reference.symbol.name
        if rule == "tls-model":
            return "take its address in C, since Mach-O reaches a thread-local variable by a call"
        if target.name == "x86-64":
            return target.advice(rule, reference, binds_locally).replace("@PLT", "")
        register, note = advised_register(reference, "x0")
        if binds_locally:
            page, low = (f"{name}@{part}{reference.offset}" for part in ("PAGE", "PAGEOFF"))
            code = f"`adrp {register}, {page}` and `add {register}, {register}, {low}`"
            return f"take its address with {code}{note}"
        code = f"`adrp {register}, {name}@GOTPAGE` and `ldr {register}, [{register}, {name}@GOTPAGEOFF]`"
        return f"load its address with {code}{note}{reference.then_offset}"


def _is_slot_in_data(field: Field, modifier: str | None) -> bool:
    return modifier == "got" and field.use is Use.DATA


def _is_short(reference: Reference) -> bool:
    """`adr`, a load from the PC, or a conditional branch."""
    field = reference.field
    is_instruction = isinstance(field.item, Instruction) and not isinstance(field.argument, Literal)
    return is_instruction and reference.kind is Kind.PC_RELATIVE
