"""Finds the declarations of some names, by retracing a unit and expanding only what mentions them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from piclint.languages.c.entities import Entity, demangle, read_declaration
from piclint.languages.c.finder import Declared, Digest
from piclint.languages.c.fragments import parse_operand
from piclint.languages.c.skimmer import Skimmer
from piclint.languages.c.triggers import search_in
from piclint.model.statement import Operand
from piclint.model.symbols import ANONYMOUS, Meaning, Shape, Symbol
from piclint.preprocessor.tokens import Token
from piclint.preprocessor.walk import Walk

_PUSHES_VISIBILITY = {"visibility", "push"}
_LABEL = re.compile(r"(?:^|[\n;])[ \t]*([A-Za-z_]\w*):")
SINGLE_LOOKUPS = 4  # the last of these takes every operand and label at once


class Found:
    """What passages declare about some names."""

    def __init__(self, words: frozenset[str], cxx: bool, walk: Walk) -> None:
        self.words = words
        self.entities: dict[tuple[str, ...], Entity] = {}  # by name with namespaces
        self.uses: Counter[str] = Counter()  # from a name's first declaration on; before, it is another's
        # In quotes, a name may be an asm label or the target of an alias.
        self._spellings = words | {f'"{word}"' for word in words}
        self._cxx = cxx
        self._narrow_long = walk.build.compiler.has_narrow_long

    def declare(self, declared: Declared) -> list[Entity]:
        """Returns those of the entities that it speaks of."""
        if self._spellings.isdisjoint([token.text for token in declared.tokens]):
            return []
        entities = []
        for declaration in read_declaration(
            declared.tokens, declared.has_body, declared.namespaces, self._narrow_long
        ):
            if not self.words.isdisjoint((declaration.name.text, declaration.attributes.get("asm"))):
                entities.append(entity := self.entities.setdefault(declaration.path, Entity(self._cxx)))
                entity.declarations.append(declaration)
                declaration.in_function = declared.in_function
                self.uses.setdefault(declaration.name.text, 0)
                entity.attributes |= declaration.attributes
                entity.macros |= declared.macros.union(_words_before(declaration.name, declared.tokens))
        return entities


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
        self._uses: Counter[str] = Counter()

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
        used = self._uses[entity.declarations[0].name.text] > len(entity.declarations)
        return entity.symbol(name, self._walk.build.hidden_by_default, used)

    def _search(self, word: str) -> dict[tuple[str, ...], Entity]:
        if word not in self._searched:
            found = self._look_up(word)
            self._searched |= found.words
            self._uses.update({each: found.uses[each] for each in found.words})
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
        found = Found(frozenset([word]), self._cxx, self._walk)
        declared = (each for digest in self._digests if word in digest.names for each in digest.declared)
        for each in declared:
            for entity in found.declare(each) if isinstance(each, Declared) else ():
                entity.attributes["used"] = ""  # its other uses cannot be found either
        # Nor is it known which pragmas come before it.
        is_in_doubt = found.entities and any(file.words >= _PUSHES_VISIBILITY for file in self._walk.files)
        return Found(found.words, self._cxx, self._walk) if is_in_doubt else found

    def _look_up(self, word: str) -> Found:
        """Each lookup goes through the unit, so the more there have been, the more words the next takes."""
        self._lookups += 1
        words = {word, *map(_word_for, self._expected)}
        if self._lookups == SINGLE_LOOKUPS:
            words.update(self._names_in_statements())
        return _find_declarations(self._walk, frozenset(words - self._searched), self._cxx)

    def _names_in_statements(self) -> Iterator[str]:
        for statement in (each for digest in self._digests for each in digest.statements):
            names = (self.meaning(operand).name for operand in statement.operands)
            yield from (name.rpartition(":")[2] for name in names if name and name not in statement.variables)
            yield from _LABEL.findall(statement.template.text)


def _word_for(name: str) -> str:
    return (demangle(name) or (name,))[-1]


def _find_declarations(walk: Walk, words: frozenset[str], cxx: bool) -> Found:
    found = Found(words, cxx, walk)
    wanted = words | (_scope_macros(walk) if cxx else set())
    if any({"_Pragma", *_PUSHES_VISIBILITY} <= file.words for file in walk.files):
        wanted |= {"_Pragma"}  # its other uses are many, and of no interest
    search = search_in(walk, wanted)
    searched = [
        each
        for each in walk.inclusions
        if (not search.triggers.isdisjoint(each.file.words) if each.system else search.among(each.file.words))
    ]
    skimmer = Skimmer(walk, search, searched, statements=False, foldable=set())
    for digest, _ in skimmer.digests():
        for each in digest.declared:
            if not isinstance(each, Declared):
                skimmer.retrace.apply_pragma(each.text)
            elif (entities := found.declare(each)) and (visibility := skimmer.retrace.visibility):
                for entity in entities:
                    entity.attributes.setdefault("visibility", visibility)
        found.uses.update({word: count for word, count in digest.names.items() if word in found.uses})
    for name, entity in found.entities.items():
        if name[-1] in skimmer.retrace.weak:
            entity.attributes["weak"] = ""
    return found


def _words_before(name: Token, tokens: Sequence[Token]) -> list[str]:
    """Any of them may be a macro in another variant."""
    before = takewhile(lambda token: token is not name, tokens)
    return [token.text for token in before if token.text.isidentifier()]


def _scope_macros(walk: Walk) -> set[str]:
    """Those that open a namespace or `extern "C"`, and those beside them that close one."""
    found: set[str] = set()
    for file in (inclusion.file for inclusion in walk.own_inclusions):
        if not file.words.isdisjoint(("namespace", "C")):
            braced = {macro.name: macro.replacement for macro in file.unbalancing_macros}
            if any("namespace" in text or '"C"' in text for text in braced.values()):
                found.update(braced)
    return found
