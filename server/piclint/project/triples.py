"""A target as the user states it: an instruction set, or a triple that names a system too."""

from functools import cache
from typing import NamedTuple

from piclint.model.compiler import Compiler
from piclint.platforms.systems import system_of
from piclint.project.compilers import UnsupportedBuildError, target_for
from piclint.targets import TARGETS, find_target


class StatedTarget(NamedTuple):
    name: str
    machine: str = ""
    system: tuple[str, ...] = ()


@cache
def stated_target(text: str) -> StatedTarget:
    """Raises `ValueError`."""
    if target := find_target(text):
        return StatedTarget(target.name)
    machine, *system = text.lower().split("-")
    if not (machine and system and system_of(Compiler(machine, tuple(system)))[0]):
        choices = f"{', '.join(TARGETS)}, or give a triple such as arm64-apple-ios"
        raise ValueError(f"unknown target {text!r}; choose from {choices}")
    try:
        return StatedTarget(target_for(text.lower(), ()), machine, tuple(system))
    except UnsupportedBuildError as error:
        raise ValueError(f"cannot check for {text!r}: {error}") from error
