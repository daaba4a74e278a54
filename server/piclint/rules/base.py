"""What a rule consists of."""

from collections.abc import Callable, Iterable

from piclint.analysis.site import Fault, Site
from piclint.model.build import Link
from piclint.model.values import frozen
from piclint.rewrites.catalogue import Rewrite


@frozen
class Example:
    """A faulty C file and its repair. Both run as tests."""

    faulty: str
    correct: str
    target: str
    link: Link = Link.SHARED
    options: tuple[str, ...] = ()  # further options of `piclint check`


@frozen
class Rule:
    name: str
    summary: str
    explanation: str
    example: Example
    check: Callable[[Site], Iterable[Fault]] | None  # None for a rule that no statement can break
    rewrites: tuple[Rewrite, ...] = ()  # the best first
    default: bool = True  # whether it runs without being selected
    pic_only: bool = True  # whether the fault exists only in position-independent code
