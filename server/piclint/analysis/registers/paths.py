"""Where control goes from each position, and what that lets it reach."""

from collections.abc import Callable, Iterable
from functools import cached_property

from piclint.analysis.registers.steps import Step


class Paths:
    def __init__(self, steps: list[Step], successors: list[tuple[int, ...]]) -> None:
        self.steps = steps
        self.successors = successors

    @cached_property
    def predecessors(self) -> dict[int, list[int]]:
        """By item or exit, the items from which control comes to it."""
        sources: dict[int, list[int]] = {}
        for position, successors in enumerate(self.successors):
            for successor in successors:
                sources.setdefault(successor, []).append(position)
        return sources

    def after(self, starts: Iterable[int], passes: Callable[[int], bool] = lambda position: True) -> set[int]:
        """The starts, and all that control can come to from them by way of what `passes`."""
        return closure(starts, lambda position: self.successors[position] if passes(position) else ())


def closure(starts: Iterable[int], neighbours: Callable[[int], Iterable[int]]) -> set[int]:
    queue = list(starts)
    seen = set(queue)
    for position in queue:
        queue += (fresh := {each for each in neighbours(position) if each >= 0} - seen)
        seen |= fresh
    return seen
