"""What a whole assembly file adds to a finding: doubts that touch only some lines, and a macro to define."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from piclint.analysis.site import Fault, Site
from piclint.analysis.symbols import Symbols
from piclint.assembly.assembler import Context, assemble
from piclint.assembly.lines import split_line
from piclint.model.assembly import Data, Item, Opaque
from piclint.model.assembly_file import AssemblyFile
from piclint.model.findings import Finding
from piclint.model.references import Reference
from piclint.model.source import LimitError
from piclint.model.symbols import Binding, Kind
from piclint.model.traced import Traced
from piclint.rules.base import Rule
from piclint.rules.findings import make_finding
from piclint.rules.linking import flags_are_unknown, unless_defined

MAX_SWITCHES = 4

_UNREAD = "which was not understood"
_WORD = re.compile(r"[\w.$]+")
_Key = tuple[str, str, int]


def findings(rule: Rule, faults: Iterable[Fault], site: Site, file: AssemblyFile) -> Iterator[Finding]:
    unread, switches = _Unread(site), _Switches(site, file)
    for fault in faults:
        advice, conditions = fault.help, (*fault.conditions, *unread.doubts(fault))
        if fault.reference and (switch := switches.curing(fault.reference)):
            advice = f"define `{switch}` (-D{switch}), which selects the file's own position-independent code"
            conditions += (unless_defined(switch),) if flags_are_unknown(site) else ()
        yield make_finding(rule, replace(fault, help=advice, conditions=conditions), site)


class _Unread:
    """A line that was not understood may be a macro, which may change the section or hide a symbol."""

    def __init__(self, site: Site) -> None:
        self._listing = site.listing

    def doubts(self, fault: Fault) -> Iterator[str]:
        if fault.reference is None:
            return
        symbol = fault.reference.symbol
        naming = self._naming.get(symbol.name)
        relative = fault.reference.relocation.kind in (Kind.PC_RELATIVE, Kind.GOT_RELATIVE)
        if naming and (relative or symbol.binding is Binding.UNKNOWN):
            yield f"`{_first_word(naming)}`, {_UNREAD}, does not define or hide `{symbol.name}`"
        elif isinstance(fault.item, Data) and (before := self._earlier.get(fault.item)):
            yield f"`{_first_word(before)}`, {_UNREAD}, does not change the section"

    @cached_property
    def _naming(self) -> dict[str, Traced]:
        unread = (item.text for item in self._listing.items if isinstance(item, Opaque) and item.reason)
        return {word: text for text in unread for word in _WORD.findall(text.text)[1:]}

    @cached_property
    def _earlier(self) -> dict[Item, Traced]:
        """By data item, the last such line since the section was last seen to change."""
        found: dict[Item, Traced] = {}
        last: Item | None = None
        for item in self._listing.items:
            if isinstance(item, Opaque) and item.reason:
                last = item
            elif last and last.section != item.section:
                last = None
            elif last and isinstance(item, Data):
                found[item] = last.text
        return found


def _first_word(text: Traced) -> str:
    return text.text[: len(split_line(text).word)] or text.text


class _Switches:
    """Many files have position-independent code already, behind a macro that the build forgot to define."""

    def __init__(self, site: Site, file: AssemblyFile) -> None:
        self._site = site
        self._names = file.switches[:MAX_SWITCHES]

    def curing(self, reference: Reference) -> str | None:
        for name, (faults, newly_faulty) in self._outcomes.items():
            if _key(reference) not in faults and reference.symbol.name not in newly_faulty:
                return name if _key(reference) in self._faults else None
        return None

    @cached_property
    def _faults(self) -> set[_Key]:
        return {_key(reference) for reference, _ in self._site.verdicts}

    @cached_property
    def _outcomes(self) -> dict[str, tuple[set[_Key], set[str]]]:
        outcomes = {}
        for name in self._names:
            if (faults := self._faults_with(name)) is not None:
                outcomes[name] = faults, {symbol for symbol, _, _ in faults - self._faults}
        return outcomes

    def _faults_with(self, name: str) -> set[_Key] | None:
        site = self._site
        try:
            statement = site.counterpart(((name, "1"),))
            if statement is None:
                return None
            listing, _ = assemble(statement, site.target, Context(site.target.initial_modes(site.build)))
        except LimitError:
            return None
        other = Site(
            statement, listing, site.build, site.target, Symbols([listing], site.symbols.declarations)
        )
        return {_key(reference) for reference, _ in other.verdicts}


def _key(reference: Reference) -> _Key:
    span = reference.text.origin.outermost
    return reference.symbol.name, span.file.path, span.start
