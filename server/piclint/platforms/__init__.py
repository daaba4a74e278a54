"""The object formats: what each one's assembler and linker accept."""

from copy import copy
from functools import cache

from piclint.model.build import Build
from piclint.model.compiler import ObjectFormat
from piclint.platforms.base import Platform
from piclint.platforms.elf.platform import Elf
from piclint.platforms.macho import MachO
from piclint.platforms.pe import Pe
from piclint.targets import TARGETS
from piclint.targets.base import Target

PLATFORMS: dict[ObjectFormat, Platform] = {
    ObjectFormat.ELF: Elf(),
    ObjectFormat.MACH_O: MachO(),
    ObjectFormat.PE: Pe(),
}


def target_of(build: Build) -> Target:
    """The instruction set as the build's platform uses it."""
    return _adapted(build.target, build.compiler.object_format)


@cache
def _adapted(name: str, object_format: ObjectFormat) -> Target:
    if object_format is ObjectFormat.ELF:
        return TARGETS[name]
    target = copy(TARGETS[name])
    target.object_format = object_format
    PLATFORMS[object_format].adapt(target)
    return target


def machine_name(build: Build) -> str:
    """For messages."""
    return build.target if build.is_elf else f"{build.target} {PLATFORMS[build.compiler.object_format].name}"
