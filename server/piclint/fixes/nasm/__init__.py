"""Repairs for NASM files. Each is planned on all the configurations of one target together."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from piclint.analysis.nasm import Assembled, Faulty
from piclint.fixes.editing.distances import far_doubts
from piclint.fixes.editing.source import CannotEdit
from piclint.fixes.nasm.doubts import REFERENCE, weigh
from piclint.fixes.nasm.from_base import FromBase
from piclint.fixes.nasm.in_place import in_place
from piclint.fixes.nasm.macros import PACKAGES, definitions
from piclint.fixes.nasm.patch import Patch, joined
from piclint.fixes.nasm.verifying import objection
from piclint.fixes.nasm.wrapping import Readers
from piclint.fixes.x86.narrowing import CUT_SHORT, HALF_KEPT, WRAPS, is_cut_short, keeps_half, may_wrap
from piclint.languages.nasm.recorder import Sort
from piclint.model.assembly import Immediate, Instruction
from piclint.model.findings import Edit, Fact, Premise, Proposal
from piclint.model.symbols import Use

MAX_REFERENCES = 10_000  # in all the configurations
MAX_READINGS = 24  # of the edited text, to find the repairs that do not hold

_STRATEGY, _WARY = "nasm", "nasm-wary"


class Repairs:
    def __init__(
        self, codes: Sequence[Assembled], left_alone: Collection[object], doubts: Sequence[str], tree: str
    ) -> None:
        """`left_alone` are the keys of faults that get no repair. `doubts` hold for all.

        No file outside the folder `tree` gets definitions.
        """
        self.proposals: dict[object, dict[Proposal, None]] = {}  # by the key of the fault
        self._codes = codes
        self._doubts = doubts
        self._tree = tree
        # Those that differ only in their labels and data take the edits alike.
        self._samples = list({_instructions(each): each for each in codes}.values())
        self._readings = 0
        faults = {fault: code for code in codes for fault in code.faults if fault.key not in left_alone}
        if len(faults) > MAX_REFERENCES:
            self._refuse(faults, f"the file has more than {MAX_REFERENCES:,} faulty references")
            return
        readers = Readers(codes)
        patches = list(in_place(codes, faults, readers))
        for patch in patches:
            _weigh_in_place(patch, faults)
        mended = {fault for patch in patches for fault in patch.faults}
        from_base = FromBase(codes, {f: code for f, code in faults.items() if f not in mended}, readers)
        pairs = list(from_base.patches())
        for patch in (*patches, *filter(None, chain(*pairs))):
            patch.doubts += [CUT_SHORT] * any(is_cut_short(faults[f].site, f.reference) for f in patch.faults)
            patch.doubts += [WRAPS] * any(may_wrap(f.reference) for f in patch.faults)
            patch.doubts += [HALF_KEPT] * any(keeps_half(faults[f].site, f.reference) for f in patch.faults)
            patch.doubts += (each for f in patch.faults for each in far_doubts(faults[f].site, f.reference))
        self._propose([*patches, *(best for best, _ in pairs)])
        self._propose([wary for _, wary in pairs if wary], is_last_resort=True)
        for fault, reason in from_base.refused.items():
            self._refuse([fault], reason)

    def _propose(self, patches: list[Patch], is_last_resort: bool = False) -> None:
        """All together, or else each half by itself."""
        if not patches:
            return
        whole = joined("", patches)
        self._readings += 1
        try:
            edits = self._definitions(whole)
            reason = objection(self._samples, whole, edits)
        except CannotEdit as error:
            edits, reason = [], str(error)
        if reason is None:
            for patch in patches:
                proposal = self._proposal(patch, edits * patch.needs_macros)
                self._add(
                    patch.faults,
                    replace(proposal, strategy=_WARY, is_last_resort=True) if is_last_resort else proposal,
                )
        elif len(patches) == 1 or self._readings >= MAX_READINGS:
            self._refuse([] if is_last_resort else whole.faults, reason)
        else:
            self._propose(patches[: len(patches) // 2], is_last_resort)
            self._propose(patches[len(patches) // 2 :], is_last_resort)

    def _definitions(self, patch: Patch) -> list[Edit]:
        code = self._codes[0]
        return (
            definitions(code, PACKAGES[code.site.target.pointer_size], self._tree)
            if patch.needs_macros
            else []
        )

    def _proposal(self, patch: Patch, edits: list[Edit]) -> Proposal:
        home = self._codes[0].reading.inputs.main.path
        at_home = (
            each._replace(home=home) if each.fact is Fact.CALLED_FROM_C else each for each in patch.premises
        )
        return Proposal(
            _STRATEGY,
            patch.title,
            (*patch.claims, *edits),
            tuple(dict.fromkeys((*self._doubts, *patch.doubts))),
            tuple((mark, edit) for edit, mark in patch.claims.items()),
            premises=frozenset((*at_home, *_addresses(patch.faults))),
            only_on=self._codes[0].site.build.target,
        )

    def _refuse(self, faults: Collection[Faulty], reason: str) -> None:
        self._add(faults, Proposal(_STRATEGY, doubts=(reason,)))

    def _add(self, faults: Collection[Faulty], proposal: Proposal) -> None:
        for fault in faults:
            self.proposals.setdefault(fault.key, {})[proposal] = None


def _weigh_in_place(patch: Patch, code_of: Mapping[Faulty, Assembled]) -> None:
    """`lea` may be longer than `mov`, `rel` is shorter than `abs`, and a call keeps its length."""
    growth: dict[Assembled, dict[int, int]] = {}
    for fault in patch.faults:
        field = fault.reference.field
        if isinstance(field.item, Instruction) and field.use is not Use.CALL:
            growth.setdefault(code_of[fault], {})[fault.position] = REFERENCE * isinstance(
                field.argument, Immediate
            )
    for code, added in growth.items():
        weigh(patch, code, added)


def _instructions(code: Assembled) -> object:
    entries = code.reading.entries
    return tuple((each.line, *each.tokens) for each in entries if each.sort is Sort.INSTRUCTION)


def _addresses(faults: list[Faulty]) -> Iterator[Premise]:
    symbols = (each.reference.symbol for each in faults)
    return (Premise(Fact.NO_NUMBER, each.name) for each in symbols if not each.defined)
