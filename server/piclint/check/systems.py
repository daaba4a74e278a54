"""With no target stated, a branch for Apple, Windows, Android or a BSD is judged for that system."""

from collections.abc import Iterator, Set
from dataclasses import replace

from piclint.analysis.fit import Fit
from piclint.check.fitting import Verdicts
from piclint.check.occurrences import own_places
from piclint.check.verdicts import Verdict
from piclint.index.history import tested_for
from piclint.model.build import Build
from piclint.model.compiler import Compiler, ObjectFormat
from piclint.model.findings import Finding, Severity
from piclint.model.source import Place
from piclint.platforms import PLATFORMS
from piclint.platforms.systems import systems_tested
from piclint.preprocessor.parts import Arm


def system_builds(builds: tuple[Build, ...], names: Set[str]) -> Iterator[tuple[Build, ...]]:
    """The guessed builds again, for each system that one of these macros tells of."""
    for system in systems_tested(names):
        compiler = Compiler(system=system)
        targets = PLATFORMS[compiler.object_format].targets
        if found := [each.on(compiler) for each in builds if each.target in targets]:
            yield tuple(found)


def in_branches(verdicts: Verdicts, usual: Verdicts, usual_arms: Set[Arm], arms: Set[Arm]) -> Verdicts:
    """Of one system's verdicts, what concerns the arms that it takes and the usual builds do not."""
    own = [arm for arm in arms if arm not in usual_arms]
    kept: Verdicts = {}
    for key, holders in verdicts.items():
        if key in usual:
            texts = {each.text for each in usual[key]}
            holders = [each for each in holders if each.text not in texts and _narrow(each, own)]
        else:
            holders = [each for each in holders if not _is_only_for_its_compiler(each, own)]
        for verdict in holders:
            _allow_for_32_bits(verdict, own)
            kept.setdefault(key, []).append(verdict)
    return kept


def _is_only_for_its_compiler(verdict: Verdict, arms: list[Arm]) -> bool:
    """Apple's clang calls itself gcc 4, so it takes arms written for any system's old compilers."""
    holding = _holding(arms, [span.place for span in verdict.keywords])
    tests = (each for arm in holding for each in (*arm.earlier, arm) if each.kind != "else")
    names = {word for test in tests for word in test.words if word.isidentifier()} - {"defined"}
    return bool(names) and all(name.startswith(("__GNUC", "__clang")) for name in names)


def _narrow(verdict: Verdict, arms: list[Arm]) -> bool:
    """Cuts a verdict on shared text down to the arms. False if it has nothing to do with them."""
    outcome = verdict.outcome
    findings = [each for each in outcome.findings if _holding(arms, own_places(each))]
    gaps = [gap for gap in outcome.gaps if _holding(arms, [gap.spelt])]
    if verdict.is_file:
        verdict.stretches = {(path, arm) for path, arm in verdict.stretches if arm in arms}
    else:  # mostly a macro spells a name otherwise, and the rewrites allow for that
        verdict.has_say, findings = False, [replace(each, proposals=()) for each in findings]
    verdict.outcome = outcome._replace(findings=findings, gaps=gaps)
    return bool(verdict.stretches) if verdict.is_file else verdict.fit >= Fit.REFUSED


def _holding(arms: list[Arm], places: list[Place]) -> list[Arm]:
    return [
        arm
        for arm in arms
        if any(arm.file.path == at.path and arm.line <= (at.line or 0) <= arm.last_line for at in places)
    ]


def _allow_for_32_bits(verdict: Verdict, arms: list[Arm]) -> None:
    """32-bit Windows is still built for, and allows any absolute address."""
    if verdict.fit is Fit.UNLIKELY:
        verdict.fit = Fit.FOREIGN
    build, reach = verdict.build, verdict.reach
    if build.compiler.object_format is not ObjectFormat.PE or build.target != "x86-64" or reach is None:
        return
    may_be_32 = verdict.suits_32_bits and not any("64" in name for name in tested_for(reach.branch))
    findings = [_if_64_bits(each, arms, may_be_32) for each in verdict.outcome.findings]
    verdict.outcome = verdict.outcome._replace(findings=findings)


def _if_64_bits(finding: Finding, arms: list[Arm], may_be_32: bool) -> Finding:
    """A warning always says so, since the reader may take the arm for another system's."""
    names_64 = any("64" in word for arm in _holding(arms, own_places(finding)) for word in arm.code_words)
    if finding.severity is Severity.ERROR and (names_64 or not may_be_32):
        return finding
    conditions = ("it is built for 64-bit Windows", *finding.conditions)
    return replace(finding, severity=Severity.WARNING, conditions=conditions)
