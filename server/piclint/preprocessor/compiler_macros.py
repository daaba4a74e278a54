"""The predefined macros that follow from a compiler's version, and from flags that every machine has."""

import re

from piclint.model.build import Build
from piclint.model.compiler import Compiler, last_of, value_of
from piclint.model.predefined import Predefined

_C_VERSIONS = {
    **dict.fromkeys(["89", "90", "1990"], ""),
    "199409": "199409L",
    **dict.fromkeys(["99", "9x", "1999", "199x"], "199901L"),
    **dict.fromkeys(["11", "1x", "2011"], "201112L"),
    **dict.fromkeys(["17", "18", "2017", "2018"], "201710L"),
    **{"2x": "202000L", "23": "202311L", "2024": "202311L"},
}
_CXX_VERSIONS = {
    **dict.fromkeys(["98", "03"], "199711L"),
    **dict.fromkeys(["11", "0x"], "201103L"),
    **dict.fromkeys(["14", "1y"], "201402L"),
    **dict.fromkeys(["17", "1z"], "201703L"),
    **dict.fromkeys(["20", "2a"], "202002L"),
    **dict.fromkeys(["23", "2b"], "202302L"),
}
_DRAFTS = ("2x", "2b", "++23")  # whose number depends on the compiler's version
_STANDARD = re.compile(r"(?:c|gnu|iso9899:)(\+\+)?(\w+)")
_MATH = re.compile(r"-f(no-)?(fast-math|math-errno|signed-zeros|trapping-math|.*-math(-only|-opt\w+)?)")
_PROTECTORS = {"": "__SSP__", "-strong": "__SSP_STRONG__", "-all": "__SSP_ALL__"}

# What compilers define besides. No model is kept of these, so a condition on one is tried both ways.
_UNMODELLED = r"""__(B?FLT|L?DBL|DEC|FP_FAST|U?INT(\d|MAX|PTR_[CFTW]|_[FL])|cpp_|GXX_|STDCPP_|GLIBCXX_|OPENCL_
    |(GCC|CLANG)_(ATOMIC|IEC|(CON|DE)STRUCTIVE)|STDC_(?!_|VERSION|HOSTED)|SIG_ATOMIC_|W(CHAR|INT)_|CHAR\d+_
    |MEMORY_SCOPE_|FPCLASS_|clang_(?!_|major)|GNUC_(WIDE_)?EXEC|[ULS]*(FRACT|ACCUM)_|U?[QHSDT][QA]_[FI]BIT)\w*
    |__\w+_(TYPE|WIDTH|FMT\w|C_SUFFIX)__|__SIZEOF_(LONG_DOUBLE|FLOAT\d+|WINT_T)__|_STDC_PREDEF_H
    |__(BIGGEST_ALIGNMENT|BITINT_MAXWIDTH|FLOAT128|NO_MATH_(ERRNO|INLINES)|CONSTANT_CFSTRINGS
    |OBJC_BOOL_IS_BOOL|FLOAT_WORD_ORDER|PRAGMA_REDEFINE_EXTNAME|HAVE_SPECULATION_SAFE_VALUE|EXCEPTIONS
    |DEPRECATED|seg_[fg]s|private_extern|NO_INLINE)(__)?"""


def predefine(macros: Predefined, build: Build, language: str) -> None:
    compiler = build.compiler
    macros.doubt(_UNMODELLED)
    _define_version(macros, build, language)
    _define_standard(macros, build, language)
    _define_optimisation(macros, compiler)
    _define_instrumentation(macros, build)
    _define_types(macros, compiler)
    if "-pthread" in compiler.flags or compiler.is_on("openmp"):
        macros.doubt("_REENTRANT|_PTHREADS|_POSIX_THREADS|_OPENMP")
        macros.define("_REENTRANT" if "-pthread" in compiler.flags and compiler.is_gnu_linux else "")
    if compiler.is_on("freestanding") or compiler.is_on("hosted") is False:
        macros.define("__STDC_HOSTED__", 0)
    if compiler.is_on("leading-underscore"):
        macros.define("__USER_LABEL_PREFIX__", "_")
    is_usual = compiler.is_gnu_linux and language != "assembly"
    if not is_usual or any(re.search("unwind-tables|cfi-asm|freestanding", flag) for flag in compiler.flags):
        macros.doubt("__GCC_HAVE_DWARF2_CFI_ASM")


