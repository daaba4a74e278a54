"""A passage is one declaration or function with its macros expanded: what the skimmer stops to read."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Protocol

from piclint.languages.c.boundaries import Stretch
from piclint.model.source import LimitError
from piclint.preprocessor.expander import Expander
from piclint.preprocessor.scan import Text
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

    @property
    def may_stop(self) -> bool:
        return self.caught_up and self.tokens.idle

    def start_statement(self) -> None:
        """Forget the macros and guesses that only earlier statements depended on."""
        self.tokens.used.clear()
        self.guesses = self._course.guesses


class LivePassage(Passage):
    """Runs on through the directives that it meets, and knows where it stopped."""

    def __init__(self, course: Course, earlier: list[Stretch], rest: Stretch, texts: Iterator[Text]) -> None:
        raw = self._raw(earlier, texts)
        super().__init__(course, chain(islice(raw, MAX_DECLARATION_TOKENS), _refused(raw)))
        self.caught_up = False
        self.crossings: list[bool] = []  # for each further text, whether it was taken within a statement
        self.stays_in_file = True  # and stops short of the end
        self._stretch = rest
        self._last: Token | None = None

    @property
    def unread(self) -> Stretch:
        return self._stretch._replace(start=self._last.end) if self._last else self._stretch

    def close(self) -> None:
        """Break the cycle with its tokens, so that it need not wait for the collector."""
        del self.tokens

    def _raw(self, earlier: list[Stretch], texts: Iterator[Text]) -> Iterator[Token]:
        for text, start, end in earlier:
            yield from text.file.tokens(start, end)
        self.caught_up = True
        while True:
            text, start, end = self._stretch
            for self._last in text.file.tokens(start, end):
                yield self._last
            following = next_text(self._course, texts, self.in_statement)
            self.stays_in_file &= following is not None and following.file is text.file
            if following is None:
                return
            self._stretch, self._last = Stretch(following, following.start, following.end), None
            self.crossings.append(self.in_statement)
            self.guesses |= self._course.guesses


def next_text(course: Course, texts: Iterator[Text], in_statement: bool) -> Text | None:
    course.every_branch_matters = in_statement
    following = next(texts, None)
    course.every_branch_matters = False
    return following


def _refused(rest: Iterator[Token]) -> Iterator[Token]:
    if next(rest, None) is not None:
        raise LimitError(f"a function or declaration is over the limit of {MAX_DECLARATION_TOKENS:,} tokens")
    yield from ()
