"""Repairs for NASM files. Each is planned on all the configurations of one target together."""

from collections.abc import Collection, Iterator, Sequence

from piclint.analysis.nasm import Assembled, Faulty
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.nasm.from_base import FromBase
from piclint.fixes.nasm.in_place import in_place
from piclint.fixes.nasm.macros import PACKAGES, definitions
from piclint.fixes.nasm.patch import Patch, joined
from piclint.fixes.nasm.verifying import objection
from piclint.fixes.nasm.wrapping import Readers
from piclint.model.findings import Edit, Fact, Premise, Proposal

MAX_REFERENCES = 10_000  # in all the configurations
MAX_READINGS = 24  # of the edited text, to find the repairs that do not hold

_STRATEGY = "nasm"


class Repairs:
    def __init__(self, codes: Sequence[Assembled], left_alone: Collection[object], doubts: Sequence[str]) -> None:
        """`left_alone` are the keys of faults that get no repair. `doubts` hold for all."""
        self.proposals: dict[object, dict[Proposal, None]] = {}  # by the key of the fault
        self._codes = codes
        self._doubts = doubts
        self._readings = 0
        faults = {fault: code for code in codes for fault in code.faults if fault.key not in left_alone}
        if len(faults) > MAX_REFERENCES:
            self._refuse(faults, f"the file has more than {MAX_REFERENCES:,} faulty references")
            return
        readers = Readers(codes)
        patches = list(in_place(codes, faults, readers))
        mended = {fault for patch in patches for fault in patch.faults}
        from_base = FromBase(codes, {f: code for f, code in faults.items() if f not in mended}, readers)
        self._propose([*patches, *from_base.patches(trusts_callers=True)])
        for fault, reason in from_base.refused.items():
            self._refuse([fault], reason)

    def _propose(self, patches: list[Patch]) -> None:
        """All together, or else each half by itself."""
        if not patches:
            return
        whole = joined("", patches)
        self._readings += 1
        try:
            edits = self._definitions(whole)
            reason = objection(self._codes, whole, edits)
        except CannotEdit as error:
            edits, reason = [], str(error)
        if reason is None:
            for patch in patches:
                self._add(patch.faults, self._proposal(patch, edits * patch.needs_macros))
        elif len(patches) == 1 or self._readings >= MAX_READINGS:
            self._refuse(whole.faults, reason)
        else:
            self._propose(patches[: len(patches) // 2])
            self._propose(patches[len(patches) // 2 :])

    def _definitions(self, patch: Patch) -> list[Edit]:
        code = self._codes[0]
        return definitions(code, PACKAGES[code.site.target.pointer_size]) if patch.needs_macros else []

    def _proposal(self, patch: Patch, edits: list[Edit]) -> Proposal:
        return Proposal(
            _STRATEGY,
            patch.title,
            (*patch.claims, *edits),
            tuple(dict.fromkeys((*self._doubts, *patch.doubts))),
            tuple((mark, edit) for edit, mark in patch.claims.items()),
            premises=frozenset((*patch.premises, *_addresses(patch.faults))),
            only_on=self._codes[0].site.build.target,
        )

    def _refuse(self, faults: Collection[Faulty], reason: str) -> None:
        self._add(faults, Proposal(_STRATEGY, doubts=(reason,)))

    def _add(self, faults: Collection[Faulty], proposal: Proposal) -> None:
        for fault in faults:
            self.proposals.setdefault(fault.key, {})[proposal] = None


def _addresses(faults: list[Faulty]) -> Iterator[Premise]:
    symbols = (each.reference.symbol for each in faults)
    return (Premise(Fact.NO_NUMBER, each.name) for each in symbols if not each.defined)
