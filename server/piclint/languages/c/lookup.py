"""Finds the declarations of some names, by retracing a unit and expanding only what mentions them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from itertools import takewhile

from piclint.languages.c.entities import ANONYMOUS, Entity, demangle, read_declaration
from piclint.languages.c.finder import Declared, Digest
from piclint.languages.c.fragments import parse_operand
from piclint.languages.c.skimmer import Skimmer
from piclint.languages.c.triggers import search_in
from piclint.languages.c.words import ASM, may_be_label, text_at
from piclint.model.statement import Operand
from piclint.model.symbols import Symbol
from piclint.model.unit import Meaning, Shape
from piclint.preprocessor.macros import Macro
from piclint.preprocessor.parts import ScannedFile
from piclint.preprocessor.search import mentions_anyhow
from piclint.preprocessor.tokens import Token
from piclint.preprocessor.walk import Walk

SINGLE_LOOKUPS = 4  # the last of these takes every operand at once

_STARTS_CODE = {"(", "[", "{", "!", "do", "if", "for", "while", "switch"}
_DECLARES_WITHIN_CODE = {"extern", "static", "_Pragma"}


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
            uses = _find_declarations(self._walk, words, self._cxx, counts_uses=True).uses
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

    def _add(self, found: "Found") -> None:
        for path, entity in found.entities.items():
            if path[-1] not in found.words and path in self._search(path[-1]):
                continue  # it was found by its asm label, which only some of its declarations give
            for key in (path[-1], _word_for(entity.assembler_name or path[-1])):
                self._entities.setdefault(key, {})[path] = entity

    def _made_beside_asm(self, word: str) -> "Found":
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

    def _look_up(self, word: str) -> "Found":
        """Each lookup goes through the unit, so the more there have been, the more words the next takes."""
        self._lookups += 1
        words = {word, *map(_word_for, self._expected)}
        if self._lookups == SINGLE_LOOKUPS:
            words.update(self._operand_names())
        return _find_declarations(self._walk, frozenset(words - self._searched), self._cxx)

    def _operand_names(self) -> Iterator[str]:
        for statement in (each for digest in self._digests for each in digest.statements):
            names = (self.meaning(operand).name for operand in statement.operands)
            yield from (name.rpartition(":")[2] for name in names if name and name not in statement.variables)


def _word_for(name: str) -> str:
    return (demangle(name) or (name,))[-1]


class Found:
    """What passages declare about some names."""

    def __init__(self, words: frozenset[str], cxx: bool) -> None:
        self.words = words
        self.entities: dict[tuple[str, ...], Entity] = {}  # by name with namespaces
        self.uses: Counter[str] = Counter()  # counted until there are more than declarations
        # In quotes, a name may be an asm label or the target of an alias.
        self._spellings = words | {f'"{word}"' for word in words}
        self._cxx = cxx

    def declare(self, declared: Declared) -> list[Entity]:
        """Returns those of the entities that it speaks of."""
        if self._spellings.isdisjoint([token.text for token in declared.tokens]):
            return []
        entities = []
        for declaration in read_declaration(declared.tokens, declared.has_body, declared.namespaces):
            if not self.words.isdisjoint((declaration.name.text, declaration.attributes.get("asm"))):
                entities.append(entity := self.entities.setdefault(declaration.path, Entity(self._cxx)))
                entity.declarations.append(declaration)
                entity.attributes |= declaration.attributes
                entity.macros |= declared.macros.union(_words_before(declaration.name, declared.tokens))
        return entities

    def unused(self) -> Set[str]:
        """The names that have been declared, and only that. Before its declaration, a name is another's."""
        entities = self.entities.items()
        return {path[-1] for path, entity in entities if self.uses[path[-1]] <= len(entity.declarations)}


def _find_declarations(walk: Walk, words: frozenset[str], cxx: bool, counts_uses: bool = False) -> Found:
    """Without `counts_uses`, it does not look where a name can only be used. That is most of the work."""
    found = Found(words, cxx)
    wanted = words | _visibility_macros(walk.files) | (_scope_macros(walk) if cxx else set())
    search = search_in(walk, wanted, mentions_anyhow if counts_uses else _may_declare)
    searched = [
        each
        for each in walk.inclusions
        if (not search.triggers.isdisjoint(each.file.words) if each.system else search.among(each.file.words))
    ]
    skimmer = Skimmer(walk, search, searched, statements=False, foldable=set())
    for digest, _ in skimmer.digests(lambda: not (counts_uses and found.unused())):
        for each in digest.declared:
            if not isinstance(each, Declared):
                skimmer.retrace.apply_pragma(each.text)
            elif (entities := found.declare(each)) and (visibility := skimmer.retrace.visibility):
                for entity in entities:
                    entity.attributes.setdefault("visibility", visibility)
        found.uses.update({word: digest.names[word] for word in found.unused()} if counts_uses else {})
    for name, entity in found.entities.items():
        if name[-1] in skimmer.retrace.weak:
            entity.attributes["weak"] = ""
    return found


def _words_before(name: Token, tokens: Sequence[Token]) -> list[str]:
    """Any of them may be a macro in another variant."""
    before = takewhile(lambda token: token is not name, tokens)
    return [token.text for token in before if token.text.isidentifier()]


def _may_declare(macro: Macro, word: str) -> bool:
    """False for a macro that is plainly code, or that only reaches into the name or takes its address."""
    tokens = macro.body.tokens
    if _is_code(tokens) and macro.words.isdisjoint(_DECLARES_WITHIN_CODE):
        return False
    return any(
        word in token.text and text_at(tokens, at + 1) not in (".", "->") and not _is_address(tokens, at)
        for at, token in enumerate(tokens)
    )


def _is_code(tokens: Sequence[Token]) -> bool:
    first = text_at(tokens, 0)
    if first in ASM or first.startswith('"'):
        return not may_be_label(tokens)
    return first in _STARTS_CODE and not first == text_at(tokens, 1) == "["  # `[[` opens an attribute


def _is_address(tokens: Sequence[Token], at: int) -> bool:
    return text_at(tokens, at - 1) == "&" and text_at(tokens, at - 2) in ("", "(", ",", "=", ")")


def _scope_macros(walk: Walk) -> set[str]:
    """Those that open a namespace or `extern "C"`, and those beside them that close one."""
    found: set[str] = set()
    for file in (inclusion.file for inclusion in walk.own_inclusions):
        if not file.words.isdisjoint(("namespace", "C")):
            braced = {macro.name: macro.replacement for macro in file.unbalancing_macros}
            if any("namespace" in text or '"C"' in text for text in braced.values()):
                found.update(braced)
    return found


def _visibility_macros(files: Collection[ScannedFile]) -> set[str]:
    """`_Pragma` is wanted only if some file sets visibility with it, as most uses are of no interest."""
    is_used = any({"_Pragma", "visibility", "push"} <= file.words for file in files)
    return {"_Pragma"} if is_used else set()
