"""The includes that a walk left out and another variant or target may take, with all that they bring."""

from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from functools import cached_property, lru_cache

from piclint.index.history import Branch
from piclint.index.inert import arms_with_assembly
from piclint.languages.c.words import ASM, may_hold_statement
from piclint.model.source import InputError, LimitError
from piclint.preprocessor.parts import Directive, ScannedFile
from piclint.preprocessor.search import Search
from piclint.preprocessor.walk import Inclusion, Walk


class Untaken:
    def __init__(self, walk: Walk, is_possible: Callable[[Branch], bool]) -> None:
        self._walk = walk
        self._is_possible = is_possible

    def leading_to_asm(self, scope: Set[str] | None, in_scope: list[Inclusion]) -> Iterator[Branch]:
        """To a file in scope, or to a macro with asm that the unit mentions."""
        for branch, files in self._includes.items():
            if scope is None and self._walk.main.assembly:
                leads = any(map(arms_with_assembly, files))
            else:
                leads = any(file.path in scope if scope else not ASM.isdisjoint(file.words) for file in files)
            if (leads or self._brings_used_macro(files, in_scope)) and self._is_possible(branch):
                yield branch

    @property
    def files(self) -> list[ScannedFile]:
        return [file for _, file in self._files]

    def defining(self, name: str) -> list[Branch]:
        branches = (branch for branch, file in self._files if name in file.definitions)
        return [branch for branch in dict.fromkeys(branches) if self._is_possible(branch)]

    def defined_among(self, names: Set[str]) -> set[str]:
        return {name for _, file in self._files for name in file.definitions.keys() & names}

    def _brings_used_macro(self, files: list[ScannedFile], in_scope: list[Inclusion]) -> bool:
        if all(ASM.isdisjoint(file.macro_index.words) for file in files):
            return False
        names = _asm_macros(tuple(files))
        is_in_macro = (
            not names.isdisjoint(each.file.macro_index.by_word)
            for each in self._walk.own_inclusions
            if not names.isdisjoint(each.file.words)
        )
        return any(not names.isdisjoint(each.file.words) for each in in_scope) or any(is_in_macro)

    @cached_property
    def _files(self) -> list[tuple[Branch, ScannedFile]]:
        return [(branch, file) for branch, files in self._includes.items() for file in files]

    @cached_property
    def _includes(self) -> dict[Branch, list[ScannedFile]]:
        """With the files that this walk has not read."""
        found: dict[Branch, list[ScannedFile]] = {}
        for inclusion in self._walk.own_inclusions:
            for directive in inclusion.file.includes:
                branch = Branch(inclusion, directive.arm)
                if not branch.is_taken and own_include(self._walk, directive):
                    found.setdefault(branch, []).extend(self._closure(directive))
        return found

    def _closure(self, first: Directive) -> list[ScannedFile]:
        walk, queue, files = self._walk, [first], dict[ScannedFile, None]()
        for path in filter(None, (own_include(walk, directive) for directive in queue)):
            with suppress(InputError, LimitError):
                file = walk.library.scan(path, walk.main.assembly)
                if file not in files and not (file in walk.files and file.guard):
                    files[file] = None
                    queue += file.includes
        return list(files)


@lru_cache(maxsize=256)
def _asm_macros(files: tuple[ScannedFile, ...]) -> set[str]:
    return Search(ASM, [file.macro_index for file in files], (), may_hold_statement).triggers - ASM


def own_include(walk: Walk, directive: Directive) -> str | None:
    """Where an include leads, unless that is among the system's headers."""
    path = walk.includes.find(*directive.header, directive.file.path) if directive.header else None
    return None if path is None or path.startswith(walk.includes.system_folders) else path
