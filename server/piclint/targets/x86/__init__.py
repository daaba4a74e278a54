"""i386 and x86-64."""

from collections.abc import Collection, Iterator, Sequence

from piclint.model.assembly import Instruction, Listing, Refusal
from piclint.model.build import Build, Link
from piclint.model.compiler import last_of, value_of
from piclint.model.predefined import Predefined
from piclint.model.references import Field, Reference
from piclint.model.statement import Statement
from piclint.model.symbols import Binding, Symbol, Use
from piclint.targets.base import DATA_SIZES, Evidence, Target
from piclint.targets.x86 import mnemonics, relocations, spellings, tls, validity, wording
from piclint.targets.x86.encodings import ENCODINGS
from piclint.targets.x86.macros import predefine
from piclint.targets.x86.processor import X86Processor
from piclint.targets.x86.registers import is_register, needs_64_bit
from piclint.targets.x86.vocabulary import I386_WORDS, X86_64_WORDS
from piclint.targets.x86.widths import lacks_size

_SYNTAX_MODES = {"intel", "att-noprefix"}
_CODE_MODES = {"code16", "code32", "code64"}


class X86(Target):
    feature_macros = (
        r"__(MMX|SSS?E\w*|AVX\w*|3dNOW\w*|BMI2?|FMA4?|F16C|XOP|AES|PCLMUL|SHA|ADX|POPCNT|LZCNT|RDRND|RDSEED"
        r"|MOVBE|RTM|CRC32|XSAVE\w*|FSGSBASE|CET|GFNI|VAES|VPCLMULQDQ)__"
    )
    own_flags = r"-m(32|16|x32|(no-)?(mmx|ss?se\d?.*|avx.*|red-zone)|arch=(i[3-6]86|x86-64.*))"
    privileged = r"(l[gi]dt\w?|ltr|lmsw|wrmsr|swapgs|iret\w?|sysret\w?|invlpg)\b|mov\w?\s.*\bcr[034]\b"
    comment = r"(?:#|//)[^\n]*"
    encodings = ENCODINGS
    has_dialects = True
    got_symbol_is_relative = True
    immediate_constraints = "insIJKLMNOeZW"
    constraint_meanings = wording.CONSTRAINTS
    modifier_meanings = wording.MODIFIERS
    is_branch = staticmethod(mnemonics.is_branch)
    has_alien_operands = staticmethod(validity.has_alien_operands)
    index_stride = staticmethod(relocations.index_stride)

    def __init__(self) -> None:
        self.data_sizes = DATA_SIZES | {".word": 2, ".dc.a": self.pointer_size}

    def machine_under(self, triple: str, flags: Sequence[str]) -> str:
        by_width = {"-m16": "i386", "-m32": "i386", "-m64": "x86-64", "-mx32": "x32"}
        return by_width.get(last_of(flags, *by_width), "x32" if triple.endswith("x32") else self.name)

    def predefine(self, macros: Predefined, build: Build) -> None:
        predefine(macros, build, self.pointer_size * 8)

    def initial_modes(self, build: Build) -> frozenset[str]:
        flags = build.machine_flags
        has_apx = any(flag.startswith("-mapx") for flag in flags) and "-mno-apxf" not in flags
        return frozenset(["intel"] * (value_of(flags, "-masm=") == "intel") + ["apx"] * has_apx)

    def modes_after(self, directive: str, argument: str, modes: frozenset[str]) -> frozenset[str]:
        if directive == ".intel_syntax":
            return modes - _SYNTAX_MODES | {"intel"}
        if directive == ".att_syntax":
            return modes - _SYNTAX_MODES | ({"att-noprefix"} if argument == "noprefix" else set())
        if directive[1:7] in _CODE_MODES:
            return modes - _CODE_MODES | {directive[1:7]}
        return modes

    def grammar(self, modes: frozenset[str]) -> str:
        return "intel" if "intel" in modes else "att"

    def is_bare_register(self, word: str) -> bool:
        name = word.lower()
        return is_register(name) and (self.pointer_size == 8 or not needs_64_bit(name))

    def has_siblings_habits(self, statement: Statement, instructions: list[Instruction]) -> bool:
        has_habits = validity.has_32_bit_habits if self.pointer_size == 8 else validity.has_64_bit_habits
        return has_habits(statement, instructions)

    def evidence(self, instruction: Instruction) -> Evidence:
        return validity.evidence(instruction, self.pointer_size * 8)

    def fields(self, instruction: Instruction, immediates: Collection[int]) -> Iterator[Field]:
        return spellings.fields(instruction, immediates, self.pointer_size * 8)

    def knows(self, instruction: Instruction) -> bool:
        return mnemonics.split_mnemonic(instruction.mnemonic)[0] != ""

    def refusals(self, statement: Statement, instructions: list[Instruction]) -> Iterator[Refusal]:
        return validity.refusals(statement, instructions, self.pointer_size * 8)

    def broken_tls_sequence(self, reference: Reference, listing: Listing, build: Build) -> str | None:
        return tls.broken_sequence(reference, listing, build, self.pointer_size * 8)


