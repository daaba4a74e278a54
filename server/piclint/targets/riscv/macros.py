"""The predefined macros that follow from RISC-V's flags."""

import re

from piclint.model.build import Build
from piclint.model.compiler import value_of
from piclint.model.predefined import Predefined

_ISA = re.compile(r"rv64([a-rt-wy\d]*)_?(.*)")
_VERSION = re.compile(r"\d+(p\d+)?")
# Each letter's version, and the older macros that stand for it.
_LETTERS = {
    "i": (2001000, ""),
    "m": (2000000, "__riscv_mul __riscv_div __riscv_muldiv"),
    "a": (2001000, "__riscv_atomic"),
    "f": (2002000, "__riscv_fdiv __riscv_fsqrt"),
    "d": (2002000, ""),
    "c": (2000000, "__riscv_compressed"),
    "v": (1000000, "__riscv_vector"),
}
_IMPLIED = {"g": "imafd", "v": "fd", "d": "f"}
_BIT_MANIPULATION = ("zba", "zbb", "zbs", "zbc")


def predefine(macros: Predefined, build: Build) -> None:
    flags = build.machine_flags
    macros.doubt(r"__riscv_(?!xlen)\w+|__GCC_HAVE_(SYNC_COMPARE_AND_SWAP_[1248]|DWARF2_CFI_ASM)")
    is_usual = build.compiler.is_gnu_linux and not value_of(flags, "-mcpu=")
    if isa := _ISA.fullmatch(value_of(flags, "-march=") or "rv64gc" * is_usual):
        _define_extensions(macros, isa[1], isa[2].split("_") if isa[2] else [])
    is_default = is_usual and not value_of(flags, "-march=")
    if abi := value_of(flags, "-mabi=") or "lp64d" * is_default:
        for suffix, name in (("", "soft"), ("f", "single"), ("d", "double")):
            macros.define_if(abi == f"lp64{suffix}", f"__riscv_float_abi_{name}")
    # Under PIC gcc takes no notice of -mcmodel.
    model = "medany" if build.needs_pic and not build.clang else value_of(flags, "-mcmodel=")
    for name in ("medlow", "medany") if model in ("medlow", "medany") else ():
        macros.define_if(name == model, f"__riscv_cmodel_{name}")


def _define_extensions(macros: Predefined, head: str, rest: list[str]) -> None:
    is_versioned = _VERSION.search(head + "".join(each for each in rest if each[:1] not in "zsx"))
    letters = set(head).union(*(each for each in rest if each[:1] not in "zsx"))
    named = {each for each in rest if each[:1] in "zsx"}
    letters = letters.union(*(_IMPLIED.get(letter, "") for letter in letters))
    # Any other extension may bring a letter or a sibling with it.
    is_complete = named <= {"zicsr", "zifencei", *_BIT_MANIPULATION} and letters <= {"g", *_LETTERS}
    if is_versioned:
        return
    for letter, (version, older) in _LETTERS.items():
        if letter in letters or is_complete:
            macros.define_if(letter in letters, f"__riscv_{letter}", version)
            macros.define_if(letter in letters, older)
    for name in _BIT_MANIPULATION:
        if name in named or is_complete:
            macros.define_if(name in named, f"__riscv_{name}", 1000000)
    if "d" in letters or is_complete:
        macros.define_if("f" in letters, "__riscv_flen", 64 if "d" in letters else 32)
