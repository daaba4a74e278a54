"""What takes a fix back, once the fixed text has been read."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from contextlib import closing
from dataclasses import replace

from piclint.check.checker import Checker
from piclint.check.fixing.states import Repair, State
from piclint.check.jobs import Job, Variant
from piclint.check.workers import Workers
from piclint.fixes.verifying import Code, difference
from piclint.model.findings import Report
from piclint.project.files import DiskFiles

# More of these after a fix means that the fix broke something.
_BREAKAGE = ("invalid-asm", "register-shortage", "shifted-stack-operand", "red-zone", "got-misuse")
_NAMELESS = re.compile(r"\s*(push|pop|mov|lea|xchg)[lq]\s(%[er]\w+|[-\d(),\s])+")
_VANISHED = "it would take an asm statement away"


def breakage(before: State, after: State, repairs: Sequence[Repair]) -> str | None:
    if after.check.report.statements < before.check.report.statements:
        return _VANISHED
    # A template that did not parse may have hidden further faults.
    mended = {finding.rule for repair in repairs for finding in repair.findings}
    if mended == {"invalid-asm"}:
        return None
    troubles = _troubles(after.check.report) - _troubles(before.check.report)
    return next((f"it would leave {trouble}" for trouble, _ in troubles), None)


def _troubles(report: Report) -> Counter[tuple[str, str]]:
    findings = (*report.findings, *(entry.finding for entry in report.suppressed))
    troubles = [(f"a new {f.rule} fault", f.place.path) for f in findings if f.place and f.rule in _BREAKAGE]
    return Counter(troubles + [("code that piclint cannot read", entry.path) for entry in report.unchecked])


class Comparer:
    """Compares each variant that reads the edited text. An unsafe fix need only suit the stated builds."""

    def __init__(self, workers: int) -> None:
        self._workers = workers

    def __call__(self, before: State, after: State, repairs: Sequence[Repair]) -> str | None:
        if any(finding.rule == "invalid-asm" for repair in repairs for finding in repair.findings):
            return None
        paths, is_safe = (
            {path for each in repairs for path in each.paths},
            all(each.fix.safe for each in repairs),
        )
        witnesses = (
            job for job in before.results if job.witness_on is not None and paths & (job.only or set())
        )
        jobs = sorted(
            {replace(job, rules=(), proposes_fixes=False) for job in witnesses}, key=lambda job: job.path
        )
        for job, old, new in zip(jobs, self._read(before, jobs), self._read(after, jobs), strict=True):
            if {each.build for each in old if each.build in job.builds} - {each.build for each in new}:
                return _VANISHED
            for variant in (each for each in old if each in new and (is_safe or each.build in job.builds)):
                changed = sorted(old[variant] - new[variant], key=len)
                candidates = new[variant] - old[variant] or new[variant]
                if lost := next(filter(None, (_lost(code, candidates) for code in changed)), None):
                    return f"on {variant.build.target} it would change `{lost}`"
        read = [code for job in jobs for codes in after.compared[job].codes.values() for code in codes]
        unread = _unread(repairs, read) if is_safe and read else None
        return unread and f"the new `{unread}` would not be assembled"

    def _read(self, state: State, jobs: list[Job]) -> list[dict[Variant, set[Code]]]:
        with closing(Workers(Checker(DiskFiles(state.texts)), self._workers)) as workers:
            state.compared.update(workers.run([job for job in jobs if job not in state.compared]))
        return [state.compared[job].codes for job in jobs]


def _unread(repairs: Sequence[Repair], codes: Sequence[Code]) -> str | None:
    """A new line of an assembly file that is in no variant. A macro may respell one that has a name."""
    edits = (edit for each in repairs for edit in each.fix.edits if edit.path.endswith((".s", ".S")))
    added = (
        line.strip() for edit in edits for line in edit.text.split("\n")[1:-1] if _NAMELESS.fullmatch(line)
    )
    read = {"".join(text.split()) for text in {line.text for code in codes for line in code}}
    return next((line for line in added if "".join(line.split()) not in read), None)


def _lost(code: Code, candidates: Set[Code]) -> str | None:
    """Nothing if one of them is the same statement, mended."""
    found = [difference(code, each) for each in candidates or [()]]
    places = {line.text: at for at, line in enumerate(code)}  # a new line, which has none, is found last
    return None if None in found else max(map(str, found), key=lambda text: places.get(text, len(code)))
