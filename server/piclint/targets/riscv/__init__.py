"""64-bit RISC-V."""

import re
from collections.abc import Iterator, Sequence

from piclint.model.assembly import Instruction, Listing, Modified, Name, Refusal, expression_of
from piclint.model.build import Build, Link
from piclint.model.compiler import value_of
from piclint.model.references import Reference
from piclint.model.statement import Statement
from piclint.model.symbols import Binding, Kind, Symbol, Use
from piclint.targets.base import DATA_SIZES, PicSpellings
from piclint.targets.load_store import (
    LoadStoreTarget,
    advised_register,
    modifier_of,
    register_key,
    register_names,
    source_register,
)
from piclint.targets.riscv import spellings
from piclint.targets.riscv.macros import predefine
from piclint.targets.riscv.processor import RiscVProcessor
from piclint.targets.riscv.relocations import RISCV64
from piclint.targets.riscv.vocabulary import VOCABULARY

# MIPS has most of the rest, with the same names for its registers.
_OWN_MNEMONIC = re.compile(
    r"auipc|lla|lga|la\.tls\.\w+|mv|tail|ecall|ebreak|fence(\.\w+)?|csrr?[rwsc]i?|addiw|s(ll|r[la])iw?"
    r"|s(ext\.w|eqz|nez)|(amo[a-z]+|lr|sc)\.[wd][\w.]*|vseti?vli?|fmv\.[\w.]+|fsw|flw|fsd"
)
_MIPS_MNEMONIC = re.compile(r"l[bhw]u?|ld|s[bhwd]|l[ai]|lui|addi?|sub|(and|x?or)i?|s(ll|r[la])|j|jal|nop")
_SHARED_MODIFIERS = (None, "hi", "lo", "plt", "tprel_hi", "tprel_lo")
_MACROS = {
    **{f"__riscv_{name}": "1" for name in ("atomic", "compressed", "div", "fdiv", "fsqrt", "mul", "muldiv")},
    **dict.fromkeys(["__riscv", "__riscv_float_abi_double", "__riscv_cmodel_medany"], "1"),
    **{"__riscv_xlen": "64", "__riscv_flen": "64", "__CHAR_UNSIGNED__": "1"},
}
_CONSTRAINTS = {
    "f": "a floating-point register",
    "A": "memory, addressed by a register alone",
    "S": "a symbol or label",
    "vr": "a vector register",
}
_MODIFIERS = {"z": "as the register zero, if it is the constant 0", "i": "as `i`, if it is no register"}


