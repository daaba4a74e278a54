"""A place that is reached many times, or on several targets, is reported once."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from piclint.check.sightings import identity
from piclint.model.findings import Finding, Severity
from piclint.targets import TARGETS


def across_targets(by_target: Mapping[str, list[Finding]], guessed: bool) -> Iterator[Finding]:
    """One statement's findings. If the targets were guessed, an error must be one on all of them."""
    groups = _grouped(finding for findings in by_target.values() for finding in findings)
    for group in groups.values():
        finding = _merged(group)
        certain = {target for each in group if each.severity is Severity.ERROR for target in each.targets}
        if guessed and len(certain or finding.targets) < len(by_target):
            condition = f"it is built for {' or '.join(_in_order(certain or finding.targets))}"
            finding = replace(finding, severity=Severity.WARNING, conditions=(condition, *finding.conditions))
        yield finding


def merge(findings: Iterable[Finding]) -> list[Finding]:
    """In the order of their places."""
    merged = map(_merged, _grouped(findings).values())
    return sorted(
        merged, key=lambda finding: (finding.place.order if finding.place else ("", 0, 0), finding.rule)
    )


def _grouped(findings: Iterable[Finding]) -> dict[object, list[Finding]]:
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(identity(finding), []).append(finding)
    return groups


def _merged(group: list[Finding]) -> Finding:
    most_certain = min(
        group, key=lambda finding: (finding.severity is not Severity.ERROR, len(finding.conditions))
    )
    targets = _in_order({target for finding in group for target in finding.targets})
    if len(group) == 1:
        return most_certain
    proposals = dict.fromkeys(
        proposal for finding in (most_certain, *group) for proposal in finding.proposals
    )
    return replace(most_certain, targets=targets, proposals=tuple(proposals))


def _in_order(targets: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(targets, key=list(TARGETS).index))
