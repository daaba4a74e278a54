"""AArch64."""

import re
from collections.abc import Sequence

from piclint.model.assembly import Direct, Instruction, Listing, Literal, Memory, expression_of
from piclint.model.build import Build
from piclint.model.compiler import last_of, value_of
from piclint.model.references import Reference
from piclint.model.symbols import Symbol, Use
from piclint.targets.aarch64 import spellings
from piclint.targets.aarch64.macros import predefine
from piclint.targets.aarch64.processor import AArch64Processor
from piclint.targets.aarch64.relocations import AARCH64
from piclint.targets.aarch64.vocabulary import VOCABULARY
from piclint.targets.arm.macros import is_big_endian
from piclint.targets.base import DATA_SIZES, PicSpellings
from piclint.targets.load_store import (
    LoadStoreTarget,
    advised_register,
    last_to_set,
    modifier_of,
    register_names,
    source_register,
)

_OWN_REGISTER = re.compile(r"w\d+|[xw]zr|[vz]\d+\.\w+")
_FOR_PREDICATES = {"movs", "orrs", "orns", "eors"}  # which ARM has for general registers
_MACROS = {
    **dict.fromkeys(["__aarch64__", "__AARCH64EL__", "__AARCH64_CMODEL_SMALL__", "__ARM_64BIT_STATE"], "1"),
    **dict.fromkeys(["__ARM_ARCH_8A", "__ARM_ARCH_ISA_A64", "__ARM_NEON", "__ARM_PCS_AAPCS64"], "1"),
    **dict.fromkeys(["__CHAR_UNSIGNED__", "__GCC_ASM_FLAG_OUTPUTS__"], "1"),
    **{"__ARM_ARCH": "8", "__ARM_ARCH_PROFILE": "65", "__ARM_FP": "14"},
}
_CONSTRAINTS = {
    "w": "a floating-point or SIMD register",
    "x": "one of the registers v0 to v15",
    "Q": "memory, addressed by a base register alone",
    "S": "a symbol or label",
    "Z": "the constant zero",
    "Ump": "memory that suits a load or store of a pair",
}
_MODIFIERS = {
    "w": "as a 32-bit register",
    "x": "as a 64-bit register",
    **{letter: f"as a {8 << n}-bit SIMD register" for n, letter in enumerate("bhsdq")},
}


