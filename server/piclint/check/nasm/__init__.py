"""Checks a NASM file by assembling it and judging the object."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from zlib import crc32

from piclint.check.jobs import Job, Result
from piclint.check.merging import across_targets
from piclint.check.nasm.configurations import (
    FORMATS,
    MAX_CONFIGURATIONS,
    Configuration,
    condition,
    explore,
    likely_builds,
    obstacle,
    options,
    stated_bits,
)
from piclint.check.nasm.macros import Macros
from piclint.check.nasm.objects import Objects
from piclint.check.nasm.sources import Sources
from piclint.check.nasm.walk import Test, Walk
from piclint.check.units import LookUp
from piclint.languages.dialects import other_assembler
from piclint.model.build import Build
from piclint.model.findings import Finding, Severity, Skipped, Unchecked
from piclint.model.source import Files, InputError, SourceFile, encode
from piclint.model.wording import by_object
from piclint.rules.causes import switch_cause
from piclint.toolchain.commands import CompileError

_UNDEFINED = re.compile(r"!defined\((\w+)\)")


def check_nasm(job: Job, files: Files, may_run: bool, look_up: LookUp) -> Result:
    """Raises `InputError` or `LimitError`."""
    source = files.read(job.path)
    result = Result(repeatable=True)
    paths = sorted(job.only or [job.path])
    bits = stated_bits(source)
    if dialect := other_assembler(source.text):
        reason = by_object(f"this is written for {dialect}, which piclint does not read")
        result.unchecked += [Unchecked(path, None, reason) for path in paths]
    elif not any(build.target in FORMATS for build in job.builds):
        result.skipped += [Skipped(path, None, "NASM is for i386 and x86-64 only") for path in paths]
    elif bits == {"16"}:
        result.skipped += [Skipped(path, None, "16-bit code is not linked as ELF") for path in paths]
    else:
        builds = likely_builds(source, job.builds)
        _gather([_TargetCheck(source, build, files, may_run, look_up) for build in builds], job, result)
    return result


class _TargetCheck:
    """One file on one target, in each of its configurations."""

    def __init__(
        self, source: SourceFile, build: Build, files: Files, may_run: bool, look_up: LookUp
    ) -> None:
        self.build = build
        self.found: dict[Configuration, list[Finding]] = {}  # for those that assemble
        self.reasons: list[str] = []  # for the others
        self.included: set[str] = set()
        self.repeatable = True
        self._may_run = may_run
        self._sources = Sources(source, build, files)
        self._macros = Macros(self._sources, build)
        self._objects = Objects(self._sources.all, build, cache(partial(look_up, build, ())))
        self.cut = explore(self._sources, self._macros, self._assembles)

    def _assembles(self, walk: Walk) -> bool:
        # nasm opens files that piclint does not see, and a missing one may turn up in a new folder.
        self.repeatable &= walk.missing_macro is not None
        reason = _wanting(walk) or obstacle(self._sources.main, self._may_run)
        try:
            if reason is None:
                tested = frozenset((test.switch, test.defined) for test in walk.tests)
                self.found[tested] = self._objects.faults(options(self.build, self._sources, walk))
                self.included |= walk.included
        except CompileError as error:
            reason = str(error).replace(os.path.join(os.getcwd(), ""), "")
        except OSError as error:
            raise InputError(
                self._sources.main.path, f"no scratch folder for nasm: {error.strerror}"
            ) from error
        self.reasons += [reason] if reason else []
        return reason is None

    def findings(self) -> Iterator[Finding]:
        faulty: dict[object, set[Configuration]] = defaultdict(set)
        for configuration, findings in self.found.items():
            for finding in findings:
                faulty[finding.rule, finding.place, finding.symbol].add(configuration)
        for finding in (each for findings in self.found.values() for each in findings):
            where = faulty[finding.rule, finding.place, finding.symbol]
            if sound := self.found.keys() - where:
                finding = self._only_when(finding, condition(where, sound))
            elif self.cut:
                finding = _doubted(finding, "the macros that were not tried leave it in")
            yield finding

    def _only_when(self, finding: Finding, when: str) -> Finding:
        if (switch := _UNDEFINED.fullmatch(when)) and self._macros.is_pic(name := switch[1]):
            finding = replace(finding, help=switch_cause(name).cure, cause=switch_cause(name))
        return replace(finding, built_if=tuple(tuple(each.split(" && ")) for each in when.split(" || ")))


def _doubted(finding: Finding, doubt: str) -> Finding:
    return replace(finding, severity=Severity.WARNING, conditions=(doubt, *finding.conditions))


def _wanting(walk: Walk) -> str | None:
    otherwise = "give its nasm command with -p, or check the built object with `piclint elf`"
    if name := walk.missing_file:
        return f"`{name}` was not found; generate it, name its folder with -I, {otherwise}"
    if name := walk.missing_macro:
        return f"it needs `{name}`, which it does not define; give the build's macros with -D, {otherwise}"
    return None


def _gather(checks: list[_TargetCheck], job: Job, result: Result) -> None:
    guessed = "target" in job.builds[0].assumed
    done = [check for check in checks if check.found]
    reasons = [check.reasons[0] for check in checks if not check.found]
    if reasons and not (guessed and done):
        result.unchecked += [Unchecked(path, None, reasons[-1]) for path in sorted(job.only or [job.path])]
    cut = dict.fromkeys(test for check in done for test in check.cut)
    result.unchecked += [_not_tried(test) for test in cut if job.only is None or test.path in job.only]
    by_target = {check.build.target: [f for f in check.findings() if _is_wanted(f, job)] for check in done}
    result.findings += across_targets(by_target, guessed)
    result.variants += [(check.build, ()) for check in done]
    result.included.update(*(check.included for check in done))
    result.checked |= {crc32(encode(job.path)): 1} if done else {}
    result.repeatable = all(check.repeatable for check in checks)


def _not_tried(test: Test) -> Unchecked:
    way = f"`{test.switch}` {'defined' if test.defined else 'undefined'}"
    reason = f"{way} is past the limit of {MAX_CONFIGURATIONS} configurations; settle macros with -D and -U"
    return Unchecked(test.path, test.line, reason)


def _is_wanted(finding: Finding, job: Job) -> bool:
    in_scope = job.only is None or (finding.place is not None and finding.place.path in job.only)
    return in_scope and finding.rule in job.rules
