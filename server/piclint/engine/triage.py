"""Applies the user's corrections to a report: overrides, comments, severities and the baseline."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache

from piclint.engine.jobs import Job
from piclint.engine.merging import merge
from piclint.engine.plan import Plan
from piclint.engine.sightings import Occurrence, Sightings, identity, own_lines
from piclint.model.findings import Finding, Report, Severity, Suppressed
from piclint.model.source import Files, InputError, LimitError
from piclint.project.comments import C_SYNTAX, NASM_SYNTAX, CommentedFile
from piclint.project.settings import rule_name
from piclint.project.suppressions import MARK, Lines, Suppression, suppressions
from piclint.rules import RULES
from piclint.rules.unused_suppression import RULE as UNUSED

# C that is or may hide assembly in some build: a string, a directive, a call or a name in capitals.
_MAY_BE_ASM = re.compile(
    r'["#]|asm|\b(?!(?:if|for|while|switch|return|sizeof)\b)\w+\s*\(|\b[A-Z_][A-Z\d_]+\b'
)
_CONDITIONAL = re.compile(r"^[ \t]*[#%.][ \t]*if.*|\{\$if.*", re.MULTILINE | re.IGNORECASE)
_GUARD = re.compile(r"#[ \t]*ifndef[ \t]+(\w+)\s+#[ \t]*define[ \t]+\1[ \t\r]*$", re.MULTILINE)


def triage(
    report: Report, plan: Plan, results: Mapping[Job, Sightings], read: Collection[str], files: Files
) -> None:
    """`read` are the files in scope that some unit took in. Raises `InputError` for a broken baseline."""
    _Triage(report, plan, results, files).run(read)
    _apply_baselines(report, plan, read, files)


def triage_added(report: Report, earlier: Iterable[Finding], plan: Plan, files: Files) -> None:
    """For the findings that came after `triage`, since only --confirm's object showed them."""
    known = set(map(identity, earlier))
    late = Report([finding for finding in report.findings if identity(finding) not in known])
    _Triage(late, plan, {}, files).run(())
    _apply_baselines(late, plan, (), files)
    report.findings = merge([*(f for f in report.findings if identity(f) in known), *late.findings])
    report.suppressed += late.suppressed


def _apply_baselines(report: Report, plan: Plan, read: Collection[str], files: Files) -> None:
    by_baseline: dict[str | None, list[str]] = defaultdict(list)
    for path in sorted({*read, *(finding.place.path for finding in report.findings if finding.place)}):
        by_baseline[plan.configuration.settings(path).baseline].append(path)
    for baseline, paths in by_baseline.items():
        if baseline:
            from piclint.project.baseline import apply_baseline  # seldom needed

            rules = plan.configuration.general_rules(paths[0])
            apply_baseline(report, baseline, files, rules, set(paths))