def _define_version(macros: Predefined, build: Build, language: str) -> None:
    version, posing = build.compiler.version, value_of(build.compiler.flags, "-fgnuc-version=")
    if build.clang:
        macros.define("__clang_major__" if version else "", version)
        numbers = [*(posing or "4.2.1").split("."), "0", "0"]
        for name, number in zip(("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"), numbers, strict=False):
            macros.define_if(numbers[0] != "0", name, number)
    elif version and str(version) != macros.values["__GNUC__"]:
        macros.define("__GNUC__", version)
        macros.doubt("__GNUC_(MINOR|PATCHLEVEL)__|__STDC_VERSION__|__cplusplus")
    if language == "c++":
        macros.define_if("__GNUC__" in macros.values, "__GNUG__", macros.values.get("__GNUC__"))


def _define_standard(macros: Predefined, build: Build, language: str) -> None:
    spelt, is_cxx = value_of(build.compiler.flags, "-std="), language == "c++"
    found = _STANDARD.fullmatch(("c++98" if is_cxx else "c90") if spelt == "ansi" else spelt)
    has_gnu_inline = build.compiler.is_on("gnu89-inline")
    if language == "assembly":
        macros.doubt("__GNUC_(GNU|STDC)_INLINE__|__STDC(_VERSION)?__" + "|__STRICT_ANSI__" * bool(found))
        macros.doubt("|".join({"linux", "unix", "i386", "sun"} & macros.values.keys()) if found else "")
        return
    if found and bool(found[1]) == is_cxx:  # the other language's standard is ignored
        name, versions = ("__cplusplus", _CXX_VERSIONS) if is_cxx else ("__STDC_VERSION__", _C_VERSIONS)
        macros.define_if(versions.get(found[2]), name, versions.get(found[2]))
        if spelt.endswith(_DRAFTS):
            macros.doubt(name)
        has_gnu_inline = has_gnu_inline or versions.get(found[2]) in ("", "199409L", "199711L")
        if not spelt.startswith("gnu"):
            macros.define("__STRICT_ANSI__")
            macros.undefine("linux unix i386 sun")
    has_gnu_inline = has_gnu_inline or (is_cxx and build.clang)
    macros.define_if(bool(has_gnu_inline), "__GNUC_GNU_INLINE__")
    macros.define_if(not has_gnu_inline, "__GNUC_STDC_INLINE__")


def _define_optimisation(macros: Predefined, compiler: Compiler) -> None:
    level = value_of(compiler.flags, "-O")
    macros.define_if(level in ("s", "z"), "__OPTIMIZE_SIZE__")
    macros.define("__FINITE_MATH_ONLY__", 0)
    math = [flag for flag in compiler.flags if _MATH.fullmatch(flag)]
    if math or level == "fast":
        macros.doubt(r"__(\w+_MATH(?<!SSE_MATH)(?<!SSE2_MATH)|FINITE_MATH_ONLY|NO_SIGNED_ZEROS)__")
        if set(math) <= {"-ffast-math"}:  # nothing takes a part of it back
            macros.define("__FAST_MATH__")


def _define_instrumentation(macros: Predefined, build: Build) -> None:
    flags = build.compiler.flags
    chosen = last_of(flags, "-fno-stack-protector", *(f"-fstack-protector{kind}" for kind in _PROTECTORS))
    if chosen not in ("", "-fno-stack-protector") or (not chosen and not build.compiler.is_gnu_linux):
        macros.doubt(r"__SSP\w*__")
    sanitizers: set[str] = set()
    for flag, _, names in (flag.partition("=") for flag in flags):
        if flag == "-fsanitize":
            sanitizers |= {name.removeprefix("kernel-") for name in names.split(",")}
        elif flag == "-fno-sanitize":
            sanitizers = set() if "all" in names.split(",") else sanitizers - set(names.split(","))
    for name in sanitizers & {"address", "hwaddress", "thread"}:
        macros.define_if(None if build.clang else True, f"__SANITIZE_{name.upper()}__")


def _define_types(macros: Predefined, compiler: Compiler) -> None:
    unsigned = ("-funsigned-char", "-fno-signed-char")
    if flag := last_of(compiler.flags, *unsigned, "-fsigned-char", "-fno-unsigned-char"):
        macros.define_if(flag in unsigned, "__CHAR_UNSIGNED__")
    if compiler.is_on("short-wchar"):
        macros.define("__SIZEOF_WCHAR_T__", 2)
