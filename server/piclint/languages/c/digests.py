"""Reads each passage once for each set of macros that matters to it, and keeps what it came to."""

from collections.abc import Container
from typing import NamedTuple

from piclint.languages.c.boundaries import Stretch
from piclint.languages.c.finder import Digest, Finder, TooManyStatementsError
from piclint.languages.c.passages import LivePassage
from piclint.model.findings import Unchecked
from piclint.model.memo import Memo
from piclint.model.source import LimitError
from piclint.model.wording import by_object
from piclint.preprocessor.parts import Part
from piclint.preprocessor.retrace import Retrace


class _Approach(NamedTuple):
    """How a passage was come upon. Offsets count from its start."""

    stretches: tuple[int, ...]
    namespaces: tuple[str, ...]
    # These bear only on its statements, and are None if those were not wanted.
    trigger: int | None
    folds: bool | None

    def serves(self, other: "_Approach") -> bool:
        return self[:2] == other[:2] if other.trigger is None else self == other


class _Kept(NamedTuple):
    length: int
    approach: _Approach
    steps: list[int]  # where the parts start that it went through after its trigger
    crossings: int
    namespaces: tuple[str, ...]  # at its end
    digest: Digest


class Digester:
    def __init__(self, retrace: Retrace, statements: bool, foldable: Container[str] = ()) -> None:
        """The last two are as for `Finder`."""
        self._retrace = retrace
        self._statements = statements
        self._foldable = foldable

    def read(self, earlier: list[Stretch], rest: Stretch, namespaces: list[str]) -> tuple[Digest, Stretch]:
        """`rest` starts at a trigger, and `earlier` is its declaration so far. Returns what is left too."""
        file, start = rest.text.file, (earlier or [rest])[0].start
        approach = _Approach(
            tuple(stretch.text.start - start for stretch in [*earlier, rest] if stretch.text.start > start),
            tuple(namespaces),
            *((rest.start - start, bool(self._foldable)) if self._statements else (None, None)),
        )
        in_one_file = all(stretch.text.file is file for stretch in earlier)
        memo: Memo[_Kept] = file.passages.setdefault(start, Memo()) if in_one_file else Memo()
        table = self._retrace.catch_up()
        steps, at = self._retrace.position
        for kept in memo.find(table.macros.get):
            if (
                kept.approach.serves(approach)
                and _starts(steps[at : at + len(kept.steps)], start) == kept.steps
            ):
                namespaces[:] = kept.namespaces
                return kept.digest, self._skip(kept, rest, start)
        passage, spent = LivePassage(self._retrace, earlier, rest), table.tokens_spent
        with table.watching() as reads:
            digest, is_whole = self._expand(passage, namespaces)
        left = passage.unread
        if not passage.caught_up or left == rest:  # it ran into a limit
            left = rest._replace(start=rest.start + 1)
        later_steps, end = self._retrace.position
        if is_whole and spent == table.tokens_spent and later_steps is steps and not passage.is_cut_short:
            crossed = _starts(steps[at:end], start)
            memo.keep(
                reads,
                _Kept(left.start - start, approach, crossed, passage.crossings, tuple(namespaces), digest),
            )
        return digest, left

    def _expand(self, passage: LivePassage, namespaces: list[str]) -> tuple[Digest, bool]:
        """Whether it was read to its end, too."""
        finder = Finder(passage, namespaces, self._statements, self._foldable)
        self._retrace.takes_everything = True
        try:
            return finder.read(), True
        except TooManyStatementsError:
            raise
        except LimitError as error:
            text, start, _ = passage.unread
            line = text.file.source.position(start)[0]
            finder.digest.unchecked.append(Unchecked(text.file.path, line, by_object(str(error))))
            return finder.digest, False
        finally:
            self._retrace.takes_everything = False
            passage.close()

    def _skip(self, kept: _Kept, rest: Stretch, start: int) -> Stretch:
        text = rest.text
        for _ in range(kept.crossings):
            text = next(iter(self._retrace))
        return Stretch(text, start + kept.length, text.end)


def _starts(steps: list[Part], origin: int) -> list[int]:
    return [step.start - origin for step in steps]
