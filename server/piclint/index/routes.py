"""A guarded header is read where it is first included, and another variant may include it elsewhere first."""

from collections.abc import Iterator

from piclint.index.doubts import Doubts
from piclint.index.history import Branch, Point
from piclint.preprocessor.walk import Inclusion, Route


def detours(barred: Branch, doubts: Doubts) -> Iterator[tuple[Branch, Branch]]:
    """For a branch that may be barred only by the way to its file: an include to take, and one to avoid."""
    sources = (each for name in doubts.barring(barred) for each in doubts.sources(name))
    if doubts.terms(barred) is not None or any(each.point > barred.point for each in sources):
        for route, other in _other_routes(barred.inclusion, doubts):
            if doubts.terms(Branch.of(route)):
                yield Branch.of(other), Branch.of(route)


def earlier_routes(inclusion: Inclusion, before: Point, doubts: Doubts) -> Iterator[Branch]:
    """The includes that were not taken, and would have brought the text before a point."""
    for _, other in _other_routes(inclusion, doubts):
        if (*other.parent.order, other.directive.start) < before and not Branch.of(other).is_taken:
            yield Branch.of(other)


def _other_routes(inclusion: Inclusion, doubts: Doubts) -> Iterator[tuple[Route, Route]]:
    """For it and its includers, where they are guarded: the route that was taken, with each other one."""
    while route := inclusion.route:
        others = doubts.routes.get(inclusion.file.path, ()) if inclusion.file.guard else ()
        yield from ((route, other) for other in others if other != route)
        inclusion = route.parent
