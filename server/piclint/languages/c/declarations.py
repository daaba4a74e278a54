"""The declarations of a C unit, looked up when they are asked for."""

from collections.abc import Iterable, Iterator

from piclint.languages.c.entities import Entity
from piclint.languages.c.finder import Declared, Digest
from piclint.languages.c.fragments import parse_operand
from piclint.languages.c.lookup import Found, look_up
from piclint.languages.c.mangling import ANONYMOUS, demangle
from piclint.model.statement import Operand
from piclint.model.symbols import Symbol
from piclint.model.unit import Meaning, Shape
from piclint.preprocessor.walk import Walk

SINGLE_LOOKUPS = 4  # the last of these takes every operand at once


class UnitDeclarations:
    def __init__(self, walk: Walk, cxx: bool, digests: list[Digest]) -> None:
        """`digests` are of the passages that hold its asm."""
        self._digests = digests
        self._walk = walk
        self._cxx = cxx
        self._expected: set[str] = set()
        self._searched: set[str] = set()
        self._lookups = 0
        # Under its name in the source, and under its asm label.
        self._entities: dict[str, dict[tuple[str, ...], Entity]] = {}
        self._uses: dict[str, int] = {}

    def look_ahead(self, names: Iterable[str]) -> None:
        self._expected.update(names)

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
        if operand.bare.isidentifier():
            return Meaning(Shape.NAME, operand.bare)
        return parse_operand(operand.expression.text)

    def _symbol(self, entity: Entity, name: str) -> Symbol:
        word = entity.declarations[0].name.text
        used = not entity.is_discardable(used=False) or self._count_uses(word) > len(entity.declarations)
        return entity.symbol(name, self._walk.build.hidden_by_default, used)

    def _count_uses(self, word: str) -> int:
        """Of a static, and at the same time of the others that have been found."""
        if word not in self._uses:
            entities = (entity for found in self._entities.values() for entity in found.values())
            statics = {each.declarations[0].name.text for each in entities if each.is_discardable(used=False)}
            words = frozenset({word} | statics - self._uses.keys())
            uses = look_up(self._walk, words, self._cxx, counts_uses=True).uses
            self._uses |= {each: uses[each] for each in words}
        return self._uses[word]

    def _search(self, word: str) -> dict[tuple[str, ...], Entity]:
        if word not in self._searched:
            found = self._look_up(word)
            self._searched |= found.words
            self._add(found)
        if word not in self._entities and word not in self._walk.main.words:
            self._entities[word] = {}
            self._add(self._made_beside_asm(word))
        return self._entities.get(word, {})

    def _add(self, found: Found) -> None:
        for path, entity in found.entities.items():
            if path[-1] not in found.words and path in self._search(path[-1]):
                continue  # it was found by its asm label, which only some of its declarations give
            for key in (path[-1], _word_for(entity.assembler_name or path[-1])):
                self._entities.setdefault(key, {})[path] = entity

    def _made_beside_asm(self, word: str) -> Found:
        """One macro may paste a name together, declare it, and use it in asm. No search finds that."""
        found = Found(frozenset([word]), self._cxx)
        declared = (each for digest in self._digests if word in digest.names for each in digest.declared)
        for each in declared:
            for entity in found.declare(each) if isinstance(each, Declared) else ():
                entity.attributes["used"] = ""  # its other uses cannot be found either
        # Nor is it known which pragmas come before it.
        is_in_doubt = found.entities and any(
            {"visibility", "push"} <= file.words for file in self._walk.files
        )
        return Found(found.words, self._cxx) if is_in_doubt else found

    def _look_up(self, word: str) -> Found:
        """Each lookup goes through the unit, so the more there have been, the more words the next takes."""
        self._lookups += 1
        words = {word, *map(_word_for, self._expected)}
        if self._lookups == SINGLE_LOOKUPS:
            words.update(self._operand_names())
        return look_up(self._walk, frozenset(words - self._searched), self._cxx)

    def _operand_names(self) -> Iterator[str]:
        for statement in (each for digest in self._digests for each in digest.statements):
            names = (self.meaning(operand).name for operand in statement.operands)
            yield from (name.rpartition(":")[2] for name in names if name and name not in statement.variables)


def _word_for(name: str) -> str:
    return (demangle(name) or (name,))[-1]
