"""Many files have position-independent code already, behind a macro that the build forgot to define."""

from collections.abc import Iterator

from piclint.analysis.site import Site, once_per_site
from piclint.analysis.symbols import Symbols
from piclint.assembly.assembler import assemble, initial_context
from piclint.model.references import Reference
from piclint.model.source import LimitError

MAX_SWITCHES = 4

_Key = tuple[str, str, int]


def curing_switch(site: Site, reference: Reference) -> str | None:
    """The macro whose definition would take a faulty reference away."""
    return _cures(site).get(_key(reference)) if site.dialect.switches else None


@once_per_site
def _cures(site: Site) -> dict[_Key, str]:
    faults, cures = _faults(site), dict[_Key, str]()
    for name, remaining in _outcomes(site):
        newly_faulty = {symbol for symbol, _, _ in remaining - faults}
        cures = {key: name for key in faults - remaining if key[0] not in newly_faulty} | cures
    return cures


def _outcomes(site: Site) -> Iterator[tuple[str, set[_Key]]]:
    for name in site.dialect.switches[:MAX_SWITCHES]:
        try:
            statement = site.counterpart(((name, "1"),))
            if statement is None:
                continue
            listing, _ = assemble(statement, site.target, initial_context(site.target, site.build))
        except LimitError:
            continue
        symbols = Symbols([listing], site.symbols)
        yield name, _faults(Site(statement, listing, site.build, site.target, symbols, linkage=site.linkage))


def _faults(site: Site) -> set[_Key]:
    return {_key(reference) for reference, _ in site.verdicts}


def _key(reference: Reference) -> _Key:
    span = reference.text.origin.outermost
    return reference.symbol.name, span.file.path, span.start
