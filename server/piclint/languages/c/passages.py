"""A passage is one declaration or function with its macros expanded: what the skimmer stops to read."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from piclint.languages.c.boundaries import Stretch
from piclint.model.source import LimitError, Span
from piclint.preprocessor.expander import Expander
from piclint.preprocessor.retrace import Retrace
from piclint.preprocessor.tokens import Token

MAX_DECLARATION_TOKENS = 1_000_000

_CALL = re.compile(r'\s*((\w+)\s*\([^;{}"]*\))\s*;')


class Call(NamedTuple):
    """A statement that is nothing but a call, or a macro's use."""

    name: str
    code: str
    span: Span
    end: int  # after its semicolon


class Passage:
    """The expanded tokens from the start of a declaration onwards. The reader takes as many as it needs."""

    def __init__(self, retrace: Retrace, raw: Iterable[Token]) -> None:
        # False while the text before the trigger is read, which is late: other macros may be in force by now.
        self.caught_up = True
        self.tokens = Expander(retrace.catch_up(), raw)
        self.retrace = retrace
        self.crossings = 0  # how many directives it has passed
        self.position = 0

    def next_call(self) -> Call | None:
        """At the start of a statement."""
        return None

    def skip_to(self, offset: int) -> None:
        raise NotImplementedError


class LivePassage(Passage):
    """Runs on through the directives that it meets, and knows where it stopped."""

    def __init__(self, retrace: Retrace, earlier: list[Stretch], rest: Stretch) -> None:
        raw = self._raw(earlier, rest)
        super().__init__(retrace, chain(islice(raw, MAX_DECLARATION_TOKENS), _refused(raw)))
        self.caught_up = False
        self.is_cut_short = False  # by the end of the unit
        self.position = rest.start
        self._stretch = rest
        self._jumped = False

    @property
    def unread(self) -> Stretch:
        return self._stretch._replace(start=self.position)

    def close(self) -> None:
        """Break the cycle with its tokens, so that it need not wait for the collector."""
        del self.tokens

    def next_call(self) -> Call | None:
        text = self._stretch.text
        call = _CALL.match(text.code, self.position - text.start)
        if call is None:
            return None
        span = Span(text.file.source, text.start + call.start(1), text.start + call.end(1))
        return Call(call[2], call[1], span, text.start + call.end())

    def skip_to(self, offset: int) -> None:
        self.position, self._jumped = offset, True

    def _raw(self, earlier: list[Stretch], rest: Stretch) -> Iterator[Token]:
        for stretch in earlier:
            yield from self._tokens_of(stretch)
        self.caught_up = True
        yield from self._tokens_of(rest)
        while text := next(iter(self.retrace), None):
            self.crossings += 1
            self.retrace.catch_up()
            yield from self._tokens_of(Stretch(text, text.start, text.end))
        self.is_cut_short = True

    def _tokens_of(self, stretch: Stretch) -> Iterator[Token]:
        self._stretch, self.position, self._jumped = stretch, stretch.start, True
        while self._jumped:
            self._jumped = False
            for token in stretch.text.file.tokens(self.position, stretch.end):
                self.position = token.end
                yield token
                if self._jumped:
                    break


def _refused(rest: Iterator[Token]) -> Iterator[Token]:
    if next(rest, None) is not None:
        raise LimitError(f"a function or declaration is over the limit of {MAX_DECLARATION_TOKENS:,} tokens")
    yield from ()
