"""What takes a fix back, once the fixed text has been read."""

from collections import Counter
from collections.abc import Sequence, Set

from piclint.check.fixing.states import Repair, State
from piclint.fixes.verifying import Code, difference
from piclint.model.findings import Report

# More of these after a fix means that the fix broke something.
_BREAKAGE = ("invalid-asm", "register-shortage", "shifted-stack-operand", "red-zone", "got-misuse")


def breakage(before: State, after: State, repairs: Sequence[Repair]) -> str | None:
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


def changed_meaning(before: State, after: State, repairs: Sequence[Repair]) -> str | None:
    """Compares every variant that reads the edited text. An unsafe fix need only suit the stated builds."""
    if any(finding.rule == "invalid-asm" for repair in repairs for finding in repair.findings):
        return None
    is_safe = all(repair.fix.safe for repair in repairs)
    for job, result in after.results.items():
        earlier = before.results.get(job, result).codes
        for variant in (
            each for each in earlier if each in result.codes and (is_safe or each.build in job.builds)
        ):
            old, new = earlier[variant], result.codes[variant]
            if lost := next(
                filter(None, (_lost(code, new - old or new) for code in sorted(old - new, key=len))), None
            ):
                return f"on {variant.build.target} it would change `{lost}`"
    return None


def _lost(code: Code, candidates: Set[Code]) -> str | None:
    """Nothing if one of them is the same statement, mended."""
    found = [difference(code, each) for each in candidates or [()]]
    return None if None in found else max(map(str, found), key=[line.text for line in code].index)
