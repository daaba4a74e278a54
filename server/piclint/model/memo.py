"""The one way in which work is not done twice: a result is kept with the answers that it rested on."""

from collections.abc import Callable, Iterator, Mapping
from operator import eq
from typing import Any, Generic, TypeVar

KEPT_RESULTS = 48  # of one piece of work

Result = TypeVar("Result")


class Memo(Generic[Result]):
    """The results of one piece of work. It hangs on what the work is about, and is freed with that."""

    def __init__(self) -> None:
        self._entries: list[tuple[Mapping[Any, object], Result]] = []

    def __iter__(self) -> Iterator[Result]:
        return (result for _, result in self._entries)

    def find(self, ask: Callable[[Any], object]) -> Iterator[Result]:
        """The results whose questions all get the same answers now, the newest first."""
        for answers, result in self._entries:
            if all(map(eq, map(ask, answers), answers.values())):
                yield result

    def keep(self, answers: Mapping[Any, object], result: Result) -> Result:
        self._entries = [(answers, result), *self._entries[: KEPT_RESULTS - 1]]
        return result