class AArch64(LoadStoreTarget):
    name = "aarch64"
    aliases = ("arm64", "armv[89](-?a)?")
    triple_machines = "aarch64(_be)?|arm64e"
    own_flags = r"-m(branch-protection=.*|(no-)?outline-atomics|arch=armv[89].*-a.*|cpu=neoverse.*)"
    words = frozenset({"aarch64", "arm64", "armv8", "armv9", "neon"})
    triplet = "aarch64-linux-gnu"
    debian_architecture = "arm64"
    hosts = ("aarch64",)
    elf_machine = 183
    relocations = AARCH64
    pointer_size = 8
    processor = AArch64Processor()
    telltale = r"[ \t\[][xw]\d\d?\b|\.(?:16b|8[bh]|4[sh])\b"
    macros = _MACROS
    feature_macros = r"__ARM_FEATURE_\w+"
    # `#` marks an immediate, except where a statement would start.
    privileged = r"(eret|tlbi)\b|msr\s+\w+_el[123]\b"
    comment = r"//[^\n]*|(?:^|(?<=;))[ \t]*#[^\n]*|(?<=:)[ \t]*#[ \t][^\n]*"
    data_sizes = DATA_SIZES | {".word": 4, ".xword": 8, ".dword": 8, ".dc.a": 8}
    immediate_constraints = "insSIJKLMN"
    pic_spellings = PicSpellings("`adrp` and `:lo12:`", "`:got:` and `:got_lo12:`")
    constraint_meanings = _CONSTRAINTS
    vocabulary = VOCABULARY
    modifier_meanings = _MODIFIERS

    grammar_name = "aarch64"
    registers = re.compile(r"[xwrvzpbhsdq]\d\d?|w?sp|[xw]zr|lr|fp|ffr|za|zt0|fp[cs]r|fpmr|nzcv")
    alien_registers = re.compile(r"r\d\d?|ip|pc|[at]\d|ra|[re]([abcd]x|[sd]i|[sb]p)|[xyz]mm\d+")
    alien_mnemonics = re.compile(r"\w+\.([lw]|[bhw]u)?|(add|sub|mul|div|mov|cmp)\.[bd]")
    alien_constraints = "abcdfhlqtuADR"
    register_first = re.compile(r"mov|add|adc|sub|and|mul|neg|cmp|ror|ldr|str|adr")
    three_address = re.compile(r"add|adc|sub|and|mul|ror")
    place = staticmethod(spellings.place)
    relocation_name = staticmethod(spellings.relocation_name)
    predefine = staticmethod(predefine)
    is_big_endian = staticmethod(is_big_endian)

    def machine_under(self, triple: str, flags: Sequence[str]) -> str:
        if (value_of(flags, "-mabi=") or triple).endswith("ilp32"):
            return "AArch64 with 32-bit pointers"
        return "arm" if last_of(flags, "-m32", "-m64") == "-m32" else self.name

    def is_impossible(self, instruction: Instruction) -> bool:
        is_scalar = not any(name[0] == "p" for name in register_names(instruction))
        return (instruction.mnemonic in _FOR_PREDICATES and is_scalar) or super().is_impossible(instruction)

    def is_own(self, instruction: Instruction) -> bool:
        names = list(register_names(instruction))
        if instruction.mnemonic == "adrp" or any(map(_OWN_REGISTER.fullmatch, names)):
            return True
        # RISC-V has x0 to x31 too, but neither `.req`, brackets nor literals.
        arguments = instruction.arguments
        addresses = any(isinstance(argument, Memory | Literal) for argument in arguments)
        if (addresses or instruction.mnemonic == ".req") and any(name[0] == "x" for name in names):
            return True
        return any(modifier_of(expression_of(argument)) in ("lo12", "got_lo12") for argument in arguments)

    def misused_got(self, reference: Reference, listing: Listing) -> str | None:
        low, name = reference.item, reference.symbol.name
        if reference.modifier == "got" and reference.addend:
            return f"the offset applies to the GOT slot of `{name}`, so this does not give `{name}` plus that"
        if not isinstance(low, Instruction) or reference.modifier not in ("lo12", "got_lo12"):
            return None
        in_got = reference.modifier == "got_lo12"
        if in_got and (low.mnemonic != "ldr" or spellings.access_bits(low) != 64):
            return f"`{low.mnemonic}` uses the GOT slot of `{name}` as the value, but it holds the address"
        high = last_to_set(source_register(low), low, listing)
        if high is None or high.mnemonic != "adrp":
            return None
        page = modifier_of(expression_of(high.arguments[-1]))
        if page == "got" and not in_got:
            return f"`:lo12:{name}` is added to the page of a GOT slot, so this goes to the wrong place"
        if page is None and in_got and isinstance(high.arguments[-1], Direct):
            return f"`:got_lo12:{name}` is added to a page without `:got:`, so this reads the wrong place"
        return None

    def takes_address(self, symbol: Symbol, constraint: str, build: Build) -> bool:
        return "S" in constraint or build.clang or not build.needs_pic

    def advice(self, rule: str, reference: Reference, binds_locally: bool) -> str:
        name, (register, note) = reference.symbol.name, advised_register(reference, "x0")
        if rule == "tls-model":
            code = f"adrp {register}, :gottprel:{name}; ldr {register}, [{register}, :gottprel_lo12:{name}]"
            return f"use initial-exec: `{code}`{note} gives the offset from tpidr_el0"
        if reference.field.use is Use.CALL:
            return f"branch on the opposite condition past a plain `b {name}`, which can use the PLT"
        if binds_locally and rule != "got-misuse":
            place = name + reference.offset
            code = f"adrp {register}, {place}; add {register}, {register}, :lo12:{place}"
            return f"take its address with `{code}`{note}"
        code = f"adrp {register}, :got:{name}; ldr {register}, [{register}, :got_lo12:{name}]"
        return f"load its address with `{code}`{note}{reference.then_offset}"
