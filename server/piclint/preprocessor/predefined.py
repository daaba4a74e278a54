"""The macros that the compiler would define for a build."""

import re
from functools import lru_cache

from piclint.model.build import Build, Link
from piclint.preprocessor.macros import Macro, built_in
from piclint.targets.base import Target

_MEMORY_ORDERS = ("RELAXED", "CONSUME", "ACQUIRE", "RELEASE", "ACQ_REL", "SEQ_CST")
_EVERYWHERE = {
    **dict.fromkeys(["__ELF__", "__linux__", "__linux", "__gnu_linux__", "__unix__", "__unix"], "1"),
    **dict.fromkeys(["linux", "unix", "__GCC_HAVE_DWARF2_CFI_ASM"], "1"),
    **{f"__GCC_HAVE_SYNC_COMPARE_AND_SWAP_{size}": "1" for size in (1, 2, 4)},
    **{f"__ATOMIC_{order}": str(number) for number, order in enumerate(_MEMORY_ORDERS)},
    **{"__DATE__": '"Jan  1 1970"', "__TIME__": '"00:00:00"', "__VERSION__": '"12.2.0"'},
    **{"__SIZEOF_FLOAT__": "4", "__SIZEOF_DOUBLE__": "8", "__SIZEOF_WCHAR_T__": "4"},
    **dict.fromkeys(["__STDC__", "__STDC_HOSTED__", "__GNUC_STDC_INLINE__"], "1"),
    **{"__USER_LABEL_PREFIX__": "", "__REGISTER_PREFIX__": "", "__CHAR_BIT__": "8"},
    **{"__ORDER_LITTLE_ENDIAN__": "1234", "__ORDER_BIG_ENDIAN__": "4321", "__BYTE_ORDER__": "1234"},
    **{"__SIZEOF_SHORT__": "2", "__SIZEOF_INT__": "4", "__SIZEOF_LONG_LONG__": "8"},
    **{"__SCHAR_MAX__": "0x7f", "__SHRT_MAX__": "0x7fff", "__INT_MAX__": "0x7fffffff"},
    "__LONG_LONG_MAX__": "0x7fffffffffffffffLL",
}
_GCC = {"__GNUC__": "12", "__GNUC_MINOR__": "2", "__GNUC_PATCHLEVEL__": "0"}
_CLANG = {
    "__GNUC__": "4",
    "__GNUC_MINOR__": "2",
    "__GNUC_PATCHLEVEL__": "1",
    "__clang__": "1",
    "__clang_major__": "19",
}
_LANGUAGES = {
    "c": {"__STDC_VERSION__": "201710L"},
    "c++": {"__cplusplus": "201703L", "__GNUG__": "12", "_GNU_SOURCE": "1"},
    "assembly": {"__ASSEMBLER__": "1"},
}
# Flags that switch on no instruction set by themselves.
_NO_FEATURE = re.compile(r"-m(32|64|no-.*|(tune|asm|cmodel|fpmath|tls-dialect)=.*)")


@lru_cache(maxsize=64)
def predefined(target: Target, build: Build, language: str) -> dict[str, Macro | None]:
    values = (
        _EVERYWHERE | (_CLANG if build.clang else _GCC) | _LANGUAGES[language] | _sizes(target.pointer_size)
    )
    values |= {**target.macros, f"__code_model_{build.code_model}__": "1"}
    if build.needs_pic:
        values |= dict.fromkeys(
            ["__PIC__", "__pic__", *(["__PIE__", "__pie__"] * (build.link is Link.PIE))], "2"
        )
    if build.optimised is not False:
        values["__OPTIMIZE__"] = "1"
    if not build.configured:
        # Autoconf passes this on the command line, and without it config.h would never be missed.
        values["HAVE_CONFIG_H"] = "1"
        if language == "assembly":  # likewise, for headers that serve C and assembly
            values["__ASSEMBLY__"] = "1"
    values |= _features(target, build)
    for flag in build.machine_flags:
        if flag.startswith("-mno-") and "-m" + flag[5:] not in build.machine_flags:
            values.pop(_feature_macro(flag[5:]), None)
    macros: dict[str, Macro | None] = {name: built_in(name, " " + value) for name, value in values.items()}
    for head, value in build.macros:
        name, parenthesis, parameters = head.partition("(")
        macros[name] = None if value is None else built_in(name, f"{parenthesis}{parameters} {value}")
    return macros


def _sizes(pointer: int) -> dict[str, str]:
    largest = hex(2 ** (8 * pointer - 1) - 1) + "L"
    sizes = {f"__SIZEOF_{name}__": str(pointer) for name in ("POINTER", "LONG", "SIZE_T", "PTRDIFF_T")}
    sizes |= {"__LONG_MAX__": largest, "__INTPTR_MAX__": largest, "__PTRDIFF_MAX__": largest}
    sizes |= dict.fromkeys(["__SIZE_MAX__", "__UINTPTR_MAX__"], hex(2 ** (8 * pointer) - 1) + "UL")
    return sizes | ({"__LP64__": "1", "_LP64": "1", "__SIZEOF_INT128__": "16"} if pointer == 8 else {})


def _feature_macro(feature: str) -> str:
    return f"__{feature.upper().replace('.', '_')}__"


def _features(target: Target, build: Build) -> dict[str, str]:
    """`-mavx2` defines `__AVX2__`. What else it implies, or what `-march` does, is not worked out."""
    names = [_feature_macro(flag[2:]) for flag in build.machine_flags]
    return {name: "1" for name in names if re.fullmatch(target.feature_macros, name)}


def are_features_known(build: Build) -> bool:
    """Whether the predefined macros for instruction sets are surely all that the compiler has."""
    return build.configured and all(map(_NO_FEATURE.fullmatch, build.machine_flags))