class RiscV64(LoadStoreTarget):
    name = "riscv64"
    aliases = (r"riscv64\w+", "risc-?v(-?64)?", r"rv64\w*")
    triple_machines = r"riscv(32|64)\w*"  # either compiler builds for both widths
    own_flags = r"-m(arch=rv\d.*|cmodel=med(low|any))"
    words = frozenset({"riscv", "riscv64", "rv64"})
    triplet = "riscv64-linux-gnu"
    debian_architecture = "riscv64"
    hosts = ("riscv64",)
    elf_machine = 243
    relocations = RISCV64
    pointer_size = 8
    processor = RiscVProcessor()
    telltale = r"[ \t(](?:[at]\d|ra)\b"
    macros = _MACROS
    feature_macros = r"__riscv_(vector|v|v_\w+|[zx][a-km-z]\w+|[abcdfmq]|float_abi_\w+)"
    privileged = r"([ms]ret|sfence\.vma)\b|csr\w+\s.*\b[ms](tvec|status|epc)\b"
    comment = r"(?:#|//)[^\n]*"
    data_sizes = DATA_SIZES | {".half": 2, ".word": 4, ".dword": 8, ".dc.a": 8}
    immediate_constraints = "insSIJK"
    pic_spellings = PicSpellings("`lla`", "`la`", "`call`")
    constraint_meanings = _CONSTRAINTS
    vocabulary = VOCABULARY
    modifier_meanings = _MODIFIERS

    grammar_name = "riscv"
    registers = re.compile(r"([xfv]|f?[ast])\d\d?|zero|ra|[sgtf]p|vl|vtype|vxrm|vxsat|frm|fflags")
    alien_registers = re.compile(r"[rw]\d\d?|[xw]zr|lr|pc|at|k[01]|[re]([abcd]x|[sd]i|[sb]p)|[xyz]mm\d+")
    alien_mnemonics = re.compile(r"(ld|la|li|addi?|sub|mul|div|and|x?or|move|neg|not)\.(?!uw$|tls)\w*")
    alien_constraints = "abcdhlqtuwxyDQ"
    register_first = re.compile(r"addi?|sub|and|x?or|mul|div|neg|not|l[aidw]|s[dw]|lui|f(ld|add|sub|mul|div)")
    three_address = re.compile(r"add[iw]?|subw?|and|x?or|mulw?|divw?|ro[lr]w?|f(add|sub|mul|div)")
    place = staticmethod(spellings.place)
    relocation_name = staticmethod(spellings.relocation_name)
    predefine = staticmethod(predefine)

    def machine_under(self, triple: str, flags: Sequence[str]) -> str:
        stated = value_of(flags, "-march=") or value_of(flags, "-mabi=") or triple
        is_narrow = "-m32" in flags or stated.startswith(("rv32", "rvi20u32", "ilp32", "riscv32"))
        return "riscv32" if is_narrow else self.name

    def initial_modes(self, build: Build) -> frozenset[str]:
        return frozenset(["pic"] if build.needs_pic else [])

    def modes_after(self, directive: str, argument: str, modes: frozenset[str]) -> frozenset[str]:
        """`.option push` saves the modes by putting a `<` in front of each, and `pop` takes one off."""
        option = argument.strip() if directive == ".option" else None
        if option == "push":
            return frozenset(f"<{mode}" for mode in modes) | (modes & {"pic"})
        if option == "pop":
            return frozenset(mode[1:] for mode in modes if mode[0] == "<")
        if option == "pic":
            return modes | {"pic"}
        return modes - {"pic"} if option == "nopic" else modes

    def is_impossible(self, instruction: Instruction) -> bool:
        """MIPS has general registers called v0 and v1."""
        scalar = self.register_first.fullmatch(instruction.mnemonic) is not None
        vector = scalar and any(name[0] == "v" for name in register_names(instruction))
        return vector or super().is_impossible(instruction)

    def is_own(self, instruction: Instruction) -> bool:
        modifiers = (modifier_of(expression_of(argument)) for argument in instruction.arguments)
        return bool(_OWN_MNEMONIC.fullmatch(instruction.mnemonic)) or any(
            modifier in spellings.MODIFIERS and modifier not in _SHARED_MODIFIERS for modifier in modifiers
        )

    def lookalike(self, instructions: list[Instruction]) -> str | None:
        """In C, MIPS spells its registers with `$`, so to name one tells the two apart."""
        is_shared = all(_MIPS_MNEMONIC.fullmatch(each.mnemonic) for each in instructions)
        is_told = any(self.is_own(each) or any(register_names(each)) for each in instructions)
        return "MIPS" if instructions and is_shared and not is_told else None

    def refusals(self, statement: Statement, instructions: list[Instruction]) -> Iterator[Refusal]:
        """`%pcrel_lo` is often given the symbol, as `%lo` would be."""
        high_halves = set()
        for instruction in instructions:
            value = expression_of(instruction.arguments[-1]) if instruction.arguments else None
            if not isinstance(value, Modified) or not isinstance(name := value.value, Name):
                continue
            if value.modifier.endswith("pcrel_hi") and not name.text[0].isdigit():
                high_halves.add(name.text)
            elif value.modifier == "pcrel_lo" and name.text in high_halves:
                yield Refusal(
                    instruction.text.cut(name.start, name.end),
                    f"`%pcrel_lo` takes the label of its `auipc`, and not `{name.text}` itself",
                    "put `1:` in front of the `auipc`, and name `1b` here",
                )

    def misused_got(self, reference: Reference, listing: Listing) -> str | None:
        slot, name = reference.item, reference.symbol.name
        if reference.kind is not Kind.GOT_SLOT or not isinstance(slot, Instruction):
            return None
        if reference.addend:
            return f"the offset applies to the GOT slot of `{name}`, so this does not give `{name}` plus that"
        after = listing.positions[slot] + 1
        for low in listing.items[after : after + 1]:
            if isinstance(low, Instruction) and _uses_slot_as_value(low, slot):
                return f"`{low.mnemonic}` takes the GOT slot of `{name}`, an address, for the value"
        return None

    def takes_address(self, symbol: Symbol, constraint: str, build: Build) -> bool:
        """gcc wants for "S" a symbol that it could reach without the GOT."""
        if "S" not in constraint or "i" in constraint or build.clang:
            return True
        in_program = build.link is Link.EXE or (build.link is Link.PIE and symbol.defined)
        return not symbol.thread_local and (in_program or symbol.binding is Binding.LOCAL)

    def advice(self, rule: str, reference: Reference, binds_locally: bool) -> str:
        name, (register, note) = reference.symbol.name, advised_register(reference, "a0")
        if rule == "tls-model":
            code = f"la.tls.ie {register}, {name}; add {register}, {register}, tp"
            return f"use initial-exec: `{code}`{note} gives its address"
        if reference.field.use is Use.CALL:
            return f"write `call {name}` or `tail {name}`, which can use the PLT"
        if binds_locally and rule != "got-misuse":
            return f"take its address with `lla {register}, {name}{reference.offset}`{note}"
        under = "" if "pic" in reference.item.modes else ", under `.option pic`"
        return (
            f"load its address from the GOT with `la {register}, {name}`{note}{under}{reference.then_offset}"
        )


def _uses_slot_as_value(low: Instruction, high: Instruction) -> bool:
    accesses = spellings.LOAD.fullmatch(low.mnemonic) or spellings.STORE.fullmatch(low.mnemonic)
    return (
        bool(accesses and low.arguments)
        and low.mnemonic != "ld"
        and modifier_of(expression_of(low.arguments[-1])) == "pcrel_lo"
        and register_key(source_register(low)) == register_key(high.arguments[0])
    )
