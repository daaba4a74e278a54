"""The predefined macros that follow from 32-bit ARM's triples and flags."""

import re
from typing import NamedTuple

from piclint.model.build import Build
from piclint.model.compiler import last_of, value_of
from piclint.model.predefined import Predefined


class _Architecture(NamedTuple):
    version: int
    suffix: str  # as in `__ARM_ARCH_7A__`
    profile: str = ""
    thumb: int = 2  # the version of Thumb that it has
    dsp: bool = True


_V7A = _Architecture(7, "7A", "A")
_ARCHITECTURES = {
    "4t": _Architecture(4, "4T", thumb=1, dsp=False),
    "5t": _Architecture(5, "5T", thumb=1, dsp=False),
    "5te": _Architecture(5, "5TE", thumb=1),
    "6": _Architecture(6, "6", thumb=1),
    "6k": _Architecture(6, "6K", thumb=1),
    "6t2": _Architecture(6, "6T2"),
    "6m": _Architecture(6, "6M", "M", thumb=1, dsp=False),
    "7a": _V7A,
    "7r": _Architecture(7, "7R", "R"),
    "7m": _Architecture(7, "7M", "M", dsp=False),
    "7em": _Architecture(7, "7EM", "M"),
    "8a": _Architecture(8, "8A", "A"),
}
_PROCESSORS = {
    r"cortex-a([5789]|1[257])": "7a",
    r"cortex-a(3[25]|5[37]|7[23])": "8a",
    r"cortex-r[4578]f?": "7r",
    r"cortex-m(0|0plus|1)": "6m",
    r"cortex-m3": "7m",
    r"cortex-m[47]": "7em",
}
# The value of `__ARM_FP`. Its bits stand for half, single and double precision.
_UNITS = {
    **dict.fromkeys(["vfp", "vfpv2", "vfpv3", "vfpv3-d16", "neon", "neon-vfpv3"], 12),
    **dict.fromkeys(["vfpv3-fp16", "vfpv3-d16-fp16", "vfpv4", "vfpv4-d16", "fp-armv8"], 14),
    **dict.fromkeys(["neon-fp16", "neon-vfpv4", "neon-fp-armv8", "crypto-neon-fp-armv8"], 14),
}
_ALL = r"""__ARM_(?!EABI__|64BIT|PCS_AAPCS64|ARCH_ISA_A64)\w+|__(thumb2?|THUMB\w+|SOFTFP|IWMMXT2?|XSCALE)__
    |__arm|__GCC_(HAVE_(SYNC_COMPARE_AND_SWAP_[1248]|DWARF2_CFI_ASM)|ASM_FLAG_OUTPUTS__)|_ILP32|__ILP32__"""


def predefine(macros: Predefined, build: Build) -> None:
    macros.doubt(_ALL)
    architecture = _architecture(build)
    is_thumb = _is_thumb(build, architecture)
    is_big = is_big_endian(build)
    macros.define_if(is_big, "__ARMEB__ __ARM_BIG_ENDIAN")
    macros.define_if(not is_big, "__ARMEL__")
    macros.define_if(is_thumb, "__thumb__")
    macros.define_if(is_thumb and (None if architecture is None else architecture.thumb == 2), "__thumb2__")
    if not build.clang:
        macros.define_if(is_thumb and is_big, "__THUMBEB__")
        macros.define_if(is_thumb and not is_big, "__THUMBEL__")
    if architecture:
        _define_architecture(macros, architecture, is_thumb)
    _define_floating_point(macros, build, architecture)
    if not _environment(build).startswith(("gnueabi", "musleabi", "eabi", "android", "uclibc")):
        macros.doubt("__ARM_EABI__")


def is_big_endian(build: Build) -> bool:
    flag = last_of(build.machine_flags, "-mbig-endian", "-mlittle-endian")
    return flag == "-mbig-endian" if flag else re.search("eb($|v)|_be$", build.compiler.machine) is not None


def _environment(build: Build) -> str:
    return build.compiler.system[-1] if build.compiler.system else "gnueabihf"


def _is_debians(build: Build) -> bool:
    """Whether the compiler is taken for that of Debian's armhf."""
    machine = build.compiler.machine
    return build.compiler.is_gnu_linux and machine in ("", "arm") and _environment(build) == "gnueabihf"


def _architecture(build: Build) -> _Architecture | None:
    stated, processor = (value_of(build.machine_flags, f"-m{key}=") for key in ("arch", "cpu"))
    if processor and (build.clang or not stated):
        names = (name for pattern, name in _PROCESSORS.items() if re.fullmatch(pattern, processor))
        return _ARCHITECTURES.get(next(names, ""))
    if not stated and _is_debians(build):
        return _V7A
    # gcc's triple is only a name: what counts is how it was configured.
    spelt = stated or (build.compiler.machine if build.clang else "")
    name = spelt.partition("+")[0].partition("v")[2].replace("-", "")
    return _V7A if build.clang and name == "7" else _ARCHITECTURES.get(name)


