"""The builds to check a file under: from the settings first, then the database, then by guessing."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property

from piclint.languages import NASM, C, language_of
from piclint.model.build import Build, CodeModel, Link, SearchPath, Seems
from piclint.model.compiler import Compiler
from piclint.model.remembering import Remembering
from piclint.platforms.systems import is_named
from piclint.project.compilers import OtherPlatformError, UnsupportedBuildError
from piclint.project.database import Command, Database, database_at, find_database
from piclint.project.recipes import Hint, Recipes
from piclint.project.settings import Settings
from piclint.project.tree import Tree, is_for_another_system, is_start_up, other_width
from piclint.project.triples import StatedTarget, stated_target
from piclint.targets import TARGETS


class Project:
    """The surroundings of one path that the user named."""

    def __init__(self, folder: str, database: str | None, databases: dict[str, Database]) -> None:
        """`database` is the stated one, and `databases` those read already. Raises `InputError`."""
        self.tree = Tree(folder)
        path = database_at(database) if database else find_database(folder)
        if path is not None and path not in databases:
            databases[path] = Database(path)
        self.database = databases[path] if path else None
        self._recipes = Recipes(self.tree)
        self._include_folders = Remembering(self.tree.include_folders)

    def commands(self, path: str) -> list[Command]:
        """How the build compiles this very file."""
        return self.database.commands.get(path, []) if self.database else []

    def builds(
        self, path: str, settings: Settings, command: Command | None, named: bool
    ) -> tuple[Build, ...]:
        """One for each target; none if the file lies in another machine's folder.

        Raises `UnsupportedBuildError` or `InputError`.
        """
        stated = [stated_target(each) for each in settings.targets]
        build = self._recorded(path, command, bool(stated))
        if build is not None:
            return tuple(_settled(build, each, settings) for each in stated or [StatedTarget(build.target)])
        allowed = self.tree.targets_for(os.path.dirname(path))
        if not settings.targets and is_for_another_system(path):
            allowed = ()
        if allowed is None or (named and (settings.targets or not allowed)):
            allowed = tuple(TARGETS)
        if not settings.targets:
            allowed = tuple(name for name in allowed if name != other_width(path)) or allowed
        assumed = frozenset(["link"] if settings.targets else ["link", "target"])
        return tuple(
            _settled(self._guessed(path, Build(each.name, assumed=assumed), settings), each, settings)
            for each in stated or map(StatedTarget, TARGETS)
            if each.name in allowed or (not allowed and self._is_in_folder_of(each, path))
        )

    def _guessed(self, path: str, build: Build, settings: Settings) -> Build:
        is_library = settings.link in (None, Link.SHARED) and settings.code_model is not CodeModel.KERNEL
        folder, is_c = os.path.dirname(path), language_of(path) is C
        hints = self._recipes.hints(folder) if is_library else frozenset()
        has_pic = (Hint.PIC_IN_C if is_c else Hint.PIC_IN_ASSEMBLY) in hints
        is_bare = Hint.FREESTANDING in hints or is_start_up(path)
        is_program = Hint.PROGRAM in hints
        seems = {
            Seems.BUILT: Hint.ANY in hints,
            Seems.TEST_INPUT: is_program and not is_c and self._recipes.holds_tests(folder),
            Seems.NOT_FOR_I386: Hint.FOR_X86_64 in hints and Hint.FOR_I386 not in hints,
            Seems.SYMBOLIC: Hint.SYMBOLIC in hints or is_program,
            Seems.HIDDEN_BY_DEFAULT: Hint.HIDDEN in hints,
            Seems.FREESTANDING: is_bare and Hint.LIBRARY not in hints,
            Seems.PROGRAM: is_program,
            Seems.PLAIN_PROGRAM: is_program and Hint.PIC not in hints,
            Seems.FIXED_ADDRESS: is_program and Hint.NO_PIE in hints,
            Seems.FOR_WINDOWS: not settings.targets and self._recipes.is_for_windows(folder),
        }
        return replace(
            build,
            search=self._guessed_search(build.target),
            macros=(("PIC", "1"),) * has_pic,
            seems=frozenset(each for each, holds in seems.items() if holds),
        )

    def _recorded(self, path: str, command: Command | None, has_target: bool) -> Build | None:
        known = command or (self.database.nearest(path) if self.database else None)
        if known is None:
            return None
        try:
            build = known.build
        except OtherPlatformError:
            if has_target:
                return None
            raise
        if command is None and (build.language or "").startswith("assembler"):  # its suffix says more
            build = replace(build, language=None)
        if command is None and language_of(path) is NASM:  # a C compiler's macros are not the assembler's
            build = replace(build, configured=False, macros=(), search=self._guessed_search(build.target))
        return build

    def _is_in_folder_of(self, target: StatedTarget, path: str) -> bool:
        words = re.findall("[A-Za-z0-9]+", os.path.dirname(path).removeprefix(self.tree.top))
        return any(is_named(Compiler(system=target.system), word) for word in words)

    def lacks_pic(self, path: str) -> bool:
        """Whether the database compiles the file, and never for a shared library. Raises `InputError`."""
        builds = []
        for command in self.commands(path):
            with suppress(UnsupportedBuildError):
                builds.append(command.build)
        return bool(builds) and all(build.link is not Link.SHARED for build in builds)

    @cached_property
    def knows_nasm_files(self) -> bool:
        """Bear and CMake's Makefiles record none, though the build assembles them."""
        return self.database is not None and any(language_of(path) is NASM for path in self.database.commands)

    def _guessed_search(self, target: str) -> SearchPath:
        return SearchPath(tree=self.tree.top, guessed=self._include_folders(target))


@cache
def _settled(build: Build, target: StatedTarget, settings: Settings) -> Build:
    """The build with what the user stated laid over it."""
    code_model = settings.code_model or build.code_model
    link = settings.link or (Link.EXE if settings.code_model is CodeModel.KERNEL else None)
    settled = replace(
        build,
        target=target.name,
        link=link or build.link,
        assumed=build.assumed - {"link", "pic"} if link else build.assumed,
        symbolic=bool(settings.symbolic),
        local_symbols=settings.local_symbols,
        code_model=code_model,
        oldest_gcc=settings.oldest_gcc or build.oldest_gcc,
        macros=build.macros + settings.macros,
        search=replace(build.search, user=settings.include_folders + build.search.user),
    )
    return settled.on(_compiler(build, target, bool(settings.targets)))


def _compiler(build: Build, target: StatedTarget, is_stated: bool) -> Compiler:
    """An instruction set that is stated without a system means ELF."""
    compiler = build.compiler
    if target.system or (is_stated and not build.is_elf):
        return replace(compiler, machine=target.machine, system=target.system)
    return compiler if target.name == build.target else replace(compiler, machine="")
