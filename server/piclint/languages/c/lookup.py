"""Finds the declarations of some names, by retracing a unit and expanding only what mentions them."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from piclint.languages.c.boundaries import Position
from piclint.languages.c.digests import Digester
from piclint.languages.c.finder import Declared, Digest
from piclint.languages.c.skimmer import Skimmer
from piclint.languages.c.triggers import Triggers
from piclint.languages.c.words import ASM, text_at
from piclint.preprocessor.fusions import plain_segments
from piclint.preprocessor.macros import Macro
from piclint.preprocessor.pragmas import WEAK
from piclint.preprocessor.retrace import Retrace
from piclint.preprocessor.scan import ScannedFile, Text
from piclint.preprocessor.search import Search
from piclint.preprocessor.segments import Segment
from piclint.preprocessor.table import Premises
from piclint.preprocessor.tokens import Kind, Token
from piclint.preprocessor.walk import Walk

if TYPE_CHECKING:
    from piclint.languages.c.entities import Entity


_STARTS_CODE = {"(", "[", "{", "!", "do", "if", "for", "while", "switch", *ASM}
_DECLARES_WITHIN_CODE = {"extern", "static", "_Pragma"}


class Found(NamedTuple):
    words: frozenset[str]
    entities: dict[tuple[str, ...], "Entity"]  # by name with namespaces
    uses: Counter[str]  # counted until there are more than declarations
    segments: set[Segment]  # those that hold a declaration


class Lookup(Skimmer):
    def __init__(self, walk: Walk, words: frozenset[str], cxx: bool, counts_uses: bool = False) -> None:
        """Without `counts_uses`, it does not look where a name can only be used. That is most of the work."""
        self._counts_uses = counts_uses
        self._entities: dict[tuple[str, ...], Entity] = {}
        self._uses: Counter[str] = Counter()
        self._declaring: set[Segment] = set()
        self._walk = walk
        self._words = words
        # In quotes, a name may be an asm label or the target of an alias.
        self._spellings = words | {f'"{word}"' for word in words}
        self._cxx = cxx
        self._namespaces: list[str] = []
        search, mentioning = _search(walk, words, cxx, counts_uses)
        self.triggers = search.triggers
        self._retrace = Retrace(walk.log, _with_includers(mentioning, walk) if cxx else mentioning)
        self._table = table = self._retrace.table
        library = walk.library
        triggers = Triggers(
            search, table, library.unbalancing, lambda t: t.file in mentioning, in_strings=True
        )
        super().__init__(triggers, Digester(library, self._retrace, triggers, statements=False))

    def run(self) -> Found:
        self._skim(self._retrace.texts(self), Position(self._namespaces))
        for name, entity in self._entities.items():
            if self._walk.table.get(WEAK + name[-1]) or self._table.get(WEAK + name[-1]):
                entity.attributes["weak"] = ""
        return Found(self._words, self._entities, self._uses, self._declaring)

    def lasting_premises(self) -> Premises | None:
        """The macros that it read, as they are at the unit's end. None if one changed on the way."""
        reads, last = self._table.reads, self._walk.table.macros
        if any(macro is not None and macro is not last.get(name) for name, macro in reads.items()):
            return None
        return Premises({name: last.get(name) for name in reads})

    def read(self, texts: Iterator[Text]) -> None:
        if not self._cxx:
            super().read(texts)
            return
        # A header may be included within a namespace, and open one around its own includes.
        self._positions[-1].catch_up()
        self._skim(texts, here := Position(self._namespaces))
        here.catch_up()

    def _skips_bodies(self) -> bool:
        return not self._unused()

    def _unused(self) -> set[str]:
        """The names that have been declared, and only that. Before its declaration, a name is another's."""
        entities = self._entities.items() if self._counts_uses else ()
        return {path[-1] for path, entity in entities if self._uses[path[-1]] <= len(entity.declarations)}

    def _take(self, digest: Digest) -> None:
        for each in digest.declared:
            if not isinstance(each, Declared):
                self._retrace.apply_pragma(each.text, each.file.path)
            elif not self._spellings.isdisjoint([token.text for token in each.tokens]):
                self._declare(each)
        for word in self._unused():
            self._uses[word] += digest.names.count(f" {word} ")

    def _declare(self, declared: Declared) -> None:
        from piclint.languages.c.entities import Entity, read_declaration  # few units need it

        for declaration in read_declaration(*declared):
            if not self._words.isdisjoint((declaration.name.text, declaration.attributes.get("asm"))):
                entity = self._entities.setdefault(declaration.path, Entity(self._cxx))
                entity.declarations.append(declaration)
                self._declaring.add(self._retrace.segment)
                entity.attributes |= declaration.attributes
                if visibility := self._retrace.visibility():
                    entity.attributes.setdefault("visibility", visibility)


def _search(
    walk: Walk, words: frozenset[str], cxx: bool, counts_uses: bool
) -> tuple[Search, set[ScannedFile]]:
    """The search for these words among the unit's macros, and the files that hold one of its triggers."""
    main, library = walk.main, walk.library
    headers = [*(walk.files - {main}), *library.learn_flags(walk.build.macros)]
    files = [main, *headers]
    words = words | _visibility_macros(files) | (_scope_macros(walk) if cxx else set())
    # From one keystroke to the next, these are mostly the same.
    key = words, counts_uses, frozenset([file.serial for file in headers]), tuple(main.macros.values())
    if key not in library.searches:
        search = Search(words, None if counts_uses else _may_declare)
        library.keep_search(key, search, search.learn_all(files) - {main})
    search, mentioning = library.searches[key]
    return search, mentioning if main.words.isdisjoint(search.triggers) else mentioning | {main}


def _may_declare(macro: Macro, word: str) -> bool:
    """False for a macro that is plainly code, or that only reaches into the name or takes its address."""
    tokens = macro.body.tokens
    is_code = bool(tokens) and (tokens[0].text in _STARTS_CODE or tokens[0].kind is Kind.STRING)
    if is_code and macro.words.isdisjoint(_DECLARES_WITHIN_CODE):
        return False
    return any(
        word in token.text and text_at(tokens, at + 1) not in (".", "->") and not _is_address(tokens, at)
        for at, token in enumerate(tokens)
    )


def _is_address(tokens: Sequence[Token], at: int) -> bool:
    return text_at(tokens, at - 1) == "&" and text_at(tokens, at - 2) in ("", "(", ",", "=", ")")


def _with_includers(files: set[ScannedFile], walk: Walk) -> set[ScannedFile]:
    found = set(files)
    for segment in reversed(plain_segments(walk.log)):
        if any(header.file in found for header in segment.includes) or not found.isdisjoint(segment.files):
            found.add(segment.files[0])
    return found


def _scope_macros(walk: Walk) -> set[str]:
    """Those that open a namespace or `extern "C"`, and those beside them that close one."""
    found: set[str] = set()
    for file in walk.files:
        if not file.words.isdisjoint(("namespace", "C")) and not walk.is_system(file):
            braced = {macro.name: macro.replacement for macro in file.unbalancing_macros}
            if any("namespace" in text or '"C"' in text for text in braced.values()):
                found.update(braced)
    return found


def _visibility_macros(files: Collection[ScannedFile]) -> set[str]:
    """`_Pragma` is wanted only if some file sets visibility with it, as most uses are of no interest."""
    is_used = any("_Pragma" in file.words for file in files if file.may_set_visibility)
    return {"_Pragma"} if is_used else set()
