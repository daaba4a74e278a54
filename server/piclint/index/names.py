"""What its name says about a macro that neither the tree nor the flags define."""

import re
from enum import Enum, auto
from functools import cache, lru_cache

from piclint.model.build import Build
from piclint.preprocessor.parts import ScannedFile
from piclint.preprocessor.walk import Supposer
from piclint.targets import TARGETS
from piclint.targets.base import Target
from piclint.targets.foreign import is_foreign_word


class Stance(Enum):
    UNKNOWN = auto()  # undefined at first; every value is tried, and a finding says which it needs
    OFF = auto()  # no checked build defines it
    ON = auto()  # every checked build does
    LIKELY = auto()  # as ON, but other values are tried too
    PROBED = auto()  # as ON, but a finding says that it needs it


_WORD = re.compile(r"x86_(?:32|64)|big_?endian|little_?endian|[a-z0-9]+")
_RESERVED = re.compile(r"_[A-Z_]")
# The compiler alone defines these, so if it is not among the predefined macros it is not defined.
_COMPILERS_OWN = re.compile(
    r"""__(GNU[CG]|GCC|GXX|STDC|STRICT_ANSI|SIZEOF|cplusplus|cpp_|ASSEMBLER|OBJC|OPTIMIZE|code_model|has_|is_
        |(PI[CE]|pi[ce]|I?LP(32|64)|ELF)__)\w*|_I?LP(32|64)|_M_\w+|_MSC_\w+|_MSVC_\w+""",
    re.VERBOSE,
)
_OTHER_COMPILERS_AND_SYSTEMS = re.compile(
    r"""_*(clang|llvm|INTEL_(LLVM_)?COMPILER|IC[CL]|ECC|BORLANDC|TURBOC|WATCOMC|TINYC|SUNPRO|IBMC(PP)?|xl[cC]|PGI|NVCC
        |NVCOMPILER|CUDA(CC|_ARCH)|IAR|ICC\w+|CC_ARM|ARMCC|KEIL|TI|ghs|DECC|DMC|MWERKS|HP_a?[cC]+|LCC|PCC|CHERI|SDCC
        |SMALLER_C|CC65|ewarm|DOXYGEN|INTELLISENSE|CDT_PARSER|JETBRAINS_IDE|CLION_IDE|cppcheck|FRAMAC|KLOCWORK
        |linux|gnu_linux|unix
        |CPROVER|COVERITY|CHECKER|APPLE|MACH|ANDROID|\w+BSD|DragonFly|sun|SVR4|svr4|hpux|AIX|sgi|osf|HAIKU|BEOS|QNX\w*
        |Fuchsia|EMSCRIPTEN|DJGPP|EMX|MSDOS|MVS|VMS|VXWORKS|vxworks|SYMBIAN32|native_client|minix|INTERIX|WIN\w*|GNU__
        |MINGW\w*|CYGWIN\w*|I86|THW_INTEL|INTEL|arm64e?|ARMEB|AARCH64EB|FDPIC|alpha|sh|SH\d\w*|arc|vax|tile\w*|cris|m[c6]\w*\d\w*|POWER\w*|zarch|VEC
        |tricore|m32r|M32R|frv|FRV|pa|PA|loongson|k1om|MIC|INTEL_OFFLOAD|mn10300|v850|h8300|ns32\w+|[im]\d+k|pyr|clipper
        |gmicro|a29k|AM29K|i370|ibm032|uxp|z8000|CRAY\w*)
        (_\w*)?""",
    re.VERBOSE,
)
_WIDTH = re.compile(r"LP64|ILP32|SIZEOF_(POINTER|LONG|SIZE|INT128)|WORDSIZE|(PTR|LONG|SIZE)_MAX")
_ENABLING = {"have", "has", "config", "use", "enable", "with"}
_DISABLING = {"no", "not", "disable", "disabled", "without", "broken"}
_NAMING_THE_MACHINE = {"arch", "cpu", "target", "host", "machine"}
_ONLY_A_MACHINE = {"x64", "x86_64", "amd64", "aarch64", "arm64"}  # whatever other words stand beside it
_OTHER_TOOLS = {"masm", "clang", "watcom", "borland", "icc", "msdos", "djgpp", "emscripten"}
_OTHER_SYSTEMS = {
    "android",
    "apple",
    "ios",
    "iphone",
    "freebsd",
    "netbsd",
    "openbsd",
    "solaris",
    "haiku",
    "aix",
    "hpux",
    "qnx",
    "dos",
    "amiga",
}
# With any other word beside it, a machine or system may be what a program is about: `USE_SLIDING_WINDOWS`.
_EVERYDAY = re.compile(
    r"is|on|for|os|sys|system|platform|abi|build|opt|asm|as|gcc|inline|external|simd|intrinsics?"
    r"|ver|version|bits?|v?\d+\w?"
)
_OTHER_FORMATS = {
    "macho",
    "coff",
    "aout",
    "msc",
    "bigendian",
    "big_endian",
    "underscore",
    "underscores",
    "uscore",
}
# What `configure` finds out about the toolchain, and finds to be so wherever gcc builds for ELF.
_ALWAYS_THERE = {
    "visibility",
    "hidden",
    "attribute",
    "pcrel",
    "cfi",
    "elf",
    "progbits",
    "noexecstack",
    "section",
}


