"""Passes over live text without lexing it, and expands only the declarations that hold a trigger."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator

from piclint.languages.c.boundaries import Position, Stretch, end_of_block
from piclint.languages.c.digests import Digester
from piclint.languages.c.finder import Digest
from piclint.languages.c.triggers import Triggers
from piclint.preprocessor.parts import Text

# Within a function's text: an extern, a static with an asm label, or a namespace that was taken for one.
_INNER_SYMBOL = re.compile(r"\b(extern|namespace|static\b[^;{]*asm)")


class Skimmer(ABC):
    """A `HeaderReader`. The same one reads the unit's own text."""

    def __init__(self, triggers: Triggers, digester: Digester) -> None:
        self._triggers = triggers
        self._digester = digester
        self._positions: list[Position] = []  # the unit's own, and that in a header
        self._is_in_passage = False

    @abstractmethod
    def _take(self, digest: Digest) -> None: ...

    def _skips_bodies(self) -> bool:
        """While this holds, function bodies that declare no symbol are passed over, triggers and all."""
        return False

    def is_at_rest(self) -> bool:
        return not self._is_in_passage and self._positions[-1].is_at_rest()

    def read(self, texts: Iterator[Text]) -> None:
        self._skim(texts, Position([]))

    def _skim(self, texts: Iterator[Text], here: Position) -> None:
        self._positions.append(here)
        for text in texts:
            rest = Stretch(text, text.start, text.end)
            triggers = self._triggers.offsets(text)[::-1]
            while triggers:
                if (trigger := triggers.pop()) < rest.start:
                    continue
                here.pass_over(rest._replace(end=trigger))
                here.catch_up()
                rest = rest._replace(start=trigger)
                rest = self._after_body(here, rest) or self._after_passage(here, rest, texts)
                if rest.text is not text:
                    text, triggers = rest.text, self._triggers.offsets(rest.text)[::-1]
            here.pass_over(rest)
        self._positions.pop()

    def _after_body(self, here: Position, rest: Stretch) -> Stretch | None:
        if not here.depth_in_function or not self._skips_bodies():
            return None
        text, start, end = rest
        close = end_of_block(text.code, start - text.start, end - text.start, here.depth_in_function)
        body = rest if close is None else rest._replace(end=text.start + close + 1)
        code = "".join(stretch.code for stretch in [*here.declaration, body])
        if (
            _INNER_SYMBOL.search(code)
            or self._triggers.hides_braces(body)
            or self._triggers.hides_extern(body)
        ):
            return None
        here.pass_over(body)
        return rest._replace(start=body.end)

    def _after_passage(self, here: Position, rest: Stretch, texts: Iterator[Text]) -> Stretch:
        self._is_in_passage = True
        digest, left = self._digester.read(here.take_declaration(), rest, texts, here.namespaces)
        self._is_in_passage = False
        self._take(digest)
        return left
