"""The instruction sets, one package each."""

import re

from piclint.targets.aarch64 import AArch64
from piclint.targets.arm import Arm
from piclint.targets.base import Target
from piclint.targets.riscv import RiscV64
from piclint.targets.x86 import I386, X86_64

TARGETS: dict[str, Target] = {each.name: each for each in (I386(), X86_64(), AArch64(), Arm(), RiscV64())}


def find_target(alias: str) -> Target | None:
    """The target that a name such as `amd64` stands for. Aliases are regular expressions."""
    for target in TARGETS.values():
        if any(re.fullmatch(pattern, alias.lower()) for pattern in (target.name, *target.aliases)):
            return target
    return None
