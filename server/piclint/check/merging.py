"""A place that is reached many times, on several targets or in several variants, is reported once."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from piclint.index.formulas import simplified
from piclint.model.findings import Finding, Severity
from piclint.targets import TARGETS


def across_targets(by_target: Mapping[str, list[Finding]], guessed: bool) -> Iterator[Finding]:
    """One statement's findings. If the targets were guessed, an error must be one on all of them."""
    for group in _grouped(finding for findings in by_target.values() for finding in findings):
        finding = _merged(group)
        if is_lone := guessed and _is_lone(group):
            group = [each for each in group if each.built_if]
            finding = replace(_merged(group), targets=finding.targets, proposals=finding.proposals)
        errors = [each for each in group if each.severity is Severity.ERROR]
        certain = {
            target for each in errors if finding.built_if or not each.built_if for target in each.targets
        }
        certain = set() if is_lone else certain
        if guessed and len(certain or finding.targets) < len(by_target):
            condition = f"it is built for {' or '.join(_in_order(certain or finding.targets))}"
            finding = replace(finding, severity=Severity.WARNING, conditions=(condition, *finding.conditions))
        if guessed and finding.subject and _may_be_anothers(finding, by_target):
            finding = replace(finding, formal=True)
        yield finding


def _is_lone(group: list[Finding]) -> bool:
    """Whether one target has the fault outright, and several only under a macro. The tree may not know it."""
    outright = {target for each in group if not each.built_if for target in each.targets}
    others = {target for each in group for target in each.targets} - outright
    return len(outright) == 1 and len(others) > 2


def _may_be_anothers(finding: Finding, fitting: Iterable[str]) -> bool:
    """`add %1, %0` is right on x86 or on ARM. Which operand it writes depends on that."""
    families = {type(TARGETS[target].processor) for target in finding.targets}
    return any(type(TARGETS[target].processor) not in families for target in fitting)


def merge(findings: Iterable[Finding]) -> list[Finding]:
    """In the order of their places."""
    # Two definitions of a macro, in the arms of an `#if`, may put the same fault at the same argument.
    alike: dict[object, list[Finding]] = {}
    for each in map(_merged, _grouped(findings)):
        key = (each.rule, each.place, each.message) if each.subject else each.identity
        alike.setdefault(key, []).append(each)
    merged = map(_merged, alike.values())
    return sorted(
        merged, key=lambda finding: (finding.place.order if finding.place else ("", 0, 0), finding.rule)
    )


def with_when(finding: Finding) -> Finding:
    """Once merging is done: a finding that only some variants have is a warning, and says which."""
    if not finding.built_if:
        return finding
    conditions = (f"it is built with `{finding.when}`", *finding.conditions)
    return replace(finding, severity=Severity.WARNING, conditions=conditions)


def _grouped(findings: Iterable[Finding]) -> Iterable[list[Finding]]:
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.identity, []).append(finding)
    return groups.values()


def _merged(group: list[Finding]) -> Finding:
    if len(group) == 1:
        return group[0]
    alike: dict[object, list[Finding]] = {}
    for finding in group:
        alike.setdefault((finding.severity, finding.conditions, finding.formal), []).append(finding)
    most_certain = min(map(_in_any_variant, alike.values()), key=_doubt)
    targets = _in_order({target for finding in group for target in finding.targets})
    proposals = dict.fromkeys(
        proposal for finding in (most_certain, *group) for proposal in finding.proposals
    )
    return replace(most_certain, targets=targets, proposals=tuple(proposals))


def _in_any_variant(alike: list[Finding]) -> Finding:
    built_if = simplified(terms for finding in alike for terms in finding.built_if or [()])
    return replace(min(alike, key=_doubt), built_if=built_if)


def _doubt(finding: Finding) -> tuple[bool, bool, bool, int]:
    return (
        finding.formal,
        bool(finding.built_if),
        finding.severity is not Severity.ERROR,
        len(finding.conditions),
    )


def _in_order(targets: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(targets, key=list(TARGETS).index))