@cache
def stance(name: str, target: Target, pic: bool | None = None) -> Stance:
    """`pic` is given if a header is missing. That holds what `configure` found, and agrees with the link."""
    listed = _WORD.findall(name.lower())
    words = set(listed)
    if _RESERVED.match(name):
        return _reserved_stance(name, listed, target)
    if _is_for_others(listed, target):
        return Stance.ON if words & _DISABLING and "underscore" in words else _unless_disabling(words)
    if "pic" in words and pic is not None and is_option(name):
        return Stance.ON if pic != bool(words & _DISABLING) else Stance.OFF
    if words & _DISABLING:
        return Stance.UNKNOWN
    if words & target.words and (words & _NAMING_THE_MACHINE or words - target.words <= {"config"}):
        return Stance.LIKELY if _is_ambiguous(words, target) else Stance.ON
    is_probed = pic is not None and words & {"have", "has"} and words & _ALWAYS_THERE
    return Stance.PROBED if is_probed else Stance.UNKNOWN


def asks_for_other(query: str, target: Target) -> bool:
    """As `CPU(X86_64)` does on i386."""
    listed = _WORD.findall(query.lower())
    is_about_machine = not _NAMING_THE_MACHINE.isdisjoint(listed[:1]) and _DISABLING.isdisjoint(listed)
    return is_about_machine and target.words.isdisjoint(listed) and _is_for_others(listed, target)


def is_option(name: str) -> bool:
    """Whether it is named as those of a `config.h` are."""
    return not _ENABLING.isdisjoint(_WORD.findall(name.lower()))


def tells_apart(name: str, one: Target, other: Target) -> bool:
    """Whether the macro may have another value on the one target than on the other."""
    if _WIDTH.search(name):
        return one.pointer_size != other.pointer_size
    return one.macros.get(name) != other.macros.get(name) or stance(name, one) is not stance(name, other)


def supposer(build: Build) -> Supposer:
    """Defines the macros that are on from the first variant."""
    target = TARGETS[build.target]

    def suppose(file: ScannedFile, header_missing: bool) -> dict[str, int]:
        return _supposed(file.tested, target, build.needs_pic if header_missing else None)

    return suppose


@lru_cache(maxsize=4096)
def _supposed(names: frozenset[str], target: Target, pic: bool | None) -> dict[str, int]:
    return {name: 1 for name in names if stance(name, target, pic) not in (Stance.UNKNOWN, Stance.OFF)}


def _reserved_stance(name: str, listed: list[str], target: Target) -> Stance:
    if re.fullmatch(target.feature_macros, name):
        return Stance.UNKNOWN
    if name == "_X86_" and target.pointer_size == 8:  # Windows's name for i386, which ports borrow
        return Stance.OFF
    is_anothers = any(
        name in each.macros or re.fullmatch(each.feature_macros, name) for each in TARGETS.values()
    )
    is_known = is_anothers or _COMPILERS_OWN.fullmatch(name) or _OTHER_COMPILERS_AND_SYSTEMS.fullmatch(name)
    return Stance.OFF if is_known or _is_for_others(listed, target) else Stance.UNKNOWN


def _is_for_others(listed: list[str], target: Target) -> bool:
    others = {word for other in TARGETS.values() for word in other.words} | _OTHER_SYSTEMS | _OTHER_TOOLS
    strange = [word for word in listed if word not in target.words]
    foreign = {
        word
        for word, after in zip(strange, ["", *strange], strict=False)
        if word in others or is_foreign_word(word, after)
    }
    # The first word may be the project's name.
    rest = set(listed[1:]) - foreign - target.words - _ENABLING - _DISABLING
    is_plain = all(map(_EVERYDAY.fullmatch, rest)) or not _NAMING_THE_MACHINE.isdisjoint(listed)
    is_plain |= not foreign.isdisjoint(_ONLY_A_MACHINE) and target.words.isdisjoint(listed)
    return not _OTHER_FORMATS.isdisjoint(listed) or (bool(foreign) and is_plain)


def _unless_disabling(words: set[str]) -> Stance:
    """`NO_ARM_ASM` may be either way on x86."""
    return Stance.UNKNOWN if words & _DISABLING else Stance.OFF


def _is_ambiguous(words: set[str], target: Target) -> bool:
    """`ARCH_X86` means both widths in one tree, and 32 bits in the next. `CONFIG_THUMB` is a choice."""
    is_shared = any(other is not target and words & target.words <= other.words for other in TARGETS.values())
    return (is_shared and target.pointer_size == 8) or not words.isdisjoint(("thumb", "thumb2", "neon"))
