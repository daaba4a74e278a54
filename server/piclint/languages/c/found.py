"""Gathers what passages declare about some names."""

from collections import Counter
from collections.abc import Set
from typing import TYPE_CHECKING

from piclint.languages.c.finder import Declared, Digest

if TYPE_CHECKING:
    from piclint.languages.c.entities import Entity


class Found:
    def __init__(self, words: frozenset[str], cxx: bool) -> None:
        self.words = words
        self.entities: dict[tuple[str, ...], Entity] = {}  # by name with namespaces
        self.uses: Counter[str] = Counter()  # counted until there are more than declarations
        # In quotes, a name may be an asm label or the target of an alias.
        self._spellings = words | {f'"{word}"' for word in words}
        self._cxx = cxx

    def declare(self, declared: Declared) -> list["Entity"]:
        """Returns those of the entities that it speaks of."""
        if self._spellings.isdisjoint([token.text for token in declared.tokens]):
            return []
        from piclint.languages.c.entities import Entity, read_declaration  # few units need it

        entities = []
        for declaration in read_declaration(*declared):
            if not self.words.isdisjoint((declaration.name.text, declaration.attributes.get("asm"))):
                entities.append(entity := self.entities.setdefault(declaration.path, Entity(self._cxx)))
                entity.declarations.append(declaration)
                entity.attributes |= declaration.attributes
        return entities

    def unused(self) -> Set[str]:
        """The names that have been declared, and only that. Before its declaration, a name is another's."""
        entities = self.entities.items()
        return {path[-1] for path, entity in entities if self.uses[path[-1]] <= len(entity.declarations)}

    def count_uses(self, digest: Digest) -> None:
        for word in self.unused():
            self.uses[word] += digest.names.count(f" {word} ")
