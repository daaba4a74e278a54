"""Chooses the configurations in which to assemble a NASM file, and says in which of them a fault lies."""

from collections.abc import Callable, Collection
from typing import TypeAlias

from piclint.check.nasm.macros import Macros
from piclint.check.nasm.sources import Sources
from piclint.check.nasm.walk import Test, Walk

MAX_CONFIGURATIONS = 16

# The switches that were tested, and whether each is defined. The others make no difference to it.
Configuration: TypeAlias = frozenset[tuple[str, bool]]


def explore(sources: Sources, macros: Macros, assembles: Callable[[Walk], bool]) -> list[Test]:
    """Turns one switch at a time until each test has gone both ways. Returns the ways that the limit cut."""
    queue: list[tuple[frozenset[str], Test | None]] = [(frozenset(), None)]
    tried: set[frozenset[str]] = set()
    reached: set[Test] = set()
    planned: set[Test] = set()
    cut: dict[Test, None] = {}
    for switches, goal in queue:
        if goal in reached or switches in tried:
            continue
        if goal and len(tried) == MAX_CONFIGURATIONS:
            cut[goal] = None
            continue
        tried.add(switches)
        walk = Walk(sources, macros, switches)
        opposites = [test._replace(defined=not test.defined) for test in walk.tests]
        if assembles(walk):
            reached.update(walk.tests)
            queue += [(switches ^ {test.switch}, test) for test in opposites if test not in planned]
            planned.update(opposites)
        elif not switches:  # the file may insist on one of its switches
            queue += [(frozenset([test.switch]), test) for test in opposites]
    return list(cut)


def condition(faulty: Collection[Configuration], sound: Collection[Configuration]) -> str:
    """What tells the first configurations from the others, spelt as in C."""
    common = frozenset.intersection(*faulty)
    alternatives = [common] if _rules_out(common, sound) else faulty
    return " || ".join(sorted({_spelt(_needed(terms, sound)) for terms in alternatives}))


def _rules_out(terms: Configuration, others: Collection[Configuration]) -> bool:
    return all(any((name, not defined) in other for name, defined in terms) for other in others)


def _needed(terms: Configuration, sound: Collection[Configuration]) -> Configuration:
    """Most switches are off merely because nothing turned them on, so those terms are dropped first."""
    for term in sorted(terms, key=lambda term: term[::-1]):
        if _rules_out(terms - {term}, sound):
            terms -= {term}
    return terms


def _spelt(terms: Configuration) -> str:
    return " && ".join(f"{'' if defined else '!'}defined({name})" for name, defined in sorted(terms))
