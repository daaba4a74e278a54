"""`--statistics`: how many findings each rule has, in place of the findings."""

from collections import Counter
from typing import TextIO

from piclint.model.findings import Report, Severity
from piclint.model.wording import counted
from piclint.reports.json import dump
from piclint.reports.wording import printable, tally


def write_statistics(report: Report, as_json: bool, out: TextIO) -> None:
    findings = report.findings
    errors = Counter(finding.rule for finding in findings if finding.severity is Severity.ERROR)
    fixable = Counter(finding.rule for finding in findings if any(fix.safe for fix in finding.fixes))
    counts = sorted(Counter(finding.rule for finding in findings).items(), key=lambda row: (-row[1], row[0]))
    if as_json:
        rows = [{"rule": r, "count": n, "errors": errors[r], "fixable": fixable[r]} for r, n in counts]
        totals = {"unchecked": len(report.unchecked), "suppressed": len(report.suppressed)}
        dump({"version": 1, "statistics": rows, "summary": totals}, out)
        return
    width = max((len(rule) for rule, _ in counts), default=0)
    for rule, count in counts:
        kinds = f"{counted(errors[rule], 'error')}, {fixable[rule]:,} fixable"
        print(f"{count:6}  {rule:{width}}  {kinds}", file=out)
    for line in (f"Checked {counted(report.files, 'file')}: {tally(report)}.", *report.notes):
        print(printable(line), file=out)
