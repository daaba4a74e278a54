"""The index of a tree: which files include which, and which of them hold asm or use a macro that does."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from itertools import product
from pathlib import PurePath

from piclint.index.fixed import fixed_macros
from piclint.index.outlines import Outline, outline_of
from piclint.index.sites import aliases_in
from piclint.languages.c.words import ASM, may_hold_statement
from piclint.model.build import Build, SearchPath
from piclint.model.source import InputError, LimitError
from piclint.preprocessor.includes import is_standard_header
from piclint.preprocessor.library import Library
from piclint.preprocessor.macros import built_in
from piclint.preprocessor.parts import Definitions, MacroIndex, ScannedFile, Text, header_name
from piclint.preprocessor.search import Search

MAX_KEPT_UNIT = 300_000  # characters; a longer one is scanned again for its job, to save memory


class Index:
    """Every arm of every `#if` counts, so it errs on the side of too much."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._outlines: dict[str, Outline] = {}
        self.includes: dict[str, dict[str, None]] = defaultdict(dict)  # in order
        self.includers: dict[str, set[str]] = defaultdict(set)
        self.system: set[str] = set()  # the files in the system's folders
        self.aliases: set[str] = set()  # of the keyword, once `with_asm` has been asked for
        self._flags: set[tuple[str, str]] = set()
        self._reaching: dict[str, frozenset[str]] = {}
        self._uses: dict[str, dict[str, bool]] = {}
        self.with_fixed_asm: set[str] = set()  # and no other
        self._tested_by_homes: set[str] = set()  # by the files that define macros with asm
        self._definers: dict[str, list[str]] = {}

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            self._outlines[path] = outline_of(path, self._library.files)
        return self._outlines[path]

    def add(self, units: Mapping[str, Sequence[Build]]) -> set[str]:
        """Follows the includes of each. Returns the files with an include whose name only a walk can tell."""
        by_search: dict[SearchPath, tuple[Build, set[str]]] = {}
        for path, builds in units.items():
            for build in builds:
                self._flags.update(
                    (name, value) for name, value in build.macros if value and not value.isdigit()
                )
                build, visited = by_search.setdefault(build.search, (build, set()))
                forced = [(name, True) for name in build.search.forced]
                self._follow(
                    path,
                    forced if path in visited else [*forced, *self.outline(path).includes],
                    build,
                    visited,
                )
                visited.add(path)
        computed = [
            path for path, outline in self._outlines.items() if outline.computed and path not in self.system
        ]
        unknown = set()
        for path, (headers, is_all) in [(path, self._computed(path)) for path in computed]:
            for build, visited in by_search.values():
                self._follow(path, headers if path in visited else [], build, visited)
            unknown.update([] if is_all else [path])
        self._definers.clear()
        return unknown

    def able_to_name(self, includers: set[str], files: Set[str]) -> set[str]:
        """Those whose computed includes may come to one of the files.

        They or their macros spell its name, or a start such as `ops_`; or it lies below them, unincluded.
        """
        spelling = self.mentioning({start for each in files for start in _starts_of_name(each)})
        above = {str(folder) for each in files - self.includers.keys() for folder in PurePath(each).parents}
        return {
            path
            for path in includers
            if os.path.dirname(path) in above
            or not spelling.isdisjoint({path, *self.definers(set(self.outline(path).computed))})
        }

    def reaching(self, path: str) -> frozenset[str]:
        """The file itself, and those that include it, directly or not."""
        if path not in self._reaching:
            self._reaching[path] = self.reaching_without(path, frozenset())
        return self._reaching[path]

    def reaching_without(self, path: str, left_out: Set[tuple[str, str]]) -> frozenset[str]:
        """As if each of these files did not include the other."""
        includers: Mapping[str, Iterable[str]] = self.includers
        fewer = {
            end: {each for each in includers.get(end, ()) if (each, end) not in left_out}
            for _, end in left_out
        }
        return frozenset(_closure({path}, {**includers, **fewer} if fewer else includers))

    def reached_from(self, paths: Iterable[str]) -> set[str]:
        return _closure(set(paths), self.includes)

    def definers(self, names: Set[str]) -> set[str]:
        """The files that define or undefine any of them."""
        if fresh := {name for name in names if name not in self._definers}:
            self._definers |= {name: [] for name in fresh}
            for path, outline in self._outlines.items():
                for name in outline.defined.among(fresh):
                    self._definers[name].append(path)
        return {path for name in names for path in self._definers[name]}

    def mentioning(self, words: Set[str]) -> set[str]:
        return (
            {path for path, outline in self._outlines.items() if outline.words.among(words)}
            if words
            else set()
        )

    def with_asm(self) -> set[str]:
        """The files whose text, outside `#define`, may come to an asm statement in some unit."""
        search, files = self._asm_macros()
        homes: dict[str, set[str]] = defaultdict(set)
        macros = [macro for file in files for macro in file.macros.values()]
        for macro in macros:
            if (macro.name in search.triggers and search.among(macro.words)) or "##" in macro.replacement:
                homes[macro.name].add(macro.file.path)
        self.aliases.update(*map(aliases_in, files))
        flags = {name.partition("(")[0] for name, _ in self._flags}
        fixed = (
            fixed_macros(
                macros,
                search,
                lambda words: bool(words & flags or self.definers(words) - self.includers.keys()),
            )
            - flags
        )
        self._tested_by_homes = set[str]().union(*(file.tested for file in files))
        found = {path for path, outline in self._outlines.items() if outline.problem}
        for path, outline in self._outlines.items():
            triggers = self._triggers_in(outline, search) - ASM
            if outline.mentions_asm or any(self._sees(path, name, homes) for name in triggers):
                self._uses[path] = self._uses_in(path, search)
                found.update([path] if self._uses[path] else [])
        found -= self.system
        self.with_fixed_asm = {path for path in found & self._uses.keys() if self._uses[path].keys() <= fixed}
        return found

    def redundant(self, setups: Mapping[str, Hashable]) -> set[str]:
        """The files whose only asm is that of fixed macros, which one of these units is sure to use alike."""
        covered: dict[tuple[str, Hashable], set[frozenset[str]]] = defaultdict(set)
        redundant = set()
        spare = self.with_fixed_asm
        units = setups.keys() & self._uses.keys()
        for path in sorted(units, key=lambda path: (path in spare, -sum(self._uses[path].values()), path)):
            uses, options = (
                self._uses[path],
                frozenset(self.outline(path).defined.among(self._tested_by_homes)),
            )
            if path in spare and all(options in covered[name, setups[path]] for name in uses):
                redundant.add(path)
                continue
            for name in filter(uses.get, uses):
                covered[name, setups[path]].add(options)
        for path in spare - units:
            wanted = product(self._uses[path], {setups[unit] for unit in self.reaching(path) & setups.keys()})
            redundant.update([path] if all(covered[each] for each in wanted) else [])
        return redundant

    def _follow(self, path: str, names: Iterable[tuple[str, bool]], build: Build, visited: set[str]) -> None:
        includes, queue = self._library.includes(build), [(path, names)]
        for includer, headers in queue:
            for name, quoted in headers:
                found = includes.find(name, quoted, includer)
                is_system = found is not None and found.startswith(includes.system_folders)
                if found is None or found == includer or (is_system and is_standard_header(name)):
                    continue
                self.system.update([found] if is_system else [])
                self.includes[includer][found] = None
                self.includers[found].add(includer)
                if found not in visited:
                    visited.add(found)
                    queue.append((found, self.outline(found).includes))

    def _computed(self, path: str) -> tuple[list[tuple[str, bool]], bool]:
        """The names that a file's includes take from macros, and whether each definition spells one out."""
        names = set(self.outline(path).computed)
        macros = (macro for file in self.scanned(self.definers(names)) for macro in file.macros.values())
        texts = [macro.replacement for macro in macros if macro.name in names]
        headers = [header_name(text.strip()) for text in (*texts, *(v for n, v in self._flags if n in names))]
        return [header for header in headers if header], all(headers)

    def _asm_macros(self) -> tuple[Search, list[ScannedFile]]:
        """Those of included files and of flags, with the files. A unit's own need no index."""
        flags = [built_in(name.partition("(")[0], f" {value}") for name, value in self._flags]
        indexes = [MacroIndex(flags)]
        waiting = {path: self.outline(path) for path in self.includers}
        files: list[ScannedFile] = []
        while True:
            search = Search(ASM, [*indexes, *(file.macro_index for file in files)], (), may_hold_statement)
            fresh = [path for path, outline in waiting.items() if self._triggers_in(outline, search)]
            if not fresh:
                return search, files
            files += self.scanned(fresh)
            waiting = {path: waiting[path] for path in waiting.keys() - fresh}

    def _triggers_in(self, outline: Outline, search: Search) -> set[str]:
        if not outline.words.meets(search.clues):
            return set()
        return set[str]().union(*search.among(outline.words.all()).values())

    def _sees(self, path: str, trigger: str, homes: Mapping[str, set[str]]) -> bool:
        """Whether some unit includes both the file and a definition of the trigger."""
        reaching = self.reaching(path)
        return trigger not in homes or any(
            not reaching.isdisjoint(self.reaching(home)) for home in homes[trigger]
        )

    def _uses_in(self, path: str, search: Search) -> dict[str, bool]:
        """The triggers in a file's text, each with whether some use is under no condition."""
        uses = dict.fromkeys(ASM, False)  # if it cannot be read
        for file in self.scanned([path]):
            uses = {}
            # A unit's own macros are not among the triggers.
            kinds = Text if path in self.includers else Text | Definitions
            for part in (part for part in file.parts if isinstance(part, kinds) and search.among(part.words)):
                is_sure = isinstance(part, Text) and (part.arm is None or part.arm.is_guard)
                for name in set[str]().union(*search.among(part.code_words).values()):
                    uses[name] = is_sure or uses.get(name, False)
        return uses

    def scanned(self, paths: Iterable[str]) -> Iterator[ScannedFile]:
        for path in sorted(paths):
            with suppress(InputError, LimitError):
                yield (file := self._library.scan(path))
                if len(file.text) > MAX_KEPT_UNIT and path not in self.includers:
                    self._library.forget(path)


def _starts_of_name(path: str) -> list[str]:
    word = re.split(r"\W", PurePath(path).stem)[0]
    return [word, *(word[: each.end()] for each in re.finditer("_", word))]


def _closure(paths: set[str], edges: Mapping[str, Iterable[str]]) -> set[str]:
    fresh = paths
    while fresh := set[str]().union(*filter(None, map(edges.get, fresh))) - paths:
        paths |= fresh
    return paths
