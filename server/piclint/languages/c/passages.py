"""A passage is one declaration or function with its macros expanded: what the skimmer stops to read."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Protocol

from piclint.languages.c.boundaries import Stretch, end_of_block
from piclint.languages.c.skipping import end_of_idle_statements
from piclint.model.source import LimitError
from piclint.preprocessor.expander import Expander
from piclint.preprocessor.macros import words_in
from piclint.preprocessor.parts import Text
from piclint.preprocessor.table import MacroTable
from piclint.preprocessor.tokens import Token

MAX_DECLARATION_TOKENS = 1_000_000


class Course(Protocol):
    """A `Walk` or a `Retrace`, as a passage sees it."""

    table: MacroTable
    guesses: frozenset[str]
    every_branch_matters: bool


class Passage:
    """The expanded tokens from the start of a declaration onwards. The reader takes as many as it needs."""

    def __init__(self, course: Course, raw: Iterable[Token]) -> None:
        # False while the text before the trigger is read, which is late: other macros may be in force by now.
        self.caught_up = True
        self.in_statement = False  # between `asm` and its closing parenthesis
        self.guesses = course.guesses
        self.tokens = Expander(course.table, raw)
        self._course = course

    def start_statement(self) -> None:
        """Forget the macros and guesses that only earlier statements depended on."""
        if self.caught_up:
            self.tokens.used.clear()
            self.guesses = self._course.guesses

    def skip_statements(self, depth: int) -> None:
        """At the start of a statement, that many blocks deep in a function."""


class LivePassage(Passage):
    """Runs on through the directives that it meets, and knows where it stopped."""

    def __init__(
        self,
        course: Course,
        earlier: list[Stretch],
        rest: Stretch,
        texts: Iterator[Text],
        barriers: Callable[[Text], list[int]],
    ) -> None:
        """`barriers` are the offsets of the words that must be expanded, in order."""
        raw = self._raw(earlier, rest, texts)
        super().__init__(course, chain(islice(raw, MAX_DECLARATION_TOKENS), _refused(raw)))
        self.caught_up = False
        self.crossings: list[bool] = []  # for each further text, whether it was taken within a statement
        self.stays_in_file = True  # and stops short of the end
        self.skipped: set[str] = set()  # the words of the statements that were not expanded
        self._barriers = barriers
        self._stretch = rest
        self._position = rest.start
        self._jumped = False
        self._no_close: tuple[Text, int, int] | None = None  # no block of this depth ends before this barrier

    @property
    def unread(self) -> Stretch:
        return self._stretch._replace(start=self._position)

    def close(self) -> None:
        """Break the cycle with its tokens, so that it need not wait for the collector."""
        del self.tokens

    def skip_statements(self, depth: int) -> None:
        text, _, end = self._stretch
        barriers = self._barriers(text)
        following = bisect_left(barriers, self._position)
        limit = min([end, *barriers[following : following + 1]]) - text.start
        start, stop = self._position - text.start, None
        if self._no_close != (text, limit, depth):
            stop = end_of_block(text.code, start, limit)
        if stop is None:
            self._no_close = text, limit, depth
            stop = end_of_idle_statements(text.code, start, limit, self._course.table)
        if stop > start:
            self.skipped.update(words_in(text.file.text[self._position : text.start + stop]))
            self._position, self._jumped = text.start + stop, True

    def _raw(self, earlier: list[Stretch], rest: Stretch, texts: Iterator[Text]) -> Iterator[Token]:
        for stretch in earlier:
            yield from self._tokens_of(stretch)
        self.caught_up = True
        while True:
            yield from self._tokens_of(rest)
            following = next_text(self._course, texts, self.in_statement)
            self.stays_in_file &= following is not None and following.file is rest.text.file
            if following is None:
                return
            rest = Stretch(following, following.start, following.end)
            self.crossings.append(self.in_statement)
            self.guesses |= self._course.guesses

    def _tokens_of(self, stretch: Stretch) -> Iterator[Token]:
        self._stretch, self._position, self._jumped = stretch, stretch.start, True
        while self._jumped:
            self._jumped = False
            for token in stretch.text.file.tokens(self._position, stretch.end):
                self._position = token.end
                yield token
                if self._jumped:
                    break


def next_text(course: Course, texts: Iterator[Text], in_statement: bool) -> Text | None:
    course.every_branch_matters = in_statement
    following = next(texts, None)
    course.every_branch_matters = False
    return following


def _refused(rest: Iterator[Token]) -> Iterator[Token]:
    if next(rest, None) is not None:
        raise LimitError(f"a function or declaration is over the limit of {MAX_DECLARATION_TOKENS:,} tokens")
    yield from ()
