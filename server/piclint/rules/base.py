"""What a rule consists of."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from piclint.analysis.site import Fault, Site
from piclint.fixes.editing.strategy import Rewrite
from piclint.model.build import Link


@dataclass(frozen=True)
class Example:
    """A faulty C file and its repair. Both run as tests."""

    faulty: str
    correct: str
    target: str
    link: Link = Link.SHARED
    options: tuple[str, ...] = ()  # further options of `piclint check`


@dataclass(frozen=True)
class Rule:
    name: str
    summary: str
    explanation: str
    example: Example
    check: Callable[[Site], Iterable[Fault]] | None  # None for a rule that no statement can break
    rewrites: tuple[Rewrite, ...] = ()  # the best first
    once: bool = False  # whether a statement, or the macro that spells one, gets a single finding
    pic_only: bool = True  # whether the fault exists only in position-independent code
