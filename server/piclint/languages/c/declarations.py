"""Looks up names in a C unit, by a second walk that expands only the declarations that mention them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from piclint.languages.c.mangling import ANONYMOUS, demangle
from piclint.languages.c.scopes import Scopes
from piclint.languages.c.skimmer import Passage, Skimmer
from piclint.languages.c.words import text_at
from piclint.model.build import Build
from piclint.model.statement import Operand, Statement
from piclint.model.symbols import Symbol
from piclint.model.unit import Meaning, Shape
from piclint.preprocessor.pragmas import WEAK, apply_pragma, pragma_visibility
from piclint.preprocessor.search import Search
from piclint.preprocessor.tokens import Token
from piclint.preprocessor.walk import Walk

if TYPE_CHECKING:
    from piclint.languages.c.entities import Entity

SINGLE_SEARCHES = 4  # each is a walk through the unit, so the last looks for every operand at once


class UnitDeclarations:
    def __init__(
        self, start_walk: Callable[[], Walk], path: str, build: Build, cxx: bool, statements: list[Statement]
    ) -> None:
        self._statements = statements
        self._start_walk = start_walk
        self._path = path
        self._build = build
        self._cxx = cxx
        self._expected: set[str] = set()
        self._searched: set[str] = set()
        self._searches = 0
        # Under its name in the source, and under its asm label.
        self._entities: dict[str, dict[tuple[str, ...], Entity]] = {}
        self._uses: Counter[str] = Counter()

    def look_ahead(self, names: Iterable[str]) -> None:
        self._expected.update(map(_word_for, names))

    def symbol(self, name: str) -> Symbol | None:
        entities = self._search(_word_for(name))
        for entity in entities.values():
            if entity.assembler_name == name:
                return self._symbol(entity, name)
        function = entities.get(demangle(name) or ())
        return self._symbol(function, name) if function else None

    def by_source_name(self, name: str) -> Symbol | None:
        path = tuple(name.strip(":").split("::"))
        matches = [
            entity
            for full, entity in self._search(path[-1]).items()
            if tuple(part for part in full if part != ANONYMOUS)[-len(path) :] == path
        ]
        # With several, which is meant depends on scopes that are not followed.
        return self._symbol(matches[0], matches[0].assembler_name or name) if len(matches) == 1 else None

    def meaning(self, operand: Operand) -> Meaning:
        text = operand.expression.text
        if (bare := text.strip("() ")).isidentifier():
            return Meaning(Shape.NAME, bare)
        from piclint.languages.c.fragments import parse_operand  # pycparser is slow to import

        return parse_operand(text)

    def _symbol(self, entity: "Entity", name: str) -> Symbol:
        word = entity.declarations[0].name.text
        self._search(word)  # an asm label may have led here, so that its uses are not counted yet
        used = self._uses[word] > len(entity.declarations)
        return entity.symbol(name, self._build.hidden_by_default, used)

    def _search(self, word: str) -> dict[tuple[str, ...], "Entity"]:
        if word not in self._searched:
            self._searches += 1
            if self._searches == SINGLE_SEARCHES:
                self._expected.update(self._operand_names())
            words = ({word} | self._expected) - self._searched
            self._searched |= words
            found = _Lookup(self._start_walk(), frozenset(words), self._cxx)
            found.run(self._path)
            for path, entity in found.entities.items():
                for key in (path[-1], _word_for(entity.assembler_name or path[-1])):
                    self._entities.setdefault(key, {})[path] = entity
            self._uses.update(found.uses)
        return self._entities.get(word, {})

    def _operand_names(self) -> Iterator[str]:
        for statement in self._statements:
            variables = statement.function.variables if statement.function else {}
            names = (self.meaning(operand).name for operand in statement.operands)
            yield from (name.rpartition(":")[2] for name in names if name and name not in variables)


def _word_for(name: str) -> str:
    return (demangle(name) or (name,))[-1]


class _Lookup:
    def __init__(self, walk: Walk, words: frozenset[str], cxx: bool) -> None:
        self.entities: dict[tuple[str, ...], Entity] = {}
        self.uses: Counter[str] = Counter()
        self._unsettled: dict[tuple[str, ...], Entity] = {}
        self._walk = walk
        self._words = words
        # In quotes, a name may be an asm label or the target of an alias.
        self._spellings = words | {f'"{word}"' for word in words}
        self._cxx = cxx

    def run(self, path: str) -> None:
        walk = self._walk
        files = walk.library.scanned.values()
        walk.library.scan(path)
        search = Search(
            self._words | _visibility_macros(walk) | (_scope_macros(walk) if self._cxx else set())
        )
        search.learn(files, files)
        walk.must_read = {file for file in files if not file.words.isdisjoint(search.triggers)}
        skimmer = Skimmer(walk, search, self._read, system=True)
        skimmer.skips_bodies = self._uses_are_settled
        skimmer.skim(walk.unit(path))
        for name, entity in self.entities.items():
            if walk.table.get(WEAK + name[-1]):
                entity.attributes["weak"] = ""

    def _uses_are_settled(self) -> bool:
        """Uses matter only for a static that the compiler might discard."""
        self._unsettled = {
            path: entity
            for path, entity in self._unsettled.items()
            if entity.is_discardable(self.uses[path[-1]] > len(entity.declarations))
        }
        return not self._unsettled

    def _read(self, passage: Passage, namespaces: list[str]) -> None:
        scopes = Scopes(namespaces, self._declared)
        for token in passage.tokens:
            if token.text in self._words or (token.text in self._spellings and _names_target(scopes.current)):
                self.uses[token.text.strip('"')] += 1
            if token.text == "_Pragma":
                operand = [next(passage.tokens, token).text for _ in "(s)"]
                apply_pragma(operand[1], token.file.path, self._walk.table)
            else:
                scopes.feed(token)
            if scopes.between_declarations and passage.may_stop:
                return

    def _declared(self, tokens: list[Token], has_body: bool, namespaces: list[str]) -> None:
        if self._spellings.isdisjoint(token.text for token in tokens):
            return
        from piclint.languages.c.entities import Entity, read_declaration  # pycparser is slow to import

        for declaration in read_declaration(tokens, has_body, namespaces):
            if not self._words.isdisjoint((declaration.name.text, declaration.attributes.get("asm"))):
                entity = self.entities.setdefault(declaration.path, Entity(self._cxx))
                entity.declarations.append(declaration)
                self._unsettled[declaration.path] = entity
                entity.attributes |= declaration.attributes
                if visibility := pragma_visibility(self._walk.table):
                    entity.attributes.setdefault("visibility", visibility)


def _names_target(before: list[Token]) -> bool:
    """Whether the next string uses a symbol, which one in an asm template does not."""
    return text_at(before, len(before) - 2).strip("_") in ("alias", "ifunc", "weakref")


def _scope_macros(walk: Walk) -> set[str]:
    """Those that open a namespace or `extern "C"`, and those beside them that close one."""
    found: set[str] = set()
    for file in walk.library.scanned.values():
        if not file.words.isdisjoint(("namespace", "C")) and not walk.is_system(file):
            braced = {
                macro.name: macro.replacement for macro in file.macros if _is_unbalanced(macro.replacement)
            }
            if any("namespace" in text or '"C"' in text for text in braced.values()):
                found.update(braced)
    return found


def _is_unbalanced(text: str) -> bool:
    return text.count("{") != text.count("}")


def _visibility_macros(walk: Walk) -> set[str]:
    """`_Pragma` is wanted only if some file sets visibility with it, as most uses are of no interest."""
    files = walk.library.scanned.values()
    return {"_Pragma"} if any({"_Pragma", "visibility", "push"} <= file.words for file in files) else set()