class _Triage:
    def __init__(self, report: Report, plan: Plan, results: Mapping[Job, Sightings], files: Files) -> None:
        self._report = report
        self._configuration = plan.configuration
        self._files = files
        self._source = cache(self._read)
        self._comments = cache(self._suppressions)
        self._enabled = cache(lambda path: self._configuration.settings(path).enabled)
        self._used: set[Suppression] = set()
        self._occurrences: dict[object, dict[Occurrence, Finding]] = defaultdict(dict)
        self._judged: dict[str, set[Lines]] = defaultdict(set)
        self._passed_over: dict[str, set[Lines]] = defaultdict(set)
        self._rules_run: dict[str, set[str]] = defaultdict(set)
        for job, sightings in results.items():
            for key, seen in sightings.occurrences.items():
                self._occurrences[key] |= seen
            for lines in sightings.judged:
                self._judged[lines.path].add(lines)
            for lines in sightings.passed_over:
                self._passed_over[lines.path].add(lines)
            for path in {job.path, *(lines.path for lines in sightings.judged)}:
                needs_pic = any(build.needs_pic for build in job.builds)
                self._rules_run[path].update(r for r in job.rules if needs_pic or not RULES[r].pic_only)
        for entry in report.unchecked:
            self._passed_over[entry.path].add(Lines(entry.path, entry.line or 0, entry.line or 2**31))

    def run(self, read: Collection[str]) -> None:
        findings, self._report.findings = self._report.findings, []
        for finding in findings:
            self._sort(finding)
        for finding in [unused for path in sorted(read) for unused in self._unused(path)]:
            self._sort(finding)
        self._report.findings.sort(key=lambda f: (f.place.order if f.place else ("", 0, 0), f.rule))

    def _read(self, path: str) -> CommentedFile | None:
        with suppress(InputError, LimitError):
            file = self._files.read(path)
            return CommentedFile(file) if "piclint" in file.text.lower() else None
        return None

    def _suppressions(self, path: str) -> dict[str | None, list[Suppression]]:
        by_rule = defaultdict(list)
        for comment in suppressions(source) if (source := self._source(path)) else ():
            by_rule[comment.rule].append(comment)
        return by_rule

    def _sort(self, finding: Finding) -> None:
        """A finding in a macro stays as long as one use of the macro is not excused."""
        assert finding.place is not None
        path = finding.place.path
        seen = self._occurrences.get(identity(finding)) or {own_lines(finding): finding}
        excuses = {occurrence: self._excuse(finding.rule, occurrence) for occurrence in seen}
        severity = dict(self._configuration.settings(path).severities).get(finding.rule, finding.severity)
        finding = replace(finding, severity=severity)
        if left := [seen[occurrence] for occurrence, excuse in excuses.items() if excuse is None]:
            shown = finding if len(left) == len(seen) else replace(finding, related=left[0].related)
            self._report.findings.append(shown)
        elif "comment" in excuses.values():
            self._report.suppressed.append(Suppressed(finding, "comment"))
        elif finding.rule in self._configuration.general_rules(path):
            self._report.suppressed.append(Suppressed(finding, "override"))

    def _excuse(self, rule: str, occurrence: Occurrence) -> str | None:
        comments = [
            comment
            for lines in occurrence
            for comment in self._comments(lines.path).get(rule, ())
            if comment.lines.meets(lines)
        ]
        self._used.update(comments)
        if comments:
            return "comment"
        # A file that departs from the general choice of rules decides, whether it spells a macro or uses it.
        paths = {lines.path for lines in occurrence}
        is_on = {path: rule in self._enabled(path) for path in paths}
        turned_off = any(not on and rule in self._configuration.general_rules(p) for p, on in is_on.items())
        return "override" if turned_off or not any(is_on.values()) else None

    def _unused(self, path: str) -> Iterator[Finding]:
        for comment in (each for comments in self._comments(path).values() for each in comments):
            if comment not in self._used and (problem := self._problem(comment)):
                yield Finding(UNUSED.name, Severity.WARNING, problem[0], comment.place, help=problem[1])

    def _problem(self, comment: Suppression) -> tuple[str, str] | None:
        """A message and its help."""
        if comment.rule is None:
            forms = f"`{MARK} ignore[rule] reason`, or `{MARK} ignore-file[rule] reason`"
            return "this comment suppresses nothing, since it is malformed", f"write {forms}"
        try:
            rule = rule_name(comment.rule)
        except ValueError as error:
            return str(error), "correct the name, or remove it"
        if RULES[rule].check is None or rule not in self._enabled(comment.lines.path):
            return None
        if not self._was_tried(comment):
            return None
        where = f"in {os.path.basename(comment.lines.path)}" if comment.whole_file else "here"
        return f"there is no `{rule}` finding {where} to suppress", "remove it, unless another build needs it"

    def _was_tried(self, comment: Suppression) -> bool:
        """Whether the rule saw all the code that the comment may be meant for."""
        path, first, last = comment.lines
        source = self._source(path)
        assert source is not None
        judged = [lines for lines in self._judged[path] if lines.meets(comment.lines)]
        if any(lines.meets(comment.lines) for lines in self._passed_over[path] - self._judged[path]):
            return False
        first, last = min([first, *(n.first for n in judged)]), max([last, *(n.last for n in judged)])
        view = source.blanked if source.syntax is C_SYNTAX else source.file
        text = "\n".join(map(view.line, range(first, last + 1)))
        if _CONDITIONAL.search(_GUARD.sub("", text, count=1)):
            return False
        if judged:
            return comment.rule in self._rules_run[path]
        if source.syntax is NASM_SYNTAX:  # nasm takes the file whole, and does not say which lines it met
            is_plain = "%" not in source.code(last) and not source.is_nested(max(first, 1))
            return is_plain and comment.rule in self._rules_run[path]
        in_macro = source.is_continued(first - 1)
        return source.syntax is C_SYNTAX and not in_macro and not _MAY_BE_ASM.search(text)
