"""Names the tree's version script in the findings that it may put right."""

from dataclasses import replace

from piclint.check.linkage.facts import Facts
from piclint.model.build import Link
from piclint.model.findings import Finding
from piclint.platforms.elf.judge import ANY_VERSION_SCRIPT, PREEMPTION_RULES
from piclint.project.configuration import Configuration
from piclint.project.files import shown_path


def with_version_script(finding: Finding, facts: Facts, configuration: Configuration) -> Finding:
    if finding.rule not in PREEMPTION_RULES or finding.link is not Link.SHARED or finding.place is None:
        return finding
    settings = configuration.settings(finding.place.path)
    if settings.symbolic or settings.local_symbols or finding.cause is None:
        return finding
    scripts = facts.search(finding.place.path).version_scripts
    if len(scripts) != 1:
        return finding
    path = shown_path(scripts[0])
    offer = f"; if the library is linked with `{path}`, pass --version-script {path}"
    named = f"a version script, such as `{path}`,"
    return replace(
        finding,
        conditions=tuple(each.replace(ANY_VERSION_SCRIPT, named) for each in finding.conditions),
        help=f"{finding.help}{offer}",
        cause=finding.cause._replace(cure=finding.cause.cure + offer),
    )
