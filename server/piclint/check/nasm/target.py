"""One NASM file on one target, in each of its configurations. nasm reads those that piclint cannot follow."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto
from functools import cache, partial

from piclint.analysis.nasm import Assembled
from piclint.analysis.presumptions import by_build_files
from piclint.check.nasm.configurations import Configuration, condition, explore, macros_of, obstacle, options
from piclint.check.nasm.findings import findings_in
from piclint.check.nasm.macros import Macros
from piclint.check.nasm.objects import Objects
from piclint.check.nasm.readings import Readings
from piclint.check.nasm.repairing import repairs_for
from piclint.check.nasm.sources import Sources
from piclint.check.nasm.walk import Walk
from piclint.check.units import LookUp
from piclint.fixes.agreement import Reader
from piclint.languages.nasm.tokens import CannotFollowError, RefusedError
from piclint.model.build import Build
from piclint.model.findings import Finding, Proposal, Severity
from piclint.model.source import Files, InputError, SourceFile
from piclint.rules.causes import switch_cause
from piclint.toolchain.commands import CompileError
from piclint.toolchain.nasm import NoAssemblerError

_UNDEFINED = re.compile(r"!defined\((\w+)\)")


class UseOfNasm(Enum):
    NEVER = auto()
    IF_NEEDED = auto()
    ALWAYS = auto()  # as the judge of piclint's own reading


class TargetCheck:
    def __init__(
        self, source: SourceFile, build: Build, files: Files, use: UseOfNasm, look_up: LookUp
    ) -> None:
        self.build = build
        self.found: dict[Configuration, list[Finding]] = {}  # for those that assemble
        self.reasons: list[str] = []  # for the others
        self.unread: list[str] = []  # for those of the others that may be builds all the same
        self.included: set[str] = set()
        self.codes: dict[Assembled, list[Finding]] = {}  # what piclint read itself
        self._keys: dict[object, set[object]] = defaultdict(set)  # of each finding's faults
        self._use = use
        self._sources = Sources(source, build, files)
        self.repeatable = not self._sources.was_searched  # a nearer file may turn up in a new folder
        self._macros = Macros(self._sources, build)
        linkage = cache(partial(look_up, build, ()))
        self._objects = Objects(self._sources.all, build, linkage)
        self.readings = Readings(self._sources, build, linkage)
        self.cut = explore(self._sources, self._macros, self._assembles)
        self.unread += self._objects.presumed

    def _assembles(self, walk: Walk) -> bool:
        try:
            if reason := _wanting(walk):
                raise CompileError(reason)
            self.found[frozenset((test.switch, test.defined) for test in walk.tests)] = self._faults(walk)
        except CompileError as error:
            self.reasons.append(_shortened(error))
            return False
        self.included |= walk.included
        return True

    def _faults(self, walk: Walk) -> list[Finding]:
        """Raises `CompileError`."""
        if self._use is UseOfNasm.ALWAYS:
            return self._from_object(walk)
        try:
            return self._from_text(self.readings.under(macros_of(self.build, walk)))
        except RefusedError as error:
            raise CompileError(f"{error}; give the build's flags with -D, -I or -p") from None
        except CannotFollowError as error:
            cause = _shortened(error)
        if presumption := by_build_files(self.build):
            self.unread.append(presumption)
            raise CompileError(presumption)
        try:
            refusal = Proposal("nasm", doubts=(f"only nasm could read the file, since at {cause}",))
            return [replace(each, proposals=(refusal,)) for each in self._from_object(walk)]
        except NoAssemblerError as error:
            self.unread.append(f"{cause}; {error}")
            raise CompileError(self.unread[-1]) from None

    def _from_text(self, code: Assembled) -> list[Finding]:
        if code not in self.codes:
            found = list(findings_in(code))
            self.codes[code] = [finding for _, finding in found]
            for fault, finding in found:
                self._keys[finding.identity].add(fault.key)
        return self.codes[code]

    def _from_object(self, walk: Walk) -> list[Finding]:
        self.repeatable = False  # nasm opens files that piclint does not see
        main = self._sources.main
        if reason := obstacle(main, self._use is not UseOfNasm.NEVER):
            raise NoAssemblerError(reason)
        try:
            return self._objects.faults(options(self.build, self._sources, walk))
        except OSError as error:
            raise InputError(main.path, f"no scratch folder for nasm: {error.strerror}") from error

    def findings(self) -> Iterator[Finding]:
        faulty: dict[object, set[Configuration]] = defaultdict(set)
        for configuration, findings in self.found.items():
            for finding in findings:
                faulty[finding.identity].add(configuration)
        for finding in {id(each): each for findings in self.found.values() for each in findings}.values():
            where = faulty[finding.identity]
            if sound := self.found.keys() - where:
                finding = self._only_when(finding, condition(where, sound))
            elif self.cut:
                finding = _doubted(finding, "the macros that were not tried leave it in")
            yield finding

    def _only_when(self, finding: Finding, when: str) -> Finding:
        if (switch := _UNDEFINED.fullmatch(when)) and self._macros.is_pic(name := switch[1]):
            finding = replace(finding, help=switch_cause(name).cure, cause=switch_cause(name))
        return replace(finding, built_if=tuple(tuple(each.split(" && ")) for each in when.split(" || ")))

    def with_proposals(self, findings: list[Finding]) -> tuple[list[Finding], Reader]:
        """None for a fault that the file's own PIC code mends."""
        switched = (f for f in findings if f.built_if and f.cause and f.help == f.cause.cure)
        left_alone = {key for each in switched for key in self._keys[each.identity]}
        repairs, reader = repairs_for(self.readings, self.codes, left_alone)

        def proposals(finding: Finding) -> tuple[Proposal, ...]:
            found = (each for key in self._keys[finding.identity] for each in repairs.proposals.get(key, ()))
            return *finding.proposals, *dict.fromkeys(found)

        return [replace(each, proposals=proposals(each)) for each in findings], reader


def _shortened(error: Exception) -> str:
    return str(error).replace(os.path.join(os.getcwd(), ""), "")


def _doubted(finding: Finding, doubt: str) -> Finding:
    return replace(finding, severity=Severity.WARNING, conditions=(doubt, *finding.conditions))


def _wanting(walk: Walk) -> str | None:
    otherwise = "give its nasm command with -p, or check the built object with `piclint elf`"
    if name := walk.missing_file:
        return f"`{name}` was not found; generate it, name its folder with -I, {otherwise}"
    if name := walk.missing_macro:
        return f"it needs `{name}`, which it does not define; give the build's macros with -D, {otherwise}"
    return None
