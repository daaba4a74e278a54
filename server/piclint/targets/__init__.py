"""The instruction sets, one package each."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from piclint.targets.base import Target

# Each target's package, and its class there.
HOMES = {
    "i386": ("x86", "I386"),
    "x86-64": ("x86", "X86_64"),
    "aarch64": ("aarch64", "AArch64"),
    "arm": ("arm", "Arm"),
    "riscv64": ("riscv", "RiscV64"),
}


@cache
def _load(name: str) -> "Target":
    package, class_name = HOMES[name]
    target: Target = getattr(import_module(f"piclint.targets.{package}"), class_name)()
    return target


class _Targets(Mapping[str, "Target"]):
    """Imports a target when it is first asked for, since `piclint elf` mostly needs none."""

    def __getitem__(self, name: str) -> "Target":
        return _load(name)

    def __iter__(self) -> Iterator[str]:
        return iter(HOMES)

    def __len__(self) -> int:
        return len(HOMES)


TARGETS: Mapping[str, "Target"] = _Targets()


def find_target(alias: str) -> "Target | None":
    """The target that a name such as `amd64` stands for. Aliases are regular expressions."""
    for target in TARGETS.values():
        if any(re.fullmatch(pattern, alias.lower()) for pattern in (target.name, *target.aliases)):
            return target
    return None
