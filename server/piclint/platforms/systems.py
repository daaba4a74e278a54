"""The operating systems that a triple may name: their predefined macros, and whether PIC is their default."""

import re
from collections.abc import Iterator, Set

from piclint.model.build import Build
from piclint.model.compiler import Compiler, ObjectFormat
from piclint.model.predefined import Predefined

_UNIX = "__unix__ __unix unix"
_LINUX = f"__linux__ __linux linux {_UNIX}"
# The macros that each surely has, and a pattern for those on which compilers and versions differ.
_SYSTEMS = {
    "android": (f"__ANDROID__ {_LINUX}", r"__ANDROID_\w+[A-Z]__"),
    "ohos": (f"__OHOS__ {_LINUX}", r"__OHOS_\w+[A-Za-z]__"),
    "linux": (_LINUX, "__gnu_linux__"),
    "kfreebsd": (f"__FreeBSD_kernel__ __GLIBC__ {_UNIX}", ""),
    "freebsd": (_UNIX, r"__FreeBSD_\w+|__KPRINTF_ATTRIBUTE__"),
    "netbsd": ("__NetBSD__ __unix__", "__unix|unix"),
    "openbsd": ("__OpenBSD__ __unix__", "__unix|unix"),
    "dragonfly": (f"__DragonFly__ {_UNIX}", "__DragonFly_cc_version|__KPRINTF_ATTRIBUTE__"),
    "solaris": (f"__sun __sun__ sun __svr4__ __SVR4 {_UNIX}", r"__EXTENSIONS__|_(LARGEFILE\w*|XOPEN)_SOURCE"),
    "haiku": ("__HAIKU__", "__unix__|__unix|unix"),
    "fuchsia": ("__Fuchsia__", "__Fuchsia_API_level__"),
    "hurd": (f"__GNU__ __gnu_hurd__ __MACH__ {_UNIX}", "__GLIBC__"),
    "bare": ("", ""),
    "darwin": (
        "__APPLE__ __MACH__",
        r"__APPLE_\w+|__ENVIRONMENT_\w+|TARGET_(OS|CPU|RT|IPHONE)_\w+|__arm64e__",
    ),
    "windows": ("_WIN32 _WIN64", r"_*WIN(32|64|NT)(__)?|_WIN32_\w+|__SEH__|__MSVCRT__|_UCRT"),
}
# The words by which projects name a system in their own macros, and the triple that stands for it.
_NAMES = {
    "darwin": (r"APPLE|DARWIN|MACH_?O?|MAC(_?OS_?X?)?|OSX|IOS|IPHONE", ("apple", "darwin")),
    "windows": (r"WIN(32|64|DOWS)|OS_WIN|MINGW(32|64)?|COFF", ("w64", "mingw32")),
    "android": ("ANDROID", ("linux", "android")),
    **{
        name.lower(): (name, ("unknown", name.lower()))
        for name in ("FreeBSD", "NetBSD", "OpenBSD", "DragonFly")
    },
}
_NAMING = {
    name: rf"(?i:(?!(\w*_)?(NO|NOT|WITHOUT)_)(\w*_)?({words})(_\w*)?)" for name, (words, _) in _NAMES.items()
}
_BARE = {"none", "elf", "eabi", "eabihf", "unknown", "pc"}
# Their compilers make fixed-address code unless they are told otherwise.
_WITHOUT_PIC = ("bare", "freebsd", "netbsd", "dragonfly", "solaris")


def system_of(compiler: Compiler) -> tuple[str, str]:
    """Its name, which is empty if it is not known, and the major version if the triple has one."""
    if compiler.object_format is not ObjectFormat.ELF:
        return "windows" if compiler.object_format is ObjectFormat.PE else "darwin", ""
    parts = compiler.system or ("linux",)
    for name in _SYSTEMS:
        for part in parts:
            if found := re.fullmatch(rf"{name}(?:eabi)?(\d*)[\d.]*", part):
                return name, found[1]
    if set(parts) <= _BARE:
        return "bare", ""
    return "hurd" if set(parts) - _BARE == {"gnu"} else "", ""


def systems_tested(names: Set[str]) -> Iterator[tuple[str, ...]]:
    """The systems that some of these macros are named for, each as the rest of a triple."""
    for system, pattern in _NAMING.items():
        if any(re.fullmatch(pattern, name) for name in names):
            yield _NAMES[system][1]


def is_named(compiler: Compiler, word: str) -> bool:
    """Whether a folder's name stands for the compiler's system."""
    pattern = _NAMING.get(system_of(compiler)[0])
    return pattern is not None and re.fullmatch(pattern, word) is not None


def is_pic_by_default(compiler: Compiler) -> bool:
    """Whether it may be. Most distributions' compilers make a PIE."""
    return system_of(compiler)[0] not in _WITHOUT_PIC


def predefine(macros: Predefined, build: Build) -> None:
    compiler = build.compiler
    name, version = system_of(compiler)
    words = "|".join(re.escape(part.rstrip("0123456789.")) for part in compiler.system)
    certain, varying = _SYSTEMS.get(name, ("", rf"(?i:_*(unix|{words})(_\w*)?)"))
    macros.doubt(varying)
    if name in _NAMING and not build.configured:  # a project's own, such as `OS_WIN`, but not `__MINGW32__`
        macros.doubt(f"(?!_){_NAMING[name]}")
    macros.define(f"__ELF__ {certain}" if build.is_elf else certain)
    if name == "darwin":
        macros.define("__USER_LABEL_PREFIX__", "_")
        macros.define_if(build.target == "aarch64", "__arm64__ __arm64")
    elif name == "windows":
        _predefine_windows(macros, compiler)
    elif name == "linux" and compiler.is_gnu_linux:
        macros.define("__gnu_linux__")
    elif name == "freebsd":
        macros.define("__FreeBSD__", version or 8)
        macros.undefine("__FreeBSD_kernel__ __FreeBSD_version")
    elif name == "android" and version:
        macros.define("__ANDROID_API__ __ANDROID_MIN_SDK_VERSION__", version)


def _predefine_windows(macros: Predefined, compiler: Compiler) -> None:
    if not compiler.has_narrow_long:
        macros.undefine("_WIN32 _WIN64")
        macros.define(f"__CYGWIN__ {_UNIX}")
        return
    macros.undefine("__LP64__ _LP64")
    macros.define("__SIZEOF_LONG__", 4)
    macros.define("__LONG_MAX__", "0x7fffffffL")
    macros.define("__SIZEOF_WCHAR_T__", 2)
    if compiler.is_msvc:
        macros.undefine("__GNUC__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__ __GNUG__")
        macros.define("_MSC_VER", 1933)
        macros.doubt(r"_M_\w+|_MSC_(?!VER)\w+|_MSVC_\w+")
    else:
        macros.define("__MINGW32__ __MINGW64__ WIN32 WIN64 __WIN32 __WIN32__ __WIN64 __WIN64__")
