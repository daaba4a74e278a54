"""Which compiler a command runs, and for which machine."""

import platform
import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from piclint.model.compiler import Compiler
from piclint.platforms import PLATFORMS
from piclint.targets import TARGETS, find_target
from piclint.targets.base import Target
from piclint.targets.foreign import has_foreign_flag, is_foreign_word

MAX_NAME_LENGTH = 255  # as file systems have it

_NAME = re.compile(
    r"""(?:(?P<prefix>.*?)-)??(?P<driver>(?:g|arm)?clang(?:\+\+|-cl)?|gcc|g\+\+|cc|c\+\+|cl|as|[ny]asm|ic[cx]|icp[cx]
    |emcc|em\+\+|zig)(?:-?(?P<version>\d+)[\d.]*)?(?:-[a-z]+\d*)?(?:\.(?:exe|cmd|bat|real|sh))?""",
    re.VERBOSE,
)
_BUILT_ON_CLANG = ("icx", "icpx", "zig")
_SYSTEM_WORD = re.compile(r"linux|elf|none|unknown|pc|\w*(eabi(hf)?|bsd[\d.]*)|rtems[\d.]*")
_NOT_ELF = re.compile(r"mingw|cygwin|msys|windows|win32|msvc|uefi|darwin|apple|macos|\bios")
_NOT_64_BITS = "it is built for Windows or Darwin, which piclint judges only on x86-64 and AArch64"


class UnsupportedBuildError(Exception):
    """The unit is built for a machine or object format that piclint does not judge, or its flags are lost."""


class OtherMachineError(UnsupportedBuildError):
    """Unlike the others, this leaves no doubt that the unit is none of piclint's business."""


class OtherPlatformError(UnsupportedBuildError):
    """A stated target takes the place of such a command."""


class Program(NamedTuple):
    """What a compiler's file name tells."""

    driver: str  # such as `g++`; empty if it is no compiler that piclint knows
    triple: str = ""
    version: int | None = None

    @property
    def is_clang(self) -> bool:
        return "clang" in self.driver or self.driver in _BUILT_ON_CLANG


def is_compiler(path: str) -> bool:
    return _NAME.fullmatch(_file_name(path)) is not None


@cache
def program_named(path: str) -> Program:
    name = _file_name(path)
    # A wrapper may have more to its name, as gcc.br_real has.
    shortened = (name[: found.start()] for found in reversed(list(re.finditer("[-._]", name))))
    found = next(filter(None, map(_NAME.fullmatch, (name, *shortened))), None)
    if found is None:
        return Program("", _triple_in(name.rpartition("-")[0]))
    triple = "wasm32" if found["driver"].startswith("em") else _triple_in(found["prefix"] or "")
    version = found["version"] if found["driver"] not in ("cc", "c++", *_BUILT_ON_CLANG) else None
    return Program(found["driver"], triple, int(version[:4]) if version else None)


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1][:MAX_NAME_LENGTH]


def _triple_in(prefix: str) -> str:
    """A prefix may be a wrapper's name, as in musl-gcc, or a machine's, as in avr-gcc, or both."""
    parts = prefix.split("-")
    for at, part in enumerate(parts):
        if _target_of(part) or is_foreign_word(part, "arch"):
            return "-".join(parts[at:])
    return prefix if any(map(_SYSTEM_WORD.fullmatch, parts[1:])) or _NOT_ELF.search(prefix) else ""


def _target_of(machine: str) -> Target | None:
    named = (each for each in TARGETS.values() if re.fullmatch(each.triple_machines, machine))
    return next(named, None) or find_target(machine)


def target_for(triple: str, machine_flags: Sequence[str]) -> str:
    """Raises `UnsupportedBuildError`."""
    if _NOT_ELF.match(triple):  # as in mingw32-gcc
        raise OtherPlatformError(_NOT_64_BITS)
    machine = triple.partition("-")[0] or _native_machine(machine_flags)
    if target := _target_of(machine):
        machine = target.machine_under(triple, machine_flags)
    if machine not in TARGETS:
        raise OtherMachineError(f"it is built for {machine}, which piclint does not support")
    platform = PLATFORMS[Compiler(system=tuple(triple.split("-")[1:])).object_format]
    if machine not in platform.targets:
        raise OtherPlatformError(_NOT_64_BITS)
    return machine


def host_machine() -> str:
    """As Linux names it."""
    machine = platform.machine().lower()
    return {"amd64": "x86_64", "arm64": "aarch64", "x86": "i686"}.get(machine, machine)


def _native_machine(flags: Sequence[str]) -> str:
    """A database may have been made on another machine, and then only its flags tell."""
    if has_foreign_flag(flags):
        return "another machine"
    host = host_machine()
    told = [each for each in TARGETS.values() if any(re.fullmatch(each.own_flags, flag) for flag in flags)]
    if not told or _target_of(host) in told:
        return host
    # 32-bit ARM takes some of AArch64's flags, and so comes later. Plain x86 is likelier to be 64-bit.
    return told[-1].name
