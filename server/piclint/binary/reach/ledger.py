"""Keeps, for each pair of sections, the tightest field and those that overflow."""

from collections.abc import Callable, Sequence

from piclint.model.layout import Section
from piclint.model.reach import Addressing, Field, Pair


class Ledger:
    def __init__(self, most_listed: int | None) -> None:
        self._pairs: dict[tuple[Section, Section, Addressing], Pair] = {}
        self._most_listed = most_listed

    @property
    def pairs(self) -> list[Pair]:
        return list(self._pairs.values())

    def add(
        self,
        source: Section,
        target: Section,
        addressing: Addressing,
        values: Sequence[int],
        field_at: Callable[[int], Field],
    ) -> None:
        """Enter a batch of fields by their values. Only the few that are kept get built, by position."""
        extreme = min(min(values), max(values), key=addressing.headroom)
        headroom = addressing.headroom(extreme)
        key = source, target, addressing
        pair = self._pairs.get(key)
        if pair is None:
            pair = self._pairs[key] = Pair(*key, field_at(values.index(extreme)))
        elif headroom < pair.headroom:
            pair.tightest = field_at(values.index(extreme))
        pair.fields += len(values)
        if headroom < 0:
            failed = [n for n, value in enumerate(values) if addressing.headroom(value) < 0]
            pair.overflow_count += len(failed)
            room = None if self._most_listed is None else self._most_listed - len(pair.overflows)
            pair.overflows += map(field_at, failed[:room])

    def add_one(self, source: Section, target: Section, field: Field) -> None:
        self.add(source, target, Addressing.RELATIVE, [field.value], lambda _: field)
