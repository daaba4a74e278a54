"""The operating systems that a triple may name: their predefined macros, and whether PIC is their default."""

import re

from piclint.model.compiler import Compiler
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
}
_BARE = {"none", "elf", "eabi", "eabihf", "unknown", "pc"}
# Their compilers make fixed-address code unless they are told otherwise.
_WITHOUT_PIC = ("bare", "freebsd", "netbsd", "dragonfly", "solaris")


def system_of(compiler: Compiler) -> tuple[str, str]:
    """Its name, which is empty if it is not known, and the major version if the triple has one."""
    parts = compiler.system or ("linux",)
    for name in _SYSTEMS:
        for part in parts:
            if found := re.fullmatch(rf"{name}(?:eabi)?(\d*)[\d.]*", part):
                return name, found[1]
    if set(parts) <= _BARE:
        return "bare", ""
    return "hurd" if set(parts) - _BARE == {"gnu"} else "", ""


def is_pic_by_default(compiler: Compiler) -> bool:
    """Whether it may be. Most distributions' compilers make a PIE."""
    return system_of(compiler)[0] not in _WITHOUT_PIC


def predefine(macros: Predefined, compiler: Compiler) -> None:
    name, version = system_of(compiler)
    words = "|".join(re.escape(part.rstrip("0123456789.")) for part in compiler.system)
    certain, varying = _SYSTEMS.get(name, ("", rf"(?i:_*(unix|{words})(_\w*)?)"))
    macros.doubt(varying)
    macros.define(f"__ELF__ {certain}")
    if name == "linux" and compiler.is_gnu_linux:
        macros.define("__gnu_linux__")
    elif name == "freebsd":
        macros.define("__FreeBSD__", version or 8)
        macros.undefine("__FreeBSD_kernel__ __FreeBSD_version")
    elif name == "android" and version:
        macros.define("__ANDROID_API__ __ANDROID_MIN_SDK_VERSION__", version)
