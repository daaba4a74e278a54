"""Compiles a unit out of the user's way, and reads the faults in its object."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Self

from piclint.binary.elf.extent import Extent, Reader
from piclint.binary.elf.image import Image
from piclint.binary.elf.objects import ObjectFile
from piclint.binary.sweep import check_object
from piclint.model.build import Build
from piclint.model.findings import Finding
from piclint.toolchain.commands import Command, CompileError, harmless_command
from piclint.toolchain.compiler import compile_object, emitted_text


@dataclass(frozen=True)
class Recipe:
    """How to build one unit."""

    path: str
    build: Build
    command: Command | None = None  # its own, from the compile database
    cc: Sequence[str] = ()  # --cc, split into words


class Compiled:
    """Use it in a `with`, which raises `CompileError` with the compiler's complaint if the unit fails."""

    faults: list[Finding]  # each with its source line, where the object has one

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe

    def __enter__(self) -> Self:
        recipe = self._recipe
        self._command = harmless_command(recipe.path, recipe.build, recipe.command, recipe.cc)
        self._scratch = TemporaryDirectory(prefix="piclint-")
        try:
            self._object = compile_object(self._command, recipe.path, self._scratch.name)
            self.faults = self._read_faults()
        except BaseException:
            self._scratch.cleanup()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._scratch.cleanup()

    @cached_property
    def emitted(self) -> dict[int, str]:
        """The assembly text of each source line. It costs a second run of the compiler."""
        return emitted_text(self._command, self._recipe.path, self._scratch.name)

    def defines(self, name: str) -> bool | None:
        """None if the object neither defines nor uses the symbol."""
        with Reader(Extent.of_file(self._object)) as reader:
            return ObjectFile(Image(reader), self._recipe.build).defines(name)

    def _read_faults(self) -> list[Finding]:
        build = self._recipe.build
        report = check_object(self._object, build)
        for complaint in [error.message for error in report.errors] + [u.reason for u in report.unchecked]:
            raise CompileError(f"the compiler's output could not be read: {complaint}")
        with Reader(Extent.of_file(self._object)) as reader:
            target = Image(reader).target
        if (name := target and target.name) != build.target:
            raise CompileError(f"{self._command.arguments[0]} builds for {name}, not {build.target}")
        return [replace(finding, binary=None) for finding in report.findings]  # it is about to be removed