class I386(X86):
    name = "i386"
    aliases = ("i[3-6]86", "x86", "x86[-_]32", "ia-?32")
    triple_machines = "i[3-7]86"
    words = frozenset({"x86", "ix86", "x86_32", "i386", "i486", "i586", "i686", "ia32", "386"})
    triplet = "i686-linux-gnu"
    debian_architecture = "i386"
    hosts = ("i686", "x86_64")
    gcc_flags = ("-m32",)
    elf_machine = 3
    relocations = relocations.I386
    relocation = staticmethod(spellings.i386_relocation)
    vocabulary = I386_WORDS
    advice = staticmethod(wording.i386_advice)
    pic_spellings = wording.I386
    pointer_size = 4
    processor = X86Processor(4)
    telltale = r"[(\[]%?e[a-ds][xip]|%e[sb]p"
    macros = dict.fromkeys(
        ["__i386__", "__i386", "i386", "__i686__", "__ILP32__", "_ILP32", "__GCC_ASM_FLAG_OUTPUTS__"], "1"
    )

    def takes_address(self, symbol: Symbol, constraint: str, build: Build) -> bool:
        return not symbol.thread_local and ("Ws" in constraint or not build.needs_pic)

    def needs_gas(self, instruction: Instruction) -> bool:
        return lacks_size(instruction)

    def resolves_in_section(self, field: Field) -> bool:
        return field.use is Use.CALL and isinstance(field.item, Instruction) and field.item.mnemonic[0] == "j"


class X86_64(X86):
    name = "x86-64"
    aliases = ("x86_64", "amd64", "x64")
    triple_machines = r"x86_64\w*"
    words = frozenset({"x86", "x86_64", "amd64", "x64", "x8664"})
    triplet = "x86_64-linux-gnu"
    debian_architecture = "amd64"
    hosts = ("x86_64",)
    elf_machine = 62
    relocations = relocations.X86_64
    relocation = staticmethod(spellings.x86_64_relocation)
    vocabulary = X86_64_WORDS
    advice = staticmethod(wording.x86_64_advice)
    pic_spellings = wording.X86_64
    pointer_size = 8
    processor = X86Processor(8)
    feature_macros = rf"(?!__(MMX|SSE2?(_MATH)?)__){X86.feature_macros}"  # every such processor has those
    telltale = r"r(?:[a-d]x|[sd]i|[sbi]p)\b"
    macros = dict.fromkeys(
        [
            *("__x86_64__", "__x86_64", "__amd64__", "__amd64", "__GCC_ASM_FLAG_OUTPUTS__"),
            *("__MMX__", "__SSE__", "__SSE2__", "__SSE_MATH__", "__SSE2_MATH__"),
        ],
        "1",
    )

    def takes_address(self, symbol: Symbol, constraint: str, build: Build) -> bool:
        if symbol.thread_local:
            return False
        if "Ws" in constraint or not build.needs_pic or (build.link is Link.PIE and symbol.defined):
            return True
        return symbol.binding is Binding.LOCAL and not (symbol.protected and not build.clang)
