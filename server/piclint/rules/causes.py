"""The faults that one change elsewhere puts right, however many places they show in."""

from piclint.model.build import Build, Link
from piclint.model.findings import Cause, Related
from piclint.model.symbols import Binding, Symbol
from piclint.platforms.elf.judge import PREEMPTION_RULES


def binding_cause(rule: str, symbol: Symbol, build: Build) -> Cause | None:
    """For a symbol as the link sees it. One from another module needs a repair at each use."""
    if rule not in PREEMPTION_RULES or symbol.foreign or build.link is not Link.SHARED or not build.is_elf:
        return None
    state = "is exported" if symbol.binding is Binding.EXPORTED else "is not known to be hidden"
    cure = f"give `{symbol.name}` hidden visibility, or link with -Bsymbolic and pass --symbolic"
    return Cause(f"`{symbol.name}` {state}", cure)


def switch_cause(switch: str) -> Cause:
    cure = f"define `{switch}` (-D{switch}), which selects the file's own position-independent code"
    return Cause(f"`{switch}` is not defined", cure)


def definitions_of(rule: str, symbol: Symbol) -> tuple[Related, ...]:
    """Those in other units, where they bear on the fault."""
    places = symbol.definitions if rule in PREEMPTION_RULES else ()
    return tuple(Related(place, f"`{symbol.shown_name}` is defined here") for place in places)
