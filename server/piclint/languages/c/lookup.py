"""Finds the declarations of some names, by retracing a unit and expanding only what mentions them."""

from collections.abc import Collection, Iterator, Sequence

from piclint.languages.c.boundaries import Position
from piclint.languages.c.digests import Digester
from piclint.languages.c.finder import Declared, Digest
from piclint.languages.c.found import Found
from piclint.languages.c.skimmer import Skimmer
from piclint.languages.c.triggers import Triggers
from piclint.languages.c.words import ASM, may_be_label, text_at
from piclint.preprocessor.fusions import plain_segments
from piclint.preprocessor.macros import Macro
from piclint.preprocessor.parts import Text
from piclint.preprocessor.pragmas import WEAK
from piclint.preprocessor.retrace import Retrace
from piclint.preprocessor.scan import ScannedFile
from piclint.preprocessor.search import Search
from piclint.preprocessor.segments import Segment
from piclint.preprocessor.table import Reads
from piclint.preprocessor.tokens import Token
from piclint.preprocessor.walk import Walk

_STARTS_CODE = {"(", "[", "{", "!", "do", "if", "for", "while", "switch"}
_DECLARES_WITHIN_CODE = {"extern", "static", "_Pragma"}


class Lookup(Skimmer):
    def __init__(self, walk: Walk, words: frozenset[str], cxx: bool, counts_uses: bool = False) -> None:
        """Without `counts_uses`, it does not look where a name can only be used. That is most of the work."""
        self._counts_uses = counts_uses
        self._found = Found(words, cxx)
        self.declaring: set[Segment] = set()  # those that hold a declaration
        self.reads: dict[Segment, Reads] = {}  # in C, for those of headers
        self._walk = walk
        self._cxx = cxx
        self._namespaces: list[str] = []
        search, mentioning = _search(walk, words, cxx, counts_uses)
        if cxx:  # such a header may open or close a namespace for its includer
            mentioning = mentioning | {f for f in walk.files if not walk.is_system(f) and not f.is_balanced}
        self.triggers = search.triggers
        self._retrace = Retrace(walk.log, _with_includers(mentioning, walk) if cxx else mentioning)
        self._table = table = self._retrace.table
        library = walk.library
        triggers = Triggers(search, table, library.braces, lambda t: t.file in mentioning, in_strings=True)
        super().__init__(triggers, Digester(library, self._retrace, triggers, statements=False))

    def run(self) -> Found:
        self._skim(self._retrace.texts(self), Position(self._namespaces))
        for name, entity in self._found.entities.items():
            if self._walk.table.get(WEAK + name[-1]) or self._table.get(WEAK + name[-1]):
                entity.attributes["weak"] = ""
        return self._found

    def read(self, texts: Iterator[Text]) -> None:
        if not self._cxx:
            outer, self._table.reads = self._table.reads, {}
            super().read(texts)
            self.reads.setdefault(self._retrace.segment, {}).update(self._table.reads)
            self._table.reads = outer
            return
        # A header may be included within a namespace, and open one around its own includes.
        self._positions[-1].catch_up()
        self._skim(texts, here := Position(self._namespaces))
        here.catch_up()

    def _skips_bodies(self) -> bool:
        return not (self._counts_uses and self._found.unused())

    def _take(self, digest: Digest) -> None:
        for each in digest.declared:
            if not isinstance(each, Declared):
                self._retrace.apply_pragma(each.text, each.file.path)
                continue
            for entity in self._found.declare(each):
                self.declaring.add(self._retrace.segment)
                if visibility := self._retrace.visibility():
                    entity.attributes.setdefault("visibility", visibility)
        if self._counts_uses:
            self._found.count_uses(digest)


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


def _with_includers(files: set[ScannedFile], walk: Walk) -> set[ScannedFile]:
    paths = {file.path for file in files}  # a header loses its file when the library is trimmed
    for segment in reversed(plain_segments(walk.log)):
        included = [header.path for header in segment.includes] + [file.path for file in segment.files]
        if not paths.isdisjoint(included):
            paths.add(segment.files[0].path)
    return {file for file in walk.files if file.path in paths}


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
