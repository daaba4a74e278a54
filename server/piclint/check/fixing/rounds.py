"""Fixes files in memory, round after round, until nothing more changes."""

import os
import time
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from piclint.check.checker import Checker
from piclint.check.fixing.objections import Comparer, breakage
from piclint.check.fixing.states import Objection, Repair, State, reads
from piclint.check.jobs import Job, Result
from piclint.check.sources import SourceCheck
from piclint.check.workers import Workers
from piclint.fixes.agreement import in_order, overlap
from piclint.model.findings import Edit, Finding, Fix, Progress
from piclint.model.source import InputError, decode, encode
from piclint.project.files import DiskFiles
from piclint.project.settings import Settings

MAX_ROUNDS = 32
CHANGED_MEANWHILE = "it changed while piclint was running, so it was left alone"

# Checks the files with these texts, and takes these results as they are.
_Check: TypeAlias = Callable[[dict[str, str], dict[Job, Result]], State]


@dataclass
class Fixed:
    before: SourceCheck
    after: SourceCheck
    originals: dict[str, str] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)  # the files that changed
    repairs: list[Repair] = field(default_factory=list)
    taken_back: list[tuple[Repair, str]] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)


def fix_in_memory(
    paths: Sequence[str],
    settings: Settings,
    unsaved: Mapping[str, str] | None = None,
    unsafe: bool = False,
    *,
    only: Collection[str] | None = None,
    workers: int = 1,
    progress: Progress | None = None,
    objection: Objection | None = None,
    runs_nasm: bool = True,
) -> Fixed:
    """Give each finding its best fix. With `only`, no other file is edited. Raises `InputError`."""
    objections: list[Objection] = [breakage, Comparer(workers), *([objection] if objection else [])]

    def checked(texts: dict[str, str], known: dict[Job, Result]) -> State:
        files = DiskFiles(texts)
        with closing(_Remembering(Checker(files, runs_nasm=runs_nasm), workers, progress, known)) as runner:
            check = SourceCheck(paths, settings, runner)
            check.run()
        return State(texts, check, {job: known[job] for job in runner.asked})

    fixer = _Fixer(checked, dict(unsaved or {}), objections)
    for _ in range(MAX_ROUNDS):
        if not fixer.round(unsafe, only):
            break
    return fixer.result()


def edited(text: str, edits: Iterable[Edit]) -> str:
    data, parts, position = encode(text), [], 0
    for edit in sorted(set(edits), key=in_order):
        parts += [data[position : edit.start], encode(edit.text)]
        position = edit.end
    return decode(b"".join([*parts, data[position:]]))


