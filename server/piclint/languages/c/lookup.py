"""Finds the declarations of some names, by retracing a unit and expanding only what mentions them."""

from collections import Counter
from collections.abc import Collection, Sequence, Set
from itertools import takewhile

from piclint.languages.c.entities import Entity, read_declaration
from piclint.languages.c.finder import Declared
from piclint.languages.c.skimmer import Skimmer
from piclint.languages.c.triggers import search_in
from piclint.languages.c.words import ASM, may_be_label, text_at
from piclint.preprocessor.macros import Macro
from piclint.preprocessor.parts import ScannedFile
from piclint.preprocessor.search import mentions_anyhow
from piclint.preprocessor.tokens import Token
from piclint.preprocessor.walk import Walk

_STARTS_CODE = {"(", "[", "{", "!", "do", "if", "for", "while", "switch"}
_DECLARES_WITHIN_CODE = {"extern", "static", "_Pragma"}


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


def look_up(walk: Walk, words: frozenset[str], cxx: bool, counts_uses: bool = False) -> Found:
    """Without `counts_uses`, it does not look where a name can only be used. That is most of the work."""
    found = Found(words, cxx)
    wanted = words | _visibility_macros(walk.files) | (_scope_macros(walk) if cxx else set())
    search = search_in(walk, wanted, mentions_anyhow if counts_uses else _may_declare)
    searched = [
        each
        for each in walk.inclusions
        if (not search.triggers.isdisjoint(each.file.words) if each.system else search.among(each.file.words))
    ]
    skimmer = Skimmer(walk, search, searched, statements=False)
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
    return [
        token.text
        for token in takewhile(lambda token: token is not name, tokens)
        if token.text.isidentifier()
    ]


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
