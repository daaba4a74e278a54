"""The registers of i386 and x86-64, and what the letters of a constraint permit."""

import re
from collections.abc import Iterable, Sequence

from piclint.model.build import Build
from piclint.model.compiler import value_of
from piclint.model.statement import clobber_name
from piclint.targets.processor import Constraint, Kernel, Processor, constraint_of
from piclint.targets.x86.effects import FLAGS
from piclint.targets.x86.registers import (
    CONVENTIONS,
    GENERAL,
    family_of,
    general_families,
    is_vector,
    sized_name,
)

_LEGACY = ("rax", "rbx", "rcx", "rdx")
_CLASSES = {
    **{"a": ("rax",), "b": ("rbx",), "c": ("rcx",), "d": ("rdx",), "S": ("rsi",), "D": ("rdi",)},
    **{"A": ("rax", "rdx"), "Q": _LEGACY, "R": general_families(4)},
    **{"x": tuple(f"xmm{n}" for n in range(16)), "v": tuple(f"xmm{n}" for n in range(32))},
    **{"y": tuple(f"mm{n}" for n in range(8)), "k": tuple(f"k{n}" for n in range(8))},
    **dict.fromkeys("ftu", ("st", "st(1)")),  # the stack of x87 is not followed
    **{"Yz": ("xmm0",), "Yk": tuple(f"k{n}" for n in range(1, 8))},
}
_KERNELS = {
    4: Kernel("rax", ("rbx", "rcx", "rdx", "rsi", "rdi", "rbp"), (1, 252, 119, 173), (45, 91, 125, 192)),
    8: Kernel("rax", ("rdi", "rsi", "rdx", "r10", "r8", "r9"), (60, 231, 15), (9, 10, 11, 12)),
}
_SSE = re.compile(r"xmm(\d|1[0-5])")
_WITHOUT_SSE = re.compile(r"|i[3-6]86|pentium(-mmx|pro|2)?|k6.*|athlon(-tbird)?|geode|c3|winchip.*")
_WITH_AVX512 = re.compile(r"-mavx(512|10).*|-march=(native|x86-64-v4|.*avx512|znver[4-9]|.*(rapids|-server))")


class X86Processor(Processor):
    stack_pointer = "rsp"
    frame_pointers = ("rbp",)
    by_number = ("rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp")
    ambient = frozenset({"rsp", "rbp"})
    flags = FLAGS
    keeps_frame_pointer = True
    optional = frozenset(_CLASSES["v"]) - frozenset(_CLASSES["x"])

    def __init__(self, word: int) -> None:
        self.word = word
        self.general = general_families(word)
        self.convention = CONVENTIONS[word]
        self.argument_order = ("rdi", "rsi", "rdx", "rcx", "r8", "r9") if word == 8 else ()
        self.kernel = _KERNELS[word]
        self.reaches_near_data = word == 8

    def constraint(self, text: str) -> Constraint:
        found = constraint_of(text, "YBWj", self._class, "moV<>gX", "insEFGCIJKLMNOeZgXW")
        return found._replace(pair=not found.flag and "A" in text.partition("[")[0])

    def _class(self, letter: str) -> tuple[str, ...]:
        if letter in ("r", "l", "g", "X", "p", "U", "jr", "jR") or (letter == "q" and self.word == 8):
            return self.general
        if letter in ("x", "v") and self.word == 4:
            return _CLASSES[letter][:8]
        return _LEGACY if letter == "q" else _CLASSES.get(letter, ())

    def families(self, name: str) -> tuple[str, ...]:
        return (family_of(clobber_name(name)),)

    def spellings(self, family: str) -> Iterable[str]:
        return (percent + sized_name(family, size) for size in (4, 8) for percent in ("", "%"))

    def clobbers(self, families: Sequence[str]) -> list[str]:
        return [sized_name(family_of(each), self.word) if each in GENERAL else each for each in families]

    def name(self, family: str) -> str:
        return "%" + self.clobbers([family])[0]

    def is_vector(self, family: str) -> bool:
        return is_vector(family) or family in _CLASSES["k"]

    def types_in(self, family: str) -> str:
        if family.startswith("mm"):
            return "__m64"
        return r"__m(128|256|512)\w*" if _SSE.fullmatch(family) else r"__m512\w*|__mmask\d+"

    def is_used_unasked(self, family: str, build: Build) -> bool:
        flags = build.machine_flags
        if family.startswith("mm") or "-mno-sse" in flags or "-mgeneral-regs-only" in flags:
            return False
        if not _SSE.fullmatch(family):
            return any(map(_WITH_AVX512.fullmatch, flags))
        asked = any(flag.startswith(("-msse", "-mssse", "-mavx")) for flag in flags)
        return self.word == 8 or asked or not _WITHOUT_SSE.fullmatch(value_of(flags, "-march="))

    def takes_register_for(self, is_near: bool, build: Build) -> bool:
        return build.needs_pic and not (is_near and self.reaches_near_data)

    def is_always_known(self, family: str) -> bool:
        return self.word == 8 and (family.startswith("mm") or _SSE.fullmatch(family) is not None)