class _Fixer:
    def __init__(self, checked: _Check, unsaved: dict[str, str], objections: list[Objection]) -> None:
        self._checked = checked
        self._objections = objections
        self._started = time.time_ns()
        self._refused: dict[object, str] = {}
        self._state = self._checked(unsaved, {})
        self._fixed = Fixed(self._state.check, self._state.check)

    def result(self) -> Fixed:
        fixed, texts = self._fixed, self._state.texts
        fixed.after = self._state.check
        fixed.after.report.findings = list(map(self._with_refusals, fixed.after.report.findings))
        fixed.texts = {
            path: texts[path] for path, old in fixed.originals.items() if texts.get(path, old) != old
        }
        return fixed

    def _with_refusals(self, finding: Finding) -> Finding:
        """A fix that was taken back is no longer called safe."""
        reasons = ((fix, self._refused.get(_identity(finding, fix))) for fix in finding.fixes)
        fixes = tuple(replace(fix, safe=False, doubt=reason) if reason else fix for fix, reason in reasons)
        if any(fix.safe for fix in finding.fixes) and not any(fix.safe for fix in fixes):
            finding = replace(finding, help=f"{finding.help} (no safe fix: {fixes[0].doubt})")
        return replace(finding, fixes=fixes)

    def round(self, unsafe: bool, only: Collection[str] | None) -> bool:
        """Whether there was anything to try."""
        start, accepted = self._state, list[Repair]()
        wanted = [repair for repair in self._candidates(unsafe, only) if all(map(self._load, repair.paths))]

        def accept(repairs: list[Repair]) -> None:
            """All together, or else each half by itself."""
            state = self._with(start, [*accepted, *repairs], repairs)
            reasons = (objection(self._state, state, repairs) for objection in self._objections)
            reason = next(filter(None, reasons), None)
            if reason is None:
                self._state = state
                accepted.extend(repairs)
            elif len(repairs) == 1:
                self._refused |= {_identity(f, repairs[0].fix): reason for f in repairs[0].findings}
                self._fixed.taken_back.append((repairs[0], reason))
            else:
                accept(repairs[: len(repairs) // 2])
                accept(repairs[len(repairs) // 2 :])

        if wanted:
            accept(list(_compatible(wanted)))
        self._fixed.repairs += accepted
        return bool(wanted)

    def _candidates(self, unsafe: bool, only: Collection[str] | None) -> list[Repair]:
        check = self._state.check
        # One fix may serve several findings, and then the suppression of any holds it back.
        withheld = {fix.edits for entry in check.report.suppressed for fix in entry.finding.fixes}

        def is_allowed(finding: Finding, fix: Fix) -> bool:
            paths = {edit.path for edit in fix.edits}
            in_scope = all(not check.plan.is_excluded(p) and (only is None or p in only) for p in paths)
            is_new = fix.edits not in withheld and _identity(finding, fix) not in self._refused
            return (fix.safe or unsafe) and in_scope and is_new

        repairs: dict[tuple[Edit, ...], Repair] = {}
        for finding in check.report.findings:
            if fix := next((fix for fix in finding.fixes if is_allowed(finding, fix)), None):
                repairs.setdefault(fix.edits, Repair(fix, [])).findings.append(finding)
        agreed = self._made_under_every_name(list(repairs.values()))
        # An operand for a symbol may also mend what a clobber would.
        return sorted(agreed, key=lambda r: (not r.fix.safe, r.findings[0].relocation is None))

    def _made_under_every_name(self, repairs: list[Repair]) -> list[Repair]:
        """A symbolic link gives a file a second name, whose readers were asked apart from the others."""
        names: dict[str, set[str]] = defaultdict(set)
        read = {path for job, result in self._state.results.items() for path in (job.path, *result.included)}
        for path in read if repairs else ():
            names[os.path.realpath(path)].add(path)
        others = {path: same for same in names.values() if len(same) > 1 for path in same}
        offered = {(*in_order(edit), edit.text) for repair in repairs for edit in repair.fix.edits}

        def is_agreed(edit: Edit) -> bool:
            return all(
                (name, edit.start, edit.end, edit.text) in offered for name in others.get(edit.path, ())
            )

        return [repair for repair in repairs if all(map(is_agreed, repair.fix.edits))]

    def _load(self, path: str) -> bool:
        """Keep the text that the edits count in. False if the file no longer has it."""
        fixed = self._fixed
        if path not in fixed.originals and path not in {error.path for error in fixed.errors}:
            try:
                text = DiskFiles(self._state.texts).read(path).text
                is_on_disk = path not in self._state.texts
                if is_on_disk and self._started < os.stat(path).st_ctime_ns <= time.time_ns():
                    raise InputError(path, CHANGED_MEANWHILE)
                fixed.originals[path] = text
            except InputError as error:
                fixed.errors.append(error)
        return path in fixed.originals

    def _with(self, start: State, repairs: list[Repair], new: list[Repair]) -> State:
        """All of a round's edits count in the texts that it started with."""
        edits: dict[str, list[Edit]] = defaultdict(list)
        for edit in (edit for repair in repairs for edit in repair.fix.edits):
            edits[edit.path].append(edit)
        old = self._fixed.originals | start.texts
        texts = start.texts | {path: edited(old[path], each) for path, each in edits.items()}
        touched = {path for repair in new for path in repair.paths}
        results = self._state.results.items()
        return self._checked(texts, {job: r for job, r in results if not reads(job, r, touched)})


class _Remembering(Workers):
    """Runs only the jobs whose results it does not have."""

    def __init__(
        self, checker: Checker, count: int, progress: Progress | None, known: dict[Job, Result]
    ) -> None:
        super().__init__(checker, count, progress)
        self._known = known
        self.asked: list[Job] = []

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Result]]:
        self.asked += jobs
        fresh = super().run([job for job in jobs if job not in self._known])
        self._known.update(fresh)
        return ((job, self._known[job]) for job in jobs)


def _identity(finding: Finding, fix: Fix) -> object:
    """The same in later rounds, when other fixes have moved it."""
    where = finding.place and (finding.place.path, finding.place.column)
    return finding.rule, finding.symbol, where, tuple(edit.text for edit in fix.edits)


def _compatible(repairs: list[Repair]) -> Iterator[Repair]:
    """Two fixes for one statement may each be right and the pair wrong, so the second waits for a round."""
    taken: list[Edit] = []
    statements: set[int] = set()
    for repair in repairs:
        edits = repair.fix.edits
        places = (bisect_left(taken, in_order(edit), key=in_order) for edit in edits)
        neighbours = {other for at in places for other in taken[max(at - 1, 0) : at + 1]}
        if statements.isdisjoint(repair.fix.statements) and not overlap({*edits, *neighbours}):
            statements |= repair.fix.statements
            for edit in edits:
                insort(taken, edit, key=in_order)
            yield repair