def _is_thumb(build: Build, architecture: _Architecture | None) -> bool | None:
    if architecture and architecture.profile == "M":
        return True
    if flag := last_of(build.machine_flags, "-mthumb", "-marm", "-mno-thumb"):
        return flag == "-mthumb"
    if not build.clang:
        return True if _is_debians(build) else None
    if architecture is None:
        return None
    return None if build.compiler.machine.startswith("thumb") else False


def _define_architecture(macros: Predefined, architecture: _Architecture, is_thumb: bool | None) -> None:
    version, suffix, profile, thumb, dsp = architecture
    macros.undefine(" ".join(f"__ARM_ARCH_{each.suffix}__" for each in _ARCHITECTURES.values()))
    if version > 6:
        macros.undefine("__ARM_ARCH_4__ __ARM_ARCH_5__ __ARM_ARCH_5E__ __ARM_ARCH_5TEJ__ __ARM_ARCH_6J__")
        macros.undefine("__ARM_ARCH_6Z__ __ARM_ARCH_6ZK__ __ARM_ARCH_6KZ__ __ARM_ARCH_7__ __IWMMXT__")
    macros.define(f"__ARM_ARCH_{suffix}__")
    macros.define("__ARM_ARCH", version)
    macros.define("__ARM_ARCH_ISA_THUMB", thumb)
    macros.define_if(profile != "M", "__ARM_ARCH_ISA_ARM")
    macros.define_if(profile == "A" or None, "__ARM_32BIT_STATE")
    macros.define_if(profile, "__ARM_ARCH_PROFILE", ord(profile or " "))
    if thumb == 2 or is_thumb is False:  # the first Thumb has few of these instructions
        macros.define_if(version >= 5, "__ARM_FEATURE_CLZ")
        macros.define_if(dsp, "__ARM_FEATURE_DSP")
        macros.define_if(dsp and version >= 6, "__ARM_FEATURE_SIMD32")
        macros.define_if(version >= 6, "__ARM_FEATURE_SAT")
    if version >= 7:
        macros.define(" ".join(f"__GCC_HAVE_SYNC_COMPARE_AND_SWAP_{size}" for size in (1, 2, 4)))
    if version < 8:
        macros.undefine("__ARM_FEATURE_CRC32 __ARM_FEATURE_DOTPROD __ARM_FEATURE_MVE")


def _define_floating_point(macros: Predefined, build: Build, architecture: _Architecture | None) -> None:
    abi = value_of(build.machine_flags, "-mfloat-abi=") or _default_float_abi(build)
    if abi:
        macros.define_if(abi == "hard", "__ARM_PCS_VFP")
    unit = _unit(build)
    if abi == "soft":
        macros.define("__SOFTFP__")
        macros.undefine("__ARM_FP __ARM_NEON __ARM_NEON__ __ARM_NEON_FP")
    elif abi and unit in _UNITS:
        macros.undefine("__SOFTFP__")
        macros.define("__ARM_FP", _UNITS[unit])
        # clang holds NEON back on an architecture that cannot have it, and gcc does not.
        may_have_it = not build.clang or (architecture and architecture.version >= 7) or None
        macros.define_if("neon" in unit and may_have_it, "__ARM_NEON __ARM_NEON__")
        if not unit.startswith("crypto") and not build.clang:
            macros.undefine("__ARM_FEATURE_CRYPTO __ARM_FEATURE_AES __ARM_FEATURE_SHA2")


def _default_float_abi(build: Build) -> str:
    if flag := last_of(build.machine_flags, "-msoft-float", "-mhard-float"):
        return flag[2:6]
    if build.compiler.is_android:
        return "softfp"
    return "hard" if _environment(build).endswith("hf") else ""


def _unit(build: Build) -> str:
    """The floating-point unit, as -mfpu names it. Empty if it is not known."""
    flags = build.machine_flags
    if (stated := value_of(flags, "-mfpu=")) not in ("", "auto"):
        return stated
    architecture, processor = value_of(flags, "-march="), value_of(flags, "-mcpu=")
    if not architecture and not processor:
        if build.compiler.is_android and build.compiler.machine.startswith("armv7"):
            return "neon"
        # Debian's clang has no NEON by default, and LLVM's own has.
        return "vfpv3-d16" if _is_debians(build) and not build.clang else ""
    by_extension = {"armv7-a+fp": "vfpv3-d16", "armv7-a+simd": "neon", "armv8-a+simd": "neon-fp-armv8"}
    return "" if build.clang else by_extension.get(architecture, "")
