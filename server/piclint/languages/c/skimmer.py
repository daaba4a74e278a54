"""Passes over live text without lexing it, and expands only the declarations that hold a trigger."""

from collections.abc import Iterator, Set

from piclint.languages.c.boundaries import Position, Stretch
from piclint.languages.c.digests import Digester
from piclint.languages.c.finder import Digest
from piclint.languages.c.triggers import Triggers
from piclint.preprocessor.retrace import Retrace
from piclint.preprocessor.search import Search
from piclint.preprocessor.walk import Inclusion, Walk, with_includers


class Skimmer:
    def __init__(
        self, walk: Walk, search: Search, searched: list[Inclusion], statements: bool, foldable: Set[str]
    ) -> None:
        """It looks for triggers in the `searched` files. The last two are as for `Finder`."""
        self._has_namespaces = "__cplusplus" in walk.initial
        # Such a header may open or close a namespace for its includer.
        searched = searched + [
            each for each in walk.own_inclusions if self._has_namespaces and not each.file.is_balanced
        ]
        self.retrace = Retrace(walk, with_includers(searched))
        self._searched = set(searched)
        self._statements = statements
        self._triggers = Triggers(search, walk, self.retrace, in_strings=not statements)
        self._digester = Digester(self.retrace, statements, foldable)
        self._namespaces: list[str] = []
        self._positions: dict[Inclusion, Position] = {}

    def digests(self) -> Iterator[tuple[Digest, Inclusion]]:
        retrace, last = self.retrace, None
        for text in retrace:
            if last is not None and last is not self._position(retrace.inclusion) and self._has_namespaces:
                last.catch_up()
            rest = Stretch(text, text.start, text.end)
            here, triggers = self._position(retrace.inclusion), self._offsets(rest)
            while triggers:
                if (trigger := triggers.pop()) < rest.start:
                    continue
                here.pass_over(rest._replace(end=trigger))
                here.catch_up()
                rest = rest._replace(start=trigger)
                inclusion = retrace.inclusion
                digest, rest = self._digester.read(here.take_declaration(), rest, here.namespaces)
                yield digest, inclusion
                if rest.text is not text or retrace.inclusion is not inclusion:
                    text, here, triggers = rest.text, self._position(retrace.inclusion), self._offsets(rest)
            here.pass_over(rest)
            last = here

    def _offsets(self, rest: Stretch) -> list[int]:
        """The last first."""
        if self.retrace.inclusion not in self._searched or (self._statements and rest.text.system):
            return []
        return self._triggers.offsets(rest.text)[::-1]

    def _position(self, inclusion: Inclusion) -> Position:
        """A file that is included between declarations has its own, so that its braces mislead no other."""
        if inclusion not in self._positions:
            outer = self._position(inclusion.route.parent) if inclusion.route else None
            if outer is None or outer.is_at_rest():
                outer = Position(self._namespaces if self._has_namespaces else [])
            self._positions[inclusion] = outer
        return self._positions[inclusion]
