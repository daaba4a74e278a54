"""Passes over live text without lexing it, and expands only the declarations that hold a trigger."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from piclint.languages.c.scopes import namespace_opened
from piclint.model.findings import Unchecked
from piclint.model.source import LimitError
from piclint.preprocessor.expander import Expander
from piclint.preprocessor.scan import Text
from piclint.preprocessor.search import Search
from piclint.preprocessor.tokens import CHARACTER, COMMENT, RAW_STRING, STRING, Token
from piclint.preprocessor.walk import Walk

MAX_DECLARATION_TOKENS = 1_000_000

_SKIPPED = f"{COMMENT}|{RAW_STRING}|{STRING}|{CHARACTER}"
# These may stop early, since the matcher takes memory for each repeat.
_UP_TO_MARK = re.compile(rf"""(?:[^/"'{{}}();]+|{_SKIPPED}|[/']){{0,9999}}""")
_UP_TO_BRACE = re.compile(rf"""(?:[^/"'{{}}]+|{_SKIPPED}|[/']){{0,9999}}""")
# In a heading, these show that the parentheses are those of an attribute, and no function follows.
_TAG = re.compile(r"\b(struct|union|enum|class)\b\s*(\w+\s*\(|[\w\s]*$)")
# Within a function's text: an extern, a static with an asm label, or a namespace that was taken for one.
_INNER_SYMBOL = re.compile(r"\b(extern|namespace|static\b[^;{]*asm)")
_ANY_WORD = re.compile(rf"{_SKIPPED}|(?P<word>\w+)")
_WORDS_IN_PATTERN = 100  # with more, it is quicker to look each word of the text up


class _Stretch(NamedTuple):
    text: Text
    start: int
    end: int


class Passage:
    """The expanded tokens from the start of a declaration onwards. The reader takes as many as it needs."""

    def __init__(self, walk: Walk, raw: Iterable[Token]) -> None:
        # False while the text before the trigger is read, which is late: other macros may be in force by now.
        self.caught_up = True
        self.guesses = walk.guesses
        self.tokens = Expander(walk.table, raw)
        self._walk = walk

    @property
    def may_stop(self) -> bool:
        return self.caught_up and self.tokens.idle

    def start_statement(self) -> None:
        """Forget the macros and guesses that only earlier statements depended on."""
        self.tokens.used.clear()
        self.guesses = self._walk.guesses


class _LivePassage(Passage):
    """Runs on through the walk's directives, and knows where it stopped."""

    def __init__(self, walk: Walk, earlier: list[_Stretch], rest: _Stretch, texts: Iterator[Text]) -> None:
        super().__init__(
            walk, chain(islice(raw := self._raw(earlier, texts), MAX_DECLARATION_TOKENS), _refused(raw))
        )
        self.caught_up = False
        self.crossed_directives = False
        self._stretch = rest
        self._last: Token | None = None

    @property
    def unread(self) -> _Stretch:
        return self._stretch._replace(start=self._last.end) if self._last else self._stretch

    def _raw(self, earlier: list[_Stretch], texts: Iterator[Text]) -> Iterator[Token]:
        for text, start, end in earlier:
            yield from text.file.tokens(start, end)
        self.caught_up = True
        while True:
            text, start, end = self._stretch
            for token in text.file.tokens(start, end):
                self._last = token
                yield token
            following = next(texts, None)
            if following is None:
                return
            self._stretch, self._last = _Stretch(following, following.start, following.end), None
            self.crossed_directives = True
            self.guesses |= self._walk.guesses


def _refused(rest: Iterator[Token]) -> Iterator[Token]:
    if next(rest, None) is not None:
        raise LimitError(f"a function or declaration is over the limit of {MAX_DECLARATION_TOKENS:,} tokens")
    yield from ()


class Skimmer:
    def __init__(
        self, walk: Walk, search: Search, read: Callable[[Passage, list[str]], None], system: bool
    ) -> None:
        """`read` gets a passage and the open namespaces. With `system`, system headers are searched too."""
        self._walk = walk
        self._search = search
        self._read = read
        self._system = system
        self._includers: list[_Position] = []
        # While this holds, function bodies that declare no symbol are passed over, triggers and all.
        self.skips_bodies: Callable[[], bool] = lambda: False
        walk.read_header = self.skim

    def skim(self, texts: Iterator[Text]) -> None:
        here = _Position(self._includers[-1] if self._includers and self._system else None)
        self._includers.append(here)
        for text in texts:
            rest = _Stretch(text, text.start, text.end)
            words = self._live_triggers(text)
            while words and (trigger := self._first_trigger(rest, words)) is not None:
                here.passed.append(rest._replace(end=trigger))
                namespaces = here.catch_up()
                if here.depth_in_function and self.skips_bodies():
                    body = rest._replace(start=trigger)
                    body = body._replace(end=_end_of_body(body, here.depth_in_function))
                    if not _declares_symbol([*here.passed, body]):
                        here.passed.append(body)
                        rest = rest._replace(start=body.end)
                        continue
                earlier, here.passed = here.passed, []
                passage = _LivePassage(self._walk, earlier, rest._replace(start=trigger), texts)
                rest = self._expand(passage, namespaces)
                words = self._live_triggers(rest.text) if passage.crossed_directives else words
            here.passed.append(rest)
        self._includers.pop()

    def _expand(self, passage: _LivePassage, namespaces: list[str]) -> _Stretch:
        self._walk.read_header = None
        first = passage.unread
        try:
            self._read(passage, namespaces)
        except LimitError as error:
            text, start, _ = passage.unread
            self._walk.events.append(
                Unchecked(text.file.path, text.file.source.position(start)[0], str(error))
            )
        self._walk.read_header = self.skim
        self._walk.every_branch_matters = False
        return first._replace(start=first.start + 1) if passage.unread == first else passage.unread

    def _live_triggers(self, text: Text) -> frozenset[str]:
        search, file = self._search, text.file
        if file.words.isdisjoint(search.triggers):
            return frozenset()
        if not self._system and (text.system or self._walk.is_system(file)):
            return frozenset()
        return frozenset(
            word for word in text.words & search.triggers if search.leads_there(word, self._walk.table)
        )

    def _first_trigger(self, stretch: _Stretch, words: frozenset[str]) -> int | None:
        text, start, end = stretch
        finder = _finder(words) if len(words) <= _WORDS_IN_PATTERN else _ANY_WORD
        # A name that is only declared in a string, `asm("name")`, is found by its opening quote.
        for match in finder.finditer(text.file.text, start, end):
            if match["word"] in words or (self._system and match[0].strip('"') in self._search.wanted):
                return match.start()
        return None


class _Position:
    """How far the skimming of one file has come."""

    def __init__(self, includer: "_Position | None") -> None:
        self.passed: list[_Stretch] = []  # starts between declarations
        self.depth_in_function = 0  # how many of a function's braces are open after `catch_up`
        self._includer = includer
        self._namespaces: list[str] | None = None

    def catch_up(self) -> list[str]:
        """Drop the finished declarations from what was passed. Returns the namespaces that are open."""
        if self._namespaces is None:
            self._namespaces = list(self._includer.catch_up()) if self._includer else []
        if self.passed:
            self.passed, self.depth_in_function = _last_declaration(self.passed, self._namespaces)
        return self._namespaces


@lru_cache(maxsize=512)
def _finder(words: frozenset[str]) -> re.Pattern[str]:
    return re.compile(rf"{_SKIPPED}|\b(?P<word>{'|'.join(map(re.escape, words))})\b")


def _last_declaration(stretches: list[_Stretch], namespaces: list[str]) -> tuple[list[_Stretch], int]:
    """The part of the stretches that belongs to a declaration still open at their end, and its depth in
    braces if it is a function.

    They start between declarations. `namespaces` is kept up to date.
    """
    braces = parentheses = 0
    first, first_start = 0, stretches[0].start
    is_function = False
    for number, (text, position, end) in enumerate(stretches):
        source = text.file.text
        while (
            match := (_UP_TO_BRACE if braces else _UP_TO_MARK).match(source, position, end)
        ) and match.end() < end:
            mark, position = source[match.end()], match.end()
            if mark not in ("{}" if braces else "{}();"):
                continue
            position += 1
            ended = mark == ";" and parentheses <= 0
            if mark in "()":
                parentheses += 1 if mark == "(" else -1
                is_function = True
            elif mark == "{":
                ended = not braces and _opens_namespace(match, namespaces)
                if is_function and not braces:
                    heading = source[
                        first_start if number == first else stretches[number].start : match.end()
                    ]
                    is_function = not heading.rstrip().endswith("=") and not _TAG.search(heading[-200:])
                braces += not ended
            elif mark == "}":
                del namespaces[len(namespaces) if braces else -1 :]
                ended = braces == 0 or (braces == 1 and is_function and parentheses <= 0)
                braces = max(braces - 1, 0)
            if ended:
                first, first_start, is_function, parentheses = number, position, False, 0
    depth = braces if is_function and parentheses == 0 else 0
    return [stretches[first]._replace(start=first_start), *stretches[first + 1 :]], depth


def _end_of_body(stretch: _Stretch, depth: int) -> int:
    text, position, end = stretch
    source = text.file.text
    while depth and (match := _UP_TO_BRACE.match(source, position, end)) and match.end() < end:
        mark = source[match.end()]
        position = match.end() + (mark in "{}")
        depth += (mark == "{") - (mark == "}")
    return end if depth else position


def _declares_symbol(stretches: list[_Stretch]) -> bool:
    return bool(_INNER_SYMBOL.search("".join(text.file.text[start:end] for text, start, end in stretches)))


def _opens_namespace(heading: re.Match[str], namespaces: list[str]) -> bool:
    if "namespace" not in heading[0] and "extern" not in heading[0]:
        return False
    namespace = namespace_opened(re.findall(r'"[^"]*"|\w+|\S', re.sub(COMMENT, " ", heading[0])))
    namespaces += [] if namespace is None else [namespace]
    return namespace is not None
