"""From proposals to fixes.

One piece of text may serve many statements, units and targets. An edit there stands only if every one of them
proposes it, and then the fix holds all that each of them needs. A reader in the builds that are being checked
can refuse a fix. One in any other build can make it unsafe.
"""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple, TypeAlias
from weakref import WeakValueDictionary

from piclint.model.findings import Edit, Finding, Fix, Mark, Premise, Proposal
from piclint.model.traced import Extent

_Packed: TypeAlias = tuple[tuple[str, bytes], ...]  # by path, each start and end in turn
_NUMBERS = "I"
# Why a fix is unsafe if it counts on a premise, or edits the file at a path.
Vetoes: TypeAlias = Mapping[Premise | str, str]

_SHARED = "the same text also serves a statement, `#if` branch or target for which this edit would be wrong"


@dataclass(frozen=True, eq=False, slots=True, weakref_slot=True)
class Footprint:
    """The source text that goes into a statement. Equal ones are one object, in whatever process."""

    _packed: _Packed

    def __reduce__(self) -> tuple[object, tuple[_Packed]]:
        return _interned, (self._packed,)

    @property
    def paths(self) -> list[str]:
        return [path for path, _ in self._packed]

    def extents_in(self, path: str) -> Iterator[tuple[int, int]]:
        numbers = array(_NUMBERS, dict(self._packed)[path])
        return zip(numbers[::2], numbers[1::2], strict=True)


class Reader(NamedTuple):
    """A statement as it was checked in one build, with or without findings. Large trees have very many."""

    key: int
    target: str
    footprint: Footprint
    proposals: tuple[Proposal, ...]
    elsewhere: str | None = None  # for a build that is not being checked, such as "built for i386"


_footprints: WeakValueDictionary[_Packed, Footprint] = WeakValueDictionary()


def footprint_of(extents: Iterable[Extent]) -> Footprint:
    by_path = defaultdict(list)
    for path, start, end in sorted(set(extents)):
        by_path[path].append((start, end))
    return _interned(
        tuple((path, array(_NUMBERS, chain(*pairs)).tobytes()) for path, pairs in by_path.items())
    )


def _interned(packed: _Packed) -> Footprint:
    return _footprints.setdefault(packed, Footprint(packed))


def with_fixes(findings: Iterable[Finding], readers: Iterable[Reader], vetoes: Vetoes) -> list[Finding]:
    """Merged findings, each with the fixes that all agree on. With no safe one, its help says why."""
    agreement = _Agreement(readers, vetoes)
    return [agreement.settle(finding) if finding.proposals else finding for finding in findings]


def in_order(edit: Edit) -> tuple[str, int, int]:
    return edit.path, edit.start, edit.end


def overlap(edits: Iterable[Edit]) -> bool:
    """Whether the result of making these distinct edits would depend on their order."""
    ordered = sorted(edits, key=in_order)
    return any(a.path == b.path and (b.start < a.end or b.end == a.start) for a, b in pairwise(ordered))


class _Offers:
    """One statement's proposals. An assembly file is one statement, and may have thousands."""

    def __init__(self, proposals: tuple[Proposal, ...]) -> None:
        self._proposals = set(proposals)
        self._by_edit: dict[tuple[str, Edit], Proposal] = {}
        self.refusals: dict[str, str] = {}  # by strategy, the reason that sorts first
        for each in sorted(proposals, key=lambda each: each.title):
            for edit in each.edits:
                self._by_edit.setdefault((each.strategy, edit), each)
            if not each.edits:
                reason = each.doubts[0]
                self.refusals[each.strategy] = min(reason, self.refusals.get(each.strategy, reason))

    def mate(self, proposal: Proposal, edit: Edit) -> Proposal | None:
        return proposal if proposal in self._proposals else self._by_edit.get((proposal.strategy, edit))


