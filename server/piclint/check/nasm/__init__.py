"""Checks a NASM file by assembling it and judging the object."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from zlib import crc32

from piclint.check.jobs import Job, Result
from piclint.check.merging import across_targets
from piclint.check.nasm.configurations import MAX_CONFIGURATIONS, Configuration, condition, explore
from piclint.check.nasm.macros import Macros
from piclint.check.nasm.objects import Objects
from piclint.check.nasm.sources import Sources
from piclint.check.nasm.walk import Test, Walk
from piclint.languages.dialects import other_assembler
from piclint.model.build import Build
from piclint.model.findings import Finding, Severity, Skipped, Unchecked
from piclint.model.source import Files, InputError, SourceFile, encode
from piclint.model.wording import by_object
from piclint.project.files import DiskFiles
from piclint.toolchain.commands import CompileError

_FORMATS = {"i386": "elf32", "x86-64": "elf64"}
_COMMENT = re.compile(r";.*")
_BITS = re.compile(r"\n[ \t]*\[?(?:bits[ \t]+|use)(16|32|64)\b", re.IGNORECASE)
_WIDE = re.compile(r"\b(r[abcd]x|r[sd]i|r[sb]p|r([89]|1[0-5])[dwb]?|rel)\b", re.IGNORECASE)
_NARROW = re.compile(r"\[[^\]\n]*\be([abcd]x|[sd]i|[sb]p)\b", re.IGNORECASE)
_UNDEFINED = re.compile(r"!defined\((\w+)\)")


def check_nasm(job: Job, files: Files, may_run: bool) -> Result:
    """Raises `InputError` or `LimitError`."""
    source = files.read(job.path)
    result = Result(repeatable=True)
    paths = sorted(job.only or [job.path])
    bits = set(_BITS.findall("\n" + source.text))
    if dialect := other_assembler(source.text):
        reason = by_object(f"this is written for {dialect}, which piclint does not read")
        result.unchecked += [Unchecked(path, None, reason) for path in paths]
    elif not any(build.target in _FORMATS for build in job.builds):
        result.skipped += [Skipped(path, None, "NASM is for i386 and x86-64 only") for path in paths]
    elif bits == {"16"}:
        result.skipped += [Skipped(path, None, "16-bit code is not linked as ELF") for path in paths]
    else:
        builds = _likely_builds(source, job, bits - {"16"})
        _gather([_TargetCheck(source, build, files, may_run) for build in builds], job, result)
    return result


def _likely_builds(source: SourceFile, job: Job, bits: set[str]) -> list[Build]:
    """Much 32-bit code assembles as 64-bit code too, so that alone does not settle a guessed target."""
    builds = [build for build in job.builds if build.target in _FORMATS]
    if "target" not in builds[0].assumed:
        return builds
    if not bits and "%if" not in source.text:
        text = _COMMENT.sub("", source.text)
        bits = {"64"} if _WIDE.search(text) else {"32"} if _NARROW.search(text) else set()
    return [build for build in builds if _FORMATS[build.target][-2:] in bits] or builds


class _TargetCheck:
    """One file on one target, in each of its configurations."""

    def __init__(self, source: SourceFile, build: Build, files: Files, may_run: bool) -> None:
        self.build = build
        self.found: dict[Configuration, list[Finding]] = {}  # for those that assemble
        self.reasons: list[str] = []  # for the others
        self.included: set[str] = set()
        self.repeatable = True
        self._may_run = may_run
        self._sources = Sources(source, build, files)
        self._macros = Macros(self._sources, build)
        self._objects = Objects(self._sources.all, build)
        self.cut = explore(self._sources, self._macros, self._assembles)

    def _assembles(self, walk: Walk) -> bool:
        # nasm opens files that piclint does not see, and a missing one may turn up in a new folder.
        self.repeatable &= walk.missing_macro is not None
        reason = _wanting(walk) or self._obstacle()
        try:
            if reason is None:
                tested = frozenset((test.switch, test.defined) for test in walk.tests)
                self.found[tested] = self._objects.faults(self._options(walk))
                self.included |= walk.included
        except CompileError as error:
            reason = str(error).replace(os.path.join(os.getcwd(), ""), "")
        except OSError as error:
            raise InputError(
                self._sources.main.path, f"no scratch folder for nasm: {error.strerror}"
            ) from error
        self.reasons += [reason] if reason else []
        return reason is None

    def _obstacle(self) -> str | None:
        source = self._sources.main
        if not self._may_run:
            return "NASM files are checked by running nasm; save the file in a trusted workspace"
        if not os.path.isfile(source.path) or _lines(DiskFiles().read(source.path)) != _lines(source):
            return "nasm reads the saved file, so save this one"
        return None

    def _options(self, walk: Walk) -> list[str]:
        macros = [*self.build.macros, *((name, "1") for name in sorted(walk.implied | walk.switches))]
        return [
            f"-f{_FORMATS[self.build.target]}",
            *(f"-U{name}" if value is None else f"-D{name}={value}" for name, value in macros),
            *self._sources.options,
        ]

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
            mend = f"define `{name}` (-D{name}), which selects the file's own position-independent code"
            finding = replace(finding, help=mend)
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


def _lines(source: SourceFile) -> list[str]:
    return source.text.removeprefix("\ufeff").splitlines()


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
