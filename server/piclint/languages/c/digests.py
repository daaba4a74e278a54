"""Reads each passage once for each set of macros that matters to it, and keeps what it came to."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from piclint.languages.c.boundaries import Stretch
from piclint.languages.c.finder import Digest, Finder, TooManyStatementsError
from piclint.languages.c.passages import Course, LivePassage, next_text
from piclint.languages.c.triggers import Triggers
from piclint.model.findings import Unchecked
from piclint.model.source import LimitError
from piclint.preprocessor.library import Library
from piclint.preprocessor.parts import Text
from piclint.preprocessor.table import Premises

KEPT_DIGESTS = 12  # of one passage

_INCLUDE = re.compile(r"#\s*(include|import)")


class _Approach(NamedTuple):
    """How a passage was come upon. Offsets count from its start."""

    stretches: tuple[int, ...]
    namespaces: tuple[str, ...]
    # These bear only on its statements, and are None if those were not wanted.
    trigger: int | None
    guesses: frozenset[str] | None

    def serves(self, other: "_Approach") -> bool:
        return self[:2] == other[:2] if other.trigger is None else self == other


class _Kept(NamedTuple):
    length: int
    approach: _Approach
    premises: Premises
    crossings: list[bool]
    skipped: set[str]
    namespaces: tuple[str, ...]  # at its end
    digest: Digest


class Digester:
    def __init__(self, library: Library, course: Course, triggers: Triggers, statements: bool) -> None:
        """Without `statements`, only declarations are wanted."""
        self._library = library
        self._course = course
        self._triggers = triggers
        self._statements = statements

    def read(
        self, earlier: list[Stretch], rest: Stretch, texts: Iterator[Text], namespaces: list[str]
    ) -> tuple[Digest, Stretch]:
        """`rest` starts at a trigger, and `earlier` is its declaration so far. Returns what is left too."""
        file, start = rest.text.file, (earlier or [rest])[0].start
        approach = _Approach(
            tuple(stretch.text.start - start for stretch in [*earlier, rest] if stretch.text.start > start),
            tuple(namespaces),
            rest.start - start if self._statements else None,
            self._course.guesses if self._statements else None,
        )
        in_one_file = all(stretch.text.file is file for stretch in earlier)
        table = self._course.table
        for kept in file.notes.get(start, ()) if in_one_file else ():
            if isinstance(kept, _Kept) and kept.approach.serves(approach) and self._holds(kept):
                namespaces[:] = kept.namespaces
                return kept.digest, self._skip(kept, rest.text, start, texts)
        passage = LivePassage(self._course, earlier, rest, texts, self._triggers.barriers)
        spent = table.tokens_spent
        with table.watching() as reads:
            digest, is_whole = self._expand(passage, namespaces)
        left = passage.unread
        if not passage.caught_up or left == rest:  # it ran into a limit
            left = rest._replace(start=rest.start + 1)
        if is_whole and in_one_file and spent == table.tokens_spent and self._would_recur(passage, start):
            kept = _Kept(
                left.start - start,
                approach,
                Premises(reads),
                passage.crossings,
                passage.skipped,
                tuple(namespaces),
                digest,
            )
            file.notes[start] = [kept, *file.notes.get(start, ())][:KEPT_DIGESTS]
            self._library.charge(file, digest.weight + 16 * len(reads) + 90 * len(passage.skipped))
        return digest, left

    def _holds(self, kept: _Kept) -> bool:
        if not kept.premises.hold(self._course.table.macros):
            return False
        if self._triggers.unbalancing(kept.skipped):
            return False
        # What was skipped may hold a trigger by now. Past a directive, it is not known where that leads.
        words = kept.skipped & self._triggers.search.triggers
        return not (words and (kept.crossings or self._triggers.live(words)))

    def _expand(self, passage: LivePassage, namespaces: list[str]) -> tuple[Digest, bool]:
        """Whether it was read to its end, too."""
        finder = Finder(passage, namespaces, self._statements)
        try:
            return finder.read(), True
        except TooManyStatementsError:
            raise
        except LimitError as error:
            text, start, _ = passage.unread
            line = text.file.source.position(start)[0]
            return finder.digest(Unchecked(text.file.path, line, str(error))), False
        finally:
            passage.close()

    def _would_recur(self, passage: LivePassage, start: int) -> bool:
        """Whether the macros that it read settle its way through the directives within it."""
        if not passage.crossings or not passage.stays_in_file:
            return passage.stays_in_file
        text, end, _ = passage.unread
        # A retrace decides no condition, so what those read is not known then.
        return self._statements and not _INCLUDE.search(text.file.text, start, end)

    def _skip(self, kept: _Kept, text: Text, start: int, texts: Iterator[Text]) -> Stretch:
        self._course.table.rely_on(kept.premises)
        for in_statement in kept.crossings:
            text = next_text(self._course, texts, in_statement) or text
        return Stretch(text, start + kept.length, text.end)