class _Agreement:
    def __init__(self, readers: Iterable[Reader], vetoes: Vetoes) -> None:
        self._given = readers
        self._vetoes = vetoes
        self._settled: dict[Proposal, Fix] = {}
        self._indexed: dict[int, _Offers] = {}  # by the reader's id, since hashing one reads every proposal

    def settle(self, finding: Finding) -> Finding:
        by_strategy: dict[str, list[Proposal]] = defaultdict(list)
        for proposal in finding.proposals:
            by_strategy[proposal.strategy].append(proposal)
        outcomes: list[Fix] = []
        for proposals in by_strategy.values():
            if not proposals[0].is_last_resort:
                outcomes.append(self._for_all(proposals))
            elif not any(each.safe for each in outcomes) and (fix := self._for_all(proposals)).safe:
                outcomes.append(fix)
        fixes = sorted(
            {fix.edits: fix for fix in outcomes if fix.edits}.values(), key=lambda fix: not fix.safe
        )
        advice = finding.help
        if not fixes or not fixes[0].safe:
            # The best strategy's reason tells the most, whether or not it came to an edit.
            reasons = dict.fromkeys(str(fix.doubt) for fix in (outcomes[0], *fixes[:1]))
            advice = f"{advice} (no safe fix: {'; '.join(reasons)})"
        return replace(finding, fixes=tuple(fixes), proposals=(), help=advice)

    def _for_all(self, proposals: list[Proposal]) -> Fix:
        """One strategy's fix for all the statements that led to a finding."""
        covered = {target for proposal in proposals if proposal.edits for target in proposal.also_right_on}
        needed = [p for p in proposals if self._owners[p][0].target not in covered] or proposals
        fixes = list({id(fix): fix for fix in map(self._fix, needed)}.values())
        if len(fixes) == 1:
            return fixes[0]
        edits = [edit for fix in fixes for edit in fix.edits]
        doubts = [fix.doubt for fix in fixes if fix.doubt]
        statements = frozenset[int]().union(*(fix.statements for fix in fixes))
        refusal = next((fix for fix in fixes if not fix.edits), None)
        return refusal or _joined(fixes[0].title, edits, doubts, statements)

    def _fix(self, first: Proposal) -> Fix:
        if not first.edits:
            return _refusal(first.doubts[0])
        if first not in self._settled:
            group = [first]
            fix = self._agreed(group)
            self._settled[first] = fix
            # The others would come to the same fix, if they need the first as it needs them.
            claims = set(first.claims) if fix.safe else set()
            for other in group:
                if other.edits == first.edits:
                    self._settled[other] = fix
                elif not claims.isdisjoint(other.claims):
                    self._settled[other] = replace(fix, title=other.title)
        return self._settled[first]

    def _agreed(self, group: list[Proposal]) -> Fix:
        members = set(group)
        done: set[tuple[Mark, Edit]] = set()
        objections: list[str] = []
        for proposal in group:  # which grows
            for claim in (claim for claim in proposal.claims if claim not in done):
                done.add(claim)
                readers = [
                    each
                    for each in self._readers_at[claim[0]]
                    if not self._is_served(each, proposal, claim[0])
                ]
                mates = [self._offers(reader).mate(proposal, claim[1]) for reader in readers]
                objectors = [reader for reader, mate in zip(readers, mates, strict=True) if mate is None]
                if checked := [reader for reader in objectors if reader.elsewhere is None]:
                    return _refusal(_objection(map(self._offers, checked), proposal))
                objections += [self._objection_elsewhere(reader, proposal) for reader in objectors]
                group += [mate for mate in dict.fromkeys(mates) if mate and mate not in members]
                members.update(filter(None, mates))
        doubts = sorted({doubt for member in group for doubt in self._doubts(member)})
        doubts = [*group[0].doubts, *doubts, *_unseen_uses(group), *sorted(objections, key=len)]
        edits = (edit for member in group for edit in member.edits)
        keys = frozenset(owner.key for member in group if member.alone for owner in self._owners[member])
        return _joined(group[0].title, edits, doubts, keys)

    def _doubts(self, proposal: Proposal) -> Iterator[str]:
        builds = [owner.elsewhere for owner in self._owners[proposal]]
        opening = f"where this is {min(map(str, builds), key=len)}, " if all(builds) else ""
        yield from (opening + doubt for doubt in proposal.doubts)
        subjects: tuple[Premise | str, ...] = (*proposal.premises, *(edit.path for edit in proposal.edits))
        yield from filter(None, map(self._vetoes.get, subjects))

    def _objection_elsewhere(self, reader: Reader, proposal: Proposal) -> str:
        reason = self._offers(reader).refusals.get(proposal.strategy, "the edit would be wrong")
        return f"where this is {reader.elsewhere}, {reason}"

    def _offers(self, reader: Reader) -> _Offers:
        if id(reader) not in self._indexed:
            self._indexed[id(reader)] = _Offers(reader.proposals)
        return self._indexed[id(reader)]

    def _is_served(self, reader: Reader, proposal: Proposal, mark: Mark) -> bool:
        """Whether it is on a target that the proposal leaves alone, or answers for in the same statement."""
        if proposal.only_on not in (None, reader.target):
            return True
        if mark in proposal.spare and not any(
            each.strategy == proposal.strategy for each in reader.proposals
        ):
            return any(owner.key == reader.key for owner in self._owners[proposal])
        return reader.target in proposal.also_right_on and reader.key in self._proposing[proposal.strategy]

    @cached_property
    def _statements(self) -> list[Reader]:
        return list(dict.fromkeys(self._given))

    @cached_property
    def _owners(self) -> dict[Proposal, list[Reader]]:
        owners = defaultdict(list)
        for each in self._statements:
            for proposal in each.proposals:
                owners[proposal].append(each)
        return owners

    @cached_property
    def _proposing(self) -> dict[str, set[int]]:
        """By strategy, the statements that have a proposal which answers for other targets."""
        keys: dict[str, set[int]] = defaultdict(set)
        for proposal, owners in self._owners.items():
            if proposal.also_right_on:
                keys[proposal.strategy].update(owner.key for owner in owners)
        return keys

    @cached_property
    def _readers_at(self) -> dict[Mark, list[Reader]]:
        """Who reads each character that some proposal claims."""
        offsets: dict[str, list[int]] = defaultdict(list)
        for path, offset in sorted({mark for proposal in self._owners for mark, _ in proposal.claims}):
            offsets[path].append(offset)
        readers: dict[Mark, list[Reader]] = defaultdict(list)
        for each in self._statements:
            for path in filter(offsets.__contains__, each.footprint.paths):
                marks = offsets[path]
                for start, end in each.footprint.extents_in(path):
                    for offset in marks[bisect_left(marks, start) : bisect_left(marks, end)]:
                        readers[path, offset].append(each)
        return readers


def _objection(readers: Iterable[_Offers], proposal: Proposal) -> str:
    reasons = [reason for reader in readers if (reason := reader.refusals.get(proposal.strategy))]
    return f"where the same text is also used, {min(reasons)}" if reasons else _SHARED


def _unseen_uses(group: list[Proposal]) -> Iterator[str]:
    seen = frozenset[Mark]().union(*(member.uses_seen for member in group))
    for mark, macro in sorted({use for member in group for use in member.uses_written}):
        if mark not in seen:
            yield f"`{macro}` is also used in code that this build leaves out"


def _joined(title: str, edits: Iterable[Edit], doubts: list[str], statements: frozenset[int]) -> Fix:
    ordered = tuple(sorted(set(edits), key=in_order))
    if overlap(ordered):
        return _refusal(_SHARED)
    return Fix(title, not doubts, ordered, doubts[0] if doubts else None, statements)


def _refusal(reason: str) -> Fix:
    return Fix("", False, (), reason)
