"""The rules are written for C's asm statements. This fits their findings to the other languages."""

from collections.abc import Iterator

from piclint.analysis.site import Site
from piclint.model.assembly_file import AssemblyFile
from piclint.model.findings import Finding
from piclint.model.pascal_block import PascalBlock
from piclint.rules.base import Rule
from piclint.rules.findings import make_finding
from piclint.rules.languages import pascal


def findings_of(rule: Rule, site: Site) -> Iterator[Finding]:
    statement = site.statement
    if isinstance(statement, PascalBlock):
        return pascal.findings(rule, site, statement)
    faults = rule.check(site) if rule.check else ()
    if isinstance(statement, AssemblyFile):
        from piclint.rules.languages import gas

        return gas.findings(rule, faults, site, statement)
    return (make_finding(rule, fault, site) for fault in faults)
