"""Applies the user's corrections to a report: overrides, comments, severities and the baseline."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import replace
from functools import cache

from piclint.check.jobs import Job
from piclint.check.merging import merge
from piclint.check.occurrences import Occurrence, Whereabouts, own_lines
from piclint.check.plan import Plan
from piclint.check.unused_suppressions import Coverage, complaint
from piclint.model.findings import Finding, Report, Suppressed
from piclint.model.source import Files, InputError, LimitError
from piclint.project.baseline import apply_baseline
from piclint.project.comments import CommentedFile
from piclint.project.suppressions import LineIndex, Suppression, suppressions


def triage(
    report: Report,
    plan: Plan,
    results: Mapping[Job, Whereabouts],
    read: Set[str],
    marked: Set[str],
    files: Files,
) -> None:
    """`read` are the files in scope that some unit took in. Only the `marked` hold comments for piclint.

    Raises `InputError` for a broken baseline.
    """
    _Triage(report, plan, results, files).run(marked)
    _apply_baselines(report, plan, read, files)


def triage_added(report: Report, earlier: Iterable[Finding], plan: Plan, files: Files) -> None:
    """For the findings that came after `triage`, since only --confirm's object showed them."""
    known = {finding.identity for finding in earlier}
    late = Report([finding for finding in report.findings if finding.identity not in known])
    _Triage(late, plan, {}, files).run(())
    _apply_baselines(late, plan, (), files)
    report.findings = merge([*(f for f in report.findings if f.identity in known), *late.findings])
    report.suppressed += late.suppressed


def _apply_baselines(report: Report, plan: Plan, read: Collection[str], files: Files) -> None:
    by_baseline: dict[str | None, list[str]] = defaultdict(list)
    for path in sorted({*read, *(finding.place.path for finding in report.findings if finding.place)}):
        by_baseline[plan.configuration.settings(path).baseline].append(path)
    for baseline, paths in by_baseline.items():
        if baseline:
            rules = plan.configuration.general_rules(paths[0])
            apply_baseline(report, baseline, files, rules, set(paths))


class _Triage:
    def __init__(self, report: Report, plan: Plan, results: Mapping[Job, Whereabouts], files: Files) -> None:
        self._report = report
        self._configuration = plan.configuration
        self._files = files
        self._source = cache(self._read)
        self._comments = cache(self._suppressions)
        self._index = cache(lambda path: LineIndex((each.lines, each) for each in self._comments(path)))
        self._enabled = cache(lambda path: self._configuration.settings(path).enabled)
        self._used: set[Suppression] = set()
        self._occurrences: dict[object, dict[Occurrence, Finding]] = defaultdict(dict)
        for whereabouts in results.values():
            for key, seen in whereabouts.occurrences.items():
                self._occurrences[key] |= seen
        self._coverage = cache(lambda: Coverage(results, report.unchecked))

    def run(self, read: Collection[str]) -> None:
        findings, self._report.findings = self._report.findings, []
        for finding in findings:
            self._decide(finding)
        for finding in [unused for path in sorted(read) for unused in self._unused(path)]:
            self._decide(finding)
        self._report.findings = merge(self._report.findings)

    def _read(self, path: str) -> CommentedFile | None:
        with suppress(InputError, LimitError):
            file = self._files.read(path)
            return CommentedFile(file) if "piclint" in file.text else None
        return None

    def _suppressions(self, path: str) -> list[Suppression]:
        return list(suppressions(source)) if (source := self._source(path)) else []

    def _decide(self, finding: Finding) -> None:
        """Report it or set it aside. One in a macro stays as long as one use of the macro is not excused."""
        assert finding.place is not None
        path = finding.place.path
        seen = self._occurrences.get(finding.identity) or {own_lines(finding): finding}
        excuses = {occurrence: self._excuse(finding.rule, occurrence) for occurrence in seen}
        settings = self._configuration.settings(path)
        if not settings.reports_formal:  # a comment that excuses one has still been of use
            excuses = {each: excuse for each, excuse in excuses.items() if not seen[each].formal}
            if finding.formal:
                return
        severity = dict(settings.severities).get(finding.rule, finding.severity)
        finding = replace(finding, severity=severity)
        if left := [seen[occurrence] for occurrence, excuse in excuses.items() if excuse is None]:
            shown = finding if len(left) == len(seen) else replace(finding, related=left[0].related)
            self._report.findings.append(shown)
        elif "comment" in excuses.values():
            self._report.suppressed.append(Suppressed(finding, "comment"))
        elif finding.rule in self._configuration.general_rules(path):
            self._report.suppressed.append(Suppressed(finding, "override"))

    def _excuse(self, rule: str, occurrence: Occurrence) -> str | None:
        near = (comment for lines in occurrence for comment in self._index(lines.path).meeting(lines))
        comments = [comment for comment in near if comment.rule == rule]
        self._used.update(comments)
        if comments:
            return "comment"
        # A file that departs from the general choice of rules decides, whether it spells a macro or uses it.
        paths = {lines.path for lines in occurrence}
        is_on = {path: rule in self._enabled(path) for path in paths}
        turned_off = any(not on and rule in self._configuration.general_rules(p) for p, on in is_on.items())
        return "override" if turned_off or not any(is_on.values()) else None

    def _unused(self, path: str) -> Iterator[Finding]:
        if source := self._source(path):
            for comment in (each for each in self._comments(path) if each not in self._used):
                yield from filter(None, [complaint(comment, source, self._enabled(path), self._coverage())])
