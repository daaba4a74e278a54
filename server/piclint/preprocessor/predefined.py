"""The macros that the compiler would define for a build."""

from dataclasses import replace
from functools import lru_cache

from piclint.model.build import Build, Link, SearchPath
from piclint.model.compiler import Compiler, last_of
from piclint.model.predefined import Predefined
from piclint.platforms import systems
from piclint.preprocessor import compiler_macros
from piclint.preprocessor.macros import Macro, built_in
from piclint.targets import TARGETS

_MEMORY_ORDERS = ("RELAXED", "CONSUME", "ACQUIRE", "RELEASE", "ACQ_REL", "SEQ_CST")
_EVERYWHERE = {
    **{f"__GCC_HAVE_SYNC_COMPARE_AND_SWAP_{size}": "1" for size in (1, 2, 4)},
    **{f"__ATOMIC_{order}": str(number) for number, order in enumerate(_MEMORY_ORDERS)},
    **{"__DATE__": '"Jan  1 1970"', "__TIME__": '"00:00:00"', "__VERSION__": '"12.2.0"'},
    **{"__SIZEOF_FLOAT__": "4", "__SIZEOF_DOUBLE__": "8", "__SIZEOF_WCHAR_T__": "4"},
    **dict.fromkeys(["__STDC__", "__STDC_HOSTED__", "__GNUC_STDC_INLINE__"], "1"),
    **{"__USER_LABEL_PREFIX__": "", "__REGISTER_PREFIX__": "", "__CHAR_BIT__": "8"},
    **{"__ORDER_LITTLE_ENDIAN__": "1234", "__ORDER_BIG_ENDIAN__": "4321", "__ORDER_PDP_ENDIAN__": "3412"},
    **{"__SIZEOF_SHORT__": "2", "__SIZEOF_INT__": "4", "__SIZEOF_LONG_LONG__": "8"},
    **{"__SCHAR_MAX__": "0x7f", "__SHRT_MAX__": "0x7fff", "__INT_MAX__": "0x7fffffff"},
    **{"__LONG_LONG_MAX__": "0x7fffffffffffffffLL", "__GCC_HAVE_DWARF2_CFI_ASM": "1"},
}
GCC = {"__GNUC__": "12", "__GNUC_MINOR__": "2", "__GNUC_PATCHLEVEL__": "0"}
CLANG = {"__GNUC__": "4", "__GNUC_MINOR__": "2", "__GNUC_PATCHLEVEL__": "1"}
CLANG |= {"__clang__": "1", "__llvm__": "1", "__clang_major__": "19"}
_LANGUAGES = {
    "c": {"__STDC_VERSION__": "201710L"},
    "c++": {"__cplusplus": "201703L", "__GNUG__": "12", "_GNU_SOURCE": "1"},
    "assembly": {"__ASSEMBLER__": "1"},
}
_STANDARD = ("__STDC", "__cplusplus", "__ASSEMBLER__", "__DATE__", "__TIME__")  # which -undef leaves


@lru_cache(maxsize=64)
def initial_macros(build: Build, language: str) -> dict[str, Macro | None]:
    """Those in force at a unit's first line."""
    values = predefined(build, language).values
    macros: dict[str, Macro | None] = {name: built_in(name, " " + value) for name, value in values.items()}
    for head, value in build.macros:
        name, parenthesis, parameters = head.partition("(")
        macros[name] = None if value is None else built_in(name, f"{parenthesis}{parameters} {value}")
    return macros


@lru_cache(maxsize=64)
def predefined(build: Build, language: str) -> Predefined:
    """The compiler's own."""
    compiler = build.compiler if build.configured else Compiler(system=build.compiler.system)
    return _predefined(replace(build, compiler=compiler, macros=(), search=SearchPath()), language)


@lru_cache(maxsize=64)
def _predefined(build: Build, language: str) -> Predefined:
    target, macros = TARGETS[build.target], Predefined()
    usual = _EVERYWHERE | (CLANG if build.clang else GCC) | _LANGUAGES[language] | _sizes(target.pointer_size)
    macros.values |= {**usual, **target.macros}
    systems.predefine(macros, build)
    _define_pic(macros, build)
    macros.define_if(build.optimised is not False, "__OPTIMIZE__")
    is_big = build.configured and target.is_big_endian(build)
    macros.define("__BYTE_ORDER__", 4321 if is_big else 1234)
    macros.define_if(build.clang, "__BIG_ENDIAN__" if is_big else "__LITTLE_ENDIAN__")
    if build.configured:
        target.predefine(macros, build)
        compiler_macros.predefine(macros, build, language)
    else:
        _guess(macros, build, language)
    if "-undef" in build.compiler.flags:
        others = " ".join(name for name in macros.values if not name.startswith(_STANDARD))
        macros.define_if(None if build.clang else False, others)  # clang keeps many
    return macros


def _guess(macros: Predefined, build: Build, language: str) -> None:
    macros.doubt(TARGETS[build.target].feature_macros)
    macros.define(f"__code_model_{build.code_model}__")
    # Autoconf passes this on the command line, and without it config.h would never be missed.
    macros.define("HAVE_CONFIG_H")
    if language == "assembly":  # likewise, for headers that serve C and assembly
        macros.define("__ASSEMBLY__ ASM_FILE")


def _define_pic(macros: Predefined, build: Build) -> None:
    flag = last_of(build.compiler.flags, "-fpic", "-fpie", "-fPIC", "-fPIE")
    level = 1 if flag.islower() else 2
    macros.define_if(build.needs_pic, "__PIC__ __pic__", level)
    macros.define_if(build.link is Link.PIE and build.is_elf, "__PIE__ __pie__", level)


def _sizes(pointer: int) -> dict[str, str]:
    largest = hex(2 ** (8 * pointer - 1) - 1) + "L"
    sizes = {f"__SIZEOF_{name}__": str(pointer) for name in ("POINTER", "LONG", "SIZE_T", "PTRDIFF_T")}
    sizes |= {"__LONG_MAX__": largest, "__INTPTR_MAX__": largest, "__PTRDIFF_MAX__": largest}
    sizes |= dict.fromkeys(["__SIZE_MAX__", "__UINTPTR_MAX__"], hex(2 ** (8 * pointer) - 1) + "UL")
    return sizes | ({"__LP64__": "1", "_LP64": "1", "__SIZEOF_INT128__": "16"} if pointer == 8 else {})
