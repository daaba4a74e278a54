"""64-bit PE, as MinGW's and Microsoft's linkers link it.

lld cuts an address down to 32 bits without a word. The other two refuse it, and they decide.
"""

from piclint.model.assembly import Instruction
from piclint.model.build import Build
from piclint.model.references import Field, Reference
from piclint.model.symbols import Binding, Kind, Relocation, Section, Symbol, Use
from piclint.platforms.base import KEEP_TO_ELF, Objection, Platform, Verdict, elf_directive
from piclint.platforms.elf import judge as elf
from piclint.targets.base import Target
from piclint.targets.load_store import advised_register
from piclint.targets.x86.processor import X86Processor
from piclint.targets.x86.registers import WINDOWS_ARGUMENTS, WINDOWS_CONVENTION

IMPORT_PREFIX = "__imp_"

_OFFSETS = {"imgrel": "ADDR32NB", **dict.fromkeys(["secrel32", "secrel_lo12", "secrel_hi12"], "SECREL")}
_PREFIXES = {"x86-64": "IMAGE_REL_AMD64_", "aarch64": "IMAGE_REL_ARM64_"}
_PLAIN = {Kind.ABSOLUTE: "ADDR64", Kind.ABSOLUTE_NARROW: "ADDR32", Kind.CONSTANT: "PAGEOFFSET_12A"}
_FAR_IMPORT = "its DLL is loaded too far away for MinGW's start-up code to patch this, or auto-import is off"


class Pe(Platform):
    name = "Windows"
    targets = ("x86-64", "aarch64")
    linked = staticmethod(elf.linked)
    has_red_zone = False
    patches_read_only = True
    pointer_section = '.section .rdata, "dr"'

    def adapt(self, target: Target) -> None:
        if target.name == "x86-64":
            target.processor = X86Processor(8)
            target.processor.convention = WINDOWS_CONVENTION
            target.processor.argument_order = WINDOWS_ARGUMENTS

    def section(self, argument: str) -> Section | None:
        name, _, flags = (part.strip('" \t') for part in argument.partition(","))
        flags = flags.partition('"')[0]
        if name in (".text", ".data", ".bss"):
            return None
        is_loaded = not name.startswith(".debug") and {"n", "D"}.isdisjoint(flags)
        return Section(name, is_loaded, "w" in flags or {"r", "x"}.isdisjoint(flags))

    def refused_directive(self, word: str, argument: str) -> Objection | None:
        if word == ".previous" or (word == ".section" and argument.rstrip().endswith("progbits")):
            return Objection(f"this form of `{word}` is ELF's", KEEP_TO_ELF)
        return elf_directive(word, argument, self.name)

    def relocation(self, target: Target, field: Field, modifier: str | None) -> tuple[str, Kind] | None:
        if modifier in _OFFSETS:
            return _PREFIXES[target.name] + _OFFSETS[modifier], Kind.CONSTANT
        found = target.relocation(field, modifier)
        is_page = isinstance(field.item, Instruction) and field.item.mnemonic == "adrp"
        relative = "PAGEBASE_REL21" if is_page else "REL32"
        return found and (_PREFIXES[target.name] + _PLAIN.get(found[1], relative), found[1])

    def objection(self, reference: Reference, is_near: bool, build: Build) -> Objection | None:
        modifier, name, item = reference.modifier, reference.symbol.name, reference.item
        is_load = isinstance(item, Instruction) and reference.field.use is Use.ACCESS
        if build.target == "aarch64" and is_load and reference.kind is Kind.PC_RELATIVE and not is_near:
            message = f"Windows has no relocation by which this could reach `{name}`, outside its section"
            return Objection(message, "use `adrp` and `:lo12:`")
        # clang drops `@PLT`, and MinGW's ld takes it for a stdcall suffix.
        if modifier is None or modifier in ("lo12", "pg_hi21", "plt", *_OFFSETS):
            return None
        if reference.kind.is_tls or "got" not in modifier:
            return Objection(f"Windows has no `{modifier}` modifier", KEEP_TO_ELF)
        cure = f"address `{name}` from the PC; if a DLL has it, load its address from `{IMPORT_PREFIX}{name}`"
        return Objection("Windows has no GOT", cure)

    def judge(self, relocation: Relocation, symbol: Symbol, build: Build) -> Verdict | None:
        if not relocation.section.loaded or symbol.binding is Binding.CONSTANT:
            return None
        if relocation.kind is Kind.ABSOLUTE_NARROW:
            return elf.judge_absolute(relocation)
        # A function has a stub in the import library.
        is_data = relocation.use is not Use.CALL and not symbol.function
        if relocation.kind is Kind.PC_RELATIVE and is_data and symbol.imported and not symbol.defined:
            return Verdict("preemptible-reference", None if build.compiler.is_msvc else _FAR_IMPORT)
        return None

    def binds_locally(self, symbol: Symbol, build: Build) -> bool:
        if symbol.imported and not symbol.defined:
            return False
        is_here = symbol.defined or bool(symbol.definitions) or symbol.name.startswith(IMPORT_PREFIX)
        return is_here or elf.binds_locally(symbol, build)

    def advice(self, target: Target, rule: str, reference: Reference, binds_locally: bool) -> str:
        if rule == "tls-model":
            return "take its address in C, since compilers for Windows differ in how they reach it"
        if not reference.symbol.imported:
            return target.advice(rule, reference, True)
        slot = IMPORT_PREFIX + reference.symbol.name
        if target.name == "x86-64":
            return (
                f"load its address into a free register with `movq {slot}(%rip), ...`{reference.then_offset}"
            )
        register, note = advised_register(reference, "x0")
        code = f"adrp {register}, {slot}; ldr {register}, [{register}, :lo12:{slot}]"
        return f"load its address with `{code}`{note}{reference.then_offset}"
