"""The output of `piclint why`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TextIO

from piclint.check.fixing.rounds import edited
from piclint.model.findings import Fix, Report
from piclint.model.source import Files, decode
from piclint.model.wording import counted
from piclint.reports.diff import patch
from piclint.reports.json import document, dump
from piclint.reports.text import TAB, bold, finding_lines
from piclint.reports.wording import printable
from piclint.why.wording import Answer, Reason

MOST_MESSAGES = 2
MOST_FINDINGS = 5


def write(answers: list[Answer], files: Files, out: TextIO) -> None:
    for answer in answers:
        print(*_lines(answer, files), "", sep="\n", file=out)
    untraced = sum(all(each.reason is Reason.UNTRACED for each in answer.explanations) for answer in answers)
    if answers:
        print(f"Traced {len(answers) - untraced:,} of {counted(len(answers), 'problem')}.", file=out)
    else:
        print("The log holds no message about PIC, TLS or overflow that piclint knows.", file=out)


def write_json(answers: list[Answer], out: TextIO) -> None:
    causes = [
        {
            "messages": answer.messages,
            "cause": each.reason,
            "explanation": each.text,
            "next": each.step,
            "findings": document(Report(list(each.findings)))["findings"],
        }
        for answer in answers
        for each in answer.explanations
    ]
    dump({"version": 1, "causes": causes}, out)


def _lines(answer: Answer, files: Files) -> Iterator[str]:
    yield from (bold("> ", "blue") + printable(text) for text in answer.messages[:MOST_MESSAGES])
    if rest := answer.messages[MOST_MESSAGES:]:
        yield bold("> ", "blue") + f"and {len(rest):,} more"
    for each in answer.explanations:
        heading = bold("not traced", "magenta") if each.reason is Reason.UNTRACED else bold("cause", "red")
        yield heading + bold(f": {each.text}")
        shown = each.findings[:MOST_FINDINGS]
        for finding in shown:
            yield from finding_lines(replace(finding, fixes=()), files.read)  # they are shown in full below
        if more := len(each.findings) - len(shown):
            yield f"... and {more:,} more; --format json lists them"
        for fix in {finding.fixes[0].edits: finding.fixes[0] for finding in shown if finding.fixes}.values():
            yield from _rewrite(fix, files)
        yield f"{bold('next', 'cyan')}: {printable(each.step)}"


def _rewrite(fix: Fix, files: Files) -> Iterator[str]:
    old = {edit.path: files.read(edit.path).text for edit in fix.edits}
    new = {path: edited(text, (e for e in fix.edits if e.path == path)) for path, text in old.items()}
    yield bold("rewrite", "cyan") + printable(f": {fix.title}" + ("" if fix.safe else " (review it)"))
    for line in map(decode, patch(old, new)):
        if line.startswith(("-", "+")) and not line.startswith(("--- ", "+++ ")):
            yield "  " + printable(line.rstrip().replace("\t", TAB))
